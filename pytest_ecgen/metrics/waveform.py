"""Sample-by-sample similarity of real signals to their nearest synthetic ones, or to a template."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.features.block import Block, Feature, get_centered, safe_divide
from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.metrics.matching import Matches, compute_recording_mse, match_leads
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.distances import nanmean
from pytest_ecgen.stats.resampling import Split, group_by_population, make_membership_matrix

PSNR_CAP_DB = 100.0
_SQI_CHUNK_SAMPLES, _SQI_MIN_CHUNK_ROWS = 640_000, 16


@dataclass(kw_only=True)
class WaveformMetric(FeatureMetric):
    direction: ClassVar[Direction] = "higher"
    is_average = True
    min_size = 1
    split_count = 16
    subsample_count = 16
    features: ClassVar[Sequence[Feature]] = (DESCRIPTORS,)

    n_subsample: int | None = 500


class PRDMetric(WaveformMetric):
    """100 ‖r − s‖ / ‖r‖ against the nearest whole recording. Zero signals have none."""

    name = "prd"
    description = "The error, in percent, from each real recording to its nearest synthetic one."
    direction = "lower"

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        moments = comparison.get_feature(DESCRIPTORS)
        energy = moments["variance"] + moments["mean"] ** 2
        results = []
        for split, error in zip(splits, compute_recording_mse(comparison, splits), strict=True):
            mean = nanmean(
                100 * np.sqrt(safe_divide(error, energy[split.real_indices], np.nan)), axis=0
            )
            results.append(
                self.average_measured_leads(
                    comparison.map_leads(mean), "the real signals are all zero"
                )
            )
        return results


class MatchedMetric(WaveformMetric):
    """A mean over each real signal and the nearest synthetic signal of its lead."""

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        moments = comparison.get_feature(DESCRIPTORS)
        return [
            self.result(
                per_lead=comparison.map_leads(
                    self.compute_scores(moments, split.real_indices, matches).mean(axis=0)
                ),
                extra=self.get_extra(comparison, matches),
            )
            for split, matches in zip(splits, match_leads(comparison, splits), strict=True)
        ]

    def compute_scores(self, moments: Columns, real: Index, matches: Matches) -> Array:
        raise NotImplementedError

    def get_extra(self, comparison: Comparison, matches: Matches) -> dict[str, object]:
        return {}


class MAEMetric(MatchedMetric):
    """Mean absolute error."""

    name = "mae"
    description = "The mean absolute error from each real signal to its nearest synthetic one."
    direction = "lower"

    def compute_scores(self, moments: Columns, real: Index, matches: Matches) -> Array:
        return matches.absolute_error

    def get_extra(self, comparison: Comparison, matches: Matches) -> dict[str, object]:
        rmse = np.sqrt(matches.squared_error).mean(axis=0)
        return {"per_lead_rmse": comparison.map_leads(rmse), "rmse": float(rmse.mean())}


class PSNRMetric(MatchedMetric):
    """10 log₁₀(real peak-to-peak² / MSE). Identical or flat signals get the cap of 100 dB."""

    name = "psnr"
    description = "Each real signal's height over the error to its nearest synthetic one, in dB."

    def compute_scores(self, moments: Columns, real: Index, matches: Matches) -> Array:
        relative_error = safe_divide(matches.squared_error, moments["range"][real] ** 2)
        return -10 * np.log10(np.maximum(relative_error, 10 ** (-PSNR_CAP_DB / 10)))


@dataclass(kw_only=True)
class SSIMMetric(MatchedMetric):
    """SSIM over the whole signal, with Cᵢ = (kᵢ × real peak-to-peak)²."""

    name = "ssim"
    description = "How alike in level, size and shape real signals and their nearest matches are."
    reference = "Wang et al. 2004"

    k1: float = 0.01
    k2: float = 0.03

    def compute_scores(self, moments: Columns, real: Index, matches: Matches) -> Array:
        mean, variance = moments["mean"], moments["variance"]
        real_mean, synth_mean = mean[real], np.take_along_axis(mean, matches.nearest_index, 0)
        variances = variance[real] + np.take_along_axis(variance, matches.nearest_index, 0)
        twice_covariance = variances + (real_mean - synth_mean) ** 2 - matches.squared_error
        c1, c2 = ((k * moments["range"][real]) ** 2 for k in (self.k1, self.k2))
        luminance = safe_divide(
            2 * real_mean * synth_mean + c1, real_mean**2 + synth_mean**2 + c1, 1
        )
        return luminance * safe_divide(twice_covariance + c2, variances + c2, 1)


@dataclass(kw_only=True)
class SQIMetric(WaveformMetric):
    """Mean Pearson r with the mean real signal, each signal centered and divided by its range."""

    name = "sqi"
    description = (
        "How well synthetic signals follow the mean real one; near 0 for unaligned strips."
    )
    tolerance = 0.01
    features = ()

    n_subsample: int | None = 1000

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        groups = group_by_population(splits, len(comparison.real))
        return [result for group in groups for result in self._correlate(comparison, group)]

    def _correlate(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        real = make_membership_matrix([split.real_indices for split in splits], len(comparison))
        synth = make_membership_matrix(
            [split.candidate_indices for split in splits], len(comparison)
        )
        membership = np.vstack([real, synth])
        distinct: dict[bytes, int] = {}  # subsamples share their real side
        side_ids = np.array(
            [distinct.setdefault(side.tobytes(), len(distinct)) for side in membership]
        )
        sides = membership[np.unique(side_ids, return_index=True)[1]]
        real_ids, synth_ids = side_ids.reshape(2, -1)
        real_sides, template_ids = np.unique(real_ids, return_inverse=True)
        used = np.flatnonzero(sides.any(axis=0))
        chunk_rows = max(_SQI_CHUNK_SAMPLES // comparison.samples, _SQI_MIN_CHUNK_ROWS)

        def score_lead(lead: int) -> Array:
            # The mean r with a template is its product with the mean of the unit-length signals.
            sums = np.zeros((len(real_sides) + len(sides), comparison.samples), np.float32)
            for rows in np.array_split(used, -(-len(used) // chunk_rows)):
                block = Block(comparison.read(rows, [lead]), comparison.fs, ())
                signals = get_centered(block)[:, 0]
                in_templates = sides[real_sides][:, rows]
                ranges = (
                    np.ptp(signals, axis=-1) if in_templates.any() else np.ones(len(rows), "f4")
                )
                weights = (
                    safe_divide(in_templates, ranges),
                    safe_divide(sides[:, rows], np.sqrt(np.vecdot(signals, signals))),
                )
                sums += np.vstack(weights) @ signals
            scores = np.empty((2, len(splits)))
            for index, template_id in enumerate(template_ids):  # one long row in memory at a time
                template = sums[template_id].astype(np.float64)
                ids = np.array([synth_ids[index], real_ids[index]])
                products = sums[len(real_sides) + ids] @ template / sides[ids].sum(axis=1)
                scores[:, index] = safe_divide(products, np.linalg.norm(template, keepdims=True))
            return scores

        scores = np.array(map_in_threads(score_lead, range(len(comparison.leads)))).T
        return [
            self.result(
                per_lead=comparison.map_leads(score),
                extra={"real_self_sqi": comparison.map_leads(real_score)},
            )
            for score, real_score in scores
        ]
