"""Labelling videos with a trained model."""

import math
import os
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from ...annotations.video_files import list_videos
from ...core.errors import InputError
from ...core.files import PathLike
from ...core.prefetch import prefetched
from ...runtime.video_model import Skeletons, VideoModel
from ...video import VideoReader
from .batches import make_batches
from .results import ClassScore, Failure, Prediction, Span
from .windows import SlidingWindows

_PREFETCHED_BATCHES = 2  # more would only use more memory
_LONG_VIDEO_SECONDS = 30  # three times the length of a Kinetics clip
_BAR = '{l_bar}{bar}| {n:.1f}/{total} videos [{elapsed}<{remaining}]'


class _Input(NamedTuple):
    video: str
    span: Span | None
    prepared: dict[str, Any]
    done: float
    """The fraction of the video that is labelled once this input is."""
    scores: np.ndarray | None = None
    """Set if this input was scored in a batch with others."""


def find_videos(sources: PathLike | Iterable[PathLike]) -> tuple[list[str], list[Failure]]:
    videos, failures = [], []
    paths = [sources] if isinstance(sources, str | os.PathLike) else sources
    for source in (os.fspath(path) for path in paths):
        if source.endswith(
            ('.pth', '.onnx')
        ):  # a pattern matched several, and the first may be wrong
            raise InputError(
                f'{source} is a checkpoint, not a video. If a pattern such as best_*.pth matches '
                'several, name one.'
            )
        try:
            if os.path.isdir(source):
                names = list_videos(Path(source))  # '.' if it is itself a folder of frames
                videos += [source if n == '.' else os.path.join(source, n) for n in names]
            elif os.path.isfile(source):
                videos.append(source)
            else:
                raise InputError(f'{source}: there is no such video or folder.')
        except InputError as error:
            failures.append(Failure(source, str(error)))
        except OSError as error:
            failures.append(Failure(source, f'{error.filename}: {error.strerror}.'))
    return list(dict.fromkeys(videos)), failures


def _warn_if_long(video: str) -> bool:
    if (seconds := VideoReader(video).duration) <= _LONG_VIDEO_SECONDS:
        return False
    warnings.warn(
        f'{video} lasts {seconds:,.0f} s, but gets one label from a few of its frames. To find '
        'what happens and when, use `msrf detect`.',
        stacklevel=1,
    )
    return True


def _prepare_inputs(
    trained: VideoModel, videos: Iterable[str], skeletons: Skeletons, windows: SlidingWindows | None
) -> Iterator[_Input | Failure]:
    has_warned = False
    for video in videos:
        try:
            if windows:
                reader = VideoReader(video, remember=False)
                yield from (_Input(video, *window) for window in windows.prepare(reader))
            else:
                prepared = trained.prepare(video, skeletons)
                has_warned = has_warned or _warn_if_long(video)
                yield _Input(video, None, prepared, 1)
        except InputError as error:
            yield Failure(video, str(error))


def _score_in_batches(
    trained: VideoModel, inputs: Iterator[_Input | Failure], in_batches: bool
) -> Generator[_Input | Failure, None, None]:
    def shape_of(part: _Input | Failure) -> tuple[int, ...] | None:
        if in_batches and isinstance(part, _Input):
            return getattr(part.prepared['inputs'], 'shape', None)
        return None

    batches = make_batches(inputs, shape_of)
    with closing(prefetched(batches, _PREFETCHED_BATCHES)) as ready:
        for batch in ready:
            yield from (part for part in batch if isinstance(part, Failure))
            parts = [part for part in batch if isinstance(part, _Input)]
            scores = trained.batch_scores([part.prepared for part in parts])
            yield from (part._replace(scores=row) for part, row in zip(parts, scores, strict=True))


