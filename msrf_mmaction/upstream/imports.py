"""Makes `import mmaction.models` work, although some of its models cannot be imported."""

import importlib
import sys
import warnings
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from ..core.installation import HEADLESS_OPENCV
from .patching import add_module, record

_DRN_MODULE = 'mmaction.models.localizers.drn.drn'
# Subpackages that fail beside a transformers or mmdet of the wrong version, and the models that
# they register with MMAction2. The last two register with mmdet, which reports its own error.
_OPTIONAL = {
    'mmaction.models.multimodal': ('VindLUVQA', 'VindLURetrieval', 'VindLURetrievalMC'),
    'mmaction.models.roi_heads': (),
    'mmaction.models.task_modules': (),
}


def _register_as_unavailable(model: str, error: Exception) -> Any:
    from mmaction.registry import MODELS

    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise error

    return MODELS.register_module(model, force=True, module=refuse)


def _import_models() -> None:
    # Import the rest first, so that a failing optional subpackage cannot undo the whole import.
    sys.modules.update({name: ModuleType(name) for name in _OPTIONAL})
    try:
        models = importlib.import_module('mmaction.models')
    finally:
        for name in _OPTIONAL:
            del sys.modules[name]
    for name, model_names in _OPTIONAL.items():
        try:
            with warnings.catch_warnings(action='ignore', category=FutureWarning):  # from timm
                contents = vars(importlib.import_module(name))
        except Exception as error:  # a package of the wrong version can raise anything
            record(name, 'Leave out this subpackage, which does not import here.')
            for model in model_names:
                message = (
                    f'{model} does not load beside the installed packages ({error}). It was '
                    'written for transformers 4.28, and also needs timm.'
                )
                _register_as_unavailable(model, ImportError(message))
        else:
            exported = contents.get('__all__', [key for key in contents if key[0] != '_'])
            vars(models).update({key: contents[key] for key in exported})


def repair() -> None:
    try:
        import cv2  # noqa: F401
    except ImportError as error:  # OpenMMLab installs desktop builds, which need libGL
        raise ImportError(
            f'OpenCV does not load ({error}). On a server, use its headless build:\n'
            f'  {HEADLESS_OPENCV}'
        ) from error
    warnings.filterwarnings('ignore', 'Fail to import ``MultiScaleDeformableAttention``')
    warnings.filterwarnings('ignore', 'pkg_resources is deprecated')
    warnings.filterwarnings('ignore', '`broadcast_buffers` is deprecated', module='mmengine')
    import mmaction

    has_drn = Path(mmaction.__file__).with_name('models').joinpath('localizers/drn/drn.py').exists()
    if not has_drn and _DRN_MODULE not in sys.modules:
        missing = NotImplementedError(
            "DRN is missing from MMAction2's wheel. To use it, install MMAction2 from its "
            'repository with `pip install -e`.'
        )
        purpose = "Replace a module that MMAction2's wheel imports but lacks."
        add_module(_DRN_MODULE, purpose, DRN=_register_as_unavailable('DRN', missing))
    if 'mmaction.models' not in sys.modules:
        _import_models()
