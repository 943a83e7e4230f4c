"""Applying a metric to a comparison, with the preconditions that all metrics share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pytest_ecgen.errors import CannotMeasureError, UnsupportedError, format_list
from pytest_ecgen.features.store import FINITE, FeatureTable, compute_features
from pytest_ecgen.metrics.base import BaseMetric, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.parallel import limit_blas_threads
from pytest_ecgen.stats.resampling import Split


def score_splits(
    metric: BaseMetric, comparison: Comparison, splits: Sequence[Split], is_gate: bool = False
) -> list[MetricResult]:
    """Return the metric's result for each split; NaN, with the reason, if it cannot measure.

    For a gate, `UnsupportedError` propagates, so that a default one can be left out.
    """
    try:
        _require_measurable(metric, comparison, splits[0])
        with limit_blas_threads():
            return metric.measure(comparison, splits)
    except CannotMeasureError as error:
        if is_gate and isinstance(error, UnsupportedError):
            raise
        return [metric.result(reason=str(error))] * len(splits)


def score_whole_sets(metric: BaseMetric, comparison: Comparison) -> MetricResult:
    """Return the metric's result for both whole sets, each cut to its `n_subsample`."""
    if metric.is_paired and (reason := comparison.get_pairing_error()):
        return metric.result(reason=reason)
    sample = select_whole_sets(metric, comparison)
    result = score_splits(metric, sample, [sample.full_split])[0]
    return _rename_leads(result, comparison.real.ecg_set.spellings)


def select_whole_sets(metric: BaseMetric, comparison: Comparison) -> Comparison:
    """Return what `score_whole_sets` scores. Non-finite real recordings are left out."""
    real, synth = _subsample(metric, comparison.real), _subsample(metric, comparison.synth)
    if len(real):
        compute_features([(real, metric.get_features())])
        is_finite = real.get_feature(FINITE)["finite"]
        real, synth = real[is_finite], synth[is_finite] if metric.is_paired else synth
    return comparison.select(real, synth)


def precompute_whole_sets(requests: Iterable[tuple[BaseMetric, Comparison]]) -> None:
    """Compute the features that `score_whole_sets` will need, reading each recording once."""
    compute_features(
        (_subsample(metric, side), metric.get_features())
        for metric, comparison in requests
        for side in comparison.sides
    )


def _subsample(metric: BaseMetric, table: FeatureTable) -> FeatureTable:
    if metric.n_subsample is None or len(table) <= metric.n_subsample:
        return table
    rng = np.random.default_rng(getattr(metric, "seed", 42))
    return table[np.sort(rng.permutation(len(table))[: metric.n_subsample])]


def _rename_leads(result: MetricResult, spellings: Mapping[str, str]) -> MetricResult:
    """Return the result with its leads spelled as the user spelled them."""
    if all(lead == spelling for lead, spelling in spellings.items()):
        return result

    def rename_keys(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {spellings.get(key, key): rename_keys(item) for key, item in value.items()}

    per_lead_scores = rename_keys(result.per_lead_scores)
    return replace(result, per_lead_scores=per_lead_scores, extra=rename_keys(result.extra))


def _require_measurable(metric: BaseMetric, comparison: Comparison, split: Split) -> None:
    real_count, synth_count = map(len, split)
    if min(real_count, synth_count) < metric.min_size:
        raise CannotMeasureError(
            f"needs at least {metric.min_size} recordings on each side, but there are "
            f"{real_count} real and {synth_count} synthetic"
        )
    compute_features((side, metric.get_features()) for side in comparison.sides)
    synth = comparison.synth
    if len(synth) and not metric.accepts_non_finite:
        non_finite_rows = np.sort(synth.rows[~synth.get_feature(FINITE)["finite"]])
        if len(non_finite_rows):
            raise CannotMeasureError(
                f"non-finite samples in synthetic recordings {format_list(non_finite_rows)}"
            )
    if reason := metric.get_unsupported_reason(comparison.real):
        raise CannotMeasureError(reason)
