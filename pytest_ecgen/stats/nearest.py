"""Nearest neighbours within many subsets of one distance matrix."""

from collections.abc import Sequence

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.stats.resampling import make_membership_matrix

_PREFIX_PER_RANK = 8
_MIN_SHARED_QUERIES = 6
_CHUNK_SIZE = 200_000

type Query = tuple[Index, Index]
"""Rows of the matrix, and the columns to search for them."""


class NeighborIndex:
    """Answers queries from each row's nearest columns, and scans the rows that those do not settle.

    `query_count` and `max_rank` affect only the speed.
    """

    def __init__(self, distances: Array, query_count: int, max_rank: int = 0) -> None:
        width = _PREFIX_PER_RANK * (max_rank + 1)
        self.distances, self._prefix = distances, np.empty((len(distances), 0), np.intp)
        if query_count >= _MIN_SHARED_QUERIES and 4 * width < distances.shape[1]:
            chunks = np.array_split(distances, -(-distances.size // _CHUNK_SIZE))
            self._prefix = np.vstack(
                [_select_ranks(x.copy(), np.arange(width)) for x in chunks if len(x)]
            )
        self._prefix_distances = np.take_along_axis(distances, self._prefix, 1)

    def find_ranked(self, queries: Sequence[Query], ranks: Sequence[int]) -> list[Index]:
        """Return each query's columns at these ascending `ranks`, (rows, ranks).

        Rank 0 is the nearest, and a rank beyond the last column gives the last.
        """
        keys = [(rows.tobytes(), columns.tobytes()) for rows, columns in queries]
        distinct = dict(zip(keys, queries, strict=True))
        depths = self._find_depths([columns for _, columns in distinct.values()], ranks)
        prefix = np.column_stack([self._prefix, np.full(len(self._prefix), -1)])
        results = {}
        for index, (key, (rows, columns)) in enumerate(distinct.items()):
            results[key] = found = prefix[rows[:, None], depths[:, rows, index].T]
            if len(missing := np.flatnonzero(found[:, -1] < 0)):
                block = self._take_block(rows[missing], columns)
                found[missing] = columns[_select_ranks(block, np.minimum(ranks, len(columns) - 1))]
        return [results[key] for key in keys]

    def find_within(self, query: Query, radii: Array) -> tuple[Index, Index]:
        """Return the pairs at most a row's radius apart: indices into the rows, and columns."""
        rows, columns = query
        is_inside = self._prefix_distances[rows] <= radii[:, None]
        missing = np.flatnonzero(is_inside[:, -1:].all(axis=1))
        is_inside[missing] = False
        indices, depths = _find_true(is_inside)
        found = self._prefix[rows[indices], depths]
        is_kept = make_membership_matrix([columns], self.distances.shape[1])[0].take(found) > 0
        scanned = _find_true(self._take_block(rows[missing], columns) <= radii[missing, None])
        return (
            np.concatenate([indices[is_kept], missing[scanned[0]]]),
            np.concatenate([found[is_kept], columns[scanned[1]]]),
        )

    def _find_depths(self, column_sets: Sequence[Index], ranks: Sequence[int]) -> Array:
        """Return how far into each row's prefix the sets' members lie, (ranks, rows, sets)."""
        is_member = make_membership_matrix(column_sets, self.distances.shape[1]).T.astype(bool, "C")
        count_type = np.min_scalar_type(max(self._prefix.shape[1], ranks[-1]))
        member_counts = np.zeros((len(self._prefix), len(column_sets)), count_type)
        depths = np.zeros((len(ranks), *member_counts.shape), count_type)
        for columns in self._prefix.T:
            member_counts += is_member.take(columns, axis=0)
            depths += member_counts <= np.array(ranks, count_type)[:, None, None]
        return depths

    def _take_block(self, rows: Index, columns: Index) -> Array:
        """Return a copy, by the fastest of three ways to gather it."""
        if 8 * len(columns) < self.distances.shape[1]:
            return self.distances[rows[:, None], columns]
        if (np.diff(columns) == 1).all():
            return self.distances[rows, columns[0] : columns[-1] + 1]
        return self.distances[rows].take(columns, axis=1)


def _find_true(mask: Array) -> tuple[Index, Index]:
    """As `np.nonzero`, which is ten times as slow on a matrix."""
    return np.divmod(np.flatnonzero(mask), max(mask.shape[1], 1))


def _select_ranks(block: Array, ranks: Index) -> Index:
    """Return the columns of each row's smallest values at `ranks`. Overwrites `block`."""
    if ranks[-1] >= _PREFIX_PER_RANK:
        nearest = np.argpartition(block, ranks[-1], axis=1)[:, : ranks[-1] + 1]
        order = np.argsort(np.take_along_axis(block, nearest, 1), axis=1)
        return np.take_along_axis(nearest, order[:, ranks], 1)
    # A pass of argmin takes a sixteenth of the time of a partition.
    rows, columns = np.arange(len(block)), []
    for _ in range(ranks[-1] + 1):
        columns.append(block.argmin(axis=1))
        block[rows, columns[-1]] = np.inf
    return np.transpose(columns)[:, ranks]
