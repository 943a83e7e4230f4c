"""A two-sample permutation test on the largest of many standardised effects."""

from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.metrics.realism.column_table import ColumnTable, center_columns
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.decision import REALISM_ALPHA, REALISM_PERMUTATION_COUNT

_CHUNK_COLUMNS = 96
# Equal splits must give equal effects, whatever order their sums were taken in.
_ROUNDING_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Effects:
    """Synthetic minus real, in within-set SDs: each column's `shift` and change of `spread`.

    `null_maxima` holds each permutation's largest effect, and `bound` is their critical value.
    """

    shift: Array
    spread: Array
    null_maxima: Array
    bound: float

    @property
    def sizes(self) -> Array:
        return np.maximum(np.abs(self.shift), np.abs(self.spread))


def _standardize_views(table: ColumnTable) -> Array:
    """Return the columns' ranks, values and squared ranks, each centered and of unit norm."""
    # Ranks saturate once the sets are apart, which few recordings often are by chance.
    ranks = table.compute_normal_scores()
    scores = center_columns(np.hstack([ranks, table.scale_robustly(table.values), ranks**2]))
    norms = np.sqrt(np.einsum("ij,ij->j", scores, scores))
    scores *= safe_divide(np.ones_like(norms), np.where(norms > 1e-2, norms, 0))
    return scores


def run_permutation_test(table: ColumnTable, rng: np.random.Generator) -> Effects:
    """Test every column. The scales come from the pooled sets, which makes the test exact."""
    count = len(table.values)
    is_synth = np.arange(count) >= table.real_count
    balance = is_synth.mean() * (1 - is_synth.mean())
    contrast = ((is_synth - is_synth.mean()) / np.sqrt(count * balance)).astype(np.float32)

    def to_effect_size(correlation: Array) -> Array:
        return correlation / np.sqrt(balance * np.maximum(1 - np.square(correlation), 1e-4))

    permutations = rng.permuted(np.tile(contrast, (REALISM_PERMUTATION_COUNT, 1)), axis=1)

    def correlate_chunk(start: int) -> tuple[Array, Array]:
        scores = _standardize_views(table.select(indices=columns[start : start + _CHUNK_COLUMNS]))
        return contrast @ scores, np.abs(permutations @ scores).max(axis=1)

    columns = np.arange(len(table.columns))
    correlations, maxima = zip(
        *map_in_threads(correlate_chunk, range(0, len(columns), _CHUNK_COLUMNS)), strict=True
    )
    null_maxima = np.max(maxima, axis=0)
    bound = (
        np.sort(null_maxima)[-round(REALISM_ALPHA * (REALISM_PERMUTATION_COUNT + 1))]
        + _ROUNDING_TOLERANCE
    )
    by_rank, by_value, spread = to_effect_size(np.hstack([x.reshape(3, -1) for x in correlations]))
    shift = np.where(np.abs(by_value) > np.abs(by_rank), by_value, by_rank)
    return Effects(shift, spread, to_effect_size(null_maxima), float(to_effect_size(bound)))
