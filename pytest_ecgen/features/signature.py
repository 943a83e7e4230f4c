"""Compact signatures of recordings, for finding copies without rereading them."""

import numpy as np
import xxhash

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.block import Block, Feature, safe_divide
from pytest_ecgen.features.columns.spectrum import make_tukey_window
from pytest_ecgen.features.dct_resampling import get_cosines

_SKETCH_HZ = 50.0
_WANDER_HZ = 1.0
_MARGIN_S, _MAX_MARGIN_FRACTION = 0.4, 0.04
_PASSBAND_FRACTION = 0.8
_MIN_SKETCH_SAMPLES = 64
_FINE_BINS = 192
_BANDS_PER_LEAD = 8


def _get_sketch_rate(block: Block) -> float:
    sample_count = block.signals.shape[-1]
    length = max(_MIN_SKETCH_SAMPLES, round(sample_count / block.fs * _SKETCH_HZ))
    return block.fs * min(length / sample_count, 1)


def _compute_sketch(block: Block) -> Array:
    """Band-pass and downsample, and cap each lead's SD at the median lead's."""
    from scipy.fft import idct

    sample_count = block.signals.shape[-1]
    length = round(sample_count / block.fs * _get_sketch_rate(block))
    cosines = get_cosines(block)[..., :length]
    high_pass = np.minimum(np.arange(length) * block.fs / (2 * sample_count) / _WANDER_HZ, 1) ** 2
    low_pass = np.minimum(np.linspace(1, 0, length) / (1 - _PASSBAND_FRACTION), 1)
    sketch = idct(cosines * (high_pass * low_pass).astype(np.float32), norm="ortho")
    # A shifted copy is padded or wrapped where its source ends, and the filter spreads that.
    margin = int(length * min(_MARGIN_S * block.fs / sample_count, _MAX_MARGIN_FRACTION))
    sketch = sketch[..., margin : length - margin]
    sds = sketch.std(axis=-1, keepdims=True)
    sketch = safe_divide(sketch, np.maximum(sds, np.median(sds, axis=1, keepdims=True)))
    return safe_divide(sketch, np.abs(sketch).max(axis=(1, 2), keepdims=True))


def _average_segments(values: Array, count: int) -> Array:
    """Return means over at most `count` equal segments of the last axis."""
    length = values.shape[-1]
    edges = np.linspace(0, length, min(count, length) + 1).astype(int)
    return np.add.reduceat(values, edges[:-1], axis=-1) / np.diff(edges).astype(np.float32)


def _compute_log_spectrum(sketch: Array) -> Array:
    """Return log powers, nearly invariant to shift and gain: fine bins, then bands per lead."""
    from scipy.fft import rfft

    length = sketch.shape[-1]
    bin_count = int(length * _PASSBAND_FRACTION / 2) + 1
    powers = np.abs(rfft(sketch * make_tukey_window(length, 0.25))[..., :bin_count]) ** 2
    powers = safe_divide(powers, powers.mean(axis=(1, 2), keepdims=True))
    fine = np.log(_average_segments(powers.mean(axis=1), _FINE_BINS) + 0.05)
    coarse = np.log(_average_segments(powers, _BANDS_PER_LEAD) + 0.05).reshape(len(sketch), -1)
    return np.hstack([fine, 2 * coarse]).astype(np.float32)


def _compute_signature(block: Block) -> Columns:
    sketch = _compute_sketch(block)
    digests = [xxhash.xxh3_64_intdigest(signals.ravel().data) for signals in block.signals]
    return {
        "sketch": np.round(127 * sketch).astype(np.int8),
        "rate": np.full(len(sketch), _get_sketch_rate(block)),
        "spectrum": _compute_log_spectrum(sketch),
        "digest": np.array(digests, np.uint64),
        "is_flat": sketch.max(axis=(1, 2)) == 0,
    }


SIGNATURE = Feature("signature", _compute_signature, cached=False)
"""A `sketch` to correlate and its `rate`, a `spectrum` to search by, a `digest` of the exact
values, and whether the recording `is_flat`."""
