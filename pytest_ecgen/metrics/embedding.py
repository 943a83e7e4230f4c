"""Distances between the sets' embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.encoders import Encoder, get_encoder
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.distances import compute_frechet_terms
from pytest_ecgen.stats.kernel import compute_unbiased_mmd2
from pytest_ecgen.stats.neighbors import compute_neighborhoods, require_neighbors
from pytest_ecgen.stats.resampling import Split, make_splits_key

DEFAULT_BACKBONE = "builtin"


def check_embeddable(real: FeatureTable, encoder: Encoder | None = None) -> str | None:
    """Return why `encoder`, by default `builtin`, refuses the recordings, or None."""
    ecg_set, encoder = real.ecg_set, encoder or get_encoder("builtin")
    return encoder.refuses(ecg_set.lead_names, ecg_set.fs, ecg_set.shape[2])


@dataclass(kw_only=True)
class EmbeddingMetric(FeatureMetric):
    """A metric on whole-recording embeddings, comparable only within one backbone and size."""

    backbone: str = DEFAULT_BACKBONE
    device: str = "cpu"
    batch_size: int = 32
    weights: str | Path | None = None
    n_subsample: int | None = 2000

    @cached_property
    def encoder(self) -> Encoder:
        return get_encoder(self.backbone, self.device, self.batch_size, self.weights)

    def get_features(self) -> Sequence[Feature]:
        return [self.encoder.feature]

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return check_embeddable(real, self.encoder)

    def parameters(self) -> dict[str, Any]:
        parameters = super().parameters() | {"weights": self.encoder.identity}
        return {
            name: parameters[name] for name in parameters if name not in ("device", "batch_size")
        }

    def get_embeddings(self, comparison: Comparison) -> Array:
        return comparison.get_feature(self.encoder.feature)["embedding"].astype(np.float64)

    def make_result(self, score: float, **extra: float) -> MetricResult:
        return self.result(score, extra={"backbone": self.backbone, **extra})


@dataclass(kw_only=True)
class FEDMetric(EmbeddingMetric):
    """Fréchet distance on embeddings."""

    name = "fed"
    description = "How far the sets lie apart as a trained ECG network sees them."
    reference = "Heusel et al. 2017"

    n_subsample: int | None = None
    eps: float = 1e-6

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        points = self.get_embeddings(comparison)

        def score(split: Split) -> MetricResult:
            real, synth = (points[side] for side in split)
            mean, covariance = map(float, compute_frechet_terms(real, synth, self.eps))
            return self.make_result(mean + covariance, mean_term=mean, covariance_term=covariance)

        return map_in_threads(score, splits)


class KIDMetric(EmbeddingMetric):
    """Unbiased MMD² on embeddings with the kernel (x·y / d + 1)³. It may be negative."""

    name = "kid"
    description = "How far the sets' embeddings lie apart, with no bias from the sets' sizes."
    reference = "Bińkowski et al. 2018"

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        def kernel(x: Array, y: Array) -> Array:
            base = x @ y.T / x.shape[1] + 1
            return base * base * base

        scores = compute_unbiased_mmd2(self.get_embeddings(comparison), kernel, splits)
        return [self.make_result(score) for score in scores]


@dataclass(kw_only=True)
class ManifoldMetric(EmbeddingMetric):
    """The `Neighborhood` field that is named like the metric, computed on embeddings."""

    reference = "Naeem et al. 2020"
    direction = "higher"
    min_size = 6
    tolerance = 0.05

    k: int = 5

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        require_neighbors(splits[0], self.k)
        neighborhoods = comparison.memoize(
            (self.encoder.feature, self.k, make_splits_key(splits)),
            lambda: compute_neighborhoods(
                self.get_embeddings(comparison), splits, self.k, with_density=True
            ),
        )
        return [
            self.make_result(getattr(neighborhood, self.name)) for neighborhood in neighborhoods
        ]


class DensityMetric(ManifoldMetric):
    name = "density"
    description = "How densely synthetic recordings fall among real ones; about 1 when equal."


class CoverageMetric(ManifoldMetric):
    name = "coverage"
    description = "The share of real recordings that have a synthetic one close by."
