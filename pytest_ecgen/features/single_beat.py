"""The beat of a recording that is too short for the beat detector and for a median."""

from dataclasses import replace

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.dct_resampling import resample_by_dct
from pytest_ecgen.features.median_beat import (
    ALIGNMENT_FS,
    BEAT_FS,
    R_INDEX,
    MedianBeat,
    compute_median_beat,
)

MIN_BEAT_S = 0.4

# Fractions of a recording's range. A generator's zero padding is only close to zero.
_PADDING_TOLERANCE, _MIN_PADDING_STEP = 0.02, 0.1
_MIN_PADDING_SAMPLES = 3
_PADDING_STEP_S = 0.02
_SLOPE_SMOOTHING_S, _ENERGY_SMOOTHING_S = 0.005, 0.025
_QRS_RADIUS_S = 0.05
_MIN_RR_S, _DEFAULT_RR_S = 0.25, 1.0
_MIN_QRS_FRACTION = 0.25
# Peak energy over the lower quartile. White noise in one lead rarely reaches it.
_MIN_CONTRAST = 15.0


def extract_single_beat(signals: Array, fs: float) -> tuple[MedianBeat, float, float] | None:
    """Return the beat in (leads, samples), and the indices of its wave where data start and end.

    Returns None if the recording holds no complete QRS.
    """
    stop = signals.shape[1] - _count_padding(signals, fs)
    start = _count_padding(signals[:, :stop][:, ::-1], fs) if stop else 0
    if (stop - start) / fs < 2 * _QRS_RADIUS_S:
        return None
    signals = resample_by_dct(signals[:, start:stop], fs, ALIGNMENT_FS)
    length, radius = signals.shape[1], round(_QRS_RADIUS_S * ALIGNMENT_FS)
    peaks = _find_complexes(signals)
    center = next((peak for peak in peaks if radius <= peak < length - radius), None)
    if center is None:
        return None
    gaps = [abs(center - peak) / ALIGNMENT_FS for peak in peaks if peak != center]
    rr = min(gaps, default=_DEFAULT_RR_S)
    if min(peaks) < radius and length < 2 * (center - radius):
        signals = _repeat_cycle(signals, center, radius)
    beat = compute_median_beat(signals, np.array([center / ALIGNMENT_FS]))
    first, last = R_INDEX + (np.array([0, signals.shape[1] - 1]) - center) * BEAT_FS / ALIGNMENT_FS
    return replace(beat, rr_before=rr, rr_after=rr), first, last


def _count_padding(signals: Array, fs: float) -> int:
    """Return the length of a tail that is constant, or that is near a minimum of 0 after a step."""
    span, backwards = np.ptp(signals, axis=1).max(), signals[:, ::-1]

    def count_leading(mask: Array) -> int:
        count = int(np.logical_and.accumulate(mask.all(axis=0)).sum())
        return count if count >= _MIN_PADDING_SAMPLES else 0

    zero_count = count_leading(np.abs(backwards) <= _PADDING_TOLERANCE * span)
    constant_count = count_leading(backwards == backwards[:, :1])
    last = signals.shape[1] - 1
    step_end = min(zero_count + round(_PADDING_STEP_S * fs), last)
    has_step = np.abs(backwards[:, step_end]).max() > _MIN_PADDING_STEP * span
    # In mV, zero is the baseline, and the step before it may be the end of a QRS.
    is_scaled = signals.min() >= -_PADDING_TOLERANCE * span
    if zero_count > constant_count and has_step and is_scaled:
        return step_end
    # A constant that continues the signal may be a noiseless baseline, at which a wave ends.
    jump = np.abs(backwards[:, min(constant_count, last)] - backwards[:, 0]).max()
    baseline_count = round(_QRS_RADIUS_S * fs) if jump < _PADDING_TOLERANCE * span else 0
    return max(0, constant_count - baseline_count)


def _find_complexes(signals: Array) -> list[int]:
    """Return the index of each QRS, strongest first. One that an end cuts in half counts."""
    from scipy.ndimage import gaussian_filter1d, maximum_filter1d

    # The filters mirror the ends, so half a QRS has the energy of a whole one.
    slopes = gaussian_filter1d(signals.astype(float), _SLOPE_SMOOTHING_S * ALIGNMENT_FS, order=1)
    energy = gaussian_filter1d(np.square(slopes).sum(axis=0), _ENERGY_SMOOTHING_S * ALIGNMENT_FS)
    if energy.max() <= _MIN_CONTRAST * np.quantile(energy, 0.25):
        return []
    is_peak = energy == maximum_filter1d(energy, round(2 * _MIN_RR_S * ALIGNMENT_FS))
    peaks = np.flatnonzero(is_peak & (energy >= _MIN_QRS_FRACTION * energy.max()))
    return peaks[np.argsort(-energy[peaks])].tolist()


def _repeat_cycle(signals: Array, center: int, radius: int) -> Array:
    """Continue a recording that starts at an R peak, as it went on after that peak.

    Such a recording ends soon after its complete QRS, so only the first beat shows a T wave.
    """
    lags = np.arange(center - radius, center + radius)
    baseline = np.median(signals, axis=1, keepdims=True)
    period = lags[((signals[:, :1] - baseline).T @ (signals[:, lags] - baseline)).argmax()]
    last_in_cycle = signals.shape[1] - 1 - period
    cycle = signals[:, last_in_cycle:period]
    return np.hstack([signals, cycle[:, 1:] + signals[:, -1:] - cycle[:, :1]])
