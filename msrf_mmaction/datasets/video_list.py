"""A `VideoDataset` that reads lists as people write them, and tolerates a few bad videos."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
from mmaction.datasets import VideoDataset
from mmaction.datasets import transforms as stock
from mmaction.registry import DATASETS
from mmengine import fileio

from ..annotations.lists import NO_LABEL, Entry, read_list
from ..annotations.tables.text_files import line_error
from ..annotations.video_files import with_plain_spaces
from ..core.errors import InputError, short_message
from ..skeleton.sources import SkeletonSource
from ..transforms import LoadSkeleton
from ..video import VideoError
from .bad_videos import DEFAULT_SHARE, STANDS_IN_FOR, BadVideos, some_reasons

_STOCK_READERS = (
    *(stock.DecordInit, stock.DecordDecode, stock.OpenCVInit, stock.OpenCVDecode),
    *(stock.PyAVInit, stock.PyAVDecode, stock.PIMSInit, stock.PIMSDecode),
)
# These errors mean a broken setup. Any other error from a stock reader means a bad video.
_SETUP_ERRORS = (ImportError, KeyError, TypeError, MemoryError)
_MAX_REPLACEMENTS = 100


def on_disk(folder: str, name: str) -> str:
    """Return a listed video's path, allowing for backslashes, Unicode forms and unusual spaces."""
    name = name.removeprefix('./') if folder else name
    path = os.path.join(folder, name)
    if name.isascii() and '\\' not in name:
        return path
    slashed = name.replace('\\', '/')
    spellings = [slashed, with_plain_spaces(slashed)]
    spellings += [unicodedata.normalize(form, s) for s in spellings for form in ('NFC', 'NFD')]
    paths = [path, *(os.path.join(folder, spelling) for spelling in spellings)]
    return next(filter(os.path.exists, paths), paths[1])


def _read_or_raise_video_error(reader: Any, results: dict[str, Any]) -> dict[str, Any]:
    """Run a stock reader, and raise `VideoError` for a bad video as our own reader does."""
    file, step = results['filename'], type(reader)
    try:
        results = step.transform(reader, results)
    except _SETUP_ERRORS:
        raise
    except Exception as error:
        raise VideoError(f'{file}: {step.__name__} failed: {short_message(error)}') from error
    if results.get('total_frames') == 0:
        raise VideoError(f'{file} has no frames.')
    return results


