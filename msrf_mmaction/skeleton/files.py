"""Reading and writing MMAction2's skeleton pickles, without running code from them."""

import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..core.atomic import atomic_path
from ..core.files import PathLike
from ..core.unpickling import DataUnpickler, PickledArray, read_data

MAX_FILE_BYTES = 32 << 30

_SCALARS = (str, bytes, int, float, bool, type(None))


def _map_leaves(value: Any, convert: Callable[[Any], Any], memo: dict[int, Any]) -> Any:
    """Rebuild nested containers as built-in ones, with `convert` applied to what they hold."""
    if type(value) in _SCALARS:
        return value
    if id(value) not in memo:  # a small pickle can refer to one list a billion times
        rebuilt: Any
        if isinstance(value, Mapping):
            rebuilt = {
                _map_leaves(key, convert, memo): _map_leaves(item, convert, memo)
                for key, item in value.items()
            }
        elif kind := next((k for k in (list, tuple, set) if isinstance(value, k)), None):
            rebuilt = kind(_map_leaves(item, convert, memo) for item in value)
        else:
            rebuilt = convert(value)
        memo[id(value)] = value, rebuilt  # holding `value` keeps its id from being reused
    return memo[id(value)][1]


def _as_ndarray(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, PickledArray) else value


def read_pickle(path: PathLike) -> Any:
    """Load containers, numbers, text and NumPy arrays of those. Anything else is refused."""
    return read_data(
        path,
        lambda file: _map_leaves(DataUnpickler(file).load(), _as_ndarray, {}),
        kind='a skeleton file',
        max_bytes=MAX_FILE_BYTES,
        advice='Use a folder with one file per video.',
    )


class _PortableArray:
    """Pickles an array so that NumPy 1 can load it. NumPy 2's own pickles need NumPy 2."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __reduce__(self) -> tuple[Any, ...]:
        array: Any = np.require(self.array, requirements=['C', 'W'])
        return np.ndarray, (array.shape, array.dtype.str, pickle.PickleBuffer(array))


def _portable(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in 'biufSU':
        return _PortableArray(value) if isinstance(value, np.ndarray) else value.item()
    raise TypeError(f'A skeleton file holds only plain data, not {value!r}.')


def _write(path: PathLike, content: Any) -> None:
    content = _map_leaves(content, _portable, {})
    with atomic_path(path) as partial, partial.open('wb') as file:
        pickle.dump(content, file, protocol=5)


def write_skeletons(
    path: PathLike,
    annotations: Iterable[Mapping[str, Any]],
    split: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write a dense file. Without `split` it is a bare list, as `PoseDataset(split=None)` needs."""
    entries = list(annotations)
    _write(path, entries if split is None else {'split': split, 'annotations': entries})


def write_video_skeleton(path: PathLike, annotation: Mapping[str, Any]) -> None:
    """Write one video's annotation. In a folder of skeletons, name it `<frame_dir>.pkl`."""
    _write(path, annotation)
