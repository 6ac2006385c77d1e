"""Check the Triton kernel on this GPU, and time every speed target, within a time limit.

python -m benchmarks.gpu
python -m benchmarks.gpu --videos LIST --video-root FOLDER
python -m benchmarks.gpu --tiny    # on a CPU, to try the command itself; the times are meaningless
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch

from msrf_mmaction.core.installation import installed
from msrf_mmaction.ops.gpu.convolution import unavailable_reason

from .config_rows import FAST, STOCK, generate_videos, time_config
from .layer_rows import judge_layer
from .network_rows import CONTESTANTS, time_network
from .report import Results, is_wrong, report
from .setting import TINY, Setting, measure
from .workers import OUT_OF_MEMORY, OUT_OF_TIME, Missing, run_in_turn, run_together

Rows = dict[tuple, Callable[[Setting], Any]]
_STARTED = time.monotonic()
_SHARE_FOR_COMPILING = 0.3
_SHARE_FOR_A_ROW = 0.35
_MOST_VIDEOS = 10_000


def plan(setting: Setting) -> tuple[Rows, Rows]:
    """Return the rows to run without and with `cudnn.benchmark`, most important first."""

    def networks(names: Iterable[str]) -> Rows:
        cases = product(setting.batches, names, ('training', 'inference'))
        keys = ((name, mode, batch) for batch, name, mode in cases)
        return {key: partial(time_network, *key) for key in keys}

    def configs(name: str) -> Rows:
        return {(name, 'training', n): partial(time_config, name, n) for n in setting.batches}

    def layers(fusion: str, *kinds: str) -> Rows:
        keys = ((name, kind, fusion) for kind in kinds for name in setting.layers)
        return {key: partial(judge_layer, *key) for key in keys}

    eager = [name for name, contestant in CONTESTANTS.items() if not contestant.compiled]
    return configs(STOCK) | networks(eager), {
        **layers('learned', 'bf16'),
        **configs(FAST),
        **networks(['literal, compiled', 'ours, compiled']),
        **layers('sum', 'bf16'),
        **layers('learned', 'fp16', 'tf32', 'fp32'),
    }


def run(setting: Setting, seconds: float, cores: int) -> Results:
    plain, searched = plan(setting)
    print('Compiling, in several processes.', file=sys.stderr, flush=True)
    compiling = replace(setting, only_compile=True)
    jobs = [partial(measure, row, compiling, False) for row in searched.values()]
    run_together(jobs, max(1, min(12, cores // 2)), _STARTED + _SHARE_FOR_COMPILING * seconds)

    results = {}
    # Each group gets its own process, because cuDNN keeps the first algorithm that it chose.
    for rows, searches in ((plain, False), (searched, True)):
        jobs = [partial(measure, row, setting, searches) for row in rows.values()]
        outcomes = run_in_turn(jobs, _SHARE_FOR_A_ROW * seconds, _STARTED + seconds)
        for key, result in zip(rows, outcomes, strict=True):
            results[key] = result
            print(
                f'{time.monotonic() - _STARTED:4.0f} s', *key, result, file=sys.stderr, flush=True
            )
    return results


def listed_videos(listing: Path, root: Path) -> tuple[str, ...]:
    lines = [line for line in listing.read_text().splitlines() if line.strip()][:_MOST_VIDEOS]
    return tuple(str((root / line.rsplit(maxsplit=1)[0]).absolute()) for line in lines)


def main() -> None:
    cores = len(os.sched_getaffinity(0))
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        '--minutes', type=float, default=15, help='time limit; later rows are skipped'
    )
    parser.add_argument('--batches', type=int, nargs='+', help='default: 24 64')
    parser.add_argument('--videos', type=Path, help='lines of PATH LABEL; default: generated ones')
    parser.add_argument('--video-root', type=Path, default=Path(), help='the folder of each PATH')
    parser.add_argument('--data-workers', type=int, default=max(1, min(16, cores - 2)))
    parser.add_argument('--tiny', action='store_true')
    args = parser.parse_args()
    if args.tiny:
        os.environ['CUDA_VISIBLE_DEVICES'] = ''  # for the workers
        setting, card = TINY, "No GPU: Triton's interpreter on a CPU. The times are meaningless."
    elif reason := unavailable_reason():
        parser.error(f'{reason}. --tiny tries the command on a CPU.')
    else:
        setting, card = Setting(data_workers=args.data_workers), torch.cuda.get_device_name()
    try:
        videos = listed_videos(args.videos, args.video_root) if args.videos else ()
    except (OSError, UnicodeError) as error:
        parser.error(f'cannot read {args.videos}: {error}')
    if args.videos and not (videos and os.path.isfile(videos[0])):
        parser.error(f'{args.videos} does not start with a video under {args.video_root}/.')
    # Otherwise each compiling process would start one subprocess for every core.
    os.environ.setdefault('TORCHINDUCTOR_COMPILE_THREADS', '4')

    with tempfile.TemporaryDirectory() as folder:
        videos = videos or generate_videos(Path(folder), *(1, 8) if args.tiny else (4, 300))
        setting = replace(setting, videos=videos, batches=tuple(args.batches or setting.batches))
        results = run(setting, 60 * args.minutes, cores)
    versions = ', '.join(map(' '.join, installed(['torch', 'triton']).items()))
    print(f'{card}\n{versions}, cuDNN {torch.backends.cudnn.version()}, {cores} cores')
    source = args.videos or 'generated H.264, 340x256'
    print(f'Videos: {source}, read by {setting.data_workers} workers')
    print(report(results, setting.layers, setting.batches[0]))
    reasons = {result.reason for result in results.values() if isinstance(result, Missing)}
    if OUT_OF_TIME in reasons:
        print('\nRun it again, now that more is compiled, or raise --minutes.')
    sys.exit(any(map(is_wrong, results.values())) or bool(reasons - {OUT_OF_TIME, OUT_OF_MEMORY}))


if __name__ == '__main__':
    main()
