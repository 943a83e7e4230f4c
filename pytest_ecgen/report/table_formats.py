"""The results table as CSV and as LaTeX. Users' names stay text in both."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, groupby
from typing import NamedTuple

from pytest_ecgen.metrics.base import Direction
from pytest_ecgen.report.formatting import escape_controls, escape_spreadsheet_text
from pytest_ecgen.report.table import Entry, Row, get_directions, make_rows
from pytest_ecgen.run.record import RunRecord

_CSV_SUFFIXES = ("", "_low", "_high", "_n_real", "_n_synth", "_best")
# The text area of the 10 pt article class.
_MAX_WIDTH_PT = 345
_MAX_ROW_COUNT = 40
# Upper estimates of a character's mean width, in \small and in an interval's \scriptsize.
_CHARACTER_PT = 5.0
_INTERVAL_CHARACTER_PT = 3.7
_COLUMN_GAP_PT = 8
_ARROWS = {"lower": r"$\downarrow$", "higher": r"$\uparrow$", "close": r"$\approx$"}
_MATH_COMMANDS = {"≤": "leq", "≥": "geq", "λ": "lambda", "Λ": "Lambda"} | {
    letter: (str.lower if letter.islower() else str.title)(unicodedata.name(letter).split()[-1])
    for letter in "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΦΨΩ"
}
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # Braces keep these from being read as arguments of a preceding \\.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"'": r"\textquotesingle{}", "`": r"\textasciigrave{}"}
    # pdfLaTeX has these only in math mode.
    | {character: f"$\\{command}$" for character, command in _MATH_COMMANDS.items()}
)
_LIGATURE_START = re.compile(r"([-,]|\\textless\{\}|\\textgreater\{\})(?=\1)")
_LATEX_HEADER = r"""% ecgen results; needs \usepackage{booktabs}.
% Names with some accented letters also need \usepackage[T1]{fontenc} under pdfLaTeX.
% Score [95% interval]. n: real/synthetic recordings. Bold: significantly better than every other
% generator. Arrows point to better scores; with \approx, better is nearer to real vs real.
"""


class _Cell(NamedTuple):
    latex: str
    width_pt: float


type _Column = list[_Cell]
"""The title, and then a cell for each row."""


def format_csv(record: RunRecord) -> str:
    """Return a row per generator and class, with six columns for each gate."""
    gates, output = list(get_directions(record)), io.StringIO()
    writer = csv.writer(output, quoting=csv.QUOTE_STRINGS, lineterminator="\n")
    names = [gate + suffix for gate in gates for suffix in _CSV_SUFFIXES]
    writer.writerow(map(escape_spreadsheet_text, ["generator", "class", *names]))
    for row in make_rows(record):
        values = [value for gate in gates for value in _get_csv_values(row.entries.get(gate))]
        writer.writerow(
            [
                escape_spreadsheet_text(row.generator),
                escape_spreadsheet_text(row.class_name),
                *values,
            ]
        )
    return output.getvalue()


def _get_csv_values(entry: Entry | None) -> list[float | None]:
    if entry is None:
        return [None] * len(_CSV_SUFFIXES)
    numbers = entry.estimate.value, entry.estimate.low, entry.estimate.high
    rounded = [float(f"{number:.6g}") if math.isfinite(number) else None for number in numbers]
    return [*rounded, *entry.sizes, entry.is_best]


def format_latex(record: RunRecord) -> str:
    """Return booktabs tabulars that each fit a page. The gates of one share their sizes."""
    directions = get_directions(record)
    tabulars = [
        _format_tabular(rows, columns)
        for rows in _split_rows(make_rows(record))
        for columns in _split_columns(rows, directions)
    ]
    style = rf"\begingroup\small\setlength{{\tabcolsep}}{{{_COLUMN_GAP_PT // 2}pt}}"
    body = "\n\\medskip\n".join(tabulars)
    return f"{_LATEX_HEADER}{style}\n{body}\\par\\endgroup\n"


def _split_rows(rows: Sequence[Row]) -> list[list[Row]]:
    """Return parts of up to `_MAX_ROW_COUNT` rows, since a tabular cannot span pages."""
    parts: list[list[Row]] = []
    for _, class_rows in groupby(rows, key=lambda row: row.class_name):
        for batch in batched(class_rows, _MAX_ROW_COUNT, strict=False):
            if not parts or len(parts[-1]) + len(batch) > _MAX_ROW_COUNT:
                parts.append([])
            parts[-1] += batch
    return parts


def _split_columns(
    rows: Sequence[Row], directions: Mapping[str, Direction]
) -> Iterator[list[_Column]]:
    """Yield each tabular's columns: the names, the sizes, and the gates that fit, at least one."""
    by_sizes: dict[tuple[str, ...], list[str]] = {}
    for gate in directions:
        if any(gate in row.entries for row in rows):
            by_sizes.setdefault(tuple(_format_sizes(row, gate) for row in rows), []).append(gate)
    names = (
        ["Generator", *(row.generator for row in rows)],
        ["Class", *(row.class_name for row in rows)],
    )
    for sizes, gates in by_sizes.items():
        shared = [list(map(_make_text_cell, texts)) for texts in names]
        shared.append([_Cell(text, _CHARACTER_PT * len(text)) for text in ("$n$", *sizes)])
        columns = shared
        for gate in gates:
            title = _make_text_cell(gate, _ARROWS[directions[gate]])
            column = [title, *(_make_score_cell(row.entries.get(gate)) for row in rows)]
            if columns is not shared and _estimate_width([*columns, column]) > _MAX_WIDTH_PT:
                yield columns
                columns = shared
            columns = [*columns, column]
        yield columns


