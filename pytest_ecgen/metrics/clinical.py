"""Distances between the sets' clinical intervals and amplitudes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.units import NORMALIZED_UNIT
from pytest_ecgen.features.beats import PULSE
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.intervals import INTERVALS, LEAD_AMPLITUDES, check_has_waves
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.metrics.rhythm import get_summary_directions
from pytest_ecgen.stats.distances import compute_sorted_wasserstein
from pytest_ecgen.stats.resampling import Split

_SUMMARY_FIELDS = ("median", "iqr", "share_measured")


@dataclass(kw_only=True)
class ClinicalMetric(FeatureMetric):
    """The Wasserstein-1 distance between the sets' values of one `measure_intervals` column.

    Recordings without the wave are left out, and `extra` gives the share that was measured.
    """

    field_directions = get_summary_directions("median", "iqr")
    tolerance = 5.0
    features: ClassVar[Sequence[Feature]] = (INTERVALS, PULSE)
    column: ClassVar[str]
    label: ClassVar[str]
    wave: ClassVar[str]
    decimals: ClassVar[int] = 0

    n_subsample: int | None = 1000

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        if reason := check_has_waves(real):
            return reason
        measured_count = int(np.isfinite(real.get_feature(INTERVALS)[self.column]).sum())
        if 2 * measured_count <= len(real):
            count = f"{measured_count} of {len(real)}"
            return f"needs {self.wave}, but only {count} real recordings show one"
        return None

    def get_unit(self, comparison: Comparison) -> str:
        return "ms"

    def get_lead_values(self, comparison: Comparison) -> dict[str, Array]:
        """Return the values by lead. They are NaN for the same recordings in every lead."""
        return {}

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        lead_values = self.get_lead_values(comparison)
        table = np.stack([comparison.get_feature(INTERVALS)[self.column], *lead_values.values()])
        return [
            self._compare(table, list(lead_values), self.get_unit(comparison), split)
            for split in splits
        ]

    def _compare(self, table: Array, leads: list[str], unit: str, split: Split) -> MetricResult:
        real, synth = (np.sort(table.take(side[~np.isnan(table[0, side])], 1)) for side in split)
        real_count, synth_count = map(len, split)
        summaries = _summarize(real[0], real_count), _summarize(synth[0], synth_count)
        extra = {
            f"{side}_{name}": value
            for side, summary in zip(("real", "synth"), summaries, strict=True)
            for name, value in zip(_SUMMARY_FIELDS, summary, strict=True)
        }
        if not (real.size and synth.size):
            side = "real" if synth.size else "synthetic"
            return self.result(extra=extra, reason=f"no {side} recording shows {self.wave}")
        score, *lead_scores = compute_sorted_wasserstein(real, synth)
        texts = [
            f"{median:.{self.decimals}f} {unit} (IQR {iqr:.{self.decimals}f}, {share:.0%} measured)"
            for median, iqr, share in summaries
        ]
        finding = f"Median {self.label}: real {texts[0]}, synthetic {texts[1]}."
        return self.result(score, dict(zip(leads, lead_scores, strict=True)), extra, [finding])


def _summarize(ordered: Array, recording_count: int) -> tuple[float, float, float]:
    if not len(ordered):
        return np.nan, np.nan, 0.0
    ranks = np.arange(len(ordered))
    low, median, high = np.interp(ranks[-1] * np.array([0.25, 0.5, 0.75]), ranks, ordered)
    return float(median), float(high - low), len(ordered) / recording_count


class AmplitudeMetric(ClinicalMetric):
    """A clinical metric in mV, which also has a score for each lead alone."""

    features = (INTERVALS, PULSE, LEAD_AMPLITUDES)
    decimals = 3

    def get_unit(self, comparison: Comparison) -> str:
        return NORMALIZED_UNIT if comparison.real.ecg_set.units == NORMALIZED_UNIT else "mV"

    def get_lead_values(self, comparison: Comparison) -> dict[str, Array]:
        amplitudes = comparison.get_feature(LEAD_AMPLITUDES)[self.column]
        return dict(zip(comparison.leads, amplitudes.T, strict=True))


class PRIntervalMetric(ClinicalMetric):
    """From the start of the P wave to the start of the QRS."""

    name = "pr_interval"
    description = "How far the PR intervals are from the real ones, in ms."
    column = "pr_ms"
    label = "PR interval"
    wave = "a P wave"


class QRSDurationMetric(ClinicalMetric):
    """From the start of the QRS to its end, the J point."""

    name = "qrs_duration"
    description = "How far the QRS durations are from the real ones, in ms."
    column = "qrs_ms"
    label = "QRS duration"
    wave = "a QRS complex"


class QTIntervalMetric(ClinicalMetric):
    """From the start of the QRS to the end of the T wave."""

    name = "qt_interval"
    description = "How far the QT intervals are from the real ones, in ms."
    column = "qt_ms"
    label = "QT interval"
    wave = "a T wave"


class QTcMetric(ClinicalMetric):
    """QT divided by the square root of the mean RR in seconds."""

    name = "qtc"
    description = "How far the rate-corrected QT intervals are from the real ones, in ms."
    reference = "Bazett 1920"
    column = "qtc_ms"
    label = "QTc"
    wave = "a T wave and a heart rate"


class PDurationMetric(ClinicalMetric):
    """From the start of the P wave to its end."""

    name = "p_duration"
    description = "How far the P-wave durations are from the real ones, in ms."
    column = "p_duration_ms"
    label = "P duration"
    wave = "a P wave"


class STLevelMetric(AmplitudeMetric):
    """The level 80 ms after the QRS, over the PR segment, averaged over the leads but aVR."""

    name = "st_level"
    description = "How far the ST levels are from the real ones, in mV."
    tolerance = 0.01
    column = "st_level_mv"
    label = "ST level"
    wave = "an ST segment"


class TAmplitudeMetric(AmplitudeMetric):
    """The signed peak of the T wave, over the PR segment, averaged over the leads but aVR."""

    name = "t_amplitude"
    description = "How far the T-wave heights are from the real ones, in mV."
    tolerance = 0.02
    column = "t_amplitude_mv"
    label = "T amplitude"
    wave = "a T wave"
