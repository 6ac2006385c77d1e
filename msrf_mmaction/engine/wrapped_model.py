"""Reaching a runner's model, which distributed training wraps."""

from typing import Any

from mmengine.runner import Runner


def model_of(runner: Runner) -> Any:
    return getattr(runner.model, 'module', runner.model)
