"""Unbiased MMD² for many splits from one kernel matrix, which is computed in chunks."""

from collections.abc import Callable, Sequence

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.stats.distances import compute_squared_distances
from pytest_ecgen.stats.resampling import (
    Split,
    compact_splits,
    group_by_population,
    make_membership_matrix,
)

_CHUNK_ROWS = 96
_MIN_EXPONENT = -80  # lower ones give denormal numbers, which are slow


def compute_unbiased_mmd2(
    points: Array, kernel: Callable[[Array, Array], Array], splits: Sequence[Split]
) -> Array:
    """Return MMD² for each split. `kernel` maps two tables of points to their kernel matrix."""
    size = len(points)
    membership = make_membership_matrix(
        [*(split.real_indices for split in splits), *(split.candidate_indices for split in splits)],
        size,
    ).T
    swapped = np.roll(membership, len(splits), axis=1)
    within, across = np.zeros((2, membership.shape[1]))
    for start in range(0, size, _CHUNK_ROWS):
        rows = slice(start, start + _CHUNK_ROWS)
        upper = kernel(points[rows], points[start:])
        upper[:, : len(upper)] = np.triu(upper[:, : len(upper)], 1)
        sums = (upper @ membership[start:]).astype(np.float64)
        within += (sums * membership[rows]).sum(axis=0)
        across += (sums * swapped[rows]).sum(axis=0)
    counts = membership.sum(axis=0, dtype=np.float64)
    within_means = (2 * within / (counts * (counts - 1))).reshape(2, -1).sum(axis=0)
    return within_means - 2 * across.reshape(2, -1).sum(axis=0) / counts.reshape(2, -1).prod(axis=0)


def compute_gaussian_mmd2(
    points: Array, real_count: int, bandwidths: Sequence[float], splits: Sequence[Split]
) -> Array:
    """Return MMD², clipped at 0. `bandwidths` are multiples of the real median squared distance."""
    points = points - points[:real_count].mean(axis=0)
    scale = _compute_median_squared_distance(points[:real_count])

    points /= scale**0.5

    def kernel(x: Array, y: Array) -> Array:
        distances = compute_squared_distances(x, y)
        total, exponent = np.zeros_like(distances), np.empty_like(distances)
        for bandwidth in bandwidths:
            # As a row, since NumPy does not vectorize a comparison with a scalar.
            limits = np.full(len(y), -2 * bandwidth * _MIN_EXPONENT, np.float32)
            np.minimum(distances, limits, out=exponent)
            exponent *= np.float32(-1 / (2 * bandwidth))
            total += np.exp(exponent, out=exponent)
        return total

    groups = map(compact_splits, group_by_population(splits, real_count))
    scores = [compute_unbiased_mmd2(points[used], kernel, group) for used, group in groups]
    return np.maximum(np.concatenate(scores) / len(bandwidths), 0)


def _compute_median_squared_distance(real: Array) -> float:
    indices = np.arange(len(real))
    distances = compute_squared_distances(real, real)[indices[:, None] < indices]
    middle = len(distances) // 2
    distances.partition(middle)
    lower = distances[: middle + len(distances) % 2].max()
    median = float((lower + distances[middle]) / 2)
    # Where most real recordings are equal, the few that differ set the scale.
    return median or float(distances.max()) or 1.0
