"""The onsets and offsets of the P wave, QRS complex and T wave of a median beat.

A wave lasts while the spatial velocity (the norm of all leads' slopes) exceeds a fraction of its
peak. No threshold is a voltage, so the result is invariant to gain.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.features.median_beat import BEAT_FS, BEAT_LENGTH, R_INDEX, MedianBeat
from pytest_ecgen.features.sorting_network import compute_median

# Fitted to the cardiologists' annotations on the even rows of LUDB: each wave's smoothing SD,
# and the fractions of its peak speed at which it starts and ends.
_QRS_SMOOTHING_MS, _QRS_EDGE_FRACTION = 3.0, 0.025
_P_SMOOTHING_MS, _P_START_FRACTION, _P_END_FRACTION = 8.0, 0.3, 0.45
_T_SMOOTHING_MS, _T_END_FRACTION = 14.0, 0.3

_QRS_RADIUS_MS = 160
_MAX_PR_MS = 360
_MAX_QTC_MS = 620
# A wave is present if it has this fraction of the QRS amplitude and is similar across beats.
_MIN_WAVE_FRACTION = 0.015
_MIN_P_SIMILARITY, _MIN_T_SIMILARITY = 0.35, 0.15

_INDICES = np.arange(BEAT_LENGTH)
# The parts of the window that can hold each wave.
_P_RANGE, _T_RANGE = slice(0, R_INDEX + 16), slice(R_INDEX - 16, BEAT_LENGTH)


@dataclass(frozen=True)
class FiducialPoints:
    """Each beat's fractional indices into `waves`, NaN for an absent wave.

    `waves` is (beats, leads, window), and zero in the 16 ms before the QRS.
    """

    waves: Array
    p_start: Array
    p_end: Array
    qrs_start: Array
    qrs_end: Array
    t_end: Array


def to_samples(ms: float) -> int:
    return round(ms * BEAT_FS / 1000)


def round_indices(values: Array) -> Index:
    return np.rint(values).astype(np.intp)


def to_sample_counts(ms: Array) -> Index:
    return round_indices(ms * BEAT_FS / 1000)


def make_span_mask(first: Array, last: Array) -> Array:
    """Return (beats, window), true from each index in `first` until that in `last`."""
    return (first[:, None] <= _INDICES) & (last[:, None] > _INDICES)


def take_samples(waves: Array, starts: Index, count: int = 1) -> Array:
    """Return `count` samples from each beat's start, (beats, leads, count)."""
    return np.take_along_axis(waves, starts[:, None, None] + np.arange(count), -1)


def delineate_beats(beats: Sequence[MedianBeat], first: Array, last: Array) -> FiducialPoints:
    """Find the points. Outside its indices `first` to `last`, a beat is only padding."""
    waves = np.stack([beat.wave for beat in beats])
    rr, rr_after = np.array([(beat.rr_before, beat.rr_after) for beat in beats]).T
    despiked = _remove_pacing_spike(waves)
    qrs_start, qrs_end = _find_qrs(despiked, rr, first, last)
    onset, offset = qrs_start.astype(np.intp), qrs_end.astype(np.intp)
    pr_segment = take_samples(despiked, onset - to_samples(16), to_samples(16))
    waves -= pr_segment.mean(axis=-1, keepdims=True)
    magnitude = _compute_norm(waves)
    min_amplitude = _MIN_WAVE_FRACTION * _compute_max(magnitude, onset - 1, offset + 2)
    slow_waves = _remove_span(waves, onset - 1, offset + 2)

    t_end = _find_t_end(slow_waves, magnitude, onset, offset, rr, rr_after)
    t_span = round_indices((qrs_end + t_end) / 2), round_indices(t_end) + 1
    has_t = (t_end - qrs_end > to_samples(80)) & (_compute_max(magnitude, *t_span) > min_amplitude)
    has_t = _compute_similarities(beats, has_t, _T_SMOOTHING_MS, *t_span) > _MIN_T_SIMILARITY
    last_t_end = np.where(has_t, t_end, qrs_end + to_samples(80)) - rr * BEAT_FS
    p_wave = _find_p_wave(beats, slow_waves, last_t_end, qrs_start, min_amplitude)
    return FiducialPoints(waves, *p_wave, qrs_start, qrs_end, np.where(has_t, t_end, np.nan))


