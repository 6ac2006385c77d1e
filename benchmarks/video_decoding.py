"""CPU time to open a video and read a clip, beside decord and torchcodec."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path

import av
import decord
import numpy as np

from msrf_mmaction.transforms.segment_sampling import frames_in_segments
from msrf_mmaction.video import VideoReader
from msrf_mmaction.video.writer import encode_video

from .timing import Row, Skipped, Videos, cpu_ms, spread
from .video_memory import repeat

Job = tuple[str, np.ndarray]


def with_decord(job: Job) -> object:
    return decord.VideoReader(job[0], num_threads=1).get_batch(job[1]).asnumpy()


def with_torchcodec(job: Job) -> object:
    from torchcodec.decoders import VideoDecoder

    return VideoDecoder(job[0], num_ffmpeg_threads=1).get_frames_at(job[1].tolist())


def at_first_sight(job: Job) -> object:
    return VideoReader(job[0], remember=False).read(job[1])


def sample(total: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    """Four frames come from four segments. More are consecutive."""
    if frames == 4:
        return frames_in_segments(total, rng.random(4))
    return (rng.integers(max(total - frames, 0) + 1) + np.arange(frames)) % total


def reencode(source: str, target: Path, size: tuple[int, int]) -> None:
    """Write five seconds of H.264 with a keyframe every two, as cameras and sites do."""
    frames = islice(VideoReader(source).frames(size), 150)
    pictures = (av.VideoFrame.from_ndarray(frame, 'rgb24') for frame in frames)
    encode_video(target, pictures, 30, codec='libx264', options={'preset': 'veryfast', 'g': '60'})


def long_video(source: str, folder: Path) -> str:
    """Ten times a Kinetics clip's length, at its size."""
    reencode(source, folder / 'short.mp4', (340, 256))
    repeat(folder / 'short.mp4', folder / 'long.mp4', seconds=100)
    return str(folder / 'long.mp4')


def compare(
    peers: dict, title: str, videos: list[str], clips: int, lengths: Iterable[int]
) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    totals = {video: len(VideoReader(video)) for video in videos}
    for frames in lengths:
        jobs = [(v, sample(totals[v], frames, rng)) for v in islice(cycle(videos), clips)]
        ms = cpu_ms(peers | {'ours': at_first_sight}, jobs)
        for peer in peers:
            yield Row(f'{title}, {frames} frames', peer, ms[peer], ms['ours'], 'clip')


def rows(videos: Videos) -> Iterator[Row | Skipped]:
    peers = {'decord': with_decord, 'torchcodec': with_torchcodec}
    try:
        with_torchcodec((next(iter(videos.values()))[0], np.zeros(1, int)))
    except (ImportError, RuntimeError):  # it looks for FFmpeg only when it is first used
        del peers['torchcodec']
        yield Skipped('beside torchcodec', "pip install torchcodec, and FFmpeg's shared libraries")
    for name, clips in videos.items():
        # Fewer files are read several times, at other frames.
        yield from compare(peers, name, spread(clips, 96), min(96, 6 * len(clips)), (4, 32))
    with tempfile.TemporaryDirectory() as scratch:
        large = Path(scratch, 'large.mp4')
        reencode(clips[0], large, (1920, 1080))
        yield from compare(peers, '1080p', [str(large)], 3, [4])
        yield from compare(peers, '100 seconds', [long_video(clips[0], Path(scratch))], 8, [4])
