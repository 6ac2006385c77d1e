"""Time and memory of `msrf prepare` on a Kinetics-sized CSV, of which a part is downloaded.

python -m benchmarks.prepare_scale [--rows 300000] [--present 3000]
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from msrf_mmaction.apis.prepare import prepare
from msrf_mmaction.video.writer import write_video


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rows', type=int, default=300_000)
    parser.add_argument('--present', type=int, default=3000, help='tiny videos, linked to one file')
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_video(folder / 'clip.mp4', np.zeros((4, 32, 32, 3), np.uint8), 30)
        (folder / 'videos').mkdir()
        for row in range(options.present):
            (folder / f'videos/{row:011d}_000000_000010.mp4').symlink_to(folder / 'clip.mp4')
        rows = (f'class {row % 400},{row:011d},0,10,train\n' for row in range(options.rows))
        (folder / 'k.csv').write_text(
            'label,youtube_id,time_start,time_end,split\n' + ''.join(rows)
        )

        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        start = time.perf_counter()
        train = prepare(folder / 'videos', folder / 'k.csv', out=folder / 'out').subsets['train']
        seconds = time.perf_counter() - start
        grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(
        f'{train.videos:,} of {train.annotated:,} videos: {seconds:.1f} s, {grown >> 10} MiB more'
    )


if __name__ == '__main__':
    main()
