"""The `validity` check: per-recording faults such as flat, clipped or duplicate signals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import Struct, convert

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.errors import format_list
from pytest_ecgen.features.beats import PULSE, check_has_rhythm
from pytest_ecgen.features.block import safe_divide
from pytest_ecgen.features.copy_search import Matches, compute_copy_threshold, find_closest_matches
from pytest_ecgen.features.faults import FAULTS
from pytest_ecgen.features.signature import SIGNATURE
from pytest_ecgen.features.store import FINITE, FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Deviation, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.mismatch_detection import describe_unit_mismatch
from pytest_ecgen.stats.counts import compute_fisher_limit, compute_share_sd
from pytest_ecgen.stats.decision import STEP_SDS, VALIDITY_ALPHA, VALIDITY_FLAT_ALPHA
from pytest_ecgen.stats.resampling import Split

_HUGE_FACTOR = 10
_FAINT_FACTOR = 20
# About 0.1% and 0.5% of real 12-lead recordings exceed these factors.
_OUTLIER_FACTOR = 4
_OUTLIER_LEAD_FACTOR = 10
_FAULT_DESCRIPTIONS = {
    "non_finite": "have non-finite samples",
    "flat": "are flat",
    "no_rhythm": "have no detectable rhythm",
    "huge": f"are over {_HUGE_FACTOR} times as large or as noisy as any real one",
    "outlier": f"are over {_OUTLIER_FACTOR} times as large or noisy as typical",
    "outlier_lead": f"have a lead over {_OUTLIER_LEAD_FACTOR} times as large or noisy as typical",
    "faint": f"are under 1/{_FAINT_FACTOR} of real size",
    "duplicate": "repeat an earlier one",
    "flat_lead": "have a flat lead",
    "dropout": "are constant for a second",
    "clipped": "are clipped",
}
_ALPHAS = dict.fromkeys(_FAULT_DESCRIPTIONS, VALIDITY_ALPHA) | {"flat": VALIDITY_FLAT_ALPHA}
_MAX_FINDINGS = 5


class RealFaults(Struct):
    """The real side of the check. A reference file stores these fields."""

    size: int
    median_span: float
    max_span: float
    lead_scales: list[list[float]]
    """Each lead's median SD and roughness."""
    max_factors: list[float]
    """The largest multiple of each that a recording's median lead has."""
    has_rhythm: bool
    duplicate_threshold: float
    counts: dict[str, int] = {}
    faulty_share: float = 0.0


class ValidityMetric(Check):
    """The share of synthetic recordings with a fault. Each fault is tested on its own count."""

    name = "validity"
    description = (
        "The share of recordings that are non-finite, flat, clipped, beatless, of implausible "
        "size or duplicates."
    )
    accepts_non_finite = True
    min_size = 1
    features = (FAULTS, PULSE, SIGNATURE)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        stored = comparison.real.store.aggregates.get("validity")
        real = convert(stored, RealFaults) if stored else summarize_real_faults(comparison.real)
        synth = _find_faults(comparison.synth, real, _match_earlier_recordings(comparison.synth))
        spans = np.array([real.median_span]), comparison.synth.get_feature(FAULTS)["span"]
        extra = {
            "recordings": {
                fault: sorted(comparison.synth.rows[mask].tolist())
                for fault, mask in synth.items()
                if mask.any()
            },
            "real_counts": real.counts,
            "real_share": real.faulty_share,
            "sizes": [real.size, len(comparison.synth)],
            "unit_mismatch": describe_unit_mismatch(*spans),
        }
        result = self.result(_compute_faulty_share(synth), extra=extra)
        result.findings = self.run_test(result, None).findings
        faults: dict[int, str] = {}
        for fault, mask in synth.items():
            for row in comparison.synth.rows[mask].tolist():
                faults[row] = f"{faults[row]}; {fault}" if row in faults else fault
        result.recording_columns = {"finding": faults}
        return [result]

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        real_size, size = result.extra["sizes"]
        counts = [
            _FaultCount.from_result(fault, result, accepted or {}) for fault in _FAULT_DESCRIPTIONS
        ]
        groups = {count.fault: [len(count.rows), size] for count in counts}
        self.require_groups(accepted, groups)
        failed = sorted(filter(_FaultCount.is_failure, counts), key=lambda count: -len(count.rows))
        refusal = _get_refusal({count.fault: count for count in counts})
        findings = [count.describe() for count in failed]
        if result.extra["unit_mismatch"] and any(
            count.fault in ("huge", "faint") for count in failed
        ):
            findings.insert(0, result.extra["unit_mismatch"])
        if refusal and not findings:
            findings = [refusal]
        floor = result.extra["real_share"]
        return CheckResult(
            passed=not findings,
            floor=floor,
            noise=compute_share_sd(result.score, size),
            real_noise=compute_share_sd(floor, size),
            bound=compute_fisher_limit(size, round(floor * real_size), real_size, _ALPHAS["flat"])
            / size,
            limit=None,
            limit_source="exact test against the real"
            + (" and accepted sets" if accepted else " set"),
            findings=findings[:_MAX_FINDINGS],
            groups=groups,
            deviations=[x.to_deviation() for x in failed] if not refusal else (),
            improved=not findings and any(count.has_improved() for count in counts),
            refusal=refusal,
            is_unusable=bool(refusal),
        )


