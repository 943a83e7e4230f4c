"""The `tails` check: faults in a few recordings, which means do not show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pytest_ecgen.arrays import Columns
from pytest_ecgen.errors import format_list
from pytest_ecgen.features.columns import COLUMNS_FEATURE
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Deviation, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.causes import MAX_CAUSES
from pytest_ecgen.metrics.realism.column_table import (
    MIN_ROW_COUNT,
    ColumnTable,
    get_missing_columns_reason,
    sample_independent_rows,
)
from pytest_ecgen.metrics.realism.fault_scores import FAULTS, compute_fault_scores
from pytest_ecgen.stats import decision
from pytest_ecgen.stats.counts import compute_fisher_p_value, compute_share_sd
from pytest_ecgen.stats.resampling import Split

_MIN_REAL_SIZE = 30
_SIZE_KEY = "recordings"
# Finer differences between scores are rounding, in the arithmetic or in baseline.yaml.
_RESOLUTION = 1e-3
_REAL_RANGE_QUANTILE = 0.975
_STRONG_SHARE = 0.6
_MIN_RANGE = 0.3


@dataclass(frozen=True)
class _Excess:
    """The recordings beyond one of a reference set's extremes."""

    name: str
    rows: list[int]
    rank: int
    evidence: float
    """The log of the p-value over the log of its alpha. Above 1 it is significant."""


@dataclass(kw_only=True)
class TailsMetric(Check):
    """Counts of recordings beyond the reference set's extremes, with an exact test on each count.

    The reference is the real set and, with a baseline, the accepted set too.
    """

    name = "tails"
    description = (
        "The strongest evidence that a few recordings have a fault, such as noise or extra beats; "
        "above 1 is significant."
    )
    reference = "Rosenbaum 1954"
    added_in = "0.3.0"
    min_size = MIN_ROW_COUNT
    features = (COLUMNS_FEATURE,)

    n_subsample: int | None = 2000

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        if len(real) < _MIN_REAL_SIZE:
            return f"needs at least {_MIN_REAL_SIZE} real recordings"
        return get_missing_columns_reason(real)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        table, positions = sample_independent_rows(comparison, self.seed)
        real, synth = np.split(positions, [table.real_count])
        scores = compute_fault_scores(ColumnTable.from_comparison(comparison))
        extra: dict[str, Any] = {
            "rows": comparison.synth.rows[synth - len(comparison.real)].tolist(),
            "real_scores": {name: values[real].tolist() for name, values in scores.items()},
            "scores": {name: values[synth].tolist() for name, values in scores.items()},
        }
        excesses = _find_excesses(extra, None)
        result = self.result(max(each.evidence for each in excesses), extra=extra)
        result.findings = self.run_test(result, None).findings
        result.recording_columns = _describe_recordings(
            scores, comparison.synth.rows.tolist(), _select_significant(excesses)
        )
        return [result]

    def is_widened_by_value(self, group: str) -> bool:
        return True

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        scores, size = result.extra["scores"], len(result.extra["rows"])
        groups = {_SIZE_KEY: [float(size)]} | {name: _get_extremes(x) for name, x in scores.items()}
        self.require_groups(accepted, groups)
        excesses = _select_significant(_find_excesses(result.extra, accepted))
        reference = "accepted" if accepted else "real"
        deviations = [_describe_excess(each, size, reference) for each in excesses]
        passed = not any(each.is_material for each in deviations)
        findings, named_rows = [], set[int]()
        for excess, deviation in zip(excesses, deviations, strict=True):
            # One fault raises many scores in the same recordings.
            is_new = 2 * len(named_rows.intersection(excess.rows)) < len(excess.rows)
            if is_new and deviation.is_material != passed:
                findings.append(deviation.text)
                named_rows.update(excess.rows)
        return CheckResult.from_deviations(
            deviations,
            bool(accepted),
            limit_source=f"exact test against the {reference} set",
            findings=findings[:MAX_CAUSES],
            groups=groups,
        )


