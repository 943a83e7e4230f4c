"""How near the synthetic set lies to the training set, as one ratio."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.signature import SIGNATURE
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.metrics.privacy.tables import select_finite_training_set
from pytest_ecgen.stats.distances import compute_squared_distances
from pytest_ecgen.stats.nearest import NeighborIndex
from pytest_ecgen.stats.resampling import Split

_CHUNK_ROWS = 256


@dataclass(kw_only=True)
class MemorizationRatioMetric(FeatureMetric):
    """Median distance to the nearest training recording: synthetic over held-out real.

    Distances are between log spectra, so a shift or a gain hides no copy. Where the real set is
    the training set, each real recording is held out in turn.
    """

    name = "memorization_ratio"
    description = (
        "How far synthetic recordings are from the training set, relative to unseen real ones; "
        "far below 1 means copying."
    )
    direction = "higher"
    tolerance = 0.1
    min_size = 4
    uses_training_set = True
    features = (SIGNATURE,)

    n_subsample: int | None = 2000

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        points = comparison.get_feature(SIGNATURE)
        if comparison.train.store is not comparison.real.store:
            sources = select_finite_training_set(comparison).get_feature(SIGNATURE)
            nearest = np.concatenate(
                [
                    distances.min(axis=1)
                    for distances in _iter_distances(comparison, points, sources)
                ]
            )
            return [self._compute_ratio(nearest[synth], nearest[real]) for real, synth in splits]
        sources = {name: values[: len(comparison.real)] for name, values in points.items()}
        distances = np.vstack(list(_iter_distances(comparison, points, sources)))
        rows = np.arange(len(distances))
        queries = [(rows, split.real_indices) for split in splits]
        found = NeighborIndex(distances, len(splits)).find_ranked(queries, [0])
        return [
            self._compute_ratio(distances[synth, each[synth, 0]], distances[real, each[real, 0]])
            for (real, synth), each in zip(splits, found, strict=True)
        ]

    def _compute_ratio(self, synthetic: Array, held_out: Array) -> MetricResult:
        synth_distance, real_distance = (
            float(np.sqrt(np.median(distances))) for distances in (synthetic, held_out)
        )
        if not 0 < real_distance < np.inf:
            return self.result(reason="the real recordings do not differ from the training ones")
        extra = {"synthetic_distance": synth_distance, "held_out_distance": real_distance}
        return self.result(synth_distance / real_distance, extra=extra)


def _iter_distances(comparison: Comparison, points: Columns, sources: Columns) -> Iterator[Array]:
    """Yield chunks of squared distances to `sources`; inf from a real recording to itself."""
    is_real = np.arange(len(comparison)) < len(comparison.real)
    spectra = sources["spectrum"].astype(float)
    for start in range(0, len(comparison), _CHUNK_ROWS):
        chunk = slice(start, start + _CHUNK_ROWS)
        distances = compute_squared_distances(points["spectrum"][chunk].astype(float), spectra)
        is_equal = points["digest"][chunk, None] == sources["digest"]
        distances[is_equal] = np.where(is_real[chunk], np.inf, 0).repeat(is_equal.sum(axis=1))
        yield distances
