"""Every speed ratio on this machine's CPU, in one table. All of it takes 13 minutes on 2 cores.

python -m benchmarks --data data
python -m benchmarks reader pipeline --data my_videos
"""

import argparse
import importlib
import multiprocessing
import sys
import time
import traceback
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from mmengine.registry import init_default_scope

from msrf_mmaction.core.errors import InputError

from .timing import Row, Skipped, Videos, find_videos, print_row, print_setting


class Section(NamedTuple):
    module: str
    function: str = 'rows'
    needs_videos: bool = False


SECTIONS = {
    'operator': Section('layers'),
    'msrf': Section('networks', 'msrf_rows'),
    'two-stream': Section('networks', 'two_stream_rows'),
    'reader': Section('video_decoding', needs_videos=True),
    'pipeline': Section('video_pipeline', needs_videos=True),
    'shots': Section('shots_speed', needs_videos=True),
    'drawing': Section('skeleton_drawing'),
    'epoch': Section('launchers', 'epoch_rows', needs_videos=True),
    'test': Section('launchers', 'ten_crop_rows', needs_videos=True),
    'predict': Section('predicting', needs_videos=True),
    'onnx': Section('onnx_forms'),
}
DATASETS = ('ucf101', 'hmdb51', 'kinetics400')
MOST_VIDEOS = 200
OPTIONAL_PACKAGES = ('scenedetect', 'onnx', 'onnxruntime')


def real_videos(data: Path) -> Videos:
    """The videos of each known dataset under `data`, or all its videos if it has none of them."""
    folders = [data / name for name in DATASETS if (data / name).is_dir()] or [data]
    return {path.name: find_videos(path, MOST_VIDEOS) for path in map(Path.resolve, folders)}


def measure(name: str, videos: Videos) -> list[Row | Skipped]:
    section = SECTIONS[name]
    if section.needs_videos and not videos:
        return [Skipped('all rows', 'they need real clips: give --data FOLDER')]
    try:
        module = importlib.import_module(f'.{section.module}', __package__)
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL_PACKAGES:
            raise
        return [Skipped('all rows', f'pip install {error.name}')]
    init_default_scope('mmaction')
    rows = getattr(module, section.function)
    return list(rows(videos) if section.needs_videos else rows())


def _ms(value: float) -> str:
    return f'{value:,.0f}' if value >= 100 else f'{value:.3g}'


def print_table(names: Sequence[str], videos: Videos) -> bool:
    """Return whether every section ran without an error."""
    print_row('Section', 'Case', 'Peer', 'Peer, ms', 'Ours, ms', 'Per', 'Times as fast')
    print('|---' * 7 + '|', flush=True)
    notes, succeeded = [], True
    for name in names:
        # One process per section, so that thread settings and allocator state do not carry over.
        with ProcessPoolExecutor(1, multiprocessing.get_context('fork')) as process:
            try:
                rows = process.submit(measure, name, videos).result()
            except Exception:
                rows, succeeded = (
                    [Skipped('all rows', f'it failed:\n{traceback.format_exc()}')],
                    False,
                )
        for row in rows:
            if isinstance(row, Skipped):
                notes.append(f'Skipped in {name}, {row.rows}: {row.reason}')
            else:
                times = _ms(row.peer_ms), _ms(row.our_ms)
                print_row(name, row.case, row.peer, *times, row.per, row.peer_ms / row.our_ms)
    print('', *notes, sep='\n')
    return succeeded


def main() -> None:
    parser = argparse.ArgumentParser(
        'python -m benchmarks', description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument('sections', nargs='*', help=f'default: {" ".join(SECTIONS)}')
    parser.add_argument(
        '--data', type=Path, help=f'a folder of videos, or one with any of {", ".join(DATASETS)}'
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f'there is no section {min(unknown)}. Choose from: {" ".join(SECTIONS)}')
    try:
        videos = real_videos(arguments.data) if arguments.data else {}
    except (InputError, OSError) as error:
        parser.error(str(error))
    start = time.perf_counter()
    print_setting('torch', 'numba', 'av', 'decord', 'mmaction2', 'mmengine')
    succeeded = print_table(arguments.sections or list(SECTIONS), videos)
    print(f'It took {(time.perf_counter() - start) / 60:.1f} minutes.')
    sys.exit(not succeeded)


if __name__ == '__main__':
    main()
