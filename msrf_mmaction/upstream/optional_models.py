"""`import mmaction.models` fails beside a transformers or mmdet that is too new or too old for it.

Only VindLU needs transformers, and only the heads that detect actions in space need mmdet.
"""

import importlib
import sys
import warnings
from types import ModuleType
from typing import Any, NoReturn

from mmaction.registry import MODELS

# Each optional subpackage, and the models that should explain themselves if it does not load.
# The other two register with mmdet, which then reports its own fault.
_OPTIONAL = {
    'mmaction.models.multimodal': ('VindLUVQA', 'VindLURetrieval', 'VindLURetrievalMC'),
    'mmaction.models.roi_heads': (),
    'mmaction.models.task_modules': (),
}


def _register_as_unavailable(model: str, cause: str) -> None:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise ImportError(
            f'{model} does not load beside the installed packages ({cause}). It was written for '
            'transformers 4.28, and also needs timm.'
        )

    MODELS.register_module(model, force=True, module=refuse)


def repair() -> None:
    if 'mmaction.models' in sys.modules:
        return
    # Import everything else first, so that a failing subpackage cannot undo the whole import.
    sys.modules.update({name: ModuleType(name) for name in _OPTIONAL})
    try:
        models = importlib.import_module('mmaction.models')
    finally:
        for name in _OPTIONAL:
            del sys.modules[name]
    for name, model_names in _OPTIONAL.items():
        try:
            with warnings.catch_warnings(action='ignore', category=FutureWarning):  # timm's
                contents = vars(importlib.import_module(name))
        except Exception as error:  # a package of the wrong version can raise anything
            for model in model_names:
                _register_as_unavailable(model, str(error))
        else:
            exported = contents.get('__all__', [key for key in contents if key[0] != '_'])
            vars(models).update({key: contents[key] for key in exported})
