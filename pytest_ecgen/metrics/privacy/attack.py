"""A nearest-neighbor attack on training recordings, tested against the same on held-out ones."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.metrics.privacy.code_search import find_top_similarities
from pytest_ecgen.models.auroc import compute_auroc
from pytest_ecgen.stats.counts import compute_binomial_limit
from pytest_ecgen.stats.decision import CONFIDENCE_SDS

FALSE_POSITIVE_RATE = 0.01
MIN_TARGET_COUNT, MIN_CONTROL_COUNT, MAX_CONTROL_COUNT = 4, 20, 4000
# What an honest generator may reach: a constant, and a slope on the shift between the real sets.
_AUROC_ALLOWANCE = (0.52, 0.6)
_RISK_RATIO_ALLOWANCE = (1.5, 12.0)
_SD_INFLATION = 1.15
"""Scores share their neighbors, so their AUROC varies more than that of independent ones."""
_MAX_TARGET_COUNT, _MAX_SHIFT_SAMPLE = 8000, 2000
_MIN_DISTANCE = 1e-4


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def format(self, spec: str) -> str:
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"

    def to_fields(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


class Points(NamedTuple):
    """Unit vectors, and an id that the recordings of one patient share."""

    vectors: Array
    groups: Index

    def take(self, indices: Index) -> Points:
        return Points(self.vectors[indices], self.groups[indices])

    def sample(self, count: int, rng: np.random.Generator) -> Points:
        return self.take(rng.permutation(len(self.groups))[:count])

    def find_distances(self, others: Points | Array) -> Array:
        """Return each point's cosine distance to the nearest of `others` outside its group."""
        if isinstance(others, Points):
            top = find_top_similarities(
                self.vectors, others.vectors, 1, (self.groups, others.groups)
            )
        else:
            top = find_top_similarities(self.vectors, others, 1)
        return np.maximum(1 - top[0][:, 0], _MIN_DISTANCE)


def estimate_share(count: float, size: float) -> Estimate:
    """Return `count` over `size` with its Clopper-Pearson interval."""
    from scipy.special import betaincinv

    low = betaincinv(count, size - count + 1, 0.025) if count > 0 else 0
    high = betaincinv(count + 1, size - count, 0.975) if count < size else 1
    return Estimate(count / size, float(low), float(high))


def compute_nearer_share(points: Points, first: Points, second: Points) -> float:
    """Return the share of `points` nearer to `first` than to `second`, with ties as half."""
    return (
        float(np.sign(points.find_distances(second) - points.find_distances(first)).mean() + 1) / 2
    )


@dataclass(frozen=True)
class Attack:
    """The scores of targets, which the generator could leak, and of controls, which it cannot."""

    target_scores: Array
    control_scores: Array
    independent_counts: tuple[int, int]
    """The patients among each."""
    own_shares: tuple[float, float]
    """The share of each that is nearer to its own set than to the other; 0.5 if alike."""

    @classmethod
    def run(
        cls, targets: Points, controls: Points, train: Points, synth: Array, seed: int
    ) -> Attack:
        """Score how much nearer the synthetic set is than as many other patients' recordings.

        For a generator that draws new patients the score is symmetric about 0, wherever the
        recording lies. A raw distance would read any difference between the sets as a leak.
        """
        rng = np.random.default_rng(seed)
        reference = train.sample(max(len(synth), 2), rng)
        targets = targets.sample(_MAX_TARGET_COUNT, rng)
        target_scores, control_scores = (
            np.log(points.find_distances(reference) / points.find_distances(synth))
            for points in (targets, controls)
        )
        size = min(len(targets.groups), len(controls.groups), _MAX_SHIFT_SAMPLE)
        first, second = targets.sample(size, rng), controls.sample(size, rng)
        return cls(
            target_scores,
            control_scores,
            (len(np.unique(targets.groups)), len(np.unique(controls.groups))),
            (
                compute_nearer_share(first, first, second),
                compute_nearer_share(second, second, first),
            ),
        )

    @property
    def shift(self) -> float:
        """How well the nearest neighbor tells targets from controls, from 0 to 0.5."""
        return max(sum(self.own_shares) / 2 - 0.5, 0)

    @property
    def null_auroc_sd(self) -> float:
        targets, controls = self.independent_counts
        return _SD_INFLATION * math.sqrt((targets + controls + 1) / (12 * targets * controls))

    def estimate_auroc(self) -> Estimate:
        """Return the AUROC with the interval of Hanley and McNeil (1982)."""
        scores = np.concatenate([self.target_scores, self.control_scores])
        area = compute_auroc(scores, np.arange(len(scores)) < len(self.target_scores))
        targets, controls = self.independent_counts
        variance = area * (1 - area) + (targets - 1) * (area / (2 - area) - area**2)
        variance += (controls - 1) * (2 * area**2 / (1 + area) - area**2)
        radius = CONFIDENCE_SDS * math.sqrt(max(variance, 0) / (targets * controls))
        return Estimate(area, max(area - radius, 0), min(area + radius, 1))

    def compute_auroc_limit(self, alpha: float) -> float:
        from scipy.special import ndtri

        constant, slope = _AUROC_ALLOWANCE
        return constant + slope * self.shift - float(ndtri(alpha)) * self.null_auroc_sd

    @property
    def false_positive_count(self) -> int:
        """The rank of the control whose score is the threshold."""
        return math.ceil(FALSE_POSITIVE_RATE * len(self.control_scores))

    def count_positives(self, rank: int) -> float:
        """Return the patients' worth of targets above the control of this `rank`."""
        threshold = np.sort(self.control_scores)[-min(max(rank, 1), len(self.control_scores))]
        return float((self.target_scores > threshold).mean()) * self.independent_counts[0]

    def estimate_true_positive_rate(self) -> Estimate:
        """Return the rate, with an interval that includes the error of the threshold."""
        rank = self.false_positive_count
        radius = round(CONFIDENCE_SDS * math.sqrt(rank))
        value, strict, lenient = (
            estimate_share(self.count_positives(rank + offset), self.independent_counts[0])
            for offset in (0, -radius, radius)
        )
        return Estimate(value.value, strict.low, lenient.high)

    def compute_true_positive_limit(self, alpha: float) -> float:
        """Return the largest rate that does not significantly exceed the allowed risk ratio."""
        constant, slope = _RISK_RATIO_ALLOWANCE
        targets, controls = self.independent_counts
        false_count = math.ceil(self.false_positive_count * controls / len(self.control_scores))
        exposure = (constant + slope * self.shift) * targets
        share = exposure / (exposure + controls)

        def is_significant(count: int) -> bool:
            return count > compute_binomial_limit(count + false_count, share, alpha)

        return (bisect_left(range(targets + 1), True, key=is_significant) - 1) / targets
