"""Whether a conditional generator's output matches its conditions."""

import math
import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.label_names import find_column, find_heart_rate_column
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.errors import CannotMeasureError, EcgenError, format_list, make_unknown_name_error
from pytest_ecgen.features.beats import PULSE, check_has_rhythm
from pytest_ecgen.features.identity import IDENTITY
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.embedding import check_embeddable
from pytest_ecgen.metrics.feature_metric import FeatureMetric
from pytest_ecgen.models.auroc import compute_class_aurocs
from pytest_ecgen.models.classes import (
    MIN_REAL_PER_CLASS,
    define_classes,
    get_targets,
    resolve_class_columns,
    select_common_classes,
)
from pytest_ecgen.models.classifier import fit_weights, get_unseen_mask
from pytest_ecgen.models.inputs import get_input_rate, make_network_input_feature
from pytest_ecgen.models.linear import RIDGE_PENALTY, compute_ridge_penalty, fit_ridge
from pytest_ecgen.models.network import limit_torch_threads, predict_logits
from pytest_ecgen.options import spell_option
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.stats.resampling import Split

CHANCE_AUROC = 0.5
CLASSIFIERS = ("linear", "resnet")

type FitAndPredict = Callable[[Index, Index], Array]
"""Fits on the first positions, and returns (positions, classes) outputs for the second."""


def adherence(requested: Any, measured: Any) -> MetricResult:
    """Return the mean absolute error over the pairs in which both values are finite.

    Args:
        requested: The value that each recording was conditioned on, (recordings,), in any unit.
        measured: The value measured in each recording, (recordings,), in the same unit.

    Returns:
        A result whose `extra` holds `pearson_r` (NaN if either input is constant), `bias` (the
        mean of measured − requested) and `n_measured`.
    """
    expected, actual = _to_floats(requested, "requested"), _to_floats(measured, "measured")
    if len(expected) != len(actual):
        raise EcgenError(
            f"requested and measured must have equal lengths, got {len(expected)} and {len(actual)}"
        )
    is_measured = np.isfinite(expected) & np.isfinite(actual)
    expected, actual = expected[is_measured], actual[is_measured]
    count = len(actual)
    has_variance = count and np.ptp(expected) > 0 and np.ptp(actual) > 0
    return MetricResult(
        "adherence",
        float(np.abs(actual - expected).mean()) if count else math.nan,
        extra={
            "pearson_r": float(np.corrcoef(expected, actual)[0, 1]) if has_variance else math.nan,
            "bias": float((actual - expected).mean()) if count else math.nan,
            "n_measured": count,
        },
        description="Mean absolute error between requested and measured values.",
        reason="" if count else "no recording has both a requested and a measured value",
    )


def _to_floats(values: Any, name: str) -> Array:
    try:
        return to_array(values).astype(np.float64).ravel()
    except TypeError, ValueError:
        raise EcgenError(f"{name} must hold numbers, got {reprlib.repr(values)}") from None


@dataclass(kw_only=True)
class HRAdherenceMetric(FeatureMetric):
    """mean |measured − requested| in bpm. `column` names the label column of requested rates."""

    name = "hr_adherence"
    field_directions: ClassVar[Mapping[str, Direction]] = {
        "pearson_r": "higher",
        "n_measured": "higher",
        "bias": "close",
    }
    description = "Mean absolute error in bpm between requested and measured heart rate."
    min_size = 1
    tolerance = 2.0
    is_average = True
    features = (PULSE,)

    column: str | None = None

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        return check_has_rhythm(real)

    def get_label_columns(
        self, real_labels: Sequence[str], synth_labels: Sequence[str]
    ) -> list[str]:
        return [column] if (column := self._find_column(synth_labels)) else []

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        if len(comparison.synth) and not self._find_column(list(comparison.synth.labels)):
            if self.column:
                raise make_unknown_name_error("label column", self.column, comparison.synth.labels)
            raise CannotMeasureError(
                "needs the requested heart rates: give the synthetic set a label column named "
                "heart_rate, or name its column with column="
            )
        requested = np.concatenate([self._get_requested_rates(side) for side in comparison.sides])
        measured = comparison.get_feature(PULSE)["heart_rate"]
        results = []
        for _, candidates in splits:
            labeled = candidates[np.isfinite(requested[candidates])]
            is_synth = candidates[0] >= len(comparison.real)
            if is_synth or len(labeled):
                results.append(self._summarize(requested[labeled], measured[labeled], is_synth))
            else:  # unlabelled real recordings have, by definition, the rate that they show
                results.append(
                    self._summarize(measured[candidates], measured[candidates], is_synth)
                )
        return results

    def _find_column(self, names: Sequence[str]) -> str | None:
        if self.column is None:
            return find_heart_rate_column(names)
        return find_column(names, self.column)

    def _get_requested_rates(self, side: FeatureTable) -> Array:
        labels = side.labels
        if column := self._find_column(list(labels)) or find_heart_rate_column(labels):
            return _to_floats(labels[column], f"the label column {column!r}")
        return np.full(len(side), np.nan)

    def _summarize(self, requested: Array, measured: Array, is_synth: bool) -> MetricResult:
        error_result = adherence(requested, measured)
        count, requested_count = error_result.extra["n_measured"], len(requested)
        extra = error_result.extra | {"n_requested": requested_count}
        if not count:
            return self.result(extra=extra, reason=error_result.reason)
        if is_synth and 2 * count <= requested_count:
            reason = f"only {count} of {requested_count} synthetic recordings show a heart rate"
            return self.result(extra=extra, reason=reason)
        worst = np.nanargmax(np.abs(measured - requested))
        findings = [
            f"the measured rate is on average {extra['bias']:+.1f} bpm from the requested one",
            f"the largest error is {measured[worst]:.0f} bpm, requested {requested[worst]:.0f}",
        ]
        if count < requested_count:
            findings.append(
                f"{requested_count - count} of {requested_count} recordings show no heart rate"
            )
        return self.result(error_result.score, extra=extra, findings=findings)


