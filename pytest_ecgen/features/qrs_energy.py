"""The band-passed, squared and averaged slope of each signal, which rises at every QRS."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.block import (
    Block,
    compute_rms,
    get_centered,
    get_fourier,
    per_block,
    safe_divide,
)

BAND_HZ = (5.0, 15.0)
AVERAGE_S = 0.12

_ENERGY_HZ = 50
_LOW_PASS_HZ = 33.0
_RINGING_S = 0.25
_WINDOW_S = 2.0
_MEDIAN_WINDOW_COUNT = 5
# Relative to the signal's variance. Lower energy is rounding error or filter leakage.
_MIN_ENERGY = 1e-4


@dataclass(frozen=True)
class Energy:
    """QRS energy, (signals, steps) at about 50 Hz, and its scale over the nearest ten seconds.

    `level` is the typical QRS peak and `background` the level between beats, (signals, windows).
    Windows that are not `is_active`, such as padding, are excluded from both.
    """

    values: Array
    seconds: float
    is_active: Array
    level: Array
    background: Array

    @classmethod
    def from_values(cls, values: Array, seconds: float) -> Energy:
        sorted_values = np.sort(_split_windows(values, seconds), axis=-1)
        peak, background = sorted_values[..., -1], sorted_values[..., sorted_values.shape[-1] // 5]
        is_active = peak > _MIN_ENERGY
        level = _compute_local_median(peak, is_active)
        return cls(values, seconds, is_active, level, _compute_local_median(background, is_active))

    def get_window_index(self, step: Index) -> Index:
        return step * self.level.shape[1] // self.values.shape[1]


@per_block
def get_qrs_energy(block: Block) -> Energy:
    """Return each signal's energy over its variance, indexed by recording, then lead."""
    from scipy.fft import irfft, rfft

    squared = _get_squared_slope(block)
    seconds = block.signals.shape[-1] / block.fs
    step_count = squared.shape[1] // 2
    hz = np.arange(step_count // 2 + 1) / seconds
    # Taper the moving average, so that downsampling by 2 does not alias.
    average = np.sinc(hz * AVERAGE_S) * np.cos(np.pi * hz * seconds / step_count) ** 4 / 2
    spectrum = rfft(squared, axis=-1)[:, : len(hz)] * average.astype(np.float32)
    return Energy.from_values(np.maximum(irfft(spectrum, step_count, axis=-1), 0), seconds)


def compute_crest_factor(block: Block) -> Array:
    """Return the squared slope's peak over its mean, (signals, windows); 2 for a sine wave."""
    squared, energy = _get_squared_slope(block), get_qrs_energy(block)
    ringing = int(squared.shape[1] * min(_RINGING_S / energy.seconds, 0.2))
    squared = _split_windows(squared[:, ringing : squared.shape[1] - ringing], energy.seconds)
    crest_factor = safe_divide(squared.max(axis=-1), squared.mean(axis=-1))
    return _compute_local_median(crest_factor, energy.is_active)


@per_block
def _get_squared_slope(block: Block) -> Array:
    from scipy.fft import irfft, next_fast_len

    sample_count = block.signals.shape[-1]
    signals = get_centered(block).reshape(-1, sample_count)
    step_count = 2 * next_fast_len(max(2, round(sample_count / block.fs * _ENERGY_HZ)), real=True)
    response, ramp = _make_slope_filter(sample_count, block.fs, step_count)
    # The FFT is periodic, so subtract a ramp to remove the step between the two ends.
    edge_length = max(1, round(0.02 * block.fs))
    rise = signals[:, -edge_length:].mean(axis=1) - signals[:, :edge_length].mean(axis=1)
    fourier = get_fourier(block).reshape(len(signals), -1)
    spectrum = fourier[:, : len(response)] - rise[:, None] * ramp
    spectrum *= response
    slope = irfft(spectrum, step_count, axis=-1)
    sd = compute_rms(signals)
    slope *= safe_divide(np.ones_like(sd), sd)[:, None]
    return np.square(slope, out=slope)


@lru_cache(maxsize=2)
def _make_slope_filter(sample_count: int, fs: float, step_count: int) -> tuple[Array, Array]:
    """Return the band-pass derivative's response, near 1 in band, and a unit ramp's spectrum."""
    low, high = BAND_HZ
    hz = np.arange(1, min(sample_count, step_count) // 2 + 1) * fs / sample_count
    # A slow upper roll-off separates a small, sharp QRS from a tall T wave.
    band = 1 / ((1 + (low / hz) ** 4) * (1 + (hz / high) ** 2))
    # A steep cutoff at the Nyquist frequency would cause ringing over the whole recording.
    band /= 1 + (hz / min(_LOW_PASS_HZ, fs / 3)) ** 12
    response = band * 1j * hz / low * step_count / sample_count
    ramp = 1 / np.expm1(-2j * np.pi * hz / fs)
    return np.r_[0, response].astype(np.complex64), np.r_[0, ramp].astype(np.complex64)


def _split_windows(values: Array, seconds: float) -> Array:
    """Split into (signals, windows, steps), with windows long enough to contain a beat."""
    count = max(1, int(seconds / _WINDOW_S))
    starts = np.arange(count) * values.shape[1] // count
    return sliding_window_view(values, values.shape[1] // count, axis=1)[:, starts]


def _compute_local_median(values: Array, is_active: Array) -> Array:
    """Return the median over the nearest active windows, or 0 if none is active."""
    count = values.shape[1]
    width = min(count, _MEDIAN_WINDOW_COUNT)
    first = np.clip(np.arange(count) - width // 2, 0, count - width)
    nearest = first[:, None] + np.arange(width)
    sorted_values = np.sort((values * is_active)[:, nearest], axis=-1)
    middle = width - np.maximum((is_active[:, nearest].sum(axis=-1, keepdims=True) + 1) // 2, 1)
    return np.take_along_axis(sorted_values, middle, axis=-1)[..., 0]
