"""The overall distance from real: the mean of the groups' gaps, less what sampling adds to them."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.metrics.check import Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.column_table import sample_independent_rows
from pytest_ecgen.stats import decision

OVERALL_KEY = "overall distance"
"""Its entry among a baseline's groups: [distance, SD, best distance]."""
_SUBSAMPLE_COUNT = 96


def compute_overall_distance(squared_gaps: Any, sampling_variances: Any) -> Any:
    """Return the distance in real IQRs. The last axis of both arrays runs over the groups.

    The root keeps its sign, so that real data averages 0 at every sample size.
    """
    excess = np.subtract(squared_gaps, sampling_variances)
    return (np.sign(excess) * np.sqrt(np.abs(excess))).mean(axis=-1)


def _draw_sampling_errors(rows: Array, size: int, rng: np.random.Generator) -> Array:
    """Draw errors of the mean of `size` rows, estimated from half-size subsamples."""
    count, half = len(rows), len(rows) // 2
    membership = rng.permuted(np.tile(np.arange(count) < half, (_SUBSAMPLE_COUNT, 1)), axis=1)
    weights = (membership / half - 1 / count) * math.sqrt(half * count / (count - half) / size)
    return np.tensordot(weights.astype(np.float32), rows, 1)


@dataclass(frozen=True)
class SampledShifts:
    """Each column's squared shift from real, averaged over its level and its spread.

    The draws, (draws, columns), add the error of a sample of the synthetic size from either set.
    The variances are those of each set's means.
    """

    squares: Array
    synth_draws: Array
    real_draws: Array
    variances: Array
    real_variances: Array
    size_ratio: float

    @classmethod
    def measure(cls, real: Array, synth: Array, rng: np.random.Generator) -> SampledShifts:
        """Both sets are (recordings, 2, columns) deviations."""
        shift = synth.mean(axis=0) - real.mean(axis=0)
        synth_draws, real_draws = (
            np.square(shift + _draw_sampling_errors(side, len(synth), rng)).mean(axis=1)
            for side in (synth, real)
        )
        variances, real_variances = (
            side.var(axis=0, ddof=1).mean(axis=0) / len(side) for side in (synth, real)
        )
        squares, size_ratio = np.square(shift).mean(axis=0), len(synth) / len(real)
        return cls(squares, synth_draws, real_draws, variances, real_variances, size_ratio)

    def estimate_distance(self, groups: Collection[list[int]]) -> dict[str, float]:
        """Return the overall distance, its SD, and the SD that real recordings would give it."""

        def get_distances(squares: Array, variances: Array) -> Array:
            return compute_overall_distance(
                *(_average_groups(x, groups) for x in (squares, variances))
            )

        # A resampled shift has the sampling variance twice: its own, and that of the shift.
        variances = self.variances + self.real_variances
        synth_sd = get_distances(self.synth_draws, variances + self.variances).std()
        real_variances = variances + self.real_variances / self.size_ratio
        real_sd = float(get_distances(self.real_draws, real_variances).std())
        return {
            "distance": float(get_distances(self.squares, variances)),
            "distance_sd": math.sqrt(synth_sd**2 + real_sd**2 * self.size_ratio),
            "distance_real_sd": real_sd,
        }


def measure_overall_distance(comparison: Comparison, seed: int) -> float:
    """Return the distance that `realism` reports, without its tests."""
    table, _ = sample_independent_rows(comparison, seed)
    real, synth = np.split(table.deviations, [table.real_count])
    shifts = SampledShifts.measure(real, synth, np.random.default_rng(seed))
    return shifts.estimate_distance(table.groups.values())["distance"]


def _average_groups(values: Array, groups: Collection[list[int]]) -> Array:
    return np.stack([values[..., indices].mean(axis=-1) for indices in groups], axis=-1)


def get_accepted_distance(
    extra: Mapping[str, Any], accepted: Groups, size_ratio: float
) -> list[float]:
    """Return the accepted [distance, SD, best]. Format 1 has only the gaps to derive them from."""
    if OVERALL_KEY in accepted:
        return accepted[OVERALL_KEY]
    gaps = {name: gap for name, gap in extra["gaps"].items() if name in accepted}
    variances = [gap["sampling"] * size_ratio + gap["real_sampling"] for gap in gaps.values()]
    distance = float(compute_overall_distance([accepted[x][0] ** 2 for x in gaps], variances))
    return [distance, extra["distance_real_sd"] * math.sqrt(size_ratio), distance]


def get_distance_limits(accepted: list[float], size: int, size_ratio: float) -> tuple[float, float]:
    """Return the smallest significant change of the distance, and the smallest material one."""
    distance, sd, _ = accepted
    step = decision.compute_distance_step(sd, size_ratio, size)
    return step, max(step, decision.MATERIAL_OVERALL_SHARE * distance)
