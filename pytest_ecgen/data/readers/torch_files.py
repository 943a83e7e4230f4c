"""Tensors in .pt and .safetensors files."""

import pickle
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.layout import Layout, require_real_dtype
from pytest_ecgen.data.limits import MAX_LOADED_BYTES, MAX_UNPACKED_BYTES, require_max_size
from pytest_ecgen.data.readers.file_info import (
    FileInfo,
    ReadOptions,
    make_full_fetch,
    make_row_fetch,
)
from pytest_ecgen.data.readers.named_arrays import NamedArrays, flatten_entries, get_shape
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.extras import require_extra

_LEGACY_MAGIC = b"\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19"


def open_pt(path: Path, options: ReadOptions) -> FileInfo:
    path = path.absolute()
    stored = _load_pt(path)

    def make_fetch(key: str, layout: Layout) -> Fetch:
        require_real_dtype(to_array(stored[key][:1]).dtype)
        return _make_fetch(lambda: _load_pt(path)[key], layout)

    def read_array(name: str) -> Any:
        value = stored[name]
        has_tensors = isinstance(value, list | tuple) and any(hasattr(x, "shape") for x in value)
        return to_array(value) if has_tensors or hasattr(value, "shape") else value

    shapes = {name: get_shape(value) for name, value in stored.items()}
    return NamedArrays(shapes, read_array).open_signals(options, make_fetch)


def _load_pt(path: Path) -> dict[str, Any]:
    require_extra("torch", "reading a .pt file")
    import torch

    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            is_legacy = _LEGACY_MAGIC in file.read(32)
        raise EcgenError(
            "is in the legacy format of torch before 1.6, which torch loads only by running its "
            "pickle; if you trust it, convert it with "
            "torch.save(torch.load(path, weights_only=False), new_path)"
            if is_legacy
            else "is truncated, or was not written by torch.save"
        )
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    can_mmap = all(member.compress_type == zipfile.ZIP_STORED for member in members)
    max_bytes = MAX_UNPACKED_BYTES if can_mmap else MAX_LOADED_BYTES
    require_max_size(sum(member.file_size for member in members), max_bytes, "unpacked bytes")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True, mmap=can_mmap)
    except pickle.UnpicklingError:
        raise EcgenError(
            "holds objects other than tensors, such as NumPy arrays, which are never unpickled; "
            "save a tensor or a dict of tensors"
        ) from None
    if isinstance(stored, list | tuple) and len({len(get_shape(item)) for item in stored}) > 1:
        stored = dict(enumerate(stored))
    return flatten_entries(stored if isinstance(stored, Mapping) else {"data": stored})


def _make_fetch(load: Callable[[], Any], layout: Layout) -> Fetch:
    """Call `load` for each read, so that no mapped page stays resident."""
    if layout.axes[0] != "n":
        return make_full_fetch(lambda: layout.to_standard_axes(to_array(load()[:])))

    def read(rows: Index) -> Array:
        stored = load()
        return layout.to_standard_axes(to_array([stored[row] for row in rows.tolist()]))

    return make_row_fetch(read, layout.shape)


def open_safetensors(path: Path, options: ReadOptions) -> FileInfo:
    from safetensors import safe_open

    path = path.absolute()
    with safe_open(path, "numpy") as file:
        slices = {name: file.get_slice(name) for name in file.keys()}  # noqa: SIM118
        shapes = {name: tuple(tensor_slice.get_shape()) for name, tensor_slice in slices.items()}
        dtypes = {name: tensor_slice.get_dtype() for name, tensor_slice in slices.items()}
        metadata = flatten_entries(file.metadata() or {})

    def open_file(name: str) -> Any:
        needs_torch = dtypes[name].startswith(("BF", "F8"))
        if needs_torch:
            require_extra("torch", f"reading {dtypes[name]} values")
        return safe_open(path, "pt" if needs_torch else "numpy")

    def read_array(name: str) -> Any:
        return to_array(open_file(name).get_tensor(name)) if name in shapes else metadata[name]

    def make_fetch(key: str, layout: Layout) -> Fetch:
        if dtypes[key].startswith(("BOOL", "C")):
            raise EcgenError(f"holds {dtypes[key]} values, not real numbers")
        return _make_fetch(lambda: open_file(key).get_slice(key), layout)

    arrays = NamedArrays(dict.fromkeys(metadata, ()) | shapes, read_array)
    return arrays.open_signals(options, make_fetch)
