"""Input preprocessing for the label classifier."""

from functools import partial

import numpy as np

from pytest_ecgen.arrays import Columns
from pytest_ecgen.features.block import Block, Feature, get_fourier
from pytest_ecgen.models.network import CROP_LENGTH

INPUT_FS = 100.0
WANDER_HZ = 0.5


def get_input_rate(fs: float, sample_count: int) -> float:
    """Return the network's sampling rate in Hz, which is higher for short recordings."""
    return min(fs, max(INPUT_FS, CROP_LENGTH * fs / sample_count))


def make_network_input_feature(input_fs: float) -> Feature:
    """Return a feature whose "signals" are resampled to `input_fs`, without baseline wander."""
    return Feature("network_input", partial(_compute_input, input_fs), (input_fs,), cached=False)


def _compute_input(input_fs: float, block: Block) -> Columns:
    from scipy.fft import irfft

    sample_count = block.signals.shape[2]
    length = max(1, round(sample_count * input_fs / block.fs))
    spectrum = get_fourier(block)[..., : length // 2 + 1]
    hz = np.arange(spectrum.shape[2]) * block.fs / sample_count
    gain = np.minimum(hz / WANDER_HZ, 1) ** 2 * length / sample_count
    return {"signals": irfft(spectrum * gain.astype(np.float32), length, axis=-1)}
