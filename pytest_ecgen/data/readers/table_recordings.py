"""The recordings in a table: a sample per row, or a lead or a recording per row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.column_names import is_ecg_name, is_standard_lead, is_time_name
from pytest_ecgen.data.label_names import is_id_column
from pytest_ecgen.data.label_table import make_column_names
from pytest_ecgen.data.labels import MAX_NUMERIC_CLASSES
from pytest_ecgen.data.layout import MAX_UNNAMED_LEADS
from pytest_ecgen.data.limits import validate_shape
from pytest_ecgen.data.readers import time_axis
from pytest_ecgen.data.readers.channels import Channels, find_ecg_channels
from pytest_ecgen.data.readers.column_roles import (
    Roles,
    assign_roles,
    find_class_columns,
    has_sample_rows,
    is_increasing,
)
from pytest_ecgen.data.readers.concatenation import find_common_length
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions, make_full_fetch
from pytest_ecgen.data.readers.metadata import get_stated_channels, merge_stated, parse_entry
from pytest_ecgen.data.readers.signal_table import SignalTable, split_unit
from pytest_ecgen.data.sources import to_float32
from pytest_ecgen.data.text_table import to_number
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.options import spell_option


def read_recordings(table: SignalTable, options: ReadOptions) -> FileInfo:
    """Return the table's recordings, with every column either used or listed as left out."""
    roles = assign_roles(table, options)
    if not roles.signal:
        raise EcgenError(f"holds no signals; name them with {spell_option('signal_columns', ...)}")
    reader = _TableReader(table, options, roles, used={*roles.empty, *roles.metadata})
    for column in roles.metadata:
        merge_stated(table.stated, parse_entry(table.names[column], table.get_labels(column, [0])))
    is_long = has_sample_rows(table, roles, options)
    values, headings = reader.read_sample_rows() if is_long else reader.read_recording_rows()
    values = to_float32(values)
    validate_shape(values.shape)
    names, units = get_stated_channels(table.stated, values.shape[1])
    for lead, (name, unit) in enumerate(headings):
        has_stated_name = names[lead] and not is_standard_lead(name)
        names[lead], units[lead] = names[lead] if has_stated_name else name, unit or units[lead]
    has_lead_rows = bool(roles.lead) and not is_long
    is_selected = options.signal_columns and not has_lead_rows
    indices = list(range(len(names))) if is_selected else find_ecg_channels(tuple(names))
    unused = [column for column in range(len(table.names)) if column not in reader.used]
    info = FileInfo(
        values.shape,
        make_full_fetch(lambda: values),
        table.stated.get("fs"),
        labels=reader.labels,
        notes=tuple(reader.notes),
        left_out=(*table.left_out, *map(table.describe_column, unused)),
    )
    return Channels.from_indices(names, units, indices).apply(info)


type _Headings = list[tuple[str, str]]
"""Each lead's name and unit, or "" where it is not stated."""


