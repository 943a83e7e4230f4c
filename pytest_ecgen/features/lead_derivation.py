"""Linear dependencies between the limb leads, and electrode swaps."""

from collections.abc import Sequence

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import DERIVED_LEADS, derive_lead


def get_derivable_leads(leads: Sequence[str]) -> list[str]:
    """Return the leads that can be derived from I and II, if both are present."""
    return [lead for lead in leads if lead in DERIVED_LEADS] if {"I", "II"} <= set(leads) else []


def get_independent_leads(leads: Sequence[str]) -> list[int]:
    """Return the indices of the leads that cannot be derived from others."""
    derivable = get_derivable_leads(leads)
    return [index for index, lead in enumerate(leads) if lead not in derivable]


def compute_limb_residuals(signals: Array, leads: Sequence[str]) -> dict[str, Array]:
    """Return each derivable lead of (recordings, leads, samples) minus its derived value."""
    by_name = dict(zip(leads, signals.swapaxes(0, 1), strict=True))
    return {
        name: by_name[name] - derive_lead(name, by_name["I"], by_name["II"])
        for name in get_derivable_leads(leads)
    }


def rederive_limb_leads(signals: Array, leads: Sequence[str]) -> Array:
    """Return a copy of (leads, samples) with the derivable leads recomputed from I and II."""
    signals = signals.copy()
    for lead in get_derivable_leads(leads):
        limbs = signals[[leads.index("I"), leads.index("II")]]
        signals[leads.index(lead)] = derive_lead(lead, *limbs)
    return signals


def swap_arm_electrodes(signals: Array, leads: Sequence[str]) -> Array:
    """Return (leads, samples) as recorded with the two arm electrodes swapped."""
    i, ii = leads.index("I"), leads.index("II")
    swapped = signals.copy()
    swapped[i], swapped[ii] = -signals[i], signals[ii] - signals[i]
    return rederive_limb_leads(swapped, leads)
