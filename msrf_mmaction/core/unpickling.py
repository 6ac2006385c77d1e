"""An unpickler that loads plain data and NumPy arrays, and cannot run code from the file.

NumPy's own constructors are not allowed: a forged dtype makes them treat the file's bytes as
pointers. The replacements here accept only numeric and string dtypes.
"""

import os
import pickle
from collections import OrderedDict
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from .errors import InputError, short_message
from .files import PathLike


class _PickledDtype:
    def __init__(self, code: str, *_flags: Any) -> None:
        self.code = code

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.code = state[1] + self.code  # the byte order


def _safe_dtype(pickled: _PickledDtype | str) -> np.dtype:
    dtype = np.dtype(pickled.code if isinstance(pickled, _PickledDtype) else pickled)
    if dtype.kind not in 'biufSU':
        raise pickle.UnpicklingError(f'an array of {dtype}')
    return dtype


class PickledArray(np.ndarray):
    """An ndarray subclass that validates dtypes during unpickling."""

    def __new__(cls, shape: Any, dtype: _PickledDtype | str, buffer: Any) -> 'PickledArray':
        return _from_buffer(buffer, dtype, shape)

    def __setstate__(self, state: Any) -> None:
        version, shape, dtype, is_fortran, content = state
        super().__setstate__((version, shape, _safe_dtype(dtype), is_fortran, content))


def _from_buffer(
    buffer: Any, dtype: _PickledDtype | str, shape: Any, order: Any = 'C', axes: Any = None
) -> PickledArray:
    if not isinstance(buffer, bytes | bytearray):  # an array's memory could be freed later
        raise pickle.UnpicklingError(f'an array made of {type(buffer).__name__}')
    flat = np.frombuffer(buffer, _safe_dtype(dtype))
    if axes is None:
        return flat.reshape(shape, order=order).view(PickledArray)
    return flat.reshape(shape).transpose(axes).view(PickledArray)


def _empty_array(*_ignored: Any) -> PickledArray:
    return np.empty(0).view(PickledArray)


def _scalar(dtype: _PickledDtype, content: bytes | str) -> Any:
    raw = content.encode('latin1') if isinstance(content, str) else content
    return np.frombuffer(raw, _safe_dtype(dtype)).item() if raw else ''


def _bytes(text: str = '', _encoding: str = 'latin1') -> bytes:
    """Pickle protocols before 3 store bytes as Latin-1 text."""
    return text.encode('latin1')


_ALLOWED = {
    'numpy.ndarray': PickledArray,
    'numpy.dtype': _PickledDtype,
    'numpy.core.multiarray._reconstruct': _empty_array,
    'numpy.core.multiarray.scalar': _scalar,
    'numpy.core.numeric._frombuffer': _from_buffer,
    'collections.OrderedDict': OrderedDict,
    '_codecs.encode': _bytes,
    'builtins.bytes': _bytes,
    'builtins.set': set,
}


class DataUnpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding='latin1')  # for the arrays of Python 2

    def find_class(self, module: str, name: str) -> Any:
        canonical = module.replace('numpy._core', 'numpy.core').replace('__builtin__', 'builtins')
        if f'{canonical}.{name}' not in _ALLOWED:
            raise pickle.UnpicklingError(f'it asks for {module}.{name}')
        return _ALLOWED[f'{canonical}.{name}']


def read_data(
    path: PathLike, load: Callable[[IO[bytes]], Any], *, kind: str, max_bytes: int, advice: str = ''
) -> Any:
    """Open a file and return `load(file)`. Any failure is an `InputError` that names the file.

    Args:
        kind: What the file should be, such as 'a skeleton file'.
        advice: Added to the error message if the file is larger than `max_bytes`.
    """
    try:
        with open(path, 'rb') as file:
            if os.fstat(file.fileno()).st_size <= max_bytes:
                return load(file)
    except OSError as error:
        raise InputError(f'{path} cannot be read as {kind}: {error.strerror}.') from error
    except Exception as error:  # a damaged pickle fails with nearly any exception
        raise InputError(
            f'{path} was not loaded: it is damaged, is not {kind}, or holds objects that could '
            f'run code ({short_message(error)}).'
        ) from error
    raise InputError(
        f'{path} exceeds the limit of {max_bytes >> 30} GiB for {kind}. {advice}'.rstrip()
    )
