"""Labelling videos with a trained model."""

import math
import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL.ImageFont import FreeTypeFont
from tqdm import tqdm

from ...annotations.video_files import list_videos
from ...core.errors import InputError
from ...core.files import PathLike
from ..trained import Skeletons, Trained
from .batches import batches, joint_scores
from .captions import copy_paths, load_font, write_captioned
from .results import Failure, Guess, Prediction, Span
from .windows import Windows

Item = TypeVar('Item')

_AHEAD = 2  # batches that wait for the network; more would only take memory
_BAR = '{l_bar}{bar}| {n:.1f}/{total} videos [{elapsed}<{remaining}]'


class _Input(NamedTuple):
    video: str
    span: Span | None
    prepared: dict[str, Any]
    done: float
    """The share of the video that is labelled after this."""
    scores: np.ndarray | None = None
    """Known already if it shared a pass with its neighbours."""


def _find_videos(sources: Iterable[PathLike]) -> tuple[list[str], list[Failure]]:
    videos, failures = [], []
    for source in (os.fspath(source) for source in sources):
        if source.endswith('.pth'):  # the pattern's first match may not be the model that was meant
            raise InputError(
                f'{source} is a checkpoint, not a video. If a pattern such as best_*.pth matches '
                'several, name one.'
            )
        try:
            if os.path.isdir(source):
                videos += [os.path.join(source, name) for name in list_videos(Path(source))]
            elif os.path.isfile(source):
                videos.append(source)
            else:
                raise InputError(f'{source}: there is no such video or folder.')
        except InputError as error:
            failures.append(Failure(source, str(error)))
        except OSError as error:
            failures.append(Failure(source, f'{error.filename}: {error.strerror}.'))
    return list(dict.fromkeys(videos)), failures


def _inputs(
    trained: Trained, videos: Iterable[str], skeletons: Skeletons, windows: Windows | None
) -> Iterator[_Input | Failure]:
    for video in videos:
        try:
            if windows:
                yield from (_Input(video, *window) for window in windows.prepare(video))
            else:
                yield _Input(video, None, trained.prepare(video, skeletons), 1)
        except InputError as error:
            yield Failure(video, str(error))


def _ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Make the next items on one other thread while the caller works on this one."""
    worker = ThreadPoolExecutor(1, 'msrf-decode')
    try:
        pending = deque(worker.submit(next, items, None) for _ in range(_AHEAD))
        while (item := pending.popleft().result()) is not None:
            pending.append(worker.submit(next, items, None))
            yield item
    finally:
        worker.shutdown(cancel_futures=True)


def _scored(
    trained: Trained, inputs: Iterator[_Input | Failure]
) -> Generator[_Input | Failure, None, None]:
    grouped = batches(inputs, lambda part: isinstance(part, _Input) and part.prepared['inputs'])
    with closing(_ahead(grouped)) as ready:
        for batch in ready:
            yield from (part for part in batch if isinstance(part, Failure))
            parts = [part for part in batch if isinstance(part, _Input)]
            scores = joint_scores(trained, [part.prepared for part in parts])
            yield from (part._replace(scores=row) for part, row in zip(parts, scores, strict=True))


def _prediction(trained: Trained, part: _Input, top: int) -> Prediction:
    try:
        scores = trained.scores(part.prepared) if part.scores is None else part.scores
    except InputError as error:
        raise InputError(f'{part.video}: {error}') from error
    return Prediction.of(trained, part.video, part.span, scores, top)


def _check_options(
    top: int, window: float | None, stride: float | None, captioned: PathLike | None
) -> None:
    if top < 1:
        raise InputError(f'--top must be at least 1, not {top}.')
    for name, seconds in (('window', window), ('stride', stride)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f'--{name} must be a positive number of seconds, not {seconds}.')
    if window is None and (stride is not None or captioned is not None):
        raise InputError('--stride and --captioned need --window SECONDS.')


def predict(
    trained: Trained,
    videos: PathLike | Sequence[PathLike],
    *,
    skeletons: Skeletons = None,
    top: int = 5,
    window: float | None = None,
    stride: float | None = None,
    captioned: PathLike | None = None,
    font: PathLike | None = None,
    progress: bool = False,
) -> Iterator[Prediction | Failure]:
    """Check the arguments, and return an iterator that labels each video or window in turn.

    It yields each result as soon as it is known. See docs/predict.md.

    Args:
        trained: From `load_trained`.
        videos: Files, or folders to search at any depth.
        skeletons: For a model that needs poses: a skeleton file or folder, or an estimator from
            `load_estimator`. By default the estimator that `msrf poses` uses.
        top: How many classes each prediction lists.
        window: Label each so many seconds of a video, instead of the whole.
        stride: The seconds from one window's start to the next. By default `window`.
        captioned: Write a copy with the windows' labels: a new video, or a folder for several.
        font: A .ttf or .otf file for the captions. The default lacks Chinese, Japanese and Korean.
        progress: Show a bar on standard error.

    Raises:
        InputError: An option is wrong, or no video could have skeletons.
    """
    _check_options(top, window, stride, captioned)
    files, failures = _find_videos([videos] if isinstance(videos, str | os.PathLike) else videos)
    copies, typeface = copy_paths(files, captioned) if captioned else {}, load_font(font)
    if not files:
        return (failure for failure in failures)
    trained.check_skeletons(files, skeletons)
    steps = trained.steps(skeletons)  # loads the default estimator, whose faults are no video's
    windows = Windows.of_pipeline(steps, window, stride or window) if window else None
    inputs = _inputs(trained, files, skeletons, windows)
    return _results(trained, files, failures, inputs, top, copies, typeface, progress)


def _results(
    trained: Trained,
    files: Sequence[str],
    failures: Iterable[Failure],
    inputs: Iterator[_Input | Failure],
    top: int,
    copies: dict[str, Path],
    typeface: FreeTypeFont,
    progress: bool,
) -> Iterator[Prediction | Failure]:
    yield from failures
    position = {video: number for number, video in enumerate(files)}
    with (
        tqdm(
            None, 'Predict', len(files), False, mininterval=1, bar_format=_BAR, disable=not progress
        ) as bar,
        closing(_scored(trained, inputs)) as scored,
    ):
        for video, parts in groupby(scored, lambda part: part.video):
            labels: list[tuple[Span, Guess]] = []
            try:
                for part in parts:
                    if isinstance(part, Failure):
                        raise InputError(part.error)
                    result = _prediction(trained, part, top)
                    if copies and part.span:
                        labels.append((part.span, result.top[0]))
                    bar.update(position[video] + part.done - bar.n)
                    yield result
                if copies:
                    write_captioned(video, labels, copies[video], typeface, progress=progress)
            except InputError as error:
                yield Failure(video, str(error))
