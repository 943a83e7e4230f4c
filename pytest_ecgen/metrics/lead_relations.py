"""Consistency between the leads of a synthetic recording."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pytest_ecgen.features.lead_derivation import get_derivable_leads
from pytest_ecgen.features.lead_relations import CORRELATION, LIMB_RESIDUAL
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.stats.resampling import Split


@dataclass(kw_only=True)
class EinthovenMetric(FeatureMetric):
    """Mean relative residual of III, aVR, aVL and aVF against what leads I and II imply."""

    name = "einthoven"
    description = "How far the limb leads break Einthoven's and Goldberger's identities."
    is_average = True
    min_size = 1
    tolerance = 0.01  # a few µV on a typical lead: the recorder's own rounding
    features = (LIMB_RESIDUAL,)

    n_subsample: int | None = 2000

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        if get_derivable_leads(real.ecg_set.lead_names):
            return None
        return "needs leads I and II and another limb lead in both sets"

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        residual = comparison.get_feature(LIMB_RESIDUAL)["residual"]
        leads = get_derivable_leads(comparison.leads)
        means = (residual[split.candidate_indices].mean(axis=0) for split in splits)
        return [self.result(per_lead=dict(zip(leads, mean, strict=True))) for mean in means]


@dataclass(kw_only=True)
class LeadCorrelationMetric(FeatureMetric):
    """Mean absolute difference between the sets' mean lead-correlation matrices."""

    name = "lead_correlation"
    description = "Whether the leads move together as they do in real recordings."
    min_size = 1
    tolerance = 0.005
    features = (CORRELATION,)

    n_subsample: int | None = 2000

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return None if real.ecg_set.shape[1] > 1 else "needs two or more leads"

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        pairs = comparison.get_feature(CORRELATION)["pairs"]
        names = list(combinations(comparison.leads, 2))
        results = []
        for split in splits:
            real, synth = (pairs[side].mean(axis=0) for side in split)
            differences = np.abs(synth - real)
            worst = int(differences.argmax())
            finding = f"{' with '.join(names[worst])}: r {synth[worst]:.2f}, real {real[worst]:.2f}"
            results.append(self.result(differences.mean(), findings=[finding]))
        return results
