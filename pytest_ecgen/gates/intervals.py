"""A gate's score and floor with 95% intervals, which count the sampling of both sets."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.gates.measurement import get_sampler
from pytest_ecgen.gates.sampling import Scores
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.augmentation import AugmentationGainMetric
from pytest_ecgen.metrics.base import BaseMetric, Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.conditional import ClassifierMetric
from pytest_ecgen.metrics.distribution import DescriptorMetric
from pytest_ecgen.metrics.overview import OverviewMetric
from pytest_ecgen.metrics.registry import BUILT_IN_METRICS
from pytest_ecgen.metrics.scoring import score_splits
from pytest_ecgen.stats.distances import nanmean
from pytest_ecgen.stats.half_sampling import compute_interval, compute_interval_radius, draw_halves
from pytest_ecgen.stats.resampling import Split

_SIGNED_METRICS = ("kid", "critic_gap", "snr", "psnr", "augmentation_gain")
_SHARES = ("pr_dist", "coverage", "feature_precision", "feature_recall", "mode_coverage", "c2st")
_RANGES = (
    {name: (0, math.inf) for name in BUILT_IN_METRICS if name not in _SIGNED_METRICS}
    | dict.fromkeys((*_SHARES, "tstr", "label_adherence", "ks_test"), (0, 1))
    | dict.fromkeys(("pearson", "cosine", "ssim", "sqi", "reconstruction_r"), (-1, 1))
)


class Estimate(NamedTuple):
    """`radius` is the half-width of a symmetric interval; `low` and `high` also allow for skew."""

    value: float
    radius: float
    low: float
    high: float


class TableCell(NamedTuple):
    class_name: str
    """Empty for all recordings."""
    score: Estimate
    floor: Estimate
    sizes: tuple[int, int]
    direction: Direction


def score_for_intervals(
    spec: GateSpec, comparison: Comparison, seed: int, sizes: Sequence[int] = ()
) -> Scores:
    """Score the sample that the gate scores, with halves of both sides as the subsamples."""
    sampler, metric = get_sampler(spec, comparison, seed), spec.metric
    sampler.require_support(has_synth=True)
    sizes = (sizes[0], sizes[1]) if sizes else sampler.get_max_sizes(has_synth=True)
    if sizes[1] < sampler.min_sizes[1]:
        raise CannotMeasureError(f"needs at least {sampler.min_sizes[1]} synthetic recordings")
    if metric.is_paired and (
        reason := comparison.select_subgroup(spec.key.where).get_pairing_error()
    ):
        raise CannotMeasureError(reason)
    sample = sampler.select(sizes)
    synth_indices = sample.full_split.candidate_indices
    group_ids = np.concatenate([get_group_ids(sample.real), synth_indices])

    splits = sampler.draw_real_splits(sample, sizes[1], metric.split_count)
    candidates = np.delete(synth_indices, sampler.find_outlier_indices(sample))
    scored = Split(splits[0].real_indices, candidates)
    if isinstance(metric, AugmentationGainMetric):  # it has intervals of its own
        (result,) = score_splits(metric, sample, [scored])
        return Scores(sizes, result, null=score_splits(metric, sample, splits))
    halves, null_halves = (
        draw_halves(split, group_ids, seed, metric.is_paired) for split in (scored, splits[0])
    )
    if isinstance(metric, DescriptorMetric | OverviewMetric):
        result, *null = score_splits(metric, sample, [scored, *splits])
        pairs = [_score_half(metric, sample, *x) for x in zip(halves, null_halves, strict=False)]
        return Scores(sizes, result, [x for x, _ in pairs], null, [x for _, x in pairs])
    result, *half_results = score_splits(metric, sample, [scored, *halves])
    null = score_splits(metric, sample, [splits[0], *null_halves, *splits[1:]])
    end = 1 + len(null_halves)
    return Scores(sizes, result, half_results, [null[0], *null[end:]], null[1:end])


def _score_half(
    metric: BaseMetric, sample: Comparison, half: Split, null_half: Split
) -> list[MetricResult]:
    """Score two splits with one real side as a comparison of their own, to resample its scales.

    The scales come from both sides of `null_half`, as the whole sample's come from both of a floor.
    """
    real = sample.real[np.concatenate(null_half)]
    comparison = Comparison(
        real, sample.synth[half.candidate_indices - len(sample.real)], sample.train
    )
    real_side, *candidate_sides = np.split(
        np.arange(len(comparison)), [len(half.real_indices), len(real)]
    )
    return score_splits(metric, comparison, [Split(real_side, x) for x in candidate_sides[::-1]])


def make_cell(spec: GateSpec, scores: Scores, direction: Direction, class_name: str) -> TableCell:
    """Return the cell of `scores`. A classifier's hold every class; others' are of one subgroup."""
    key = spec.key
    is_per_class = bool(class_name) and isinstance(spec.metric, ClassifierMetric)
    bounds = _RANGES.get(key.name, (-math.inf, math.inf))

    def get_value(result: MetricResult) -> float:
        if is_per_class:
            return result.extra.get("per_class", {}).get(class_name, math.nan)
        return key.get_score(result)

    def get_own_radius(result: MetricResult) -> float:
        if key.field or math.isnan(value := get_value(result)):
            return math.nan
        extra = result.extra
        return (extra["per_class_high"][class_name] if is_per_class else extra["high"]) - value

    def estimate(results: Sequence[MetricResult], halves: Sequence[MetricResult]) -> Estimate:
        values = list(map(get_value, results))
        value = float(nanmean(np.array(values)))
        if isinstance(spec.metric, AugmentationGainMetric):
            radius = get_own_radius(results[0])
        else:
            radius = compute_interval_radius(list(map(get_value, halves)), values)
        return Estimate(value, radius, *compute_interval(value, radius, bounds))

    assert scores.synth is not None
    score = estimate([scores.synth], scores.synth_subsamples)
    floor = estimate(scores.null, scores.null_subsamples)
    return TableCell(class_name, score, floor, scores.sizes, direction)
