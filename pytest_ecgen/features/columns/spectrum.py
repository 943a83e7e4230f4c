"""Feature columns of the spectrum: band powers and narrowband tones."""

from functools import cache
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import Block, per_block
from pytest_ecgen.features.columns.column import (
    ALL_LEADS,
    POWER,
    VOLTAGE,
    ColumnBlocks,
    FeatureColumn,
    apply_amplitude_floor,
    compute_geometric_mean,
    get_normalized,
    make_lead_columns,
    make_scalar_column,
)
from pytest_ecgen.features.quality import MAINS_HZ

_EDGES_HZ = (0, 0.5, 1, 2, 4, 8, 14, 20, 30, 40, 48, 70, 100, 150, 200)
_WANDER_HZ, _NOISE_HZ = 1, 30
_MAX_CELLS = 250
_NEIGHBOR_COUNT = 4
_MIN_TONE_HZ = 4


def make_tukey_window(length: int, fraction: float) -> Array:
    """Return a window that tapers over `fraction` of `length` at each end."""
    edge_distance = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    phase = np.pi / 2 * np.minimum(edge_distance / (fraction * length), 1)
    return np.sin(phase, dtype=np.float32) ** 2


@per_block
def get_tapered_fourier(block: Block) -> tuple[Array, Array]:
    """Return frequencies in Hz and the windowed FFT, scaled so its squares sum to the power."""
    from scipy.fft import prev_fast_len, rfft

    signals = get_normalized(block).signals
    length = prev_fast_len(signals.shape[-1], real=True)
    window = make_tukey_window(length, 0.1)
    window /= np.sqrt(length * np.square(window).sum() / 2)
    return np.fft.rfftfreq(length, 1 / block.fs), rfft(signals[..., :length] * window)


@per_block
def _get_tapered_power(block: Block) -> Array:
    return np.square(np.abs(get_tapered_fourier(block)[1]))


def compute_band_columns(block: Block) -> ColumnBlocks:
    normalized, hz = get_normalized(block), get_tapered_fourier(block)[0]
    starts = np.searchsorted(hz, _EDGES_HZ)
    has_bins = np.diff(starts, append=len(hz)) > 0
    low_edges = np.array(_EDGES_HZ)[has_bins]
    band_powers = np.add.reduceat(_get_tapered_power(block), starts[has_bins], axis=-1)
    bands = apply_amplitude_floor(np.sqrt(band_powers))
    names = [f"{low:g}–{high:g} Hz" for low, high in pairwise([*low_edges, block.fs / 2])]
    overall = compute_geometric_mean(bands)
    # Bands have equal weight, so this varies less between patients than the RMS.
    band_mean = FeatureColumn(
        "size", "amplitude", "mean amplitude per band", VOLTAGE, True, detail=True
    )
    mean_amplitude = compute_geometric_mean(bands, axis=2) * normalized.scale
    columns = make_lead_columns(band_mean, mean_amplitude, normalized.leads)
    for band, (low, name) in enumerate(zip(low_edges, names, strict=True)):
        topic = "wander" if low < _WANDER_HZ else "size" if low < _NOISE_HZ else "noise"
        power = FeatureColumn(topic, f"power from {low:g} Hz", f"{name} power", POWER, True)
        columns += make_lead_columns(power, bands[..., band] * normalized.scale, normalized.leads)
        if band:
            description = f"{name} / {names[band - 1]} power"
            group = "low tilt" if low < 14 else "middle tilt" if low < 48 else "high tilt"
            tilt = FeatureColumn(topic, group, description, POWER, True)
            columns += make_scalar_column(tilt, overall[:, band] / overall[:, band - 1])
    return columns


def compute_tone_columns(block: Block) -> ColumnBlocks:
    """Return each cell's amplitude over its neighbors'. Cells are 1 Hz wide where possible."""
    hz, nyquist = get_tapered_fourier(block)[0], block.fs / 2
    width = max(1, int(np.ceil(2 * hz[1])), int(np.ceil(nyquist / _MAX_CELLS)))
    centers = np.arange(0, hz[-1] + width / 2, width)
    starts = np.searchsorted(hz, centers - width / 2)
    if len(centers) <= 2 * _NEIGHBOR_COUNT or centers[-1] < _MIN_TONE_HZ:
        return []
    bin_counts = np.diff(starts, append=len(hz))
    per_bin = np.add.reduceat(_get_tapered_power(block), starts, axis=-1) / bin_counts
    # Scale by the bin count, so that the amplitude floor matches that of a band.
    cells = compute_geometric_mean(apply_amplitude_floor(np.sqrt(per_bin * len(hz))))
    padded = np.pad(cells, ((0, 0), (_NEIGHBOR_COUNT, _NEIGHBOR_COUNT)), mode="reflect")
    neighbors = np.sort(sliding_window_view(padded, 2 * _NEIGHBOR_COUNT + 1, axis=1), axis=-1)
    # Average the lower cells, because the median would often be the cell itself.
    is_tone = centers >= _MIN_TONE_HZ
    prominences = (cells / neighbors[..., 1 : _NEIGHBOR_COUNT + 2].mean(axis=-1))[:, is_tone]
    tones = _define_tone_columns(tuple(centers[is_tone]), width, nyquist)
    strongest = FeatureColumn("tones", "strongest tone", "power of the strongest tone", POWER, True)
    return [(tones, prominences), *make_scalar_column(strongest, prominences.max(axis=1))]


@cache
def _define_tone_columns(
    centers: tuple[float, ...], width: float, nyquist: float
) -> list[FeatureColumn]:
    """Define a column per cell, with separate groups for mains and upsampling frequencies."""
    upsampling_hz = [nyquist / divisor for divisor in (1, 1.5, 2, 2.5, 4, 8)]
    kinds = {"mains": MAINS_HZ, "upsampling": upsampling_hz}

    columns = []
    for center in centers:
        distances = {kind: min(abs(center - hz) for hz in tones) for kind, tones in kinds.items()}
        kind = next((kind for kind in kinds if distances[kind] <= width / 2), "other")
        description = f"{center:g} Hz {'hum' if kind == 'mains' else 'tone'} power"
        group, detail = f"{kind} tones", kind == "other"
        columns.append(
            FeatureColumn(
                "tones",
                group,
                description,
                POWER,
                True,
                ALL_LEADS,
                True,
                detail,
                tone_hz=float(center),
            )
        )
    return columns
