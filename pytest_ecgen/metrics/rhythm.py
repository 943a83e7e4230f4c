"""Heart rate and its variability, compared lead by lead."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.features.beats import PULSE, RHYTHM, check_has_rhythm
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.stats.distances import compute_histogram_js, nanmean
from pytest_ecgen.stats.resampling import Split

_SET_NAMES = {"real": "real", "synth": "synthetic"}


def get_summary_directions(*fields: str) -> dict[str, Direction]:
    """Return the directions of the synthetic set's summary fields in `extra`."""
    return {"synth_share_measured": "higher", **{f"synth_{name}": "close" for name in fields}}


@dataclass(kw_only=True)
class RhythmMetric(FeatureMetric):
    """The mean histogram JS of some `RHYTHM` columns, over the signals with enough beats.

    A lead in which most real recordings lack the beats is left out.
    """

    tolerance = 0.01
    features = (RHYTHM, PULSE)
    columns: ClassVar[tuple[str, ...]]
    min_beats: ClassVar[int]
    finding_format: ClassVar[str]
    """A format string over the fields that `summarize` returns."""

    n_subsample: int | None = 1000

    def summarize(self, values: Columns) -> Columns:
        """Reduce (leads, recordings) columns to one set's unprefixed per-lead `extra` fields."""
        raise NotImplementedError

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        if reason := check_has_rhythm(real):
            return reason
        if not self._get_measurable_leads(real).any():
            return f"needs a lead in which most real recordings show {self.min_beats} beats"
        return None

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        rhythm = comparison.get_feature(RHYTHM)
        lead_indices = np.flatnonzero(self._get_measurable_leads(comparison.real))
        table = np.array([rhythm[name].T[lead_indices] for name in self.columns], order="C")
        return [
            self._compare([comparison.leads[lead] for lead in lead_indices], table, split)
            for split in splits
        ]

    def _get_measurable_leads(self, real: FeatureTable) -> Array:
        return (real.get_feature(RHYTHM)["beats"] >= self.min_beats).mean(axis=0) > 0.5

    def _compare(self, leads: list[str], table: Array, split: Split) -> MetricResult:
        """`table` is (columns, leads, positions), with NaN for a signal with too few beats."""
        sides = {
            side: table.take(indices, axis=-1)
            for side, indices in zip(_SET_NAMES, split, strict=True)
        }
        divergences = compute_histogram_js(sides["real"], sides["synth"]).mean(axis=0)
        scores = dict(zip(leads, divergences.tolist(), strict=True))
        extra: dict[str, dict[str, float]] = {lead: {} for lead in leads}
        for side, values in sides.items():
            fields = self.summarize(dict(zip(self.columns, values, strict=True)))
            fields["share_measured"] = np.isfinite(values[0]).mean(axis=-1)
            for name, by_lead in fields.items():
                for lead, value in zip(leads, by_lead.tolist(), strict=True):
                    extra[lead][f"{side}_{name}"] = value
        for side in reversed(_SET_NAMES):
            if unmeasured_leads := [
                lead for lead in leads if not extra[lead][f"{side}_share_measured"]
            ]:
                reason = (
                    f"no {_SET_NAMES[side]} recording shows {self.min_beats} beats "
                    f"in lead {format_list(unmeasured_leads, 12)}"
                )
                return self.result(per_lead=scores, extra=extra, reason=reason)
        worst = max(scores, key=scores.__getitem__)
        return self.result(
            per_lead=scores, extra=extra, findings=[self._format_finding(worst, extra[worst])]
        )

    def _format_finding(self, lead: str, fields: Mapping[str, float]) -> str:
        parts = []
        for side, name in _SET_NAMES.items():
            set_fields = {key.removeprefix(f"{side}_"): value for key, value in fields.items()}
            summary = self.finding_format.format(**set_fields)
            parts.append(f"{name} {summary} ({set_fields['share_measured']:.0%} measured)")
        return f"Lead {lead}: {'; '.join(parts)}."


@dataclass(kw_only=True)
class HeartRateMetric(RhythmMetric):
    """Histogram JS of 60 / mean RR. `pairing="paired"` adds the error of row i against row i."""

    name = "heart_rate"
    description = "How far the spread of heart rates is from that of the real recordings."
    reference = "Pan and Tompkins 1985"
    columns = ("heart_rate",)
    min_beats = 2
    field_directions = get_summary_directions("hr_mean", "hr_std") | {"share_paired": "higher"}
    finding_format = "{hr_mean:.0f} ± {hr_std:.0f} bpm"

    pairing: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pairing not in (None, "paired"):
            raise EcgenError(f"heart_rate: pairing must be 'paired' or None, got {self.pairing!r}")
        vars(self)["is_paired"] = self.pairing == "paired"

    def _compare(self, leads: list[str], table: Array, split: Split) -> MetricResult:
        result = super()._compare(leads, table, split)
        if self.is_paired:
            real, synth = (table[0].take(indices, axis=-1) for indices in split)
            for lead, errors in zip(leads, np.abs(real - synth), strict=True):
                result.extra[lead]["hr_mae"] = float(nanmean(errors))
                result.extra[lead]["share_paired"] = float(np.isfinite(errors).mean())
        return result

    def summarize(self, values: Columns) -> Columns:
        mean = nanmean(values["heart_rate"])
        variance = nanmean(np.square(values["heart_rate"] - mean[:, None]))
        return {"hr_mean": mean, "hr_std": np.sqrt(variance)}


class HRVMetric(RhythmMetric):
    """The mean of three histogram JS: SDNN, rMSSD and pNN50."""

    name = "hrv"
    description = (
        "How far the beat-to-beat variation in timing is from that of the real recordings."
    )
    reference = "Task Force of the ESC and NASPE 1996"
    columns = ("sdnn", "rmssd", "pnn50")
    min_beats = 3
    field_directions = get_summary_directions("sdnn_mean", "rmssd_mean", "pnn50_mean")
    finding_format = "SDNN {sdnn_mean:.0f} ms, rMSSD {rmssd_mean:.0f} ms, pNN50 {pnn50_mean:.0%}"

    def summarize(self, values: Columns) -> Columns:
        return {f"{name}_mean": nanmean(column) for name, column in values.items()}
