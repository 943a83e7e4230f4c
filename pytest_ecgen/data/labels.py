"""Labels: named columns with a value for each recording."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.file_errors import wrap_file_errors
from pytest_ecgen.data.label_names import find_column, get_class_columns, is_class_name
from pytest_ecgen.data.label_table import (
    BOOLEAN_DIGITS,
    make_column_names,
    parse_column,
    read_label_table,
)
from pytest_ecgen.data.limits import MAX_METADATA_BYTES, require_max_size
from pytest_ecgen.data.npy_header import read_npy_header
from pytest_ecgen.data.ptbxl import convert_database
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError, format_list, make_unknown_name_error
from pytest_ecgen.options import spell_option

MAX_NUMERIC_CLASSES = 20
"""An integer column with more distinct values is a measurement, unless it has a class name."""
_VALUE_SEPARATOR = re.compile(r"[;|]|,(?![^(\[]*[)\]])")  # not the comma of "(40, 60]"


class LabelCountError(EcgenError):
    """The number of label rows differs from the number of recordings."""


def to_labels(labels: Any, row_count: int) -> Columns:
    """Return columns of `row_count` rows from a path, an array, a mapping or a DataFrame."""
    columns, _ = read_labels(labels)
    require_row_count(columns, row_count, labels)
    return columns


def read_labels(labels: Any) -> tuple[Columns, list[str]]:
    """Return the columns, and a description of each part that is left out."""
    if not isinstance(labels, str | PathLike):
        return convert_database({} if labels is None else _to_columns(labels))
    path = Path(labels).expanduser()
    with wrap_file_errors(labels):
        is_table = path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")
        columns, left_out = read_label_table(path) if is_table else (_read_npy(path), [])
        columns, excluded = convert_database(columns, path)
    return columns, left_out + excluded


def require_row_count(columns: Columns, row_count: int, source: Any) -> None:
    location = f" in {source}" if isinstance(source, str | PathLike) else ""
    for values in columns.values():
        if len(values) != row_count:
            raise LabelCountError(
                f"{len(values)} rows of labels{location} for {row_count} recordings; "
                "pass one row for each"
            )


def _to_columns(labels: Any) -> Columns:
    if isinstance(labels, list | tuple) and labels and isinstance(labels[0], Mapping):
        names = dict.fromkeys(name for row in labels for name in row)
        labels = {name: [row.get(name) for row in labels] for name in names}
    if hasattr(labels, "columns"):
        if isinstance(getattr(getattr(labels, "index", None), "name", None), str):
            labels = labels.reset_index(drop=labels.index.name in labels.columns)
        labels = {name: labels[name] for name in labels.columns}
    if not isinstance(labels, Mapping):
        name = getattr(labels, "name", None)
        labels = {name if isinstance(name, str) else "label": labels}
    columns: Columns = {}
    for name, values in labels.items():
        columns |= _split_columns(str(name), values)
    return columns


def _read_npy(path: Path) -> Columns:
    if path.suffix.lower() != ".npy":
        raise EcgenError("labels must be a .csv, .tsv, .txt, .xlsx or .npy file")
    with path.open("rb") as file:
        header = read_npy_header(file, path.stat().st_size)
    if header.dtype.hasobject:
        raise EcgenError("holds Python objects, which are never unpickled; save it .astype(str)")
    require_max_size(header.nbytes, MAX_METADATA_BYTES, "bytes of labels")
    return _to_columns(np.load(path, allow_pickle=False))


def _split_columns(name: str, values: Any) -> Columns:
    if isinstance(values, list | tuple) and _has_value_lists(values):
        values = np.array([_format_cell(value) for value in values])
    array = to_array(values)
    if array.dtype.names:
        return {field: _convert_dtype(field, array[field]) for field in array.dtype.names}
    if array.ndim == 1:
        return {name: _convert_dtype(name, array)}
    if array.ndim != 2:
        raise EcgenError(f"labels of shape {array.shape} are not one row for each recording")
    names = make_column_names(array.shape[1], name)
    return {name: _convert_dtype(name, column) for name, column in zip(names, array.T, strict=True)}


def _has_value_lists(rows: Sequence[Any]) -> bool:
    """Return whether `rows` list each recording's classes, rather than form a matrix."""
    lists = [row for row in rows if isinstance(row, list | tuple | set)]
    has_text = any(all(isinstance(item, str) for item in row) for row in lists)
    return has_text or len(set(map(len, lists))) > 1 or any(isinstance(x, set) for x in lists)


