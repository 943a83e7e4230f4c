"""Resampling and normalization."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.sources import Source, iter_chunks, to_float32


def _get_rate_ratio(fs: float, target_fs: float) -> Fraction:
    return Fraction(target_fs / fs).limit_denominator(max(2000, int(fs / target_fs) + 1))


def is_same_rate(first_fs: float, second_fs: float) -> bool:
    return abs(first_fs - second_fs) <= 2.5e-4 * max(first_fs, second_fs)


def get_resampled_length(sample_count: int, fs: float, target_fs: float) -> int:
    if is_same_rate(fs, target_fs):
        return sample_count
    ratio = _get_rate_ratio(fs, target_fs)
    return -(-sample_count * ratio.numerator // ratio.denominator)


def resample(values: Array, fs: float, target_fs: float) -> Array:
    """Resample the last axis with a polyphase, Kaiser-windowed anti-aliasing filter."""
    if is_same_rate(fs, target_fs):
        return values
    from scipy.signal import resample_poly

    up, down = _get_rate_ratio(fs, target_fs).as_integer_ratio()
    with np.errstate(over="ignore", invalid="ignore"):
        # Removing the offset keeps a flat lead exactly flat despite the filter's ripple.
        offset = np.nan_to_num(values[..., :1], posinf=0, neginf=0)
        centered = to_float32(values - offset)
        return to_float32(resample_poly(centered, up, down, axis=-1, padtype="edge") + offset)


@dataclass(frozen=True)
class Resampler:
    """A DecodeCache fetch that resamples `source` from `fs` to `target_fs`."""

    source: Source
    fs: float
    target_fs: float

    def __call__(self, rows: Index) -> Iterator[tuple[Index, Array]]:
        for chunk in iter_chunks(len(rows), self.source.shape):
            yield rows[chunk], resample(self.source.read(rows[chunk]), self.fs, self.target_fs)


def scale_zscore(values: Array, axis: int | tuple[int, ...] = -1) -> Array:
    """Scale `values` in place to mean 0 and SD 1 along `axis`. A constant becomes zeros."""
    values = scale_minmax(values, axis)  # squares of the raw values could overflow or underflow
    values -= values.mean(axis=axis, keepdims=True)
    sd = np.sqrt(np.mean(values * values, axis=axis, keepdims=True))
    values /= np.where(sd == 0, 1, sd)
    return values


def scale_minmax(values: Array, axis: int | tuple[int, ...] = -1) -> Array:
    """Scale `values` in place to the range 0 to 1 along `axis`. A constant becomes zeros."""
    values -= values.min(axis=axis, keepdims=True)
    span = values.max(axis=axis, keepdims=True)
    values /= np.where(span == 0, 1, span)
    return values


PER_RECORDING_SUFFIX = "_recording"
"""The suffix of the modes that scale all leads together, and so keep their relative sizes."""
NORMALIZATIONS: dict[str, Callable[[Array], Array]] = {
    "zscore": scale_zscore,
    "minmax": scale_minmax,
    "zscore_recording": partial(scale_zscore, axis=(1, 2)),
    "minmax_recording": partial(scale_minmax, axis=(1, 2)),
}
