"""Imports mmpose without three packages that it requires but that most of its models never use.

xtcocotools does not load under NumPy 2, and `mmcv.ops` and mmdet need a compiled mmcv. This repair
is applied only when mmpose is needed, because mmpose is optional and slow to import.
"""

import functools
import importlib
import sys
import warnings
from types import ModuleType
from typing import Any, NoReturn

# Only the names that mmpose imports unconditionally. For other names it has its own fallbacks.
_IMPORTED: dict[str, dict[str, tuple[str, ...]]] = {
    'xtcocotools': {
        'xtcocotools': (),
        'xtcocotools.coco': ('COCO',),
        'xtcocotools.cocoeval': ('COCOeval',),
        'xtcocotools.mask': (),
    },
    'mmcv.ops': {'mmcv.ops': ('MultiScaleDeformableAttention',)},
    'mmdet': {'mmdet': (), 'mmdet.utils': ('ConfigType', 'reduce_mean')},
}


def _loads(modules: dict[str, Any]) -> bool:
    try:
        for module in modules:
            importlib.import_module(module)
    except (ImportError, ValueError, AssertionError):  # missing, or built for other versions
        return False
    return True


def _placeholder(module: str, names: tuple[str, ...]) -> ModuleType:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise ImportError(f'this part of mmpose needs {module}, which does not load here')

    placeholder = ModuleType(module)
    vars(placeholder).update({name: type(name, (), {'__init__': refuse}) for name in names})
    return placeholder


@functools.cache
def repair() -> None:
    """Import all of mmpose, with placeholder modules that exist only during the import."""
    # mmpose was written for an older torch. Users can do nothing about these warnings.
    warnings.filterwarnings('ignore', category=FutureWarning, module='mmpose')
    warnings.filterwarnings('ignore', 'torch.meshgrid: in an upcoming release')
    importlib.import_module('mmpose')
    placeholders = {
        module: _placeholder(module, names)
        for modules in _IMPORTED.values()
        if not _loads(modules)
        for module, names in modules.items()
    }
    displaced = {name: sys.modules[name] for name in placeholders if name in sys.modules}
    sys.modules.update(placeholders)
    try:
        importlib.import_module('mmpose.apis')
        importlib.import_module('mmpose.utils').register_all_modules(init_default_scope=False)
    finally:
        for name in placeholders:
            del sys.modules[name]
        sys.modules.update(displaced)
