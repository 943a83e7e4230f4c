"""NumPy's .npy and .npz."""

import zipfile
from collections.abc import Iterator
from functools import partial
from math import prod
from pathlib import Path

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.labels import to_labels
from pytest_ecgen.data.layout import Layout, require_real_dtype
from pytest_ecgen.data.limits import (
    MAX_LOADED_BYTES,
    MAX_METADATA_BYTES,
    MAX_UNPACKED_BYTES,
    require_max_size,
)
from pytest_ecgen.data.npy_header import NpyHeader, read_npy_header
from pytest_ecgen.data.readers.file_info import (
    FileInfo,
    ReadOptions,
    make_full_fetch,
    make_row_fetch,
)
from pytest_ecgen.data.readers.named_arrays import NamedArrays, flatten_entries
from pytest_ecgen.data.sources import MappedSource, iter_chunks
from pytest_ecgen.errors import EcgenError


def open_npy(path: Path, options: ReadOptions) -> FileInfo:
    with path.open("rb") as file:
        header = read_npy_header(file, path.stat().st_size)
    require_real_dtype(header.dtype)
    layout = options.infer_layout(header.shape)
    source = MappedSource(
        path.absolute(), header.dtype, header.offset, "F" if header.fortran_order else "C", layout
    )
    labels_path = None if options.has_labels else find_paired_labels(path)
    labels = to_labels(labels_path, layout.shape[0])
    fetch = make_row_fetch(source.read, layout.shape)
    return FileInfo(layout.shape, fetch, labels=labels, mapped_source=source)


def find_paired_labels(path: Path) -> Path | None:
    """Return the N_labels.npy that SSSD-ECG writes beside each N_samples.npy."""
    if not path.name.endswith("_samples.npy"):
        return None
    labels_path = path.with_name(path.name.removesuffix("samples.npy") + "labels.npy")
    return labels_path if labels_path.is_file() else None


def open_npz(path: Path, options: ReadOptions) -> FileInfo:
    path = path.absolute()
    headers = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if member.filename.endswith(".npy"):
                require_max_size(member.file_size, MAX_UNPACKED_BYTES, "unpacked bytes")
                with archive.open(member) as file:
                    headers[member.filename[:-4]] = read_npy_header(file, member.file_size)

    def read_array(name: str) -> Array:
        if headers[name].dtype.hasobject:
            raise EcgenError(
                f"{name!r} holds Python objects, which are never unpickled; save it .astype(str)"
            )
        require_max_size(headers[name].nbytes, MAX_METADATA_BYTES, f"bytes in {name!r}")
        return _load_member(path, name)

    def make_fetch(key: str, layout: Layout) -> Fetch:
        require_real_dtype(headers[key].dtype)
        if layout.axes[0] == "n" and not headers[key].fortran_order:
            return partial(_stream_member, path, key, headers[key], layout)
        require_max_size(headers[key].nbytes, MAX_LOADED_BYTES, "bytes in Fortran order")
        return make_full_fetch(lambda: layout.to_standard_axes(_load_member(path, key)))

    # A string can hold metadata as JSON.
    texts = [name for name, x in headers.items() if x.dtype.kind in "US" and not x.shape]
    entries = flatten_entries({name: read_array(name).item() for name in texts})
    shapes = {name: header.shape for name, header in headers.items() if name not in texts}
    arrays = NamedArrays(
        shapes | dict.fromkeys(entries, ()),
        lambda name: entries[name] if name in entries else read_array(name),
    )
    return arrays.open_signals(options, make_fetch)


def _load_member(path: Path, key: str) -> Array:
    with np.load(path, allow_pickle=False) as archive:
        return archive[key]


def _stream_member(
    path: Path, key: str, header: NpyHeader, layout: Layout, _: Index
) -> Iterator[tuple[Index, Array]]:
    """Yield all recordings in chunks, since a zip member has no random access."""
    row_bytes = prod(header.shape[1:]) * header.dtype.itemsize
    with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
        file.read(header.offset)
        for chunk in iter_chunks(layout.shape[0], layout.shape):
            rows = np.arange(chunk.start, chunk.stop)
            values = np.frombuffer(file.read(len(rows) * row_bytes), header.dtype)
            yield rows, layout.to_standard_axes(values.reshape(len(rows), *header.shape[1:]))
