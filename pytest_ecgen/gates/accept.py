"""From a measurement to the baseline entry that accepts it. Pure functions."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

from pytest_ecgen.gates.baseline import BaselineEntry
from pytest_ecgen.gates.decide import decide_gate
from pytest_ecgen.gates.levels import LOWER, UPPER, Levels, find_loosest
from pytest_ecgen.gates.limits import SCORE_FINDING
from pytest_ecgen.gates.measurement import Measurement
from pytest_ecgen.gates.result import GateResult, format_number
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.check import Check, CheckResult
from pytest_ecgen.metrics.realism.overall import OVERALL_KEY
from pytest_ecgen.options import spell_option

STORED_DIGITS = 6


def decide_update(
    spec: GateSpec,
    measurement: Measurement,
    entry: BaselineEntry | None,
    force: bool,
    realism: CheckResult | None = None,
) -> GateResult:
    """Decide the gate against the entry that would replace `entry`, and propose that entry.

    Nothing is proposed for a set that has no score or, without `force`, that fails `entry`.
    A gate that a partial acceptance left out must pass as with no baseline.
    """
    if not measurement.has_synth:
        proposed = make_entry(spec, measurement, None)
        result = decide_gate(spec, measurement, proposed)
        return result.replace(status="reported", reason="floor recorded", proposed_entry=proposed)
    if not math.isfinite(measurement.score):
        return decide_gate(spec, measurement, None)
    if (entry or spec.predates_acceptance) and not force:
        current = decide_gate(spec, measurement, entry, realism)
        if (
            entry
            and current.status == "passed"
            and (drift := _find_drift(spec, measurement, entry, realism))
        ):
            current = current.replace(status="failed", reason=f"small steps add up: {drift}")
        if current.status == "failed" and not spec.limits.are_constant:
            advice = f"{spell_option('force', True)} accepts it anyway"
            return current.replace(
                reason=f"fails the current baseline ({current.reason}); {advice}"
            )
        if entry and _keeps_model_entry(measurement, entry):
            return current.replace(proposed_entry=entry)
    proposed = make_entry(spec, measurement, entry)
    return decide_gate(spec, measurement, proposed).replace(proposed_entry=proposed)


def make_entry(
    spec: GateSpec, measurement: Measurement, previous: BaselineEntry | None
) -> BaselineEntry:
    """Return the entry that accepts the score, or records the floor where there is no score."""
    levels = Levels.resolve(measurement, None)
    side, sizes = levels.active_side, list(measurement.sizes)
    # Rounded outwards, so that the accepted set meets a limit of exactly `baseline`.
    replicates = [each.score for each in measurement.replicates]
    scores = [measurement.score, *(levels.reflect(score, side) for score in replicates)]
    baseline = _round(find_loosest([*scores, levels.get_bound(side)], side), side)
    best = baseline
    is_comparable = previous and (previous.sizes, previous.hardware) == (
        sizes,
        measurement.hardware,
    )
    if is_comparable and previous and previous.best is not None:
        is_better = side * levels.reflect(previous.best, side) < side * baseline
        best = previous.best if is_better else baseline
    # A check keeps its own best values among its groups.
    check = Levels.resolve(measurement, previous).check if is_comparable else levels.check
    groups = check.groups if check else {}
    for replicate in measurement.replicates:
        if isinstance(spec.metric, Check) and replicate.run_test:
            groups = spec.metric.widen_groups(groups, replicate.run_test(None).groups)
    return BaselineEntry(
        floor=_round(levels.floor) if sizes else None,
        bound=_round(levels.get_bound(side), side) if sizes else None,
        noise=_round(levels.noise),
        real_noise=_round(levels.real_noise) if sizes else None,
        score=_round(measurement.score, side) if measurement.has_synth else None,
        replicates=[_round(score, side) for score in replicates],
        baseline=baseline,
        best=best if measurement.has_synth else None,
        sizes=sizes,
        version=spec.metric.version,
        params=spec.params,
        label_columns=measurement.label_columns,
        hardware=measurement.hardware,
        groups={name: list(map(_round, values)) for name, values in groups.items()},
    )


def _find_drift(
    spec: GateSpec, measurement: Measurement, entry: BaselineEntry, realism: CheckResult | None
) -> str:
    """Return how accepting this set would be a material regression from the best baseline."""
    limits = spec.limits
    is_excused = realism and (realism.overall_improvement or realism.is_imperceptible)
    is_waived = limits.waivers.keys() & {SCORE_FINDING, OVERALL_KEY}
    if limits.expressions or is_waived or limits.gate == "warn" or is_excused:
        return ""
    levels = Levels.resolve(measurement, entry)
    if levels.check:
        return levels.check.drift
    side = levels.active_side
    if side * measurement.score > side * levels.get_drift_limit(spec, side):
        return f"{format_number(measurement.score)}, best accepted {format_number(entry.best)}"
    return ""


def _keeps_model_entry(measurement: Measurement, entry: BaselineEntry) -> bool:
    """Timings never repeat exactly, and another machine's must not replace the recorded ones."""
    if measurement.sizes:
        return False
    step = Levels.resolve(measurement, entry).get_step()
    return abs(measurement.score - entry.baseline) <= step or entry.hardware != measurement.hardware


def _round(value: float, side: int = 0) -> float:
    rounding = {UPPER: ROUND_CEILING, LOWER: ROUND_FLOOR, 0: ROUND_HALF_EVEN}[side]
    return float(Context(STORED_DIGITS, rounding).create_decimal(repr(float(value)))) + 0.0
