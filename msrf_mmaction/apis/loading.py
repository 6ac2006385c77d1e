"""Loading a checkpoint or an exported model. Only a checkpoint loads torch and MMAction2."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..annotations.label_maps import read_label_map
from ..core.errors import InputError
from ..core.files import PathLike
from ..host import load_host
from ..runtime.exported import is_exported, load_exported
from ..runtime.video_model import VideoModel

if TYPE_CHECKING:
    from ..skeleton.estimation.estimator import Estimator


def estimator_on(device: str, **settings: Any) -> 'Estimator':
    load_host()
    from .poses.models import load_estimator

    return load_estimator(device=device, **settings)


def names_from(label_map: PathLike, stored: Any, count: int, source: PathLike) -> tuple[str, ...]:
    """Read the names that replace a model's `stored` ones."""
    given = tuple(read_label_map(label_map, map(str, stored)).values())
    if len(given) != count:
        raise InputError(f'{label_map} names {len(given)} classes, but {source} has {count}.')
    return given


def load_model(
    source: PathLike,
    *,
    config: PathLike | None = None,
    device: str | None = None,
    label_map: PathLike | None = None,
) -> VideoModel:
    """Like `load_trained`, but also take an .onnx file that `msrf export` wrote."""
    if not is_exported(source):
        load_host()
        from .trained import load_trained

        return load_trained(source, config=config, device=device, label_map=label_map)
    if config is not None:
        raise InputError(f'{source} is an exported model, so --config does not apply.')
    model = load_exported(source, device, estimator_on)
    if label_map is None:
        return model
    stored = model.classes if model.has_names else ()
    names = names_from(label_map, stored, len(model.classes), source)
    return replace(model, classes=names, has_names=True)
