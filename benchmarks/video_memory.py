"""Memory over 10,000 opens, and for four frames of an hour-long video. Needs Linux.

python -m benchmarks.video_memory A_SHORT_H264_VIDEO
"""

import argparse
import os
import re
import tempfile
import time
from pathlib import Path

import av

from msrf_mmaction.video import VideoReader

from .timing import print_row, print_setting


def megabytes(field: str) -> float:
    status = Path('/proc/self/status').read_text()
    return int(re.findall(rf'{field}:\s+(\d+)', status)[0]) / 1024


def repeat(source: Path, target: Path, seconds: float) -> None:
    """Loop a video's packets, without encoding, until they last `seconds`."""
    with av.open(str(source)) as short, av.open(str(target), 'w') as long:
        video = short.streams.video[0]
        stream = long.add_stream_from_template(video)
        packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in short.demux(video) if p.size]
        for offset in range(0, int(seconds / video.time_base), video.duration):
            for data, pts, dts, key in packets:
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, video.time_base, key
                packet.pts, packet.dts = pts + offset, dts + offset
                long.mux(packet)


def read_an_hour(hour: Path) -> None:
    print_row('hour-long file', 'frames', 'file MB', 'CPU s', 'peak growth MB')
    for visit in ('first read', 'later read'):
        Path('/proc/self/clear_refs').write_text('5')  # restarts this process's peak
        before, start = megabytes('VmRSS'), time.process_time()
        reader = VideoReader(hour)
        reader.read([len(reader) * eighths // 8 for eighths in (1, 3, 5, 7)])
        seconds, growth = time.process_time() - start, megabytes('VmHWM') - before
        print_row(visit, len(reader), hour.stat().st_size >> 20, seconds, growth)


def open_many(video: Path, scratch: Path) -> None:
    """Each open has a new name, so the index cache fills up as it does in training."""
    print_row('opens', 'growth MB', 'open files')
    before = megabytes('VmRSS')
    for count in range(1, 10_001):
        link = scratch / f'{count}.mp4'
        link.symlink_to(video.resolve())
        VideoReader(link).read([1])
        if count % 2000 == 0:
            print_row(count, megabytes('VmRSS') - before, len(os.listdir('/proc/self/fd')))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('video', type=Path)
    video = parser.parse_args().video
    print_setting('av')
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        VideoReader(video).read([0])
        open_many(video, scratch)
        repeat(video, scratch / 'hour.mp4', 3600)
        read_an_hour(scratch / 'hour.mp4')


if __name__ == '__main__':
    main()
