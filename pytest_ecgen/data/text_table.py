"""Delimited text, for signals and labels alike: its delimiter, its first lines and its cells."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pytest_ecgen.data.column_names import is_column_name
from pytest_ecgen.data.label_names import is_id_column
from pytest_ecgen.data.limits import require_max_size
from pytest_ecgen.errors import EcgenError

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_TITLE_ROWS = 40
MISSING_VALUES = {"", "na", "n/a", "#n/a", "nan", "null"}
HEAD_LINE_COUNT = 200
_NO_DELIMITER = "\x1f"
_EMPTY_ROW = re.compile(r'\n(?!""\n)[\t;,| "\x1a]+(?=\n)')  # a lone "" is one empty cell
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
_NUMBER = r"[-+]?[\d.]+(?:,\d+)?(?:[eE][-+]?\d+)?"
_SPACED_NUMBERS = re.compile(rf"\s*([^\s,;|]+ +)?{_NUMBER} +{_NUMBER}(\s|$)")
_DECIMAL_COMMA = re.compile(r"\s*-?\d+(,\d+([eE][-+]?\d+)?)?\s*")
_NOT_TWO_INTEGERS = re.compile(r"\s*-0,|.*,0\d")


class Line(NamedTuple):
    number: int
    offset: int
    text: str

    @property
    def is_comment(self) -> bool:
        return bool(_COMMENT.match(self.text))


def read_text(path: Path, max_bytes: int) -> str:
    from bs4 import UnicodeDammit

    require_max_size(path.stat().st_size, max_bytes, "bytes of text")
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise EcgenError("holds NUL characters, and is not plain text; save it as UTF-8")
    return text


def to_number(cell: str) -> float | None:
    """Parse a number with a decimal point or a decimal comma. Return None for other text."""
    try:
        return None if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return None


@dataclass(frozen=True)
class TextTable:
    text: str
    head: list[Line]
    """The first non-empty lines, which include any title and header."""
    delimiter: str
    """A space stands for any whitespace."""
    width: int

    @classmethod
    def read(cls, path: Path, max_bytes: int) -> TextTable:
        text = unicodedata.normalize("NFKC", read_text(path, max_bytes)).replace("−", "-")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = _EMPTY_ROW.sub("\n", f"\n{text}\n")
        if not (head := list(islice(_iter_lines(text), HEAD_LINE_COUNT))):
            raise EcgenError("is empty")
        lines = [line.text for line in head if not line.is_comment] or [""]
        return cls(text, head, *_detect_delimiter(lines))

    def split_cells(self, text: str) -> list[str]:
        if self.delimiter == " " or '"' not in text:
            cells = text.split(self.delimiter.strip(" ") or None)
        else:
            cells = next(csv.reader([text], delimiter=self.delimiter, skipinitialspace=True))
        return [cell.strip().strip("\"'") for cell in cells]

    def parse_rows(self, start: Line, **keywords: Any) -> DataFrame:
        """Return the rows from `start` on. `keywords` are those of `pandas.read_csv`."""
        import pandas as pd

        body = self.text[start.offset :]
        try:
            frame = pd.read_csv(
                io.BytesIO(body.encode()),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                header=None,
                skipinitialspace=True,
                keep_default_na=False,
                low_memory=False,
                **keywords,
            )
        except pd.errors.ParserError:
            self._require_equal_widths(start)
            raise
        # With dtype=float an empty cell is an error, and so is a short row.
        may_be_padded = keywords.get("dtype") is not float
        is_irregular = may_be_padded and body.count(self.delimiter) != len(frame) * (self.width - 1)
        if frame.shape[1] != self.width or is_irregular:
            self._require_equal_widths(start)  # pandas pads a short row silently
        return frame

    def get_line_number(self, start: Line, row: int) -> int:
        return next(islice(self._iter_widths(start), row, None))[0]

    def _iter_widths(self, start: Line) -> Iterator[tuple[int, int]]:
        """Yield each row's line number and cell count."""
        lines = self.text[start.offset :].split("\n")
        if self.delimiter == " ":
            lines = [" ".join(line.split()) for line in lines]
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        return ((start.number + reader.line_num - 1, len(row)) for row in reader if row)

    def _require_equal_widths(self, start: Line) -> None:
        for number, width in self._iter_widths(start):
            if width != self.width:
                raise EcgenError(f"line {number} has {width} values, and others have {self.width}")


def _iter_lines(text: str) -> Iterator[Line]:
    for number, match in enumerate(re.finditer(r"(.*)\n", text)):
        if match[1]:
            yield Line(number, match.start(), match[1])


def _detect_delimiter(lines: list[str]) -> tuple[str, int]:
    """Return the delimiter that gives the most `lines` one width, and that width."""
    unquoted = [re.sub(r'"[^"]*"', "0", line) if '"' in line else line for line in lines]
    middle = len(lines) // 2
    best_count, best = 0, (_NO_DELIMITER, 1)
    for delimiter in "\t;| ,":
        if delimiter == " " and _SPACED_NUMBERS.match(unquoted[middle]):
            widths = [len(line.split()) for line in unquoted]
        elif delimiter != " " and any(delimiter in line for line in unquoted[middle:][:3]):
            widths = [line.count(delimiter) + 1 for line in unquoted]
        else:
            continue
        width, count = Counter(reversed(widths)).most_common(1)[0]
        # Below a one-cell header, "AFIB;RBBB" and "72,5" are single values.
        has_header = any(is_id_column(x) for line in lines[1:2] for x in line.split(delimiter)[:9])
        is_named = widths[0] == 1 and is_column_name(lines[0]) and not has_header
        is_one_column = widths[0] == 1 and (is_named or 1 in widths[widths.index(width) : -1])
        if width > 1 and count > best_count and not is_one_column:
            best_count, best = count, (delimiter, width)
    rows = lines[min(middle, MAX_TITLE_ROWS) :]
    has_decimal_commas = (
        best == (",", 2)
        and all(map(_DECIMAL_COMMA.fullmatch, rows))
        and any(map(_NOT_TWO_INTEGERS.match, rows))
    )
    return (_NO_DELIMITER, 1) if has_decimal_commas else best
