"""Feature columns of the median beat: wave amplitudes, timing and beat-to-beat residual."""

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.beats import get_pulse
from pytest_ecgen.features.block import Block, per_block
from pytest_ecgen.features.columns.column import (
    FRACTION,
    VOLTAGE,
    ColumnBlocks,
    FeatureColumn,
    apply_amplitude_floor,
    compute_floored_rms,
    get_normalized,
    make_lead_columns,
    make_scalar_column,
)
from pytest_ecgen.features.intervals import get_intervals
from pytest_ecgen.features.lead_derivation import get_independent_leads
from pytest_ecgen.features.median_beat import BEAT_FS, R_INDEX, get_median_beats

BEAT_LEVEL_PREFIX = "level at "
"""The description prefix of the columns that sample the median beat."""

_LEVELS_MS = {
    "P": (-200, -160, -130, -100),
    "QRS": (-32, -16, 0, 16, 32, 52),
    "ST": (80, 140),
    "T": (200, 250, 300, 360, 440),
}
_INTERVALS = {
    "pr_ms": FeatureColumn("PR", "PR interval", "PR interval", "ms"),
    "p_duration_ms": FeatureColumn("P", "P duration", "P duration", "ms"),
    "qrs_ms": FeatureColumn("QRS width", "QRS duration", "QRS duration", "ms"),
    "qt_ms": FeatureColumn("QT", "QT interval", "QT interval", "ms"),
    "qtc_ms": FeatureColumn("QT", "QTc", "QTc", "ms"),
}


@per_block
def _get_scaled_beats(block: Block) -> tuple[Array, Array, Array]:
    """Return the normalized median beats, their time axis in ms, and RR in seconds."""
    beats = get_median_beats(block)
    ms = (np.arange(beats.waves.shape[-1], dtype=np.float32) - R_INDEX) * 1000 / BEAT_FS
    rr = np.clip(np.nan_to_num(60 / get_pulse(block)["heart_rate"], nan=1), 0.3, 1.5)
    return beats.waves / get_normalized(block).scale[..., None], ms, rr.astype(np.float32)


def _extract_wave(block: Block, start: float | Array, end: float | Array) -> tuple[Array, Array]:
    """Return the beats from `start` to `end` ms, minus the chord between them, and zero outside."""
    waves, ms, _ = _get_scaled_beats(block)
    ends = (np.broadcast_to(np.searchsorted(ms, time), len(waves)) for time in (start, end))
    first, last = (np.minimum(index, len(ms) - 1)[:, None, None] for index in ends)
    fraction = ((np.arange(len(ms)) - first) / (last - first)).astype(np.float32)
    before, after = (np.take_along_axis(waves, index, -1) for index in (first, last))
    return (waves - before - (after - before) * fraction) * ((fraction >= 0) & (fraction <= 1)), ms


def _find_signed_peak(waves: Array) -> Array:
    maximum, minimum = waves.max(axis=-1), waves.min(axis=-1)
    return np.where(maximum >= -minimum, maximum, minimum)


def _compute_time_moments(energy: Array, ms: Array) -> tuple[Array, Array]:
    """Return the centroid and SD of `energy` over time."""
    weights = (energy + 1e-12) / (energy + 1e-12).sum(axis=-1, keepdims=True)
    center = (weights * ms).sum(axis=-1)
    return center, np.sqrt((weights * np.square(ms - center[..., None])).sum(axis=-1) + 1)


def _compute_cosine(first: Array, second: Array) -> Array:
    return (first * second).mean(axis=1) / (
        compute_floored_rms(first) * compute_floored_rms(second)
    )


