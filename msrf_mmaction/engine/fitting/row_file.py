"""A temporary file of float32 rows, which keeps memory flat however many videos there are."""

import os
import tempfile

import torch
from torch import Tensor


class RowFile:
    def __init__(self, folder: str, width: int) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115  (`close` closes it)
        self._width, self._count = width, 0

    def append(self, rows: Tensor) -> range:
        """Return the numbers of the new rows."""
        self._file.write(rows.numpy().tobytes())
        self._file.flush()
        self._count += len(rows)
        return range(self._count - len(rows), self._count)

    def read(self, numbers: Tensor) -> Tensor:
        rows = torch.empty(len(numbers), self._width)
        for row, number in zip(rows.numpy(), numbers.tolist(), strict=True):
            os.preadv(self._file.fileno(), [row], number * row.nbytes)
        return rows

    def close(self) -> None:
        self._file.close()
