"""QRS detection after Pan and Tompkins (1985), for many signals at once.

The band-pass, the squared slope and its average are theirs. The filters here have no delay, the
thresholds come from the ten seconds around a peak instead of from the peaks before it, and
signals that are noise or a sine wave are rejected.
"""

from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.block import Block, per_block, safe_divide
from pytest_ecgen.features.qrs_energy import Energy, compute_crest_factor, get_qrs_energy

# 0.2 s, minus the timing error that would otherwise drop beats at exactly 300 bpm.
REFRACTORY_S = 0.195
# A peak this near an end may be a truncated beat, a step or the start of padding.
EDGE_S = 0.13

# Fractions of the typical QRS energy, and of an adjacent peak whose T or P wave this could be.
_MIN_BEAT_FRACTION = 0.05
_MIN_NEIGHBOR_FRACTION = 0.4
_T_WAVE_S, _P_WAVE_S = 0.36, 0.3
# Typical peak over background. Ten seconds of white noise give about 4, shorter signals more.
_MIN_CONTRAST = 15.0
_MIN_REGULAR_CONTRAST = 1.6
# The spread of log height plus that of log RR. White noise has about 0.5.
_MAX_REGULAR_SPREAD = 0.3
_MIN_CREST_FACTOR = 2.6
# Relative to a lead's typical QRS energy. Bounds one lead's effect on the geometric mean.
_ENERGY_FLOOR = 0.01
_PEAK_RADIUS = 8
_PEAK_BASE = 0.2


@dataclass(frozen=True)
class Peaks:
    """Peaks of an `Energy`, in order of signal, then time in seconds."""

    signal_index: Index
    time: Array
    height: Array
    window: Index

    def __getitem__(self, mask: Array) -> Peaks:
        return Peaks(self.signal_index[mask], self.time[mask], self.height[mask], self.window[mask])


def average_by_signal(
    signal_index: Index, values: Array, signal_count: int, ddof: int = 0
) -> Array:
    """Return each signal's sum over (count - `ddof`), or NaN if that divisor is not positive."""
    divisors = np.maximum(np.bincount(signal_index, minlength=signal_count) - ddof, 0)
    return safe_divide(np.bincount(signal_index, values, signal_count), divisors, otherwise=np.nan)


def diff_by_signal(signal_index: Index, values: Array) -> tuple[Index, Array]:
    """Return the signal index and value of each successive difference within a signal."""
    is_same = signal_index[1:] == signal_index[:-1]
    return signal_index[1:][is_same], np.diff(values)[is_same]


@per_block
def get_lead_peaks(block: Block) -> Peaks:
    """Return the beats of each lead. Signals are indexed by recording, then lead."""
    peaks = _get_candidates(block)
    return peaks[_has_beats(block)[peaks.signal_index, peaks.window]]


@per_block
def get_recording_peaks(block: Block) -> Peaks:
    """Return the beats of each recording, combined from the leads that have beats."""
    row_count, lead_count, _ = block.signals.shape
    if lead_count == 1:
        return get_lead_peaks(block)
    energy, has_beats = get_qrs_energy(block), _has_beats(block).astype(np.float32)
    window = energy.get_window_index(np.arange(energy.values.shape[1]))
    scale = safe_divide(has_beats, _ENERGY_FLOOR * energy.level)
    # A geometric mean weights the leads equally, regardless of gain or artifacts.
    log_energy = np.log1p(energy.values * scale.take(window, axis=1))
    log_sum = log_energy.reshape(row_count, lead_count, -1).sum(axis=1)
    lead_counts = has_beats.reshape(row_count, lead_count, -1).sum(axis=1).take(window, axis=1)
    combined = np.expm1(safe_divide(log_sum, lead_counts))
    return _find_peaks(Energy.from_values(combined, energy.seconds))


@per_block
def _get_candidates(block: Block) -> Peaks:
    return _find_peaks(get_qrs_energy(block))