@dataclass(kw_only=True)
class ClassifierMetric(FeatureMetric):
    """A metric that fits a classifier to the class labels.

    `columns` hold the classes; by default they are all the class columns that both sets have.
    The real labels decide which classes count, so one that a generator drops scores chance.
    """

    direction = "higher"
    features = (IDENTITY,)

    columns: str | Sequence[str] | None = None
    n_subsample: int | None = 2000

    def get_label_columns(
        self, real_labels: Sequence[str], synth_labels: Sequence[str]
    ) -> list[str]:
        shared = [name for name in real_labels if name in synth_labels]
        return sorted(set(resolve_class_columns(self.columns, shared)) & set(shared))

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        labels = real.labels
        if labels and define_classes(
            labels, resolve_class_columns(self.columns, list(labels)), MIN_REAL_PER_CLASS
        ):
            return None
        return (
            f"needs class labels ({spell_option('labels')}) with {MIN_REAL_PER_CLASS} real "
            f"recordings in a class and {MIN_REAL_PER_CLASS} outside it"
        )

    def get_targets(self, comparison: Comparison, size: int) -> tuple[Array, list[str], list[str]]:
        """Return (positions, classes) targets, the classes, and those too rare at `size`."""
        labels = [side.labels for side in comparison.sides]
        classes, rare_classes = select_common_classes(labels, self.columns, size)
        targets = np.concatenate([get_targets(each, classes) for each in labels])
        return targets, list(classes), rare_classes


def make_linear_classifier(
    comparison: Comparison, targets: Array, relative_penalty: float = RIDGE_PENALTY
) -> FitAndPredict:
    """Return ridge regression on the `builtin` embeddings, whichever backbone the run has."""
    embeddings = comparison.get_feature(get_encoder("builtin").feature)["embedding"].astype(float)
    penalty = compute_ridge_penalty(embeddings[: len(comparison.real)], relative_penalty)
    return lambda train, test: (
        embeddings[test] @ fit_ridge(embeddings[train], targets[train], penalty)
    )


