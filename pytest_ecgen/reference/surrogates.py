"""Aggregates of a table of recordings, and artificial rows that have the same aggregates.

Metrics score those rows as they would real ones. No aggregate is an order statistic: a quantile is
one patient's exact value, and among a thousand columns such matches would reveal every member.
"""

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.stats.distances import compute_normal_quantiles

MIN_PATIENTS = 20
_MAX_BINS = 20
_MAX_FULL_RANK, _REDUCED_RANK = 100, 24
_LOADING_STEPS = 127


def summarize_distribution(values: Array) -> Columns:
    """Return the aggregates of (patients, columns): each column's bin means, and a Gaussian copula.

    A positive column is averaged in logs, and another in asinh, so that no outlier sets a mean.
    """
    values = values.astype(float)
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=0)
    counts[counts < 2 * MIN_PATIENTS] = 0
    is_binary = ((values == 0) | (values == 1) | ~is_finite).all(axis=0)
    is_positive = ((values > 0) | ~is_finite).all(axis=0) & ~is_binary
    values[:, is_positive] = np.log(values[:, is_positive])
    ordered = np.sort(np.where(is_finite, values, np.nan), axis=0)
    centers, scales = np.zeros((2, len(counts)), np.float32)
    knots = np.zeros((_MAX_BINS, len(counts)), np.float32)
    for count in np.unique(counts[counts > 0]):
        columns = np.flatnonzero(counts == count)
        part = ordered[:count, columns]
        centers[columns] = part[count // 4 : count - count // 4].mean(axis=0)
        spreads = part[count // 2 :].mean(axis=0) - part[: count // 2].mean(axis=0)
        scales[columns] = np.where(spreads > 0, spreads, 1)
        scaled = np.arcsinh((part - centers[columns]) / scales[columns])
        means = _average_bins(scaled)
        knots[: len(means), columns] = means
        knots[0, columns] = np.where(is_binary[columns], part.mean(axis=0), means[0])
    is_integer = ((values == np.rint(values)) | ~is_finite).all(axis=0)
    return {
        "counts": counts.astype(np.int32),
        "kinds": np.stack([is_binary, is_positive, is_integer & ~is_positive]),
        "centers": centers,
        "scales": scales,
        "knots": knots,
        "loadings": _fit_copula(values),
    }


def draw_distribution(summary: Columns, patient_count: int, row_count: int) -> Array:
    """Return (rows, columns) with the summarized distribution. Missing values come first."""
    rng = np.random.default_rng(0)
    loadings = summary["loadings"].astype(np.float32) / _LOADING_STEPS
    own_sds = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=0), 0))
    latent = rng.standard_normal((row_count, len(loadings)), np.float32) @ loadings
    if loadings.shape[0] < loadings.shape[1]:
        latent += rng.standard_normal(latent.shape, np.float32) * own_sds
    is_binary, is_positive, is_integer = summary["kinds"]
    rows = np.full(latent.shape, np.nan, np.float32)
    for count in np.unique(summary["counts"][summary["counts"] > 0]):
        columns = np.flatnonzero(summary["counts"] == count)
        size = max(round(count * row_count / patient_count), 1)
        knots, scores = summary["knots"][:, columns], compute_normal_quantiles(size)
        # Linear in the normal score between the bins' centers, and beyond the outer ones.
        centers = _average_bins(compute_normal_quantiles(count)[:, None])[:, 0]
        left = np.clip(np.searchsorted(centers, scores) - 1, 0, len(centers) - 2)
        shares = ((scores - centers[left]) / np.diff(centers)[left])[:, None]
        scaled = knots[left] + shares * (knots[left + 1] - knots[left])
        values = np.sinh(scaled) * summary["scales"][columns] + summary["centers"][columns]
        is_one = (np.arange(size)[:, None] + 0.5) / size > 1 - knots[0]
        values = np.where(is_binary[columns], is_one, values)
        order = np.argsort(latent[-size:, columns].T).T
        rows[row_count - size + order, columns] = values
    rows[:, is_positive] = np.exp(rows[:, is_positive])
    rows[:, is_integer] = np.rint(rows[:, is_integer])
    return rows


def summarize_moments(values: Array) -> Columns:
    """Return the mean and covariance over the last axis of (recordings, ..., variables)."""
    centered = np.moveaxis(values - (mean := values.mean(axis=0, dtype=float)), 0, -2)
    return {"mean": mean, "covariance": centered.mT @ centered / (len(values) - 1)}


def draw_moments(summary: Columns, row_count: int) -> Array:
    """Return rows with exactly the summarized mean and covariance."""
    covariance = summary["covariance"]
    noise = np.random.default_rng(0).standard_normal((row_count, covariance.shape[-1]))
    white = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(row_count - 1)
    # As correlations, since the variables' scales differ by many orders of magnitude.
    sds = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))[..., None, :]
    divisors = np.where(sds > 0, sds, 1)
    eigenvalues, vectors = np.linalg.eigh(covariance / divisors / divisors.mT)
    root = (vectors * np.sqrt(eigenvalues.clip(0))[..., None, :]).mT * sds
    return np.moveaxis(white @ root, -2, 0) + summary["mean"]


def get_bin_starts(count: int) -> Index:
    """Return where each bin of `count` sorted values starts. Bins are finer towards the tails."""
    scores = compute_normal_quantiles(count)
    bin_count = min(_MAX_BINS, count // MIN_PATIENTS)
    edges = np.linspace(scores[MIN_PATIENTS - 1], scores[-MIN_PATIENTS], bin_count - 1)
    starts = [0]
    for start in np.searchsorted(scores, edges, "right"):
        start = min(max(start, starts[-1] + MIN_PATIENTS), count - MIN_PATIENTS)
        starts += [start] if start - starts[-1] >= MIN_PATIENTS else []
    return np.array(starts)


def _average_bins(ordered: Array) -> Array:
    starts = get_bin_starts(len(ordered))
    return np.add.reduceat(ordered, starts) / np.diff(starts, append=len(ordered))[:, None]


def _fit_copula(values: Array) -> Array:
    """Return (factors, columns) loadings of the normal scores, as 8-bit integers."""
    row_count, column_count = values.shape
    # Ties and missing values get random ranks, since the rows' order would correlate them.
    shuffled = np.random.default_rng(0).permuted(np.indices(values.shape)[0], axis=0)
    order = np.lexsort([shuffled, values], axis=0)
    scores = np.empty(values.shape, np.float32)
    np.put_along_axis(scores, order, compute_normal_quantiles(row_count)[:, None], 0)
    eigenvalues, vectors = np.linalg.eigh(scores.T @ scores / row_count)
    rank = column_count if column_count <= _MAX_FULL_RANK else _REDUCED_RANK
    loadings = (vectors * np.sqrt(eigenvalues.clip(0))).T[-rank:]
    return np.rint(loadings.clip(-1, 1) * _LOADING_STEPS).astype(np.int8)
