"""The roles that the name of a column, a channel or a metadata entry states."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pytest_ecgen.data.label_names import (
    find_column,
    is_id_column,
    is_label_column,
    split_words,
)
from pytest_ecgen.data.leads import STANDARD_LEADS, canonicalize_lead
from pytest_ecgen.data.units import find_time_unit
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.options import spell_option

_ECG_NAME = re.compile(
    r"E[CK]G|^(LEAD)?[\s_-]*(V\d*R?|V[XYZ]|(MCL|MV|CM|CC|CS|D)\d)$"
    r"|(?<![A-Z])(?-i:(ML)?I{1,3}|[aA][vV][RLFrlf]|V[1-6])(?![A-Z\d])",
    re.IGNORECASE,
)
_NON_ECG_WORD = re.compile(
    r"(e[eom]g|eda|edr|gsr|ppg|bvp|pcg|rsp|spo2|sao2|co2|[an]?i?bp|art|cvp|pap|acc[xyz]?|hr|rr)\d*"
    r"|(resp|breath|pleth|accel|gyro|temp|press|airflow|annot|marker|event|trigger)\w*"
    r"|rate|quality|peaks?|onsets?|offsets?|phase|status|id|label|class"
)
_TIME_WORDS = {"time", "timestamp", "timestamps", "times", "datetime", "elapsed", "clock"}
_TIME_WORDS |= {"zeit", "temps", "tiempo", "tempo"}
_METADATA_NAMES = {
    "fs": r"(curr|ecg|signal)?(fs|sr|sfreq|srate|hz"
    r"|(samp|sample|sampling)?(rate|freq|frequency)|samplespersecond)(in)?(hz)?",
    "period": r"(dt|(sample|sampling)(interval|period))(in)?(m?s|sec)?",
    "lead_names": r"(lead|channel)s?|(lead|channel|ch|sig|signal)(names?|order)",
    "units": r"(ecg|signal|sig|amplitude|voltage|physical)?units?",
}


def is_standard_lead(name: str) -> bool:
    return canonicalize_lead(name) in STANDARD_LEADS


def is_non_ecg_name(name: str) -> bool:
    """Return whether `name` states another quantity, such as "EEG C3" or "ECG_Rate"."""
    return any(map(_NON_ECG_WORD.fullmatch, {*split_words(name), name.lower()} - {"temps"}))


def is_ecg_name(name: str) -> bool:
    return is_standard_lead(name) or bool(_ECG_NAME.search(name) and not is_non_ecg_name(name))


def is_time_name(name: str) -> bool:
    words = split_words(name)
    is_unit = (word in ("t", "in") or find_time_unit(word) for word in words)
    return bool(_TIME_WORDS & set(words) or (words and all(is_unit)))


def get_metadata_kind(name: str) -> str | None:
    """Return which of "fs", "period", "lead_names" and "units" an entry called `name` states."""
    key = "".join(split_words(name))
    return next((kind for kind, names in _METADATA_NAMES.items() if re.fullmatch(names, key)), None)


def is_column_name(line: str) -> bool:
    """Return whether a line of one cell names a lead or a label, rather than being a title."""
    return is_standard_lead(line) or (len(line.split()) == 1 and is_label_column(line))


@lru_cache(maxsize=1024)
def is_known_column(name: str) -> bool:
    return is_ecg_name(name) or is_time_name(name) or is_id_column(name) or is_label_column(name)


def resolve_columns(option: str, references: Iterable[str], names: Sequence[str]) -> list[int]:
    """Return the indices of columns given by name, number from 1, "first", "last" or "A..B"."""

    def find_index(reference: str) -> int:
        if (name := find_column(names, reference)) is not None:
            return list(names).index(name)
        number = {"first": "1", "last": str(len(names))}.get(reference.lower(), reference)
        if number.isdecimal() and 1 <= int(number) <= len(names):
            return int(number) - 1
        choices = f"{format_list(filter(None, names), 12)}, or " if any(names) else ""
        raise EcgenError(
            f"has no column {reference!r} for {spell_option(option)}; "
            f"choose from {choices}1 to {len(names)}"
        )

    indices: list[int] = []
    for reference in references:
        first, separator, last = reference.partition("..")
        if separator and reference not in names:
            indices += range(find_index(first), find_index(last) + 1)
        elif reference.lower() != "none":
            indices.append(find_index(reference))
    return list(dict.fromkeys(indices))
