"""The role of each column of a table of signals. A column with none is left out."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.column_names import (
    get_metadata_kind,
    is_ecg_name,
    is_non_ecg_name,
    is_standard_lead,
    is_time_name,
    resolve_columns,
)
from pytest_ecgen.data.label_names import (
    find_column,
    is_id_column,
    is_index_column,
    is_label_column,
)
from pytest_ecgen.data.label_table import is_integral
from pytest_ecgen.data.labels import MAX_NUMERIC_CLASSES
from pytest_ecgen.data.layout import MAX_UNNAMED_LEADS
from pytest_ecgen.data.readers.file_info import ReadOptions
from pytest_ecgen.data.readers.signal_table import SignalTable, split_unit
from pytest_ecgen.data.readers.time_axis import parse_time
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import spell_option

_NUMBERED_NAME = re.compile(
    r"(.*?)(?:(?<=.)[\s_.\[-]*)?((?:^-)?\d+(?:\.\d+)?(?:e[-+]\d+)?)\]?(?: ?m?s)?"
)
_KAGGLE_BEAT_WIDTH = 188
"""Kaggle's MIT-BIH and PTB tables: 187 zero-padded samples, and a class that may be constant."""


@dataclass
class Roles:
    """Column indices by role."""

    signal: list[int] = field(default_factory=list)
    label: list[int] = field(default_factory=list)
    id: list[int] = field(default_factory=list)
    time: list[int] = field(default_factory=list)
    index: list[int] = field(default_factory=list)
    lead: list[int] = field(default_factory=list)
    metadata: list[int] = field(default_factory=list)
    text: list[int] = field(default_factory=list)
    """Text under a name that states no role."""
    empty: list[int] = field(default_factory=list)
    series: dict[str, list[int]] = field(default_factory=dict)
    """Signal columns that are numbered like samples, by the stem of their names."""
    is_id_chosen: bool = False


def assign_roles(table: SignalTable, options: ReadOptions) -> Roles:
    """Assign the columns that `options` name, and the others by their names and cells."""
    names, width = table.names, len(table.names)
    id_column = options.id_column
    if id_column and options.has_labels and not find_column(names, id_column):
        id_column = None  # it is a column of the label table
    short_names = [split_unit(name)[0] for name in names] if options.signal_columns else names
    references = [split_unit(x)[0] if x in names else x for x in options.signal_columns]
    roles = Roles(
        signal=resolve_columns("signal_columns", references, short_names),
        label=resolve_columns("label_columns", options.label_columns, names),
        id=resolve_columns("id_column", filter(None, [id_column]), names),
        is_id_chosen=bool(id_column),
    )
    is_chosen = {"signal": options.signal_columns, "label": options.label_columns, "id": id_column}
    chosen = {*roles.signal, *roles.label, *roles.id}
    series = _find_series(tuple(names))
    numbered = {column for columns in series.values() for column in columns}
    samples = numbered - chosen - table.texts.keys() - {0, width - 1}
    for column in sorted(set(range(width)) - chosen - samples):
        name = "" if column in numbered else names[column]
        role = "signal" if width == 1 else _infer_role(table, column, name, bool(series))
        if not is_chosen.get(role):
            getattr(roles, role).append(column)
    if not options.signal_columns:
        roles.signal = sorted([*roles.signal, *samples])
    signals = set(roles.signal)
    roles.series = {
        stem: kept for stem, x in series.items() if (kept := [c for c in x if c in signals])
    }
    return roles


@lru_cache(maxsize=4)
def _find_series(names: tuple[str, ...]) -> dict[str, list[int]]:
    """Return the columns of each long numbered sequence, in the order of their numbers."""
    groups: dict[str, list[tuple[float, int]]] = {}
    for column, name in enumerate(names if len(names) > MAX_UNNAMED_LEADS else ()):
        match = _NUMBERED_NAME.fullmatch(name)
        stem, number = (match[1], float(match[2])) if match else (name, -np.inf)
        groups.setdefault(stem, []).append((number, column))
    return {
        stem: [column for _, column in sorted(members)]
        for stem, members in groups.items()
        if len(members) > MAX_UNNAMED_LEADS and not is_label_column(stem)
    }


