"""Resampling by DCT, which unlike the FFT adds no discontinuity at the ends."""

from collections.abc import Sequence

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import Block, get_centered, per_block
from pytest_ecgen.features.lead_derivation import get_independent_leads


@per_block
def get_cosines(block: Block) -> Array:
    """Return the orthonormal DCT of the centered independent leads."""
    return _compute_cosines(block, get_independent_leads(block.leads))


def _compute_cosines(block: Block, lead_indices: Sequence[int]) -> Array:
    from scipy.fft import dct

    return dct(get_centered(block).take(lead_indices, axis=1), norm="ortho", overwrite_x=True)


def downsample_block(block: Block, target_fs: float) -> Block:
    """As `resample_by_dct` up to an offset, but sharing `get_cosines` with other features."""
    from scipy.fft import idct

    row_count, lead_count, input_length = block.signals.shape
    length = max(1, round(input_length * target_fs / block.fs))
    independent = get_independent_leads(block.leads)
    derivable = [index for index in range(lead_count) if index not in independent]
    cosines = np.empty((row_count, lead_count, length), np.float32)
    cosines[:, independent] = get_cosines(block)[..., :length]
    cosines[:, derivable] = _compute_cosines(block, derivable)[..., :length]
    cosines *= (length / input_length) ** 0.5
    return Block(idct(cosines, norm="ortho", overwrite_x=True), target_fs, block.leads)


def resample_by_dct(signals: Array, fs: float, target_fs: float) -> Array:
    """Resample the last axis to `target_fs`, with each signal's first sample subtracted."""
    signals = signals - signals[..., :1]  # a constant lead becomes exact zeros
    input_length = signals.shape[-1]
    output_length = max(1, round(input_length * target_fs / fs))
    if output_length == input_length:
        return signals
    from scipy.fft import dct, idct

    return idct(dct(signals, norm="forward"), n=output_length, norm="forward")
