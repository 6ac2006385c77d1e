"""Our policy for mmengine's runner: hooks, and patches where mmengine has no extension point."""

import functools
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import BaseLoop, FlexibleRunner, Runner

from ..checkpoints import sources  # noqa: F401  (registers checkpoint loaders)
from ..upstream.cpu_training import GlooBarrierHook
from ..upstream.patching import Original, around, patch
from . import backbone_swaps, checkpoint_guard, custom_imports, stock_tools, weight_decay
from .checkpoint_guard import Purpose, loading_to
from .data import dumps, splits_option, supervision
from .data.loader_defaults import init_with_loader_defaults
from .finite_values import FiniteValuesHook
from .fitting import loops  # noqa: F401  (registers them, and the models that they fit)
from .runs import earlier_runs, folder_lock, same_run
from .runs.final_model import FinalModelHook
from .runs.trained_on import TrainedOnHook
from .shot_test_loop import ShotTestLoop  # noqa: F401  (registers itself)
from .speed import option as speed
from .two_stream_metric import TwoStreamAccMetric  # noqa: F401  (registers itself)
from .usable_gpu import UsableGpuHook

# Every runner gets one of each.
HOOKS: list[type[Hook]] = [
    UsableGpuHook,
    FiniteValuesHook,
    TrainedOnHook,
    same_run.SameRunHook,
    speed.SpeedHook,
    folder_lock.DumpConfigHook,
    FinalModelHook,
    GlooBarrierHook,
]


def _add_hooks(register: Original, runner: Runner, *args: Any, **kwargs: Any) -> None:
    """Add our hooks to every runner."""
    register(runner, *args, **kwargs)
    for hook in HOOKS:
        runner.register_hook(hook())


def _train(train: Original, runner: Runner) -> Any:
    """Lock the work folder, and treat loaded weights as a starting point."""
    with folder_lock.locked(runner), loading_to(Purpose.START):
        return train(runner)


def _resume(resume: Original, runner: Runner, *args: Any, **kwargs: Any) -> None:
    """Refuse a checkpoint of another model or optimiser, and warn of a changed schedule."""
    with loading_to(Purpose.RESUME):
        same_run.resume_checked(resume, runner, *args, **kwargs)


def _init_loop(init: Original, loop: BaseLoop, runner: Runner, dataloader: Any) -> None:
    """Give ClipPreprocessor its dataloader defaults, and check a training VideoListDataset."""
    init_with_loader_defaults(init, loop, runner, dataloader)
    supervision.supervise_training(loop)  # now, as an iteration-based loop starts its workers next


@functools.cache
def install() -> None:
    """Apply the policy to every runner that is built from now on."""
    around(Runner, 'register_hooks', _add_hooks)
    around(Runner, 'train', _train)
    around(Runner, 'resume', _resume)
    for name, purpose in (('train', Purpose.START), ('resume', Purpose.RESUME)):
        method = loading_to(purpose)(getattr(FlexibleRunner, name))
        patch(FlexibleRunner, name, method, 'Record what the loaded weights are for.')
    around(BaseLoop, '__init__', _init_loop)
    for module in (
        *(backbone_swaps, checkpoint_guard, custom_imports, stock_tools, weight_decay, speed),
        *(dumps, splits_option, supervision, earlier_runs, folder_lock),
    ):
        module.install()
