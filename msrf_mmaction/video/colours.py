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
# In nits. Light from the knee to the peak is compressed to fit below SDR's white.
_KNEE, _WHITE, _PEAK = 130, 203, 1000
_HLG_WHITE = 0.75  # the HLG signal of a white surface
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
def _sdr_filter(primaries: int) -> Graph:
    graph = Graph()
    graph.threads = 1  # a forked process would wait for threads that it does not have
    colours = f'in_transfer={_PQ}:in_primaries={primaries}:out_transfer=1:out_primaries=1'
    graph.link_nodes(
        graph.add_buffer(width=_TILE, height=_TILE, format='rgb48le', time_base=Fraction(1)),
        graph.add('scale', colours),
        graph.add('format', 'rgb48le'),
        graph.add('buffersink'),
    ).configure()
    return graph


def _pq_signal(nits: np.ndarray) -> np.ndarray:
    """Encode light as PQ, by ITU-R BT.2100."""
    power = (nits / 10_000) ** (2610 / 16384)
    return ((107 + 2413 * power) / (128 + 2392 * power)) ** (2523 / 32)


def _hlg_light(signal: np.ndarray | float) -> np.ndarray:
    """Decode HLG to the light of the scene, from 0 to 1, by ITU-R BT.2100."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, bright)


@cache
def _table_to_pq(transfer: int) -> np.ndarray:
    """Return a 16-bit lookup table to PQ, which compresses the highlights that FFmpeg would clip.

    FFmpeg's own way to compress them, the perceptual intent, darkens the picture by a quarter.
    It also darkens HLG, with the extra gamma of a 1,000-nit screen. An ordinary screen needs none.
    """
    signal = np.linspace(0, 1, 1 << 16)
    if transfer == _HLG:
        signal = _pq_signal(_WHITE * _hlg_light(signal) / _hlg_light(_HLG_WHITE))
    knee, white, peak = _pq_signal(np.array([_KNEE, _WHITE, _PEAK]))
    excess = np.maximum(signal - knee, 0)
    compressed = excess / (1 + excess * (1 / (white - knee) - 1 / (peak - knee)))
    return np.round(65535 * (signal - excess + compressed)).astype(np.uint16)


def _to_sdr(rgb: np.ndarray, transfer: int, primaries: int) -> np.ndarray:
    """Map 16-bit HDR pixels to 8-bit BT.709.

    FFmpeg takes seconds to build its colour table, and builds it again whenever the size of the
    frames changes. So the pixels of every video go through one filter, in tiles of one size.
    """
    signal = _table_to_pq(transfer)[rgb.ravel()]
    tiles = np.pad(signal, (0, -rgb.size % (3 * _TILE**2))).reshape(-1, _TILE, _TILE, 3)
    with _hdr_lock:
        graph = _sdr_filter(primaries)
        for tile in tiles:
            graph.vpush(av.VideoFrame.from_ndarray(tile, 'rgb48le'))
            tile[:] = graph.vpull().to_ndarray()
    return (tiles.ravel()[: rgb.size] >> 8).astype(np.uint8).reshape(rgb.shape)
