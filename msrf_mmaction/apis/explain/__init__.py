"""Showing, with Grad-CAM, where in a video a trained model finds the evidence for a class."""

import difflib
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...annotations.label_maps import class_key
from ...core.errors import InputError
from ...core.files import PathLike
from ...models.snippets import SnippetRecognizer
from ...models.snippets.backbone import FRAMES_PER_SNIPPET
from ...runtime.video_model import Skeletons, run_on_video, run_steps
from ..trained import Trained
from .gradcam import heat_map
from .snippet_evidence import evidence_map

# The index of the centre crop among ThreeCrop's and TenCrop's crops.
_CENTRE_CROP = {3: 2, 10: 8}


@dataclass(frozen=True)
class Explanation:
    """One stream's Grad-CAM on one clip."""

    stream: str
    """'rgb' or 'skeleton', or empty for a single-stream network."""
    label: str
    """The class that is explained."""
    score: float
    """The stream's score for that class, averaged over all test views."""
    predicted: str
    """The stream's top class."""
    frame_numbers: np.ndarray
    frames: np.ndarray
    """The stream's input: (T, H, W, 3) uint8."""
    heat: np.ndarray
    """(T, H, W), from 0 to 1."""


def explain(
    trained: Trained,
    video: PathLike,
    *,
    label: str | int | None = None,
    layer: str | None = None,
    skeletons: Skeletons = None,
) -> list[Explanation]:
    """Return each stream's Grad-CAM on the centre crop of the middle test clip.

    Args:
        label: A class's name or number. By default the one that the model predicts.
        layer: A layer of the backbone, or of each stream. By default the last feature map.
        skeletons: As for `Trained.prepare`.
    """
    number = None if label is None else _class_number(trained.classes, label)
    *steps, pack = trained.steps(skeletons)
    results = run_on_video(steps, video)
    prepared = run_steps([pack], results)
    views = trained.clips(prepared)
    sample = trained.sample(prepared)
    if number is None:
        number = int(sample.pred_score.argmax())

    clips = np.reshape(results['frame_inds'], (-1, views.shape[2]))
    middle = len(clips) // 2
    clip = views[_CENTRE_CROP.get(len(views) // len(clips), 0) * len(clips) + middle]
    shown, poses = slice(None), prepared['data_samples'].get('poses')
    if isinstance(trained.model, SnippetRecognizer):  # its image model sees only the key frames
        shown = slice(1, None, FRAMES_PER_SNIPPET)

    def explain_stream(stream: str) -> Explanation:
        scores: Any = sample.get(f'{stream}_score', sample.pred_score)
        channels = clip[-3:] if stream == 'skeleton' else clip[:3]
        if isinstance(trained.model, SnippetRecognizer):
            heat = evidence_map(
                trained.model, clip, None if poses is None else poses[middle], number, layer
            )
        else:
            heat = heat_map(trained.model, clip, number, stream, layer)
        return Explanation(
            stream,
            trained.classes[number],
            float(scores[number]),
            trained.classes[int(scores.argmax())],
            clips[middle, shown],
            channels[:, shown].permute(1, 2, 3, 0).clamp(0, 255).byte().contiguous().numpy(),
            heat,
        )

    return [explain_stream(stream) for stream in getattr(trained.model.backbone, 'streams', [''])]


def _class_number(classes: tuple[str, ...], label: str | int) -> int:
    """Find a class by name or number. Names take priority, because a class may be called '1'."""
    numbers = {str(number): number for number in range(len(classes))}
    if isinstance(label, str):
        numbers |= {class_key(name): number for number, name in enumerate(classes)}
    if (key := class_key(str(label))) not in numbers:
        similar = difflib.get_close_matches(str(label), classes, n=5, cutoff=0)
        raise InputError(
            f'The model has no class {label!r}. Give a number below {len(classes)}, or a name '
            f'such as {", ".join(similar)}.'
        )
    return numbers[key]
