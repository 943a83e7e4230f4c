"""Sample storage: an array, a memory-mapped file, or a view of another source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.file_errors import wrap_file_errors
from pytest_ecgen.data.layout import Layout
from pytest_ecgen.errors import EcgenError

MAX_CHUNK_SAMPLES = 4_000_000
_MIN_READ_BYTES = 8192


@runtime_checkable
class Source(Protocol):
    """Recordings that are read on demand. Thread-safe, and small when pickled."""

    @property
    def shape(self) -> tuple[int, int, int]: ...

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        """Return a new float32 array, (rows, leads, samples), that the caller may modify."""


def iter_chunks(row_count: int, shape: tuple[int, int, int]) -> Iterator[slice]:
    """Split `row_count` recordings of a set of `shape` into slices of about MAX_CHUNK_SAMPLES."""
    chunk_size = max(1, MAX_CHUNK_SAMPLES // (shape[1] * shape[2]))
    return (
        slice(start, min(start + chunk_size, row_count))
        for start in range(0, row_count, chunk_size)
    )


def to_float32(values: Array) -> Array:
    with np.errstate(over="ignore", invalid="ignore"):  # too large a sample becomes infinite
        return np.ascontiguousarray(values, dtype=np.float32)


def _select_samples(array: Array, rows: Index, leads: Sequence[int] | None) -> Array:
    return to_float32(array[rows] if leads is None else array[rows[:, None], list(leads)])


def read_mapped(
    open_memmap: Callable[[], Array],
    shape: tuple[int, int, int],
    rows: Index,
    leads: Sequence[int] | None,
) -> Array:
    """Read with one memory map per chunk, since a map keeps its accessed pages resident."""
    shape = (len(rows), shape[1] if leads is None else len(leads), shape[2])
    chunks = list(iter_chunks(len(rows), shape))
    if len(chunks) == 1:
        return _select_samples(open_memmap(), rows, leads)
    values = np.empty(shape, np.float32)
    for chunk in chunks:
        values[chunk] = _select_samples(open_memmap(), rows[chunk], leads)
    return values


class ArraySource:
    def __init__(self, array: Array) -> None:
        self.array = array
        self.shape = (array.shape[0], array.shape[1], array.shape[2])

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        return _select_samples(self.array, rows, leads)


@dataclass(frozen=True)
class MappedSource:
    """Recordings in a file that holds an uncompressed array, such as .npy."""

    path: Path
    dtype: np.dtype[Any]
    offset: int
    order: Literal["C", "F"]
    layout: Layout

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.layout.shape

    def open_memmap(self) -> Array:
        with wrap_file_errors(self.path):
            stored = np.memmap(
                self.path, self.dtype, "r", self.offset, self.layout.stored_shape, self.order
            )
        return self.layout.to_standard_axes(stored)

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        signal_bytes = self.shape[2] * self.dtype.itemsize
        is_contiguous = self.order == "C" and self.layout.axes == "nlt"
        if leads is None or not is_contiguous or signal_bytes < _MIN_READ_BYTES:
            return read_mapped(self.open_memmap, self.shape, rows, leads)
        # A map would also fault in the other leads' pages, which takes three times as long.
        indices = np.add.outer(
            np.arange(self.shape[0])[rows] * self.shape[1], np.arange(self.shape[1]).take(leads)
        )
        values = np.empty((indices.size, self.shape[2]), self.dtype)
        with wrap_file_errors(self.path), self.path.open("rb", buffering=0) as file:
            for index, signal in zip(indices.ravel().tolist(), values, strict=True):
                file.seek(self.offset + index * signal_bytes)
                if file.readinto(signal) < signal_bytes:
                    raise EcgenError("became shorter while it was in use")
        return to_float32(values).reshape(*indices.shape, self.shape[2])


@dataclass(frozen=True, eq=False)
class SourceView:
    """A selection of rows, leads and leading samples, with an optional `transform`."""

    source: Source
    rows: Index | None = None
    leads: tuple[int, ...] | None = None
    sample_count: int | None = None
    transform: Callable[[Array], Array] | None = None
    requires_all_leads: bool = False
    """Whether `transform` needs all leads of a recording to compute any of them."""

    @property
    def shape(self) -> tuple[int, int, int]:
        row_count, lead_count, sample_count = self.source.shape
        return (
            row_count if self.rows is None else len(self.rows),
            lead_count if self.leads is None else len(self.leads),
            self.sample_count or sample_count,
        )

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        if self.requires_all_leads and leads is not None:
            chunks = iter_chunks(len(rows), self.shape)
            return np.concatenate([self.read(rows[chunk]).take(leads, axis=1) for chunk in chunks])
        if self.leads is not None:
            leads = self.leads if leads is None else [self.leads[lead] for lead in leads]
        values = self.source.read(rows if self.rows is None else self.rows[rows], leads)
        values = np.ascontiguousarray(values[..., : self.sample_count])
        if self.transform is None:
            return values
        with np.errstate(over="ignore", invalid="ignore"):  # non-finite samples propagate
            return self.transform(values)