def _find_qrs(waves: Array, rr: Array, first: Array, last: Array) -> tuple[Array, Array]:
    start, stop = R_INDEX - to_samples(240), R_INDEX + to_samples(240)
    slope = _compute_slopes(waves, _QRS_SMOOTHING_MS, slice(start - 1, stop + 1))
    # Include curvature, or a single lead's QRS would end at its S wave.
    curvature = (slope[..., 2:] - slope[..., :-2]) / 2
    speed = np.zeros((len(waves), BEAT_LENGTH), np.float32)
    speed[:, start:stop] = np.hypot(_compute_norm(slope[..., 1:-1]), _compute_norm(curvature))
    near_r = speed[:, R_INDEX - to_samples(50) : R_INDEX + to_samples(50)]
    peak, peak_speed = R_INDEX - to_samples(50) + near_r.argmax(axis=1), near_r.max(axis=1)
    is_data = make_span_mask(first.astype(np.intp).clip(start), last.astype(np.intp).clip(0, stop))
    sorted_speed = np.sort(np.where(is_data, speed, np.inf))
    # The lowest quartile estimates noise; the cap handles fast rhythms with no baseline.
    noise = np.minimum(2.4 * _take_each(sorted_speed, is_data.sum(axis=1) // 4), 0.3 * peak_speed)
    radius = to_sample_counts(np.minimum(_QRS_RADIUS_MS, 500 * rr))
    threshold = noise + _QRS_EDGE_FRACTION * peak_speed
    onset = _find_crossing(speed, threshold, peak, R_INDEX - radius)
    return onset, _find_crossing(speed, threshold, peak, R_INDEX + radius)


def _remove_pacing_spike(waves: Array) -> Array:
    """Median-filter the onset region of a wide QRS, which keeps slopes and removes spikes."""
    first, last = R_INDEX - to_samples(_QRS_RADIUS_MS + 10), R_INDEX - to_samples(56)
    shifts = range(-to_samples(12), to_samples(12) + 1)
    cleaned = waves.copy()
    cleaned[..., first:last] = compute_median([waves[..., first + k : last + k] for k in shifts])
    return cleaned


def _remove_span(waves: Array, first: Index, last: Index) -> Array:
    """Flatten the QRS, so that smoothing does not spread it into the P and T waves."""
    before, after = take_samples(waves, first), take_samples(waves, last)
    flattened = waves + (before - after)
    np.copyto(flattened, before, where=last[:, None, None] > _INDICES)
    np.copyto(flattened, waves, where=first[:, None, None] > _INDICES)
    return flattened


def _find_t_end(
    slow_waves: Array, magnitude: Array, onset: Index, offset: Index, rr: Array, rr_after: Array
) -> Array:
    """Return the index at which the T wave's last limb flattens."""
    # End the search before the next P wave or a premature QRS.
    max_qt_ms = np.min([_MAX_QTC_MS * np.sqrt(rr), 780 * rr, 950 * rr_after], axis=0)
    first, width = offset + to_samples(60), to_samples(120)
    last = np.minimum(onset + to_sample_counts(max_qt_ms), BEAT_LENGTH - 1)
    last = np.maximum(first + 1, last)
    # The corner with the largest trailing area (Zhang et al. 2006) is rarely a U or P wave.
    # The magnitude penalty rejects peaks, which are far from the baseline.
    sums = slow_waves[..., _T_RANGE.start - width :].cumsum(axis=-1)
    trailing_mean = (sums[..., width:] - sums[..., :-width]) / width
    score = -0.3 * magnitude
    score[:, _T_RANGE] += _compute_norm(trailing_mean - slow_waves[..., _T_RANGE])
    corner = _find_peak(score, first, last)
    speed = _compute_speed(slow_waves, _T_SMOOTHING_MS, _T_RANGE)
    peak = _find_peak(speed, corner - to_samples(70), corner + 1)
    stop = np.minimum(peak + to_samples(120), last + to_samples(20)).clip(max=BEAT_LENGTH)
    threshold = _T_END_FRACTION * _take_each(speed, peak)
    return _find_crossing(speed, threshold, peak, stop, max_step_weight=0.2)


def _find_p_wave(
    beats: Sequence[MedianBeat],
    slow_waves: Array,
    last_t_end: Array,
    qrs_start: Array,
    min_amplitude: Array,
) -> tuple[Array, Array]:
    earliest = np.maximum(last_t_end + to_samples(12), qrs_start - to_samples(_MAX_PR_MS))
    first, last = earliest.clip(1).astype(np.intp), qrs_start.astype(np.intp) - to_samples(8)
    has_p = last - first >= to_samples(60)
    first = np.minimum(first, last - 1)  # a range that is too short must still hold a sample
    speed = _compute_speed(slow_waves, _P_SMOOTHING_MS, _P_RANGE)
    peak, min_speed = _find_peak(speed, first, last), -_compute_max(-speed, first, last)
    speed_range = _take_each(speed, peak) - min_speed
    start = _find_crossing(speed, min_speed + _P_START_FRACTION * speed_range, peak, first - 1)
    end = _find_crossing(speed, min_speed + _P_END_FRACTION * speed_range, peak, last + 1)
    has_p &= end - start >= to_samples(30)

    left, right = start.astype(np.intp), end.astype(np.intp) + 1
    waves = slow_waves[..., _P_RANGE] - take_samples(slow_waves, left)
    rise = take_samples(waves, right)
    fraction = ((_INDICES[_P_RANGE] - left[:, None]) / (right - left)[:, None]).astype(np.float32)
    # A P wave returns to its starting level; a T wave's tail or a flutter wave does not.
    deflection = _compute_max(_compute_norm(waves - rise * fraction[:, None]), left, right + 1)
    has_p &= deflection >= np.maximum(min_amplitude, _compute_norm(rise)[:, 0] / 2)
    similarity = _compute_similarities(beats, has_p, _P_SMOOTHING_MS, left, right + 1)
    return tuple(np.where(similarity > _MIN_P_SIMILARITY, [start, end], np.nan))


def _compute_similarities(
    beats: Sequence[MedianBeat], is_selected: Array, smoothing_ms: float, first: Index, last: Index
) -> Array:
    """Return the mean pairwise slope cosine of each selected beat's members, and 0 for the others.

    It is near 0 for noise and fibrillation.
    """
    similarities = is_selected.astype(float)
    for row in np.flatnonzero(is_selected).tolist():
        members, span = beats[row].members, slice(int(first[row]), int(last[row]))
        if (count := len(members)) > 1:
            waves = members.reshape(-1, BEAT_LENGTH)
            slopes = _compute_slopes(waves, smoothing_ms, span).reshape(count, -1)
            norms = np.sqrt(np.vecdot(slopes, slopes))
            total = (1 / np.where(norms > 0, norms, np.inf)) @ slopes
            similarities[row] = (total @ total - count) / (count * (count - 1))
    return similarities


def _find_crossing(
    speed: Array, threshold: Array, start: Index, stop: Index, max_step_weight: float = 1.0
) -> Array:
    """Return the fractional index from `start` to `stop` where `speed` falls below `threshold`."""
    direction, lengths = np.sign(stop - start), np.abs(stop - start)
    steps = np.arange(lengths.max() + 1)
    indices = (start[:, None] + direction[:, None] * steps).clip(0, BEAT_LENGTH - 1)
    excess = np.take_along_axis(speed, indices, 1) - threshold[:, None]
    # The cumulative sum skips a dip, such as a notch, if the excess after it is larger.
    sums = np.minimum(excess, max_step_weight * threshold[:, None]).cumsum(axis=1)
    last = np.where(steps < lengths[:, None], sums, -np.inf).argmax(axis=1)
    above, below = _take_each(excess, last), _take_each(excess, last + 1)
    has_crossing = (last + 1 < lengths) & (above > 0) & (below <= 0)
    return start + direction * (last + safe_divide(above, above - below) * has_crossing)


def _take_each(values: Array, indices: Index) -> Array:
    return values[np.arange(len(values)), indices]


def _find_peak(values: Array, first: Index, last: Index) -> Index:
    return np.where(make_span_mask(first, last)[:, : values.shape[1]], values, -np.inf).argmax(1)


def _compute_max(values: Array, first: Index, last: Index) -> Array:
    return _take_each(values, _find_peak(values, first, last))


def _compute_norm(vectors: Array) -> Array:
    """Return the norm over the leads of (beats, leads, samples)."""
    return np.sqrt(np.square(vectors).sum(axis=1))


def _compute_speed(waves: Array, smoothing_ms: float, span: slice) -> Array:
    """Return the spatial velocity within `span`, and zero elsewhere."""
    speed = np.zeros((len(waves), BEAT_LENGTH), np.float32)
    speed[:, span] = _compute_norm(_compute_slopes(waves, smoothing_ms, span))
    return speed


def _compute_slopes(waves: Array, smoothing_ms: float, span: slice) -> Array:
    """Return each row's slope within `span`, after Gaussian smoothing."""
    radius = to_samples(4 * smoothing_ms) + 2
    inputs = slice(max(0, span.start - radius), span.stop + radius)
    return waves[..., inputs] @ _make_slope_matrix(smoothing_ms)[inputs, span]


@cache
def _make_slope_matrix(smoothing_ms: float) -> Array:
    ms = np.arange(BEAT_LENGTH) * 1000 / BEAT_FS
    distance = np.abs(ms[:, None] - ms) / smoothing_ms
    weights = np.where(distance < 4, np.exp(-0.5 * distance.clip(max=4) ** 2), 0)
    return np.gradient(weights / weights.sum(axis=0), axis=1).astype(np.float32)
