"""Keeping the cross-validation's scores, which are the only honest ones for training videos."""

import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch import Tensor

from ...core.atomic import atomic_path

DUMP_NAME = 'cross_validation.pkl'
_KEY = 'out_of_fold'


def write_dump(runner: Runner, infos: Sequence[dict[str, Any]], scores: Tensor) -> list[dict]:
    """Write and return the records that `msrf test --dump` would, with each `group`."""
    classes = tuple(map(str, runner.train_dataloader.dataset.metainfo.get('classes') or ()))
    records = [
        {
            'pred_score': row.clone(),
            'gt_label': torch.as_tensor(info['label'], dtype=torch.long).reshape(-1),
            'video_path': info['filename'],
            **({'classes': classes} if classes else {}),
            **({'group': info['group']} if 'group' in info else {}),
        }
        for info, row in zip(infos, scores, strict=True)
    ]
    with atomic_path(Path(runner.work_dir, DUMP_NAME)) as partial:
        partial.write_bytes(pickle.dumps(records))
    return records


class OutOfFoldHook(Hook):
    """Stores each training video's scores in the checkpoint, by fingerprint, and loads them.

    A key of `scores` is a video's fingerprint and a number for the part of it: a window's number,
    the hash of a clip's start and end, or 0 for the whole video.
    """

    def __init__(self) -> None:
        self.scores: dict[tuple[int, int], Tensor] = {}

    @classmethod
    def of(cls, runner: Runner) -> 'OutOfFoldHook':
        if not any(isinstance(hook, cls) for hook in runner.hooks):
            runner.register_hook(cls())
        return next(hook for hook in runner.hooks if isinstance(hook, cls))

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if self.scores:
            videos, scores = torch.tensor([*self.scores]), torch.stack([*self.scores.values()])
            checkpoint['meta'][_KEY] = {'videos': videos, 'scores': scores}

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if stored := (checkpoint.get('meta') or {}).get(_KEY):
            self.scores = dict(
                zip(map(tuple, stored['videos'].tolist()), stored['scores'], strict=True)
            )
