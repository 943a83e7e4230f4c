"""Signal quality of the synthetic set, which should match the real set's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from pytest_ecgen.arrays import Array
from pytest_ecgen.features import quality
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.stats.distances import nanmean
from pytest_ecgen.stats.resampling import Split


@dataclass(kw_only=True)
class QualityMetric(FeatureMetric):
    """The mean of a per-signal value over the synthetic set. `extra["real"]` is the real set's."""

    direction = "close"
    is_average = True
    min_size = 1
    measurement: ClassVar[Feature]

    n_subsample: int | None = 1000

    def get_features(self) -> Sequence[Feature]:
        return [self.measurement]

    def get_unbounded_values(self, comparison: Comparison) -> Array:
        return comparison.get_feature(self.measurement)["value"]

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        values = comparison.get_feature(self.measurement)["value"]
        results = []
        for split in splits:
            real, synth = (comparison.map_leads(nanmean(values[side], axis=0)) for side in split)
            results.append(
                self.average_measured_leads(synth, "every signal is flat", extra={"real": real})
            )
        return results


class SNRMetric(QualityMetric):
    name = "snr"
    description = "Signal power over sample-to-sample noise, in dB; too smooth is as bad as noisy."
    measurement = quality.SNR
    tolerance = 0.25


class BaselineWanderMetric(QualityMetric):
    name = "baseline_wander"
    description = "The SD of the slow drift below 0.5 Hz, in the signals' unit."
    measurement = quality.WANDER

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        is_long_enough = quality.can_measure_wander(real.ecg_set.fs, real.ecg_set.shape[2])
        return None if is_long_enough else "needs strips of 2 s or more"


class PowerlineMetric(QualityMetric):
    name = "powerline"
    description = "The share of signal power at the mains frequencies, 50 and 60 Hz."
    measurement = quality.POWERLINE
    tolerance = 0.002

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return None if quality.get_mains_frequencies(real.ecg_set.fs) else "needs 100 Hz or more"