@dataclass(frozen=True)
class _FaultCount:
    """The rows that have one fault. `real` and `accepted` are (fault count, set size)."""

    fault: str
    rows: list[int]
    size: int
    real: tuple[int, int]
    accepted: tuple[int, int] | None

    @classmethod
    def from_result(cls, fault: str, result: MetricResult, accepted: Groups) -> _FaultCount:
        real_size, size = result.extra["sizes"]
        real = result.extra["real_counts"][fault], real_size
        baseline = (int(accepted[fault][0]), int(accepted[fault][1])) if fault in accepted else None
        return cls(fault, result.extra["recordings"].get(fault, []), size, real, baseline)

    def is_failure(self) -> bool:
        if self.fault == "non_finite":
            return bool(self.rows)
        return self._exceeds(*self.real) and (not self.accepted or self._exceeds(*self.accepted))

    def _exceeds(self, other_count: int, other_size: int) -> bool:
        count = len(self.rows)
        if self.fault == "huge" and not other_count:
            return count > 0
        max_count = compute_fisher_limit(self.size, other_count, other_size, _ALPHAS[self.fault])
        return count > max_count or _is_majority_fault(count / self.size, other_count / other_size)

    def has_improved(self) -> bool:
        if not self.accepted:
            return False
        count, size = self.accepted
        return count > compute_fisher_limit(size, len(self.rows), self.size, _ALPHAS[self.fault])

    def to_deviation(self) -> Deviation:
        share = len(self.rows) / self.size
        allowance = STEP_SDS * compute_share_sd(share, self.size)
        return Deviation(self.fault, self.describe(), share, allowance)

    def describe(self) -> str:
        references = [("real", self.real), ("baseline", self.accepted)]
        shares = ", ".join(
            f"{label} {round(100 * pair[0] / pair[1], 1):g}%" for label, pair in references if pair
        )
        count = f"{len(self.rows)} of {self.size}"
        return f"{count} {_FAULT_DESCRIPTIONS[self.fault]} ({shares}): {format_list(self.rows, 3)}"


def _is_majority_fault(share: float, other_share: float) -> bool:
    """Return whether over 50% have a fault that under 10% of the other set have."""
    return share > 0.5 and other_share < 0.1


def _get_refusal(counts: Mapping[str, _FaultCount]) -> str:
    if non_finite_rows := counts["non_finite"].rows:
        return f"non-finite samples in recordings {format_list(non_finite_rows, 4)}"
    flat, no_rhythm = counts["flat"], counts["no_rhythm"]
    unusable_count = len(flat.rows) + len(no_rhythm.rows)
    real_count, real_size = flat.real[0] + no_rhythm.real[0], flat.real[1]
    share, real_share = unusable_count / flat.size, real_count / real_size
    max_count = compute_fisher_limit(flat.size, real_count, real_size, VALIDITY_ALPHA)
    if _is_majority_fault(share, real_share) or (
        share > max(0.5, 2 * real_share) and unusable_count > max_count
    ):
        count = f"{unusable_count} of {flat.size}"
        return f"{count} recordings are flat or beatless (real {real_share:.0%})"
    return ""