def _estimate_width(columns: Sequence[_Column]) -> float:
    widths = [max(cell.width_pt for cell in column) for column in columns]
    return sum(widths) + _COLUMN_GAP_PT * (len(columns) - 1)


def _format_tabular(rows: Sequence[Row], columns: Sequence[_Column]) -> str:
    titles, *row_lines = (
        " & ".join(cell.latex for cell in cells) + r" \\" for cells in zip(*columns, strict=True)
    )
    alignments = "llr".ljust(len(columns), "l")
    lines = [rf"\noindent\begin{{tabular}}{{@{{}}{alignments}@{{}}}}", r"\toprule", titles]
    for index, line in enumerate(row_lines):
        if not index or rows[index].class_name != rows[index - 1].class_name:
            lines.append(r"\midrule")
        lines.append(line)
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _format_sizes(row: Row, gate: str) -> str:
    return "{}/{}".format(*row.entries[gate].sizes) if gate in row.entries else "--"


def _make_score_cell(entry: Entry | None) -> _Cell:
    if entry is None or not math.isfinite(entry.estimate.value):
        return _Cell("--", _CHARACTER_PT)
    value, radius, low, high = entry.estimate
    # Two significant digits of the interval's radius, or three of a score that has none.
    precision = radius if 0 < radius < math.inf else abs(value) / 10 or 1
    decimals = max(0, 1 - math.floor(math.log10(precision)))
    score = f"{value:z.{decimals}f}"
    interval = f"[{low:z.{decimals}f}, {high:z.{decimals}f}]" if math.isfinite(radius) else ""
    latex = rf"$\mathbf{{{score}}}$" if entry.is_best else f"${score}$"
    return _Cell(
        latex + (rf" {{\scriptsize ${interval}$}}" if interval else ""),
        _CHARACTER_PT * len(score) + _INTERVAL_CHARACTER_PT * len(interval),
    )


def _make_text_cell(text: str, symbol: str = "") -> _Cell:
    """Return `text` escaped, followed by the LaTeX `symbol`."""
    # pdfLaTeX has no combining accents, which names from macOS paths contain.
    text = escape_controls(unicodedata.normalize("NFC", text))
    # LuaLaTeX forms ligatures across braces, and a kern prevents them in every engine.
    latex = _LIGATURE_START.sub(r"\1\\kern0pt{}", text.translate(_LATEX_ESCAPES))
    if symbol:
        return _Cell(f"{latex} {symbol}", _CHARACTER_PT * (len(text) + 2))
    return _Cell(latex, _CHARACTER_PT * len(text))
