"""Conversion of tensors and lists to arrays, without importing torch."""

import sys
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.errors import EcgenError


def to_array(data: Any) -> Array:
    """Convert an array, a tensor on any device, or a list of either to an array."""
    torch = sys.modules.get("torch")
    if torch and isinstance(data, torch.Tensor):
        tensor = data.detach().cpu()
        has_numpy_dtype = tensor.dtype in (torch.float16, torch.float32, torch.float64)
        if tensor.is_floating_point() and not has_numpy_dtype:
            tensor = tensor.float()
        return tensor.numpy(force=True)
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.float32), np.nan)
    if isinstance(data, list | tuple) and data and not np.isscalar(data[0]):
        items = [to_array(item) for item in data]
        for index, item in enumerate(items):
            if item.shape != items[0].shape:
                raise EcgenError(
                    f"item {index} has shape {item.shape} and item 0 has {items[0].shape}; "
                    "truncate them to the same shape"
                )
        return np.stack(items)
    return data if isinstance(data, np.memmap) else np.asarray(data)
