"""A gate's result, as plain data that every report reads and that xdist can carry."""

import math
from typing import Any, Literal

import msgspec

from pytest_ecgen.gates.baseline import BaselineEntry
from pytest_ecgen.metrics.base import Direction
from pytest_ecgen.stats.decision import LOW_POWER_SIZE

type Status = Literal["passed", "failed", "reported"]


class GateResult(msgspec.Struct, kw_only=True, frozen=True):
    """The fields are those of a gate in the JSON report, with NaN where that has null."""

    name: str
    generator: str
    status: Status
    score: float = math.nan
    floor: float = math.nan
    noise: float = math.nan
    bound: float = math.nan
    baseline: float = math.nan
    best: float = math.nan
    accepted: float = math.nan
    min: float = math.nan
    max: float = math.nan
    limit_source: str = ""
    reason: str = ""
    findings: list[str] = []
    notes: list[str] = []
    direction: Direction = "lower"
    sizes: list[int] = []
    per_lead: dict[str, float] = {}
    description: str = ""
    params: dict[str, Any] = {}
    has_baseline: bool = False
    improved: bool = False
    change: Literal["better", "same", "worse"] | None = None
    family: str = "other"
    waivers: list[str] = []
    waivable: dict[str, float] = {}
    """For each finding, the `up_to` of a waiver that would cover it."""
    accepted_distance: float | None = None
    """`realism`'s record of the accepted set's overall distance."""
    is_unusable: bool = False
    """Whether other gates would only repeat this failure."""
    proposed_entry: BaselineEntry | None = None
    """What an update would record."""

    @property
    def limit(self) -> float:
        """Whichever of `min` and `max` is nearer to the score."""
        limits = [limit for limit in (self.max, self.min) if not math.isnan(limit)]
        return min(limits, key=lambda limit: abs(limit - self.score), default=math.nan)

    @property
    def is_warning(self) -> bool:
        return self.status == "passed" and self.change == "worse" and bool(self.reason)

    @property
    def low_power(self) -> bool:
        return bool(self.sizes) and min(self.sizes) < LOW_POWER_SIZE

    @property
    def title(self) -> str:
        return format_title(self.name, self.params)

    @property
    def drift(self) -> float:
        """How much worse than the best baseline the score is, as a share of it; else 0."""
        if self.direction == "close":
            excess = abs(self.score - self.floor) - abs(self.best - self.floor)
        else:
            excess = (self.score - self.best) * (1 if self.direction == "lower" else -1)
        return excess / abs(self.best) if excess > 0 and self.best else 0.0

    def replace(self, **changes: Any) -> GateResult:
        return msgspec.structs.replace(self, **changes)

    def to_reported(self, reason: str) -> GateResult:
        """Return a copy that does not count towards the run's verdict, for this `reason`."""
        detail = f" ({self.reason})" if self.status == "failed" else ""
        return self.replace(status="reported", reason=reason + detail, is_unusable=False)


def format_title(key: str, params: dict[str, Any]) -> str:
    """Return a gate's key, with its backbone where it has one."""
    backbone = params.get("backbone")
    return key if backbone is None or "backbone=" in key else f"{key} ({backbone})"


def format_number(value: float | None) -> str:
    """Return three significant digits, or a dash for what is not known."""
    if value is None or math.isnan(value):
        return "-"
    if 100 <= abs(value) < 1e6:
        return f"{value:.0f}"
    return f"{value:.2g}" if abs(value) < 1e-3 else f"{value:.3g}"
