"""HDF5 files, including MATLAB v7.3."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.layout import Layout, require_real_dtype
from pytest_ecgen.data.limits import MAX_LOADED_BYTES, require_max_size
from pytest_ecgen.data.readers.file_info import (
    FileInfo,
    ReadOptions,
    make_full_fetch,
    make_row_fetch,
)
from pytest_ecgen.data.readers.named_arrays import NamedArrays, flatten_entries, get_shape
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.extras import require_extra
from pytest_ecgen.options import spell_option


def open_hdf5(path: Path, options: ReadOptions, is_matlab: bool = False) -> FileInfo:
    """Open an HDF5 file. With `is_matlab`, reverse the axes of every array."""
    if find_spec("h5py") is None:
        raise EcgenError(
            "reading HDF5 needs h5py, which is not installed because it had no build for Python "
            "3.15 at this release; use Python 3.14, install h5py once it has a build, or convert "
            "the file to .npy"
        )
    import h5py

    path = path.absolute()
    shapes: dict[str, tuple[int, ...]] = {}
    locations: dict[str, tuple[Any, str | None]] = {}
    attributes: dict[str, Any] = {}

    def read_array(name: str) -> Any:
        if name in attributes:
            return attributes[name]
        location, field = locations[name]
        _require_readable(file[location], path)
        return (
            _read_matlab_value(file[location]) if is_matlab else _select(file[location], field)[()]
        )

    def make_fetch(key: str, layout: Layout) -> Fetch:
        if key in attributes:
            return make_full_fetch(
                lambda: layout.to_standard_axes(np.asarray(attributes[key], float))
            )
        location, field = locations[key]
        dtype = (file[location].dtype[field] if field else file[location].dtype).base
        if dtype.kind == "O":
            raise EcgenError(
                f"{key!r} holds text, references or recordings of variable length; "
                "save equally long recordings as one numeric array"
            )
        require_real_dtype(dtype)
        _require_readable(file[location], path)

        def read(rows: Index | None = None) -> Array:
            with h5py.File(path, "r") as reopened_file:
                dataset = _select(reopened_file[location], field)
                stored = dataset[()] if rows is None else _read_rows(dataset, rows, is_matlab)
            return layout.to_standard_axes(stored.T if is_matlab else stored)

        has_rows = layout.axes[0] == "n" and file[location].shape
        return make_row_fetch(read, layout.shape) if has_rows else make_full_fetch(read)

    with h5py.File(path, "r") as file:
        for name, location, node in _walk_nodes(file, "", b"", set()):
            if node is None:
                shapes[name], attributes[name] = (), None
                continue
            for attribute in () if is_matlab else node.attrs:
                value = None
                with suppress(OSError, TypeError):  # a type that NumPy lacks; it is left out
                    value = node.attrs[attribute]
                attributes |= flatten_entries({attribute: value}, f"{name}/".lstrip("/"))
            if isinstance(node, h5py.Dataset) and node.shape is not None:
                for field in node.dtype.names or [None]:
                    key, dtype = (
                        (f"{name}/{field}", node.dtype[field]) if field else (name, node.dtype)
                    )
                    shapes[key] = (*node.shape, *dtype.shape)[:: -1 if is_matlab else 1]
                    locations[key] = location, field
        attributes = {name: value for name, value in attributes.items() if name not in locations}
        shapes |= {name: get_shape(value) for name, value in attributes.items()}
        info = NamedArrays(shapes, read_array).open_signals(options, make_fetch)
    if shapes.get("tracings", ())[1:] == (4096, 12) and info.fs is None:
        note = f"this is CODE's layout, which is sampled at 400 Hz ({spell_option('fs')})"
        return replace(info, notes=(note,))
    return info


def _walk_nodes(
    node: Any, name: str, location: bytes, visited: set[Any]
) -> Iterator[tuple[str, bytes, Any]]:
    """Yield each name, its exact bytes and its node, through links. A broken link gives None."""
    yield name, location, node
    if hasattr(node, "keys") and node not in visited:
        visited.add(node)
        for key in node.id:
            if not key.startswith(b"#"):  # the storage of MATLAB's cells
                child_name = f"{name}/{key.decode(errors='replace')}".lstrip("/")
                yield from _walk_nodes(node.get(key), child_name, location + b"/" + key, visited)


def _select(dataset: Any, field: str | None) -> Any:
    return dataset.fields(field) if field else dataset


def _require_readable(dataset: Any, path: Path) -> None:
    """Load the dataset's compression filters, and raise if it depends on a missing file."""
    import h5py

    chunk_bytes = prod(dataset.chunks or ()) * dataset.dtype.itemsize
    require_max_size(chunk_bytes, MAX_LOADED_BYTES, "bytes in a chunk")
    properties = dataset.id.get_create_plist()
    for number, *_ in map(properties.get_filter, range(properties.get_nfilters())):
        if not h5py.h5z.filter_avail(number):
            require_extra("hdf5plugin", f"reading HDF5 compression filter {number}", "hdf5")
            import_module("hdf5plugin")
        if not h5py.h5z.filter_avail(number):
            raise EcgenError(
                f"uses HDF5 filter {number}, which hdf5plugin lacks; save it with gzip"
            )
    # HDF5 fills in zeros for a missing source of a virtual dataset.
    sources = [x.file_name for x in dataset.virtual_sources()] if dataset.is_virtual else []
    missing = [x for x in sources if x != "." and not (path.parent / x).exists()]
    missing += [name for name, *_ in dataset.external or () if not Path(name).exists()]
    if missing:
        raise EcgenError(f"{dataset.name!r} keeps its samples in {missing[0]}, which is missing")


def _read_rows(dataset: Any, rows: Index, rows_are_last: bool) -> Array:
    """Read consecutive rows as slices, since h5py is far slower with an index list."""
    runs = np.split(rows, np.flatnonzero(np.diff(rows) != 1) + 1)
    slices = [slice(run[0], run[-1] + 1) for run in runs]
    chunks = [
        dataset[..., row_slice] if rows_are_last else dataset[row_slice] for row_slice in slices
    ]
    return np.concatenate(chunks, axis=-1 if rows_are_last else 0)


def _read_matlab_value(dataset: Any) -> Any:
    """Decode text from character codes, and a cell array from references."""
    values, matlab_class = dataset[()].T, dataset.attrs.get("MATLAB_class")
    if matlab_class == b"char":
        return ["".join(map(chr, row)) for row in values]
    if matlab_class == b"cell":
        return [np.ravel(_read_matlab_value(dataset.file[cell]))[0] for cell in values.ravel()]
    return values
