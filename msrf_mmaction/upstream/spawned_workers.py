"""A spawned data worker starts afresh, and lacks the repairs if its pipeline is all stock steps."""

from typing import Any

from mmengine.dataset import Compose


def _state_naming_this_package(pipeline: Compose) -> dict[str, Any]:
    # Unpickling a function imports its package, and importing ours repairs the host.
    return {**vars(pipeline), '_repair': repair}


def repair() -> None:
    Compose.__getstate__ = _state_naming_this_package
