"""Saving the features of predictions for other models."""

from collections.abc import Sequence

import numpy as np

from ...core.atomic import atomic_path
from ...core.files import PathLike
from .results import Prediction


def save_features(predictions: Sequence[Prediction], path: PathLike) -> None:
    """Write an .npz with a row of `video` and `features` for each, and `seconds` for windows."""
    arrays = {
        'video': np.array([each.video for each in predictions]),
        'features': np.array([each.features for each in predictions], np.float32),
    }
    if seconds := [each.span.seconds for each in predictions if each.span]:
        arrays['seconds'] = np.array(seconds)
    with atomic_path(path) as partial, partial.open('wb') as file:
        np.savez(file, **arrays)  # type: ignore[arg-type]
