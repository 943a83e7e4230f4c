"""Feature columns of the beat sequence."""

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.features.beats import get_pulse
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.columns.column import (
    ColumnBlocks,
    FeatureColumn,
    apply_amplitude_floor,
    get_normalized,
    make_scalar_column,
)
from pytest_ecgen.features.qrs_detector import (
    Peaks,
    average_by_signal,
    diff_by_signal,
    get_recording_peaks,
)

_MIN_BEATS = 4
_QRS_RADIUS_S = 0.06
_TIMING_RESOLUTION_MS = 0.5

_RATE = FeatureColumn("rate", "heart rate", "heart rate", "bpm", True)
_REGULARITY = (
    FeatureColumn("rhythm", "RR variability", "SD of RR", "ms", True),
    FeatureColumn("rhythm", "RR variability", "median change between RR intervals", "ms", True),
    FeatureColumn("rhythm", "RR extremes", "shortest RR under median by", "%", True),
    FeatureColumn("rhythm", "RR extremes", "longest RR over median by", "%", True),
    FeatureColumn("rhythm", "RR order", "correlation of successive RR intervals"),
    FeatureColumn("rhythm", "RR order", "RR trend along the strip"),
    FeatureColumn("edges", "first beat", "time of the first beat / RR"),
    FeatureColumn("variation", "QRS variation", "beat-to-beat change in QRS size", "%", True),
)


def _compute_order_statistics(signal_index: Index, values: Array) -> tuple[Array, Array, Array]:
    """Return each signal's minimum, median and maximum. Every signal must have a value."""
    ordered, counts = values[np.lexsort([values, signal_index])], np.bincount(signal_index)
    starts = counts.cumsum() - counts
    median = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return ordered[starts], median, ordered[starts + counts - 1]


def _compute_regularity(row_index: Index, times: Array, amplitudes: Array) -> list[Array]:
    """Return the `_REGULARITY` values of each row, from its beats' `times` and `amplitudes`."""
    row_count = int(row_index[-1]) + 1
    rr_rows, rr = diff_by_signal(row_index, times)
    rr *= 1000
    change_rows, changes = diff_by_signal(rr_rows, rr)
    min_rr, median_rr, max_rr = _compute_order_statistics(rr_rows, rr)
    centered = rr - average_by_signal(rr_rows, rr, row_count)[rr_rows]
    variance = average_by_signal(rr_rows, centered**2, row_count)
    rr_sd = np.sqrt(variance + _TIMING_RESOLUTION_MS**2)
    z_scores = centered / rr_sd[rr_rows]
    lag_products = (z_scores[1:] * z_scores[:-1])[rr_rows[1:] == rr_rows[:-1]]
    ranks = np.arange(len(rr)) - rr_rows.searchsorted(rr_rows)
    ramp = 2 * ranks / (np.bincount(rr_rows)[rr_rows] - 1) - 1
    _, log_ratios = diff_by_signal(row_index, np.log(apply_amplitude_floor(amplitudes)))
    return [
        rr_sd,
        np.hypot(_compute_order_statistics(change_rows, np.abs(changes))[1], _TIMING_RESOLUTION_MS),
        apply_amplitude_floor(1 - min_rr / median_rr),
        apply_amplitude_floor(max_rr / median_rr - 1),
        average_by_signal(change_rows, lag_products, row_count),
        average_by_signal(rr_rows, z_scores * ramp, row_count),
        1000 * times[row_index.searchsorted(np.arange(row_count))] / median_rr,
        apply_amplitude_floor(average_by_signal(rr_rows, np.abs(log_ratios), row_count)),
    ]


def _measure_qrs_amplitudes(block: Block, peaks: Peaks) -> Array:
    signals, radius = get_normalized(block).signals, round(_QRS_RADIUS_S * block.fs)
    _, lead_count, length = signals.shape
    indices = np.rint(peaks.time * block.fs).astype(np.intp)[:, None] + np.r_[-radius : radius + 1]
    starts = (peaks.signal_index[:, None] * lead_count + np.arange(lead_count)) * length
    qrs = signals.take(starts[..., None] + indices.clip(0, length - 1)[:, None])
    return np.sqrt(qrs.var(axis=-1).mean(axis=1))


def compute_rhythm_columns(block: Block) -> ColumnBlocks:
    peaks, row_count = get_recording_peaks(block), len(block.signals)
    is_long = get_pulse(block)["beats"] >= _MIN_BEATS
    regularity = np.full((row_count, len(_REGULARITY)), np.nan)
    if is_long.any():
        peaks = peaks[is_long[peaks.signal_index]]
        row_index = (is_long.cumsum() - 1)[peaks.signal_index]
        values = _compute_regularity(row_index, peaks.time, _measure_qrs_amplitudes(block, peaks))
        regularity[is_long] = np.column_stack(values)
    rate = make_scalar_column(_RATE, get_pulse(block)["heart_rate"])
    return [*rate, (list(_REGULARITY), regularity)]
