"""Errors and similarities of pairs of signals, with a choice of how the pairs are formed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.sources import iter_chunks
from pytest_ecgen.errors import format_list, make_unknown_name_error
from pytest_ecgen.features.block import Feature, safe_divide
from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.dtw import CELLS_PER_STEP, compute_dtw_distances, read_strided
from pytest_ecgen.metrics.matching import (
    compute_best_similarities,
    find_nearest,
    match_leads,
    partition_by_split,
)
from pytest_ecgen.metrics.optional import OptionalMetric
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.distances import compute_squared_distances, nanmean
from pytest_ecgen.stats.resampling import Split, make_membership_matrix, make_splits_key

PAIRINGS = ("nn", "paired", "mean")


def _compare_signals(real: Array, synth: Array) -> Columns:
    """Return "mse", "pearson" and "cosine" along the last axis; NaN for a zero norm."""

    def compute_cosine(x: Array, y: Array) -> Array:
        norms = np.sqrt(np.vecdot(x, x) * np.vecdot(y, y))
        return safe_divide(np.vecdot(x, y), norms, np.nan).clip(-1, 1)

    x, y = real.astype(np.float64), synth.astype(np.float64)
    difference = x - y
    values = {
        "mse": np.vecdot(difference, difference) / x.shape[-1],
        "cosine": compute_cosine(x, y),
    }
    for signals in (x, y):
        signals -= signals[..., :1].copy()  # a constant then centers to exact zeros
        signals -= signals.mean(axis=-1, keepdims=True)
    return values | {"pearson": compute_cosine(x, y)}


def _compare_rows(comparison: Comparison, splits: Sequence[Split]) -> list[Columns]:
    """Compare row i with row i in each split, computing each repeated pair once."""
    pairs, inverse = np.unique(np.concatenate(splits, axis=1), axis=1, return_inverse=True)
    # A pair takes about eight times the memory of one recording.
    chunks = iter_chunks(pairs.shape[1], (0, 8 * len(comparison.leads), comparison.samples))
    parts = map_in_threads(lambda x: _compare_signals(*map(comparison.read, pairs[:, x])), chunks)
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return [
        {name: column[indices] for name, column in values.items()}
        for indices in partition_by_split(inverse.ravel(), splits)
    ]


def _compute_mean_waveforms(comparison: Comparison, splits: Sequence[Split]) -> Array:
    """Return both sides' means, (splits, 2, leads, samples)."""
    sides = make_membership_matrix([side for split in splits for side in split], len(comparison))

    def sum_lead(lead: int) -> Array:
        return sides @ comparison.read(np.arange(len(comparison)), [lead])[:, 0].astype(np.float64)

    sums = np.stack(map_in_threads(sum_lead, range(len(comparison.leads))), axis=1)
    means = (sums / sides.sum(axis=1)[:, None, None]).astype(np.float32)
    return means.reshape(len(splits), 2, *means.shape[1:])


def _compare_means(comparison: Comparison, splits: Sequence[Split]) -> list[Columns]:
    means = _compute_mean_waveforms(comparison, splits)
    return [_compare_signals(real[None], synth[None]) for real, synth in means]


@dataclass(kw_only=True)
class PairwiseMetric(OptionalMetric):
    """A mean over pairs of signals, and then over leads.

    `pairing` is "nn" for each real signal and the nearest synthetic one of its lead, "paired" for
    row i and row i, or "mean" for the two mean waveforms.
    """

    min_size = 1
    features: ClassVar[Sequence[Feature]] = (DESCRIPTORS,)

    pairing: str = "nn"
    n_subsample: int | None = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pairing not in PAIRINGS:
            raise make_unknown_name_error("pairing", self.pairing, PAIRINGS)
        vars(self).update(is_paired=self.pairing == "paired", is_average=self.pairing != "mean")

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        return [
            self.result(per_lead=comparison.map_leads(values.mean(axis=0, dtype=np.float64)))
            for values in self.score_pairs(comparison, splits)
        ]

    def score_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
        """Return each split's values, (pairs, leads)."""
        raise NotImplementedError

    def compare_fixed_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Columns]:
        """Return `_compare_signals` for the pairings that need no search."""
        compare = _compare_rows if self.is_paired else _compare_means
        key = (self.pairing, make_splits_key(splits))
        return comparison.memoize(key, lambda: compare(comparison, splits))


class MSEMetric(PairwiseMetric):
    name = "mse"
    description = "The mean squared difference between pairs of real and synthetic signals."

    def score_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
        if self.pairing == "nn":
            return [matches.squared_error for matches in match_leads(comparison, splits)]
        return [values["mse"] for values in self.compare_fixed_pairs(comparison, splits)]


