"""Comparisons of one-dimensional distributions: of all sample values, and of each descriptor."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.optional import OptionalMetric
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.distances import compute_js_divergence
from pytest_ecgen.stats.resampling import Split

_RANGE_PERCENTILES = (0.1, 99.9)
_PSEUDOCOUNT = 0.5  # keeps a KL divergence finite when one side has an empty bin
_DESCRIPTOR_NAMES = ("mean", "sd", "rms", "peak", "mean_square", "zero_crossings", "lag_1")


@dataclass(kw_only=True)
class JSDivMetric(OptionalMetric):
    """JS divergence of all sample values, on `n_bins` bins of the real range and two outside."""

    name = "js_div"
    description = "How far the distribution of all sample values is from the real one, in nats."
    reference = "Lin 1991"
    min_size = 1
    split_count = 32

    n_bins: int = 100
    n_subsample: int | None = 1000

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        leads = range(len(comparison.leads))
        counts = np.stack(map_in_threads(lambda x: self._count_values(comparison, x), leads), 1)
        results = []
        for split in splits:
            real, synth = (counts[side].sum(axis=0) for side in split)
            p, q = ((x + _PSEUDOCOUNT) / (x + _PSEUDOCOUNT).sum(1)[:, None] for x in (real, synth))
            extra = {
                "kl_real_synth": comparison.map_leads(np.vecdot(p, np.log(p / q))),
                "kl_synth_real": comparison.map_leads(np.vecdot(q, np.log(q / p))),
            }
            per_lead = comparison.map_leads(compute_js_divergence(real, synth))
            results.append(self.result(per_lead=per_lead, extra=extra))
        return results

    def _count_values(self, comparison: Comparison, lead: int) -> Array:
        """Return each signal's histogram, (positions, `n_bins` + 2)."""
        signals = comparison.read(np.arange(len(comparison)), [lead])[:, 0]
        # Sorting and searching for the edges is several times faster than binning each value.
        signals.sort(axis=1)
        low, high = np.percentile(signals[: len(comparison.real)], _RANGE_PERCENTILES).tolist()
        edges = np.linspace(low, high, self.n_bins + 1)
        edges[-1] = np.nextafter(high, np.inf)  # the last inner bin is closed
        counts_below = [signal.searchsorted(edges) for signal in signals]
        return np.diff(counts_below, prepend=0, append=comparison.samples)


@dataclass(kw_only=True)
class KSTestMetric(OptionalMetric):
    """The mean two-sample Kolmogorov-Smirnov statistic over the 7 descriptors."""

    name = "ks_test"
    description = (
        "The largest gap between the distributions of amplitude and smoothness statistics."
    )
    field_directions: ClassVar[Mapping[str, Direction]] = {"min_p_value": "higher"}
    features = (DESCRIPTORS,)
    split_count = 32

    n_subsample: int | None = 1000

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        values = np.moveaxis(comparison.get_feature(DESCRIPTORS)["descriptors"], 0, -1)
        order = values.argsort(axis=-1)
        is_last_tie = np.diff(np.take_along_axis(values, order, -1), append=np.inf) > 0
        results = []
        for real, synth in splits:
            steps = np.zeros(len(comparison))
            steps[real], steps[synth] = 1 / len(real), -1 / len(synth)
            statistics = (np.abs(steps[order].cumsum(axis=-1)) * is_last_tie).max(axis=-1)
            p_values = _adjust_by_holm(_compute_p_values(statistics, len(real), len(synth)))
            by_lead = {
                lead: dict(zip(_DESCRIPTOR_NAMES, row, strict=True))
                for lead, row in zip(comparison.leads, p_values.tolist(), strict=True)
            }
            extra = {"p_values": by_lead, "min_p_value": float(p_values.min())}
            per_lead = comparison.map_leads(statistics.mean(axis=-1))
            results.append(self.result(per_lead=per_lead, extra=extra))
        return results


def _compute_p_values(statistics: Array, real_count: int, synth_count: int) -> Array:
    """Return p-values from Kolmogorov's limiting distribution."""
    from scipy.special import kolmogorov

    return kolmogorov(statistics * np.sqrt(real_count * synth_count / (real_count + synth_count)))


def _adjust_by_holm(p_values: Array) -> Array:
    order, adjusted = p_values.argsort(axis=None), np.empty_like(p_values)
    scaled = p_values.flat[order] * np.arange(p_values.size, 0, -1)
    adjusted.flat[order] = np.maximum.accumulate(scaled).clip(max=1)
    return adjusted
