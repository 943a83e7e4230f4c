"""Signals as text: the header rows, the metadata above them, and the numbers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.column_names import is_ecg_name, is_known_column, is_standard_lead
from pytest_ecgen.data.layout import MAX_UNNAMED_LEADS
from pytest_ecgen.data.limits import MAX_TEXT_BYTES
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions
from pytest_ecgen.data.readers.metadata import merge_stated, parse_entry
from pytest_ecgen.data.readers.signal_table import SignalTable, convert_frame
from pytest_ecgen.data.readers.table_recordings import read_recordings
from pytest_ecgen.data.text_table import (
    HEAD_LINE_COUNT,
    MAX_TITLE_ROWS,
    MISSING_VALUES,
    Line,
    TextTable,
    to_number,
)
from pytest_ecgen.data.units import find_time_unit, find_unit
from pytest_ecgen.errors import EcgenError

_MAX_SAMPLED_CELLS = 40
_ASSIGNMENT = re.compile(
    r"([^\W\d][^,;\t|:=]*)[:=][\s,;]*(.*?)(?=(?:[,;\t|]\s*[^\W\d][\w ]*|\s+[^\W\d]\w*)[:=]|$)"
)
_KEY_AND_VALUE = re.compile(r"([^,;\t|]+)[,;\t|]+(.*)|(\D+)\s(\d.*)")
_FILTER_KEY = re.compile(r"filt|pass|notch|mains|line|band|cut|\b[hl]pf?\b", re.IGNORECASE)


def open_text(path: Path, options: ReadOptions) -> FileInfo:
    text = TextTable.read(path, MAX_TEXT_BYTES)
    start = _find_first_data_row(text)
    first_line = text.head[start]
    stated: dict[str, Any] = {}
    names, units, left_out = _parse_preamble(text, start, stated)
    numbers, texts = _parse_numbers(text, first_line)
    locate = partial(_locate_row, text, first_line)
    table = SignalTable(names, units, numbers, texts, locate, stated, left_out)
    return read_recordings(table, options)


def _locate_row(text: TextTable, first_line: Line, row: int) -> str:
    return f"line {text.get_line_number(first_line, row)}"


def _parse_numbers(text: TextTable, start: Line) -> tuple[Array, dict[int, Array]]:
    has_decimal_commas = text.delimiter != "," and "," in start.text + text.head[-1].text
    decimal = "," if has_decimal_commas else "."
    with suppress(ValueError):  # a table of plain numbers needs no type inference
        if len(text.head) < min(text.width, HEAD_LINE_COUNT):  # pandas is slow per column
            lines, delimiter = text.text[start.offset :].split("\n"), text.delimiter.strip(" ")
            numbers = np.loadtxt(lines, delimiter=delimiter or None, comments=None, ndmin=2)
        else:
            numbers = text.parse_rows(
                start, dtype=float, na_filter=False, decimal=decimal
            ).to_numpy()
        if np.abs(numbers).max() < 2**53:
            return numbers, {}
    return convert_frame(
        text.parse_rows(start, decimal=decimal, na_values=["", "nan", "NaN", "NA"])
    )


def _find_first_data_row(text: TextTable) -> int:
    """Accept a mostly numeric row, so that a corrupt first row is an error and not a title."""

    def parse_cells(line: Line) -> list[float | None]:
        cells = text.split_cells(line.text[:2000])[:_MAX_SAMPLED_CELLS]
        cells = [cell if to_number(cell) is not None else cell.strip("()-") for cell in cells]
        return [np.nan if cell.lower() in MISSING_VALUES else to_number(cell) for cell in cells]

    typical_row = max(map(parse_cells, text.head[-2:]), key=lambda row: len(row) - row.count(None))
    for index, line in enumerate(text.head[: MAX_TITLE_ROWS + 1]):
        row = parse_cells(line)
        cells = [x for x, typical in zip(row, typical_row, strict=False) if typical is not None]
        text_count = cells.count(None)
        numbers = [x for x in cells if x is not None and not np.isnan(x)]
        starts_like_data = (row[0] is None) == (typical_row[0] is None)
        is_data = len(numbers) > max(text_count, 1) or (
            starts_like_data
            and len(numbers) >= text_count
            and (row[0] is not None or (len(row) == len(typical_row) and len(numbers) > 0))
        )
        if cells and is_data and not (line.is_comment or _is_numeric_header(numbers, text, index)):
            return index
    raise EcgenError("holds no rows of numbers")


def _is_numeric_header(numbers: list[float], text: TextTable, index: int) -> bool:
    """Return whether a row counts its columns, or gives the time of each."""
    steps = np.diff(numbers)
    if len(numbers) > MAX_UNNAMED_LEADS:
        return bool(steps.min() > 0 and steps.max() <= 1.5 * steps.min())
    if not len(steps) or (steps != 1).any():
        return text.split_cells(text.head[index].text) == ["", "0"]  # a saved pandas.Series
    if len(numbers) > 5:
        return numbers[0] in (0, 1)
    # So few numbers can also be samples, or a counter and a sample.
    row, *next_rows = (text.split_cells(line.text) for line in text.head[index:][:3])
    starts_counter = row[0] == "0" and [cells[0] for cells in next_rows] == ["1", "2"]
    return index == 0 and "0" in row[:2] and numbers[0] == 0 and not starts_counter


def _parse_preamble(
    text: TextTable, start: int, stated: dict[str, Any]
) -> tuple[list[str], list[str], list[str]]:
    """Return each column's name and unit, and the unused lines. Add metadata to `stated`."""
    rows: dict[Line, list[str]] = {}
    unused: dict[Line, list[str]] = {}
    for line in text.head[:start]:
        cells = _split_header(text, line, text.head[start])
        entries = list(_iter_entries(re.sub("[{}\"']", "", line.text[:1000]).strip("#%\t;,| ")))
        is_title = text.width > 2 and sum(map(bool, cells)) == 1
        is_entry = bool(entries) and bool(
            (text.width == 1 and re.search(r"[,;\t|:=]", line.text))
            or (_ASSIGNMENT.match(cells[0]) and parse_entry(*entries[0]))
        )
        is_header = len(cells) == text.width and not (is_title or is_entry)
        parsed = [_parse_line_entry(key, value, is_header) for key, value in entries]
        for entry in parsed:
            merge_stated(stated, entry)
        if is_header and not any(parsed):
            rows[line] = cells
        elif not (parsed and all(parsed)):
            unused[line] = [key for (key, _), x in zip(entries, parsed, strict=True) if not x]
    names, units = [""] * text.width, [""] * text.width
    if rows:
        header = max(reversed(rows), key=lambda line: sum(map(is_known_column, rows[line][:40])))
        names = rows.pop(header)
        if text.width <= MAX_UNNAMED_LEADS and all(map(str.isdecimal, names)):
            unused[header] = []
    for line, cells in rows.items():
        cells = [cell.strip("()[]") for cell in cells]
        if not any(units) and any(find_unit(cell) or find_time_unit(cell) for cell in cells):
            units = cells
        else:
            unused[line] = []
    # A title can be a patient's name, so only a list of entries shows its keys.
    shows_keys = sum(map(bool, unused.values())) + len(stated) > 1
    left_out = [
        f"line {line.number}" + f" ({', '.join(keys)[:40]})" * (shows_keys and bool(keys))
        for line, keys in sorted(unused.items())
    ]
    return names, units, left_out


