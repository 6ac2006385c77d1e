"""CPU time to open a video and read a clip, beside decord and torchcodec.

python benchmarks/video_decoding.py UCF101_FOLDER KINETICS_FOLDER --full-hd A_VIDEO
"""

import argparse
import tempfile
from itertools import cycle, islice
from pathlib import Path

import av
import decord
import numpy as np
from torchcodec.decoders import VideoDecoder
from video_timing import cpu_ms, find_videos, print_row, print_setting

from msrf_mmaction.transforms.segment_sampling import frames_in_segments
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.writer import encode_video

Job = tuple[str, np.ndarray]


def with_decord(job: Job) -> object:
    return decord.VideoReader(job[0], num_threads=1).get_batch(job[1]).asnumpy()


def with_torchcodec(job: Job) -> object:
    return VideoDecoder(job[0], num_ffmpeg_threads=1).get_frames_at(job[1].tolist())


def with_known_index(job: Job) -> object:
    return VideoReader(job[0]).read(job[1])


def at_first_sight(job: Job) -> object:
    return VideoReader(job[0], remember=False).read(job[1])


def sample(total: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    """Four frames come from four segments. More are consecutive."""
    if frames == 4:
        return frames_in_segments(total, rng.random(4))
    return (rng.integers(max(total - frames, 0) + 1) + np.arange(frames)) % total


def enlarge(source: Path, target: Path) -> None:
    """Write five seconds of 1080p H.264 with a keyframe every two, as cameras and sites do."""
    frames = islice(VideoReader(source).frames((1920, 1080)), 150)
    pictures = (av.VideoFrame.from_ndarray(frame, 'rgb24') for frame in frames)
    encode_video(target, pictures, 30, codec='libx264', options={'preset': 'veryfast', 'g': '60'})


def compare(title: str, videos: list[str], clips: int) -> None:
    rivals = {
        'decord': with_decord,
        'torchcodec': with_torchcodec,
        'first': at_first_sight,
        'known': with_known_index,
    }
    rng = np.random.default_rng(0)
    totals = {video: len(VideoReader(video)) for video in videos}
    for frames in (4, 16, 32):
        jobs = [(v, sample(totals[v], frames, rng)) for v in islice(cycle(videos), clips)]
        ms = cpu_ms(rivals, jobs)
        gains = (ms[rival] / ms['first'] for rival in ('decord', 'torchcodec'))
        print_row(title, frames, *ms.values(), *gains, ms['decord'] / ms['known'])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folders', type=Path, nargs='*')
    parser.add_argument('--full-hd', type=Path, help='a video to enlarge to 1080p and time too')
    parser.add_argument('--clips', type=int, default=60, help='for each row; a tenth at 1080p')
    args = parser.parse_args()
    print_setting('av', 'decord', 'torchcodec')
    print_row(
        *('videos', 'frames', 'decord ms', 'torchcodec ms', 'ours ms', 'ours, known ms'),
        *('x decord', 'x torchcodec', 'x decord, known'),
    )
    for folder in args.folders:
        compare(folder.name, find_videos(folder, args.clips), args.clips)
    if args.full_hd:
        with tempfile.TemporaryDirectory() as scratch:
            large = Path(scratch, '1080p.mp4')
            enlarge(args.full_hd, large)
            compare('1080p', [str(large)], max(args.clips // 10, 1))


if __name__ == '__main__':
    main()