@dataclass
class _TableReader:
    table: SignalTable
    options: ReadOptions
    roles: Roles
    used: set[int]
    labels: Columns = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def read_sample_rows(self) -> tuple[Array, _Headings]:
        table, roles = self.table, self.roles
        rows, lead_headings = self._group_rows(self._find_repeating_ids())
        first = roles.signal[0]
        is_candidate = len(roles.signal) > 1 and not is_ecg_name(table.names[first])
        is_candidate &= not self.options.signal_columns
        if is_candidate and is_increasing(table.numbers[rows[0, 0], first]):
            roles.time.append(roles.signal.pop(0))
        headings = self._get_column_headings()
        if not self.options.signal_columns:
            indices = find_ecg_channels(tuple(name for name, _ in headings))
            roles.signal = [roles.signal[index] for index in indices]
            headings = [headings[index] for index in indices]
        values = table.get_samples(roles.signal)
        self._read_rate(rows)
        self._add_labels([*roles.id, *roles.label], rows.reshape(len(rows), -1))
        self.used.update(roles.signal)
        if not lead_headings:
            return (values.T[None] if len(rows) == 1 else values[rows[:, 0]].mT), headings
        if len(roles.signal) > 1:
            raise EcgenError(
                f"{table.describe_column(roles.lead[0])} names each row's lead, and there are "
                f"several value columns; choose one with {spell_option('signal_columns', ...)}"
            )
        return values[rows, 0], [(name, unit or headings[0][1]) for name, unit in lead_headings]

    def read_recording_rows(self) -> tuple[Array, _Headings]:
        table, roles, options = self.table, self.roles, self.options
        if not options.signal_columns:
            if roles.series:  # a column named unlike the samples is not one
                numbered = [column for columns in roles.series.values() for column in columns]
                roles.label += sorted(set(roles.signal) - set(numbered))
                roles.signal = numbered
            first = table.numbers[:, roles.signal[0]]
            if is_increasing(first) and np.diff(first).all():
                roles.index.append(roles.signal.pop(0))
        shape = len(table.numbers), len(roles.signal)
        is_one_recording = options.infer_layout(shape).axes == "lt"
        if not (options.signal_columns or options.label_columns or roles.label or roles.lead):
            for column in find_class_columns(table, roles.signal, not is_one_recording):
                roles.signal.remove(column)
                roles.label.append(column)
                self.notes.append(f"{table.describe_column(column)} read as a label, not a sample")
        if is_one_recording and roles.text[:1] == [0] and not roles.lead:
            roles.lead += [roles.text.pop(0)] * (len(set(table.texts[0])) == shape[0])
        values = table.get_samples(roles.signal)
        self.used.update(roles.signal)
        self._read_header_rate()
        rows = np.arange(shape[0])[:, None]
        headings: _Headings = []
        if roles.lead:
            grouped_rows, headings = self._group_rows(roles.id, truncates=False)
            rows = grouped_rows.mT.reshape(-1, len(headings))
        elif is_one_recording and len(roles.series) < 2:
            varies = (len(np.unique(table.get_labels(x))) > 1 for x in (*roles.id, *roles.label))
            rows = rows if any(varies) else rows.T
        self._add_labels([*roles.id, *roles.label, *roles.text], rows)
        if len(roles.series) < 2:
            return values[rows], headings
        if roles.lead or len({len(columns) for columns in roles.series.values()}) > 1:
            raise EcgenError(
                f"its samples are numbered under several names ({format_list(roles.series)}); "
                f"choose the columns with {spell_option('signal_columns', ...)}"
            )
        leads = [table.numbers[:, columns] for columns in roles.series.values()]
        return np.stack(leads, axis=1), list(map(split_unit, roles.series))

    def _get_column_headings(self) -> _Headings:
        names = [self.table.names[column] for column in self.roles.signal]
        if len(names) > 6 and names == [f"V{number + 1}" for number in range(len(names))]:
            self.notes.append(f"V1 to V{len(names)} read as R's column numbers, not chest leads")
            names = [""] * len(names)
        headings = [split_unit(name if to_number(name) is None else "") for name in names]
        units = (self.table.units[column] for column in self.roles.signal)
        return [(name, unit or x) for (name, unit), x in zip(headings, units, strict=True)]

    def _find_repeating_ids(self) -> list[int]:
        """Return the columns that separate recordings. Raise if an unnamed one may do so."""
        table, roles = self.table, self.roles
        if roles.is_id_chosen:
            return roles.id
        row_count = len(table.numbers)
        roles.id = [x for x in roles.id if 2 * len(np.unique(table.get_labels(x))) <= row_count]
        has_several_ids = any(len(np.unique(table.get_labels(x))) > 1 for x in roles.id)
        if has_several_ids or self.options.id_column == "none":
            return roles.id
        unnamed = [x for x in roles.signal if not is_standard_lead(split_unit(table.names[x])[0])]
        for column in (*roles.index, *roles.text, *roles.label, *unnamed * (len(roles.signal) > 1)):
            values = table.texts.get(column, table.numbers[:, column])
            starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
            lengths = np.diff(starts, append=row_count)
            is_id = len(starts) > 1 and lengths.min() > MAX_UNNAMED_LEADS
            if not (is_id and len(set(values[starts])) == len(starts)) or column in roles.lead:
                continue
            if column in roles.index:
                roles.id.append(column)
                break
            raise EcgenError(
                f"{table.describe_column(column)} may separate {len(starts)} recordings; pass "
                f"{spell_option('id_column', table.names[column] or column + 1)} or "
                f"{spell_option('id_column', 'none')}"
            )
        return roles.id

    def _group_rows(self, id_columns: list[int], truncates: bool = True) -> tuple[Index, _Headings]:
        """Return row indices as (recordings, leads, rows of each), and the leads' headings."""
        table, row_count = self.table, len(self.table.numbers)
        if not (id_columns or self.roles.lead):
            return np.arange(row_count)[None, None], []
        ids, id_rows = _factorize([table.get_labels(x) for x in id_columns], row_count)
        leads, lead_rows = _factorize([table.get_labels(x) for x in self.roles.lead[:1]], row_count)
        validate_shape((len(id_rows), len(lead_rows), 1))
        keys = ids * len(lead_rows) + leads
        counts = np.bincount(keys, minlength=len(id_rows) * len(lead_rows))

        def describe_group(key: int) -> str:
            return f"the recording from {table.locate_row(id_rows[key // len(lead_rows)])}"

        if not counts.min() or not (truncates or counts.min() == counts.max()):
            option = spell_option("label_columns", table.names[self.roles.lead[0]] or 1)
            raise EcgenError(
                f"{describe_group(int(counts.argmin()))} lacks rows of some leads; "
                f"if each row is a recording, pass {option}"
            )
        length = find_common_length(counts, describe_group, self.notes)
        rows = np.argsort(keys, kind="stable")[
            (counts.cumsum() - counts)[:, None] + np.arange(length)
        ]
        headings = []
        for column in self.roles.lead[:1]:
            self.used.add(column)
            is_named = table.is_text(column)
            headings = [split_unit(table.texts[column][x] if is_named else "") for x in lead_rows]
        return rows.reshape(len(id_rows), len(lead_rows), length), headings

    def _add_labels(self, columns: list[int], rows: Index) -> None:
        """Add each of `columns` that is constant in every recording's `rows`."""
        table, labels = self.table, []
        for column in columns:
            values = table.get_labels(column)[rows]
            if ((values == values[:, :1]) | (values != values)).all():
                self.used.add(column)
                labels.append((column, values[:, 0]))
        unnamed = []
        for column, values in labels:
            name, is_numbered = table.names[column], to_number(table.names[column]) is not None
            is_numbered |= not name or name.rstrip("0123456789_.") in self.roles.series
            max_class_count = 2 if values.dtype.kind == "U" else MAX_NUMERIC_CLASSES
            is_unique = len(np.unique(values)) == len(values) > max_class_count
            if column in self.roles.id:
                self.labels[name if is_id_column(name) else "id"] = values
            elif not is_numbered:
                self.labels[name] = values
            elif is_unique and not self.options.label_columns:
                self.labels["id"] = values
            else:
                unnamed.append(values)
        self.labels |= zip(make_column_names(len(unnamed)), unnamed, strict=True)

    def _read_rate(self, rows: Index) -> None:
        """State the rate of the first time column that gives one."""
        table = self.table
        for column in self.roles.time:
            name = f"{table.names[column]} {table.units[column]}"
            times, unit = table.numbers[:, column], time_axis.find_unit_in_name(name)
            if column in table.texts and np.isnan(times).mean() > 0.5:
                times, unit = time_axis.parse_times(table.texts[column]), 1
                if np.isnan(times).all():
                    continue
            elif column in table.texts:
                table.get_samples([column])
            try:
                steps = [
                    time_axis.measure_step(times[x], lambda i, x=x: table.locate_row(x[i]))  # type: ignore[misc]
                    for x in rows[:, 0]
                ]
            except EcgenError as error:
                if self.options.signal_columns:
                    continue
                raise EcgenError(
                    f"{error}. Separate recordings with {spell_option('id_column', ...)}, or "
                    f"ignore uneven times by naming {spell_option('signal_columns', ...)}"
                ) from None
            if not (step := steps[0]) or rows.shape[2] <= MAX_UNNAMED_LEADS:
                continue
            may_infer = is_time_name(name) and not (self.options.has_fs or "fs" in table.stated)
            inferred = unit or time_axis.infer_time_unit(step, times[rows[0, 0, 0]], may_infer)
            if inferred is None:
                continue
            for each in filter(None, {min(filter(None, steps)), max(filter(None, steps))}):
                merge_stated(table.stated, {"fs": time_axis.to_rate(each, inferred)})
            if not unit and inferred > 1:
                self.notes.append(
                    f"{table.describe_column(column)} states no unit, and is read as "
                    f"{table.stated['fs']:g} Hz ({spell_option('fs')})"
                )
            self.used.add(column)
            return
        for column in set(self.roles.index) - set(self.roles.id):
            counter = table.numbers[rows, column]
            if (np.diff(counter) < 0).any() and not self.options.id_column:
                raise EcgenError(
                    f"{table.describe_column(column)} restarts, as in several recordings; add a "
                    f"column of ids, or pass {spell_option('id_column', 'none')}"
                )

    def _read_header_rate(self) -> None:
        """State the rate of a header that gives the time of each column."""
        table, columns = self.table, self.roles.signal
        cells, unit = [table.names[x] for x in columns], time_axis.find_unit_in_name(table.names[0])
        if not cells[0] or len(self.roles.series) > 1:
            return
        if to_number(cells[0]) is None:
            times, unit = time_axis.parse_times(cells), 1
        else:
            times = np.array(list(map(to_number, cells)), float)
        if not is_increasing(times):
            return
        step = time_axis.measure_step(times, lambda index: table.describe_column(columns[index]))
        if step and (unit := unit or time_axis.infer_time_unit(step, times[0], False)):
            merge_stated(table.stated, {"fs": time_axis.to_rate(step, unit)})


def _factorize(columns: Sequence[Array], row_count: int) -> tuple[Index, Index]:
    """Number the distinct rows of `columns` in order of appearance, and return each one's first."""
    keys: Any = np.zeros(row_count, np.intp)
    for column in columns:
        keys = np.unique(
            keys * row_count + np.unique(column, return_inverse=True)[1], return_inverse=True
        )[1]
    first_rows = np.unique(keys, return_index=True)[1]
    return np.argsort(np.argsort(first_rows))[keys], np.sort(first_rows)
