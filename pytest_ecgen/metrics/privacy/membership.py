"""Whether the synthetic set reveals which recordings the generator was trained on."""

from collections.abc import Sequence

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.beat_codes import BEAT_CODES, normalize_vectors
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.attack import (
    FALSE_POSITIVE_RATE,
    Attack,
    Points,
    compute_nearer_share,
    estimate_share,
)
from pytest_ecgen.metrics.privacy.code_search import pool_codes
from pytest_ecgen.metrics.privacy.held_out_check import NO_POWER_FINDING, HeldOutCheck
from pytest_ecgen.metrics.privacy.tables import get_untruncated
from pytest_ecgen.stats.decision import MEMBERSHIP_ALPHA
from pytest_ecgen.stats.resampling import Split


class MembershipMetric(HeldOutCheck):
    """The AUROC of an attacker who holds a recording and asks whether it was trained on."""

    name = "membership"
    description = (
        "How well the synthetic set tells training recordings from held-out ones, as an AUROC."
    )
    features = (BEAT_CODES,)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        cohorts = self.select_cohorts(comparison)
        train = Points(get_code_vectors(cohorts.train), get_group_ids(cohorts.train))
        held_out = Points(get_code_vectors(cohorts.held_out), cohorts.get_held_out_groups())
        synth = get_code_vectors(comparison.synth)
        attack = Attack.run(train, held_out, train, synth, self.seed)
        auroc, rate = attack.estimate_auroc(), attack.estimate_true_positive_rate()
        limit = attack.compute_auroc_limit(MEMBERSHIP_ALPHA / 2)
        rate_limit = attack.compute_true_positive_limit(MEMBERSHIP_ALPHA / 2)

        rng, size = np.random.default_rng(self.seed), min(len(cohorts.train), len(cohorts.held_out))
        ungrouped = Points(synth, np.full(len(synth), -1))
        nearer = compute_nearer_share(
            ungrouped, train.sample(size, rng), held_out.sample(size, rng)
        )
        # The real samples vary too, which counts like fewer synthetic recordings.
        effective_size = 1 / (1 / len(synth) + 1 / (2 * size))
        share = estimate_share(nearer * effective_size, effective_size)

        findings = [
            f"AUROC {auroc.format('.3f')} for training against held-out recordings; "
            f"the limit is {min(limit, 1):.3f}",
            f"{rate.format('.1%')} of training recordings are recognized at "
            f"{FALSE_POSITIVE_RATE:.0%} false positives; the limit is {rate_limit:.1%}",
            f"{share.format('.2f')} of synthetic recordings are nearer to training than to "
            f"held-out data; other training patients give {attack.own_shares[0]:.2f}",
        ]
        if auroc.value <= limit and rate.value > rate_limit:
            findings[:2] = findings[1::-1]
        findings += [NO_POWER_FINDING] if min(limit, rate_limit) >= 1 else []
        extra = {
            **auroc.to_fields("auroc"),
            **rate.to_fields("true_positive_rate"),
            **share.to_fields("nearer_share"),
            "expected_nearer_share": attack.own_shares[0],
            "shift": attack.shift,
            "floor": 0.5,
            "noise": attack.null_auroc_sd,
            "limit": min(limit, 1.0),
            "leak": auroc.value > limit or rate.value > rate_limit,
        }
        return [self.result(auroc.value, extra=extra, findings=findings)]


def get_code_vectors(table: FeatureTable) -> Array:
    codes = pool_codes(get_untruncated(table).get_feature(BEAT_CODES)["codes"])
    return normalize_vectors(codes.reshape(len(codes), -1))
