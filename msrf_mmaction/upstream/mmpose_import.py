"""Importing mmpose needs three packages that most of its models never use.

xtcocotools does not load under NumPy 2, `mmcv.ops` needs a compiled mmcv, and mmdet needs that.
This repair is not among those that importing our package applies: mmpose is optional and slow.
"""

import functools
import importlib
import sys
import warnings
from types import ModuleType
from typing import Any, NoReturn

# What mmpose imports without a fallback. Offering more would defeat the fallbacks that it has.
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
    except (ImportError, ValueError, AssertionError):  # absent, for NumPy 1, for another mmcv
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
    """Import all of mmpose. The placeholders are withdrawn, so nobody else is misled by them."""
    # It was written for an older torch, which its users cannot help.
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
