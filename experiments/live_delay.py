"""How many seconds of video pass between an event's true start and its first report.

python -m experiments.live_delay MODEL recordings/test recordings/test.csv

The time to compute is not included.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from msrf_mmaction import EventStart, detect, load_trained
from msrf_mmaction.video import VideoReader


def delays(model: object, video: Path, truth: list[dict[str, str]]) -> Iterator[float]:
    reader, now = VideoReader(video), 0.0

    def frames() -> Iterator[np.ndarray]:
        nonlocal now
        for picture, _, end in reader.timed_frames():
            now = end
            yield picture

    waiting = [row for row in truth if row['video'] == video.name]
    for event in detect(model, frames(), fps=reader.fps):
        if not isinstance(event, EventStart):
            continue
        for row in [row for row in waiting if row['label'] == event.label]:
            if float(row['start']) <= now and event.start < float(row['end']):
                waiting.remove(row)
                yield now - float(row['start'])


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ('model', 'videos', 'truth'):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    trained, rows = load_trained(options.model), options.truth.read_text().splitlines()
    true_events = list(csv.DictReader(rows))
    found = [d for v in sorted(options.videos.iterdir()) for d in delays(trained, v, true_events)]
    print(
        f'{len(found)} of {len(true_events)} events were reported, after a median of '
        f'{np.median(found):.2f} s; {np.mean(np.less_equal(found, 2)):.0%} of them within 2 s.'
    )
