"""Clinical intervals and amplitudes, read from each recording's median beat."""

# Strings, so that `inspect.signature` works without importing pandas.
from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.ecg_set import to_ecg_set
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.beats import (
    check_has_rhythm,
    check_sampling_rate,
    get_pulse,
    is_single_beat,
    require_qrs_rate,
)
from pytest_ecgen.features.block import Block, Feature, per_block
from pytest_ecgen.features.delineation import (
    FiducialPoints,
    delineate_beats,
    make_span_mask,
    round_indices,
    take_samples,
    to_sample_counts,
    to_samples,
)
from pytest_ecgen.features.median_beat import BEAT_FS, BEAT_LENGTH, MedianBeat, get_median_beats
from pytest_ecgen.features.single_beat import MIN_BEAT_S, extract_single_beat
from pytest_ecgen.features.store import FINITE, FeatureStore, FeatureTable

if TYPE_CHECKING:
    import pandas as pd

ST_AFTER_QRS_MS = 80
# A wave that is cut off seems to start or end within this time of the cut.
_EDGE_MS = 8
# In a recording that ends sooner after the QRS starts, a bend in the ST segment passes for T.
_MIN_QTC_MS = 320


def _delineate_rows(
    block: Block, beats: Sequence[MedianBeat | None], first: Array, last: Array
) -> FiducialPoints:
    """Return the points of one beat per recording, all NaN where a recording has none."""
    waves = np.full((*block.signals.shape[:2], BEAT_LENGTH), np.nan, np.float32)
    points = FiducialPoints(waves, *np.full((5, len(beats)), np.nan))
    if rows := [row for row, beat in enumerate(beats) if beat]:
        found = delineate_beats(list(filter(None, beats)), first[rows], last[rows])
        for name, values in vars(found).items():
            getattr(points, name)[rows] = values
    return points


@per_block
def _get_fiducial_points(block: Block) -> FiducialPoints:
    beats = get_median_beats(block).per_recording
    return _delineate_rows(block, beats, np.zeros(len(beats)), np.full(len(beats), BEAT_LENGTH))


@per_block
def _get_points_of_any_length(block: Block) -> FiducialPoints:
    """As `_get_fiducial_points`, but a single beat is located and delineated on its own."""
    if not is_single_beat(block.fs, block.signals.shape[-1]):
        return _get_fiducial_points(block)
    beats, is_single = list(get_median_beats(block).per_recording), get_pulse(block)["beats"] <= 1
    first, last = np.zeros(len(beats)), np.full(len(beats), float(BEAT_LENGTH))
    for row in np.flatnonzero(is_single):
        extracted = extract_single_beat(block.signals[row], block.fs)
        beats[row], first[row], last[row] = extracted or (None, 0, BEAT_LENGTH)
    points = _delineate_rows(block, beats, first, last)
    rr = np.array([beat.rr_before if beat else 0 for beat in beats])
    first[~is_single], last[~is_single] = -np.inf, np.inf
    return _remove_truncated_waves(points, rr, first, last)


def _remove_truncated_waves(
    points: FiducialPoints, rr: Array, first: Array, last: Array
) -> FiducialPoints:
    """Return the points without those of waves that the indices `first` or `last` cut off."""
    margin = to_samples(_EDGE_MS)
    has_qrs = (points.qrs_start >= first) & (points.qrs_end <= last)
    has_p = has_qrs & (points.p_start >= first + margin)
    shortest_qt = to_sample_counts(_MIN_QTC_MS * np.sqrt(rr))
    has_t = has_qrs & (np.maximum(points.t_end, points.qrs_start + shortest_qt) <= last - margin)
    is_data = has_qrs[:, None] & (np.arange(BEAT_LENGTH) <= last[:, None])
    masks = {"p_start": has_p, "p_end": has_p, "qrs_start": has_qrs, "qrs_end": has_qrs}
    masks |= {"t_end": has_t, "waves": is_data[:, None]}
    kept = {name: np.where(mask, getattr(points, name), np.nan) for name, mask in masks.items()}
    return FiducialPoints(**kept)


