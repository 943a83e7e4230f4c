"""Confidence intervals from complementary halves of both sides of a split.

The mean of a random half deviates from the whole's as the whole's does from the population's. A
bootstrap would repeat recordings, which distorts the neighbour metrics.
"""

import math
from collections.abc import Sequence

import numpy as np

from pytest_ecgen.arrays import Index
from pytest_ecgen.stats.decision import MAX_SKEW_ALLOWANCE, compute_sd
from pytest_ecgen.stats.resampling import Split, draw_splits

HALVING_COUNT = 16
MIN_HALF_SIZE = 8


def draw_halves(split: Split, group_ids: Index, seed: int, is_paired: bool = False) -> list[Split]:
    """Return `HALVING_COUNT` pairs of halves that keep groups whole; none for too small a side."""

    def halve(side: Index, seed: int) -> list[Index]:
        halvings = draw_splits(group_ids[side], len(side) // 2, HALVING_COUNT, seed)
        return [half for halving in halvings for half in halving]

    real, candidates = split
    real_halves = halve(real, seed + 1)
    candidate_halves = real_halves if is_paired else halve(candidates, seed + 2)
    if min(map(len, real_halves + candidate_halves)) < MIN_HALF_SIZE:
        return []
    return [
        Split(real[x], candidates[y]) for x, y in zip(real_halves, candidate_halves, strict=True)
    ]


def compute_interval_radius(
    half_scores: Sequence[float], split_scores: Sequence[float] = ()
) -> float:
    """Return the half-width of a score's 95% interval; NaN if most halves have no score.

    For a floor, `split_scores` are those that it averages. The halves are of one split, and miss
    what an extreme recording does to the score from the other side.
    """
    from scipy.special import stdtrit

    if np.isfinite(half_scores).sum() <= HALVING_COUNT:
        return math.nan
    # A half and its complement mirror each other, so each pair is one degree of freedom.
    critical_value = float(stdtrit(HALVING_COUNT, 0.975))
    return critical_value * max(compute_sd(half_scores), compute_sd(split_scores))


def compute_interval(
    score: float, radius: float, bounds: tuple[float, float]
) -> tuple[float, float]:
    """Return the interval around `score`, within the `bounds` of the metric's range.

    A score's variance grows with its distance from a bound, so a score that is too near one by
    chance also has too small a `radius`. As in Wilson's interval, the end that points away from a
    bound uses the variance at that end.
    """

    def compute_width(bound_distance: float) -> float:
        skew = radius / (2 * bound_distance) if bound_distance > 0 else math.inf
        return radius * (1 + min(skew, MAX_SKEW_ALLOWANCE))

    low, high = bounds
    ends = score - compute_width(high - score), score + compute_width(score - low)
    return tuple(np.clip(ends, low, high).tolist())
