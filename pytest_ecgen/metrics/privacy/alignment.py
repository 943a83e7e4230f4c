"""The alignment of a few windows of a recording with the recording that it may be copied from.

Each window surrounds one QRS of the query, its anchor. It is compared with the window around every
QRS of the source at every stretch, so one beat in common is enough to find both.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.beat_codes import (
    TRACE_FS,
    compute_slope_energy,
    interpolate_peak_offset,
    normalize_vectors,
)
from pytest_ecgen.features.sorting_network import compute_median

ALIGNMENT_FS = 2 * TRACE_FS
"""High enough for linear interpolation."""
WINDOW_COUNT, SEGMENT_COUNT, SEGMENT_SAMPLES = 3, 7, 32
BEAT_SEGMENTS = slice(3, 5)
"""From 0.22 s before the anchor to 0.42 s after it."""

_STEP = ALIGNMENT_FS // 100
_OFFSETS = _STEP * (np.arange(SEGMENT_COUNT * SEGMENT_SAMPLES) - 118)
_QRS_OFFSETS = _STEP * np.arange(-8, 9)
_LAGS = 2 * np.arange(-10, 11)
_STRETCHES = np.linspace(0.88, 1.12, 25)
_IS_UNSTRETCHED = np.isclose(_STRETCHES, 1)[:, None]
_UNSTRETCHED_BONUS = 3.0
_SEARCH_BANDS = (slice(1, 8), slice(8, 26))
_QUERY_RADIUS_S = 10
_PEAK_RADIUS, _LEVEL_RADIUS, _MIN_PEAK_FRACTION = 22, 100, 0.15


class Alignment(NamedTuple):
    """Source time t appears in the query at `stretch` × t + `shift_s`."""

    correlation: float
    shift_s: float = 0.0
    stretch: float = 1.0


class AlignedWindows(NamedTuple):
    """Signals are (windows, segments, leads, samples) at 100 Hz, on the source's time scale."""

    query: Array
    source: Array
    template: Array
    """The median of all the source's windows, with no axis of windows."""
    is_inside: Array
    """(windows, segments, 1, samples). All false for a window that the query has no QRS for."""
    source_beat_count: int
    stretch: Array
    best: Alignment


def align_windows(query: Array, source: Array, weights: Array, second: float) -> AlignedWindows:
    """Align the beats of `query` near `second` that most resemble those of `source`.

    Both are (leads, samples) at `ALIGNMENT_FS`. `weights` has unit norm and selects the leads.
    """
    start = max(0, round((second - _QUERY_RADIUS_S) * ALIGNMENT_FS))
    query = query[:, start : round((second + _QUERY_RADIUS_S) * ALIGNMENT_FS)]
    peaks, source_peaks = _find_peaks(query, weights), _find_peaks(source, weights)
    query, source, shares = query.T.copy(), source.T.copy(), weights**2
    qrs = _select_typical_qrs(source, source_peaks, shares)
    peaks = _refine_peaks(query, peaks, qrs, shares)
    source_peaks = _refine_peaks(source, source_peaks, qrs, shares)
    windows = _split_segments(_interpolate(source, source_peaks[:, None] + _OFFSETS))
    template = compute_median(_center(windows))
    order = _rank_beats(query, peaks, template, shares)
    anchors = peaks[np.resize(order, WINDOW_COUNT)]
    columns, stretch = _search_windows(query, anchors, windows, shares)

    indices = anchors[:, None] + stretch[:, None] * _OFFSETS
    source_indices = source_peaks[columns, None] + _OFFSETS
    is_inside = (indices >= 0) & (indices <= len(query) - _STEP)
    is_inside &= (source_indices >= 0) & (source_indices <= len(source) - _STEP)
    is_inside[len(order) :] = False
    aligned = _split_segments(_interpolate(query, indices)), windows[columns]
    is_inside = _split_segments(is_inside[..., None])
    units = (normalize_vectors(_center(each) * is_inside) for each in aligned)
    correlations = np.abs(np.vecdot(*units)) @ shares
    best = correlations.sum(axis=1).argmax()
    rounded = round(200 * stretch[best]) / 200
    shift = start + anchors[best] - rounded * source_peaks[columns[best]]
    correlation = correlations[best, BEAT_SEGMENTS.start]
    alignment = Alignment(float(correlation), float(shift) / ALIGNMENT_FS, rounded)
    return AlignedWindows(*aligned, template, is_inside, len(source_peaks), stretch, alignment)


@cache
def make_cosine_basis() -> Array:
    """Return the matrix that maps a segment to its orthonormal DCT."""
    from scipy.fft import dct

    return dct(np.eye(SEGMENT_SAMPLES, dtype=np.float32), norm="ortho")


def _interpolate(samples: Array, indices: Array) -> Array:
    """Return the rows of `samples`, (samples, leads), at fractional `indices`."""
    whole = np.floor(indices).astype(np.intp)
    before, after = (samples.take(whole + step, axis=0, mode="clip") for step in (0, 1))
    return before + (after - before) * (indices - whole).astype(np.float32)[..., None]


def _take_nearest(samples: Array, indices: Array) -> Array:
    return samples.take(np.rint(indices).astype(np.intp), axis=0, mode="clip")


