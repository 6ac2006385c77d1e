"""Colour changes on flat uint8 RGB pixels, in place, written so that they vectorise."""

import numpy as np
from numpy import float32 as f32

from ..core.compiling import cached_njit

_kernel = cached_njit(error_model='numpy', fastmath={'nnan', 'ninf', 'nsz'})
_ONE = 4096  # OpenCV's fixed point, which decides how hue and saturation round


@_kernel
def _clip_to_byte(value: f32) -> np.int32:
    return np.int32(min(max(value, f32(0)), f32(255)))


@_kernel
def apply_affine(pixels: np.ndarray, matrix: np.ndarray) -> None:
    """Multiply by a (3, 4) float32 matrix whose last column is added; clip and truncate."""
    rr, rg, rb, r0 = matrix[0, 0], matrix[0, 1], matrix[0, 2], matrix[0, 3]
    gr, gg, gb, g0 = matrix[1, 0], matrix[1, 1], matrix[1, 2], matrix[1, 3]
    br, bg, bb, b0 = matrix[2, 0], matrix[2, 1], matrix[2, 2], matrix[2, 3]
    for i in range(len(pixels) // 3):
        r, g, b = f32(pixels[3 * i]), f32(pixels[3 * i + 1]), f32(pixels[3 * i + 2])
        pixels[3 * i] = _clip_to_byte(rr * r + rg * g + rb * b + r0)
        pixels[3 * i + 1] = _clip_to_byte(gr * r + gg * g + gb * b + g0)
        pixels[3 * i + 2] = _clip_to_byte(br * r + bg * g + bb * b + b0)


@_kernel
def _rounded_ratio(numerator: f32, denominator: f32, scale: int) -> f32:
    reciprocal = np.rint(f32(scale * _ONE) / max(denominator, f32(1)))
    return np.floor(numerator * reciprocal * f32(1 / _ONE) + f32(0.5))


@_kernel
def _channel(hue: f32, centre: int, value: f32, chroma: f32) -> np.int32:
    """Return a channel: full within 30 steps of its own hue, falling to its minimum at 60."""
    distance = abs(hue - f32(centre))
    distance = min(distance, f32(180) - distance)
    fall = min(max(distance * f32(1 / 30) - f32(1), f32(0)), f32(1))
    return _clip_to_byte(value - chroma * fall)


@_kernel
def rotate_hue(pixels: np.ndarray, steps: int) -> None:
    """Convert to 8-bit HSV, where the hue circle has 180 steps, add `steps`, and convert back."""
    shift = f32(steps % 180)
    for i in range(len(pixels) // 3):
        r, g, b = f32(pixels[3 * i]), f32(pixels[3 * i + 1]), f32(pixels[3 * i + 2])
        value = max(r, g, b)
        spread = value - min(r, g, b)
        sixths = b - r + f32(2) * spread if value == g else r - g + f32(4) * spread
        sixths = g - b if value == r else sixths
        hue = _rounded_ratio(sixths, spread, 30) + shift
        hue = hue + f32(180) if hue < 0 else hue
        hue = hue - f32(180) if hue >= 180 else hue
        chroma = value * _rounded_ratio(spread, value, 255) * f32(1 / 255)
        pixels[3 * i] = _channel(hue, 0, value, chroma)
        pixels[3 * i + 1] = _channel(hue, 60, value, chroma)
        pixels[3 * i + 2] = _channel(hue, 120, value, chroma)
