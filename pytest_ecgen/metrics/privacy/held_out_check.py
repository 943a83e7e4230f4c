"""The base class of the privacy checks that compare training patients with held-out ones."""

from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Index
from pytest_ecgen.errors import UnsupportedError
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.identity import sort_by_content
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.attack import (
    MAX_CONTROL_COUNT,
    MIN_CONTROL_COUNT,
    MIN_TARGET_COUNT,
)
from pytest_ecgen.metrics.privacy.tables import select_finite_training_set, select_unseen
from pytest_ecgen.options import spell_option

NO_POWER_FINDING = "no result could fail this check: it needs more training or held-out patients"


class Cohorts(NamedTuple):
    """Each table is in an order that does not depend on the files'."""

    train: FeatureTable
    held_out: FeatureTable
    """Real recordings of other patients."""
    related: FeatureTable
    """Real recordings of training patients that are not in the training set."""

    def get_held_out_groups(self) -> Index:
        """Return group ids that no training recording has."""
        return len(self.train) + get_group_ids(self.held_out)


class HeldOutCheck(Check):
    """`measure` puts the `floor`, `noise`, `limit` and verdict of its test into `extra`."""

    min_size = 1
    uses_training_set = True

    def select_cohorts(self, comparison: Comparison) -> Cohorts:
        """Raise `UnsupportedError` unless enough real recordings are held out from training."""
        advice = (
            f"pass the training set with {spell_option('train', ...)} and other patients' "
            f"recordings with {spell_option('real', ...)}"
        )
        if comparison.train.store is comparison.real.store:
            raise UnsupportedError(f"needs a held-out set: {advice}")
        train = select_finite_training_set(comparison)
        tables = train, *select_unseen(comparison.real, train)
        train, held_out, related = (x[sort_by_content(x)] if len(x) else x for x in tables)
        if len(held_out) < MIN_CONTROL_COUNT:
            raise UnsupportedError(
                f"needs {MIN_CONTROL_COUNT} held-out recordings, but {len(held_out)} real ones "
                f"share no samples and no patient_id with the training set: {advice}"
            )
        if (count := len(np.unique(get_group_ids(train)))) < MIN_TARGET_COUNT:
            raise UnsupportedError(
                f"needs {MIN_TARGET_COUNT} distinct training patients, and there are {count}"
            )
        sample = np.random.default_rng(self.seed).permutation(len(held_out))[:MAX_CONTROL_COUNT]
        return Cohorts(train, held_out[sample], related)

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        """Test against the held-out set only, since a baseline never permits a leak."""
        extra = result.extra
        return CheckResult(
            passed=not extra["leak"],
            floor=extra["floor"],
            noise=extra["noise"],
            real_noise=extra["noise"],
            bound=extra["limit"],
            limit=extra["limit"],
            limit_source="chance, and the difference between the training and held-out sets",
            findings=result.findings,
            refusal=result.findings[0] if extra["leak"] else "",
        )
