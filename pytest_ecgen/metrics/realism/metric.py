"""The `realism` check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Deviation, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.causes import MAX_CAUSES, Causes
from pytest_ecgen.metrics.realism.column_shifts import (
    SHIFTS_PREFIX,
    find_grown_shifts,
    measure_shifts,
)
from pytest_ecgen.metrics.realism.column_table import (
    MIN_ROW_COUNT,
    get_missing_columns_reason,
    sample_independent_rows,
)
from pytest_ecgen.metrics.realism.gaps import (
    compute_gap_changes,
    describe_improvement,
    describe_regression,
    describe_worsening,
    get_size_ratio,
    measure_gaps,
    to_baseline_groups,
)
from pytest_ecgen.metrics.realism.overall import (
    OVERALL_KEY,
    get_accepted_distance,
    get_distance_limits,
)
from pytest_ecgen.metrics.realism.permutation import run_permutation_test
from pytest_ecgen.metrics.realism.sensitivity import measure_sensitivity
from pytest_ecgen.stats.decision import (
    MATERIAL_EFFECT_SIZE,
    MATERIAL_GAP_RANGE,
    compute_gap_step,
    compute_material_gap_change,
)
from pytest_ecgen.stats.resampling import Split


@dataclass(kw_only=True)
class RealismMetric(Check):
    """The largest difference, in SDs, in the location or spread of any feature column.

    Without a baseline, a permutation test finds the significant differences. With one, the overall
    distance and each column group's gap are tested for an increase. Only a material one fails.
    """

    name = "realism"
    description = (
        "The largest difference from the real set, in standard deviations, over a broad table of "
        "named ECG measurements."
    )
    reference = "Westfall and Young 1993"
    min_size = MIN_ROW_COUNT
    features = (COLUMNS_FEATURE,)

    n_subsample: int | None = 2000

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return get_missing_columns_reason(real)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        table, _ = sample_independent_rows(comparison, self.seed)
        rng = np.random.default_rng(self.seed)
        effects = run_permutation_test(table, rng)
        causes = Causes(table, effects, comparison.leads)
        score = float(effects.sizes.max())
        is_significant = score > effects.bound
        mismatch = causes.describe_mismatch() if is_significant else ""
        sensitivity = np.zeros((2, len(table.columns)))
        if is_significant:
            tones = np.array([column.tone_hz for column in table.columns])
            tone_hz = tones[np.argmax(effects.shift * (tones > 0))]
            sensitivity = measure_sensitivity(table, comparison.real, tone_hz, self.seed)
        # Each effect counts by the share of it that no imperceptible change explains.
        # sinh undoes the compression of the deviations, under which large shifts look alike.
        shifts = np.sinh(np.abs(table.deviations[table.real_count :].mean(axis=0)))
        shares = safe_divide((shifts - np.sinh(sensitivity)).max(axis=0), shifts.max(axis=0), 1)
        is_material = effects.sizes * shares > max(effects.bound, MATERIAL_EFFECT_SIZE)
        extra: dict[str, Any] = {
            "floor": float(effects.null_maxima.mean()),
            "noise": float(effects.null_maxima.std()),
            "bound": effects.bound,
            "sizes": [len(table.real), len(table.synth)],
            "column_count": len(table.columns),
            "mismatch": mismatch,
            "significant_groups": {
                group: bool(is_material[indices].any())
                for group, indices in table.groups.items()
                if effects.sizes[indices].max() > effects.bound
            },
            "shifts": measure_shifts(table, causes),
            **measure_gaps(table, causes, sensitivity, rng),
        }
        shown = is_material if is_material.any() else effects.sizes > effects.bound
        findings = [mismatch] if mismatch else causes.describe_largest(shown)
        return [self.result(score, extra=extra, findings=findings)]

    def is_widened_by_value(self, group: str) -> bool:
        return group.startswith(SHIFTS_PREFIX)

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        extra, size = result.extra, result.extra["sizes"][1]
        distance, sd = extra["distance"], max(extra["distance_sd"], extra["distance_real_sd"])
        deviations = [
            _make_gap_deviation(extra, group, extra["gaps"][group]["cause"], is_material)
            for group, is_material in extra["significant_groups"].items()
        ]
        passed = not any(deviation.is_material for deviation in deviations)
        is_warning = passed and bool(deviations)
        against_real = CheckResult(
            passed=passed,
            is_warning=is_warning,
            is_imperceptible=is_warning,
            deviations=deviations,
            floor=extra["floor"],
            noise=extra["noise"],
            real_noise=extra["noise"],
            bound=extra["bound"],
            limit=None if is_warning else extra["bound"],
            limit_source="permutation test",
            findings=result.findings,
            groups=to_baseline_groups(extra["gaps"], size)
            | {OVERALL_KEY: [distance, sd, distance]}
            | {name: each["values"] for name, each in extra["shifts"].items()},
        )
        self.require_groups(accepted, against_real.groups)
        changes = compute_gap_changes(extra["gaps"], size, accepted or {})
        if not accepted or not changes:
            return against_real
        return _test_against_baseline(extra, accepted, changes, against_real)


def _make_gap_deviation(
    extra: dict[str, Any], group: str, text: str, is_material: bool
) -> Deviation:
    gap = extra["gaps"][group]
    step = compute_gap_step(max(gap["noise"], gap["real_noise"]), 1, extra["sizes"][1])
    return Deviation(group, text, gap["distance"], step, is_material)


def _test_against_baseline(
    extra: dict[str, Any], accepted: Groups, changes: dict[str, float], against_real: CheckResult
) -> CheckResult:
    gaps, size, distance = extra["gaps"], extra["sizes"][1], extra["distance"]
    size_ratio = get_size_ratio(size, accepted)
    accepted_distance, _, best = overall = get_accepted_distance(extra, accepted, size_ratio)
    step, material_step = get_distance_limits(overall, size, size_ratio)
    has_improved = distance < accepted_distance - material_step
    # A set that is indistinguishable from real has not regressed, and one that passes against
    # real has not regressed materially.
    differs, may_fail = bool(against_real.deviations), not against_real.passed

    def is_imperceptible(group: str) -> bool:
        gap = accepted[group][0]
        # Where the accepted set was like real, the test of each column against real is sharper.
        is_column_material = gap < MATERIAL_GAP_RANGE[0] and extra["significant_groups"].get(group)
        return (
            gaps[group]["distance"] - gap <= gaps[group]["sensitivity"] and not is_column_material
        )

    def is_material(group: str) -> bool:
        gap = accepted[group][0]
        is_large = gaps[group]["distance"] - gap > compute_material_gap_change(gap, has_improved)
        return may_fail and (is_large or bool(has_improved and extra["mismatch"]))

    grown = sorted((x for x in changes if differs and changes[x] > 1), key=lambda x: -changes[x])
    may_fail &= not (grown and all(map(is_imperceptible, grown)))
    deviations = [
        _make_gap_deviation(
            extra, group, describe_worsening(gaps[group], *accepted[group][:2]), is_material(group)
        )
        for group in grown
    ]
    shown = [each for each in deviations if each.is_material] or deviations
    findings = describe_regression(gaps, {x.name: changes[x.name] for x in shown}, accepted)
    if extra["mismatch"] and findings:
        findings = [extra["mismatch"], findings[0]]
    if differs and distance > accepted_distance + step:
        text = f"overall distance {distance:.3f}, baseline {accepted_distance:.3f}"
        is_large = may_fail and distance > accepted_distance + material_step
        deviations.append(Deviation(OVERALL_KEY, text, distance, step, is_large))
        findings.insert(min(1, len(findings)), text)
    if differs and not deviations:
        deviations = find_grown_shifts(extra["shifts"], size, size_ratio, accepted)
        findings = [each.text for each in deviations[:MAX_CAUSES]]
    passed = not any(each.is_material for each in deviations)
    # A forced step beyond the best is deliberate, so only steps within it count as drift.
    has_drifted = may_fail and distance > best + material_step >= accepted_distance
    drift = f"overall distance {distance:.3f}, best accepted {best:.3f}" if has_drifted else ""
    sd = against_real.groups[OVERALL_KEY][1]
    return replace(
        against_real,
        passed=passed,
        limit=None,
        limit_source="the overall distance and each column group against the baseline",
        findings=findings or ([drift] if drift else []),
        deviations=deviations,
        notes=describe_improvement(gaps, changes, accepted) if deviations else (),
        groups=against_real.groups | {OVERALL_KEY: [distance, sd, min(best, distance)]},
        improved=not deviations and (has_improved or min(changes.values()) < -1),
        is_warning=passed and bool(deviations or has_drifted),
        accepted_distance=accepted_distance,
        overall_improvement=(accepted_distance, distance) if has_improved else None,
        drift=drift,
    )
