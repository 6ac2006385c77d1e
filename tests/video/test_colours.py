"""HDR and rare colour matrices, in frames, thumbnails and repacked copies."""

import av
import decord
import numpy as np
import pytest

from msrf_mmaction.video import VideoReader, repack_video
from msrf_mmaction.video.thumbnails import thumbnails
from tests.video.clips import distance

BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]
)
REFERENCE_WHITE = 203  # nits, in ITU-R BT.2408


def pq(nits):
    power = (nits / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    """As a camera encodes it, with white at a signal of 75%."""
    scene = np.minimum(0.265 * nits / REFERENCE_WHITE, 1)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


each_transfer = pytest.mark.parametrize(
    ('transfer', 'encode'), [('smpte2084', pq), ('arib-std-b67', hlg)]
)


def write_flat(path, signal, matrix, pixel_format='yuv420p', **tags):
    """Write one frame of a colour that is given from 0 to 1."""
    pixels = np.full((144, 192, 3), np.round(signal * 65535), np.uint16)
    frame = av.VideoFrame.from_ndarray(pixels, 'rgb48le')
    frame = frame.reformat(format=pixel_format, dst_colorspace=matrix, dst_color_range='MPEG')
    with av.open(str(path), 'w') as file:
        options = {'qp': '1', 'color_range': 'tv', **tags}
        stream = file.add_stream('libx264', 25, options=options, width=192, height=144)
        stream.pix_fmt = pixel_format
        file.mux(stream.encode(frame) + stream.encode())
    return path


def write_hdr(path, transfer, signal):
    tags = {'color_trc': transfer, 'color_primaries': 'bt2020', 'colorspace': 'bt2020nc'}
    return write_flat(path, signal, 'BT2020', 'yuv420p10le', **tags)


def every_reading(path):
    video = VideoReader(path)
    repack_video(path, copy := path.with_name('copy.mp4'), short_side=48)
    yield from (*video.read([0]), *video.frames((30, 20)), *thumbnails(video.source, (48, 36)))
    yield from VideoReader(copy).frames()


@pytest.mark.parametrize('colour', [(200, 60, 40), (70, 140, 190), (60, 60, 60), (205,) * 3])
@each_transfer
@pytest.mark.slow
def test_hdr_gives_the_colours_of_sdr(transfer, encode, colour, tmp_path):
    nits = REFERENCE_WHITE * BT709_TO_BT2020 @ (np.array(colour) / 255) ** 2.4
    path = write_hdr(tmp_path / 'a.mp4', transfer, encode(nits))
    for frame in every_reading(path):
        assert distance(frame, colour) < 6


@each_transfer
@pytest.mark.slow
def test_highlights_stay_apart(transfer, encode, tmp_path):
    levels = [
        VideoReader(write_hdr(tmp_path / 'a.mp4', transfer, encode(np.full(3, nits)))).read([0])
        for nits in (REFERENCE_WHITE, 400, 999)
    ]
    white, brighter, peak = np.mean(levels, (1, 2, 3, 4))
    assert 225 < white < brighter - 3 < peak - 6
    assert peak > 250


@pytest.mark.parametrize(
    ('tag', 'matrix'), [(8, 'ITU601'), (10, 'BT2020'), (12, 'ITU601'), (14, 'ITU601')]
)
def test_rare_colour_matrices_are_read_as_by_decord(tag, matrix, tmp_path):
    colour = np.array([230, 30, 60])
    path = write_flat(tmp_path / 'a.mp4', colour / 255, matrix, colorspace=str(tag))
    with av.open(path) as file:
        assert next(file.decode(video=0)).colorspace == tag
    assert distance(decord.VideoReader(str(path))[0].asnumpy(), colour) < 3
    for frame in every_reading(path):
        assert distance(frame, colour) < 3
