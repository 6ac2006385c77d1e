"""Our policy for mmengine's runner. It applies to every runner once `install` has been called."""

import functools
from collections.abc import Callable
from typing import Any

from mmengine.hooks import Hook
from mmengine.runner import Runner

from ..checkpoints import sources  # noqa: F401
from ..upstream import unsent_batches
from ..upstream.patching import around
from . import checkpoint_guard, stock_tools, two_stream_metric, weight_decay  # noqa: F401
from .data import dumps, splits_option, supervision  # noqa: F401
from .finite_values import FiniteValuesHook
from .runs import earlier_runs
from .runs.final_model import FinalModelHook
from .runs.folder_lock import DumpConfigHook, dump_config_unless_used, train_with_lock
from .runs.same_run import SameRunHook
from .runs.trained_on import TrainedOnHook
from .speed import host_accuracy, logged_scalars, option  # noqa: F401
from .usable_gpu import UsableGpuHook

# Every runner gets one of each, built without arguments.
HOOKS: list[type[Hook]] = [
    UsableGpuHook,
    FiniteValuesHook,
    TrainedOnHook,
    SameRunHook,
    DumpConfigHook,
    FinalModelHook,
]


def _add_hooks(register: Callable[..., None], runner: Runner, *args: Any, **kwargs: Any) -> None:
    register(runner, *args, **kwargs)
    for hook in HOOKS:
        runner.register_hook(hook())


@functools.cache
def install() -> None:
    around(Runner, 'register_hooks')(_add_hooks)
    around(Runner, 'train')(train_with_lock)
    around(Runner, 'dump_config')(dump_config_unless_used)
    unsent_batches.install()
    supervision.attach_to_loops()
    for module in (earlier_runs, host_accuracy, logged_scalars, dumps):
        module.repair()
