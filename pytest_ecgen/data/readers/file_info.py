"""The shape and metadata of a file, and the options that locate its recordings."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.layout import Layout, infer_file_layout
from pytest_ecgen.data.sources import Source, iter_chunks


@dataclass(frozen=True)
class ReadOptions:
    """Caller-supplied values that locate the recordings in a file."""

    key: str | None = None
    lead_count: int | None = None
    is_single_file: bool = True
    """Whether the path names this file, rather than a directory or a glob."""
    signal_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    id_column: str | None = None
    has_fs: bool = False
    has_labels: bool = False

    def infer_layout(self, shape: Sequence[int], lead_names: Sequence[Any] | None = None) -> Layout:
        return infer_file_layout(
            tuple(shape), len(lead_names) if lead_names else self.lead_count, self.is_single_file
        )


@dataclass(frozen=True)
class FileInfo:
    """The recordings of one or more files. Metadata that is not stated is None."""

    shape: tuple[int, int, int]
    fetch: Fetch
    fs: float | None = None
    lead_names: Sequence[str] | None = None
    units: str | None = None
    labels: Columns = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    mapped_source: Source | None = None
    """A source of the same samples that needs no decode cache."""
    left_out: tuple[str, ...] = ()
    """Each column, channel, header row and metadata entry that no other field holds."""


def make_full_fetch(decode: Callable[[], Array]) -> Fetch:
    """Return a fetch that decodes the entire file, as (recordings, leads, samples)."""

    def fetch(_: Index) -> Iterator[tuple[Index, Array]]:
        array = decode()
        for chunk in iter_chunks(len(array), array.shape):
            yield np.arange(chunk.start, chunk.stop), array[chunk]

    return fetch


def make_row_fetch(read: Callable[[Index], Array], shape: tuple[int, int, int]) -> Fetch:
    """Return a fetch for a file with random access to its recordings."""
    return lambda rows: (
        (rows[chunk], read(rows[chunk])) for chunk in iter_chunks(len(rows), shape)
    )
