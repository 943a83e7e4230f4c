"""Distances between the sets' distributions of per-lead descriptors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import Feature, safe_divide
from pytest_ecgen.features.descriptors import DESCRIPTORS, SHAPE
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.parallel import map_in_processes, map_in_threads
from pytest_ecgen.stats.distances import (
    compute_sorted_wasserstein,
    compute_standardized_frechet,
    standardize,
)
from pytest_ecgen.stats.kernel import compute_gaussian_mmd2
from pytest_ecgen.stats.neighbors import Neighborhood, compute_neighborhoods, require_neighbors
from pytest_ecgen.stats.resampling import Split, make_splits_key

DEFAULT_BANDWIDTHS = (0.1, 1.0, 10.0)
DEFAULT_K = 3


@dataclass(kw_only=True)
class DescriptorMetric(FeatureMetric):
    features: ClassVar[Sequence[Feature]] = (DESCRIPTORS,)

    n_subsample: int | None = 1000


def _standardize_by_lead(comparison: Comparison) -> Array:
    """Return the descriptors as z-scores of the real ones, (leads, recordings, 7)."""
    descriptors = comparison.get_feature(DESCRIPTORS)["descriptors"]
    return standardize(descriptors, descriptors[: len(comparison.real)]).swapaxes(0, 1)


def _get_lead_neighborhoods(
    comparison: Comparison, splits: Sequence[Split], k: int
) -> list[dict[str, Neighborhood]]:
    def compute_by_split() -> list[dict[str, Neighborhood]]:
        by_lead = map_in_processes(
            partial(compute_neighborhoods, splits=splits, k=k), _standardize_by_lead(comparison)
        )
        return [
            dict(zip(comparison.leads, neighborhoods, strict=True))
            for neighborhoods in zip(*by_lead, strict=True)
        ]

    return comparison.memoize(
        ("descriptor neighborhoods", k, make_splits_key(splits)), compute_by_split
    )


@dataclass(kw_only=True)
class MMDMetric(DescriptorMetric):
    """Unbiased MMD² on the 7 unscaled descriptors, with Gaussian kernels, clipped at 0."""

    name = "mmd"
    description = "How far apart the sets' amplitude and smoothness statistics lie, by kernel."
    reference = "Gretton et al. 2012"
    tolerance = 0.002

    kernel_bandwidths: Sequence[float] = field(default_factory=lambda: list(DEFAULT_BANDWIDTHS))

    def __post_init__(self) -> None:
        super().__post_init__()
        bandwidths = np.atleast_1d(self.kernel_bandwidths)
        if (
            bandwidths.dtype.kind not in "iuf"
            or bandwidths.ndim > 1
            or not bandwidths.size
            or bandwidths.min() <= 0
        ):
            raise EcgenError(
                "mmd: kernel_bandwidths must be a list of numbers > 0, "
                f"got {self.kernel_bandwidths!r}"
            )
        self.kernel_bandwidths = bandwidths.astype(float).tolist()

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        scores = map_in_processes(
            partial(
                compute_gaussian_mmd2,
                real_count=len(comparison.real),
                bandwidths=self.kernel_bandwidths,
                splits=splits,
            ),
            comparison.get_feature(DESCRIPTORS)["descriptors"].swapaxes(0, 1),
        )
        per_split = map(comparison.map_leads, np.transpose(scores))
        return [self.result(per_lead=leads, extra={"per_lead_mmd2": leads}) for leads in per_split]


@dataclass(kw_only=True)
class FDMetric(DescriptorMetric):
    """Fréchet distance on the 11 descriptors, z-scored by the real set."""

    name = "fd"
    description = "How far the mean and covariance of simple signal statistics are from real."
    reference = "Dowson and Landau 1982"
    features = (DESCRIPTORS, SHAPE)

    n_subsample: int | None = 2000
    eps: float = 1e-6

    def get_unbounded_values(self, comparison: Comparison) -> Array:
        descriptors = comparison.get_feature(DESCRIPTORS)["descriptors"]
        return np.concatenate(
            [descriptors, comparison.get_feature(SHAPE)["shape_descriptors"]], axis=-1
        )

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        scores = compute_standardized_frechet(
            self.get_unbounded_values(comparison), splits, self.eps
        )
        return [self.result(per_lead=comparison.map_leads(row)) for row in scores]


@dataclass(kw_only=True)
class SWDMetric(DescriptorMetric):
    """Mean Wasserstein-1 distance of the scaled descriptors over random unit directions."""

    name = "swd"
    description = "How far simple signal statistics must move, in real SDs, to match the real set."
    reference = "Rabin et al. 2011"

    n_projections: int = 200

    def get_unbounded_values(self, comparison: Comparison) -> Array:
        return comparison.get_feature(DESCRIPTORS)["descriptors"]

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        scaled = _standardize_by_lead(comparison)
        rng = np.random.default_rng(self.seed)
        directions = rng.standard_normal((len(scaled), self.n_projections, 7))
        directions /= np.linalg.norm(directions, axis=-1, keepdims=True)

        def score_lead(lead: int) -> list[float]:
            lead_directions, points = directions[lead].astype("f4"), scaled[lead].astype("f4")

            def project(side: Index) -> Array:
                values = lead_directions @ points[side].T
                values.sort(axis=-1)
                return values

            scores, last_indices, real = [], None, points
            for split in splits:
                if split.real_indices is not last_indices:  # subsamples share their real side
                    last_indices, real = split.real_indices, project(split.real_indices)
                distances = compute_sorted_wasserstein(real, project(split.candidate_indices))
                scores.append(float(distances.mean()))
            return scores

        scores = np.transpose(map_in_threads(score_lead, range(len(scaled))))
        return [self.result(per_lead=comparison.map_leads(row)) for row in scores]


@dataclass(kw_only=True)
class PRDistMetric(DescriptorMetric):
    """The harmonic mean of k-nearest-neighbour precision and recall on the scaled descriptors."""

    name = "pr_dist"
    description = "Whether synthetic signals look real (precision) and span real ones (recall)."
    reference = "Kynkäänniemi et al. 2019"
    direction = "higher"
    min_size = DEFAULT_K + 1
    tolerance = 0.02

    k: int = DEFAULT_K

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        require_neighbors(splits[0], self.k)
        results = []
        for neighborhoods in _get_lead_neighborhoods(comparison, splits, self.k):
            precision, recall = np.array(
                [(n.precision, n.recall) for n in neighborhoods.values()]
            ).T
            f1 = comparison.map_leads(safe_divide(2 * precision * recall, precision + recall))
            extra = {
                "precision": comparison.map_leads(precision),
                "recall": comparison.map_leads(recall),
            }
            finding = f"precision {precision.mean():.2f}, recall {recall.mean():.2f}"
            results.append(self.result(per_lead=f1, extra=extra, findings=[finding]))
        return results


class NNDistMetric(DescriptorMetric):
    """Mean distance from each real point to its nearest synthetic one, on scaled descriptors."""

    name = "nn_dist"
    description = "How far each real signal's statistics are from the nearest synthetic signal's."
    reference = "Alaa et al. 2022"
    field_directions: ClassVar[Mapping[str, Direction]] = {"authenticity": "higher"}
    is_average = True

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        return [
            self.result(
                per_lead={lead: n.nearest_distance for lead, n in neighborhoods.items()},
                extra={"authenticity": {lead: n.authenticity for lead, n in neighborhoods.items()}},
            )
            for neighborhoods in _get_lead_neighborhoods(comparison, splits, DEFAULT_K)
        ]