def _get_extremes(scores: ArrayLike) -> list[float]:
    """Return the score at each of `TAIL_RANKS` from the top, then the median."""
    ordered = np.sort(scores)[::-1]
    ranks = np.minimum([*decision.TAIL_RANKS, len(ordered) // 2], len(ordered))
    return ordered[ranks - 1].tolist()


def _find_excesses(extra: dict[str, Any], accepted: Groups | None) -> list[_Excess]:
    """Return each score's most significant excess, strongest first."""
    rows, names = np.array(extra["rows"]), list(extra["scores"])
    fault_count = len(FAULTS.keys() & names)
    excesses = []
    for name in filter(accepted.__contains__, names) if accepted else names:
        weight = decision.TAIL_FAULT_WEIGHT / max(fault_count, 1)
        if name not in FAULTS:
            weight = (1 - decision.TAIL_FAULT_WEIGHT) / (len(names) - fault_count)
        alpha = decision.ALPHAS["tails"] * weight / len(decision.TAIL_RANKS)
        scores, real = np.array(extra["scores"][name]), np.array(extra["real_scores"][name])
        *real_extremes, median = _get_extremes(real)
        *extremes, median = accepted[name] if accepted else [*real_extremes, median]
        reference_size = int(accepted[_SIZE_KEY][0]) if accepted else len(real)
        # A change in the whole set moves its own median, and is left to `realism`.
        shift = max(_get_extremes(scores)[-1] - median, 0)
        candidates = []
        for threshold in np.maximum(extremes, real_extremes):
            beyond = np.flatnonzero(scores > threshold + shift + _RESOLUTION)
            count = len(beyond)
            rank = min(decision.TAIL_RANKS[np.argmax(extremes <= threshold)], reference_size)
            p_value = compute_fisher_p_value(count, len(scores), rank - 1, reference_size)
            # A generator that gains extremes which real data has too has not become worse.
            real_counts = int((real > threshold).sum()), len(real)
            if compute_fisher_p_value(count, len(scores), *real_counts) > decision.TAIL_REAL_ALPHA:
                p_value = p_value if accepted is None else 1
            worst_first = rows[beyond[np.argsort(-scores[beyond], kind="stable")]].tolist()
            evidence = max(math.log(max(p_value, 1e-300)) / math.log(alpha), 0.0) + 0.0
            candidates.append(_Excess(name, worst_first, rank, evidence))
        excesses.append(max(candidates, key=lambda each: each.evidence))
    return excesses


def _select_significant(excesses: Sequence[_Excess]) -> list[_Excess]:
    """Return the significant ones. Among the strong, `FAULTS` lists the likelier cause first."""
    min_strong = _STRONG_SHARE * max(each.evidence for each in excesses)
    significant = [each for each in excesses if each.evidence > 1]
    return sorted(significant, key=lambda each: each.evidence < min_strong)


def _describe_fault(name: str) -> str:
    return FAULTS[name].description if name in FAULTS else f"unusual {name}"


def _describe_excess(excess: _Excess, size: int, reference: str) -> Deviation:
    count, share = len(excess.rows), len(excess.rows) / size
    others = f"all but {excess.rank - 1}"
    text = (
        f"{count} of {size} have {_describe_fault(excess.name)}, beyond {others} {reference}: "
        f"{format_list(excess.rows, 3)}"
    )
    allowance = decision.STEP_SDS * compute_share_sd(share, size)
    return Deviation(excess.name, text, share, allowance, share >= decision.MATERIAL_TAIL_SHARE)


def _describe_recordings(
    scores: Columns, rows: list[int], excesses: Sequence[_Excess]
) -> dict[str, dict[int, Any]]:
    """Return each synthetic recording's outlier score, where 1 is the edge of the real range."""
    names, values = list(scores), np.array(list(scores.values()), float)
    real, synth = slice(-len(rows)), slice(-len(rows), None)
    median, edge = np.quantile(values[:, real], (0.5, _REAL_RANGE_QUANTILE), axis=1, keepdims=True)
    scaled = (values - median) / np.maximum(edge - median, _MIN_RANGE)
    largest = scaled.max(axis=0)
    real_edge = max(np.quantile(largest[real], _REAL_RANGE_QUANTILE), _RESOLUTION)
    outlier_scores = dict(zip(rows, (largest[synth] / real_edge).round(3).tolist(), strict=True))
    findings = {
        row: _describe_fault(names[index])
        for row, index in zip(rows, scaled[:, synth].argmax(axis=0), strict=True)
        if outlier_scores[row] > 1
    }
    for excess in reversed(excesses):
        findings |= dict.fromkeys(excess.rows, _describe_fault(excess.name))
    return {"outlier_score": outlier_scores, "finding": findings}
