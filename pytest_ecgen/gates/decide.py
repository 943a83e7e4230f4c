"""From a measurement to a gate's result. Pure functions, which read no data and no file."""

import math
from functools import partial
from typing import Any

from pytest_ecgen.errors import format_list
from pytest_ecgen.gates.baseline import BaselineEntry
from pytest_ecgen.gates.expression import Expression
from pytest_ecgen.gates.levels import LOWER, UPPER, Levels
from pytest_ecgen.gates.limits import GateLimits
from pytest_ecgen.gates.measurement import Measurement
from pytest_ecgen.gates.result import GateResult, format_number
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.gates.waivers import apply_waivers, suggest_waivers
from pytest_ecgen.metrics.check import CheckResult
from pytest_ecgen.metrics.families import get_family
from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.options import spell_option
from pytest_ecgen.stats.decision import (
    BOUND_SDS,
    MICROVOLT_SENSITIVE_METRICS,
    TRADE_OFF_ALLOWANCE_FACTOR,
    TYPED_LIMIT_SDS,
)


def decide_gate(
    spec: GateSpec,
    measurement: Measurement,
    entry: BaselineEntry | None,
    realism: CheckResult | None = None,
) -> GateResult:
    """Compare `measurement` with the typed limits or, with none, with the calibrated ones.

    `realism` is that check's result for the same set. A moderate regression is a warning where it
    shows an overall improvement, and so is one that an imperceptible change explains.
    """
    levels = Levels.resolve(measurement, entry)
    waivers: list[str] = []
    if not spec.limits.expressions:
        levels, waivers = apply_waivers(levels, spec.limits.waivers)
    result = _describe(spec, levels).replace(waivers=waivers)
    result = result.replace(**_get_limits(spec, levels), notes=_get_notes(spec, levels))
    reason = _find_failure(result, spec.limits, levels)
    is_certain = measurement.result.reason or (levels.check and levels.check.refusal)
    is_worse = levels.is_significantly_worse()
    if levels.accepted is not None and math.isfinite(measurement.score):
        change = "worse" if is_worse else "better" if levels.has_improved() else "same"
        result = result.replace(change=change, improved=change == "better" and not reason)

    warning = ""
    if reason and math.isfinite(measurement.score) and not is_certain:
        if spec.limits.gate == "warn":
            warning = f"{reason} (gate: warn in limits.yaml)"
        elif realism and not (levels.check or spec.limits.expressions or spec.is_assertion):
            warning = _excuse_failure(reason, spec, levels, realism)
    elif not reason and is_worse and not spec.limits.expressions:
        warning = _describe_small_regression(levels)
    if warning and not spec.is_strict:
        result = result.replace(change="worse", reason=warning)
    elif reason or warning:
        is_unusable = bool(levels.check and levels.check.is_unusable)
        result = result.replace(status="failed", reason=reason or warning, is_unusable=is_unusable)
    is_waivable = not (
        is_certain or spec.limits.expressions or spec.key.metric in PRIVACY_CHECK_NAMES
    )
    if result.reason and is_waivable:
        result = result.replace(waivable=suggest_waivers(levels))

    if not spec.limits.gate:
        return result.to_reported("gate: false in limits.yaml")
    if entry and entry.hardware != measurement.hardware:
        reason = f"its baseline was timed on other hardware ({entry.hardware})"
        return result.replace(status="reported", reason=reason, improved=False)
    if spec.is_new and entry is None and not is_certain:
        update = spell_option("update", True)
        return result.to_reported(f"newer than the baseline; it gates from the next {update}")
    return result


def _excuse_failure(reason: str, spec: GateSpec, levels: Levels, realism: CheckResult) -> str:
    """Return the warning that replaces this failure, or an empty string if it stands."""
    if spec.limits.tolerance is not None:
        return ""
    if realism.is_imperceptible and spec.key.metric in MICROVOLT_SENSITIVE_METRICS:
        return f"{reason}, but no measurement differs materially from real"
    if realism.overall_improvement and _is_moderate(spec, levels):
        return reason + _describe_trade_off(realism.overall_improvement)
    return ""


def _is_moderate(spec: GateSpec, levels: Levels) -> bool:
    """Return whether a regression may be traded off. Only gates with an immaterial range may."""
    if levels.accepted is None:
        return False
    side = levels.active_side
    accepted = levels.get_accepted_level(side)
    allowance = levels.get_allowance(spec, side, accepted)
    is_tradable = allowance > levels.get_step()
    change = side * (levels.measurement.score - accepted)
    return is_tradable and change <= TRADE_OFF_ALLOWANCE_FACTOR * allowance


def _describe_trade_off(distances: tuple[float, float]) -> str:
    return f"; in exchange, the overall distance fell from {distances[0]:.3f} to {distances[1]:.3f}"


def _describe_small_regression(levels: Levels) -> str:
    if check := levels.check:
        improvement = check.overall_improvement
        return check.findings[0] + (_describe_trade_off(improvement) if improvement else "")
    name, level = (
        ("floor", levels.floor) if levels.accepted is None else ("accepted", levels.accepted)
    )
    return (
        f"{format_number(levels.measurement.score)} is worse than the {name} {format_number(level)}"
    )