class RMSEMetric(MSEMetric):
    name = "rmse"
    description = "The root mean squared difference between pairs of real and synthetic signals."

    def score_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
        return [np.sqrt(mse) for mse in super().score_pairs(comparison, splits)]


class EuclideanMetric(MSEMetric):
    name = "euclidean"
    description = "The Euclidean distance between pairs of real and synthetic signals."

    def score_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
        return [np.sqrt(x * comparison.samples) for x in super().score_pairs(comparison, splits)]


class SimilarityMetric(PairwiseMetric):
    """The similarity that is named like the metric. A pair with a zero norm is left out."""

    direction = "higher"
    field_directions: ClassVar[Mapping[str, Direction]] = {"n_left_out": "lower"}

    def score_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
        compare = compute_best_similarities if self.pairing == "nn" else self.compare_fixed_pairs
        return [values[self.name] for values in compare(comparison, splits)]

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        is_varying = comparison.get_feature(DESCRIPTORS)["variance"] > 0
        results = []
        for split, values in zip(splits, self.score_pairs(comparison, splits), strict=True):
            scores, extra = nanmean(values, axis=0), {"n_left_out": int(np.isnan(values).sum())}
            # Leaving out a lead that only the generator lost would hide that fault.
            is_lost = np.isnan(scores) & is_varying[split.real_indices].any(axis=0)
            lost_leads = format_list(np.array(comparison.leads)[is_lost].tolist(), 12)
            per_lead, reason = comparison.map_leads(scores), "every pair has a zero norm"
            results.append(
                self.result(per_lead=per_lead, extra=extra, reason=f"{reason} in lead {lost_leads}")
                if is_lost.any()
                else self.average_measured_leads(per_lead, reason, extra=extra)
            )
        return results


class PearsonMetric(SimilarityMetric):
    name = "pearson"
    description = "The correlation between pairs of real and synthetic signals."


class CosineMetric(SimilarityMetric):
    name = "cosine"
    description = "The cosine similarity between pairs of real and synthetic signals."


@dataclass(kw_only=True)
class CurveFrechetMetric(PairwiseMetric):
    """Discrete Fréchet distance with no band, on at most `max_len` evenly strided samples."""

    name = "curve_frechet"
    description = "The largest difference within pairs of signals after the best warping of time."
    reference = "Eiter and Mannila 1994"
    features = ()

    max_len: int = 500
    n_pairs: int = 100

    def score_pairs(self, comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
        stride = math.ceil(comparison.samples / self.max_len)
        if self.pairing == "mean":
            means = _compute_mean_waveforms(comparison, splits)[..., ::stride]
            signals = means.reshape(-1, *means.shape[2:])
            splits = [Split(*pair) for pair in np.arange(len(signals)).reshape(-1, 2, 1)]
        else:
            signals = read_strided(comparison, np.arange(len(comparison)), stride)
            splits = self._limit_pairs(splits, len(comparison.real))
        by_lead = map_in_threads(
            lambda lead: self._score_lead(lead, splits), signals.swapaxes(0, 1)
        )
        return partition_by_split(np.transpose(by_lead), splits)

    def _limit_pairs(self, splits: Sequence[Split], real_count: int) -> list[Split]:
        """Keep `n_pairs` real signals, by one seeded priority so that splits share pairs."""
        priority = np.random.default_rng(self.seed).permutation(real_count)
        limited = []
        for real, synth in splits:
            # A half-size subsample must have half the pairs, or it would understate the noise.
            count = math.ceil(self.n_pairs * len(real) / len(splits[0].real_indices))
            kept = np.argsort(priority[real])[:count]
            limited.append(Split(real[kept], synth[kept] if self.is_paired else synth))
        return limited

    def _score_lead(self, signals: Array, splits: Sequence[Split]) -> Array:
        """Return the distances of all splits' pairs, from one lead's (positions, samples)."""
        real = np.concatenate([split.real_indices for split in splits])
        candidates = [split.candidate_indices for split in splits]
        if self.pairing == "nn":
            rows, points = np.unique(real), signals.astype(np.float64)
            distances = np.zeros((rows[-1] + 1, len(points)), np.float32)
            distances[rows] = compute_squared_distances(points[rows], points)
            candidates = find_nearest(distances, splits)
        pairs, inverse = np.unique([real, np.concatenate(candidates)], axis=1, return_inverse=True)
        step = max(1, CELLS_PER_STEP // signals.shape[1])
        chunks = np.array_split(pairs, -(-pairs.shape[1] // step), axis=1)
        values = [
            compute_dtw_distances(signals[x].T, signals[y].T, 0, np.maximum) for x, y in chunks
        ]
        return np.concatenate(values)[inverse.ravel()]
