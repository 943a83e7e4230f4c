"""What remains of aligned windows after the source is subtracted, as inputs of the match scorer.

Added noise leaves a flat spectrum, and a filter leaves what the beat's derivatives explain. Another
heart leaves a waveform. Only a copy shares the source's deviations from its own median beat.
"""

from functools import cache

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.metrics.privacy.alignment import (
    BEAT_SEGMENTS,
    SEGMENT_SAMPLES,
    AlignedWindows,
    make_cosine_basis,
)

_BAND_EDGES = (0, 3, 7, 13, 20, 27)
"""Indices into a segment's DCT, in steps of 1.56 Hz."""
_MIN_RELATIVE_ENERGY = 1e-6
_RIDGE = 1e-5
_RAMPS = np.linspace([0, 0.2], [0.2, 0], SEGMENT_SAMPLES, axis=1, dtype=np.float32)


def describe_residuals(windows: AlignedWindows, cosines: Array) -> Array:
    """Return (windows, leads, segments, inputs). No input depends on a lead's gain or polarity.

    `cosines` are those between the leads' beat codes.
    """
    mask = windows.is_inside.astype(np.float32)
    count = mask.sum(axis=-1, keepdims=True)
    signals = np.stack(np.broadcast_arrays(windows.query, windows.source, windows.template))
    means = np.vecdot(signals, mask)[..., None] / np.maximum(count, 1)
    signals = (signals - means) * mask
    # Scale the source's beat to unit energy, and the query's to the best fit of it.
    products = _sum_beat(np.vecdot(signals[:2], signals[1]))
    energies = _sum_beat(np.vecdot(signals[:2], signals[:2]))
    scales = 1 / np.sqrt(energies + 1e-12)
    correlation = products[0] * scales[0] * scales[1]
    query_scale = scales[0] / np.copysign(np.maximum(np.abs(correlation), 0.5), correlation)
    scales = np.stack([query_scale, scales[1], scales[1]])[..., None]
    query, source, template = signals * scales
    levels = (means * scales)[:2, ..., 0]
    levels = (levels - _sum_beat(levels) / 2) * (count[..., 0] / SEGMENT_SAMPLES)

    slope = (source @ _make_filters()[1]) * mask
    rigid = _remove_span((query - source)[..., None, :], slope[..., None, :])[..., 0, :]
    filtered = _remove_span(query[..., None, :], _expand_filters(source, mask))[..., 0, :]
    deviations = _remove_span(np.stack([query, source], -2), _expand_filters(template, mask))
    spectra = np.stack([query, source, rigid, filtered, *np.moveaxis(deviations, -2, 0)])
    spectra = spectra @ make_cosine_basis()
    # A distortion that is the same in each beat cancels between two windows.
    changes = spectra[-2:] - spectra[-2:, [1, 0, 0]]
    parts = [
        *_to_log(np.square(spectra) @ _make_band_matrix()),
        *(_correlate_bands(*pair) for pair in (spectra[-2:], changes)),
        _to_log(np.square(np.stack([*levels, levels[0] - levels[1]], axis=-1)) * SEGMENT_SAMPLES),
        _correlate_leads(rigid)[..., None],
        count / SEGMENT_SAMPLES,
        -np.log(1.002 - cosines)[:, None] / 2,
        np.log(1e-3 + np.abs(windows.stretch - 1))[:, None, None, None] / 3 + 1,
        np.array([1 / windows.source_beat_count]),
    ]
    parts = [np.broadcast_to(part, (*query.shape[:-1], part.shape[-1])) for part in parts]
    return np.concatenate(parts, axis=-1, dtype=np.float32).swapaxes(1, 2)


def _sum_beat(values: Array) -> Array:
    """Sum (..., segments, leads) over the anchor's beat."""
    return values[..., BEAT_SEGMENTS, :].sum(axis=-2, keepdims=True)


def _to_log(energies: Array) -> Array:
    return np.log(energies + _MIN_RELATIVE_ENERGY) / 3 + 2


@cache
def _make_band_matrix() -> Array:
    bands = np.searchsorted(_BAND_EDGES, np.arange(SEGMENT_SAMPLES), side="right") - 1
    return (bands[:, None] == np.arange(len(_BAND_EDGES) - 1)).astype(np.float32)


@cache
def _make_filters() -> Array:
    """Return the matrices of the identity, two derivatives and the integral."""
    identity = np.eye(SEGMENT_SAMPLES)
    slope = np.gradient(identity, axis=1)
    return np.stack([identity, slope, slope @ slope, identity.cumsum(axis=1) / 8]).astype("f4")


def _expand_filters(signals: Array, mask: Array) -> Array:
    """Return (..., vectors, samples) that span `signals` under mild filters, shifts and drift."""
    filtered = (signals @ np.concatenate(_make_filters(), axis=1)).reshape(
        *signals.shape[:-1], 4, -1
    )
    ramps = np.broadcast_to(_RAMPS, (*signals.shape[:-1], *_RAMPS.shape))
    return np.concatenate([filtered, ramps], axis=-2) * mask[..., None, :]


def _remove_span(signals: Array, basis: Array) -> Array:
    """Return the residuals of a ridge regression. Both are (..., vectors, samples)."""
    gram = basis @ basis.mT + _RIDGE * np.eye(basis.shape[-2], dtype=np.float32)
    return signals - np.linalg.solve(gram, basis @ signals.mT).mT @ basis


def _correlate_bands(first: Array, second: Array) -> Array:
    products, *energies = np.stack([first * second, first**2, second**2]) @ _make_band_matrix()
    return np.arctanh(0.98 * products / np.sqrt(energies[0] * energies[1] + 1e-14))


def _correlate_leads(residuals: Array) -> Array:
    """Return each lead's RMS correlation with the others, which is high for a heart's signal."""
    gram = residuals @ residuals.mT
    energies = np.diagonal(gram, axis1=-2, axis2=-1) + 1e-9
    squares = (gram**2 / energies[..., None, :]).sum(axis=-1) / energies
    return 3 * np.sqrt(np.maximum(squares - 1, 0) / max(gram.shape[-1] - 1, 1))
