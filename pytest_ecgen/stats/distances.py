"""Distances between distributions and between points."""

from collections.abc import Sequence
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.resampling import Split

HISTOGRAM_BINS = 50
_ROWS_PER_COLUMN = 4  # few columns make the product memory-bound, so its chunks must fit the cache
_MAX_SQUARED_DISTANCE = 1e30  # keeps the distances of a diverged generator within float32


def compute_scale(real: Array) -> Array:
    """Return each column's SD, or 1 for a column that is constant up to rounding."""
    sd = real.std(axis=0)
    return np.where(sd > 1e-6 * np.abs(real).max(axis=0), sd, 1.0)


def standardize(values: Array, real: Array) -> Array:
    """Return `values` as float64 z-scores relative to `real`."""
    real = real.astype(np.float64)
    return (values - real.mean(axis=0)) / compute_scale(real)


def nanmean(values: Array, axis: int = -1) -> Array:
    """Return `np.nanmean` in float64, without its warning for all-NaN slices."""
    total = np.asarray(np.nansum(values, axis, np.float64))
    return safe_divide(total, (~np.isnan(values)).sum(axis), np.nan)


def compute_squared_distances(x: Array, y: Array) -> Array:
    """Return float32 distances between all rows of two float64 tables; exactly 0 for equal rows."""
    # Shrinking the norms by more than their rounding error lets the clip catch equal rows.
    x_norms, y_norms = (np.vecdot(z, z)[:, None] * (1 - 1e-13) for z in (x, y))
    left = np.hstack([x, x_norms, np.ones_like(x_norms)])
    right = np.vstack([-2 * y.T, np.ones_like(y_norms.T), y_norms.T])
    distances, step = np.empty((len(x), len(y)), np.float32), _ROWS_PER_COLUMN * len(right)
    # As rows, since NumPy does not vectorize a comparison with a scalar.
    zeros, limits = np.full((len(y), 2), [0, _MAX_SQUARED_DISTANCE], np.float32).T.copy()
    with np.errstate(over="ignore"):
        for start in range(0, len(x), step):
            chunk = distances[start : start + step]
            chunk[:] = left[start : start + step] @ right
            np.minimum(np.maximum(chunk, zeros, out=chunk), limits, out=chunk)
    return distances


def compute_js_divergence(p: Array, q: Array) -> Array:
    """Return the Jensen-Shannon divergence in nats along the last axis; NaN for zero weights."""
    p, q = (safe_divide(w, w.sum(axis=-1, keepdims=True, dtype=np.float64), np.nan) for w in (p, q))
    mixture = (p + q) / 2
    terms = sum(w * np.log(np.divide(w, mixture, np.ones_like(w), where=w > 0)) for w in (p, q))
    return np.clip(np.sum(terms, axis=-1) / 2, 0, np.log(2))


def compute_histogram_js(a: Array, b: Array) -> Array:
    """Return the JS divergence of histograms on shared bins along the last axis, ignoring NaN."""
    pooled = np.concatenate([a, b], axis=-1, dtype=np.float64)
    low, high = (extreme.reduce(pooled, axis=-1, keepdims=True) for extreme in (np.fmin, np.fmax))
    # Values that differ only by rounding share the first bin.
    has_range = high - low > 1e-6 * np.maximum(np.abs(low), np.abs(high))
    width = np.where(has_range, (high - low) / HISTOGRAM_BINS, 1 + np.abs(low))
    # From the nearest edge, so that a value on an edge falls as it does in np.histogram.
    edge = np.rint((pooled - low) / width)
    bins = np.minimum(edge - (pooled < low + edge * width), HISTOGRAM_BINS - 1)
    bins[np.isnan(bins)] = HISTOGRAM_BINS
    shape = (*pooled.shape[:-1], 2, HISTOGRAM_BINS + 1)
    starts = np.arange(0, prod(shape), shape[-1]).reshape(shape[:-1])
    bins += np.repeat(starts, [a.shape[-1], b.shape[-1]], axis=-1)
    counts = np.bincount(bins.astype(np.intp).ravel(), minlength=prod(shape)).reshape(shape)
    return compute_js_divergence(counts[..., 0, :-1], counts[..., 1, :-1])


