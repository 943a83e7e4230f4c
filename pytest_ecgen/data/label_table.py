"""Label tables in text or .xlsx, and the types of their columns."""

import re
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.label_names import get_class_columns, is_id_column, is_label_column
from pytest_ecgen.data.limits import MAX_METADATA_BYTES, require_max_size
from pytest_ecgen.data.text_table import MAX_TITLE_ROWS, MISSING_VALUES, TextTable, to_number
from pytest_ecgen.errors import EcgenError

BOOLEAN_DIGITS = {"true": "1", "false": "0"}
# Few digits before the comma: "164889003,59118001" is two diagnosis codes.
_DECIMAL_COMMA = re.compile(r"[-+]?\d{1,5},\d+([eE][-+]?\d+)?")
_NUMERIC_CODES = re.compile(r"[\d;,| ]+")
_PYTHON_COLLECTION = re.compile(r"\[[^\[\]]*\]|\{[^{}]*\}")

type Rows = list[list[str]]


def make_column_names(count: int, prefix: str = "label") -> list[str]:
    return [prefix] if count == 1 else [f"{prefix}_{column}" for column in range(count)]


def read_label_table(path: Path) -> tuple[Columns, list[str]]:
    """Return the columns, and a description of each part of the file that is left out."""
    rows, left_out = _read_sheet(path) if path.suffix.lower() == ".xlsx" else _read_text(path)
    names = rows.pop(0) if _is_header(rows) else make_column_names(len(rows[0]))
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise EcgenError(f"has {count} columns named {name!r}")
    columns = {}
    for index, name in enumerate(names):
        cells = [row[index] for row in rows]
        column = parse_column(name, cells)
        is_text = column.dtype.kind == "U"
        if name:
            columns[name] = column
            if is_text and not is_id_column(name):
                _require_consistent_type(name, cells)
        elif index == 0 and is_text and "id" not in names:  # a saved index of names
            columns["id"] = column
        elif any(cells):
            left_out.append(f"unnamed column {index + 1}")
    return columns, left_out


def _read_text(path: Path) -> tuple[Rows, list[str]]:
    table = TextTable.read(path, MAX_METADATA_BYTES)
    head = [
        [] if line.is_comment and table.width == 1 else table.split_cells(line.text)
        for line in table.head
    ]
    start = _find_first_row(head, table.width)
    frame = table.parse_rows(table.head[start], dtype=object, na_filter=False)
    rows = [[cell.strip() for cell in row] for row in frame.to_numpy().tolist()]
    rows[0][0] = rows[0][0].removeprefix("# ")  # the header of numpy.savetxt
    return rows, [f"line {line.number}" for line in table.head[:start]]


def _read_sheet(path: Path) -> tuple[Rows, list[str]]:
    import pandas as pd

    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_max_size(size, MAX_METADATA_BYTES, "unpacked bytes")
    with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it skips
        frames = pd.read_excel(path, None, header=None, dtype=str, na_filter=False)
    if not (names := [name for name, frame in frames.items() if frame.size]):
        raise EcgenError("is empty")
    cells = ([cell.strip() for cell in row] for row in frames[names[0]].to_numpy().tolist())
    numbers, rows = zip(*((n, row) for n, row in enumerate(cells, 1) if any(row)), strict=True)
    start = _find_first_row(list(rows), len(rows[0]))
    left_out = [f"row {number}" for number in numbers[:start]]
    return list(rows[start:]), left_out + [f"sheet {name!r}" for name in names[1:]]


def _find_first_row(rows: Rows, width: int) -> int:
    """Return the index of the header or the first row of values, below any title."""
    rows = rows[: MAX_TITLE_ROWS + 1]
    counts = [sum(map(bool, row)) if len(row) >= width else 0 for row in rows]
    known_counts = [sum(is_id_column(x) or is_label_column(x) for x in row[:9]) for row in rows]
    for index, (row, count) in enumerate(zip(rows, counts, strict=True)):
        names_one_column = count == width - 1 > 0 and row[0] == ""
        is_entry = any(cell.endswith(":") for cell in row[:1])
        is_entry |= width == 2 and known_counts[index] == 0 and 2 in known_counts[:10]
        if (2 * count > max(counts) or names_one_column) and not is_entry:
            return index
    return 0


def _is_header(rows: Rows) -> bool:
    first_row = rows[0]
    if len(first_row) > 2 and first_row == [str(column) for column in range(len(first_row))]:
        return True  # the default column names of pandas
    if all(to_number(cell) is not None or not cell for cell in first_row):
        return first_row[0] == ""
    return not any(
        cell and cell == row[index] for row in rows[1:] for index, cell in enumerate(first_row)
    )


def _require_consistent_type(name: str, cells: list[str]) -> None:
    """Reject rare text in a numeric column, which would make each number a class."""
    values = [cell for cell in cells if cell.lower() not in MISSING_VALUES]
    texts = [x for x in values if to_number(x) is None and not _NUMERIC_CODES.fullmatch(x)]
    if 0 < 10 * len(texts) <= len(values):
        location = f"column {name!r}, row {cells.index(texts[0]) + 1}"
        raise EcgenError(f"{location}: {texts[0][:40]!r} is not a number; correct or empty it")


def parse_column(name: str, cells: list[str]) -> Array:
    """Return integers or floats (NaN if missing) if all cells are numeric, otherwise text."""
    holds_classes = bool(get_class_columns([name]))
    has_code_lists = holds_classes and is_label_column(name)

    def parse_number(cell: str) -> float | None:
        if "," in cell and (has_code_lists or not _DECIMAL_COMMA.fullmatch(cell)):
            return None
        key = cell.lower()
        return np.nan if key in MISSING_VALUES else to_number(BOOLEAN_DIGITS.get(key, cell))

    counts = Counter(cells)
    numbers = {cell: parse_number(cell) for cell in counts}
    is_long_id = not holds_classes and any(len(cell) > 15 and cell.isdigit() for cell in counts)
    if None not in numbers.values() and not is_long_id:
        return to_integers(np.array([numbers[cell] for cell in cells], float))
    # "sr" and "SR." among "SR" are one class, but the beat symbols "a" and "A" are two.
    keys = {cell: cell.casefold().rstrip(".") if len(cell) > 1 else cell for cell in counts}
    spellings = {keys[cell]: cell for cell, _ in reversed(counts.most_common())}
    texts = {
        cell: _join_values(spellings[keys[cell]]) for cell in (counts if holds_classes else ())
    }
    return np.array([texts.get(cell, cell) for cell in cells], dtype=str)


def is_integral(numbers: Array) -> bool:
    return bool((np.abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all())


def to_integers(numbers: Array) -> Array:
    """Return `numbers` as int64 if that changes none of them."""
    return numbers.astype(np.int64) if is_integral(numbers) else numbers


def _join_values(cell: str) -> str:
    """Convert a printed list, or the keys of a printed dict, to "A;B"."""
    if not _PYTHON_COLLECTION.fullmatch(cell):
        return cell
    items = re.findall(r"""(?:'(.*?)'|"(.*?)"|([^\s,:'"]+))(?:\s*:[^,]*)?""", cell[1:-1])
    return ";".join("".join(groups) for groups in items)
