"""Measuring one gate: its score, noise and floor, with no verdict."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from pytest_ecgen.errors import (
    CannotMeasureError,
    EcgenError,
    UnsupportedError,
    make_unknown_name_error,
)
from pytest_ecgen.gates.key import to_serializable
from pytest_ecgen.gates.sampling import (
    ReferenceSampler,
    Sampler,
    Scores,
    Sizes,
    make_sampler,
    score_with_noise,
)
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.base import HIGHER_IS_BETTER, Direction, MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.model_values import ModelValue
from pytest_ecgen.stats.decision import compute_sd, estimate_floor, scale_tolerance

_DIRECTIONS = {higher_is_better: name for name, higher_is_better in HIGHER_IS_BETTER.items()}


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """All that a decision needs from the data. NaN stands for what was not measured."""

    result: MetricResult
    direction: Direction = "lower"
    score: float = math.nan
    noise: float = 0.0
    floor: float = math.nan
    margin: float = math.nan
    """The distance from the floor to the bound."""
    real_noise: float = math.nan
    tolerance: float = 0.0
    approximation_error: float = 0.0
    """What a reference may add to the score. Calibrated limits allow for it."""
    sizes: Sequence[int] = ()
    """The real and synthetic recordings; empty for a model's value."""
    has_synth: bool = True
    outlier_rows: Sequence[int] = ()
    label_columns: list[str] = field(default_factory=list)
    hardware: str | None = None
    """Where a timing was taken."""
    replicates: Sequence[Measurement] = ()
    """In an update, the same gate on samples from other training seeds."""
    run_test: Callable[[Groups | None], CheckResult] | None = None
    """A check's own test: a pure function of the accepted set's groups."""


def measure_gate(
    spec: GateSpec,
    comparison: Comparison,
    seed: int,
    sizes: Sequence[int] = (),
    with_floor: bool = True,
) -> Measurement:
    """Measure a seeded sample of these `sizes`, or of the largest ones that the sets allow.

    Raises `UnsupportedError` if the real set cannot support the gate.
    """
    _require_lead(spec, comparison)
    sampler, has_synth = get_sampler(spec, comparison, seed), bool(len(comparison.synth))
    sampler.require_support(has_synth)
    sizes = (sizes[0], sizes[1]) if sizes else sampler.get_max_sizes(has_synth)
    if sizes[1] < (min_size := sampler.min_sizes[1]):
        raise CannotMeasureError(
            f"needs at least {min_size} synthetic recordings, and there are {sizes[1]}"
        )
    subgroup = comparison.select_subgroup(spec.key.where, spec.metric)
    if spec.metric.is_paired and (reason := subgroup.get_pairing_error()):
        raise CannotMeasureError(reason)
    scores = _score_sample(spec, comparison, sampler, sizes, with_floor)
    measurement = _summarize(spec, comparison, scores)
    if isinstance(sampler, ReferenceSampler):
        return _add_stored_floor(measurement, sampler, spec, with_floor)
    has_no_floor = scores.null and math.isnan(measurement.floor)
    # A fault of the synthetic set voids every split of one call, the real ones too.
    if has_no_floor and not (scores.synth is scores.null[0] and _can_measure_real(spec, sampler)):
        raise UnsupportedError(scores.null[0].reason or "the real set gives it no value")
    return measurement


def measure_whole_sets(spec: GateSpec, comparison: Comparison, seed: int) -> Measurement:
    """Measure the whole sets as `evaluate` does, with no floor."""
    _require_lead(spec, comparison)
    subgroup = comparison.select_subgroup(spec.key.where, spec.metric)
    compute = partial(score_with_noise, spec.metric, subgroup, seed)
    return _summarize(spec, comparison, comparison.memoize(_get_cache_key(spec), compute))


def measure_model_value(metric: ModelValue) -> Measurement:
    result = metric.result(getattr(metric.profile, metric.name), reason="the model has no weights")
    return Measurement(
        result=result,
        direction=metric.direction or "lower",
        score=result.score,
        noise=metric.profile.noise[metric.name],
        hardware=metric.hardware,
    )


def get_sampler(spec: GateSpec, comparison: Comparison, seed: int) -> Sampler:
    return make_sampler(spec.metric, comparison.shuffle(seed, spec.key.where, spec.metric), seed)