@lru_cache(maxsize=64)
def _get_quantile_steps(n: int, m: int) -> tuple[Index, Index, Array]:
    """Return the ranks and widths of the intervals where both quantile functions are constant."""
    ends = np.union1d(np.arange(1, n + 1) * m, np.arange(1, m + 1) * n)
    return (ends - 1) // m, (ends - 1) // n, np.diff(ends, prepend=0) / (n * m)


def compute_sorted_wasserstein(a: Array, b: Array) -> Array:
    """Return the exact Wasserstein-1 distance between samples sorted along the last axis."""
    if a.shape[-1] == b.shape[-1]:
        return np.abs(a - b).mean(axis=-1)
    a_ranks, b_ranks, widths = _get_quantile_steps(a.shape[-1], b.shape[-1])
    differences = b.take(b_ranks, axis=-1)
    differences -= a if len(a_ranks) == a.shape[-1] else a.take(a_ranks, axis=-1)
    return np.abs(differences, out=differences) @ widths.astype(differences.dtype)


def frechet_distance(x: Any, y: Any, eps: float = 1e-6) -> float:
    """Return the squared Fréchet distance between Gaussians fitted to the rows of two tables.

    Args:
        x: Array or tensor, (n, features), with n >= 2.
        y: Array or tensor, (m, features), with m >= 2.
        eps: Added to the diagonal of both covariances.

    Returns:
        ‖μ₁ − μ₂‖² + tr(Σ₁ + Σ₂ − 2(Σ₁Σ₂)^½), in squared feature units; NaN for non-finite input.
    """
    x, y = (to_array(table).astype(np.float64) for table in (x, y))
    if x.ndim != 2 or x.shape[1:] != y.shape[1:] or min(len(x), len(y)) < 2:
        raise EcgenError(
            f"x and y must be 2-D with equal width and 2 or more rows, got {x.shape} and {y.shape}"
        )
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        return float("nan")
    return float(sum(compute_frechet_terms(x, y, eps)))


def compute_frechet_terms(x: Array, y: Array, eps: float) -> tuple[Array, Array]:
    """Return the mean and covariance terms for float64 tables, (..., rows, columns)."""
    x_mean, y_mean = x.mean(axis=-2, keepdims=True), y.mean(axis=-2, keepdims=True)
    n, m = x.shape[-2], y.shape[-2]
    x, y = (x - x_mean) / np.sqrt(n - 1), (y - y_mean) / np.sqrt(m - 1)
    if 4 * (n + m) < 3 * x.shape[-1]:
        # Outside the span of the rows both covariances are eps × I, which adds nothing.
        spanned = np.asarray(np.linalg.qr(np.concatenate([x, y], axis=-2).mT, mode="r"))
        x, y = spanned[..., :n].mT, spanned[..., n:].mT
    ridge = eps * np.eye(x.shape[-1])
    x_cov, y_cov = x.mT @ x + ridge, y.mT @ y + ridge
    # For any R with R Rᵀ = Σ₁, the symmetric Rᵀ Σ₂ R has the eigenvalues of Σ₁Σ₂.
    root = _factorize(x_cov)
    cross = np.sqrt(np.linalg.eigvalsh(root.mT @ y_cov @ root).clip(0)).sum(axis=-1)
    covariance_term = np.linalg.trace(x_cov + y_cov) - 2 * cross
    return np.square(x_mean - y_mean).sum(axis=(-2, -1)), np.maximum(covariance_term, 0)


def compute_standardized_frechet(values: Array, splits: Sequence[Split], eps: float) -> list[Array]:
    """Return each split's Fréchet distance in (rows, ..., columns), z-scored by its real side."""

    def compute_split(split: Split) -> Array:
        real = values[split.real_indices]
        scaled = np.moveaxis(standardize(values[np.concatenate(split)], real), 0, -2)
        x, y = np.split(scaled, [len(real)], axis=-2)
        return np.add(*compute_frechet_terms(x, y, eps))

    return map_in_threads(compute_split, splits)


def _factorize(covariance: Array) -> Array:
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:  # singular, as it is when eps is 0 or lost in rounding
        values, vectors = np.linalg.eigh(covariance)
        return vectors * np.sqrt(values.clip(0))[..., None, :]


def compute_normal_quantiles(count: int) -> Array:
    """Return the standard normal quantiles at the centers of `count` equally likely bins."""
    from scipy.special import ndtri

    return ndtri((np.arange(count) + 0.5) / count)