def _split_header(text: TextTable, line: Line, first_row: Line) -> list[str]:
    cells = text.split_cells(line.text.lstrip("#% ") if line.is_comment else line.text)
    if line.is_comment and len(cells) == 1 < text.width:  # a comment with another delimiter
        cells = re.split(r"\s*[,;]\s*|\s+", cells[0])
    if not any(cells[text.width :]):
        cells = cells[: text.width]
    if len(cells) == text.width - 1 and first_row.text.endswith(text.delimiter):
        cells = [*cells, ""]
    elif len(cells) == text.width - 1 and first_row.text.startswith('"1"'):  # R's row names
        cells = ["", *cells]
    is_entry = bool(_ASSIGNMENT.search(cells[0]) or parse_entry(cells[0], cells[1:]))
    if len(cells) != text.width and not is_entry and sum(map(is_standard_lead, cells)) > 1:
        raise EcgenError(f"its header has {len(cells)} names, and its rows {text.width} values")
    return cells


def _iter_entries(text: str) -> Iterator[tuple[str, str]]:
    """Yield the keys and values of "fs=500, unit: mV" or of "Sample Rate,512 hertz"."""
    if _ASSIGNMENT.match(text):
        pairs = _ASSIGNMENT.findall(text)
    else:
        match = _KEY_AND_VALUE.fullmatch(text)
        pairs = [(match[1] or match[3], match[2] or match[4] or "")] if match else []
    return ((key.strip(), value.strip()) for key, value in pairs)


def _parse_line_entry(key: str, value: str, is_header: bool) -> dict[str, Any]:
    """Return what an entry states. A key in another language is known by its value."""
    entry = parse_entry(key, value)
    if "lead_names" in entry and (is_header or not any(map(is_ecg_name, entry["lead_names"]))):
        return entry if re.fullmatch(r"Lead \w+", value) else {}
    if "units" in entry and is_header and len(entry["units"]) > 1:
        return {}
    if entry or is_header or _FILTER_KEY.search(key):
        return entry
    if value.startswith(key) and is_standard_lead(lead := value.removeprefix(key).strip()):
        return {"lead_names": [lead]}
    if re.search(r"h(ert)?z$", value, re.IGNORECASE) and (entry := parse_entry("fs", value)):
        return entry if entry["fs"] >= 100 else {}
    return {"units": [value]} if len(value) > 1 and find_unit(value) else {}
