"""A verdict's numbers as positions and shades."""

import math
from bisect import bisect_left
from typing import NamedTuple

from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.report.html.charts import Axis

GAUGE_WIDTH, BAR_HEIGHT = 260, 36
SHADES = (
    "at or better than the floor",
    "within the bound",
    "1 to 3 steps",
    "3 to 10 steps",
    "over 10 steps",
)
_SHADE_ENDS = (0, 1, 3, 10)


class Mark(NamedTuple):
    """A stretch of a gauge or of a bar; a point where the length is 0."""

    name: str
    start: float
    length: float


def make_gauge(gate: GateResult) -> list[Mark]:
    """The marks that are known, back to front, on a scale of the gate's own."""
    margin, score = abs(gate.bound - gate.floor), gate.score
    if math.isnan(score) and math.isnan(gate.floor):
        return []
    spans = {
        "band": (gate.floor - margin, gate.floor + margin),
        "beyond": (gate.max, math.inf),
        "beyond low": (-math.inf, gate.min),
        "floor": (gate.floor,) * 2,
        "limit": (gate.max,) * 2,
        "limit low": (gate.min,) * 2,
        "baseline": (gate.baseline,) * 2,
        "noise": (score - gate.noise, score + gate.noise),
        "score": (score,) * 2,
    }
    axis = Axis.from_values(
        (end for span in spans.values() for end in span), 0, GAUGE_WIDTH, pad=0.08
    )
    return [
        _make_mark(name, axis, *span)
        for name, span in spans.items()
        if not any(map(math.isnan, span))
    ]


def make_lead_bars(gate: GateResult) -> list[Mark]:
    """Bars from zero, worst lead first."""
    axis = Axis.from_values([0, *gate.per_lead.values()], BAR_HEIGHT, 0)
    return [
        _make_mark(lead, axis, 0, 0 if math.isnan(score) else score)
        for lead, score in gate.per_lead.items()
    ]


def get_shade(gate: GateResult) -> int | None:
    """Which of `SHADES` holds the score: how much worse than the floor, in floor-to-bound steps."""
    gap, margin = gate.score - gate.floor, abs(gate.bound - gate.floor)
    if math.isnan(gap) or math.isnan(margin):
        return None
    worse = {"lower": gap, "higher": -gap, "close": abs(gap)}[gate.direction]
    return bisect_left([end * margin for end in _SHADE_ENDS], worse)


def _make_mark(name: str, axis: Axis, one: float, other: float) -> Mark:
    start, end = sorted([axis(one), axis(other)])
    return Mark(name, start, round(end - start, 1))
