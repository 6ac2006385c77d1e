"""Action recognition for MMAction2. docs/api.md lists what it exports.

Importing the package repairs MMAction2 in memory, and registers every component with it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .core.errors import InputError
from .host import load_host, runs_as_command

if TYPE_CHECKING:
    from .apis.ablate import ablate
    from .apis.ablate.plan import read_plan
    from .apis.compare import compare
    from .apis.detect import detect
    from .apis.detect.results import Event, EventStart
    from .apis.explain import explain
    from .apis.explain.scales import scale_weights
    from .apis.export import export_onnx
    from .apis.loading import load_model
    from .apis.poses import extract_poses
    from .apis.poses.models import load_estimator
    from .apis.predict import predict
    from .apis.predict.results import Failure, Prediction
    from .apis.prepare import prepare
    from .apis.publish import publish
    from .apis.trained import load_trained

# Each is imported from this module of `apis` on first use, so that training need not load them.
_HOMES = {
    'Event': 'detect.results',
    'EventStart': 'detect.results',
    'Failure': 'predict.results',
    'Prediction': 'predict.results',
    'ablate': 'ablate',
    'compare': 'compare',
    'detect': 'detect',
    'explain': 'explain',
    'export_onnx': 'export',
    'extract_poses': 'poses',
    'load_estimator': 'poses.models',
    'load_model': 'loading',
    'load_trained': 'trained',
    'predict': 'predict',
    'prepare': 'prepare',
    'publish': 'publish',
    'read_plan': 'ablate.plan',
    'scale_weights': 'explain.scales',
}
__all__ = [
    'Event',
    'EventStart',
    'Failure',
    'InputError',
    'Prediction',
    'ablate',
    'compare',
    'detect',
    'explain',
    'export_onnx',
    'extract_poses',
    'load_estimator',
    'load_model',
    'load_trained',
    'predict',
    'prepare',
    'publish',
    'read_plan',
    'scale_weights',
]
__version__ = '0.1.0'


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.apis.{_HOMES[name]}'), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# The command loads torch and MMAction2 later, and only for work that needs them.
if not runs_as_command():
    load_host()
