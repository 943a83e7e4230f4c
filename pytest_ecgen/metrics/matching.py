"""Each real signal's nearest synthetic one, and the errors between the two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.features.store import BLOCK_SAMPLES
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.nearest import NeighborIndex
from pytest_ecgen.stats.resampling import (
    Split,
    compact_splits,
    group_by_population,
    make_splits_key,
)

_CHUNK_SAMPLES = 80_000  # the differences of this many samples stay in cache
_MIN_PRECISE_MSE = 0.05
"""Relative to the two variances. Dot products give a smaller MSE with too few digits."""


@dataclass(frozen=True)
class Matches:
    """One split's matches. Each array is (real recordings, leads)."""

    nearest_index: Index
    """The comparison index of the nearest signal of the same lead."""
    absolute_error: Array
    squared_error: Array


def read_centered_lead(comparison: Comparison, indices: Index, lead: int) -> Array:
    """Return one lead with each signal's mean subtracted, (indices, samples)."""
    means = _get_moments(comparison)["mean"][:, lead, None].astype(np.float32)
    signals = np.empty((len(indices), comparison.samples), np.float32)
    step = max(1, BLOCK_SAMPLES // comparison.samples)
    for start in range(0, len(indices), step):
        rows = indices[start : start + step]
        np.subtract(comparison.read(rows, [lead])[:, 0], means[rows], out=signals[start:][:step])
    return signals


def _get_moments(comparison: Comparison) -> dict[str, Array]:
    return comparison.memoize("descriptors", lambda: comparison.get_feature(DESCRIPTORS))


def compute_pairwise_mse(
    comparison: Comparison, lead: int, rows: Index, columns: Index, products: Array
) -> Array:
    """Convert dot `products` of centered signals to mean squared errors, in place."""
    mean, variance = (
        _get_moments(comparison)[name][:, lead].astype("f4") for name in ("mean", "variance")
    )
    products *= np.float32(-2 / comparison.samples)
    products += variance[rows, None]
    products += variance[columns]
    products += np.square(mean[rows, None] - mean[columns])
    return products


def match_leads(comparison: Comparison, splits: Sequence[Split]) -> list[Matches]:
    """Match each real signal with the nearest candidate signal of the same lead."""
    return _get_matches(comparison, splits)[0]


def compute_recording_mse(comparison: Comparison, splits: Sequence[Split]) -> list[Array]:
    """Return the MSE, (real recordings, leads), to the nearest whole candidate recording."""
    return _get_matches(comparison, splits)[1]


def _get_matches(
    comparison: Comparison, splits: Sequence[Split]
) -> tuple[list[Matches], list[Array]]:
    return comparison.memoize(
        ("matches", make_splits_key(splits)), lambda: _compute_matches(comparison, splits)
    )


def find_nearest(distances: Array, splits: Sequence[Split]) -> list[Index]:
    """Return each split's nearest candidates, from (real positions, all positions) distances."""
    nearest = []
    # Real and synthetic candidates are searched apart, since one kind may be nearer throughout.
    for group in group_by_population(splits, len(distances)):
        first = min(split.candidate_indices.min() for split in group)
        last = max(split.candidate_indices.max() for split in group)
        index = NeighborIndex(distances[:, first : last + 1], len(group))
        found = index.find_ranked([(real, candidates - first) for real, candidates in group], [0])
        nearest += [first + columns[:, 0] for columns in found]
    return nearest


def _select_used(
    comparison: Comparison, splits: Sequence[Split]
) -> tuple[Comparison, Index, list[Split]]:
    """Return the recordings that `splits` use, their positions, and the splits among them."""
    used, splits = compact_splits(splits)
    real_count = len(comparison.real)
    real, synth = used[used < real_count], used[used >= real_count] - real_count
    return comparison.select(comparison.real[real], comparison.synth[synth]), used, splits


def _compute_products(
    comparison: Comparison, splits: Sequence[Split], lead: int
) -> tuple[Array, Array]:
    """Return one lead's centered signals, and those (real, all) dot products that `splits` need."""
    all_indices, real_count = np.arange(len(comparison)), len(comparison.real)
    synth_split_rows = [rows for rows, candidates in splits if candidates[0] >= real_count]
    matched_rows = np.unique(np.concatenate([all_indices[:0], *synth_split_rows]))
    signals = read_centered_lead(comparison, all_indices, lead)
    products = np.zeros((real_count, len(comparison)), np.float32)
    if len(synth_split_rows) < len(splits):
        products[:, :real_count] = signals[:real_count] @ signals[:real_count].T
    rows = signals[:real_count] if len(matched_rows) == real_count else signals[matched_rows]
    products[matched_rows, real_count:] = rows @ signals[real_count:].T
    return signals, products


def compute_best_similarities(comparison: Comparison, splits: Sequence[Split]) -> list[Columns]:
    """Return each real signal's highest "pearson" and "cosine" with a candidate of its lead.

    Each is (real recordings, leads), and NaN where either side has only zero norms.
    """
    comparison, _, splits = _select_used(comparison, splits)
    moments, real = _get_moments(comparison), _concatenate_real_indices(splits)
    real_count = len(comparison.real)

    def match_lead(lead: int) -> list[Array]:
        covariances = _compute_products(comparison, splits, lead)[1] / comparison.samples
        mean, variance = (moments[name][:, lead].astype("f4") for name in ("mean", "variance"))
        best = []
        for offset in (np.zeros_like(mean), mean):
            inverse_norms = safe_divide(np.ones_like(mean), np.sqrt(variance + offset**2), np.nan)
            # A real signal's own norm does not change which candidate is nearest.
            distances = (covariances + np.outer(offset[:real_count], offset)) * -inverse_norms
            distances[:, np.isnan(inverse_norms)] = np.inf
            nearest = distances[real, np.concatenate(find_nearest(distances, splits))]
            values = -nearest * inverse_norms[real]
            best.append(np.where(np.isinf(values), np.nan, values.clip(-1, 1)))
        return best

    def match_all_leads() -> list[Columns]:
        values = np.array(map_in_threads(match_lead, range(len(comparison.leads))))
        parts = partition_by_split(values.transpose(2, 0, 1), splits)
        return [{"pearson": part[..., 0], "cosine": part[..., 1]} for part in parts]

    return comparison.memoize(("similarities", make_splits_key(splits)), match_all_leads)


def _compute_matches(
    comparison: Comparison, splits: Sequence[Split]
) -> tuple[list[Matches], list[Array]]:
    comparison, used, splits = _select_used(comparison, splits)
    all_indices, real = np.arange(len(comparison)), _concatenate_real_indices(splits)
    means = _get_moments(comparison)["mean"]

    def match_lead(lead: int) -> tuple[Array, Index, Array, Array]:
        signals, products = _compute_products(comparison, splits, lead)
        mse = compute_pairwise_mse(
            comparison, lead, all_indices[: len(products)], all_indices, products
        )
        nearest = np.concatenate(find_nearest(mse, splits))
        return mse, used[nearest], *_compute_errors(signals, real, nearest, means[:, lead])

    mse, *columns = zip(*map_in_threads(match_lead, range(len(comparison.leads))), strict=True)
    per_split = zip(
        *(partition_by_split(np.transpose(column), splits) for column in columns), strict=True
    )
    nearest = np.concatenate(find_nearest(sum(mse[1:], mse[0]), splits))
    errors = np.array([lead_mse[real, nearest] for lead_mse in mse], float).T
    _refine_small_errors(comparison, errors, np.array([real, nearest]))
    return [Matches(*arrays) for arrays in per_split], partition_by_split(errors, splits)


def _refine_small_errors(comparison: Comparison, errors: Array, pairs: Index) -> None:
    """Recompute from the samples those `errors`, (pairs, leads), that lost their precision."""
    is_small = errors < _MIN_PRECISE_MSE * _get_moments(comparison)["variance"][pairs].sum(axis=0)

    def refine_lead(lead: int) -> None:
        used, indices = np.unique(pairs[:, is_small[:, lead]], return_inverse=True)
        signals, (first, second) = comparison.read(used, [lead])[:, 0], indices.reshape(2, -1)
        refined = _compute_errors(signals, first, second, np.zeros(len(used)))[1]
        errors[is_small[:, lead], lead] = refined

    map_in_threads(refine_lead, np.flatnonzero(is_small.any(axis=0)).tolist())


def _compute_errors(
    signals: Array, first: Index, second: Index, offsets: Array
) -> tuple[Array, Array]:
    """Return each pair's MAE and MSE, computing the pairs that splits repeat only once."""
    pairs, inverse = np.unique(first * len(signals) + second, return_inverse=True)
    first, second = np.divmod(pairs, len(signals))
    shift = (offsets[first] - offsets[second]).astype(np.float32)[:, None]
    ones = np.ones(signals.shape[1], np.float32)
    absolute, squared = np.empty((2, len(pairs)))
    step = max(1, _CHUNK_SAMPLES // signals.shape[1])
    for start in range(0, len(pairs), step):
        chunk = slice(start, start + step)
        difference = signals[first[chunk]]
        difference -= signals[second[chunk]]
        difference += shift[chunk]
        squared[chunk] = np.vecdot(difference, difference)
        absolute[chunk] = np.vecdot(np.abs(difference, out=difference), ones)
    return absolute[inverse] / len(ones), squared[inverse] / len(ones)


def _concatenate_real_indices(splits: Sequence[Split]) -> Index:
    return np.concatenate([split.real_indices for split in splits])


def partition_by_split(concatenated: Array, splits: Sequence[Split]) -> list[Array]:
    return np.split(concatenated, np.cumsum([len(split.real_indices) for split in splits])[:-1])
