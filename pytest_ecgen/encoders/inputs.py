"""Input preprocessing that several backbones share."""

from collections.abc import Sequence

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import DERIVED_LEADS, STANDARD_LEADS, derive_lead


def get_missing_leads(leads: Sequence[str]) -> list[str]:
    """Return the standard leads that are neither in `leads` nor derivable from I and II."""
    derivable = DERIVED_LEADS if {"I", "II"} <= set(leads) else {}
    return [lead for lead in STANDARD_LEADS if lead not in leads and lead not in derivable]


def to_standard_leads(signals: Array, leads: Sequence[str]) -> Array:
    """Map (..., leads, samples) to the 12 standard leads in order, with zeros for missing ones."""
    shape = (*signals.shape[:-2], len(STANDARD_LEADS), signals.shape[-1])
    standard = np.zeros(shape, signals.dtype)
    missing = get_missing_leads(leads)
    for index, lead in enumerate(STANDARD_LEADS):
        if lead in leads:
            standard[..., index, :] = signals[..., leads.index(lead), :]
        elif lead not in missing:
            standard[..., index, :] = derive_lead(lead, standard[..., 0, :], standard[..., 1, :])
    return standard


def check_duration(name: str, min_seconds: float, fs: float, samples: int) -> str | None:
    """Return an error message if the recordings are shorter than `min_seconds`, else None."""
    if samples / fs >= min_seconds:
        return None
    return (
        f"{name} needs at least {min_seconds:g} s, and {samples} samples at {fs:g} Hz "
        f"last {samples / fs:.3g} s"
    )