@dataclass(kw_only=True)
class _TransferMetric(ClassifierMetric):
    """Macro AUROC of a classifier that is fitted on one side of a split and scored on the other."""

    tolerance = 0.03
    subsample_count = 64
    is_average = True
    legacy_params: ClassVar[Mapping[str, Any]] = {"classifier": "resnet"}
    resnet_calibration: ClassVar[Mapping[str, float]]
    """The class attributes that the slower and noisier network overrides."""

    classifier: str = "linear"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.classifier not in CLASSIFIERS:
            raise make_unknown_name_error("classifier", self.classifier, CLASSIFIERS)
        if self.classifier == "resnet":
            vars(self).update(self.resnet_calibration)

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        is_linear = self.classifier == "linear"
        return super().get_unsupported_reason(real) or (
            check_embeddable(real) if is_linear else None
        )

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        size = len(splits[0].candidate_indices)
        targets, classes, rare_classes = self.get_targets(comparison, size)
        digests = comparison.get_feature(IDENTITY)["digest"]
        folds = [self._get_train_and_test(split) for split in splits]
        # Raises for a copied set before any time is spent on fitting.
        get_unseen_mask(digests[folds[0][1]], digests[folds[0][0]])
        logits = self._predict_folds(comparison, targets, folds)
        results = []
        for train, test in folds:
            try:
                unseen = test[get_unseen_mask(digests[test], digests[train])]
            except CannotMeasureError as error:
                results.append(self.result(reason=str(error)))
                continue
            values = compute_class_aurocs(logits[train.tobytes()][unseen], targets[unseen])
            values[np.ptp(targets[train].astype(int), axis=0) == 0] = np.nan
            by_class = dict(zip(classes, values.tolist(), strict=True))
            results.append(
                self._summarize(by_class, len(unseen), len(test) - len(unseen), rare_classes)
            )
        return results

    def _predict_folds(
        self, comparison: Comparison, targets: Array, folds: Sequence[tuple[Index, Index]]
    ) -> dict[bytes, Array]:
        """Return (positions, classes) outputs by training set, with one fit for each."""
        is_linear = self.classifier == "linear"
        make_classifier = make_linear_classifier if is_linear else self._make_resnet_classifier
        fit_and_predict = make_classifier(comparison, targets)

        def compute_logits(train: Index) -> Array:
            tests = [test for rows, test in folds if np.array_equal(rows, train)]
            test, logits = np.unique(np.concatenate(tests)), np.full(targets.shape, np.nan)
            logits[test] = fit_and_predict(train, test)
            return logits

        train_sets = {train.tobytes(): train for train, _ in folds}
        with nullcontext() if is_linear else limit_torch_threads():
            outputs = map_in_threads(compute_logits, train_sets.values())
        return dict(zip(train_sets, outputs, strict=True))

    def _make_resnet_classifier(self, comparison: Comparison, targets: Array) -> FitAndPredict:
        feature = make_network_input_feature(get_input_rate(comparison.fs, comparison.samples))
        signals, cache = comparison.get_feature(feature)["signals"], comparison.real.store.cache
        digests = comparison.get_feature(IDENTITY)["digest"]

        def fit_and_predict(train: Index, test: Index) -> Array:
            weights = fit_weights(signals[train], digests[train], targets[train], self.seed, cache)
            return predict_logits(weights, signals[test])

        return fit_and_predict

    def _summarize(
        self,
        by_class: dict[str, float],
        scored_count: int,
        copy_count: int,
        rare_classes: list[str],
    ) -> MetricResult:
        absent = [name for name, value in by_class.items() if math.isnan(value)]
        worst = sorted((value, name) for name, value in by_class.items() if name not in absent)[:3]
        by_class |= dict.fromkeys(absent, CHANCE_AUROC)
        findings = {
            f"scored as chance, since constant on one side: {format_list(absent)}": absent,
            "lowest AUROC: " + ", ".join(f"{name} {value:.2f}" for value, name in worst): worst,
            f"{copy_count} recordings were left out as copies of those fitted on": copy_count,
        }
        return self.result(
            float(np.mean(list(by_class.values()))),
            extra={
                "per_class": by_class,
                "per_class_auroc": by_class,  # the name in older threshold files
                "rare_classes": rare_classes,
                "lowest_class_auroc": min(by_class.values()),
                "n_scored": scored_count,
            },
            findings=[text for text, applies in findings.items() if applies],
        )

    def _get_train_and_test(self, split: Split) -> tuple[Index, Index]:
        raise NotImplementedError


class LabelAdherenceMetric(_TransferMetric):
    """Fit on the real side, and score the other against the requested labels."""

    name = "label_adherence"
    description = (
        "How well a classifier fitted on real recordings finds the requested labels (macro AUROC)."
    )
    min_size = 40
    # With one split, all scores have the same real side and share one fit.
    resnet_calibration: ClassVar[Mapping[str, float]] = {"split_count": 1, "subsample_count": 24}

    def _get_train_and_test(self, split: Split) -> tuple[Index, Index]:
        return split.real_indices, split.candidate_indices


class TSTRMetric(_TransferMetric):
    """Train on synthetic, test on real. For the floor, train on as many real recordings."""

    name = "tstr"
    description = (
        "How well a classifier fitted on synthetic recordings labels real ones (macro AUROC)."
    )
    reference = "Esteban, Hyland and Rätsch 2017"
    min_size = 50
    # Three fits estimate the SD poorly. On PTB-XL, real recordings deviate from the floor with an
    # SD of 0.036 at 100 a side and 0.008 at 500; shuffled labels deviate by over 0.3.
    resnet_calibration: ClassVar[Mapping[str, float]] = {
        "tolerance": 0.1,
        "split_count": 3,
        "subsample_count": 3,
    }

    def _get_train_and_test(self, split: Split) -> tuple[Index, Index]:
        return split.candidate_indices, split.real_indices
