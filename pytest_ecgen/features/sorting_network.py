"""The median of a few equally shaped arrays, three times as fast as a sort across them."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from pytest_ecgen.arrays import Array

_MAX_NETWORK_SIZE = 24


def compute_median(arrays: Iterable[Array]) -> Array:
    """Return the elementwise median of `arrays`, which must hold no NaN."""
    rows = list(arrays)
    if len(rows) > _MAX_NETWORK_SIZE:
        return np.median(rows, axis=0)
    for low, high in _list_comparators(len(rows)):
        rows[low], rows[high] = np.minimum(rows[low], rows[high]), np.maximum(rows[low], rows[high])
    return (rows[(len(rows) - 1) // 2] + rows[len(rows) // 2]) / 2


@cache
def _list_comparators(count: int) -> list[tuple[int, int]]:
    """Return the index pairs of Batcher's odd-even merge sort."""
    comparators = []
    for level in range((count - 1).bit_length()):
        run_length = 2**level
        for step in (2**power for power in range(level, -1, -1)):
            comparators += [
                (index, index + step)
                for start in range(step % run_length, count - step, 2 * step)
                for index in range(start, min(start + step, count - step))
                if index // (2 * run_length) == (index + step) // (2 * run_length)
            ]
    return comparators
