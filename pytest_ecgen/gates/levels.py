"""The levels that a limit can refer to: floor, bound, accepted score, baseline and best."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from pytest_ecgen.gates.baseline import BaselineEntry
from pytest_ecgen.gates.measurement import Measurement
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.check import CheckResult
from pytest_ecgen.stats.decision import (
    MIN_RELATIVE_MARGIN,
    compute_material_change,
    compute_material_margin,
    compute_step,
    has_immaterial_range,
)

UPPER, LOWER = 1, -1
"""The sides of a limit, as the sign of a change that makes a score worse."""


@dataclass(frozen=True)
class Levels:
    """A measurement beside its baseline entry. NaN stands for what is not known."""

    measurement: Measurement
    entry: BaselineEntry | None
    check: CheckResult | None
    floor: float
    margin: float
    noise: float
    real_noise: float
    waived_score: float = math.nan
    """The worst score that a waiver permits."""

    @classmethod
    def resolve(cls, measurement: Measurement, entry: BaselineEntry | None) -> Levels:
        """Take the floor from a check's own test, else from `entry`, else from `measurement`."""
        if measurement.run_test:
            check = measurement.run_test(entry.groups if entry else None)
            margin = check.bound - check.floor
            return cls(
                measurement, entry, check, check.floor, margin, check.noise, check.real_noise
            )
        floor, margin, real_noise = measurement.floor, measurement.margin, measurement.real_noise
        if entry and entry.floor is not None and entry.bound is not None:
            floor, margin = entry.floor, abs(entry.bound - entry.floor)
        return cls(measurement, entry, None, floor, margin, measurement.noise, real_noise)

    @property
    def sides(self) -> tuple[int, ...]:
        sides = {"lower": (UPPER,), "higher": (LOWER,), "close": (UPPER, LOWER)}
        return sides[self.measurement.direction]

    @property
    def active_side(self) -> int:
        """For a two-sided metric, the upper side unless the score is under its lower bound."""
        is_under = self.measurement.score < self.floor - self.margin
        return self.sides[-1] if is_under else self.sides[0]

    @property
    def accepted(self) -> float | None:
        return self.entry.score if self.entry else None

    def reflect(self, value: float, side: int) -> float:
        """Return a two-sided metric's `value` at the same distance on this `side` of the floor."""
        if self.measurement.direction != "close" or side * (value - self.floor) >= 0:
            return value
        return 2 * self.floor - value

    def get_bound(self, side: int) -> float:
        return self.floor + (side if side in self.sides else -side) * self.margin

    def get_variables(self, side: int) -> dict[str, float]:
        """Return the value of each name in a typed limit. None depends on the candidate."""
        entry = self.entry
        baseline = self.reflect(entry.baseline, side) if entry else self.get_bound(side)
        best = baseline if entry is None or entry.best is None else self.reflect(entry.best, side)
        noise = entry.noise if entry else self.real_noise
        return {"baseline": baseline, "best": best, "floor": self.floor, "noise": noise}

    def get_accepted_level(self, side: int) -> float:
        """Return the worst score among the accepted set and its replicates."""
        assert self.entry is not None
        assert self.accepted is not None
        scores = (self.accepted, *self.entry.replicates)
        return find_loosest((self.reflect(score, side) for score in scores), side)

    def get_step(self) -> float:
        """Return how far a score may move from the accepted one without counting as a change."""
        assert self.entry is not None
        sizes, entry = self.measurement.sizes, self.entry
        step = compute_step(entry.noise, entry.real_noise or 0, sizes[1] if sizes else None)
        return max(step, self.measurement.tolerance, MIN_RELATIVE_MARGIN * abs(entry.baseline))

    def get_warning_limit(self, side: int) -> float:
        """Return where a change becomes significant: beyond both real data and the accepted set."""
        limits = [self.get_bound(side), self.get_variables(side)["baseline"]]
        limits.append(self.reflect(self.waived_score, side))
        if self.accepted is not None:
            limits.append(self.get_accepted_level(side) + side * self.get_step())
        return find_loosest(limits, side)

    def get_allowance(self, spec: GateSpec, side: int, level: float) -> float:
        """Return how far a score may be worse than `level` before the change is material."""
        step = 0.0 if self.accepted is None else self.get_step()
        if spec.limits.tolerance is not None:
            return max(step, spec.limits.tolerance)
        if spec.key.field or not has_immaterial_range(spec.key.metric):
            return step
        if self.accepted is None:
            return compute_material_margin(self.margin, min(self.measurement.sizes, default=0))
        return step + compute_material_change(spec.key.metric, level, self.floor)

    def get_drift_limit(self, spec: GateSpec, side: int) -> float:
        """Return the material limit from the best baseline; NaN if force has already passed it."""
        if self.accepted is None or not self.measurement.sizes:
            return math.nan
        best = self.get_variables(side)["best"]
        limit = best + side * self.get_allowance(spec, side, best)
        return limit if side * self.reflect(self.accepted, side) <= side * limit else math.nan

    def get_failure_limit(self, spec: GateSpec, side: int) -> float:
        """Return where a change becomes both significant and material."""
        level = self.floor if self.accepted is None else self.get_accepted_level(side)
        limits = [
            level + side * self.get_allowance(spec, side, level),
            self.get_drift_limit(spec, side),
        ]
        return find_loosest([find_loosest(limits, -side), self.get_warning_limit(side)], side)

    def is_significantly_worse(self) -> bool:
        if self.check:
            return not self.check.passed or self.check.is_warning
        score = self.measurement.score
        return any(side * score > side * self.get_warning_limit(side) for side in self.sides)

    def has_improved(self) -> bool:
        """Return whether accepting this set would tighten the baseline by more than noise."""
        if self.check or self.accepted is None:
            return bool(self.check and self.check.improved)
        side = self.active_side
        new_baseline = find_loosest([self.measurement.score, self.get_bound(side)], side)
        return side * (self.reflect(self.accepted, side) - new_baseline) > self.get_step()


def find_loosest(values: Iterable[float], side: int) -> float:
    return side * max((side * value for value in values if not math.isnan(value)), default=math.nan)
