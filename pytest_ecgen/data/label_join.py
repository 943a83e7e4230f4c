"""The join of a label table with a set's recordings, by id or by file name."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Columns, Index
from pytest_ecgen.data.column_names import resolve_columns
from pytest_ecgen.data.label_names import find_column, is_id_column, is_index_column, split_words
from pytest_ecgen.data.labels import canonicalize_value, read_labels, require_row_count
from pytest_ecgen.data.left_out import format_left_out
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.options import spell_option

_FILE_SUFFIX = re.compile(r"\.(?=\d*[a-z])[a-z\d]+$")


def attach_labels(
    source: Any,
    stored: Columns,
    row_count: int,
    files: Sequence[Path] = (),
    id_column: str | None = None,
) -> tuple[Columns, tuple[str, ...]]:
    """Return the labels in `source` in the set's order, and notes.

    Args:
        source: A path, an array, a mapping or a DataFrame.
        stored: The set's own labels. Only its ids are kept.
        files: The file of each recording, if each has its own.
        id_column: The column of `source` to join on, or "none" to match rows by position.
    """
    table, left_out = read_labels(source)
    notes = format_left_out(left_out, "left out of the labels")
    stored_ids = {name: values for name, values in stored.items() if is_id_column(name)}
    if replaced := [name for name in stored if name not in stored_ids]:
        notes += (f"stored labels {format_list(replaced)} replaced by the given labels",)
    names = list(table)
    if id_column and not (find_column(stored, id_column) and not find_column(names, id_column)):
        names = [names[index] for index in resolve_columns("id_column", [id_column], names)]
    if match := _match_rows({x: table[x] for x in names}, stored_ids, files, bool(id_column)):
        name, rows = match
        unused_count = len(table[name]) - len(set(rows.tolist()))
        table = {column: values[rows] for column, values in table.items()}
        notes += (
            f"labels joined on {name!r}" + f"; {unused_count} rows unused" * (unused_count > 0),
        )
    elif len(files) > 1 and any(map(is_id_column, table)):
        notes += ("labels matched to the files by position",)
    require_row_count(table, row_count, source)
    return table | {x: stored_ids[x] for x in stored_ids if not find_column(table, x)}, notes


def _match_rows(
    table: Columns, stored_ids: Columns, files: Sequence[Path], is_chosen: bool
) -> tuple[str, Index] | None:
    """Return the joined column and each recording's row, or None if a side has no ids."""
    errors = []
    for name, ids, normalize, is_required in _iter_candidates(table, stored_ids, files, is_chosen):
        rows_by_key: dict[str, list[int]] = {}
        for row, value in enumerate(table[name].tolist()):
            rows_by_key.setdefault(normalize(value), []).append(row)
        matches = [rows_by_key.get(normalize(each), []) for each in ids]
        failed = [index for index, rows in enumerate(matches) if len(rows) != 1]
        if not failed:
            return name, np.array(matches).ravel()
        if is_required and list(map(normalize, table[name].tolist())) == list(map(normalize, ids)):
            return name, np.arange(len(ids))  # repeated ids, in the same order on both sides
        if is_required:
            problem = f"{len(matches[failed[0]])} rows for {str(ids[failed[0]])!r}"
            errors.append((len(failed), f"the label column {name!r} has {problem}"))
    failed_count, problem = min(errors, key=lambda error: error[0], default=(0, ""))
    # Names that only count the files, and that no id resembles, are positions.
    are_positions = failed_count == len(files) == len(next(iter(table.values()), ()))
    are_positions &= _list_numbers(files) in (
        list(range(len(files))),
        list(range(1, len(files) + 1)),
    )
    if not errors or (are_positions and not is_chosen):
        return None
    raise EcgenError(
        f"{problem}, and {failed_count} recordings in all do not have exactly one row; correct the "
        f"table, name its id column with {spell_option('id_column', ...)}, or match rows by "
        f"position with {spell_option('id_column', 'none')}"
    )


def _iter_candidates(
    table: Columns, stored_ids: Columns, files: Sequence[Path], is_chosen: bool
) -> Iterator[tuple[str, list[Any], Callable[[Any], str], bool]]:
    """Yield a column, the set's ids, their normalization, and whether a mismatch is an error."""
    id_names = [name for name in table if is_chosen or _is_recording_id(name)]
    shared = {x: name for x in stored_ids if (name := find_column(table, x)) is not None}
    own_ids = [name for name in stored_ids if _is_recording_id(name)]
    for own_name in own_ids:
        for name in id_names:
            if shared.get(own_name) == name or not shared.keys() & own_ids:
                yield name, stored_ids[own_name].tolist(), _normalize_id, True
    if files:
        # Directories can hold files of one name, so as many trailing parts as make them distinct.
        depths = range(1, len(files[0].parts) + 1)
        depth = next((x for x in depths if len({f.parts[-x:] for f in files}) == len(files)), 1)
        paths = [file.as_posix() for file in files]
        for name, values in table.items():
            is_patient_id = is_id_column(name) and not is_index_column(name)
            if name in id_names or is_patient_id or values.dtype.kind == "U":
                yield name, paths, lambda x: _normalize_id(x, depth), name in id_names
        if len(set(numbers := _list_numbers(files))) == len(files):
            for name in id_names:  # PTB-XL's 00017_hr is ecg_id 17
                yield name, numbers, _normalize_id, False
    for own_name, name in shared.items():
        if not (own_ids or is_index_column(name)):  # a table of patients
            yield name, stored_ids[own_name].tolist(), _normalize_id, True


def _list_numbers(files: Sequence[Path]) -> list[int]:
    """Return the number in each name that has exactly one."""
    digit_runs = (re.findall(r"\d+", file.stem) for file in files)
    return [int(runs[0]) for runs in digit_runs if len(runs) == 1]


def _is_recording_id(name: str) -> bool:
    is_group_id = bool(re.search("patient|subject", "".join(split_words(name))))
    return is_id_column(name) and not (is_index_column(name) or is_group_id)


def _normalize_id(value: Any, depth: int = 1) -> str:
    """Return one string for 17, 17.0, "00017" and "records\\17.csv"."""
    parts = _FILE_SUFFIX.sub("", str(value).casefold()).replace("\\", "/").split("/")
    return "/".join(map(canonicalize_value, parts[-depth:]))
