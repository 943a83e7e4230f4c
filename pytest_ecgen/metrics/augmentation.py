"""What synthetic recordings add to a classifier that is fitted on real ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.identity import IDENTITY
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.conditional import ClassifierMetric, make_linear_classifier
from pytest_ecgen.metrics.embedding import check_embeddable
from pytest_ecgen.metrics.optional import OptionalMetric
from pytest_ecgen.models.auroc import compute_class_aurocs
from pytest_ecgen.models.classifier import get_unseen_mask
from pytest_ecgen.stats.decision import compute_sd
from pytest_ecgen.stats.distances import nanmean
from pytest_ecgen.stats.resampling import Split, draw_splits

DEFAULT_TRAIN_COUNT = 100
"""With several hundred, the classifier gains almost nothing even from real recordings."""
_BOOTSTRAP_COUNT = 20


class _Partition(NamedTuple):
    """One repeat's positions, with no patient in two of the real parts."""

    train: Index
    test: Index
    synth: Index
    more_real: Index


@dataclass(kw_only=True)
class AugmentationGainMetric(OptionalMetric, ClassifierMetric):
    """Held-out macro AUROC after fitting on real plus synthetic recordings, less on real alone.

    Each of `n_repeats` partitions the real side by patient into `n_train` recordings to fit on,
    as many more as synthetic ones are added, and the held-out rest. `penalty` is the ridge penalty,
    in total variances of the real embeddings. Under `tstr`'s, the classifier is close to a
    difference of class means, which wrong labels scale without changing its ranking.
    """

    name = "augmentation_gain"
    description = "The macro AUROC that a classifier gains when synthetic recordings are added."
    direction = "higher"
    version = 2
    min_size = 60
    tolerance = 0.01

    n_train: int | None = None
    n_repeats: int = 30
    penalty: float = 0.3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.n_repeats < 2:
            raise EcgenError(f"{self.name}: n_repeats must be >= 2, got {self.n_repeats}")
        if not self.penalty:
            raise EcgenError(f"{self.name}: penalty must be > 0, got {self.penalty}")

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return super().get_unsupported_reason(real) or check_embeddable(real)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        """Only the first split gets intervals, which cost many times what a score does."""
        real_count, synth_count = map(len, splits[0])
        added_count = min(synth_count, real_count // 3)
        train_count = self.n_train or min(added_count, DEFAULT_TRAIN_COUNT)
        if train_count > real_count // 2:
            raise CannotMeasureError(
                f"n_train={train_count} needs {2 * train_count} recordings on the real side, and "
                f"there are {real_count}"
            )
        targets, classes, rare_classes = self.get_targets(comparison, min(train_count, added_count))
        fit_and_predict = make_linear_classifier(comparison, targets, self.penalty)
        synth_indices = comparison.full_split.candidate_indices
        group_ids = np.concatenate([get_group_ids(comparison.real), synth_indices])
        digests = comparison.get_feature(IDENTITY)["digest"]

        def draw_partitions(real: Index, synth: Index) -> list[_Partition]:
            rng = np.random.default_rng(self.seed)
            # A subsample repeats its recordings. With less weight in the fit, they would move the
            # gain less, and understate the noise.
            count = max(1, added_count * len(synth) // synth_count)
            partitions = []
            for seed in rng.integers(2**32, size=self.n_repeats).tolist():
                rest, train = _draw_part(real, group_ids, train_count, seed)
                test, more_real = _draw_part(rest, group_ids, added_count, seed + 1)
                test = test[get_unseen_mask(digests[test], digests[synth])]
                if not len(train) or not len(test):
                    raise CannotMeasureError("the real set has too few distinct patients")
                added = np.resize(rng.permutation(synth)[:count], added_count)
                partitions.append(_Partition(train, test, added, more_real))
            return partitions

        def compute_gains(partitions: Sequence[_Partition]) -> Array:
            """Return the real-only AUROC and both gains, (3, classes + 1); the last is the mean."""
            aurocs = np.full((len(partitions), 3, len(classes)), np.nan)
            for rows, (train, test, *additions) in zip(aurocs, partitions, strict=True):
                if len(train):  # a bootstrap can leave out all of a few patients
                    fits = [train, *(np.concatenate([train, added]) for added in additions)]
                    rows[:] = [
                        compute_class_aurocs(fit_and_predict(x, test), targets[test]) for x in fits
                    ]
            aurocs[:, 1:] -= aurocs[:, :1]
            by_class = nanmean(aurocs, axis=0)
            return np.column_stack([by_class, nanmean(by_class)])

        results = []
        for index, split in enumerate(splits):
            partitions = draw_partitions(*split)
            replicates = [] if index else _draw_bootstraps(partitions, group_ids, self.seed)
            extra = {"n_train": train_count, "n_added": added_count, "rare_classes": rare_classes}
            gains = np.array([compute_gains(each) for each in (partitions, *replicates)])
            results.append(self._summarize(gains, classes, extra))
        return results

    def _summarize(self, gains: Array, classes: list[str], extra: dict[str, Any]) -> MetricResult:
        """`gains` has the result of `compute_gains` as drawn, and then for each bootstrap."""
        from scipy.special import stdtrit

        (real_auroc, gain, real_gain), replicates = gains[0], gains[1:]
        radius = real_radius = np.full_like(gain, np.nan)
        finding = "adding {n_added} synthetic to {n_train} real recordings gains {gain:+.3f}"
        if len(replicates):
            sd = np.apply_along_axis(compute_sd, 0, replicates)
            _, radius, real_radius = stdtrit(len(replicates) - 1, 0.975) * sd
            finding += " (95% interval {low:+.3f} to {high:+.3f})"
        fields = {
            "real_auroc": real_auroc,
            "gain": gain,
            "low": gain - radius,
            "high": gain + radius,
            "real_gain": real_gain,
            "real_gain_low": real_gain - real_radius,
            "real_gain_high": real_gain + real_radius,
        }
        for name, values in fields.items():
            extra[name] = float(values[-1])
            by_class = dict(zip(classes, values[:-1].tolist(), strict=True))
            extra["per_class" if name == "gain" else f"per_class_{name}"] = by_class
        finding = (finding + "; as many real ones gain {real_gain:+.3f}").format(**extra)
        reason = "no class divides the held-out real recordings"
        return self.result(extra.pop("gain"), extra=extra, findings=[finding], reason=reason)


def _draw_bootstraps(
    partitions: Sequence[_Partition], group_ids: Index, seed: int
) -> list[list[_Partition]]:
    """Return Poisson bootstrap replicates of all partitions, by patient.

    Partitions share recordings, so a patient has one weight in all of them. Resampling each on its
    own would let the mean over partitions hide the sampling of the two sets.
    """
    rng = np.random.default_rng([seed, 1])
    return [
        [_Partition(*(np.repeat(part, weights[part]) for part in each)) for each in partitions]
        for weights in rng.poisson(1, (_BOOTSTRAP_COUNT, len(group_ids)))[:, group_ids]
    ]


def _draw_part(positions: Index, group_ids: Index, count: int, seed: int) -> tuple[Index, Index]:
    """Return the remaining positions and up to `count` drawn ones, with no patient in both."""
    (split,) = draw_splits(group_ids[positions], count, 1, seed)
    return positions[split.real_indices], positions[split.candidate_indices]
