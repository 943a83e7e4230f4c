"""Index sets for floors and noise: splits of the real set, and subsamples of one side."""

from collections.abc import Hashable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array, Index


class Split(NamedTuple):
    """Two disjoint sets of positions in a comparison. For a floor, both hold real recordings."""

    real_indices: Index
    candidate_indices: Index


def draw_splits(group_ids: Index, candidate_size: int, count: int, seed: int) -> list[Split]:
    """Return `count` random splits of all positions that keep each group on one side."""
    _, group_indices, group_sizes = np.unique(group_ids, return_inverse=True, return_counts=True)
    rng = np.random.default_rng([seed, 1])
    splits = []
    for _ in range(count):
        is_candidate, capacity = np.zeros(len(group_sizes), bool), candidate_size
        pending = rng.permutation(len(group_sizes))
        while len(pending := pending[group_sizes[pending] <= capacity]):
            fit_count = np.searchsorted(np.cumsum(group_sizes[pending]), capacity, "right")
            is_candidate[pending[:fit_count]] = True
            capacity -= int(group_sizes[pending[:fit_count]].sum())
            pending = pending[fit_count:]
        mask = is_candidate[group_indices]
        splits.append(Split(np.flatnonzero(~mask), np.flatnonzero(mask)))
    return splits


def draw_subsamples(split: Split, count: int, seed: int, is_paired: bool = False) -> list[Split]:
    """Return `count` half-size subsets of the candidate side; of both sides if `is_paired`."""
    rng = np.random.default_rng([seed, 2])
    real, candidate = split
    size = len(candidate)
    subsets = [np.sort(rng.permutation(size)[: max(size // 2, 2)]) for _ in range(count)]
    return [Split(real[subset] if is_paired else real, candidate[subset]) for subset in subsets]


def find_used_positions(splits: Sequence[Split]) -> Index:
    """Return the positions that are on a side of any of `splits`, ascending."""
    return np.flatnonzero(np.bincount(np.concatenate([side for split in splits for side in split])))


def compact_splits(splits: Sequence[Split]) -> tuple[Index, list[Split]]:
    """Return `find_used_positions`, and the splits as indices into them."""
    used = find_used_positions(splits)
    return used, [Split(*map(used.searchsorted, split)) for split in splits]


def group_by_population(splits: Sequence[Split], real_count: int) -> list[list[Split]]:
    """Return the runs of splits whose candidates are all real or all synthetic.

    Scoring each run apart keeps a score bit-identical with and without its floor.
    """
    runs = groupby(splits, key=lambda split: split.candidate_indices[0] < real_count)
    return [list(run) for _, run in runs]


def make_splits_key(splits: Sequence[Split]) -> Hashable:
    """Return a cache key that is equal for equal splits."""
    return tuple((real.tobytes(), candidate.tobytes()) for real, candidate in splits)


def make_membership_matrix(index_sets: Sequence[Index], size: int) -> Array:
    """Return (sets, size) with 1 at each set's positions, so that sums over sets are a product."""
    matrix = np.zeros((len(index_sets), size), np.float32)
    for row, indices in zip(matrix, index_sets, strict=True):
        row[indices] = 1
    return matrix
