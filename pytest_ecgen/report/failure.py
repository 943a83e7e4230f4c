"""A failed gate's message. It has no colour, since it also goes into JUnit XML."""

import json
import math
from collections.abc import Sequence

from rich import box
from rich.console import RenderableType
from rich.table import Table

from pytest_ecgen.gates.limits import SCORE_FINDING
from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.report.formatting import (
    escape_controls,
    format_cells,
    format_worst_leads,
    render_text,
    select_columns,
)

WIDTH = 78
_MAX_FULL_FAILURES = 4
_MAX_WAIVER_HINTS = 3


def select_shown_failures[Item](failures: Sequence[Item], is_verbose: bool) -> Sequence[Item]:
    """Return the failures to print in full. Of many, the summary's table stands for the rest."""
    return failures if is_verbose or len(failures) <= _MAX_FULL_FAILURES else failures[:1]


def format_failure(gate: GateResult, prefix: str = "") -> str:
    opening = escape_controls(f"{prefix}{gate.title}: {gate.reason}")
    if math.isnan(gate.score):
        return opening
    numbers = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    columns = select_columns([gate])
    for column in columns:
        numbers.add_column(column, justify="right")
    numbers.add_row(*format_cells(gate, columns))

    details = Table.grid(padding=(0, 2))
    details.add_column(no_wrap=True)
    details.add_column(overflow="fold")
    rows = {
        "cause": [finding for finding in gate.findings if finding != gate.reason],
        "worst leads": [format_worst_leads(gate)] if len(gate.per_lead) > 1 else [],
        "limit": [gate.limit_source],
        "note": gate.notes,
        "waived": gate.waivers,
        "to waive": [_format_waiver_hint(gate)],
        "meaning": [gate.description],
    }
    for label, lines in rows.items():
        for position, line in enumerate(filter(None, lines)):
            details.add_row("" if position else label, escape_controls(line))
    parts: list[RenderableType] = [opening, "", numbers, "", details]
    return render_text(parts, WIDTH, has_color=False).rstrip()


def _format_waiver_hint(gate: GateResult) -> str:
    """Return the limits.yaml entry that waives a check's findings, if they are few."""
    if not 0 < len(gate.waivable) <= _MAX_WAIVER_HINTS or SCORE_FINDING in gate.waivable:
        return ""
    waivers = ", ".join(
        f"{json.dumps(name)}: {{up_to: {size:g}, reason: ...}}"
        for name, size in gate.waivable.items()
    )
    return f"{gate.name}: {{waive: {{{waivers}}}}} in limits.yaml"
