"""The classifier two-sample test."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.columns.column import ALL_LEADS
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.metrics.realism.column_table import ColumnTable, get_missing_columns_reason
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.resampling import Split

_FOLD_COUNT = 4
_RIDGE = 0.02
_LEAD_GROUPS = ("R amplitude", "T amplitude")


@dataclass(kw_only=True)
class C2STMetric(FeatureMetric):
    """Balanced, cross-validated accuracy of a ridge classifier on the main feature columns."""

    name = "c2st"
    description = (
        "How accurately a classifier tells synthetic recordings from real ones; 0.5 is chance."
    )
    reference = "Lopez-Paz and Oquab 2017"
    min_size = 2 * _FOLD_COUNT
    tolerance = 0.02
    split_count = 24
    subsample_count = 16
    features = (COLUMNS_FEATURE,)

    n_subsample: int | None = 2000

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return get_missing_columns_reason(real)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        table = ColumnTable.from_comparison(comparison)
        is_main = [
            (column.location in ("", ALL_LEADS) and not column.detail)
            or column.group in _LEAD_GROUPS
            for column in table.columns
        ]
        deviations = table.select(indices=np.flatnonzero(is_main)).deviations
        # The magnitudes let a linear classifier detect a difference in variance.
        points = deviations.reshape(len(comparison), -1)
        ranks = np.random.default_rng(self.seed).permutation(len(comparison))

        def score(split: Split) -> MetricResult:
            real, synth = (points[side[np.argsort(ranks[side])]] for side in split)
            return self.result(_compute_accuracy(real, synth))

        return map_in_threads(score, splits)


def _compute_accuracy(real: Array, synth: Array) -> float:
    """Return the cross-validated balanced accuracy of Fisher's discriminant with a ridge."""
    from scipy.linalg import cho_factor, cho_solve

    center = (real.mean(axis=0) + synth.mean(axis=0)) / 2
    folds = [
        (real[index::_FOLD_COUNT] - center, synth[index::_FOLD_COUNT] - center)
        for index in range(_FOLD_COUNT)
    ]
    grams = np.array(
        [real_fold.T @ real_fold + synth_fold.T @ synth_fold for real_fold, synth_fold in folds]
    )
    sums = np.array([[side.sum(axis=0) for side in fold] for fold in folds])
    counts = np.array([[len(side) for side in fold] for fold in folds], np.float32)
    gram, correct_counts = grams.sum(axis=0), np.zeros(2)
    for index, (real_fold, synth_fold) in enumerate(folds):
        sizes = counts.sum(axis=0) - counts[index]
        means = (sums.sum(axis=0) - sums[index]) / sizes[:, None]
        within = (gram - grams[index] - means.T * sizes @ means) / sizes.sum()
        ridge = _RIDGE + within.trace() / sizes.sum()
        within[np.diag_indices_from(within)] += ridge
        weights = cho_solve(cho_factor(within, check_finite=False), means[1] - means[0])
        threshold = means.mean(axis=0) @ weights
        correct_counts += (
            (real_fold @ weights <= threshold).sum(),
            (synth_fold @ weights > threshold).sum(),
        )
    return float((correct_counts / counts.sum(axis=0)).mean())
