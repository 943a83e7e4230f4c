"""Parquet and Arrow: a recording per row, as Hugging Face stores it, or a table like a CSV's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.layout import MAX_UNNAMED_LEADS, Layout, require_real_dtype
from pytest_ecgen.data.limits import MAX_LOADED_BYTES, require_max_size
from pytest_ecgen.data.ptbxl import convert_database
from pytest_ecgen.data.readers.concatenation import find_common_length
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions
from pytest_ecgen.data.readers.metadata import merge_stated, parse_entry
from pytest_ecgen.data.readers.named_arrays import NamedArrays, flatten_entries, get_shape
from pytest_ecgen.data.readers.signal_table import SignalTable, convert_frame
from pytest_ecgen.data.readers.table_recordings import read_recordings
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.extras import require_extra

_BATCH_ROWS = 64
# These describe how the columns are stored, except for the names of classes.
_STORAGE_ENTRY = re.compile(r"(pandas|huggingface|content_defined_chunking)/.*(?<!/names)")
_SPLIT_NAME = re.compile(r"(train|test|validation|valid|val|dev)(-\d{5}-of-\d{5}.*)?")


def open_arrow(path: Path, options: ReadOptions) -> FileInfo:
    require_extra("pyarrow", f"reading a {path.suffix} file", "arrow")
    path = path.absolute()
    if (batch := next((x for x in _iter_batches(path) if x.num_rows), None)) is None:
        raise EcgenError("is empty")
    entries = flatten_entries(batch.schema.metadata or {})
    entries = {k: x for k, x in entries.items() if not _STORAGE_ENTRY.fullmatch(k)}
    columns = _get_columns(batch)
    if any(max(_get_row_shapes(x)[0], default=0) > MAX_UNNAMED_LEADS for x in columns.values()):
        info = _open_recording_rows(path, options, columns, entries)
    else:
        info = _open_scalar_columns(path, options, entries)
    if match := _SPLIT_NAME.fullmatch(path.stem) or _SPLIT_NAME.fullmatch(path.parent.name):
        split = {"split": np.full(info.shape[0], match[1])}
        note = f"includes the split {match[1]!r}"
        info = replace(info, labels=split | info.labels, notes=(*info.notes, note))
    return info


def _iter_batches(path: Path, column: str | None = None, size: int = _BATCH_ROWS) -> Iterator[Any]:
    """Yield record batches that hold at least `column`."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pa.memory_map(str(path)) as source:
        if path.suffix.lower() == ".parquet":
            file = pq.ParquetFile(source)
            roots = [x for x in file.schema_arrow.names if f"{column}/".startswith(f"{x}/")]
            yield from file.iter_batches(size, columns=roots or None)
        else:  # Hugging Face writes the stream format, and Feather the file format
            reader = pa.ipc.open_file if source.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
            yield from reader(source).read_all().to_batches(size)


def _get_columns(batch: Any) -> dict[str, Any]:
    """Return the columns by name, with a struct's fields as "column/field"."""
    columns = {}
    pending = list(zip(batch.schema.names, batch.columns, strict=True))
    for name, column in pending:
        if hasattr(column, "field"):
            pending += zip((f"{name}/{x.name}" for x in column.type), column.flatten(), strict=True)
        else:
            columns[name] = column
    return columns


def _unnest(column: Any) -> tuple[Any, list[Array]]:
    """Return the values of a column of nested lists, and the lists' lengths at each depth."""
    import pyarrow.compute as pc

    lengths = []
    tensor_shape = getattr(column.type, "shape", None)
    column = getattr(column, "storage", column)
    while hasattr(column, "offsets") or hasattr(column.type, "list_size"):
        lengths.append(pc.list_value_length(column).fill_null(0).to_numpy())
        column = column.flatten()
    if tensor_shape and len(lengths) == 1:
        counts = len(lengths[0]) * np.cumprod([1, *tensor_shape[:-1]])
        lengths = [np.full(count, size) for count, size in zip(counts, tensor_shape, strict=True)]
    return column, lengths


def _get_row_shapes(column: Any) -> Array:
    """Return (rows, depth) sizes. Raise if the lists within one row differ in length."""
    _, lengths = _unnest(column)
    shapes, rows = np.zeros((len(column), len(lengths)), np.intp), np.arange(len(column))
    for depth, sizes in enumerate(lengths):
        shapes[rows, depth] = sizes
        if (shapes[rows, depth] != sizes).any() and not _is_text(column):
            raise EcgenError("the leads of one recording differ in length")
        rows = rows.repeat(sizes) if depth + 1 < len(lengths) else rows
    return shapes