def _format_cell(value: Any) -> str:
    if isinstance(value, list | tuple | set | Mapping) or np.ndim(value) == 1:
        return ";".join(sorted(map(str, value)))
    return "" if value is None or str(value) in ("nan", "<NA>") else str(value)


def _convert_dtype(name: str, column: Array) -> Array:
    if column.dtype.kind == "O":
        return parse_column(name, [_format_cell(value) for value in column])
    return column.astype(str) if column.dtype.kind == "S" else column


def canonicalize_value(value: Any) -> str:
    """Return the same string for 1, 1.0, "1" and True, and "" for a missing value."""
    text = str(value).strip()
    text = BOOLEAN_DIGITS.get(text.lower(), text)
    if text.isdecimal():
        return str(int(text))
    try:
        number = float(text)
    except ValueError:
        return text
    if np.isnan(number):
        return ""
    return str(int(number)) if number.is_integer() else str(number)


def _split_choices(condition: Any) -> list[list[str]]:
    """Return the alternatives of a `where` condition, each as a list of its values."""
    choices = condition if isinstance(condition, list | tuple | set) else [condition]
    return [_VALUE_SEPARATOR.split(str(choice)) for choice in choices]


def _parse_cells(labels: Columns, name: str) -> tuple[list[set[str]], Array]:
    """Return the value set of each distinct cell of a column, and each row's cell index."""
    if (column := find_column(labels, name)) is None:
        raise make_unknown_name_error("label column", name, labels)
    cells, cell_indices = np.unique(labels[column], return_inverse=True)
    return [
        {canonicalize_value(part) for part in _VALUE_SEPARATOR.split(str(cell))} - {""}
        for cell in cells
    ], cell_indices


def select_rows(labels: Columns, where: Mapping[str, Any]) -> Array:
    """Return the mask of rows that meet every condition. A list matches any of its values."""
    if not labels:
        raise EcgenError(
            f"selecting by {format_list(where)} needs labels; pass {spell_option('labels')}"
        )
    mask = np.ones(len(next(iter(labels.values()))), dtype=bool)
    for name, value in where.items():
        value_sets, cell_indices = _parse_cells(labels, name)
        requested = [set(map(canonicalize_value, choice)) for choice in _split_choices(value)]
        mask &= np.array(
            [any(required <= cell for required in requested) for cell in value_sets], bool
        )[cell_indices]
    return mask


def get_class_masks(labels: Columns, columns: Iterable[str] | None = None) -> Columns:
    """Return a mask per class, keyed by column if it is 0/1 and otherwise "column=value"."""
    masks: Columns = {}
    for name in get_class_columns(labels) if columns is None else columns:
        value_sets, cell_indices = _parse_cells(labels, name)
        values = set().union(*value_sets)
        if values <= {"0", "1"}:
            classes = {name: "1"} if values else {}
        elif _is_categorical(name, labels[find_column(labels, name) or name], values):
            classes = {f"{name}={value}": value for value in sorted(values)}
        else:
            classes = {}
        for class_name, value in classes.items():
            masks[class_name] = np.array([value in cell for cell in value_sets])[cell_indices]
    return masks


def _is_categorical(name: str, column: Array, values: set[str]) -> bool:
    has_class_name = is_class_name(name)
    if column.dtype.kind in "iuf":
        is_integral = all(value.removeprefix("-").isdigit() for value in values)
        has_few_values = len(values) <= MAX_NUMERIC_CLASSES and len(values) < len(column)
        return is_integral and (has_few_values or has_class_name)
    is_multi_label = any(";" in cell for cell in map(str, np.unique(column)))
    is_mostly_unique = len(values) > max(MAX_NUMERIC_CLASSES, len(column) / 2)
    return (
        has_class_name or is_multi_label or not (is_mostly_unique or len(values) == len(column) > 2)
    )


def require_label_values(labels: Columns, where: Mapping[str, Any]) -> None:
    """Raise for a value in `where` that no recording has, which a list would otherwise hide."""
    for name in (name for name in where if find_column(labels, name)):
        valid_values = set().union(*_parse_cells(labels, name)[0])
        for value in chain.from_iterable(_split_choices(where[name])):
            if canonicalize_value(value) not in valid_values:
                raise make_unknown_name_error(f"value of {name}", value, sorted(valid_values))