@per_block
def _has_beats(block: Block) -> Array:
    """Return (signals, windows): whether peaks exceed the background or are regular."""
    energy = get_qrs_energy(block)
    contrast = _MIN_CONTRAST * max(1, 8 / energy.seconds)
    is_distinct = energy.level > contrast * energy.background
    # A fast rhythm has no low-energy background, so test its regularity instead.
    is_regular = _is_regular(_get_candidates(block), len(energy.values))[:, None]
    is_regular = is_regular & (energy.level > _MIN_REGULAR_CONTRAST * energy.background)
    return (is_distinct | is_regular) & (compute_crest_factor(block) > _MIN_CREST_FACTOR)


def _is_regular(peaks: Peaks, signal_count: int) -> Array:
    def compute_log_spread(signal_index: Index, values: Array) -> Array:
        logs = np.log(values)
        means = average_by_signal(signal_index, logs, signal_count)
        return average_by_signal(signal_index, np.abs(logs - means[signal_index]), signal_count)

    spread = compute_log_spread(peaks.signal_index, peaks.height)
    spread += compute_log_spread(*diff_by_signal(peaks.signal_index, peaks.time))
    # A few peaks of noise can be regular by chance.
    peak_count = np.bincount(peaks.signal_index, minlength=signal_count)
    return spread * peak_count < _MAX_REGULAR_SPREAD * (peak_count - 6)


def _find_peaks(energy: Energy) -> Peaks:
    """Return the local maxima above the threshold that are not part of an adjacent beat."""
    values = energy.values
    step_count = values.shape[1]
    padded = np.pad(values, ((0, 0), (_PEAK_RADIUS, _PEAK_RADIUS)))
    before, after = (padded[:, _PEAK_RADIUS + shift :][:, :step_count] for shift in (-1, 1))
    is_maximum = (values > before) & (values >= after)
    signal_index, step = np.divmod(np.flatnonzero(is_maximum), step_count)
    height, window = values[signal_index, step], energy.get_window_index(step)
    noise_margin = np.minimum(8 * energy.background, energy.level / 5)
    threshold = _MIN_BEAT_FRACTION * energy.level + noise_margin
    is_high = height > np.where(energy.level > 0, threshold, np.inf)[signal_index, window]
    signal_index, step = signal_index[is_high], step[is_high]
    height, window = height[is_high], window[is_high]
    flat_index = signal_index * padded.shape[1] + step + _PEAK_RADIUS
    center = step + _compute_centroid_offset(padded.ravel(), flat_index)
    peaks = Peaks(signal_index, center * energy.seconds / step_count, height, window)
    inside = (peaks.time > EDGE_S) & (peaks.time < energy.seconds - EDGE_S)
    return peaks[inside & _suppress_non_maxima(peaks)]


def _compute_centroid_offset(values: Array, peak_indices: Index) -> Array:
    """Return the offset to each peak's centroid, which is stable for a QRS with two maxima."""
    heights = values[peak_indices]
    mass, moment = np.full(len(peak_indices), (1 - _PEAK_BASE) ** 2), np.zeros(len(peak_indices))
    for direction in (-1, 1):
        envelope = heights
        for distance in range(1, _PEAK_RADIUS + 1):
            envelope = np.minimum(envelope, values[peak_indices + direction * distance])
            weight = np.maximum(envelope / heights - _PEAK_BASE, 0) ** 2
            mass += weight
            moment += direction * distance * weight
    return moment / mass


def _suppress_non_maxima(peaks: Peaks) -> Array:
    is_kept = np.ones(len(peaks.time), dtype=bool)
    for offset in range(1, len(is_kept)):
        gap = peaks.time[offset:] - peaks.time[:-offset]
        is_same_signal = peaks.signal_index[offset:] == peaks.signal_index[:-offset]
        first = np.flatnonzero(is_same_signal & (gap < _T_WAVE_S))
        if not len(first):
            break
        gap, height_ratio = gap[first], peaks.height[first + offset] / peaks.height[first]
        same_beat = gap < REFRACTORY_S
        p_wave = (gap < _P_WAVE_S) & (height_ratio > 1 / _MIN_NEIGHBOR_FRACTION)
        t_wave = height_ratio < _MIN_NEIGHBOR_FRACTION
        is_kept[first[p_wave | (same_beat & (height_ratio > 1))]] = False
        is_kept[first[t_wave | (same_beat & (height_ratio <= 1))] + offset] = False
    return is_kept