def _describe(spec: GateSpec, levels: Levels) -> GateResult:
    measurement, entry = levels.measurement, levels.entry
    bound = levels.get_bound(levels.active_side)
    return GateResult(
        name=spec.name,
        generator=spec.generator,
        status="passed",
        score=measurement.score,
        floor=levels.floor,
        noise=levels.noise,
        bound=bound,
        baseline=entry.baseline if entry else bound,
        best=math.nan if entry is None or entry.best is None else entry.best,
        accepted=math.nan if levels.accepted is None else levels.accepted,
        findings=list((levels.check or measurement.result).findings),
        direction=measurement.direction,
        sizes=list(measurement.sizes),
        per_lead=_sort_leads(spec, levels),
        description=measurement.result.description or spec.metric.description,
        params=spec.params,
        has_baseline=entry is not None,
        family=get_family(spec.key.metric),
        accepted_distance=levels.check.accepted_distance if levels.check else None,
    )


def _sort_leads(spec: GateSpec, levels: Levels) -> dict[str, float]:
    """Return each lead's score, worst first."""
    measurement = levels.measurement
    if spec.key.lead or not measurement.has_synth:
        return {}
    scores = {str(k): float(v) for k, v in spec.key.get_per_lead(measurement.result).items()}
    real_scores = measurement.result.extra.get("real") if measurement.direction == "close" else None

    def get_severity(lead: str) -> float:
        if isinstance(real_scores, dict) and real_scores:
            severity = abs(scores[lead] - real_scores.get(lead, 0))
        else:
            severity = levels.active_side * scores[lead]
        return math.inf if math.isnan(severity) else severity

    return {lead: scores[lead] for lead in sorted(scores, key=get_severity, reverse=True)}


def _get_limits(spec: GateSpec, levels: Levels) -> dict[str, Any]:
    """Return the result's `max`, `min` and `limit_source`."""
    limits = spec.limits
    if limits.expressions:
        source = f"{' and '.join(limit.text for limit in limits.expressions)}, {limits.origin}"
        uses_baseline = any(limit.names & {"baseline", "best"} for limit in limits.expressions)
        if uses_baseline and levels.entry is None and not math.isnan(levels.floor):
            source += "; no baseline is recorded, so it is the bound"
        upper, lower = (
            limit.evaluate(levels.get_variables(side)) if limit else math.nan
            for side, limit in ((UPPER, limits.max), (LOWER, limits.min))
        )
    elif check := levels.check:
        source, upper = check.limit_source, math.nan if check.limit is None else check.limit
        lower = math.nan
    else:
        basis = "floor" if levels.accepted is None else "accepted score"
        source = f"calibrated from the {basis} and the noise"
        get_limit = (
            levels.get_warning_limit if spec.is_strict else partial(levels.get_failure_limit, spec)
        )
        upper, lower = (get_limit(x) if x in levels.sides else math.nan for x in (UPPER, LOWER))
    return {"max": upper, "min": lower, "limit_source": source}


def _get_notes(spec: GateSpec, levels: Levels) -> list[str]:
    notes = list(levels.check.notes) if levels.check else []
    for side, expression in ((UPPER, spec.limits.max), (LOWER, spec.limits.min)):
        if expression is None:
            continue
        text, variables = expression.text, levels.get_variables(side)
        limit = expression.evaluate(variables)
        if not math.isnan(limit) and limit != expression.evaluate(variables, mirror=False):
            notes.append(f"{text} scales a negative value, so the factor applies to its size")
        if _is_within_noise(levels, expression, limit, side):
            notes.append(f"the limit {text} lies within the noise, so chance can decide this gate")
    if rows := levels.measurement.outlier_rows:
        notes.append(f"left out as outside the real range: synthetic {format_list(rows, 5)}")
    return notes


def _is_within_noise(levels: Levels, expression: Expression, limit: float, side: int) -> bool:
    """Return whether the generator that the limit is meant to pass would often fail it."""
    if not expression.names:
        return abs(limit - levels.measurement.score) < TYPED_LIMIT_SDS * levels.noise
    if levels.entry and levels.accepted is not None and expression.names & {"baseline", "best"}:
        distance = side * (limit - levels.reflect(levels.accepted, side))
        return distance < TYPED_LIMIT_SDS * math.hypot(levels.entry.noise, levels.noise)
    return side * (limit - levels.floor) < TYPED_LIMIT_SDS * levels.margin / BOUND_SDS


def _find_failure(result: GateResult, limits: GateLimits, levels: Levels) -> str:
    """Return why the gate fails, or an empty string."""
    score, check = result.score, levels.check
    if not math.isfinite(score):
        return f"cannot measure: {levels.measurement.result.reason or f'the score is {score}'}"
    if check and check.refusal:
        return check.refusal
    if check and not limits.expressions:
        return "" if check.passed else next(iter(check.findings), "it differs from the real set")
    typed_limits = [result.max if limits.max else 0.0, result.min if limits.min else 0.0]
    if math.isnan(result.limit) or any(map(math.isnan, typed_limits)):
        if math.isnan(result.baseline) or math.isnan(result.floor):
            update = spell_option("update", True)
            return f"its limit needs a baseline or a floor, and has none; run with {update}"
        return f"its limit has no finite value ({result.limit_source})"
    if not (score > result.max or score < result.min):
        return ""
    relation, limit = ("above", result.max) if score > result.max else ("below", result.min)
    score_text, limit_text = format_number(score), format_number(limit)
    if score_text == limit_text:
        score_text, limit_text = f"{score:.8g}", f"{limit:.8g}"
    return f"{score_text} is {relation} the limit {limit_text}"
