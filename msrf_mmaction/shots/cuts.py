"""Shot segmentation (the paper's section 4.1)."""

from dataclasses import dataclass

import numpy as np

from .measures import cosine_distance, dct_vector, pixel_distance

CONTEXT = 64


@dataclass(frozen=True)
class CutSettings:
    threshold: float = 0.2


def hard_cuts(frames: np.ndarray, settings: CutSettings) -> list[int]:
    blue = frames[..., 2]
    return [
        t
        for t in np.flatnonzero(pixel_distance(blue) > 25).tolist()
        if cosine_distance(dct_vector(blue[t - 1]), dct_vector(blue[t])) > settings.threshold
    ]
