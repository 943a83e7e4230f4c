"""Which recordings a gate scores, and the resampled scores behind its floor and its noise."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import CannotMeasureError, UnsupportedError
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.metrics.base import BaseMetric, MetricResult
from pytest_ecgen.metrics.check import Check
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.scoring import score_splits, score_whole_sets, select_whole_sets
from pytest_ecgen.reference.features import NEEDS_RECORDINGS
from pytest_ecgen.stats.decision import Floor
from pytest_ecgen.stats.outliers import find_outliers
from pytest_ecgen.stats.resampling import Split, draw_splits, draw_subsamples

MAX_SIDE = 2000
"""Beyond this, more recordings cost more than they sharpen a verdict."""
MIN_SIDE = BaseMetric.min_calibrated_size

type Sizes = tuple[int, int]
"""The counts of real and of synthetic recordings."""


@dataclass(frozen=True)
class Scores:
    """A metric's results for a sample. Each part is empty where it was not requested."""

    sizes: Sizes
    synth: MetricResult | None = None
    synth_subsamples: Sequence[MetricResult] = ()
    null: Sequence[MetricResult] = ()
    """Real against real."""
    null_subsamples: Sequence[MetricResult] = ()
    outlier_rows: Sequence[int] = ()
    """Synthetic recordings that were left out."""