def _measure_amplitudes(points: FiducialPoints) -> Columns:
    qrs_end, t_end = np.nan_to_num([points.qrs_end, points.t_end])
    st_index = round_indices(qrs_end) + to_samples(ST_AFTER_QRS_MS)
    st_level = take_samples(points.waves, st_index - 2, 5).mean(axis=-1)
    in_t = make_span_mask(round_indices(0.6 * qrs_end + 0.4 * t_end), round_indices(t_end))
    peak_index = np.where(in_t[:, None], np.abs(points.waves), -1).argmax(axis=-1, keepdims=True)
    t_peak = np.take_along_axis(points.waves, peak_index, -1)[..., 0].astype(float)
    t_peak[np.isnan(points.t_end)] = np.nan
    return {"st_level_mv": st_level.astype(float), "t_amplitude_mv": t_peak}


@per_block
def _get_lead_amplitudes(block: Block) -> Columns:
    return _measure_amplitudes(_get_points_of_any_length(block))


def _measure_waves(block: Block, points: FiducialPoints, amplitudes: Columns) -> Columns:
    def measure_ms(start: str, end: str) -> Array:
        return (getattr(points, end) - getattr(points, start)) * 1000 / BEAT_FS

    heart_rate, qt = get_pulse(block)["heart_rate"], measure_ms("qrs_start", "t_end")
    # aVR has the opposite polarity and would cancel the other leads in the mean.
    averaged = [index for index, name in enumerate(block.leads) if name != "aVR"] or [0]
    return {
        "heart_rate": heart_rate,
        "pr_ms": measure_ms("p_start", "qrs_start"),
        "qrs_ms": measure_ms("qrs_start", "qrs_end"),
        "qt_ms": qt,
        "qtc_ms": qt * np.sqrt(heart_rate / 60),
        "p_duration_ms": measure_ms("p_start", "p_end"),
        **{name: mv.take(averaged, axis=1).mean(axis=1) for name, mv in amplitudes.items()},
    }


@per_block
def _get_intervals_of_any_length(block: Block) -> Columns:
    return _measure_waves(block, _get_points_of_any_length(block), _get_lead_amplitudes(block))


def get_intervals(block: Block) -> Columns:
    """Return the columns of `measure_intervals`, from the beats that the strip detector finds.

    `realism` reads these at any length, and its accepted gaps depend on them.
    """
    if not is_single_beat(block.fs, block.signals.shape[-1]):
        return _get_intervals_of_any_length(block)
    points = _get_fiducial_points(block)
    return _measure_waves(block, points, _measure_amplitudes(points))


def check_has_waves(table: FeatureTable) -> str | None:
    """Return why the real recordings cannot support a gate on waves, or None."""
    fs, sample_count = table.ecg_set.fs, table.ecg_set.shape[2]
    if not is_single_beat(fs, sample_count):
        return check_has_rhythm(table)
    if sample_count / fs < MIN_BEAT_S:
        return f"needs at least {MIN_BEAT_S:g} s, but the recordings last {sample_count / fs:.3g} s"
    return check_sampling_rate(fs)


INTERVALS = Feature("intervals", _get_intervals_of_any_length)
LEAD_AMPLITUDES = Feature("lead_amplitudes", _get_lead_amplitudes)
"""ST level and signed T peak relative to the PR segment, each (recordings, leads)."""


def measure_intervals(ecg_set: Any, fs: float | None = None) -> pd.DataFrame:
    """Measure clinical intervals and amplitudes on each recording's median or only beat.

    Args:
        ecg_set: An `EcgSet`, or an array or tensor of shape (recordings, leads, samples) in mV.
        fs: The sampling rate of an array or tensor in Hz, at least 40. The default is 500.

    Returns:
        One row per recording: heart_rate (bpm), pr_ms, qrs_ms, qt_ms, qtc_ms (Bazett),
        p_duration_ms, and st_level_mv and t_amplitude_mv (means over all leads except aVR).
        A value is NaN if its wave is absent or the recording has a non-finite sample.
    """
    import pandas as pd

    recordings = to_ecg_set(ecg_set, fs)
    if fs is not None and fs != recordings.fs:
        raise EcgenError(f"fs={fs}, but the set is at {recordings.fs:g} Hz; omit fs")
    require_qrs_rate(recordings.fs)
    features = FeatureStore(recordings).get_table()
    table = pd.DataFrame(features.get_feature(INTERVALS))
    table[~features.get_feature(FINITE)["finite"]] = np.nan
    return table