def _prediction(trained: VideoModel, part: _Input, top: int, with_features: bool) -> Prediction:
    scores, features = part.scores, None
    try:
        if with_features:
            scores, features = trained.scores_and_features(part.prepared)
        elif scores is None:
            scores = trained.scores(part.prepared)
    except InputError as error:
        raise InputError(f'{part.video}: {error}') from error
    top_classes = tuple(
        ClassScore(trained.classes[index] if trained.has_names else index, float(scores[index]))
        for index in np.argsort(-scores, kind='stable')[:top].tolist()
    )
    return Prediction(part.video, part.span, scores, top_classes, features)


def predict(
    trained: VideoModel,
    videos: PathLike | Sequence[PathLike],
    *,
    skeletons: Skeletons = None,
    top: int = 5,
    views: int | str | None = None,
    features: bool = False,
    window: float | None = None,
    stride: float | None = None,
    captioned: PathLike | None = None,
    font: PathLike | None = None,
    progress: bool = False,
) -> Iterator[Prediction | Failure]:
    """Check the arguments, and return an iterator that labels each video or window in turn.

    It yields each result as soon as it is known. See docs/predict.md.

    Args:
        trained: From `load_trained` or `load_model`.
        videos: Files, folders of frames, or folders to search for those at any depth.
        skeletons: For a model that needs poses: a skeleton file or folder, or an estimator from
            `load_estimator`. By default the estimator that `msrf poses` uses.
        top: How many classes each prediction lists.
        views: How many clips of each video to score, or clips and crops such as '2x3'. By default
            those of the test pipeline.
        features: Also give each prediction its `features`.
        window: Label each window of this many seconds, instead of the whole video.
        stride: The seconds from one window's start to the next. By default `window`.
        captioned: Where to write a copy that shows the labels: a new video file, or a folder.
        font: A .ttf or .otf file for the captions. The default lacks Chinese, Japanese and Korean.
        progress: Show a bar on standard error.

    Raises:
        InputError: An option is wrong, or the skeletons cannot be used.
    """
    if top < 1:
        raise InputError(f'--top must be at least 1, not {top}.')
    for name, seconds in (('window', window), ('stride', stride)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f'--{name} must be a positive number of seconds, not {seconds}.')
    if window is None and (stride is not None or captioned is not None):
        raise InputError('--stride and --captioned need --window SECONDS.')
    files, failures = find_videos(videos)
    copies = {}
    if captioned or font:
        from .captions import copy_paths, load_font, write_captioned  # slow: it loads Matplotlib

        copies, typeface = copy_paths(files, captioned) if captioned else {}, load_font(font)
    if views is not None:
        trained = trained.with_views(views)
    if features:
        trained.check_features()
    if not files:
        return (failure for failure in failures)
    trained.check_skeletons(files, skeletons)
    # This loads the default estimator now, so that its errors are not blamed on a video.
    steps = trained.steps(skeletons)
    windows = SlidingWindows.of_pipeline(steps, window, stride or window) if window else None

    def results() -> Iterator[Prediction | Failure]:
        yield from failures
        position = {video: number for number, video in enumerate(files)}
        bar = tqdm(
            None, 'Predict', len(files), False, mininterval=1, bar_format=_BAR, disable=not progress
        )
        inputs = _prepare_inputs(trained, files, skeletons, windows)
        in_batches = trained.takes_batches and not features
        with bar, closing(_score_in_batches(trained, inputs, in_batches)) as scored:
            for video, parts in groupby(scored, lambda part: part.video):
                labels: list[tuple[Span, ClassScore]] = []
                try:
                    for part in parts:
                        if isinstance(part, Failure):
                            raise InputError(part.error)
                        result = _prediction(trained, part, top, features)
                        if copies and part.span:
                            labels.append((part.span, result.top[0]))
                        bar.update(position[video] + part.done - bar.n)
                        yield result
                    if copies:
                        write_captioned(video, labels, copies[video], typeface, progress=progress)
                except InputError as error:
                    yield Failure(video, str(error))

    return results()
