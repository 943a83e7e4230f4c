"""Noise, baseline wander and mains interference in each signal."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.block import (
    Block,
    Feature,
    get_centered,
    get_differences,
    get_fourier,
    get_means,
    get_power,
    safe_divide,
)
from pytest_ecgen.features.descriptors import get_variances

MAINS_HZ = (50.0, 60.0)
WANDER_HZ = 0.5
_FILTER_PADDING = 15
_MAX_WANDER_HZ = 6.0  # the wander's gain is below 1e-8 from here on
_POLE_ANGLES = np.pi / 8 * np.array([[1], [3]])
_SETTLING_S = 10.0  # the impulse response is below 1e-10 after twice this time


def _compute_snr(block: Block) -> Columns:
    differences = get_differences(block)
    mean_square = np.vecdot(differences, differences) / differences.shape[-1]
    mean = (block.signals[..., -1] - block.signals[..., 0]) / differences.shape[-1]
    noise_variance = mean_square - mean**2
    signal_power = get_variances(block) + get_means(block) ** 2
    ratio = safe_divide(signal_power, noise_variance.clip(0), np.nan)
    return {"value": 10 * np.log10(ratio)}


def _compute_response(fs: float, fft_size: int) -> Array:
    """Return the frequency response of the order-4 Butterworth high-pass."""
    s = 1j * np.tan(np.pi * np.fft.rfftfreq(fft_size)) / np.tan(np.pi * WANDER_HZ / fs)
    return np.prod(s**2 / (s**2 + 2 * np.sin(_POLE_ANGLES) * s + 1), axis=0)


def _iter_transposed_filter(rows: Array, fs: float) -> Iterator[Array]:
    """Yield each row times the matrix of `sosfiltfilt`, with its padding and initial conditions."""
    from scipy.fft import irfft, next_fast_len, rfft

    padding = _FILTER_PADDING
    length = rows.shape[1] + 2 * padding
    fft_size = 2 * next_fast_len(max(length, round(_SETTLING_S * fs)), real=True)
    spectrum = rfft(irfft(_compute_response(fs, fft_size))[:length], fft_size)
    for row in rows:
        values = np.pad(row, padding)
        for _ in ("backwards", "forwards"):
            # Filtering from zero state and reversing time is a symmetric matrix.
            values = irfft(rfft(values, fft_size) * spectrum, fft_size)[length - 1 :: -1]
            values[0] -= values.sum()
        for end in (values, values[::-1]):
            end[padding] += 2 * end[:padding].sum()
            end[2 * padding : padding : -1] -= end[:padding]
        yield values[padding:-padding]


@lru_cache(maxsize=2)
def _make_wander_model(fs: float, sample_count: int) -> tuple[Array, Array, Array]:
    """Return the gains of the slow FFT bins, and the weights and slow spectra of 8 transients.

    `sosfiltfilt` differs from the same filter on a periodic signal only by the filter's four
    transients at each end. They are centered and orthonormal here, and their weights are
    (samples, 8).
    """
    from scipy.fft import irfft, rfft

    analog = np.tan(np.pi * WANDER_HZ / fs) * 1j * np.exp(1j * _POLE_ANGLES)
    decays = np.exp(np.log((1 + analog) / (1 - analog)) * np.arange(sample_count))
    decays = np.concatenate([decays, decays[:, ::-1]])
    decays -= decays.mean(axis=1, keepdims=True)
    transients = np.linalg.qr(np.concatenate([decays.real, decays.imag]).T).Q.T
    passed = np.abs(_compute_response(fs, sample_count)) ** 2
    bins = np.arange(1, min(round(_MAX_WANDER_HZ * sample_count / fs), sample_count // 2) + 1)
    # With this scale, products of one-sided spectra equal those of the signals.
    scale = np.sqrt(np.where(2 * bins == sample_count, 1, 2) / sample_count)
    weights, slow_spectra = np.empty(transients.shape, np.float32), []
    # One at a time, since their transforms take 0.5 GB for a 30-minute recording.
    for index, filtered in enumerate(_iter_transposed_filter(transients, fs)):
        spectrum = rfft(transients[index])
        weights[index] = irfft(spectrum * passed, sample_count) - filtered
        slow_spectra.append((spectrum[bins] * scale).view(np.float64))
    return (1 - passed[bins]) * scale, weights.T, np.transpose(slow_spectra)


def _compute_wander(block: Block) -> Columns:
    """Return the SD of what `scipy.signal.sosfiltfilt` removes, in a fraction of its time."""
    signals = get_centered(block)
    sample_count = signals.shape[-1]
    if not can_measure_wander(block.fs, sample_count):
        return {"value": np.full(signals.shape[:2], np.nan)}
    gains, weights, transients = _make_wander_model(block.fs, sample_count)
    periodic = (get_fourier(block)[..., 1 : len(gains) + 1] * gains).view(np.float64)
    amounts = (signals @ weights).astype(np.float64)
    energy = np.vecdot(periodic, periodic) + np.vecdot(amounts, amounts + 2 * periodic @ transients)
    return {"value": np.sqrt(energy.clip(0) / sample_count).astype(np.float32)}


def _compute_powerline(block: Block) -> Columns:
    sample_count = block.signals.shape[-1]
    mains_hz = get_mains_frequencies(block.fs)
    bins = {min(round(hz * sample_count / block.fs), sample_count // 2) for hz in mains_hz}
    spectrum = get_power(block)
    return {"value": safe_divide(spectrum[..., sorted(bins)].sum(axis=-1), spectrum.sum(axis=-1))}


def can_measure_wander(fs: float, sample_count: int) -> bool:
    return fs > 2 * WANDER_HZ and sample_count >= max(fs / WANDER_HZ, _FILTER_PADDING + 1)


def get_mains_frequencies(fs: float) -> list[float]:
    return [hz for hz in MAINS_HZ if hz <= fs / 2]


# Each has one column, "value", of (recordings, leads). A flat signal has no SNR.
SNR = Feature("snr", _compute_snr)
WANDER = Feature("wander", _compute_wander)
POWERLINE = Feature("powerline", _compute_powerline)
