"""Summary statistics of each signal."""

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.block import (
    Block,
    Feature,
    get_centered,
    get_extremes,
    get_fourier,
    get_means,
    per_block,
    safe_divide,
)


@per_block
def get_variances(block: Block) -> Array:
    """Return each signal's population variance, (recordings, leads)."""
    signals = get_centered(block)
    return np.vecdot(signals, signals).astype(np.float64) / signals.shape[-1]


def _count_transitions(mask: Array) -> Array:
    """Count the changes along the last axis, eight samples at a time."""
    changes = np.packbits(mask[..., 1:], axis=-1) ^ np.packbits(mask[..., :-1], axis=-1)
    return np.bitwise_count(changes).sum(axis=-1, dtype=np.int32)


def _compute_descriptors(block: Block) -> Columns:
    raw, signals = block.signals, get_centered(block)
    sample_count = raw.shape[-1]
    mean, variance = get_means(block).astype(np.float64), get_variances(block)
    mean_square = variance + mean**2
    minimum, maximum = get_extremes(block)
    transitions = _count_transitions(raw > 0) + _count_transitions(raw < 0)
    crossings = transitions / (2 * max(sample_count - 1, 1))
    lag_one = safe_divide(np.vecdot(signals[..., 1:], signals[..., :-1]), variance * sample_count)
    peak = np.maximum(maximum, -minimum)
    values = [mean, variance**0.5, mean_square**0.5, peak, mean_square, crossings, lag_one]
    span = (maximum - minimum).astype(np.float64)
    return {
        "descriptors": np.stack(values, axis=-1),
        "mean": mean,
        "variance": variance,
        "range": span,
    }


def _compute_shape(block: Block) -> Columns:
    sample_count = block.signals.shape[-1]
    # Scaled first, so that fourth powers fit float32 in any unit.
    inverse_sd = safe_divide(np.ones(1), get_variances(block) ** 0.5).astype(np.float32)
    z_scores = get_centered(block) * inverse_sd[..., None]
    squares = np.square(z_scores)
    skewness = np.vecdot(squares, z_scores) / sample_count
    kurtosis = np.vecdot(squares, squares) / sample_count
    magnitude = np.abs(get_fourier(block))
    magnitude[..., 0] = np.abs(get_means(block)) * sample_count
    frequency = np.fft.rfftfreq(sample_count).astype(np.float32)
    total, first_moment, second_moment = (
        np.vecdot(magnitude, frequency**order).astype(np.float64) for order in range(3)
    )
    centroid = safe_divide(first_moment, total)
    spread = np.sqrt(np.maximum(safe_divide(second_moment, total) - centroid**2, 0))
    return {"shape_descriptors": np.stack([skewness, kurtosis, centroid, spread], axis=-1)}


DESCRIPTORS = Feature("descriptors", _compute_descriptors)
""""descriptors" is (recordings, leads, 7): mean, SD, RMS, largest absolute value, mean square,
zero-crossing rate and lag-1 autocorrelation. "mean", "variance" and "range" are per signal."""

SHAPE = Feature("shape", _compute_shape)
""""shape_descriptors" is (recordings, leads, 4): skewness, kurtosis, and the spectrum's
centroid and spread."""
