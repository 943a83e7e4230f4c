"""Inference of the recording, lead and time axes of a stored array."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.limits import validate_shape
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import spell_option

MAX_UNNAMED_LEADS = 24
"""An unnamed axis up to this long can be leads, and a longer one can be time."""


@dataclass(frozen=True)
class Layout:
    """The stored axes: `n` for recordings, `l` for leads and `t` for time, such as "ntl"."""

    axes: str
    stored_shape: tuple[int, ...]

    def __post_init__(self) -> None:
        validate_shape(self.shape)

    @property
    def shape(self) -> tuple[int, int, int]:
        sizes = dict(zip(self.axes, self.stored_shape, strict=True))
        return sizes.get("n", 1), sizes.get("l", 1), sizes["t"]

    def to_standard_axes(self, array: Array) -> Array:
        """Return a (recordings, leads, samples) view of the array or of some of its rows."""
        missing_axes = "".join(axis for axis in "nlt" if axis not in self.axes)
        axes = missing_axes + self.axes
        return array[(None,) * len(missing_axes)].transpose([axes.index(axis) for axis in "nlt"])


def require_real_dtype(dtype: np.dtype[Any]) -> None:
    if dtype.kind == "O":
        raise EcgenError(
            "holds Python objects, which are never unpickled; "
            "save equally long recordings as one numeric array"
        )
    if dtype.kind not in "iuf":
        raise EcgenError(f"holds {dtype} values, not real numbers")


def infer_array_layout(shape: tuple[int, ...], lead_count: int | None = None) -> Layout:
    """Return the layout of an in-memory array: "nlt" or "nt" if its shape is ambiguous."""
    return Layout(
        _find_unambiguous_axes(shape, lead_count) or ("nlt" if len(shape) == 3 else "nt"), shape
    )


def infer_file_layout(
    shape: tuple[int, ...], lead_count: int | None = None, is_single_file: bool = True
) -> Layout:
    """Return the layout of an array in a file. Raise if its shape is ambiguous."""
    axes = _find_unambiguous_axes(shape, lead_count)
    if axes is None and len(shape) == 2 and shape[1] > MAX_UNNAMED_LEADS:
        is_one_recording = shape[0] == 12 if is_single_file else shape[0] <= MAX_UNNAMED_LEADS
        axes = "lt" if is_one_recording and lead_count != 1 else "nt"
    if axes is None and len(shape) == 2 and shape[0] > MAX_UNNAMED_LEADS:
        axes = "tl"
    if axes is None:
        raise EcgenError(
            f"the axis order of shape {shape} is ambiguous; store (recordings, leads, samples) "
            f"and name the leads with {spell_option('leads')}"
        )
    return Layout(axes, shape)


def _find_unambiguous_axes(shape: tuple[int, ...], lead_count: int | None) -> str | None:
    """Return the axes if `shape` and `lead_count` allow only one order."""
    if not 1 <= len(shape) <= 3:
        raise EcgenError(f"has shape {shape}; expected (recordings, leads, samples)")
    if 0 in shape:
        raise EcgenError(f"is empty: its shape is {shape}")
    if len(shape) == 1:
        return "t"
    batch_axis, (first, second) = "n" * (len(shape) - 2), shape[-2:]
    if first != second and lead_count in (first, second):
        return batch_axis + ("lt" if lead_count == first else "tl")
    if batch_axis and min(first, second) <= MAX_UNNAMED_LEADS < max(first, second):
        return "nlt" if first < second else "ntl"
    return None
