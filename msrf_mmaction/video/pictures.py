"""Converting decoded frames to upright RGB arrays."""

import struct
import threading
from dataclasses import dataclass
from typing import Self

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from .colours import convert


class _PerThread(threading.local):
    """Keeps one converter per thread: creating one costs more than converting a small frame."""

    def __init__(self) -> None:
        self.reformatter = VideoReformatter()


_per_thread = _PerThread()


@dataclass(frozen=True, slots=True)
class Geometry:
    """The size of a video's upright frames, and the rotation and flips that make them upright."""

    width: int
    height: int
    transposed: bool
    row_step: int
    column_step: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """Read the display matrix, to the nearest quarter turn, mirrored or not."""
        matrix = frame.side_data.get('DISPLAYMATRIX')
        # The stored point (x, y) is displayed at (a x + c y, b x + d y).
        a, b, _, c, d = struct.unpack_from('5i', bytes(matrix)) if matrix else (1, 0, 0, 0, 1)
        if abs(b) > abs(a):
            return cls(frame.height, frame.width, True, -1 if b < 0 else 1, -1 if c < 0 else 1)
        return cls(frame.width, frame.height, False, -1 if d < 0 else 1, -1 if a < 0 else 1)

    @property
    def stored_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.transposed else (self.width, self.height)

    def upright(self, stored: np.ndarray) -> np.ndarray:
        turned = stored.swapaxes(0, 1) if self.transposed else stored
        return np.ascontiguousarray(turned[:: self.row_step, :: self.column_step])

    def rgb(self, frame: av.VideoFrame) -> np.ndarray:
        """Scale and convert in one pass, to an (H, W, 3) array that the caller may write to."""
        converted = convert(_per_thread.reformatter, frame, self.stored_size, 'rgb24')
        pixels = converted.to_ndarray()
        # A frame that needed no conversion still belongs to the decoder.
        return self.upright(pixels.copy() if converted is frame else pixels)