def get_label_columns(spec: GateSpec, comparison: Comparison) -> list[str] | None:
    """Return the label columns that the gate would use; None if it needs no labels."""
    real, synth = comparison.real, comparison.sides[-1]
    return spec.metric.get_label_columns(list(real.ecg_set.labels), list(synth.ecg_set.labels))


def _add_stored_floor(
    measurement: Measurement, sampler: ReferenceSampler, spec: GateSpec, with_floor: bool
) -> Measurement:
    stored = sampler.get_floor(spec.key, measurement.sizes[1])
    if stored is None and with_floor:
        raise UnsupportedError("the reference holds no floor for it; give it a number as its limit")
    if stored is None:
        return measurement
    floor, error = stored
    fields = {"floor": floor.mean, "margin": floor.margin, "real_noise": floor.noise}
    return replace(measurement, **fields, approximation_error=error)  # type: ignore[arg-type]


def _require_lead(spec: GateSpec, comparison: Comparison) -> None:
    if (lead := spec.key.lead) is not None and lead not in comparison.leads:
        error = make_unknown_name_error("lead", lead, comparison.leads)
        raise CannotMeasureError(f"the sets are compared on {', '.join(comparison.leads)}: {error}")


def _get_cache_key(spec: GateSpec) -> Hashable:
    """Equal for gates that read the same results, whatever their field or lead."""
    # A user's model may be trained between two gates, so its results are never reused.
    has_callable = any(map(callable, vars(spec.metric).values()))
    params = object() if has_callable else repr(spec.params)
    return spec.key.metric, repr(to_serializable(spec.key.where)), params


def _score_sample(
    spec: GateSpec, comparison: Comparison, sampler: Sampler, sizes: Sizes, with_floor: bool
) -> Scores:
    key, null_cache = (_get_cache_key(spec), sizes), comparison.null_cache
    with_floor &= not (isinstance(spec.metric, Check) or isinstance(sampler, ReferenceSampler))
    needs_null = with_floor and key not in null_cache
    scores = comparison.memoize(key, partial(sampler.score, sizes, needs_null))
    if not with_floor:
        return replace(scores, null=())
    if needs_null:
        null_cache[key] = scores if scores.null else sampler.score(sizes, with_null=True)
    cached = null_cache[key]
    return replace(scores, null=cached.null, null_subsamples=cached.null_subsamples)


def _can_measure_real(spec: GateSpec, sampler: Sampler) -> bool:
    shuffled = sampler.shuffled
    sampler = replace(sampler, shuffled=shuffled.select(shuffled.real, shuffled.synth[:0]))
    scores = sampler.score(sampler.get_max_sizes(has_synth=False), with_null=True)
    return math.isfinite(spec.key.get_score(scores.null[0]))


def _summarize(spec: GateSpec, comparison: Comparison, scores: Scores) -> Measurement:
    key, metric, size = spec.key, spec.metric, scores.sizes[1]
    result = scores.synth or scores.null[0]
    direction = metric.direction or _DIRECTIONS[result.higher_is_better]
    tolerance = metric.tolerance if metric.is_paired else scale_tolerance(metric.tolerance, size)
    measurement = Measurement(
        result=result,
        direction=metric.field_directions.get(key.field, direction),
        score=key.get_score(result) if scores.synth else math.nan,
        noise=compute_sd(map(key.get_score, scores.synth_subsamples)),
        tolerance=0.0 if key.field else tolerance,
        sizes=scores.sizes,
        has_synth=scores.synth is not None,
        outlier_rows=scores.outlier_rows,
        label_columns=get_label_columns(spec, comparison) or [],
    )
    if isinstance(metric, Check) and math.isfinite(measurement.score):
        if (key.field or key.lead) and not spec.limits.are_constant:
            raise EcgenError(f"{key} takes only a number as its limit")
        return replace(measurement, run_test=partial(metric.run_test, result))
    floor = estimate_floor(
        list(map(key.get_score, scores.null)),
        list(map(key.get_score, scores.null_subsamples)),
        size,
        measurement.tolerance,
        is_average=metric.is_average,
        is_distance=measurement.direction == "lower" and not metric.is_average,
    )
    if floor is None:
        return measurement
    noise = measurement.noise if scores.synth else floor.noise
    return replace(
        measurement, noise=noise, floor=floor.mean, margin=floor.margin, real_noise=floor.noise
    )
