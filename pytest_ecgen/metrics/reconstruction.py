"""Errors between paired sets, over the unobserved samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.sources import iter_chunks
from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.models.mask import Mask
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.resampling import Split, make_splits_key


class _Sums(NamedTuple):
    """Each is (pairs, leads), over the unobserved samples. The last three are mean-centered."""

    samples: Array
    absolute_error: Array
    squared_error: Array
    real_mean: Array
    synth_mean: Array
    real_squares: Array
    synth_squares: Array
    products: Array

    def take(self, index: Any) -> _Sums:
        return _Sums(*(values[index] for values in self))


def _compute_sums(real: Array, synth: Array, unobserved: Array) -> Array:
    weight = np.broadcast_to(unobserved.astype(np.float32), real.shape)
    count = np.count_nonzero(np.broadcast_to(unobserved, real.shape), axis=-1)
    error = np.subtract(real, synth, dtype=np.float64) * weight
    means, centered = [], []
    for signals in (real, synth):
        # Sums of a float32 constant are exact in float64, so a flat signal centers to zeros.
        means.append(safe_divide((signals * weight).sum(axis=-1, dtype=np.float64), count))
        centered.append((signals - means[-1][..., None]) * weight)
    x, y = centered
    errors = np.abs(error).sum(axis=-1), np.vecdot(error, error)
    return np.stack([count, *errors, *means, np.vecdot(x, x), np.vecdot(y, y), np.vecdot(x, y)])


def _compute_pair_sums(
    comparison: Comparison, splits: Sequence[Split], mask: Mask
) -> tuple[_Sums, list[Index]]:
    """Return the sums of each distinct pair, and each split's indices into them."""
    for real, synth in splits:
        if len(real) != len(synth):
            raise CannotMeasureError(
                f"needs paired sets, but there are {len(real)} real and {len(synth)} synthetic"
            )
    unobserved = mask.broadcast_to_sets([side.ecg_set for side in comparison.sides])
    pairs, pair_indices = np.unique(np.concatenate(splits, axis=1), axis=1, return_inverse=True)

    def reduce_chunk(chunk: slice) -> Array:
        real, synth = pairs[:, chunk]
        chunk_mask = unobserved[comparison.real.rows[real]] if len(unobserved) > 1 else unobserved
        return _compute_sums(comparison.read(real), comparison.read(synth), chunk_mask)

    # A pair takes about eight times the memory of one recording.
    chunks = iter_chunks(pairs.shape[1], (0, 8 * len(comparison.leads), comparison.samples))
    sums = _Sums(*np.concatenate(map_in_threads(reduce_chunk, chunks), axis=1))
    return sums, np.split(
        pair_indices.ravel(),
        np.cumsum([len(split.real_indices) for split in splits[:-1]], dtype=int),
    )


@dataclass(kw_only=True)
class _ReconstructionMetric(FeatureMetric):
    """`mask` marks the unobserved samples, or names the unobserved leads. Only those are scored."""

    is_paired = True
    min_size = 1
    is_average = True

    mask: Any = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._mask = Mask(self.mask)

    def is_in_default_suite(self, real_labels: Sequence[str], synth_labels: Sequence[str]) -> bool:
        return False

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"mask": self._mask.digest}

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        key = ("reconstruction", self._mask.digest, make_splits_key(splits))
        sums, split_pairs = comparison.memoize(
            key, lambda: _compute_pair_sums(comparison, splits, self._mask)
        )
        return [self._summarize(sums.take(pairs), comparison.leads) for pairs in split_pairs]

    def _summarize(self, sums: _Sums, leads: Sequence[str]) -> MetricResult:
        if not sums.samples.any():
            return self.result(reason="the mask marks no sample of these recordings as unobserved")
        scored_leads = np.flatnonzero(sums.samples.any(axis=0)).tolist()
        by_lead = {
            leads[lead]: self._compute_score(sums.take(np.s_[:, lead])) for lead in scored_leads
        }
        by_lead = {lead: value for lead, value in by_lead.items() if not math.isnan(value)}
        worst = sorted(by_lead, key=by_lead.__getitem__, reverse=self.direction == "lower")[:3]
        finding = "worst leads: " + ", ".join(f"{lead} {by_lead[lead]:.3g}" for lead in worst)
        extra, findings = {"n_samples": int(sums.samples.sum())}, [finding] if worst else []
        reason = "the real recordings are constant over the unobserved samples"
        return self.result(self._compute_score(sums), by_lead, extra, findings, reason)

    def _compute_score(self, sums: _Sums) -> float:
        raise NotImplementedError


class ReconstructionMAEMetric(_ReconstructionMetric):
    """mean |real − synthetic| over all unobserved samples."""

    name = "reconstruction_mae"
    description = "Mean absolute error over the unobserved samples of paired sets."
    tolerance = 0.005  # 5 µV, one step of a common recorder

    def _compute_score(self, sums: _Sums) -> float:
        return float(sums.absolute_error.sum() / sums.samples.sum())


class ReconstructionMSEMetric(_ReconstructionMetric):
    """mean (real − synthetic)² over all unobserved samples."""

    name = "reconstruction_mse"
    description = "Mean squared error over the unobserved samples of paired sets."
    tolerance = ReconstructionMAEMetric.tolerance**2

    def _compute_score(self, sums: _Sums) -> float:
        return float(sums.squared_error.sum() / sums.samples.sum())


class ReconstructionRMSEMetric(ReconstructionMSEMetric):
    """The root of `reconstruction_mse`."""

    name = "reconstruction_rmse"
    description = "Root mean squared error over the unobserved samples of paired sets."
    tolerance = ReconstructionMAEMetric.tolerance

    def _compute_score(self, sums: _Sums) -> float:
        return math.sqrt(super()._compute_score(sums))


class ReconstructionRMetric(_ReconstructionMetric):
    """Pearson's r over all unobserved samples together; 0 for a constant reconstruction."""

    name = "reconstruction_r"
    description = "Pearson correlation over the unobserved samples of paired sets."
    direction = "higher"
    tolerance = 0.001  # the loss in r from an error of 5 µV on a signal of 0.1 mV

    def _compute_score(self, sums: _Sums) -> float:
        sums = sums.take(sums.samples > 0)

        def compute_offsets(means: Array) -> Array:
            means = means - means[0]  # equal means then give exact zeros
            return (means - np.average(means, weights=sums.samples)) * np.sqrt(sums.samples)

        x, y = compute_offsets(sums.real_mean), compute_offsets(sums.synth_mean)
        real, synth = sums.real_squares.sum() + x @ x, sums.synth_squares.sum() + y @ y
        if real == 0:
            return math.nan
        return float(
            np.clip(safe_divide(sums.products.sum() + x @ y, np.sqrt(real * synth)), -1, 1)
        )