@dataclass(frozen=True)
class Sampler:
    """Scores a metric on the first recordings of a shuffled comparison, and on splits of them."""

    metric: BaseMetric
    shuffled: Comparison
    seed: int

    @property
    def min_sizes(self) -> Sizes:
        """The fewest recordings that the two sets may have."""
        min_side = max(self.metric.min_size, self.metric.min_calibrated_size)
        return 2 * min_side, min_side

    @property
    def real_count(self) -> int:
        real = self.shuffled.real
        return real.store.aggregates.get("recordings", len(real))

    def get_recorded_sizes(self, has_synth: bool) -> Sizes:
        """Return the sizes that a new baseline entry has."""
        return self.get_max_sizes(has_synth)

    def get_max_sizes(self, has_synth: bool) -> Sizes:
        """Return the largest sizes at which the real set can fill both sides."""
        cap, real_count = self.metric.n_subsample or MAX_SIDE, self.real_count
        synth_size = min(cap, real_count // 2, len(self.shuffled.synth) if has_synth else cap)
        return self.get_sizes_for(synth_size)

    def get_sizes_for(self, synth_size: int) -> Sizes:
        """Return the sizes at which the real side takes all that a floor leaves it."""
        return min(self.metric.n_subsample or MAX_SIDE, self.real_count - synth_size), synth_size

    def get_needed_counts(self, sizes: Sizes) -> Sizes:
        """Return how many recordings the two sets need to be scored at `sizes`."""
        return sum(sizes), sizes[1]

    def select(self, sizes: Sizes) -> Comparison:
        real_count, synth_count = self.get_needed_counts(sizes)
        real, synth = self.shuffled.real, self.shuffled.synth
        return self.shuffled.select(real[:real_count], synth[:synth_count])

    def require_support(self, has_synth: bool) -> None:
        """Raise if the real set is too small for a floor, or lacks what the metric needs."""
        real, min_count = self.shuffled.real, self.min_sizes[0]
        if len(real) < min_count:
            raise UnsupportedError(
                f"needs at least {min_count} real recordings, and there are {len(real)}"
            )
        count = max(min_count, sum(self.get_max_sizes(has_synth)))
        if reason := self.metric.get_unsupported_reason(real[:count]):
            raise UnsupportedError(reason)

    def score(self, sizes: Sizes, with_null: bool) -> Scores:
        """Score everything in one call, so that the metric can share work between the splits."""
        metric, sample = self.metric, self.select(sizes)
        splits = self.draw_real_splits(sample, sizes[1], metric.split_count if with_null else 1)
        outliers = self.find_outlier_indices(sample)
        candidates = np.delete(sample.full_split.candidate_indices, outliers)
        scored = [Split(splits[0].real_indices, candidates)] if len(sample.synth) else []
        parts = [
            scored,
            self._draw_subsamples(scored[0]) if scored else [],
            splits if with_null else [],
            self._draw_subsamples(splits[0]) if with_null and not metric.is_paired else [],
        ]
        results = iter(score_splits(metric, sample, [split for part in parts for split in part]))
        synth, *resampled = ([next(results) for _ in part] for part in parts)
        scores = Scores(sizes, synth[0] if synth else None, *resampled)  # type: ignore[arg-type]
        return replace(scores, outlier_rows=sorted(sample.synth.rows[outliers].tolist()))

    def draw_real_splits(self, sample: Comparison, size: int, count: int) -> list[Split]:
        group_ids = get_group_ids(sample.real)
        splits = draw_splits(group_ids, size, count, self.seed)
        # A few patients allow only a few splits, whose scores would show no spread.
        is_degenerate = count > 1 and len(np.unique(group_ids)) < 2 * MIN_SIDE
        min_size = min(len(split.candidate_indices) for split in splits)
        if is_degenerate or min_size < min(size, self.min_sizes[1]):
            raise UnsupportedError("the real set has too few distinct patients to split in two")
        return splits

    def _draw_subsamples(self, split: Split) -> list[Split]:
        return draw_subsamples(split, self.metric.subsample_count, self.seed, self.metric.is_paired)

    def find_outlier_indices(self, sample: Comparison) -> Index:
        values = None
        with suppress(CannotMeasureError):  # scoring reports it
            values = self.metric.get_unbounded_values(sample) if len(sample.synth) else None
        if values is None:
            return np.array([], np.intp)
        outliers = find_outliers(*np.split(values.reshape(len(sample), -1), [len(sample.real)]))
        return outliers[: len(sample.synth) - self.metric.min_size]


class _UnsplitSampler(Sampler):
    """For metrics whose floor takes no real recordings from the real side."""

    @property
    def min_sizes(self) -> Sizes:
        return self.metric.min_size, self.metric.min_size

    def get_max_sizes(self, has_synth: bool) -> Sizes:
        real_count, synth_count = self.real_count, len(self.shuffled.synth)
        cap = self.metric.n_subsample or max(real_count, synth_count)
        return min(real_count, cap), min(synth_count if has_synth else real_count, cap)

    def get_needed_counts(self, sizes: Sizes) -> Sizes:
        return sizes


class _CheckSampler(_UnsplitSampler):
    """A check brings its own null distribution. With no `n_subsample` it sees every recording."""

    def get_needed_counts(self, sizes: Sizes) -> Sizes:
        return sizes[0], sizes[1] if self.metric.n_subsample else len(self.shuffled.synth)

    def score(self, sizes: Sizes, with_null: bool) -> Scores:
        sample = self.select(sizes)
        if not len(sample.synth):
            raise UnsupportedError("has no floor to record without a synthetic set")
        result = score_splits(self.metric, sample, [sample.full_split], is_gate=True)[0]
        return Scores((sizes[0], len(sample.synth)), result)


class _PairedSampler(_UnsplitSampler):
    """Synthetic row i reconstructs real row i, and the floor is a perfect reconstruction."""

    def select(self, sizes: Sizes) -> Comparison:
        real, synth = self.shuffled.real, self.shuffled.synth
        rows = np.sort(real.rows[: sizes[0]])
        synth = replace(synth, rows=rows) if len(synth) else synth
        return self.shuffled.select(replace(real, rows=rows), synth)

    def draw_real_splits(self, sample: Comparison, size: int, count: int) -> list[Split]:
        return [Split(sample.full_split.real_indices, sample.full_split.real_indices)]


class ReferenceSampler(Sampler):
    """Scores against all of a reference's rows, whose floors were computed on the recordings."""

    @property
    def min_sizes(self) -> Sizes:
        return 1, self._aggregates["floor_sizes"][self.metric.name][0]

    @property
    def _aggregates(self) -> Mapping[str, Any]:
        return self.shuffled.real.store.aggregates

    def get_recorded_sizes(self, has_synth: bool) -> Sizes:
        """Those of a run on the recordings, so that the entry serves both kinds of run."""
        return super().get_max_sizes(has_synth)

    def get_max_sizes(self, has_synth: bool) -> Sizes:
        return self.real_count, min(self.metric.n_subsample or math.inf, len(self.shuffled.synth))  # type: ignore[return-value]

    def select(self, sizes: Sizes) -> Comparison:
        return self.shuffled.select(self.shuffled.real, self.shuffled.synth[: sizes[1]])

    def require_support(self, has_synth: bool) -> None:
        """The reference has checked that."""

    def draw_real_splits(self, sample: Comparison, size: int, count: int) -> list[Split]:
        if count > 1:
            raise UnsupportedError(NEEDS_RECORDINGS)
        return [sample.full_split]

    def get_floor(self, key: GateKey, size: int) -> tuple[Floor, float] | None:
        """Return the floor, interpolated to `size`, and the approximation's error."""
        # (score and leads, sizes, 4): the floor's three numbers and the error.
        stored = self._aggregates["arrays"][f"floors/{key.metric}"]
        row = 0 if key.lead is None else 1 + self.shuffled.leads.index(key.lead)
        if key.field or row >= len(stored) or np.isnan(stored[row]).any():
            return None
        sizes = np.array(self._aggregates["floor_sizes"][key.metric])

        def interpolate(values: Array) -> float:
            if values.min() > 0:  # most floors and spreads follow a power of the size
                return math.exp(np.interp(math.log(size), np.log(sizes), np.log(values)))
            return float(np.interp(math.log(size), np.log(sizes), values))

        mean, margin, noise, error = map(interpolate, stored[row].T.astype(float))
        # The splits had to divide the real set, while this score has all of it on the real side.
        cap = self.metric.n_subsample or MAX_SIDE
        variances = 1 / sizes + 1 / np.minimum(self.real_count - sizes, cap)
        ratio = min((1 / size + 1 / min(self.real_count, cap)) / interpolate(variances), 1)
        means = stored[row, -2:, 0]
        if self.metric.direction == "lower" and not self.metric.is_average and means.min() > 0:
            power = np.diff(np.log(means)) / np.diff(np.log(variances[-2:]))
            mean *= ratio ** float(power.clip(0, 1)[0])
        return Floor(mean, max(margin * ratio**0.5, self.metric.tolerance), noise), error


def make_sampler(metric: BaseMetric, shuffled: Comparison, seed: int) -> Sampler:
    """Return the sampler for this kind of metric."""
    if isinstance(metric, Check):
        return _CheckSampler(metric, shuffled, seed)
    if shuffled.real.store.aggregates:
        return ReferenceSampler(metric, shuffled, seed)
    return (_PairedSampler if metric.is_paired else Sampler)(metric, shuffled, seed)


def score_with_noise(metric: BaseMetric, comparison: Comparison, seed: int) -> Scores:
    """Score the whole sets as `evaluate` does, with the subsamples that give the noise."""
    result = score_whole_sets(metric, comparison)
    if metric.is_paired and comparison.get_pairing_error():
        return Scores((len(comparison.real), len(comparison.synth)), result)
    sample = select_whole_sets(metric, comparison)
    sizes = len(sample.real), len(sample.synth)
    if isinstance(metric, Check) or math.isnan(result.score) or sizes[1] < MIN_SIDE:
        return Scores(sizes, result)
    subsamples = draw_subsamples(sample.full_split, metric.subsample_count, seed, metric.is_paired)
    return Scores(sizes, result, score_splits(metric, sample, [sample.full_split, *subsamples])[1:])
