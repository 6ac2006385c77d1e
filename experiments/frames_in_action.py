"""Count, without training, how many sampled frames of the joined clips show the true action."""

import argparse
import json
from pathlib import Path

import numpy as np

from msrf_mmaction.shots.sampling import main_shot
from msrf_mmaction.transforms import SegmentSampleFrames, ShotEntropySampleFrames, VideoInit

SAMPLERS = {
    'uniform': SegmentSampleFrames(8, test_mode=True),
    'entropy': ShotEntropySampleFrames(8, test_mode=True),
    'motion': ShotEntropySampleFrames(8, test_mode=True, weighting='motion'),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--data', type=Path, default=Path('data/ten_classes'))
    data = parser.parse_args().data
    shares = {name: [] for name in ('all frames', *SAMPLERS)}
    found, chosen, by_chance = [], [], 0.0
    for name, (start, stop) in json.loads((data / 'actions.json').read_text()).items():
        video = VideoInit()({'filename': str(data / 'joined' / name), 'start_index': 0})
        shares['all frames'].append((stop - start) / video['total_frames'])
        for sampler, step in SAMPLERS.items():
            frames = step(dict(video))['frame_inds']
            shares[sampler].append(np.mean((start <= frames) & (frames < stop)))
        shots = SAMPLERS['entropy'].shots_of(video)
        found.append({start, stop} <= set(shots.edges.tolist()))
        chosen.append(start <= shots.edges[main_shot(shots)] < stop)
        by_chance += np.mean((start <= shots.edges[:-1]) & (shots.edges[:-1] < stop))
    print(f'Of {len(found)} clips, {sum(found)} have both ends of the action found exactly,')
    print(f'and in {sum(chosen)} it has the highest entropy ({by_chance:.0f} by chance).')
    for name, values in shares.items():
        print(f'{name:10} {100 * np.mean(values):5.1f}% ± {100 * np.std(values, ddof=1):.1f}')


if __name__ == '__main__':
    main()
