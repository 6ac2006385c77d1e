"""CPU time of cut detection beside PySceneDetect, and what the warm sampler adds to a pipeline."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
from mmengine.config import Config
from mmengine.dataset import Compose
from mmengine.registry import init_default_scope
from shots_detectors import DETECTORS
from video_timing import cpu_ms, find_videos, print_row, print_setting

from msrf_mmaction.apis.shipped_configs import find_config
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.track import ANY_METADATA


def decode(path: str) -> None:
    with av.open(path, **ANY_METADATA) as file:
        file.streams.video[0].thread_count = 1
        for _ in file.decode(video=0):
            pass


def run(pipeline: Compose, path: str) -> None:
    pipeline({'filename': path, 'start_index': 0, 'modality': 'RGB'})


def detection(title: str, clips: list[str]) -> None:
    frames = sum(len(VideoReader(clip)) for clip in clips) / len(clips)
    for clip in clips:  # loads the compiled code that only some clips reach
        DETECTORS['ours'](clip)
    ms = cpu_ms({'decoding': decode, **DETECTORS}, clips)
    rates = (round(1000 * frames / spent) for spent in ms.values())
    print_row(title, *rates, ms['adaptive'] / ms['ours'], ms['content'] / ms['ours'])


def sampling(title: str, clips: list[str], rounds: int) -> None:
    """Time the sampler in place, where decoding has emptied the processor's caches."""
    config = Config.fromfile(find_config('msrf_ucf101_shots'))
    opening, sampler, *rest = config.train_pipeline
    with tempfile.TemporaryDirectory() as cache:
        steps = {
            weighting: [opening, {**sampler, 'weighting': weighting, 'cache_dir': cache}, *rest]
            for weighting in ('entropy', 'motion')
        }
        for weighting, listed in steps.items():
            pipeline = Compose(listed)
            for clip in clips:
                run(pipeline, clip)
            step = pipeline.transforms[1] = Timed(pipeline.transforms[1])
            start = time.process_time()
            for clip in clips * rounds:
                run(pipeline, clip)
            others = time.process_time() - start - step.seconds
            each = 1000 / (len(clips) * rounds)
            print_row(
                title, weighting, each * others, each * step.seconds, f'{step.seconds / others:.1%}'
            )


class Timed:
    def __init__(self, step: Callable[[dict], dict]) -> None:
        self.step, self.seconds = step, 0.0

    def __call__(self, results: dict) -> dict:
        start = time.process_time()
        results = self.step(results)
        self.seconds += time.process_time() - start
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folders', type=Path, nargs='+')
    parser.add_argument('--clips', type=int, default=64)
    parser.add_argument('--rounds', type=int, default=2, help='of the pipeline')
    arguments = parser.parse_args()
    init_default_scope('mmaction')
    sets = {str(folder): find_videos(folder, arguments.clips) for folder in arguments.folders}
    print_setting('av', 'scenedetect', 'opencv-python')
    print_row('Frames/s', 'decoding alone', *DETECTORS, 'x adaptive', 'x content')
    for title, clips in sets.items():
        detection(title, clips)
    print_row('Videos', 'Weighting', 'Other steps ms', 'Sampler ms', 'Added')
    for title, clips in sets.items():
        sampling(title, clips, arguments.rounds)


if __name__ == '__main__':
    main()