def compute_wave_columns(block: Block) -> ColumnBlocks:
    (waves, ms, rr), scale = _get_scaled_beats(block), get_normalized(block).scale
    qrs = waves[..., np.abs(ms) <= 60]
    p_wave, _ = _extract_wave(block, -260 * np.sqrt(np.minimum(rr, 1)), -64)
    t_wave, _ = _extract_wave(block, 80, 520 * np.sqrt(rr))
    st_level = waves[..., (ms >= 80) & (ms <= 120)].mean(axis=-1)
    qrs_range = apply_amplitude_floor(np.ptp(qrs, axis=-1))
    residual = apply_amplitude_floor(get_median_beats(block).residual / scale)
    per_lead = {
        FeatureColumn("P", "P amplitude", "P amplitude", VOLTAGE): _find_signed_peak(p_wave),
        FeatureColumn("QRS", "R amplitude", "R amplitude", VOLTAGE): qrs.max(axis=-1),
        FeatureColumn("QRS", "S amplitude", "S or Q depth", VOLTAGE): -qrs.min(axis=-1),
        FeatureColumn("size", "QRS amplitude", "QRS amplitude", VOLTAGE, True): qrs_range,
        FeatureColumn("ST", "ST level", "ST level", VOLTAGE): st_level,
        FeatureColumn("T", "T amplitude", "T amplitude", VOLTAGE): _find_signed_peak(t_wave),
        FeatureColumn("variation", "residue", "beat-to-beat change", VOLTAGE, True): residual,
    }
    columns: ColumnBlocks = []
    for column, values in per_lead.items():
        columns += make_lead_columns(column, values * scale, block.leads)

    lead_indices = get_independent_leads(block.leads)
    p_wave, qrs, t_wave = (wave.take(lead_indices, axis=1) for wave in (p_wave, qrs, t_wave))
    p_rms, qrs_rms, t_rms = (
        compute_floored_rms(_find_signed_peak(wave)) for wave in (p_wave, qrs, t_wave)
    )
    p_time, p_width = _compute_time_moments(np.square(np.square(p_wave).sum(axis=1)), ms)
    t_time, t_width = _compute_time_moments(np.square(t_wave).sum(axis=1), ms)
    qrs_t_cosine = _compute_cosine(qrs.mean(axis=-1), _find_signed_peak(t_wave))
    st_t_cosine = _compute_cosine(st_level.take(lead_indices, axis=1), _find_signed_peak(t_wave))
    overall = {
        FeatureColumn("P", "P size", "P wave size", VOLTAGE, True): p_rms * scale[:, 0],
        FeatureColumn("P", "P size", "P wave / QRS", "%", True): p_rms / qrs_rms,
        FeatureColumn("T", "T size", "T wave size", VOLTAGE, True): t_rms * scale[:, 0],
        FeatureColumn("T", "T size", "T wave / QRS", "%", True): t_rms / qrs_rms,
        FeatureColumn("PR", "PR interval", "time from P peak to R", "ms"): -p_time,
        FeatureColumn("P", "P duration", "P wave spread in time", "ms", True): p_width,
        FeatureColumn("QT", "QT interval", "time from R to T", "ms"): t_time,
        FeatureColumn("QT", "QTc", "time from R to T at 60 bpm", "ms"): t_time / np.sqrt(rr),
        FeatureColumn("T", "T width", "T wave spread in time", "ms", True): t_width,
        FeatureColumn("T", "axes", "agreement of QRS and T axes"): qrs_t_cosine,
        FeatureColumn("ST", "axes", "agreement of ST and T axes"): st_t_cosine,
    }
    for column, values in overall.items():
        columns += make_scalar_column(column, values)
    return columns


def compute_timing_columns(block: Block) -> ColumnBlocks:
    waves, ms, _ = _get_scaled_beats(block)
    in_qrs = np.abs(ms) <= 80
    energy = np.square(
        np.diff(waves.take(get_independent_leads(block.leads), 1).compress(in_qrs, -1))
    )
    center, width = _compute_time_moments(energy.sum(axis=1), ms[in_qrs][1:])
    spread = FeatureColumn("QRS width", "QRS duration", "QRS spread in time", "ms", True)
    columns = make_scalar_column(spread, width)
    delay = FeatureColumn("delay", "lead delay", "QRS delay behind other leads", "ms")
    delays = _compute_time_moments(energy, ms[in_qrs][1:])[0] - center[:, None]
    columns += make_lead_columns(delay, delays, get_normalized(block).leads, relative=True)
    measured = get_intervals(block)
    for key, column in _INTERVALS.items():
        columns += make_scalar_column(column, measured[key])
    has_p_wave = np.where(np.isnan(width), np.nan, ~np.isnan(measured["pr_ms"]))
    p_found = FeatureColumn("P", "P found", "recordings with a P wave", FRACTION)
    columns += make_scalar_column(p_found, has_p_wave)
    has_beat = FeatureColumn("rate", "beats found", "recordings with a beat", FRACTION)
    return columns + make_scalar_column(has_beat, width > 0)


def compute_level_columns(block: Block) -> ColumnBlocks:
    (waves, ms, _), columns = _get_scaled_beats(block), []
    for wave, times in _LEVELS_MS.items():
        for time in times:
            description = f"{BEAT_LEVEL_PREFIX}R{time:+} ms ({wave})"
            column = FeatureColumn(wave, f"{wave} shape", description, VOLTAGE, detail=True)
            levels = waves[..., np.searchsorted(ms, time)] * get_normalized(block).scale
            columns += make_lead_columns(column, levels, block.leads)
    return columns
