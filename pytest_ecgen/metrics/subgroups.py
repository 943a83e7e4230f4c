"""The `subgroups` check: each class on its own, since a mean over classes hides one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.errors import UnsupportedError, format_list
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Deviation, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.conditional import CHANCE_AUROC, ClassifierMetric, make_linear_classifier
from pytest_ecgen.metrics.embedding import check_embeddable
from pytest_ecgen.metrics.realism.causes import MAX_CAUSES
from pytest_ecgen.metrics.realism.column_table import (
    MIN_ROW_COUNT,
    get_missing_columns_reason,
    sample_independent_rows,
)
from pytest_ecgen.metrics.realism.overall import SampledShifts
from pytest_ecgen.models.auroc import compute_placements
from pytest_ecgen.stats import decision
from pytest_ecgen.stats.resampling import Split

MIN_CLASS_SIZE = 10
"""The synthetic recordings that a class needs, and as many outside it, to be judged."""
_FOLD_COUNT = 5


@dataclass(kw_only=True)
class SubgroupsMetric(Check, ClassifierMetric):
    """Each class's label adherence and overall distance, against real and against the baseline."""

    name = "subgroups"
    description = (
        "The worst class's shortfall in label adherence or in distance from its real recordings; "
        "above 1 is significant."
    )
    direction: ClassVar[Direction] = "lower"  # type: ignore[assignment]
    added_in = "0.3.0"
    min_size = MIN_ROW_COUNT

    def get_features(self) -> Sequence[Feature]:
        return [COLUMNS_FEATURE, get_encoder("builtin").feature]

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        reason = super().get_unsupported_reason(real) or check_embeddable(real)
        return reason or get_missing_columns_reason(real)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        table, positions = sample_independent_rows(comparison, self.seed)
        targets, names, _ = self.get_targets(comparison, len(comparison))
        real, synth = np.split(positions, [table.real_count])
        fit_and_predict = make_linear_classifier(comparison, targets)
        real_outputs = np.empty(targets[real].shape)
        for fold in range(_FOLD_COUNT):
            is_test = np.arange(len(real)) % _FOLD_COUNT == fold
            outputs = fit_and_predict(real[~is_test], real[is_test])
            real_outputs[is_test] = outputs - outputs.mean(axis=0)
        prevalence = targets[real].mean(axis=0)
        real_fits = _compute_label_fits(real_outputs, targets[real], prevalence)
        fits = _compute_label_fits(fit_and_predict(real, synth), targets[synth], prevalence)
        classes = {}
        for index, name in enumerate(names):
            in_real, in_synth = targets[real, index], targets[synth, index]
            if min(*_count_members(in_real), *_count_members(in_synth)) >= MIN_CLASS_SIZE:
                members = table.deviations[targets[positions, index]]
                rng, real_count = np.random.default_rng(self.seed), in_real.sum()
                shifts = SampledShifts.measure(members[:real_count], members[real_count:], rng)
                classes[name] = shifts.estimate_distance(table.groups.values()) | {
                    "synth": _summarize_fits(fits, in_synth),
                    "real": _summarize_fits(real_fits, in_real),
                }
        extra = {"classes": classes, "too_small": [name for name in names if name not in classes]}
        if not classes:
            raise UnsupportedError(
                f"needs a class with {MIN_CLASS_SIZE} recordings in it and outside it, in each set"
            )
        return [self.result(max(x for x, _ in _test_classes(classes, {})), extra=extra)]

    def is_widened_by_value(self, group: str) -> bool:
        return True

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        classes, accepted = result.extra["classes"], accepted or {}
        groups = {
            name: [x["distance"], max(x["distance_sd"], x["distance_real_sd"]), *x["synth"]]
            for name, x in classes.items()
        }
        tests = sorted(_test_classes(classes, accepted), key=lambda test: -test[0])
        deviations = [deviation for evidence, deviation in tests if evidence > 1]
        deviations += _list_lost_classes(accepted, classes)
        shown = [each for each in deviations if each.is_material] or deviations
        too_small = result.extra["too_small"]
        return CheckResult.from_deviations(
            deviations,
            bool(accepted),
            limit_source="each class against " + ("the baseline" if accepted else "the real set"),
            findings=[each.text for each in shown[:MAX_CAUSES]] or [f"worst: {tests[0][1].text}"],
            groups=groups,
            notes=[f"too few recordings to judge {format_list(too_small)}"] if too_small else (),
        )


def _count_members(is_member: Array) -> list[float]:
    return [int(is_member.sum()), int((~is_member).sum())]


def _compute_label_fits(outputs: Array, targets: Array, prevalence: Array) -> Array:
    """Return how well each recording fits its labels: 1 is best, and 0.5 is chance.

    That is the share of differently labelled recordings that fit these labels worse. It uses all
    of a recording's labels, and so shows an ignored class more clearly than that class's AUROC.
    """
    fits = np.empty(len(outputs))
    patterns, pattern_ids = np.unique(targets, axis=0, return_inverse=True)
    for pattern_id, pattern in enumerate(patterns):
        scores, is_member = outputs @ (pattern - prevalence), pattern_ids == pattern_id
        fits[is_member] = compute_placements(scores[is_member], scores[~is_member])
    return fits


def _summarize_fits(fits: Array, is_member: Array) -> list[float]:
    """Return a class's mean misfit, its SD over recordings, and the counts in and outside it."""
    return [
        1 - float(fits[is_member].mean()),
        float(fits[is_member].std()),
        *_count_members(is_member),
    ]


def _list_lost_classes(accepted: Groups, classes: dict[str, Any]) -> list[Deviation]:
    """A class that was only just large enough may be too small in another draw."""
    return [
        Deviation(
            name, f"{name}: under {MIN_CLASS_SIZE} recordings, baseline {entry[-2]:.0f}", 1, 0
        )
        for name, entry in accepted.items()
        if name not in classes and min(entry[-2:]) >= 4 * MIN_CLASS_SIZE
    ]


def _test_classes(classes: dict[str, Any], accepted: Groups) -> Iterator[tuple[float, Deviation]]:
    """Yield each class's two shortfalls, each over the smallest that is significant."""
    for name, x in classes.items():
        # The reference is the real set or the accepted one, whichever asks for less.
        (misfit, _, *counts), reference, label = x["synth"], x["real"], "real"
        distance, accepted_sd, accepted_count = 0.0, x["distance_real_sd"], counts[0]
        if name in accepted:
            distance, accepted_sd, *entry = accepted[name]
            accepted_count = entry[2]
            reference, label = max((reference, label), (entry, "baseline"))
        loss = misfit - reference[0]
        step = decision.compute_adherence_step(
            reference[1], [*reference[2:], *counts], len(classes)
        )
        text = f"{name}: label adherence {1 - misfit:.2f}, {label} {1 - reference[0]:.2f}"
        is_material = loss > decision.MATERIAL_ADHERENCE_SHARE * (CHANCE_AUROC - reference[0])
        yield loss / step, Deviation(f"adherence of {name}", text, misfit, step, is_material)

        growth, size = x["distance"] - max(distance, 0), counts[0]
        step = decision.compute_class_distance_step(accepted_sd, size / accepted_count, size)
        text = f"{name}: distance from its real recordings {x['distance']:.2f}"
        text += f", baseline {distance:.2f}" if name in accepted else ""
        is_material = growth > decision.compute_material_class_change(distance)
        yield (
            growth / step,
            Deviation(f"distance of {name}", text, x["distance"], step, is_material),
        )
