"""A short summary of a set that rounding does not change, and one replaced recording does.

A digest cannot do this: off any grid, some sample always crosses a rounding boundary. A sketch is
linear, so the effect of rounding on it is bounded, and two sketches are compared with a tolerance.
"""

import base64
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.limits import MAX_SAMPLE_MAGNITUDE
from pytest_ecgen.data.sources import iter_chunks
from pytest_ecgen.features.store import FeatureTable

# These four define the stored values.
_BUCKET_COUNT = 128
_SIGN_SEED = 0
_MIN_SCALE = 0.002
"""In mV. It keeps a flat recording's rounding errors from being amplified."""
_GRID_STEP = 0.001
"""In mV: the resolution of integers in µV, and of 6-decimal text in V."""
_FLOAT16_ERROR = 3e-4
"""The relative SD of the difference between two roundings of a sample to float16."""
_FLOAT32_ERROR = 1e-6
_MAX_FLOAT16_INTEGER = 2048


@dataclass(frozen=True, eq=False)
class Sketch:
    sums: Array
    """Per bucket, a sum of samples with random signs, each recording scaled to unit RMS."""
    log_scale: float
    """The mean logarithm of the recordings' scales."""
    is_on_grid: bool
    """Whether every sample is a multiple of `_GRID_STEP`."""
    energies: Array
    """Per bucket, the sum of the squared terms of `sums`."""
    grid_variance: float
    """The variance that rounding to `_GRID_STEP` adds to each of `sums`."""
    row_count: int

    def encode(self) -> str:
        values = np.array([*self.sums, self.log_scale, self.is_on_grid], "<f4")
        return base64.b64encode(values.tobytes()).decode()

    def matches(self, encoded: str) -> bool:
        """Return whether the `encoded` sketch differs from this one by no more than rounding."""
        try:
            values = np.frombuffer(base64.b64decode(encoded, validate=True), "<f4").astype(float)
        except ValueError:
            return False
        if len(values) != _BUCKET_COUNT + 2:
            return False
        sums, (log_scale, is_on_grid) = values[:-2], values[-2:]
        error = _FLOAT32_ERROR if is_on_grid and self.is_on_grid else _FLOAT16_ERROR
        variances = error**2 * self.energies + (_FLOAT32_ERROR * (1 + np.abs(sums))) ** 2
        if is_on_grid != self.is_on_grid:
            variances += self.grid_variance
        deviations = np.abs(sums - self.sums) / np.sqrt(variances)
        return bool(
            deviations.max() < 6
            and np.mean(deviations**2) < 2
            and abs(log_scale - self.log_scale) < 1e-4 + 1e-3 / np.sqrt(self.row_count)
        )


def compute_sketch(table: FeatureTable) -> Sketch:
    """Return the sketch of the recordings, which does not depend on their order or their leads'."""
    _, lead_count, sample_count = shape = table.ecg_set.shape
    size, leads = lead_count * sample_count, np.argsort(table.ecg_set.lead_names).tolist()
    sums, energies, log_scale, precision, is_on_grid = (
        np.zeros(size),
        np.zeros(size),
        0.0,
        0.0,
        True,
    )
    count_parities: set[float] = set()
    for chunk in iter_chunks(len(table), shape):
        values = table[chunk].read(leads).reshape(-1, size)
        values[~(np.abs(values) <= MAX_SAMPLE_MAGNITUDE)] = 0
        if is_on_grid:
            steps = values / np.float32(_GRID_STEP)
            counts = np.rint(steps)
            is_on_grid = bool((np.abs(steps - counts) <= 5e-7 * np.abs(steps)).all())
            large_counts = np.abs(counts[np.abs(counts) > _MAX_FLOAT16_INTEGER])
            count_parities.update(np.unique(large_counts % 2).tolist())
        scales = np.sqrt(np.vecdot(values, values, dtype=float) / size + _MIN_SCALE**2)
        values /= scales[:, None].astype(np.float32)
        sums += values.sum(axis=0, dtype=float)
        energies += np.square(values).sum(axis=0, dtype=float)
        log_scale += np.log(scales).sum() / len(table)
        precision += (scales**-2).sum()
    # Unlike the methods of a Generator, the raw stream is the same in every NumPy release.
    signs = 1 - 2.0 * (np.random.PCG64(_SIGN_SEED).random_raw(size) % 2)
    buckets = np.arange(size) % _BUCKET_COUNT
    return Sketch(
        np.bincount(buckets, signs * sums, _BUCKET_COUNT),
        log_scale,
        is_on_grid and count_parities != {0},  # float16 rounds large counts to even ones
        np.bincount(buckets, energies, _BUCKET_COUNT),
        _GRID_STEP**2 / 12 * precision * -(-size // _BUCKET_COUNT),
        len(table),
    )
