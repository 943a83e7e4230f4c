"""Feature columns of the raw signal: amplitude, distribution shape, trend and edges."""

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import Block, compute_rms
from pytest_ecgen.features.columns.column import (
    VOLTAGE,
    ColumnBlocks,
    FeatureColumn,
    apply_amplitude_floor,
    compute_floored_rms,
    compute_geometric_mean,
    get_normalized,
    get_normalized_rms,
    get_slope_magnitudes,
    make_lead_columns,
    make_scalar_column,
)
from pytest_ecgen.features.lead_derivation import get_independent_leads

RMS = FeatureColumn("size", "amplitude", "RMS amplitude", VOLTAGE, True)

_AMPLITUDE_SEGMENTS = 5
_ROUGHNESS_SEGMENTS = 40
_EDGES_S = (0.01, 0.1, 0.4)
# Relative to the RMS. Real data sets are quantized more finely, and generators not at all.
_MIN_QUANTIZATION_STEP = 0.08
_MIN_JUMP_RATIO = 1.2


def _compute_moments(values: Array, rms: Array) -> tuple[Array, Array]:
    """Return the skewness and kurtosis of centered `values`."""
    squares = np.square(values)
    skewness = np.vecdot(squares, values) / (values.shape[-1] * rms**3)
    return skewness, 1 + np.square(compute_rms(squares) / rms**2)


def compute_amplitude_columns(block: Block) -> ColumnBlocks:
    normalized, (amplitude, slope) = get_normalized(block), get_normalized_rms(block)
    skewness, kurtosis = _compute_moments(normalized.signals, amplitude)
    slope_skewness, slope_kurtosis = _compute_moments(normalized.slopes, slope)
    span = apply_amplitude_floor(np.ptp(normalized.signals, axis=-1))
    peak_to_peak = span * normalized.scale
    per_lead = {
        RMS: amplitude * normalized.scale,
        FeatureColumn("size", "amplitude", "peak-to-peak amplitude", VOLTAGE, True): peak_to_peak,
        FeatureColumn("size", "slope", "RMS slope", "mV/s", True): slope
        * normalized.scale
        * block.fs,
        FeatureColumn("offset", "offset", "mean level", VOLTAGE): normalized.offsets,
        FeatureColumn("shape", "skewness", "skewness"): skewness,
        FeatureColumn("shape", "peakedness", "peakedness", "", True): kurtosis,
        FeatureColumn("shape", "slope asymmetry", "slope skewness"): slope_skewness,
        FeatureColumn("shape", "slope peakedness", "slope peakedness", "", True): slope_kurtosis,
    }
    columns: ColumnBlocks = []
    for column, values in per_lead.items():
        columns += make_lead_columns(column, values, normalized.leads)
    balance = FeatureColumn("size", "lead balance", "size / other leads'", "", True)
    relative_slope = slope / compute_geometric_mean(slope)[:, None]
    columns += make_lead_columns(balance, relative_slope, normalized.leads, relative=True)
    steps = get_slope_magnitudes(block)[..., :1000]
    min_steps = np.where(steps > 1e-3, steps, span[..., None]).min(axis=-1)
    step = FeatureColumn(
        "steps", "steps", "quantisation step / RMS", "%", True, min_value=_MIN_QUANTIZATION_STEP
    )
    return columns + make_scalar_column(step, np.median(min_steps, axis=1))


def _split_segments(values: Array, count: int) -> Array:
    """Split the last axis into `count` equal segments, or one per sample if it is shorter."""
    count = min(count, values.shape[-1])
    return values[..., : values.shape[-1] // count * count].reshape(*values.shape[:-1], count, -1)


def compute_trend_columns(block: Block) -> ColumnBlocks:
    normalized = get_normalized(block)
    seconds = normalized.signals.shape[-1] / block.fs
    ranges = np.ptp(_split_segments(normalized.signals, _AMPLITUDE_SEGMENTS), axis=-1)
    log_ranges = np.log(apply_amplitude_floor(ranges))
    curvature = np.diff(normalized.slopes)
    np.abs(curvature, out=curvature)
    peaks = apply_amplitude_floor(_split_segments(curvature, _AMPLITUDE_SEGMENTS).max(axis=-1))
    drift = FeatureColumn("course", "unevenness", "amplitude drift", "%", True)
    spikes = FeatureColumn("spikes", "spikes", "spike / QRS sharpness", "", True)
    log_range_sd = apply_amplitude_floor(log_ranges.std(axis=-1))
    columns = make_lead_columns(drift, log_range_sd, normalized.leads)
    spike_ratio = peaks.max(axis=-1) / np.median(peaks, axis=-1)
    columns += make_lead_columns(spikes, spike_ratio, normalized.leads)

    profile = log_ranges.mean(axis=1)
    fading = FeatureColumn("course", "fading", "amplitude at the end / at the start", "%", True)
    columns += make_scalar_column(fading, np.exp(profile[:, -1] - profile[:, 0]))
    relative = np.exp(profile - profile.mean(axis=1, keepdims=True))
    columns += _make_segment_columns("course", "fading", "amplitude", relative, seconds)
    segments = _split_segments(curvature, _ROUGHNESS_SEGMENTS)
    roughness = compute_geometric_mean(compute_floored_rms(segments))
    roughness /= np.median(roughness, axis=1, keepdims=True)
    return columns + _make_segment_columns("course", "seams", "roughness", roughness, seconds)


def _make_segment_columns(
    topic: str, group: str, description: str, values: Array, seconds: float
) -> ColumnBlocks:
    times = (np.arange(values.shape[1]) + 0.5) * seconds / values.shape[1]
    names = [f"{description} near {time:.2g} s / elsewhere" for time in times]
    return [([FeatureColumn(topic, group, name, "", True, detail=True) for name in names], values)]


def compute_edge_columns(block: Block) -> ColumnBlocks:
    normalized = get_normalized(block)
    columns: ColumnBlocks = []
    signals = {"level": normalized.signals, "slope": normalized.slopes}
    overall = dict(zip(signals, get_normalized_rms(block), strict=True))
    for seconds in _EDGES_S:
        start = slice(max(2, round(seconds * block.fs)))
        for description, values in signals.items():
            ratio = compute_floored_rms(values[..., start]) / overall[description]
            name = f"{description} in the first {1000 * seconds:g} ms / overall"
            column = FeatureColumn("edges", "start", name, "", True)
            columns += make_scalar_column(column, compute_geometric_mean(ratio))
    # Padding repeats a sample, so it preserves the level but lowers the slope.
    # Therefore only a jump above `_MIN_JUMP_RATIO` is reported.
    lead_indices = get_independent_leads(block.leads)
    end = block.signals[..., normalized.signals.shape[-1] - 1 :].take(lead_indices, axis=1)
    end_level = apply_amplitude_floor((end[..., -1] - normalized.offsets) / normalized.scale)
    level = end_level / overall["level"]
    last = FeatureColumn("edges", "end", "level of the last sample / overall", "", True)
    jumps = apply_amplitude_floor(np.abs(np.diff(end)).max(axis=-1, initial=0) / normalized.scale)
    max_slope = apply_amplitude_floor(get_slope_magnitudes(block).max(axis=-1))
    jump = FeatureColumn(
        "edges", "end", "jump at the end / steepest before", "", True, min_value=_MIN_JUMP_RATIO
    )
    columns += make_scalar_column(last, compute_geometric_mean(level))
    jump_ratio = compute_geometric_mean(np.maximum(jumps / max_slope, _MIN_JUMP_RATIO))
    return columns + make_scalar_column(jump, jump_ratio)
