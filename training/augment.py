"""Training augmentation: cropping, noise, blur and lead dropout."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.encoders.builtin import FS
from pytest_ecgen.encoders.inputs import to_standard_leads

MAX_NOISE_MV = 0.1
MAX_BLUR_S = 0.02


def augment_batch(
    signals: Array, crop_length: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return a random crop of each recording, and its noise and blur strengths (0 to 1)."""
    crops = np.empty((len(signals), 12, crop_length), np.float32)
    strengths = rng.random((len(signals), 2)) * (rng.random((len(signals), 2)) < 0.15)
    for row, (noise, blur) in enumerate(strengths):
        start = rng.integers(signals.shape[-1] - crop_length + 1)
        crop = signals[row, :, start : start + crop_length] * rng.lognormal(0, 0.1, (12, 1))
        if blur:
            crop = gaussian_filter1d(crop, blur * MAX_BLUR_S * FS)
        if noise:
            crop += rng.normal(0, noise * MAX_NOISE_MV, crop.shape)
        if rng.random() < 0.1:
            crop *= crop.std() / (crop.std(axis=-1, keepdims=True) + 1e-6)
        crops[row] = _drop_leads(crop, rng) if rng.random() < 0.25 else crop
    return crops, strengths.astype(np.float32)


def _drop_leads(crop: Array, rng: np.random.Generator) -> Array:
    draw = rng.random()
    if draw < 0.25:
        lead_indices = rng.integers(2, size=1)  # single-lead sets are mostly I or II
    else:
        lead_indices = rng.permutation(12)[: 1 if draw < 0.4 else rng.integers(2, 12)]
    return to_standard_leads(crop[lead_indices], [STANDARD_LEADS[lead] for lead in lead_indices])
