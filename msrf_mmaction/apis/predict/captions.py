"""Writing a copy of a video with the predicted labels drawn on its frames."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import av
import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from tqdm import tqdm

from ...annotations.video_files import is_video_name, without_suffix
from ...core.errors import InputError
from ...core.files import PathLike
from ...core.outputs import VIDEOS, check_output
from ...video import VideoReader
from ...video.writer import write_copy
from .results import ClassScore, Span

_DEFAULT_FONT = Path(matplotlib.get_data_path()) / 'fonts' / 'ttf' / 'DejaVuSans.ttf'
_MIN_FONT_SIZE = 8  # pixels
_EPSILON = 1e-6  # seconds: rounding must not move a frame into the next window


def copy_paths(videos: Sequence[str], out: PathLike) -> dict[str, Path]:
    """Choose where each video's copy goes, and refuse paths that already exist or collide."""
    target = Path(out)
    if os.path.isdir(target) or not is_video_name(target.name):
        if os.path.isfile(target):
            raise InputError(f'{target} is a file. Name a new video, or a folder.')
        absolute = [os.path.abspath(video) for video in videos]
        root = os.path.commonpath([os.path.dirname(video) for video in absolute] or ['/'])
        paths = [
            target / f'{without_suffix(os.path.relpath(video, root))}_captioned.mp4'
            for video in absolute
        ]
    else:
        paths = [target] * len(videos)
    owners: dict[Path, str] = {}
    for video, path in zip(videos, paths, strict=True):
        check_output(path, VIDEOS)
        if (owner := owners.setdefault(path, video)) != video:
            raise InputError(
                f'{owner} and {video} would both be copied to {path}. Name a folder, or caption '
                'them one by one.'
            )
    return {video: path for path, video in owners.items()}


def load_font(path: PathLike | None) -> ImageFont.FreeTypeFont:
    try:
        return ImageFont.truetype(os.fspath(path or _DEFAULT_FONT))
    except OSError as error:
        raise InputError(f'{path} is not a readable .ttf or .otf font.') from error


def _banner(best: ClassScore, font: ImageFont.FreeTypeFont, width: int, height: int) -> np.ndarray:
    """Draw a caption in white on black. To fit the frame, shrink the font, then cut the name."""
    name, score = ' '.join(str(best.label)[:200].split()), f'  {best.score:.2f}'
    size = max(min(width, height) // 14, _MIN_FONT_SIZE)
    room = width - size
    needed = font.font_variant(size=size).getlength(name + score)
    font = font.font_variant(size=max(min(size, int(size * room / needed)), _MIN_FONT_SIZE))
    while len(name) > 2 and font.getlength(name + score) > room:
        name = f'{name[:-2]}…'
    image = Image.new('RGB', (int(font.getlength(name + score)) + size, size * 3 // 2))
    ImageDraw.Draw(image).text((size // 2, image.height // 2), name + score, font=font, anchor='lm')
    return np.asarray(image)[:height, :width]


def write_captioned(
    video: str,
    labels: Sequence[tuple[Span, ClassScore]],
    out: Path,
    font: ImageFont.FreeTypeFont,
    *,
    progress: bool = False,
) -> None:
    """Caption each frame with the label of the nearest window that contains it, if any."""
    centres = np.array([sum(span.seconds) / 2 for span, _ in labels])
    changes = (centres[1:] + centres[:-1]) / 2

    def caption_of(start: float, end: float) -> ClassScore | None:
        span, best = labels[int(np.searchsorted(changes, (start + end) / 2 - _EPSILON))]
        is_inside = span.seconds[0] < end - _EPSILON and start + _EPSILON < span.seconds[1]
        return best if is_inside else None

    write_with_captions(video, caption_of, out, font, progress=progress)


def write_with_captions(
    video: str,
    caption_of: Callable[[float, float], ClassScore | None],
    out: Path,
    font: ImageFont.FreeTypeFont,
    *,
    progress: bool = False,
) -> None:
    """Copy a video, and draw on each frame what `caption_of` returns for its start and end."""
    reader = VideoReader(video, remember=False)
    banner = functools.lru_cache(maxsize=1)(_banner)

    def captioned() -> Iterator[tuple[np.ndarray, float, float]]:
        for frame, start, end in reader.timed_frames():
            if best := caption_of(start, end):
                text, frame = banner(best, font, *reader.size), frame.copy()
                corner = frame[: len(text), : text.shape[1]]
                corner[:] = np.maximum(corner // 4, text)
            yield frame, start, end

    frames = tqdm(
        captioned(), 'Captions', len(reader), False, unit=' frames', delay=2, disable=not progress
    )
    try:
        with frames:
            write_copy(out, frames, reader)
    except (OSError, av.FFmpegError) as error:
        raise InputError(f'{video}: cannot write {out}: {error.strerror or error}.') from error
