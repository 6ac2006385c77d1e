"""Drawing Grad-CAM over the frames, as rows of a picture or side by side in a video."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ...core.figures import new_figure, shortened
from ...core.files import PathLike
from ...core.outputs import VIDEOS
from ...video.writer import write_video
from . import Explanation

_FRAMES_PER_SECOND = 4
# In inches: the width of a picture, of a video's panel, the height of a text line, and a margin.
_STRIP, _PANEL, _LINE, _GAP = 8.0, 3.2, 0.24, 0.04
_NUMBER_STYLE: dict[str, Any] = dict(c='white', size=7, bbox=dict(fc='k', alpha=0.6, lw=0, pad=1))

Panels = Sequence[tuple[str, Explanation]]
"""One video's explanations, each with its model's name."""


def overlay(frame: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """Colour a frame by its heat, and leave the cold parts as they are."""
    colours = 255 * matplotlib.colormaps['turbo'](heat)[..., :3]
    opacity = 0.55 * np.sqrt(heat)[..., None]
    return (opacity * colours + (1 - opacity) * frame).round().astype(np.uint8)


def caption(model: str, shown: Explanation) -> str:
    text = f'{shortened(model, 40)}{shown.stream and ", "}{shown.stream}: '
    text += f'{shortened(shown.label)} ({shown.score:.2f})'
    if shown.predicted != shown.label:
        text += f', but predicts {shortened(shown.predicted)}'
    return text if shown.heat.any() else f'{text}; no place stands out'


def draw_explanations(
    videos: Sequence[tuple[str, Panels]], path: PathLike, *, frames: int = 8
) -> None:
    """Draw (video name, panels) pairs. A picture shows up to `frames` frames of each clip."""
    if Path(path).suffix.lower() in VIDEOS:
        write_video(path, _video_frames(videos), _FRAMES_PER_SECOND)
    else:
        _draw_rows(videos, path, frames)


def _draw_text(figure: Figure, left: float, top: float, text: str, **style: Any) -> None:
    width, height = figure.get_size_inches()
    figure.text(left / width, 1 - (top + 0.06) / height, text, va='top', **style)


def _draw_frame(figure: Figure, box: Sequence[float], shown: Explanation, step: int) -> None:
    """Draw one frame with its heat map into `box`, which is (left, top, width, height)."""
    left, top, wide, tall = box
    width, height = figure.get_size_inches()
    axes = figure.add_axes((left / width, 1 - (top + tall) / height, wide / width, tall / height))
    axes.imshow(overlay(shown.frames[step], shown.heat[step]), interpolation='bilinear')
    axes.set_axis_off()
    number = str(shown.frame_numbers[step])
    axes.annotate(number, (0, 0), (3, 3), 'axes fraction', 'offset points', **_NUMBER_STYLE)


def _aspect(shown: Explanation) -> float:
    return min(shown.heat.shape[1] / shown.heat.shape[2], 2)


def _draw_rows(videos: Sequence[tuple[str, Panels]], path: PathLike, frames: int) -> None:
    explanations = [shown for _, panels in videos for _, shown in panels]
    columns = min(frames, max(len(shown.frames) for shown in explanations))
    pitch = min(max(_STRIP / columns, 1.2), 2)
    wide = pitch - _GAP
    rows_height = sum(_LINE + wide * _aspect(shown) + _GAP for shown in explanations)
    height = _LINE * len(videos) + rows_height
    with new_figure(max(pitch * columns, _STRIP) + _GAP, height, 'none', save_to=path) as figure:
        top = 0.0
        for video, panels in videos:
            _draw_text(figure, _GAP, top, shortened(video, 80), weight='bold')
            top += _LINE
            for model, shown in panels:
                _draw_text(figure, _GAP, top, caption(model, shown))
                length, tall = len(shown.frames), wide * _aspect(shown)
                steps = np.linspace(0, length - 1, min(columns, length)).round().astype(int)
                for column, step in enumerate(steps):
                    box = _GAP + column * pitch, top + _LINE, wide, tall
                    _draw_frame(figure, box, shown, step)
                top += _LINE + tall + _GAP


def _video_frames(videos: Sequence[tuple[str, Panels]]) -> Iterator[np.ndarray]:
    wide, head = _PANEL - 2 * _GAP, 3 * _LINE
    tall = wide * max(_aspect(shown) for _, panels in videos for _, shown in panels)
    for video, panels in videos:
        # Models sample different frames: each shows its nearest frame, so the panels stay in sync.
        for frame_number in np.unique(np.concatenate([shown.frame_numbers for _, shown in panels])):
            size = _PANEL * max(len(panels) for _, panels in videos), head + tall + 2 * _GAP
            with new_figure(*size, 'none') as figure:
                _draw_text(figure, _GAP, 0, shortened(video, 34 * len(panels)), weight='bold')
                for column, (model, shown) in enumerate(panels):
                    left = _GAP + column * _PANEL
                    lines = textwrap.fill(caption(model, shown), 48, max_lines=3)
                    _draw_text(figure, left, 0.8 * _LINE, lines, size=8)
                    step = int(np.abs(shown.frame_numbers - frame_number).argmin())
                    _draw_frame(figure, (left, head, wide, tall), shown, step)
                canvas = FigureCanvasAgg(figure)
                canvas.draw()
            pixels = np.asarray(canvas.buffer_rgba())
            # Most players need an even width and height.
            yield pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2, :3]
