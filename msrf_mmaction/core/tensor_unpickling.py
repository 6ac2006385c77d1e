"""Unpickling tensors as NumPy arrays, because torch's own unpickling can run arbitrary code."""

import io
import math
import pickle
from typing import IO, Any

import numpy as np

from .unpickling import DataUnpickler, PickledArray

_BFLOAT16 = '<u2'
_STORAGES = {
    'DoubleStorage': '<f8',
    'FloatStorage': '<f4',
    'HalfStorage': '<f2',
    'BFloat16Storage': _BFLOAT16,
    'LongStorage': '<i8',
    'IntStorage': '<i4',
    'ShortStorage': '<i2',
    'CharStorage': 'i1',
    'ByteStorage': 'u1',
    'BoolStorage': '?',
}


class _HeaderUnpickler(DataUnpickler):
    """Unpickles the header of a tensor storage into the storage's NumPy dtype."""

    def find_class(self, module: str, name: str) -> Any:
        if module != 'torch' or name not in _STORAGES:
            raise pickle.UnpicklingError(f'it asks for {module}.{name}')
        return _STORAGES[name]

    def persistent_load(self, description: Any) -> Any:
        return description[1]


def _parse_storage(content: bytes) -> tuple[str, bytes]:
    """Parse torch's legacy format: five pickles (the fourth is the dtype), a count, the data."""
    file = io.BytesIO(content)
    dtype = [_HeaderUnpickler(file).load() for _ in range(5)][3]
    return dtype, content[file.tell() + 8 :]


def _rebuild_array(
    storage: tuple[str, bytes], offset: int, shape: Any, strides: Any, *_flags: Any
) -> PickledArray:
    dtype, content = storage
    if dtype not in _STORAGES.values() or not isinstance(content, bytes):
        raise pickle.UnpicklingError('a tensor without a storage')
    size = np.dtype(dtype).itemsize
    if math.prod(shape) * size > len(content):
        raise pickle.UnpicklingError('a tensor larger than its storage')
    # NumPy checks that the view stays inside the buffer.
    values: Any = np.ndarray(shape, dtype, content, offset * size, [s * size for s in strides])
    if dtype == _BFLOAT16:  # a bfloat16 is the upper half of a float32
        values = (values.astype(np.uint32) << 16).view(np.float32)
    return PickledArray(values.shape, values.dtype.str, values.tobytes())


class _TensorUnpickler(DataUnpickler):
    def find_class(self, module: str, name: str) -> Any:
        replacements = {
            'torch.storage._load_from_bytes': _parse_storage,
            'torch._utils._rebuild_tensor_v2': _rebuild_array,
        }
        return replacements.get(f'{module}.{name}') or super().find_class(module, name)


def load_data(file: IO[bytes]) -> Any:
    return _TensorUnpickler(file).load()
