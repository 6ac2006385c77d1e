"""Running a test pipeline on each shot of a video, and joining the model's scores for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from mmcv.transforms import Compose

from ..core.errors import InputError
from ..shots import Shots
from ..shots.confidence import confidence_weights, longest_shots
from ..upstream.multi_label import is_multi_label
from .shot_sampling import ShotEntropySampleFrames


@dataclass(frozen=True)
class ShotInputs:
    """The model's input for each shot of a video, and the shot's number of frames."""

    prepared: list[dict[str, Any]]
    lengths: list[int]


class EachShot:
    """Runs the steps of a test pipeline on each shot, as if the shot were a video.

    Returns `shots`, a `ShotInputs`, and the first shot's `inputs` and `data_samples`.
    """

    def __init__(self, steps: Sequence[Callable[[dict[str, Any]], Any]]) -> None:
        kinds = [type(step).__name__ for step in steps]
        decoder = next((at for at, kind in enumerate(kinds) if kind.endswith('Decode')), 0)
        if not decoder or not kinds[0].endswith('Init'):
            raise InputError(
                'Weighting shots needs a test pipeline that opens a video, samples frames and '
                f'decodes them, not {", ".join(kinds)}.'
            )
        self.opening, self.sampling = steps[0], Compose(list(steps[1:decoder]))
        self.loading = Compose(list(steps[decoder:]))
        self._finder = ShotEntropySampleFrames()

    def __call__(self, results: dict[str, Any]) -> dict[str, Any]:
        if 'start' in results:
            raise InputError('Shots are weighted in whole videos, and this list has start times.')
        video = self.opening(results)
        shots, total = self._finder.shots_of(video), video['total_frames']
        # Other readers may count a frame more or less than the analysis does.
        edges = np.r_[np.minimum(shots.edges[:-1], total - 1), total].tolist()
        prepared, lengths = [], []
        for shot in longest_shots(shots):
            start, length = edges[shot], max(edges[shot + 1] - edges[shot], 1)
            motion = shots.motion[start : start + length]
            alone = Shots(np.array([0, len(motion)]), shots.entropy[[shot]], motion)
            sampled = self.sampling(video | {'total_frames': length, 'shots': alone})
            sampled.update(frame_inds=sampled['frame_inds'] + start, total_frames=total)
            prepared.append(self.loading(sampled))
            lengths.append(length)
        sample = prepared[0]['data_samples'].clone()  # collating a batch may remove its label
        return prepared[0] | {'data_samples': sample, 'shots': ShotInputs(prepared, lengths)}


def check_one_label(model: Any) -> None:
    if is_multi_label(getattr(model, 'module', model).cls_head):
        raise InputError(
            'Shots are weighted only for videos with one label, and this model gives several. '
            'Use `msrf detect` to find each action.'
        )


def predict_by_shots(predict: Callable[[dict[str, Any]], Any], shots: ShotInputs) -> Any:
    """Return the video's data sample, whose scores weigh each shot by the model's confidence."""
    samples = [predict(prepared) for prepared in shots.prepared]
    scores = torch.stack([sample.pred_score for sample in samples]).float()
    if (scores < 0).any() or not torch.allclose(scores.sum(1), scores.new_ones(1), atol=0.02):
        scores = scores.softmax(1)  # the head gives logits
    weights = scores.new_tensor(confidence_weights(scores.cpu().numpy(), shots.lengths))
    video = samples[0]
    # A two-stream model also reports the scores of each stream.
    for key in [key for key in video.keys() if key.endswith('_score')]:  # noqa: SIM118
        video.set_field(weights @ torch.stack([sample.get(key) for sample in samples]).float(), key)
    return video.set_pred_label(video.pred_score.argmax(0, keepdim=True))