def _infer_role(table: SignalTable, column: int, name: str, has_series: bool) -> str:
    values, is_text = table.numbers[:, column], table.is_text(column)
    if is_ecg_name(split_unit(name)[0]) and not (is_text and has_series):
        return "signal"
    if not (name or column in table.texts) and np.isnan(values).all():
        return "empty" if column in (0, len(table.names) - 1) else "signal"
    is_discrete = column in table.texts or is_integral(values[~np.isnan(values)])
    kind = get_metadata_kind(name)
    if (kind == "lead_names" and is_discrete) or (is_text and _has_lead_names(table.texts[column])):
        return "lead"
    if is_time_name(name) or (is_text and np.isfinite(parse_time(table.texts[column][0]))):
        return "time"
    if kind and kind != "lead_names" and len(np.unique(table.get_labels(column))) == 1:
        return "metadata"
    is_saved_index = column == 0 and not table.names[0] and any(table.names) and not is_text
    if is_discrete and (is_saved_index or (is_index_column(name) and not is_text)):
        return "index"
    if is_discrete and is_id_column(name):
        return "id"
    if is_label_column(name) and (has_series or is_text or name.lower() != "y"):
        return "label"
    return "text" if is_text else "signal"


def _has_lead_names(cells: Array) -> bool:
    names = [split_unit(cell)[0] for cell in dict.fromkeys(cells[:100_000])][:MAX_UNNAMED_LEADS]
    return any(map(is_standard_lead, names)) and 2 * sum(map(is_ecg_name, names)) > len(names)


def is_increasing(values: Array) -> bool:
    """Return whether `values` are a counter or a time, which no signal or class resembles."""
    steps = np.diff(values)
    if len(values) <= MAX_UNNAMED_LEADS:
        return len(steps) > 1 and bool(steps[0] > 0 and (steps == steps[0]).all())
    return bool((steps >= 0).all() and np.count_nonzero(steps) >= MAX_UNNAMED_LEADS)


def has_sample_rows(table: SignalTable, roles: Roles, options: ReadOptions) -> bool:
    """Return whether time runs down the rows. Otherwise it runs along each row."""
    row_count, count = len(table.numbers), len(roles.signal)
    numbered = {column for columns in roles.series.values() for column in columns}
    leads = [x for x in roles.signal if x not in numbered and is_ecg_name(table.names[x])]
    if count <= MAX_UNNAMED_LEADS:
        is_long = row_count > MAX_UNNAMED_LEADS
        return is_long or bool(leads) or options.infer_layout((row_count, count)).axes == "tl"
    if options.lead_count == count or (leads and all(map(is_non_ecg_name, roles.series))):
        return True
    # A step of up to 20 can be in ms under a time's name, and up to 0.02 in seconds without one.
    max_steps = dict.fromkeys(roles.time, 20.0) | {roles.signal[0]: 0.02}
    has_time = row_count > MAX_UNNAMED_LEADS and any(
        is_increasing(table.numbers[:, column]) and np.diff(table.numbers[:, column]).max() <= step
        for column, step in max_steps.items()
    )
    if options.signal_columns or not (leads or has_time):
        return has_time
    raise EcgenError(
        f"time may run down its {row_count} rows or along its {count} columns; "
        f"name the leads or the samples with {spell_option('signal_columns', ...)}"
    )


def find_class_columns(table: SignalTable, samples: list[int], is_beat_table: bool) -> list[int]:
    """Return those of the first and last of `samples` that hold a class. Raise if it is unclear."""
    has_fractions = not is_integral(np.nan_to_num(table.numbers[:100, samples[2:-2]]))
    found, unclear = [], []
    for edge, columns in (("first", samples[:3]), ("last", samples[:-4:-1])):
        values, neighbors, inner = table.numbers[:, columns].T
        is_constant = (values == values[0]).all()
        if not is_integral(values) or not (is_beat_table or (has_fractions and not is_constant)):
            continue
        if is_constant:
            is_class = edge == "last" and len(samples) == _KAGGLE_BEAT_WIDTH
            is_unclear = not is_class and np.mean(neighbors == values) < 0.5  # else padding
            is_unclear &= has_fractions or len(values) > 2
        elif has_fractions:
            is_unclear = is_integral(neighbors) and np.ptp(neighbors) > 0
            is_class = not is_unclear
        else:
            jump, next_jump = np.abs(values - neighbors).mean(), np.abs(neighbors - inner).mean()
            is_outlier = jump > 5 * next_jump or 10 * np.ptp(values) < np.ptp(neighbors)
            has_few_values = len(np.unique(values)) <= min(MAX_NUMERIC_CLASSES, len(values) / 2)
            is_class, is_unclear = is_outlier and has_few_values, False
        found += [columns[0]] * bool(is_class)
        unclear += [(columns[0], edge, is_constant)] * bool(is_unclear)
    for column, edge, is_constant in unclear:
        if not (found and is_constant):
            raise EcgenError(
                f"{table.describe_column(column)} may hold a class or a sample; pass "
                f"{spell_option('label_columns', edge)} or {spell_option('label_columns', 'none')}"
            )
    return found