@DATASETS.register_module()
class VideoListDataset(VideoDataset):
    """A replacement for `VideoDataset`. docs/tables.md describes the lists that it reads.

    A runner checks the labels against its model's head before the first step. Training draws
    another video in place of an unreadable one, validation leaves it out and says so, and
    testing stops.

    Args:
        max_bad_share: The fraction of the videos that may be unreadable. Any value above 0
            allows at least one. The default is 0.05, and 0 for testing.
        skeletons: The file or folder for `LoadSkeleton`, relative to `data_root`.
        sample_by_class: In training, draw every class equally often, and its videos at random.
    """

    def __init__(
        self,
        *args: Any,
        max_bad_share: float | None = None,
        skeletons: str | None = None,
        sample_by_class: bool = False,
        **kwargs: Any,
    ) -> None:
        if max_bad_share is not None and not 0 <= max_bad_share < 1:
            raise InputError(f'max_bad_share must be from 0 to below 1, not {max_bad_share!r}.')
        self.max_bad_share = max_bad_share
        self.skeletons = skeletons
        self.sample_by_class = sample_by_class
        self.runner_counts_bad_videos = False  # set by a runner that counts the bad videos itself
        self._bad_videos: BadVideos | None = None
        self._first_with_label: dict[int, Entry] = {}
        super().__init__(*args, **kwargs)
        for step in self.pipeline.transforms:
            if isinstance(step, _STOCK_READERS):
                step.transform = partial(_read_or_raise_video_error, step)

    def load_data_list(self) -> list[dict[str, Any]]:
        if self.multi_class and self.num_classes is None:
            raise InputError(f'{self.ann_file}: multi_class=True needs num_classes.')
        entries = read_list(
            self.ann_file,
            multi_class=self.multi_class,
            delimiter=self.delimiter,
            read_bytes=fileio.get,
        )
        for entry in entries:
            for label in entry.labels or (NO_LABEL,):
                self._first_with_label.setdefault(label, entry)
        self.check_labels(self.num_classes, required=False)
        folder = self.data_prefix.get('video') or ''
        videos: list[dict[str, Any]] = []
        for _, video, labels, group, times in entries:
            target = list(labels) if self.multi_class else (*labels, NO_LABEL)[0]
            videos.append(dict(filename=on_disk(folder, video), label=target))
            if group:
                videos[-1].update(group=group)
            if times:
                videos[-1].update(start=times[0], end=times[1])
        for source in self.skeleton_sources():  # opened here, before any worker starts
            source.check_distinct(video['filename'] for video in videos)
        return videos

    def skeleton_sources(self) -> list[SkeletonSource]:
        loaders = (step for step in self.pipeline.transforms if isinstance(step, LoadSkeleton))
        return [loader.open(self._skeleton_info()) for loader in loaders]

    def _skeleton_info(self) -> dict[str, str]:
        path = self.skeletons and os.path.join(self.data_root or '', self.skeletons)
        return {'skeletons': path} if path else {}

    def get_data_info(self, idx: int) -> dict[str, Any]:
        return super().get_data_info(idx) | self._skeleton_info()

    def check_labels(self, num_classes: int | None, *, required: bool) -> None:
        """Reject labels outside `num_classes` and, if labels are `required`, unlabelled videos."""
        first = self._first_with_label
        # With multi_class, a video without labels is a negative example.
        if required and NO_LABEL in first and not (self.multi_class and len(first) > 1):
            problem = f'{first[NO_LABEL].video} has no label, so it cannot be trained on or scored.'
            advice = 'Put its class number after it; `msrf prepare` does so for official lists.'
            raise line_error(self.ann_file, first[NO_LABEL].line, f'{problem} {advice}')
        for label, entry in first.items():
            if num_classes is not None and label >= num_classes:
                problem = f'label {label} is outside the classes 0 to {num_classes - 1}.'
                advice = f'Correct the list, or set model.cls_head.num_classes={max(first) + 1}.'
                if max(first) == num_classes and 0 not in first:
                    advice = 'The list seems to count from 1: subtract 1 from every label.'
                raise line_error(self.ann_file, entry.line, f'{problem} {advice}')

    def prepare_data(self, idx: int) -> Any:
        """Run the pipeline. An unreadable video raises `VideoError`, whichever step reads it."""
        results = self.get_data_info(idx)
        file = results['filename']
        try:
            return self.pipeline(results)
        except Exception as error:
            if file not in str(error):
                error.add_note(f'The video was {file}')
            raise

    @cached_property
    def _cumulative_weights(self) -> np.ndarray:
        """Running sum of the sampling weights. The videos of each class share a weight of 1."""
        labels = [self.get_cat_ids(idx) or [NO_LABEL] for idx in range(len(self))]
        sizes = Counter(chain.from_iterable(labels))
        return np.cumsum([sum(1 / sizes[label] for label in own) for own in labels])

    def _draw_by_class(self, idx: int) -> int:
        # Seed with the index too, because several ranks may have the same NumPy seed.
        random = np.random.default_rng([np.random.randint(2**31), range(len(self))[idx]])
        weights = self._cumulative_weights
        return int(weights.searchsorted(random.uniform(0, weights[-1])))

    def _candidates(self, idx: int) -> Iterator[int]:
        """Yield the index, and then random other indices to try if its video is unreadable."""
        yield idx
        random = np.random.default_rng(np.random.randint(2**31))  # follows the run's seed
        count = min(len(self), _MAX_REPLACEMENTS)
        yield from random.choice(len(self), count, replace=False).tolist()

    def __getitem__(self, idx: int) -> Any:
        if self.sample_by_class and not self.test_mode:
            idx = self._draw_by_class(idx)
        if self.test_mode and not self.runner_counts_bad_videos:
            return super().__getitem__(idx)
        reasons: dict[str, str] = {}
        for candidate in self._candidates(idx):
            try:
                sample = super().__getitem__(candidate)
            except VideoError as error:
                reasons[self.get_data_info(candidate)['filename']] = str(error)
                continue
            if reasons:
                self._report(reasons, sample)
            return sample
        raise InputError(
            f'{self.ann_file}: none of the {len(reasons)} videos tried can be read. Is '
            f'data_prefix right?{some_reasons(reasons)}'
        )

    def _report(self, reasons: dict[str, str], replacement: Any) -> None:
        if self.runner_counts_bad_videos:
            replacement['data_samples'].set_metainfo({STANDS_IN_FOR: reasons})
            return
        if self._bad_videos is None:
            self._bad_videos = BadVideos(self.ann_file, len(self), self.bad_share(DEFAULT_SHARE))
        self._bad_videos.add(reasons)
        self._bad_videos.log_new()

    def bad_share(self, default: float) -> float:
        return default if self.max_bad_share is None else self.max_bad_share
