"""Plotting a video's shots and the frames that are sampled from them."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

from ..core.atomic import atomic_path
from ..video import VideoReader
from .analysis import Shots
from .sampling import main_shot

_MAX_SHOTS, _MAX_FRAMES = 10, 16
_MAIN, _OTHER, _INK = '#e69f00', '#9ecae1', '#333333'


def _film_strip(
    video: VideoReader, frames: np.ndarray, captions: list[str], axes: Axes, *, above: bool
) -> None:
    """Draw a row of frames above or below `axes`, with a line from each to its position."""
    slots = max(len(frames), 6)
    width, height = video.size
    for slot, (frame, caption) in enumerate(zip(frames.tolist(), captions, strict=True)):
        left = (slot + (slots - len(frames)) / 2 + 0.03) / slots
        cell = axes.inset_axes((left, 1.12 if above else -0.8, 0.94 / slots, 0.6 if above else 0.4))
        size = 240, min(max(240 * height // width, 8), 960)
        cell.imshow(cv2.resize(video.read([frame])[0], size, interpolation=cv2.INTER_AREA))
        cell.set(xticks=[], yticks=[], anchor='S' if above else 'N')
        (cell.set_title if above else cell.set_xlabel)(caption, fontsize=9)
        ends = (0.5, float(not above)), (frame + 0.5, float(above))
        axes.add_artist(
            ConnectionPatch(
                *ends, cell.transAxes, axes.get_xaxis_transform(), color='0.7', clip_on=False
            )
        )


def draw_timeline(
    path: Path, video: VideoReader, shots: Shots, kept: np.ndarray, clip: np.ndarray
) -> None:
    """Draw the longest shots, the entropy and the motion, the `kept` frames and the `clip`."""
    figure = Figure((14, 6.6), dpi=100)
    name = Path(video.source.name).name.encode(errors='backslashreplace').decode()
    figure.suptitle(name, parse_math=False)
    axes = figure.add_axes((0.05, 0.33, 0.92, 0.32))
    starts, lengths, main = shots.edges[:-1], np.diff(shots.edges), main_shot(shots)
    axes.stairs(shots.entropy, shots.edges, fill=True, color=_OTHER, label='entropy of a shot')
    span = shots.edges[main : main + 2]
    axes.stairs(shots.entropy[[main]], span, fill=True, color=_MAIN, label='the highest')
    axes.vlines(shots.cuts, 0, 8, color='white')
    motion = shots.motion.astype(float)
    scaled = 6 * motion / max(motion.max(), 1)
    axes.plot(np.arange(len(motion)) + 0.5, scaled, color=_INK, lw=1, label='motion, scaled')
    axes.plot(kept + 0.5, np.full(len(kept), -0.5), '|', color=_INK, label='kept')
    axes.plot(clip + 0.5, np.full(len(clip), -1.3), '^', color='#d55e00', label='in the clip')
    axes.set(xlim=(0, len(motion)), ylim=(-1.8, 8.2), yticks=range(0, 9, 2), ylabel='bits')
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    figure.legend(loc='lower center', ncols=5, frameon=False)

    shown = np.sort(np.argsort(-lengths, kind='stable')[:_MAX_SHOTS])
    times = video.timing.time_of(starts)
    captions = [f'frame {starts[i]}, {times[i]:.1f} s\n{shots.entropy[i]:.2f} bits' for i in shown]
    _film_strip(video, (starts + lengths // 2)[shown], captions, axes, above=True)
    clip_frames = clip[:: -(-len(clip) // _MAX_FRAMES)]
    _film_strip(video, clip_frames, [str(frame) for frame in clip_frames], axes, above=False)
    with atomic_path(path) as partial:
        figure.savefig(partial)