def _compute_faulty_share(faults: Columns) -> float:
    return float(np.any(list(faults.values()), axis=0).mean())


def summarize_real_faults(real: FeatureTable, top_count: int = 1) -> RealFaults:
    """Return what the check needs of the real set.

    With a `top_count` above 1 no value is one recording's: twice the mean of that many replaces
    each maximum, and medians are rounded.
    """

    def get_largest(values: Array) -> Any:
        top = np.sort(values, axis=0)[-top_count:].astype(float)
        return (top.mean(axis=0) * min(top_count, 2)).tolist()

    def get_median(values: Array) -> Any:
        mantissas, exponents = np.frexp(np.median(values, axis=0).astype(float))
        return np.ldexp(mantissas if top_count == 1 else mantissas.round(2), exponents).tolist()

    faults, earlier = real.get_feature(FAULTS), _match_earlier_recordings(real)
    is_duplicate, matches = earlier
    scales = get_median(faults["lead_scales"])
    factors = np.median(safe_divide(faults["lead_scales"], np.array(scales)), axis=2)
    correlations = matches.correlation[~is_duplicate & (matches.correlation > 0)]
    summary = RealFaults(
        size=len(real),
        median_span=get_median(faults["span"]),
        max_span=get_largest(faults["span"]),
        lead_scales=scales,
        max_factors=get_largest(factors.clip(1)),
        has_rhythm=check_has_rhythm(real) is None,
        duplicate_threshold=float(compute_copy_threshold(correlations)),
    )
    masks = _find_faults(real, summary, earlier)
    summary.counts = {fault: int(mask.sum()) for fault, mask in masks.items()}
    summary.faulty_share = _compute_faulty_share(masks)
    return summary


def _find_faults(side: FeatureTable, real: RealFaults, earlier: tuple[Array, Matches]) -> Columns:
    """Return a mask per fault."""
    masks, finite = side.get_feature(FAULTS), side.get_feature(FINITE)["finite"]
    span, scales = masks.pop("span"), masks.pop("lead_scales")
    # A change in the whole set moves its own median, and is left to the distance gates.
    factors = safe_divide(scales, np.maximum(real.lead_scales, np.median(scales, axis=0)))
    overall_factors = np.median(factors, axis=2)
    is_huge = (span > _HUGE_FACTOR * real.max_span) & (real.max_span > 0)
    is_huge |= (overall_factors > _HUGE_FACTOR * np.array(real.max_factors)).any(axis=1)
    masks |= {
        "no_rhythm": (side.get_feature(PULSE)["beats"] < 2) & real.has_rhythm,
        "huge": is_huge,
        "outlier": overall_factors.max(axis=1) > _OUTLIER_FACTOR,
        "outlier_lead": factors.max(axis=(1, 2)) > _OUTLIER_LEAD_FACTOR,
        "faint": span < real.median_span / _FAINT_FACTOR,
        "duplicate": earlier[0] | (earlier[1].correlation > real.duplicate_threshold),
    }
    is_usable = finite & (span > 0)
    usable_masks = {fault: mask & is_usable for fault, mask in masks.items()}
    return {"non_finite": ~finite, "flat": finite & ~is_usable} | usable_masks


def _match_earlier_recordings(side: FeatureTable) -> tuple[Array, Matches]:
    """Return whether each recording equals an earlier one, and its closest earlier match."""
    signature, rows, order = side.get_feature(SIGNATURE), side.rows, np.argsort(side.rows)
    is_duplicate = np.ones(len(side), dtype=bool)
    is_duplicate[order[np.unique(signature["digest"][order], return_index=True)[1]]] = False
    return is_duplicate, find_closest_matches(
        signature, signature, lambda chunk: rows[chunk, None] <= rows, shortlist_size=2
    )
