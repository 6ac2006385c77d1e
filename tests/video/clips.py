"""Small awkward videos, and plain sequential decoding to compare the reader with."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import groupby

import av
import cv2
import numpy as np

from msrf_mmaction.video.track import ANY_METADATA
from msrf_mmaction.video.writer import REPEATABLE_X264

FRAMES, GOP = 70, 12
DROPPED_FRAME = b'\0\0\1\xb6\x50\x4f'  # an MPEG-4 P-picture that is marked as not coded


def picture(number, width=96, height=64):
    """A drifting texture, so that a frame decoded from the wrong reference looks different."""
    texture = np.random.default_rng(0).integers(40, 216, (8, 8, 3), np.uint8)
    texture = cv2.resize(texture, (2 * FRAMES, 2 * FRAMES))
    window = np.roll(texture, (number // 2, number), (0, 1))[:48, :64]
    return cv2.resize(window, (width, height))


def x264(params='', **more):
    fixed = f'{REPEATABLE_X264}:keyint={GOP}:scenecut=0:b-adapt=0:bframes=3'
    return {'x264-params': f'{fixed}:{params}', **more}


def x265(params=''):
    return {'x265-params': f'keyint={GOP}:b-adapt=0:log-level=none:pools=none:{params}'}


@dataclass
class Clip:
    codec: str = 'libx264'
    options: dict = field(default_factory=x264)
    pix_fmt: str = 'yuv420p'
    size: tuple = (96, 64)
    frames: int = FRAMES
    muxer: dict = field(default_factory=dict)
    start: int = 0  # negative times are hidden by an edit list
    gaps: tuple = (1,)
    display: tuple = ()  # degrees anticlockwise, then a horizontal and a vertical mirror
    sound: bool = False
    speed: int = 1  # of the drift
    rate: object = 25
    pixel_aspect: object = None

    def write(self, path):
        with av.open(str(path), 'w', options=self.muxer) as file:
            audio = file.add_stream('aac', 8000, layout='mono') if self.sound else None
            video = file.add_stream(self.codec, self.rate, options={'g': str(GOP), **self.options})
            video.width, video.height = self.size
            video.pix_fmt = self.pix_fmt
            video.thread_count = 1
            if self.pixel_aspect:
                video.codec_context.sample_aspect_ratio = Fraction(self.pixel_aspect)
            if self.display:
                video.set_display_rotation(*self.display)
            time = self.start
            for number in range(self.frames):
                frame = av.VideoFrame.from_ndarray(
                    picture(number * self.speed, *self.size), 'rgb24'
                )
                frame.pts, frame.time_base = time, 1 / Fraction(self.rate)
                file.mux(video.encode(frame))
                time += self.gaps[number % len(self.gaps)]
            file.mux(video.encode())
            if audio:
                silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), 'f4'), 'fltp', 'mono')
                silence.sample_rate, silence.pts = 8000, 0
                file.mux(audio.encode(silence) + audio.encode())
        return path


@dataclass
class Edited:
    """A clip whose packets, a list of (data, is_keyframe), are changed and timed by their order."""

    clip: Clip
    edit: object
    first_container: str = 'avi'

    def write(self, path):
        plain = self.clip.write(path.with_name(f'plain-{path.stem}.{self.first_container}'))
        with av.open(str(plain)) as source, av.open(str(path), 'w') as file:
            stream = file.add_stream_from_template(source.streams.video[0])
            stream.time_base = Fraction(1, 25)
            packets = [(bytes(p), p.is_keyframe) for p in source.demux(video=0) if p.size]
            for time, (data, key) in enumerate(self.edit(packets)):
                packet = av.Packet(data)
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, 25), key
                packet.pts = packet.dts = time
                packet.duration = 1
                file.mux(packet)
        return path


@dataclass
class Joined:
    """Files appended byte for byte, less the first `lost` bytes."""

    parts: tuple
    lost: int = 0

    def write(self, path):
        path.write_bytes(b''.join(p.write(path).read_bytes() for p in self.parts)[self.lost :])
        return path


def pack_b_frames(packets, encoder=b'DivX503b1393p'):
    """Do as DivX: append each first B-picture to its reference, and end its run on a filler."""
    start = b'\0\0\1\xb6'
    packed = []
    for is_b, run in groupby(packets, lambda p: p[0].split(start)[1][0] >> 6 == 2):
        run = list(run)
        if is_b:
            packed[-1] = packed[-1][0] + run.pop(0)[0], packed[-1][1]
            run.append((DROPPED_FRAME, False))
        packed += run
    packed[0] = packed[0][0].replace(start, b'\0\0\1\xb2' + encoder + start, 1), True
    return packed


def drop_frames(*positions):
    def edit(packets):
        for position in positions:
            packets.insert(position, (DROPPED_FRAME, False))
        return packets

    return edit


def mpeg4(b_frames, size=(256, 192)):
    return Clip('mpeg4', {'bf': str(b_frames), 'sc_threshold': '1000000000'}, size=size)


AV1 = Clip('libsvtav1', {'preset': '12', 'svtav1-params': 'lp=1'})


def packet_in(path, number):
    with av.open(str(path)) as file:
        return list(file.demux(video=0))[number]


def overwrite(path, position, junk):
    with path.open('r+b') as file:
        file.seek(position)
        file.write(junk)


def sequential(path, size=None):
    """Every frame that FFmpeg shows, as stored, at the size of the first."""
    frames = []
    with av.open(str(path), **ANY_METADATA) as file:
        file.streams.video[0].thread_count = 1
        for packet in file.demux(video=0):
            try:
                frames += packet.decode()
            except av.InvalidDataError:
                continue
    width, height = size or (frames[0].width, frames[0].height)
    converter = av.video.reformatter.VideoReformatter()
    return [converter.reformat(f, width, height, 'rgb24', threads=1).to_ndarray() for f in frames]


def same(first, second):
    return len(first) == len(second) and all(map(np.array_equal, first, second))


def distance(first, second):
    return np.abs(np.asarray(first, float) - second).mean()
