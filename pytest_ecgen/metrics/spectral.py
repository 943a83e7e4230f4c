"""Differences between the sets' spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.spectrum import make_spectrum_feature
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.stats.distances import compute_histogram_js, compute_js_divergence
from pytest_ecgen.stats.resampling import Split, make_membership_matrix


@dataclass(kw_only=True)
class SpectralMetric(FeatureMetric):
    min_size = 1

    nperseg: int | None = None
    n_subsample: int | None = 1000

    def get_features(self) -> Sequence[Feature]:
        return [make_spectrum_feature(self.nperseg)]


class PSDMetric(SpectralMetric):
    """Jensen-Shannon divergence between the sets' mean Welch spectra."""

    name = "psd"
    description = "How differently the sets spread their power over frequency."
    tolerance = 0.0005

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        spectra = comparison.get_feature(*self.get_features())["spectrum"]
        membership = make_membership_matrix(
            [side for split in splits for side in split], len(comparison)
        )
        sums = (membership @ spectra.reshape(len(comparison), -1)).reshape(
            len(splits), 2, *spectra.shape[1:]
        )
        totals = sums.sum(axis=-1, keepdims=True, dtype=np.float64)
        results = []
        for real, synth in sums / np.where(totals > 0, totals, np.nan):
            scores = compute_js_divergence(real, synth)
            has_power = dict(zip(comparison.leads, ~np.isnan(real[:, 0]), strict=True))
            per_lead = {
                lead: js for lead, js in comparison.map_leads(scores).items() if has_power[lead]
            }
            extra = {
                "per_lead_psd_real": dict(zip(comparison.leads, real.tolist(), strict=True)),
                "per_lead_psd_synth": dict(zip(comparison.leads, synth.tolist(), strict=True)),
            }
            reason = "every signal of a lead is flat, so it has no spectrum"
            results.append(self.result(per_lead=per_lead, extra=extra, reason=reason))
        return results


class SpectralEntropyMetric(SpectralMetric):
    """Histogram Jensen-Shannon divergence of each spectrum's entropy in bits."""

    name = "spectral_entropy"
    description = "Whether synthetic spectra are as peaked or as noise-like as real ones."
    tolerance = 0.005
    field_directions: ClassVar[Mapping[str, Direction]] = {
        "synth_se_mean": "close",
        "synth_se_std": "close",
    }

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        entropy = comparison.get_feature(*self.get_features())["entropy"].astype(np.float64).T
        results = []
        for split in splits:
            real, synth = entropy[:, split.real_indices], entropy[:, split.candidate_indices]
            fields = {
                "real_se_mean": real.mean(axis=1),
                "real_se_std": real.std(axis=1),
                "synth_se_mean": synth.mean(axis=1),
                "synth_se_std": synth.std(axis=1),
            }
            extra = {
                lead: {name: float(values[index]) for name, values in fields.items()}
                for index, lead in enumerate(comparison.leads)
            }
            scores = comparison.map_leads(compute_histogram_js(real, synth))
            finding = f"mean spectral entropy {synth.mean():.2f} bits, real {real.mean():.2f} bits"
            results.append(self.result(per_lead=scores, extra=extra, findings=[finding]))
        return results
