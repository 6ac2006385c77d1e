"""Testing with each video's shots weighted by the model's confidence."""

from typing import Any

import torch
from mmaction.registry import LOOPS
from mmcv.transforms import Compose
from mmengine.dataset import pseudo_collate
from mmengine.runner import Runner, TestLoop

from ..core.errors import InputError
from ..transforms.each_shot import EachShot, check_one_label, predict_by_shots


@LOOPS.register_module()
class ShotTestLoop(TestLoop):
    """Scores each shot of a video apart, as `msrf predict --by-shots` does."""

    def __init__(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        super().__init__(runner, *args, **kwargs)
        check_one_label(runner.model)
        dataset: Any = self.dataloader.dataset
        if not hasattr(dataset, 'pipeline'):
            raise InputError('ShotTestLoop needs one dataset of videos, not a wrapper of several.')
        dataset.pipeline = Compose([EachShot(dataset.pipeline.transforms)])

    @torch.no_grad()
    def _predict(self, prepared: dict[str, Any]) -> Any:
        return self.runner.model.test_step(pseudo_collate([prepared]))[0]

    def run_iter(self, idx: int, data_batch: Any) -> None:
        self.runner.call_hook('before_test_iter', batch_idx=idx, data_batch=data_batch)
        outputs = [predict_by_shots(self._predict, shots) for shots in data_batch['shots']]
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(
            'after_test_iter', batch_idx=idx, data_batch=data_batch, outputs=outputs
        )
