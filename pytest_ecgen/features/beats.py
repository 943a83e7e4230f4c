"""Beat positions, heart rate and heart rate variability."""

from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.ecg_set import validate_fs
from pytest_ecgen.data.layout import require_real_dtype
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import Block, Feature, per_block, safe_divide
from pytest_ecgen.features.qrs_detector import (
    Peaks,
    average_by_signal,
    diff_by_signal,
    get_lead_peaks,
    get_recording_peaks,
)
from pytest_ecgen.features.store import FeatureTable

MIN_DURATION_S = 2.0
MIN_FS = 40.0


def detect_beats(signal: Any, fs: float) -> Index:
    """Return the sample index of each beat's QRS center, as an ascending integer array.

    Beats within 0.13 s of either end are omitted.

    Args:
        signal: An array or tensor, (samples,) or (leads, samples), finite and in any unit.
            Several leads are combined into one sequence of beats.
        fs: The sampling rate in Hz, at least 40.
    """
    rate, array = validate_fs(fs), to_array(signal)
    require_qrs_rate(rate)
    require_real_dtype(array.dtype)
    signals = np.atleast_2d(array)
    if not signals.size and signals.ndim == 2:
        return np.empty(0, np.intp)
    if signals.ndim != 2 or len(signals) > signals.shape[1]:
        raise EcgenError(
            f"signal must be one recording, (samples,) or (leads, samples), got shape {array.shape}"
        )
    if not np.isfinite(signals).all():
        raise EcgenError("signal has NaN or infinite samples; remove or interpolate them")
    # Detection is invariant to offset and gain; removing them prevents float32 overflow.
    signals = signals - signals[:, :1].astype(np.float64)
    signals = safe_divide(signals, np.abs(signals).max(axis=1, keepdims=True)).astype(np.float32)
    return get_beat_indices(Block(signals[None], rate, ()))[0]


def require_qrs_rate(fs: float) -> None:
    if reason := check_sampling_rate(fs):
        raise EcgenError(f"beat detection {reason}")


def check_sampling_rate(fs: float) -> str | None:
    return f"needs a rate of at least {MIN_FS:g} Hz, not {fs:g} Hz" if fs < MIN_FS else None


@per_block
def get_beat_times(block: Block) -> Array:
    """Return beat times in seconds from all leads, (recordings, beats), padded with NaN."""
    peaks = get_recording_peaks(block)
    beat_counts = np.bincount(peaks.signal_index, minlength=len(block.signals))
    times = np.full((len(beat_counts), beat_counts.max()), np.nan)
    times[np.arange(beat_counts.max()) < beat_counts[:, None]] = peaks.time
    return times


def get_beat_indices(block: Block) -> Index:
    """Return `get_beat_times` as sample indices, padded with -1."""
    return np.nan_to_num(np.rint(get_beat_times(block) * block.fs), nan=-1).astype(np.intp)


def _compute_rhythm(peaks: Peaks, signal_count: int) -> Columns:
    rr_signals, rr = diff_by_signal(peaks.signal_index, 1000 * peaks.time)
    change_signals, rr_changes = diff_by_signal(rr_signals, rr)
    mean_rr = average_by_signal(rr_signals, rr, signal_count)
    return {
        "beats": np.bincount(peaks.signal_index, minlength=signal_count),
        "heart_rate": 60_000 / mean_rr,
        "sdnn": np.sqrt(
            average_by_signal(rr_signals, (rr - mean_rr[rr_signals]) ** 2, signal_count, ddof=1)
        ),
        "rmssd": np.sqrt(average_by_signal(change_signals, rr_changes**2, signal_count)),
        "pnn50": average_by_signal(change_signals, np.abs(rr_changes) > 50, signal_count),
    }


@per_block
def get_pulse(block: Block) -> Columns:
    """Return each recording's beat count and heart rate in bpm (NaN below two beats)."""
    rhythm = _compute_rhythm(get_recording_peaks(block), len(block.signals))
    return {name: rhythm[name] for name in ("beats", "heart_rate")}


def _compute_lead_rhythm(block: Block) -> Columns:
    row_count, lead_count, _ = block.signals.shape
    rhythm = _compute_rhythm(get_lead_peaks(block), row_count * lead_count)
    return {name: values.reshape(row_count, lead_count) for name, values in rhythm.items()}


PULSE = Feature("pulse", get_pulse)
RHYTHM = Feature("rhythm", _compute_lead_rhythm)
"""Per lead: beats, heart_rate (from two beats), and sdnn, rmssd (ms) and pnn50 (from three)."""


def is_single_beat(fs: float, sample_count: int) -> bool:
    """Return whether recordings of this length are too short to be strips."""
    return sample_count / fs < MIN_DURATION_S


def check_has_rhythm(table: FeatureTable) -> str | None:
    """Return why the real recordings cannot support a gate that needs beats, or None."""
    ecg_set = table.ecg_set
    if is_single_beat(ecg_set.fs, ecg_set.shape[2]):
        seconds = ecg_set.shape[2] / ecg_set.fs
        return f"needs strips of at least {MIN_DURATION_S:g} s, but these last {seconds:.3g} s"
    if reason := check_sampling_rate(ecg_set.fs):
        return reason
    valid_count = int((table.get_feature(PULSE)["beats"] >= 2).sum()) if len(table) else 0
    if 2 * valid_count <= len(table):
        return (
            f"needs beats, but only {valid_count} of {len(table)} real recordings show two or more"
        )
    return None
