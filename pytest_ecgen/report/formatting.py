"""Text and table cells that the reports share. Users' names stay text in all of them."""

import io
import math
import re
from collections.abc import Iterable

from rich.console import Console, RenderableType

from pytest_ecgen.gates.result import GateResult, format_number

COLUMNS = ("score", "accepted", "change", "floor", "noise", "baseline", "limit", "sizes")
_STATUS_WORDS = {"passed": "ok", "failed": "FAIL", "reported": "info"}

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: str) -> str:
    """The text with its control characters spelled out, so that a name cannot drive a terminal."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def escape_spreadsheet_text(text: str) -> str:
    """The text with a quote before what a spreadsheet would run as a formula."""
    text = escape_controls(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def format_status(gate: GateResult) -> str:
    return "warn" if gate.is_warning else _STATUS_WORDS[gate.status]


def format_limit(gate: GateResult) -> str:
    """A limit such as "± 2" is a band around the floor."""
    if math.isnan(gate.min):
        if math.isnan(gate.max):  # a check may judge parts of its result instead of the score
            return "per check" if gate.limit_source and not math.isnan(gate.bound) else "-"
        return f"≤ {format_number(gate.max)}"
    if math.isnan(gate.max):
        return f"≥ {format_number(gate.min)}"
    if math.isclose(gate.max - gate.floor, gate.floor - gate.min, rel_tol=1e-3):
        return f"± {format_number(gate.max - gate.floor)}"
    return f"{format_number(gate.min)}..{format_number(gate.max)}"


def select_columns(gates: Iterable[GateResult], is_narrow: bool = False) -> list[str]:
    """Return those of `COLUMNS` that these gates fill, and that fit 80 characters if narrow."""
    omitted = {"accepted", "change"}
    if any(not math.isnan(gate.accepted) for gate in gates):
        omitted = {"noise", "baseline"} if is_narrow else set()
    return [column for column in COLUMNS if column not in omitted]


def format_cells(gate: GateResult, columns: Iterable[str]) -> list[str]:
    """One text for each of `columns`. The sizes are real/synthetic."""
    texts = {
        "change": gate.change or "-",
        "limit": format_limit(gate),
        "sizes": "/".join(map(str, gate.sizes)) or "-",
    }
    return [texts.get(column) or format_number(getattr(gate, column)) for column in columns]


def format_worst_leads(gate: GateResult, max_count: int = 3) -> str:
    worst = list(gate.per_lead.items())[:max_count]
    return ", ".join(f"{lead} {format_number(score)}" for lead, score in worst)


def render_text(parts: Iterable[RenderableType], width: int, has_color: bool) -> str:
    buffer = io.StringIO()
    console = Console(
        file=buffer,
        width=width,
        force_terminal=has_color,
        force_jupyter=False,
        color_system="standard" if has_color else None,
        no_color=not has_color,
        markup=False,
        emoji=False,
        highlight=False,
        legacy_windows=False,
        _environ={},
    )
    for part in parts:
        console.print(part, soft_wrap=bool(getattr(part, "no_wrap", False)))
    return re.sub(r" +$", "", buffer.getvalue(), flags=re.MULTILINE)
