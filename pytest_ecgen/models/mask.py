"""The mask of samples that a reconstruction model did not observe."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import get_lead_key, split_leads
from pytest_ecgen.data.sources import SourceView
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.features.cache import compute_digest

_AXES = ("recordings", "leads", "samples")
_LAYOUTS = ((1,), (2,), (0, 1), (0, 2), (1, 2))
_DIGEST_LENGTH = 12


class Mask:
    """Lead names, or an array or tensor that is true where unobserved. None marks everything."""

    def __init__(self, mask: Any) -> None:
        self.leads: list[str] = []
        self.values = np.ones((1, 1, 1), bool)
        self.digest: str | None = None
        if mask is None:
            return
        array = to_array(list(mask) if isinstance(mask, set | frozenset) else mask)
        if array.dtype.kind == "U":
            self.leads = split_leads(mask if isinstance(mask, str) else array.ravel())
            content = np.array(sorted(set(map(get_lead_key, self.leads))))
        elif array.dtype.kind in "biuf" and ((array == 0) | (array == 1)).all():
            content = self.values = array.astype(bool)
        else:
            raise EcgenError(
                "mask must contain lead names, or only 1 (unobserved) and 0 (observed)"
            )
        if not array.size or not self.values.any():
            raise EcgenError("mask marks nothing: use 1 or True where samples were unobserved")
        self.digest = compute_digest(content)[:_DIGEST_LENGTH]

    def broadcast_to_sets(self, sets: Sequence[EcgSet]) -> Array:
        """Return a 3-D mask that broadcasts over the aligned `sets`, the real set first."""
        if self.leads:
            return self._select_leads(sets[0].lead_names)
        values = self.values.reshape(_resolve_mask_shape(self.values.shape, sets[0].shape))
        if any(map(_is_reordered, sets)) and (values != values[:, :1]).any():
            raise EcgenError(
                "the sets' leads were reordered to compare them, so the mask's order is unknown; "
                "pass it as lead names, or put sets and mask in the order "
                f"{format_list(sets[0].lead_names, 12)}"
            )
        return values

    def _select_leads(self, lead_names: Sequence[str]) -> Array:
        keys = [get_lead_key(name) for name in lead_names]
        if missing := [name for name in self.leads if get_lead_key(name) not in keys]:
            raise EcgenError(
                f"mask names {format_list(missing, 12)}, "
                f"but the sets compare only {format_list(lead_names, 12)}"
            )
        return np.isin(keys, [get_lead_key(name) for name in self.leads])[None, :, None]


def _resolve_mask_shape(shape: tuple[int, ...], set_shape: tuple[int, int, int]) -> tuple[int, ...]:
    if len(shape) == 3 and all(
        size in (1, limit) for size, limit in zip(shape, set_shape, strict=True)
    ):
        return shape
    candidates = {
        tuple(set_shape[axis] if axis in axes else 1 for axis in range(3)): axes
        for axes in _LAYOUTS
        if shape == tuple(set_shape[axis] for axis in axes)
    }
    if not candidates:
        raise EcgenError(
            f"a mask of shape {shape} does not fit the sets as compared, which are {set_shape} "
            "after any lead selection, resampling or cropping; pass lead names, or a mask of "
            "(leads,), (recordings, leads) or (recordings, leads, samples)"
        )
    if len(candidates) > 1:
        layouts = " or ".join(
            f"({', '.join(_AXES[axis] for axis in axes)})" for axes in candidates.values()
        )
        shapes = " or ".join(map(str, candidates))
        raise EcgenError(f"a mask of shape {shape} could be {layouts}; reshape it to {shapes}")
    return next(iter(candidates))


def _is_reordered(ecg_set: EcgSet) -> bool:
    """Return whether the set is a permutation of all of its source's leads."""
    source: Any = ecg_set.source
    while source is not None:
        leads = source.leads if isinstance(source, SourceView) else None
        if leads and len(leads) == source.source.shape[1] and list(leads) != sorted(leads):
            return True
        source = getattr(getattr(source, "fetch", source), "source", None)
    return False
