"""Scaling a frame and converting its colours to standard dynamic range (SDR)."""

import threading
from fractions import Fraction
from functools import cache
from typing import Any

import av
import numpy as np
from av.filter import Graph
from av.video.reformatter import Colorspace, VideoReformatter

# The numbers are those of ITU-T H.273, which FFmpeg uses too.
_PQ, _HLG = 16, 18
# Signal values for 130 nits (the knee), 203 nits (SDR's white) and 1,000 nits (the peak).
_KNEE_WHITE_PEAK = {_PQ: (0.535, 0.581, 0.752), _HLG: (0.675, 0.75, 1.0)}
_BT2020_PRIMARIES = 9
_HDR_PRIMARIES = {1, _BT2020_PRIMARIES, 11, 12}  # with BT.709, DCI-P3 and Display P3
_SUPPORTED_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}
_BT2020_CONSTANT_LUMINANCE = 10
_TILE = 128
_hdr_lock = threading.Lock()


def is_hdr(frame: av.VideoFrame) -> bool:
    return frame.color_trc in (_PQ, _HLG)


def convert(
    reformatter: VideoReformatter,
    frame: av.VideoFrame,
    size: tuple[int, int],
    pixel_format: str,
    **options: Any,
) -> av.VideoFrame:
    """Return the frame in SDR at `size` (width, height). `options` are passed to `reformat`."""
    if frame.colorspace not in _SUPPORTED_MATRICES:  # FFmpeg rejects these; convert as decord does
        is_bt2020 = frame.colorspace == _BT2020_CONSTANT_LUMINANCE or is_hdr(frame)
        frame.colorspace = Colorspace.BT2020 if is_bt2020 else Colorspace.ITU601
    if is_hdr(frame):
        interpolation = options.get('interpolation')
        hdr = reformatter.reformat(frame, *size, 'rgb48le', interpolation=interpolation, threads=1)
        known = frame.color_primaries in _HDR_PRIMARIES
        primaries = frame.color_primaries if known else _BT2020_PRIMARIES
        sdr = _to_sdr(hdr.to_ndarray(), frame.color_trc, primaries)
        frame = av.VideoFrame.from_ndarray(sdr, 'rgb24')
    return reformatter.reformat(frame, *size, pixel_format, threads=1, **options)


@cache
def _sdr_filter(transfer: int, primaries: int) -> Graph:
    graph = Graph()
    graph.threads = 1  # a forked process would wait for threads that it does not have
    colours = f'in_transfer={transfer}:in_primaries={primaries}:out_transfer=1:out_primaries=1'
    graph.link_nodes(
        graph.add_buffer(width=_TILE, height=_TILE, format='rgb48le', time_base=Fraction(1)),
        graph.add('scale', colours),
        graph.add('format', 'rgb48le'),
        graph.add('buffersink'),
    ).configure()
    return graph


@cache
def _highlight_curve(transfer: int) -> np.ndarray:
    """Return a 16-bit lookup table that compresses the highlights which FFmpeg would clip.

    FFmpeg's own alternative, the perceptual intent, darkens the whole picture by a quarter.
    """
    knee, white, peak = _KNEE_WHITE_PEAK[transfer]
    signal = np.linspace(0, 1, 1 << 16)
    excess = np.maximum(signal - knee, 0)
    compressed = excess / (1 + excess * (1 / (white - knee) - 1 / (peak - knee)))
    return np.round(65535 * (signal - excess + compressed)).astype(np.uint16)


def _to_sdr(rgb: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Map 16-bit HDR pixels to 8-bit BT.709.

    FFmpeg takes seconds to build its colour table, and builds it again whenever the size of the
    frames changes. So the pixels of every video go through one filter, in tiles of one size.
    """
    signal = _highlight_curve(transfer)[rgb.ravel()]
    tiles = np.pad(signal, (0, -rgb.size % (3 * _TILE**2))).reshape(-1, _TILE, _TILE, 3)
    with _hdr_lock:
        graph = _sdr_filter(transfer, primaries)
        for tile in tiles:
            graph.vpush(av.VideoFrame.from_ndarray(tile, 'rgb48le'))
            tile[:] = graph.vpull().to_ndarray()
    return (tiles.ravel()[: rgb.size] >> 8).astype(np.uint8).reshape(rgb.shape)
