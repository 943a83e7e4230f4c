"""Nearest-neighbour statistics for many splits from one distance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.stats.distances import compute_squared_distances
from pytest_ecgen.stats.nearest import NeighborIndex
from pytest_ecgen.stats.resampling import Split, compact_splits


@dataclass(frozen=True)
class Neighborhood:
    """The overlap of the k-nearest-neighbour balls of a split's two sides."""

    precision: float
    recall: float
    density: float
    """NaN unless it was requested."""
    coverage: float
    nearest_distance: float
    """The mean distance from a real point to its nearest candidate."""
    authenticity: float


def compute_neighborhoods(
    points: Array, splits: Sequence[Split], k: int, with_density: bool = False
) -> list[Neighborhood]:
    used, splits = compact_splits(splits)
    search = _Search(points[used], splits, k)
    real_sides, candidate_sides = zip(*splits, strict=True)
    # Rank 0 is the point itself.
    within_real = search.find_distances(real_sides, real_sides, (1, k))
    within_candidates = search.find_distances(candidate_sides, candidate_sides, (k,))
    to_candidates = search.find_distances(real_sides, candidate_sides, (0,))
    to_reals = search.find_distances(candidate_sides, real_sides, (0,))
    neighborhoods = []
    for index, (real, candidates) in enumerate(splits):
        spacings, radii = within_real[index].T
        balls, inside = search.find_within(real, candidates, radii)
        _, recalled = search.find_within(candidates, real, within_candidates[index][:, 0])
        density = np.nan
        if with_density:
            # Tied distances put more than k neighbours into a ball.
            counts = np.bincount(search.find_within(real, real, radii)[0]) - 1
            density = (1 / counts.clip(k))[balls].sum() / len(candidates)
        neighborhoods.append(
            Neighborhood(
                precision=_count_distinct(inside) / len(candidates),
                recall=_count_distinct(recalled) / len(real),
                density=float(density),
                coverage=_count_distinct(balls) / len(real),
                nearest_distance=float(np.sqrt(to_candidates[index]).mean(dtype=np.float64)),
                authenticity=float(
                    (np.sqrt(to_reals[index]) > np.median(np.sqrt(spacings))).mean()
                ),
            )
        )
    return neighborhoods


class _Search:
    """Indexes real and synthetic targets apart, since one kind may be nearer throughout."""

    def __init__(self, points: Array, splits: Sequence[Split], k: int) -> None:
        real_count = 1 + max(int(split.real_indices.max()) for split in splits)
        if any(side.min() < real_count <= side.max() for _, side in splits):
            real_count = len(points)  # those candidates are real too
        self._starts = 0, real_count
        self._indexes = [
            NeighborIndex(compute_squared_distances(points, targets), len(splits), k)
            for targets in np.split(points, [real_count])
        ]

    def _locate(self, targets: Index) -> tuple[NeighborIndex, Index]:
        kind = int(targets[0] >= self._starts[1])
        return self._indexes[kind], targets - self._starts[kind]

    def find_distances(
        self, sources: Sequence[Index], targets: Sequence[Index], ranks: Sequence[int]
    ) -> list[Array]:
        """Return for each pair of sides the squared distances at `ranks`, (sources, ranks)."""
        results = []
        pairs = zip(sources, map(self._locate, targets), strict=True)
        for index, group in groupby(pairs, key=lambda pair: pair[1][0]):
            queries = [(rows, columns) for rows, (_, columns) in group]
            for (rows, _), found in zip(queries, index.find_ranked(queries, ranks), strict=True):
                results.append(index.distances[rows[:, None], found])
        return results

    def find_within(self, sources: Index, targets: Index, radii: Array) -> tuple[Index, Index]:
        index, columns = self._locate(targets)
        return index.find_within((sources, columns), radii)


def _count_distinct(indices: Index) -> int:
    return int(np.count_nonzero(np.bincount(indices)))


def require_neighbors(split: Split, k: int) -> None:
    if min(len(split.real_indices), len(split.candidate_indices)) <= k:
        raise CannotMeasureError(f"k={k} needs at least {k + 1} recordings on each side")
