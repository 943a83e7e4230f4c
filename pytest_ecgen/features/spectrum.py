"""Welch spectra."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.block import Block, Feature, get_centered, safe_divide

DEFAULT_SEGMENT = 256
_CHUNK_SAMPLES = 80_000  # their segments and transforms stay in cache


def make_spectrum_feature(nperseg: int | None = None) -> Feature:
    """Return a Welch feature with `nperseg` samples per segment.

    "spectrum" is (recordings, leads, bins) and sums to 1, or to 0 for a flat signal.
    "entropy" is its Shannon entropy in bits.
    """
    segment = nperseg or DEFAULT_SEGMENT
    return Feature("spectrum", partial(_compute_welch, segment=segment), (segment,))


def _sum_squared_components(signals: Array, window: Array) -> Array:
    """Return the squared real and imaginary part of each bin, summed over the segments."""
    from scipy.fft import rfft

    segment = len(window)
    frames = sliding_window_view(signals, segment, axis=-1)[:, :: segment - segment // 2]
    mean_weights, leakage = np.full(segment, 1 / segment, np.float32), rfft(window)[:2]
    sums = []
    for chunk in np.array_split(frames, min(-(-signals.size // _CHUNK_SAMPLES), len(signals))):
        transformed = rfft(chunk * window, axis=-1, overwrite_x=True)
        # A Hann window turns a segment's mean into two bins, so it is removed there.
        transformed[..., :2] -= np.vecdot(chunk, mean_weights)[..., None] * leakage
        components = transformed.view(np.float32)
        sums.append(np.einsum("nsk,nsk->nk", components, components))
    return np.concatenate(sums)


def _compute_welch(block: Block, segment: int) -> Columns:
    *shape, sample_count = block.signals.shape
    segment = min(segment, sample_count)
    window = np.hanning(segment + 1)[:-1].astype(np.float32)
    signals = get_centered(block).reshape(-1, sample_count)
    summed = _sum_squared_components(signals, window).reshape(*shape, -1)
    density = summed[..., ::2] + summed[..., 1::2]
    density[..., 1 : (segment + 1) // 2] *= 2  # one-sided spectrum
    spectrum = safe_divide(density, density.sum(axis=-1, keepdims=True))
    bits = np.log2(spectrum, out=np.zeros_like(spectrum), where=spectrum > 0)
    return {"spectrum": spectrum, "entropy": -np.vecdot(spectrum, bits)}
