"""Long recordings as overlapping windows, read in place and embedded once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from mmaction.registry import DATASETS

from ..core.errors import InputError
from ..models.snippets.head import SNIPPET_STRIDE, WINDOW_SNIPPETS
from .video_list import VideoListDataset

_WINDOWS_PER_SAMPLE = 24  # more would save a little time, and hold more decoded frames in memory
_MAX_BLOCK_SECONDS = 30
Info = dict[str, Any]


def _unbroken_runs(stretches: Sequence[Info]) -> Iterator[list[Info]]:
    """Join one recording's stretches where one begins as the last ends."""
    run: list[Info] = []
    for stretch in sorted(stretches, key=lambda stretch: stretch['start']):
        if run and stretch['start'] < run[-1]['end'] - 1e-3:
            raise InputError(
                f'{stretch["filename"]}: two of its rows overlap at {stretch["start"]:g} s. '
                '`msrf prepare RECORDINGS TABLE` turns such spans into a list for RecordingDataset.'
            )
        if run and stretch['start'] > run[-1]['end'] + 1e-3:
            yield run
            run = []
        run.append(stretch)
    yield run


def _samples(run: Sequence[Info]) -> Iterator[Info]:
    start, end = run[0]['start'], run[-1]['end']
    # The detector takes its snippets at the same times: the middle of each stride.
    first, stop = (int(np.ceil(time / SNIPPET_STRIDE - 0.5)) for time in (start, end))
    windows = np.arange(first, max(stop - WINDOW_SNIPPETS, first) + 1)
    middles = np.minimum(
        (windows + WINDOW_SNIPPETS / 2) * SNIPPET_STRIDE,
        (start + end) / 2 if len(windows) == 1 else end,
    )
    edges = [start, *((middles[1:] + middles[:-1]) / 2).tolist(), end]
    owners = np.searchsorted([stretch['start'] for stretch in run], middles, 'right') - 1
    shared = {key: run[0][key] for key in ('filename', 'group') if key in run[0]}
    rows = [
        {
            'window': int(number),
            'times': (edges[n], edges[n + 1]),
            'label': run[owner]['label'],
            'block': (run[owner]['start'], (edges[n] - run[owner]['start']) // _MAX_BLOCK_SECONDS),
        }
        for n, (number, owner) in enumerate(zip(windows, owners, strict=True))
    ]
    for at in range(0, len(rows), _WINDOWS_PER_SAMPLE):
        own = rows[at : at + _WINDOWS_PER_SAMPLE]
        snippets = windows[at] + np.arange(len(own) + WINDOW_SNIPPETS - 1)
        yield shared | {
            'key_times': np.minimum((snippets + 0.5) * SNIPPET_STRIDE, end).round(6).tolist(),
            'label': sorted({label for row in own for label in row['label']}),
            'windows': own,
        }


@DATASETS.register_module()
class RecordingDataset(VideoListDataset):
    """Reads a list of stretches with `start` and `end`. A sample is a series of windows.

    A sample has `key_times` for `SnippetSampleFrames`, and `windows`. Each of those has its number
    in the recording, the `times` that its scores stand for, its `label`, and its `block`: the part
    of an event or pause that stays in one fold if there are too few recordings to split by.
    """

    def load_data_list(self) -> list[Info]:
        self.stretches = super().load_data_list()
        if not self.multi_class or not all('end' in stretch for stretch in self.stretches):
            raise InputError(
                f'{self.ann_file}: RecordingDataset needs multi_class=True, and a start and an end '
                'in every row. `msrf prepare RECORDINGS TABLE` writes such a list.'
            )
        by_video = defaultdict(list)
        for stretch in self.stretches:
            by_video[stretch['filename']].append(stretch)
        runs = (run for stretches in by_video.values() for run in _unbroken_runs(stretches))
        return [sample for run in runs for sample in _samples(run)]
