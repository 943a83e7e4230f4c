"""Units of amplitude and time. Every stated voltage is read as mV."""

from pytest_ecgen.arrays import Array
from pytest_ecgen.errors import EcgenError

NORMALIZED_UNIT = "NU"
NANOVOLTS_PER_UNIT = {"V": 10**9, "mV": 10**6, "uV": 10**3, "nV": 1}

# Binary formats do not state the encoding of their text fields, which are read as Latin-1.
_MICROVOLTS = {
    spelling.casefold()
    for text in ("µV", "μV")
    for encoding in ("utf-8", "cp437", "shift_jis", "gbk")
    for spelling in (text, text.encode(encoding, "ignore").decode("latin-1"))
} - {"v"}
_UNITS_PER_SECOND = {
    spelling: count
    for count, spellings in {
        1 / 60: ("min", "minutes"),
        1: ("s", "sec", "secs", "second", "seconds"),
        10**3: ("ms", "msec", "millis", "millisecond", "milliseconds"),
        10**6: ("us", "μs", "usec", "micros", "microsecond", "microseconds"),
        10**9: ("ns", "nsec", "nanosecond", "nanoseconds"),
    }.items()
    for spelling in spellings
}
_SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "V": ("v", "volt"),
        "mV": ("mv", "millivolt"),
        "uV": ("uv", "microvolt", "mikrovolt", *_MICROVOLTS),
        "nV": ("nv", "nanovolt"),
        NORMALIZED_UNIT: ("nu", "normalised", "normalized"),
    }.items()
    for spelling in spellings
}


def find_unit(name: str) -> str | None:
    """Return the standard spelling of a unit, or None if it is neither a voltage nor NU."""
    return _SPELLINGS.get(name.strip().casefold().removesuffix("s"))


def find_time_unit(name: str) -> float | None:
    """Return how many of the unit `name` make a second, or None if it is not a unit of time."""
    return _UNITS_PER_SECOND.get(name.casefold())


def canonicalize_unit(name: object) -> str:
    if unit := find_unit(str(name)):
        return unit
    raise EcgenError(f"unknown unit {name!r}; choose from V, mV, uV, nV and NU (normalized)")


def to_millivolts(values: Array, unit: str | None) -> Array:
    """Convert in place. Integer factors keep 123 uV and 0.123 mV the same float."""
    nanovolts, per_millivolt = (
        NANOVOLTS_PER_UNIT.get(unit or "", NANOVOLTS_PER_UNIT["mV"]),
        NANOVOLTS_PER_UNIT["mV"],
    )
    if nanovolts > per_millivolt:
        values *= nanovolts // per_millivolt
    elif nanovolts < per_millivolt:
        values /= per_millivolt // nanovolts
    return values
