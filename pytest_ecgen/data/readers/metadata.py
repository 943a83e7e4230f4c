"""Parsing of the metadata that a file states, and its merging with the caller's."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_ecgen.data.column_names import get_metadata_kind, is_standard_lead
from pytest_ecgen.data.ecg_set import validate_fs
from pytest_ecgen.data.leads import get_lead_key, split_leads
from pytest_ecgen.data.readers.file_info import FileInfo
from pytest_ecgen.data.readers.time_axis import (
    find_unit_in_name,
    infer_time_unit,
    parse_time,
    to_rate,
)
from pytest_ecgen.data.text_table import to_number
from pytest_ecgen.data.transforms import is_same_rate
from pytest_ecgen.data.units import canonicalize_unit
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.options import spell_option

_OPTION_NAMES = {"fs": "fs", "lead_names": "leads", "units": "units"}
_RATE = re.compile(r"(\d[\d.,]*(?:e\+?\d+)?)\s*(k?)(hz|hertz|sps|samples.*|1?/s)?", re.IGNORECASE)


def parse_entry(name: str, value: Any) -> dict[str, Any]:
    """Return what the metadata entry `name` states, as "fs", "lead_names" or "units".

    Leads and units are lists. The result is empty for another name or an unusable value.
    """
    if (kind := get_metadata_kind(name)) is None:
        return {}
    array = np.asarray(value)
    if array.ndim > 1 and (array == array[0]).all():  # repeated for each recording
        array = array[0]
    items = (np.asarray(item).item() for item in array.ravel())
    texts = [x.decode("latin-1") if isinstance(x, bytes) else str(x) for x in items]
    if kind in ("fs", "period"):
        rates = {_parse_rate(kind, name, text.strip()) for text in set(texts)}
        if len(rates) > 1:
            raise EcgenError(f"{name!r} states {len(rates)} rates; expected one")
        return {"fs": rate} if (rate := next(iter(rates), None)) else {}
    parts = [x.strip(" '\"[]\0") for text in texts for x in re.split(r"[,;|\t]", text)]
    if len(parts) == 1 and all(map(is_standard_lead, parts[0].split())):
        parts = parts[0].split()
    if not any(parts) or array.dtype.kind in "iufb":
        return {}
    return {kind: parts[:1] if kind == "units" and len(set(parts)) == 1 else parts}


def _parse_rate(kind: str, name: str, text: str) -> float | None:
    if kind == "period":
        number = to_number(text)
        step = parse_time(text) if number is None else number
        unit = 1 if number is None else find_unit_in_name(name) or infer_time_unit(step, 0, False)
        return to_rate(step, unit) if unit and step > 0 else None
    match = _RATE.fullmatch(text)
    if not match or (rate := to_number(match[1])) is None:
        return None
    has_thousands_separator = re.fullmatch(r"\d\d?[.,]\d{3}", match[1]) and rate < 20
    return validate_fs(round(rate * 1000, 6) if match[2] or has_thousands_separator else rate)


def merge_stated(stated: dict[str, Any], entry: Mapping[str, Any]) -> None:
    """Add `entry` to what a file has `stated`. Raise if the file contradicts itself."""
    for name, value in entry.items():
        previous = stated.setdefault(name, value)
        # A rate that was measured on rounded times is less exact than a stated one.
        is_same = abs(previous - value) < 0.01 * value if name == "fs" else previous == value
        if not is_same:
            raise EcgenError(f"states {name} twice, as {previous} and {value}; correct the file")


def get_stated_channels(stated: Mapping[str, Any], count: int) -> tuple[list[str], list[str]]:
    """Return the name and the unit of each of `count` channels, or "" where it is not stated."""
    names, units = stated.get("lead_names", [""] * count), stated.get("units", [""])
    units = units * count if len(units) == 1 else units
    for values, verb in ((names, "names"), (units, "states the units of")):
        if len(values) != count:
            raise EcgenError(f"has {count} leads, but {verb} {len(values)}")
    return list(names), list(units)


def spell_per_set_option(name: str) -> str:
    """Return how the current caller restricts option `name` to one set."""
    if spell_option(name).startswith("--"):
        return "a prefix: real=... or synth=..."
    return " or ".join(spell_option(name, ..., set_name) for set_name in ("real", "synth"))


def _validate_metadata(metadata: Mapping[str, Any]) -> dict[str, Any]:
    validators = {"fs": validate_fs, "lead_names": split_leads, "units": canonicalize_unit}
    return {
        name: validate(metadata[name])
        for name, validate in validators.items()
        if metadata.get(name) is not None
    }


def _is_equivalent(name: str, first: Any, second: Any) -> bool:
    if name == "lead_names":
        return list(map(get_lead_key, first)) == list(map(get_lead_key, second))
    return is_same_rate(first, second) if name == "fs" else first == second


def _format_value(name: str, value: Any) -> str:
    if name == "lead_names":
        return f"leads {format_list(value, 12)}"
    return f"{value:g} Hz" if name == "fs" else value


def apply_metadata(
    info: FileInfo, metadata: Mapping[str, Any], source_name: str | None = None
) -> FileInfo:
    """Apply one set's metadata. Raise on a conflict, except to rename nonstandard leads."""
    overrides, notes = _validate_metadata(metadata), info.notes
    for name, value in overrides.items():
        stated = getattr(info, name)
        if stated is None or _is_equivalent(name, stated, value):
            continue
        if name != "lead_names" or any(map(is_standard_lead, stated)):
            origin = source_name or spell_option(_OPTION_NAMES[name])
            raise EcgenError(
                f"the recordings state {_format_value(name, stated)}, but {origin} "
                f"says {_format_value(name, value)}; remove it, or correct the files"
            )
        notes += (f"{_format_value(name, stated)} renamed to {format_list(value, 12)}",)
    return replace(info, **overrides, notes=notes)


def apply_defaults(info: FileInfo, defaults: Mapping[str, Any]) -> FileInfo:
    """Apply `defaults` to the metadata that the file does not state."""
    applied, notes = {}, info.notes
    for name, value in _validate_metadata(defaults).items():
        stated = getattr(info, name)
        if stated is None:
            applied[name] = value
        elif not _is_equivalent(name, stated, value):
            option = spell_option(_OPTION_NAMES[name])
            notes += (f"keeps its stated {_format_value(name, stated)} over {option}",)
    if "lead_names" in applied and len(applied["lead_names"]) != info.shape[1]:
        raise EcgenError(
            f"has {info.shape[1]} leads, but {spell_option('leads')} names "
            f"{len(applied['lead_names'])} for every set; say which set it is for with "
            f"{spell_per_set_option('leads')}"
        )
    return replace(info, **applied, notes=notes)
