"""Parsing and validation of .npy headers."""

from dataclasses import dataclass
from math import prod
from typing import IO, Any

import numpy as np

from pytest_ecgen.errors import EcgenError


@dataclass(frozen=True)
class NpyHeader:
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]
    offset: int

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.dtype.itemsize


def read_npy_header(file: IO[bytes], size: int) -> NpyHeader:
    """Read the header of a file of `size` bytes, and leave the offset at the first value."""
    if size == 0:
        raise EcgenError("is empty")
    if np.lib.format.read_magic(file) == (1, 0):
        header = NpyHeader(*np.lib.format.read_array_header_1_0(file), file.tell())
    else:
        header = NpyHeader(*np.lib.format.read_array_header_2_0(file), file.tell())
    if not header.dtype.hasobject and size < header.offset + header.nbytes:
        raise EcgenError(
            f"is truncated: shape {header.shape} needs {header.offset + header.nbytes:,} bytes, "
            f"and it has {size:,}"
        )
    return header
