"""Whether another recording of a training patient can be linked to the synthetic set."""

import math
from collections.abc import Sequence

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import UnsupportedError
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.patient_embedding import PATIENT_EMBEDDING
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.attack import (
    MIN_TARGET_COUNT,
    Attack,
    Estimate,
    Points,
)
from pytest_ecgen.metrics.privacy.held_out_check import NO_POWER_FINDING, Cohorts, HeldOutCheck
from pytest_ecgen.metrics.privacy.tables import (
    get_patient_names,
    get_untruncated,
    list_linking_features,
)
from pytest_ecgen.options import spell_option
from pytest_ecgen.stats.decision import REIDENTIFICATION_ALPHA
from pytest_ecgen.stats.resampling import Split


class ReidentificationMetric(HeldOutCheck):
    """The risk that a patient's other recording is linked: training over held-out patients."""

    name = "reidentification"
    description = (
        "How many times likelier another recording of a training patient is linked to a "
        "synthetic one than a held-out patient's is."
    )

    def list_features_for(self, comparison: Comparison) -> Sequence[Feature]:
        return list_linking_features(comparison)

    def select_cohorts(self, comparison: Comparison) -> Cohorts:
        cohorts = super().select_cohorts(comparison)
        if not (get_patient_names(cohorts.train) != "").any():
            raise UnsupportedError(
                "needs a patient_id label column for the training set: pass it with "
                f"{spell_option('labels', ..., 'train')}"
            )
        if (count := len(_select_probes(cohorts)[0])) < MIN_TARGET_COUNT:
            raise UnsupportedError(
                f"needs {MIN_TARGET_COUNT} training patients with a second recording, and there "
                f"are {count}: add such recordings, with their patient_id, to "
                f"{spell_option('real', ...)}"
            )
        return cohorts

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        cohorts = self.select_cohorts(comparison)
        train = Points(_get_vectors(cohorts.train), get_group_ids(cohorts.train))
        known = [_get_vectors(cohorts.related)] if len(cohorts.related) else []
        indices, training_indices = _select_probes(cohorts)
        probes = Points(np.vstack([*known, train.vectors])[indices], train.groups[training_indices])
        groups, first = np.unique(cohorts.get_held_out_groups(), return_index=True)
        controls = Points(_get_vectors(cohorts.held_out[first]), groups)
        attack = Attack.run(probes, controls, train, _get_vectors(comparison.synth), self.seed)

        count, risk = len(attack.target_scores), attack.estimate_true_positive_rate()
        held_out_risk = attack.false_positive_count / (len(groups) + 1)
        ratio = Estimate(*(value / held_out_risk for value in risk))
        risk_limit = attack.compute_true_positive_limit(REIDENTIFICATION_ALPHA)
        finding = (
            f"another recording links {risk.value:.1%} of {count} training patients to a "
            f"synthetic one, {ratio.format('.1f')} times the {held_out_risk:.1%} of held-out ones"
        )
        extra = {
            **ratio.to_fields("risk_ratio"),
            **risk.to_fields("training_risk"),
            "held_out_risk": held_out_risk,
            "patients": count,
            "shift": attack.shift,
            "floor": 1.0,
            "noise": math.sqrt((1 / count + 1 / len(groups)) / held_out_risk),
            "limit": risk_limit / held_out_risk,
            "leak": risk.value > risk_limit,
        }
        findings = [finding, NO_POWER_FINDING] if risk_limit >= 1 else [finding]
        return [self.result(ratio.value, extra=extra, findings=findings)]


def _get_vectors(table: FeatureTable) -> Array:
    return get_untruncated(table).get_feature(PATIENT_EMBEDDING)["embedding"]


def _select_probes(cohorts: Cohorts) -> tuple[Index, Index]:
    """Return a second recording of each training patient who has one, preferably an unseen one.

    The first result indexes `related` followed by `train`; the second, the patient in `train`.
    """
    related, train = get_patient_names(cohorts.related), get_patient_names(cohorts.train)
    names, first, counts = np.unique(
        np.concatenate([related, train]), return_index=True, return_counts=True
    )
    training_indices = np.unique(train, return_index=True)[1]
    has_second = (counts > 1) & (names != "")
    return first[has_second], training_indices[has_second]
