"""Lead names and the linear identities between the limb leads."""

import re
from collections.abc import Iterable
from functools import lru_cache

from pytest_ecgen.arrays import Array
from pytest_ecgen.errors import EcgenError

LIMB_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF")
CHEST_LEADS = ("V1", "V2", "V3", "V4", "V5", "V6")
STANDARD_LEADS = LIMB_LEADS + CHEST_LEADS
INDEPENDENT_LEADS = ("I", "II", *CHEST_LEADS)

DERIVED_LEADS = {"III": (-1.0, 1.0), "aVR": (-0.5, -0.5), "aVL": (1.0, -0.5), "aVF": (-0.5, 1.0)}
"""Each derived limb lead's weights on leads I and II."""

_SPELLINGS = {lead.upper(): lead for lead in STANDARD_LEADS} | {
    prefix + lead: lead for prefix in ("D", "ML") for lead in ("I", "II", "III")
}


@lru_cache(maxsize=1024)
def canonicalize_lead(name: str) -> str:
    """Return the standard spelling of a lead, or any other name stripped."""
    # A hyphen only joins a prefix or a number: "-aVR" is inverted, and "I-II" is not "III".
    stripped = re.sub(
        r"^\s*((LEAD|ECG|EKG|MDC)(-|\s+-\s+|[\s_]*))+|(?<=[VLDA])[\s_]|(?<=V)-(?=\d)|\s+$",
        "",
        name.upper(),
    )
    return _SPELLINGS.get(stripped, name.strip())


def get_lead_key(name: str) -> str:
    """Return a key that is equal for all spellings of a lead."""
    return canonicalize_lead(name).casefold()


def split_leads(names: str | Iterable[object]) -> list[str]:
    """Return a list of names from a sequence or a string such as "I,II,V1"."""
    return [str(name).strip() for name in (names.split(",") if isinstance(names, str) else names)]


def canonicalize_leads(names: str | Iterable[object]) -> list[str]:
    """Return the standard spellings. Raise for an empty or duplicate name."""
    leads = [canonicalize_lead(name) for name in split_leads(names)]
    keys = [lead.casefold() for lead in leads]
    if "" in keys:
        raise EcgenError(f"lead {keys.index('') + 1} has an empty name")
    for lead, key in zip(leads, keys, strict=True):
        if keys.count(key) > 1:
            raise EcgenError(f"lead {lead} is named twice")
    return leads


def sort_leads(names: Iterable[str]) -> list[str]:
    """Sort the standard leads first, in standard order, and keep the order of the others."""
    ranks = {lead: index for index, lead in enumerate(STANDARD_LEADS)}
    return sorted(names, key=lambda name: ranks.get(name, len(ranks)))


def get_default_leads(lead_count: int) -> tuple[str, ...]:
    names_by_count = {12: STANDARD_LEADS, 8: INDEPENDENT_LEADS}
    return names_by_count.get(lead_count) or tuple(
        f"ch{number}" for number in range(1, lead_count + 1)
    )


def derive_lead(name: str, lead_i: Array, lead_ii: Array) -> Array:
    """Compute III, aVR, aVL or aVF from leads I and II."""
    weight_i, weight_ii = DERIVED_LEADS[name]
    return weight_i * lead_i + weight_ii * lead_ii
