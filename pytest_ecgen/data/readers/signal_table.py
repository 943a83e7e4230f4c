"""A parsed table whose columns may hold samples, times, ids or labels."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.label_table import parse_column, to_integers
from pytest_ecgen.data.text_table import MISSING_VALUES, to_number
from pytest_ecgen.data.units import find_unit
from pytest_ecgen.errors import EcgenError

if TYPE_CHECKING:
    from pandas import DataFrame

_NAME_WITH_UNIT = re.compile(
    r"(.*?)[\s_,]*(?:[(\[]\s*(?:in )?(\w+)\s*[)\]]|(?:^|[\s_/])(?:in )?([^\W_]{2,}))"
)


@dataclass(frozen=True)
class SignalTable:
    names: list[str]
    """Each column's header cell, or "" if it has none."""
    units: list[str]
    """Each column's cell in a row of units, or ""."""
    numbers: Array
    """(rows, columns), with NaN for a missing value or text."""
    texts: dict[int, Array]
    """The cells of each column that is not plainly numeric, with "" for a missing value."""
    locate_row: Callable[[int], str]
    stated: dict[str, Any] = field(default_factory=dict)
    """The metadata from outside the table, as `parse_entry` returns it."""
    left_out: list[str] = field(default_factory=list)

    def describe_column(self, column: int) -> str:
        return f"column {repr(self.names[column]) if self.names[column] else column + 1}"

    def is_text(self, column: int) -> bool:
        has_cells = column in self.texts and (self.texts[column] != "").any()
        return bool(has_cells and np.isnan(self.numbers[:, column]).all())

    def get_labels(self, column: int, rows: Any = slice(None)) -> Array:
        if column in self.texts:
            return parse_column(self.names[column], self.texts[column][rows].tolist())
        return to_integers(self.numbers[rows, column].copy())

    def get_samples(self, columns: Sequence[int]) -> Array:
        """Return `columns` of every row. Raise for a cell that is neither a number nor missing."""
        for column in sorted(self.texts.keys() & columns):
            cells = self.texts[column]
            if (is_invalid := np.isnan(self.numbers[:, column]) & (cells != "")).any():
                row = int(is_invalid.argmax())
                location = f"{self.locate_row(row)}, column {column + 1}"
                raise EcgenError(f"{location}: {cells[row][:40]!r} is not a number")
        values = self.numbers[:, columns]
        self._require_no_thousands_separator(values)
        return values

    def _require_no_thousands_separator(self, values: Array) -> None:
        """Reject "1,234" among integers below 1000, where it is unlikely to mean 1.234."""
        if not 500 <= max(values.max(), -values.min()) < 1000:
            return
        is_fractional = values != np.rint(values)
        magnitudes = np.abs(values[is_fractional])
        if 0 < is_fractional.mean() < 0.5 and magnitudes.min() >= 1 and magnitudes.max() < 100:
            row, column = np.argwhere(is_fractional)[0]
            raise EcgenError(
                f"{self.locate_row(int(row))}: {values[row, column]:.3f} may have a thousands "
                "separator; save the numbers without one"
            )


def split_unit(heading: str) -> tuple[str, str]:
    """Split a heading such as "II (mV)" or "ecg_uV" into its name and its amplitude unit."""
    match = _NAME_WITH_UNIT.fullmatch(heading)
    unit = (match[2] or match[3]) if match else ""
    return (match[1], unit) if match and find_unit(unit) else (heading, "")


def convert_frame(frame: DataFrame) -> tuple[Array, dict[int, Array]]:
    """Return the `numbers` and the `texts` of a `SignalTable`."""
    if all(dtype.kind == "f" for dtype in frame.dtypes):
        return frame.to_numpy(float), {}
    numbers, texts = np.empty(frame.shape, order="F"), {}
    for column, (_, series) in enumerate(frame.items()):
        # float64 would merge ids above 2**53.
        if series.dtype.kind in "fb" or (series.dtype.kind == "i" and series.max() < 2**53):
            numbers[:, column] = series
            continue
        codes, values = series.factorize()  # a missing value has the code -1
        cells = [str(value).strip().strip("'") for value in values] + [""]
        cells = ["" if cell.lower() in MISSING_VALUES else cell for cell in cells]
        numbers[:, column] = np.array(list(map(to_number, cells)), float)[codes]
        texts[column] = np.array(cells, object)[codes]
    return numbers, texts
