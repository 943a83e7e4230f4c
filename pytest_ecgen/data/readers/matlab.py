"""MATLAB files without a WFDB header."""

from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.decode_cache import Fetch
from pytest_ecgen.data.layout import Layout, require_real_dtype
from pytest_ecgen.data.limits import MAX_LOADED_BYTES, require_max_size
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions, make_full_fetch
from pytest_ecgen.data.readers.hdf5 import open_hdf5
from pytest_ecgen.data.readers.named_arrays import NamedArrays, flatten_entries, get_shape
from pytest_ecgen.data.tensors import to_array

_ITEM_BYTES = {"double": 8, "single": 4}
_ITEM_BYTES |= {f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)}


def open_mat(path: Path, options: ReadOptions) -> FileInfo:
    from scipy.io import matlab

    path = path.absolute()
    if matlab.matfile_version(str(path))[0] == 2:
        return open_hdf5(path, options, is_matlab=True)
    shapes, containers = {}, []
    for name, shape, matlab_class in matlab.whosmat(str(path)):
        if matlab_class in ("struct", "cell"):
            require_max_size(path.stat().st_size, MAX_LOADED_BYTES, "bytes (save it with -v7.3)")
            containers.append(name)
        else:
            shapes[name] = shape
            byte_count = prod(shape) * _ITEM_BYTES.get(matlab_class, 0)
            require_max_size(
                byte_count, MAX_LOADED_BYTES, "bytes in a variable (save it with -v7.3)"
            )

    def load_containers() -> dict[str, Any]:
        stored = matlab.loadmat(str(path), variable_names=containers, simplify_cells=True)
        return flatten_entries({name: _unpack_cells(stored[name]) for name in containers})

    def load_array(name: str) -> Any:
        if name not in shapes:
            return load_containers()[name]
        return matlab.loadmat(str(path), variable_names=[name])[name]

    def make_fetch(key: str, layout: Layout) -> Fetch:
        def decode() -> Array:
            array = to_array(load_array(key))
            require_real_dtype(array.dtype)
            return layout.to_standard_axes(array)

        return make_full_fetch(decode)

    fields = load_containers() if containers else {}
    arrays = NamedArrays(
        shapes | {name: get_shape(value) for name, value in fields.items()},
        lambda name: fields[name] if name in fields else load_array(name),
    )
    return arrays.open_signals(options, make_fetch)


def _unpack_cells(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _unpack_cells(field) for name, field in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) and value.dtype.hasobject else value
