"""A temporary-file cache for recordings that are expensive to decode."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import IO, Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.sources import read_mapped, to_float32
from pytest_ecgen.errors import EcgenError

type Fetch = Callable[[Index], Iterable[tuple[Index, Array]]]
"""Takes sorted rows and yields (rows, recordings) chunks, which may include additional rows."""


class Spool:
    """A temporary file for arrays that are decoded when their files are opened."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        return _open_temporary_file(self)

    def store(self, values: Array) -> Callable[[], Array]:
        """Write `values`, and return a function that reads them back."""
        shape = values.shape
        with self._lock, _explain_write_errors():
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(to_float32(values).data)
            self._file.flush()

        def read() -> Array:
            with self._lock:
                return np.memmap(self._file, np.float32, "r", offset, shape)

        return read


def _open_temporary_file(owner: object) -> IO[bytes]:
    file = tempfile.TemporaryFile(prefix="ecgen-")  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


@contextmanager
def _explain_write_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EcgenError(
            f"cannot cache decoded recordings in {tempfile.gettempdir()}: {error.strerror}; "
            "set TMPDIR to a directory with free space"
        ) from None


class DecodeCache:
    """A source that decodes each recording once. Its file is deleted on garbage collection."""

    def __init__(self, shape: tuple[int, int, int], fetch: Fetch) -> None:
        self.shape = shape
        self.fetch = fetch
        self._file_rows = np.full(shape[0], -1, np.intp)
        self._cached_count = 0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return DecodeCache, (self.shape, self.fetch)

    @cached_property
    def _file(self) -> IO[bytes]:
        return _open_temporary_file(self)

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        if (self._file_rows[rows] < 0).any():
            with self._lock:
                missing_rows = np.unique(rows[self._file_rows[rows] < 0] % self.shape[0])
                for fetched_rows, values in self.fetch(missing_rows) if len(missing_rows) else ():
                    self._append_recordings(fetched_rows, values)
        return read_mapped(self._open_memmap, self.shape, self._file_rows[rows], leads)

    def _append_recordings(self, rows: Index, values: Array) -> None:
        with _explain_write_errors():
            self._file.seek(4 * self._cached_count * self.shape[1] * self.shape[2])
            self._file.write(to_float32(values).data)
            self._file.flush()
        self._file_rows[rows] = self._cached_count + np.arange(len(rows))
        self._cached_count += len(rows)

    def _open_memmap(self) -> Array:
        with self._lock:  # np.memmap moves the file offset
            return np.memmap(
                self._file, np.float32, "r", shape=(self._cached_count, *self.shape[1:])
            )
