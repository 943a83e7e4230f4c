"""Blocks of recordings, and the features that are computed from them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns


@dataclass
class Block:
    """Finite float32 recordings, (recordings, leads, samples), sized to fit the CPU cache."""

    signals: Array
    fs: float
    leads: tuple[str, ...]
    memo: dict[object, Any] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Feature:
    """A measurement of each recording, which must not depend on the block's other recordings.

    `name` and `params` identify it in the store and the cache. A feature that runs its own
    threads or a device sets `manages_threads`, and gets its blocks one at a time. One that holds a
    waveform must not be `cached`, since the cache is outside the real set's access control. A large
    pass starts worker processes if a feature `holds_gil` for much of its time.
    """

    name: str
    compute: Callable[[Block], Columns] = field(compare=False)
    params: tuple[Hashable, ...] = ()
    manages_threads: bool = field(default=False, compare=False)
    cached: bool = field(default=True, compare=False)
    holds_gil: bool = field(default=False, compare=False)


def per_block[Value](function: Callable[[Block], Value]) -> Callable[[Block], Value]:
    """Memoize `function` on its block. Callers share the result and must not mutate it."""

    @wraps(function)
    def wrapper(block: Block) -> Value:
        if function not in block.memo:
            block.memo[function] = function(block)
        return block.memo[function]

    return wrapper


@per_block
def get_extremes(block: Block) -> tuple[Array, Array]:
    """Return each signal's minimum and maximum."""
    return block.signals.min(axis=-1), block.signals.max(axis=-1)


@per_block
def _remove_means(block: Block) -> tuple[Array, Array]:
    # Subtracting the first sample makes a constant signal center to exact zeros.
    buffer = block.signals - block.signals[..., :1]
    means = block.signals[..., 0] + buffer.mean(axis=-1)
    return means, np.subtract(block.signals, means[..., None], out=buffer)


def get_means(block: Block) -> Array:
    """Return each signal's mean, (recordings, leads)."""
    return _remove_means(block)[0]


def get_centered(block: Block) -> Array:
    return _remove_means(block)[1]


@per_block
def get_differences(block: Block) -> Array:
    return np.diff(block.signals)


@per_block
def get_fourier(block: Block) -> Array:
    """Return the real FFT of the centered signals, complex64."""
    from scipy.fft import rfft

    return rfft(get_centered(block), axis=-1)


@per_block
def get_power(block: Block) -> Array:
    """Return the squared magnitude of `get_fourier`."""
    return np.square(np.abs(get_fourier(block)))


def compute_rms(values: Array) -> Array:
    return np.sqrt(np.vecdot(values, values) / values.shape[-1])


def safe_divide(numerator: Array, denominator: Array, otherwise: float = 0.0) -> Array:
    """Return `numerator / denominator`, or `otherwise` where `denominator` is zero."""
    is_nonzero = denominator != 0
    return np.where(is_nonzero, numerator / np.where(is_nonzero, denominator, 1), otherwise)


def rectify(values: Array) -> Array:
    """Set negative `values` to 0 in place. NumPy vectorizes this only between two arrays."""
    return np.maximum(values, np.zeros(values.shape[1:], values.dtype), out=values)