def _open_recording_rows(
    path: Path, options: ReadOptions, first_columns: dict[str, Any], entries: dict[str, Any]
) -> FileInfo:
    notes: list[str] = []

    def iter_column(name: str) -> Iterator[Any]:
        return (_get_columns(batch)[name] for batch in _iter_batches(path, name) if batch.num_rows)

    def iter_recordings(name: str, shape: tuple[int, ...]) -> Iterator[Array]:
        for column in iter_column(name):
            shapes = _get_row_shapes(column)
            values = _unnest(column)[0].to_numpy(zero_copy_only=False)
            require_real_dtype(values.dtype)
            rows = zip(np.split(values, shapes.prod(axis=1).cumsum()[:-1]), shapes, strict=True)
            yield np.stack([row.reshape(x)[tuple(map(slice, shape))] for row, x in rows])

    def get_common_shape(name: str) -> tuple[int, ...]:
        """Return the shape of every recording, with the time axis cut to the shortest."""
        sizes = row_shapes[name]
        time_axis = int(sizes.max(axis=0).argmax())
        if np.ptp(np.delete(sizes, time_axis, axis=1), axis=0).any():
            raise EcgenError(f"the recordings in {name!r} differ in their number of leads")
        length = find_common_length(sizes[:, time_axis], lambda row: f"row {row + 1}", notes)
        return tuple(length if axis == time_axis else int(x) for axis, x in enumerate(sizes[0]))

    def read_array(name: str) -> Any:
        if name in entries:
            return entries[name]
        if max(shapes[name][1:], default=0) > MAX_UNNAMED_LEADS and not _is_text(
            first_columns[name]
        ):
            return np.concatenate(list(iter_recordings(name, get_common_shape(name))))
        values = [value for column in iter_column(name) for value in column.to_pylist()]
        is_matrix = len(shapes[name]) > 1 and len(set(map(get_shape, values))) == 1
        return values if is_matrix else np.fromiter(values, object, len(values))

    def make_fetch(key: str, layout: Layout) -> Fetch:
        if len(shapes[key]) < 2:
            raise EcgenError(f"{key!r} is not a column of recordings")
        shape = get_common_shape(key)

        def fetch(_: Index) -> Iterator[tuple[Index, Array]]:
            start = 0
            for values in iter_recordings(key, shape):
                yield start + np.arange(len(values)), layout.to_standard_axes(values)
                start += len(values)

        return fetch

    batches = [
        {name: _get_row_shapes(column) for name, column in _get_columns(batch).items()}
        for batch in _iter_batches(path)
    ]
    row_shapes = {name: np.concatenate([x[name] for x in batches]) for name in first_columns}
    # An invalid row does not set the shape, so that get_common_shape can report it.
    shapes = {
        name: (len(x), *map(int, np.where(x > 0, x, x.max(axis=0)).min(axis=0)))
        for name, x in row_shapes.items()
    }
    entries = {name: value for name, value in entries.items() if name not in shapes}
    arrays = NamedArrays(shapes | dict.fromkeys(entries, ()), read_array, is_table=True)
    info = arrays.open_signals(options, make_fetch)
    labels, left_out = convert_database(info.labels)
    return replace(info, labels=labels, notes=tuple(notes), left_out=(*info.left_out, *left_out))


def _is_text(column: Any) -> bool:
    return "string" in str(column.type)


def _open_scalar_columns(path: Path, options: ReadOptions, entries: dict[str, Any]) -> FileInfo:
    import pyarrow as pa

    batches, byte_count = [], 0
    for batch in _iter_batches(path, size=2**14):
        batches.append(batch)
        byte_count += 8 * batch.num_rows * batch.num_columns
        require_max_size(byte_count, MAX_LOADED_BYTES, "bytes of table")
    frame = pa.Table.from_batches(batches).to_pandas(ignore_metadata=True)
    stated: dict[str, Any] = {}
    left_out: list[str] = []
    for name, value in entries.items():
        merge_stated(stated, entry := parse_entry(name.rpartition("/")[2], value))
        left_out += [] if entry else [f"entry {name!r}"]
    names, units = list(frame.columns), [""] * frame.shape[1]
    numbers, texts = convert_frame(frame)
    table = SignalTable(
        names, units, numbers, texts, lambda row: f"row {row + 1}", stated, left_out
    )
    return read_recordings(table, options)
