"""MMAction2's wheel lacks `models/localizers/drn`, which `import mmaction.models` needs."""

import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import mmaction
from mmaction.registry import MODELS

_MODULE = 'mmaction.models.localizers.drn.drn'


class DRN:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        raise NotImplementedError(
            "DRN is missing from MMAction2's wheel. To use it, install MMAction2 from its "
            'repository with `pip install -e`.'
        )


def repair() -> None:
    source = Path(mmaction.__file__).parent / 'models/localizers/drn/drn.py'
    if source.exists() or _MODULE in sys.modules:
        return
    placeholder = sys.modules[_MODULE] = ModuleType(_MODULE)
    vars(placeholder).update(DRN=DRN)
    MODELS.register_module(module=DRN)
