"""Each recording's median beat, aligned and without baseline wander or mains interference."""

import statistics
from dataclasses import dataclass
from functools import cache

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.beats import get_beat_times
from pytest_ecgen.features.block import Block, Feature, get_centered, get_fourier, per_block
from pytest_ecgen.features.sorting_network import compute_median

BEAT_FS = 250.0
R_INDEX = 112
BEAT_LENGTH = 280
MAX_BEATS = 15

# Beats are aligned at twice the rate at which they are stored.
_OVERSAMPLING = 2
ALIGNMENT_FS = _OVERSAMPLING * BEAT_FS
_SECONDS = ((np.arange(BEAT_LENGTH) - R_INDEX) / BEAT_FS).astype(np.float32)
_BEFORE_QRS = slice(R_INDEX - 28, R_INDEX - 14)
_AROUND_QRS = slice(R_INDEX - 20, R_INDEX + 25)
_SECONDS_FROM_PR = _SECONDS - _SECONDS[_BEFORE_QRS].mean()
_DRIFT_BASIS = np.stack([_SECONDS_FROM_PR.clip(max=0), _SECONDS_FROM_PR.clip(min=0)])
_MIN_SHAPE_COSINE = 0.8
_DEFAULT_RR_S = 1.2


@dataclass(frozen=True)
class MedianBeat:
    """One recording's median beat, (leads, window), and the `members` it was computed from.

    `rr_before` is their median preceding RR and `rr_after` the lower-quartile next RR, in seconds.
    """

    wave: Array
    members: Array
    residual: Array
    rr_before: float
    rr_after: float


@dataclass(frozen=True)
class MedianBeats:
    """`waves` is (recordings, leads, window) at `RATE`, with R at `R_INDEX` and zero just before.

    `residual`, (recordings, leads), is the RMS deviation of single beats from it. Both are NaN
    for a recording with no beat, and `residual` also for one with a single beat.
    """

    waves: Array
    residual: Array
    per_recording: list[MedianBeat | None]


@per_block
def get_median_beats(block: Block) -> MedianBeats:
    beats = [
        None if np.isnan(times).all() else compute_median_beat(signals, times[~np.isnan(times)])
        for signals, times in zip(_resample_block(block), get_beat_times(block), strict=True)
    ]
    absent = np.full((block.signals.shape[1], BEAT_LENGTH), np.nan, np.float32)
    waves = np.stack([beat.wave if beat else absent for beat in beats])
    residual = np.stack([beat.residual if beat else absent[:, 0] for beat in beats])
    return MedianBeats(waves, residual, beats)


def compute_median_beat(signals: Array, times: Array) -> MedianBeat:
    """Combine the beats at `times`, in seconds, of (leads, samples) at `ALIGNMENT_FS`."""
    beats, indices = _align_beats(signals, times)
    rr = np.diff(times) if len(times) > 1 else np.array([_DEFAULT_RR_S])
    rr_before, rr_after = rr.take(indices - 1, mode="clip"), rr.take(indices, mode="clip")
    levels = beats[..., _BEFORE_QRS].mean(axis=-1)
    beats -= levels[..., None]
    is_dominant = _select_dominant_beats(beats, rr_before)
    # A premature beat overlaps a T wave, so its level does not estimate the baseline.
    rows = slice(None) if is_dominant.all() else is_dominant  # a slice needs no copy
    beats[rows] -= _estimate_drift(levels[rows], times[indices[rows]])
    members = beats[rows]
    wave, median_rr = compute_median(members), statistics.median(rr_before[is_dominant].tolist())
    # Exclude the adjacent beats, whose positions vary with the rhythm.
    span = slice(*np.searchsorted(_SECONDS, [-0.3 * median_rr, 0.55 * median_rr]))
    deviation = beats[..., span] - wave[:, span]
    residual = np.sqrt(np.vecdot(deviation, deviation).mean(axis=0) / deviation.shape[-1])
    if len(beats) == 1:
        residual[:] = np.nan
    projection, basis = _make_mains_projection()
    short_rr = float(np.sort(rr_after[is_dominant])[len(members) // 4])
    return MedianBeat(wave - wave @ projection @ basis, members, residual, median_rr, short_rr)


@cache
def _make_mains_projection() -> tuple[Array, Array]:
    """Return the least-squares projection of the non-QRS slope onto 50 and 60 Hz, and its basis."""
    phases = 2 * np.pi * np.outer([50, 60], _SECONDS)
    basis = np.concatenate([np.sin(phases), np.cos(phases)])
    slope = np.diff(np.eye(BEAT_LENGTH)) * (np.abs(_SECONDS[1:]) > 0.14)
    return (slope @ np.linalg.pinv(basis @ slope)).astype(np.float32), basis.astype(np.float32)


def _resample_block(block: Block) -> Array:
    from scipy.fft import irfft

    sample_count = block.signals.shape[-1]
    length = max(1, round(sample_count * ALIGNMENT_FS / block.fs))
    if length == sample_count:
        return get_centered(block)
    return irfft(get_fourier(block), length, axis=-1) * np.float32(length / sample_count)


def _align_beats(signals: Array, times: Array) -> tuple[Array, Array]:
    """Return the central complete beats, (beats, leads, window), and their indices."""
    span = _OVERSAMPLING * BEAT_LENGTH
    starts = np.rint(times * ALIGNMENT_FS).astype(np.intp) - _OVERSAMPLING * R_INDEX
    indices = np.flatnonzero((starts >= 0) & (starts + span <= signals.shape[1]))
    if not len(indices):
        indices = np.arange(len(starts))
        signals, starts = np.pad(signals, ((0, 0), (span, span)), mode="edge"), starts + span
    indices = indices[max(0, len(indices) - MAX_BEATS) // 2 :][:MAX_BEATS]
    beats = np.empty((len(indices), len(signals), BEAT_LENGTH), signals.dtype)
    for beat, start in zip(beats, starts[indices].tolist(), strict=True):
        beat[:] = signals[:, start : start + span : _OVERSAMPLING]
    return beats, indices


def _estimate_drift(levels: Array, times: Array) -> Array:
    """Return the baseline drift over each beat's window, interpolated between PR levels."""
    slopes = np.zeros((*levels.shape, 2), np.float32)
    if len(times) > 1:
        gradients = np.diff(levels, axis=0) / np.diff(times)[:, None]
        slopes[..., 0] = np.concatenate([gradients[:1], gradients])
        slopes[..., 1] = np.concatenate([gradients, gradients[-1:]])
    return (slopes.reshape(-1, 2) @ _DRIFT_BASIS).reshape(*levels.shape, BEAT_LENGTH)


def _select_dominant_beats(beats: Array, rr_before: Array) -> Array:
    """Return a mask of the dominant QRS shape, weighted by RR to break the tie in bigeminy."""
    shapes = beats[..., _AROUND_QRS].reshape(len(beats), -1)
    products = shapes @ shapes.T
    norms = np.sqrt(products.diagonal())
    is_similar = products >= _MIN_SHAPE_COSINE * norms * norms[:, None]
    return is_similar[np.argmax(is_similar @ rr_before)]


def _downsample_beats(block: Block) -> Columns:
    return {"beat": get_median_beats(block).waves[..., ::2]}


MEDIAN_BEAT = Feature("median_beat", _downsample_beats, cached=False)
"""The median beat at 125 Hz, (recordings, leads, window); NaN where there is none."""
MEDIAN_BEAT_SECONDS = _SECONDS[::2]
"""The time from R of each of its samples."""