def _split_segments(windows: Array) -> Array:
    """Convert (..., samples, leads) to (..., segments, leads, samples)."""
    segments = windows.reshape(*windows.shape[:-2], -1, SEGMENT_SAMPLES, windows.shape[-1])
    return np.ascontiguousarray(segments.mT)


def _center(values: Array) -> Array:
    return values - (values @ np.full(values.shape[-1], 1 / values.shape[-1], "f4"))[..., None]


def _compute_moving_maximum(values: Array, radius: int) -> Array:
    values, width = np.concatenate([np.zeros(radius), values, np.zeros(radius)]), 1
    while step := min(width, 2 * radius + 1 - width):
        values, width = np.maximum(values[step:], values[:-step]), width + step
    return values


def _find_peaks(traces: Array, weights: Array) -> Array:
    """Return one or more indices. Thresholds are local, since the gain may jump at a splice."""
    energies = compute_slope_energy(traces[:, ::2])
    energy = (weights / (energies.mean(axis=1) + 1e-20)) @ energies
    is_peak = energy >= _compute_moving_maximum(energy, _PEAK_RADIUS)
    is_peak &= energy > np.concatenate([[-1e-20], energy[:-1]])
    is_peak &= energy >= _MIN_PEAK_FRACTION * _compute_moving_maximum(energy, _LEVEL_RADIUS)
    return _STEP * np.flatnonzero(is_peak)


def _select_typical_qrs(samples: Array, peaks: Array, shares: Array) -> Array:
    """Return the QRS that is nearest to the mean one, as unit vectors, (leads, samples)."""
    complexes = normalize_vectors(_center(_take_nearest(samples, peaks[:, None] + _QRS_OFFSETS).mT))
    return complexes[(np.vecdot(complexes, complexes.mean(axis=0)) @ shares).argmax()]


def _refine_peaks(samples: Array, peaks: Array, qrs: Array, shares: Array) -> Array:
    """Return fractional indices where `qrs` fits best, at any gain and polarity of each lead."""
    lagged = _take_nearest(samples, (peaks[:, None] + _LAGS).ravel()[:, None] + _QRS_OFFSETS)
    lagged = _center(np.ascontiguousarray(lagged.mT))
    fits = np.square(np.vecdot(lagged, qrs)) / (np.vecdot(lagged, lagged) + 1e-20) @ shares
    return peaks + _find_maxima(fits.reshape(len(peaks), -1), _LAGS)


def _find_maxima(scores: Array, grid: Array) -> Array:
    """Return where on `grid` each row has its maximum, interpolated between the points."""
    rows, best = np.arange(len(scores)), scores[:, 1:-1].argmax(axis=1) + 1
    offset = interpolate_peak_offset(*(scores[rows, best + step] for step in (-1, 0, 1)))
    return np.interp(best + offset, np.arange(len(grid)), grid)


def _rank_beats(samples: Array, peaks: Array, template: Array, shares: Array) -> Array:
    """Return the indices of `peaks`, from the beat that is most like `template` to the least."""
    offsets = _OFFSETS.reshape(SEGMENT_COUNT, -1)[BEAT_SEGMENTS].ravel()
    beats = _center(_split_segments(_interpolate(samples, peaks[:, None] + offsets)))
    expected = template[BEAT_SEGMENTS]
    products, energy, expected_energy = (
        np.vecdot(*pair).sum(axis=-2) for pair in ((beats, expected), (beats,) * 2, (expected,) * 2)
    )
    return np.argsort(np.log(1.001 - products**2 / (energy * expected_energy + 1e-20)) @ shares)


def _search_windows(
    samples: Array, anchors: Array, windows: Array, shares: Array
) -> tuple[Array, Array]:
    """Return for each anchor the best of the source's `windows`, and the stretch.

    Each lead, segment and band has its own gain, so that filters and splices cost only their part.
    """
    indices = anchors[:, None, None] + _STRETCHES[:, None] * _OFFSETS
    stretched = _split_segments(_take_nearest(samples, indices.reshape(-1, len(_OFFSETS))))
    misfits = np.zeros((len(stretched), len(windows)), np.float32)
    for band in _SEARCH_BANDS:
        basis = make_cosine_basis()[:, band]
        first, second = (
            normalize_vectors(each.transpose(1, 2, 0, 3) @ basis) for each in (stretched, windows)
        )
        logs = np.log(np.float32(1.001) - np.square(first @ second.mT))
        misfits += np.tensordot(shares, logs.sum(axis=0), 1) * basis.shape[1] / 2
    fits = -misfits.reshape(len(anchors), len(_STRETCHES), -1)
    columns = (fits + _UNSTRETCHED_BONUS * _IS_UNSTRETCHED).max(axis=1).argmax(axis=1)
    fits = fits[np.arange(len(anchors)), :, columns]
    stretch = _find_maxima(fits, _STRETCHES)
    keeps_rate = fits @ _IS_UNSTRETCHED[:, 0] + _UNSTRETCHED_BONUS >= fits.max(axis=1)
    return columns, np.where(keeps_rate, 1.0, stretch)
