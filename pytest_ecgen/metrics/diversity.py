"""Mean pairwise distances within the synthetic set, which should match the real set's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.label_names import find_column, get_class_columns
from pytest_ecgen.data.labels import get_class_masks
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.metrics.matching import compute_pairwise_mse, read_centered_lead
from pytest_ecgen.options import spell_option
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.resampling import Split, find_used_positions


def get_amplitudes(comparison: Comparison) -> Array:
    """Return each recording's SD over its leads."""
    return comparison.get_feature(DESCRIPTORS)["variance"].mean(axis=1) ** 0.5


@dataclass(kw_only=True)
class DiversityMetric(FeatureMetric):
    """Mean pairwise distance of flattened recordings, by any SciPy distance."""

    name = "diversity"
    description = "The mean distance between two synthetic recordings; low means collapse."
    direction = "close"
    is_average = True
    features = (DESCRIPTORS,)

    distance: str = "euclidean"
    n_subsample: int | None = 250

    def get_unbounded_values(self, comparison: Comparison) -> Array:
        return get_amplitudes(comparison)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        used = find_used_positions(splits)
        return [
            self.result(
                self.compute_mean_distance(comparison, used, split.candidate_indices),
                extra={"real": self.compute_mean_distance(comparison, used, split.real_indices)},
                reason=f"the {self.distance} distance is undefined for some recordings",
            )
            for split in splits
        ]

    def compute_mean_distance(self, comparison: Comparison, used: Index, indices: Index) -> float:
        """Return the mean distance among `indices`, which are all real or all synthetic.

        Calls with the same `used` positions share one matrix for each set.
        """
        side = used[(used < len(comparison.real)) == (indices[0] < len(comparison.real))]
        matrix = comparison.memoize(
            ("pairwise", self.distance, side.tobytes()),
            lambda: self._compute_distance_matrix(comparison, side),
        )
        rows = side.searchsorted(indices)
        within = matrix[rows].take(rows, axis=1)
        return float(within.sum(dtype=np.float64)) / (len(indices) * (len(indices) - 1))

    def _compute_distance_matrix(self, comparison: Comparison, side: Index) -> Array:
        if self.distance == "euclidean":

            def compute_lead_mse(lead: int) -> Array:
                signals = read_centered_lead(comparison, side, lead)
                return compute_pairwise_mse(comparison, lead, side, side, signals @ signals.T)

            lead_mse = map_in_threads(compute_lead_mse, range(len(comparison.leads)))
            squared = np.sum(lead_mse, axis=0) * comparison.samples
            np.fill_diagonal(squared, 0)
            return np.sqrt(squared.clip(0))

        from scipy.spatial.distance import pdist, squareform

        try:
            return squareform(pdist(comparison.read(side).reshape(len(side), -1), self.distance))
        except ValueError as error:
            raise EcgenError(f"{self.name}: distance={self.distance!r}: {error}") from None


@dataclass(kw_only=True)
class ClassDiversityMetric(DiversityMetric):
    """The mean of `diversity` within each class that has two or more recordings."""

    name = "class_diversity"
    description = "The mean distance between two synthetic recordings of one class."

    columns: Sequence[str] | None = None

    def get_label_columns(
        self, real_labels: Sequence[str], synth_labels: Sequence[str]
    ) -> list[str]:
        requested = [find_column(real_labels, name) or name for name in self.columns or ()]
        columns = requested or get_class_columns(real_labels)
        return sorted(set(columns) & set(real_labels) & set(synth_labels))

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        classes = get_class_masks(real.labels, self.columns)
        if real.labels and not any(members.sum() > 1 for members in classes.values()):
            return "needs a class with two or more real recordings"
        return None

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        class_columns = [
            set(get_class_columns(list(side.labels))) for side in comparison.sides if side.labels
        ]
        columns = self.columns or sorted(set.intersection(*class_columns or [set()]))
        classes: dict[str, Array] = {}
        for side, indices in zip(comparison.sides, comparison.full_split, strict=False):
            targets = get_class_masks(side.labels, columns) if side.labels and columns else {}
            for name, members in targets.items():
                classes.setdefault(name, np.zeros(len(comparison), bool))[indices] = members
        if not classes:
            raise CannotMeasureError(f"needs class labels; give them with {spell_option('labels')}")
        results, used = [], find_used_positions(splits)
        for _, candidates in splits:
            per_class = {
                name: self.compute_mean_distance(comparison, used, candidates[members[candidates]])
                for name, members in classes.items()
                if members[candidates].sum() > 1
            }
            score = np.mean(list(per_class.values())) if per_class else np.nan
            reason = "no class has two or more labelled recordings"
            results.append(self.result(float(score), extra={"per_class": per_class}, reason=reason))
        return results
