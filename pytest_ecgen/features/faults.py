"""Detection of recording faults: flat leads, dropouts and clipping."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.beats import is_single_beat
from pytest_ecgen.features.block import Block, Feature, get_differences, get_means
from pytest_ecgen.features.descriptors import get_variances

# Some data sets pad the end of every recording with a constant.
_PADDING_S = 0.13
_MAX_PADDING_FRACTION = 0.1
_FLAT_FRACTION = 1e-3
_DROPOUT_S, _DROPOUT_SEGMENTS = 1.0, 4
_MIN_CLIPPED_FRACTION, _MIN_CLIPPED_COUNT = 0.003, 3


def get_unpadded_length(block: Block) -> int:
    """Return the sample count without the tail that may be padding."""
    sample_count = block.signals.shape[-1]
    return sample_count - int(min(_PADDING_S * block.fs, _MAX_PADDING_FRACTION * sample_count))


def _has_dropout(signals: Array, fs: float) -> Array:
    """Return whether each lead is constant for `_DROPOUT_S` seconds."""
    width = max(2, round(_DROPOUT_S * fs / _DROPOUT_SEGMENTS))
    count = signals.shape[-1] // width
    if count < _DROPOUT_SEGMENTS:
        return np.zeros(signals.shape[:2], dtype=bool)
    segments = signals[..., : count * width].reshape(*signals.shape[:2], count, width)
    is_constant = segments[..., 0] == segments[..., -1]
    candidates = segments[is_constant]
    is_constant[is_constant.copy()] = (candidates == candidates[:, :1]).all(axis=-1)
    return sliding_window_view(is_constant, _DROPOUT_SEGMENTS, axis=-1).min(axis=-1).max(axis=-1)


def _is_saturated(signals: Array, level: Array) -> Array:
    """Return whether each lead has enough consecutive samples equal to `level`."""
    indices, length = np.flatnonzero(signals == level[..., None]), signals.shape[-1]
    repeats = indices[1:][np.diff(indices) == 1]
    repeat_count = np.bincount(repeats[repeats % length > 0] // length, minlength=level.size)
    repeat_count = repeat_count.reshape(level.shape)
    return repeat_count >= max(_MIN_CLIPPED_COUNT, _MIN_CLIPPED_FRACTION * signals.shape[-1])


def _is_padding_or_scale_limit(signals: Array, level: Array) -> Array:
    """Return whether `level` is a lead's padding value, or an end of the min-max range [0, 1]."""
    is_padding = (signals[..., -_MIN_CLIPPED_COUNT:] == level[..., None]).all(axis=-1)
    is_scaled = (signals.min(axis=-1) >= 0) & (signals.max(axis=-1) <= 1)
    return is_padding | (level == 0) | (is_scaled & (level == 1))


def _measure_roughness(block: Block) -> Array:
    """Return the mean absolute second difference, which grows with high-frequency noise."""
    length = get_unpadded_length(block)
    curvature = np.diff(get_differences(block)[..., : length - 1])
    return np.einsum("...t->...", np.abs(curvature, out=curvature)) / length


def _detect_faults(block: Block) -> Columns:
    signals = block.signals[..., : get_unpadded_length(block)]
    maximum, minimum = signals.max(axis=-1), signals.min(axis=-1)
    spans = maximum - minimum
    max_span = spans.max(axis=1)
    flat = spans <= _FLAT_FRACTION * max_span[:, None]
    # A single beat may be padded for most of its length.
    is_beat = is_single_beat(block.fs, block.signals.shape[-1])
    dropout = _has_dropout(signals, block.fs) & ~flat & (not is_beat)
    clipped = np.zeros_like(flat)
    for level in (maximum, minimum):
        # A noiseless baseline is an extreme too, but one near the mean.
        is_fault = np.abs(level - get_means(block)) > 0.15 * spans
        if is_beat:
            is_fault &= ~_is_padding_or_scale_limit(block.signals, level)
        clipped |= _is_saturated(signals, level) & is_fault
    return {
        "span": max_span,
        "lead_scales": np.stack([get_variances(block) ** 0.5, _measure_roughness(block)], axis=1),
        "flat_lead": flat.any(axis=1),
        "dropout": dropout.any(axis=1),
        "clipped": (clipped & ~flat & ~dropout).any(axis=1),
    }


FAULTS = Feature("faults", _detect_faults)
"""The largest lead's `span`, and whether any lead is flat, drops out or is clipped.

"lead_scales" is (recordings, 2, leads): each lead's SD and roughness.
"""
