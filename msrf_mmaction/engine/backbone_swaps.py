"""Refuses a config that swaps `MSRFP3DResNet` in for a backbone of another family.

C2D's settings are also valid for `MSRFP3DResNet`, so the backbone itself cannot notice this.
"""

from typing import Any

from mmengine.config import Config

from ..core.errors import InputError
from ..models.multi_scale import BASES
from ..upstream.patching import Original, around

_OTHER_FAMILIES = tuple(name for name in BASES if name not in ('ResNet3d', 'ResNet3dSlowOnly'))


def _check_swap(merge: Original, changes: Any, inherited: Any, *args: Any, **kwargs: Any) -> Any:
    """Refuse MSRFP3DResNet with the inherited settings of another kind of backbone."""
    is_swap = isinstance(changes, dict) and changes.get('type') == 'MSRFP3DResNet'
    if is_swap and isinstance(inherited, dict) and inherited.get('type') in _OTHER_FAMILIES:
        raise InputError(
            f'MSRFP3DResNet is a SlowOnly or I3D network, not a {inherited["type"]}. To add scales '
            f"to that, use backbone=dict(type='MultiScale', base='{inherited['type']}')."
        )
    return merge(changes, inherited, *args, **kwargs)


def install() -> None:
    around(Config, '_merge_a_into_b', _check_swap)
