"""Metrics on one vector of summary features per recording, z-scored by the real set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.overview import OVERVIEW
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.distribution import DEFAULT_BANDWIDTHS, DEFAULT_K
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.models.extractor import make_extractor_feature
from pytest_ecgen.stats.distances import (
    compute_squared_distances,
    compute_standardized_frechet,
    standardize,
)
from pytest_ecgen.stats.kernel import compute_gaussian_mmd2
from pytest_ecgen.stats.neighbors import compute_neighborhoods, require_neighbors
from pytest_ecgen.stats.resampling import Split, make_splits_key


@dataclass(kw_only=True)
class OverviewMetric(FeatureMetric):
    """`extractor` maps a batch of recordings to a table, in place of the built-in features."""

    extractor: Callable[..., Any] | None = None
    n_subsample: int | None = 2000

    @cached_property
    def feature(self) -> Feature:
        return OVERVIEW if self.extractor is None else make_extractor_feature(self.extractor)

    def get_features(self) -> Sequence[Feature]:
        return [self.feature]

    def get_vectors(self, comparison: Comparison) -> Array:
        vectors = comparison.get_feature(self.feature)["vector"]
        if not np.isfinite(vectors).all():
            raise CannotMeasureError("the extractor gave non-finite values")
        return vectors

    def get_points(self, comparison: Comparison) -> Array:
        vectors = self.get_vectors(comparison)
        return standardize(vectors, vectors[: len(comparison.real)])


@dataclass(kw_only=True)
class FeatureFDMetric(OverviewMetric):
    name = "feature_fd"
    description = "How far rate, amplitudes, band powers and lead correlations are from real."

    eps: float = 1e-6

    def get_unbounded_values(self, comparison: Comparison) -> Array:
        return self.get_vectors(comparison)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        scores = compute_standardized_frechet(self.get_vectors(comparison), splits, self.eps)
        return [self.result(float(score)) for score in scores]


class FeatureMMDMetric(OverviewMetric):
    name = "feature_mmd"
    description = "The kernel distance on rate, amplitudes, band powers and lead correlations."
    tolerance = 0.002

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        scores = compute_gaussian_mmd2(
            self.get_points(comparison), len(comparison.real), DEFAULT_BANDWIDTHS, splits
        )
        return [self.result(score) for score in scores]


@dataclass(kw_only=True)
class FeatureManifoldMetric(OverviewMetric):
    direction = "higher"
    min_size = DEFAULT_K + 1
    min_calibrated_size = 2 * min_size  # with fewer, every ball spans its whole side
    tolerance = 0.05

    k: int = DEFAULT_K

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        require_neighbors(splits[0], self.k)
        neighborhoods = comparison.memoize(
            (self.feature, self.k, make_splits_key(splits)),
            lambda: compute_neighborhoods(self.get_points(comparison), splits, self.k),
        )
        return [self.result(getattr(n, self.name.removeprefix("feature_"))) for n in neighborhoods]


class FeaturePrecisionMetric(FeatureManifoldMetric):
    name = "feature_precision"
    description = "The share of synthetic recordings whose summary features look real."


class FeatureRecallMetric(FeatureManifoldMetric):
    name = "feature_recall"
    description = "The share of real recordings whose summary features the synthetic set reaches."


@dataclass(kw_only=True)
class ModeCoverageMetric(OverviewMetric):
    """The share of the real set's k-means clusters that receive a synthetic recording."""

    name = "mode_coverage"
    description = "The share of the real set's clusters that the synthetic set reaches."
    direction = "higher"
    tolerance = 0.25  # outliers get clusters of their own, and missing two is common
    split_count = 16
    subsample_count = 16

    n_clusters: int = 10

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        is_large_enough = len(real) >= 2 * self.n_clusters
        return None if is_large_enough else f"needs at least {2 * self.n_clusters} real recordings"

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        points = self.get_points(comparison)

        def assign_clusters(real: Index) -> Array:
            centroids = self._fit_centroids(points[real])
            return compute_squared_distances(points, centroids).argmin(axis=1)

        sides = {split.real_indices.tobytes(): split.real_indices for split in splits}
        assignments = dict(zip(sides, map(assign_clusters, sides.values()), strict=True))
        results = []
        for split in splits:
            real, synth = (set(assignments[split.real_indices.tobytes()][side]) for side in split)
            results.append(self.result(len(real & synth) / len(real)))
        return results

    def _fit_centroids(self, real: Array) -> Array:
        from scipy.cluster.vq import kmeans

        # Random starts, unlike k-means++, do not spend the clusters on outliers.
        initial = np.random.default_rng(self.seed).choice(real, self.n_clusters, replace=False)
        return kmeans(real, initial, thresh=1e-3, check_finite=False)[0]


def distribution_metrics(
    real: Any, synth: Any, fs: float | None = None, extractor: Callable[..., Any] | None = None
) -> dict[str, float]:
    """Return `feature_fd`, `feature_mmd`, `feature_precision` and `feature_recall` by key.

    Args:
        real: An `EcgSet`, array or tensor, (recordings, leads, samples).
        synth: The synthetic recordings, likewise.
        fs: The sampling rate, in Hz, of arrays and tensors.
        extractor: A callable or torch module that maps a batch of recordings to
            (recordings, features), in place of the built-in features.
    """
    comparison = Comparison.from_data(real, synth, fs)
    classes = (FeatureFDMetric, FeatureMMDMetric, FeaturePrecisionMetric, FeatureRecallMetric)
    metrics = [cls(extractor=extractor) for cls in classes]
    for metric in metrics:
        metric.feature = metrics[0].feature
    return {metric.name: score_whole_sets(metric, comparison).score for metric in metrics}
