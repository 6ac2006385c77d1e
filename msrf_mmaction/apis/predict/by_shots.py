"""Predicting with each video's shots weighted by the model's confidence."""

from dataclasses import fields
from typing import Any

from ...core.errors import InputError
from ...core.files import PathLike
from ...runtime.video_model import Skeletons, run_steps, video_results
from ...transforms.each_shot import EachShot, check_one_label, predict_by_shots
from ..trained import Trained


class _ByShots(Trained):
    takes_batches = False

    def prepare(self, video: PathLike, skeletons: Skeletons = None) -> dict[str, Any]:
        return run_steps([EachShot(self.steps(skeletons))], video_results(video))

    def sample(self, prepared: dict[str, Any]) -> Any:
        if 'shots' not in prepared:
            raise InputError('--by-shots labels whole videos, so it cannot be used with --window.')
        return predict_by_shots(super().sample, prepared['shots'])

    def check_features(self) -> None:
        raise InputError('--by-shots cannot be used with --features.')


def by_shots(trained: object) -> Trained:
    """Return a model that scores each shot apart, and weighs the shots by its confidence."""
    if not isinstance(trained, Trained):
        raise InputError('--by-shots needs a checkpoint, not an exported model.')
    check_one_label(trained.model)
    return _ByShots(**{field.name: getattr(trained, field.name) for field in fields(trained)})
