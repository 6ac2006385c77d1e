"""Write small copies of ten workout classes of UCF101, as they are and among unrelated shots.

python experiments/ten_classes.py UCF-101 ucfTrainTestlist skeletons.pkl --unrelated VIDEO ...
"""

import argparse
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np

from msrf_mmaction.annotations.lists import format_list
from msrf_mmaction.annotations.official import read_ucf101
from msrf_mmaction.annotations.video_files import VideoFinder
from msrf_mmaction.shots import find_cuts
from msrf_mmaction.skeleton.files import write_skeletons
from msrf_mmaction.skeleton.sources import SkeletonSource
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.writer import encode_video

# For each class, the clip number used from each of its 25 groups. A 3 in fifth place is g05_c03.
CLIPS = {
    'BodyWeightSquats': '1132151111211141111113111',
    'HandstandPushups': '1111311332121232412213211',
    'HandstandWalking': '2311132121112111211211111',
    'JumpRope': '1212111221311112351412221',
    'JumpingJack': '1111114111112131111111122',
    'Lunges': '3111-11112112111132111111',
    'PullUps': '1121112121111111111312122',
    'PushUps': '1211111121112111211332111',
    'TrampolineJumping': '1141131111111122232122411',
    'WallPushups': '1331112141211111121232323',
}
WIDTH, HEIGHT = 150, 112
SHORTEST_SHOT, LONGEST_SHOT = 20, 60


def small_frames(path: Path) -> np.ndarray:
    video = VideoReader(path)
    frames = video.read(np.arange(len(video)))
    return np.stack([cv2.resize(f, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA) for f in frames])


def shots_of(path: Path) -> list[np.ndarray]:
    frames = small_frames(path)
    shots = (frames[start:stop] for start, stop in pairwise([0, *find_cuts(path), len(frames)]))
    return [shot for shot in shots if len(shot) >= SHORTEST_SHOT]


def unrelated_pieces(
    shots: list[np.ndarray], length: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Pieces of different shots, `length` frames in all. The choice knows nothing of the label."""
    for index in rng.permutation(len(shots)):
        if length < SHORTEST_SHOT:
            return
        count = min(len(shots[index]), LONGEST_SHOT, length)
        start = rng.integers(len(shots[index]) - count + 1)
        yield shots[index][start : start + count]
        length -= count


def write_copy(path: Path, frames: np.ndarray) -> None:
    pictures = (av.VideoFrame.from_ndarray(frame, 'rgb24') for frame in frames)
    options = {'preset': 'veryfast', 'g': '8', 'bf': '0', 'threads': '1'}
    encode_video(path, pictures, 25, codec='libx264', options=options)


def write_lists(lists: Path, names: list[str], out: Path) -> None:
    catalog = read_ucf101(sorted(lists.glob('t*list0?.txt')), VideoFinder(names))
    for subset, clips in catalog.subsets.items():
        videos = ((c.file, list(CLIPS).index(c.label)) for c in clips if c.file)
        (out / f'{subset}.txt').write_text(format_list(videos))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('videos', type=Path, help='UCF101, with a folder for each class')
    parser.add_argument('lists', type=Path, help='its official lists')
    parser.add_argument('skeletons', type=Path, help="in MMAction2's dense format")
    parser.add_argument('--unrelated', type=Path, nargs='+', required=True, metavar='VIDEO')
    parser.add_argument('--out', type=Path, default=Path('data/ten_classes'))
    options = parser.parse_args()

    shots = [
        shot
        for path in sorted(options.unrelated, key=lambda path: path.name)
        for shot in shots_of(path)
    ]
    source, rng = SkeletonSource(options.skeletons), np.random.default_rng(0)
    annotations, actions = {'plain': [], 'joined': []}, {}
    for label, (folder, clips) in enumerate(CLIPS.items()):
        for group, clip in enumerate(clips, 1):
            if clip == '-':
                continue
            [path] = (options.videos / folder).glob(f'v_*_g{group:02}_c0{clip}.avi')
            name, action = f'{folder}/{path.stem}.mp4', small_frames(path)
            entry = source.entry(str(path), has_suffix=True)
            joints, scores = entry.poses(np.arange(len(action)), (HEIGHT, WIDTH))
            others = list(unrelated_pieces(shots, len(action), rng))
            place = rng.integers(len(others) + 1)
            for kind, before, after in (
                ('plain', [], []),
                ('joined', others[:place], others[place:]),
            ):
                frames = np.concatenate([*before, action, *after])
                write_copy(options.out / kind / name, frames)
                start = sum(map(len, before))
                # The unrelated shots get no skeleton.
                padding = (0, 0), (start, sum(map(len, after))), (0, 0)
                annotations[kind].append(
                    {
                        'frame_dir': path.stem,
                        'label': label,
                        'total_frames': len(frames),
                        'img_shape': (HEIGHT, WIDTH),
                        'keypoint': np.pad(joints, (*padding, (0, 0))),
                        'keypoint_score': np.pad(scores, padding),
                    }
                )
            actions[name] = start, start + len(action)
    for kind, entries in annotations.items():
        write_skeletons(options.out / f'{kind}.pkl', entries)
    (options.out / 'actions.json').write_text(json.dumps(actions))
    write_lists(options.lists, list(actions), options.out)
    print(f'Wrote {len(actions)} clips twice to {options.out}, with {len(shots)} unrelated shots.')


if __name__ == '__main__':
    main()
