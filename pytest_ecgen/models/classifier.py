"""The label classifier: a small 1-D ResNet that is fitted in seconds on a CPU."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.ecg_set import EcgSet, to_ecg_set, validate_fs
from pytest_ecgen.data.labels import to_labels
from pytest_ecgen.data.leads import get_lead_key
from pytest_ecgen.data.sources import SourceView
from pytest_ecgen.errors import CannotMeasureError, EcgenError, format_list
from pytest_ecgen.features.cache import ArrayCache, compute_digest
from pytest_ecgen.features.identity import IDENTITY
from pytest_ecgen.features.store import FINITE, FeatureStore
from pytest_ecgen.models.auroc import compute_class_aurocs
from pytest_ecgen.models.classes import Classes, define_classes, get_targets, resolve_class_columns
from pytest_ecgen.models.inputs import get_input_rate, make_network_input_feature
from pytest_ecgen.models.network import Weights, predict_logits, train_network

MIN_UNSEEN_COUNT = 20
MIN_STEPS, MAX_STEPS = 100, 1000
_MAX_CACHED_FITS = 64
_fits: OrderedDict[object, Weights] = OrderedDict()
_fits_lock = Lock()


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted multi-label network, as returned by `fit_classifier`.

    Input that specifies no rate or leads is assumed to have those of the training set.

    Attributes:
        fs: The training set's sampling rate in Hz.
        lead_names: The leads that the input must have.
        units: The training set's amplitude unit, or None if unknown.
        classes: The class names, in the column order of `predict_proba`.
    """

    fs: float
    lead_names: list[str]
    units: str | None
    input_fs: float = field(repr=False)
    definitions: Classes = field(repr=False)
    weights: Weights = field(repr=False)
    training_digests: Array = field(repr=False)
    """A digest of each training recording."""

    @property
    def classes(self) -> list[str]:
        return list(self.definitions)

    def predict_proba(self, data: Any) -> Array:
        """Return (recordings, classes) probabilities for a set, or (recordings, leads, samples).

        Classes are independent, so rows need not sum to 1.
        """
        signals, _ = _compute_inputs(self._align_to_training_set(data), self.input_fs)
        return 0.5 + 0.5 * np.tanh(predict_logits(self.weights, signals).astype(np.float64) / 2)

    def score(self, data: Any, labels: Any = None) -> float:
        """Return the macro AUROC over the classes in `labels`, excluding training recordings.

        `data` is as for `predict_proba`. `labels` has a row per recording, by default the set's.
        """
        ecg_set = self._align_to_training_set(data)
        targets = get_targets(_resolve_labels(ecg_set, labels), self.definitions)
        signals, digests = _compute_inputs(ecg_set, self.input_fs)
        is_unseen = get_unseen_mask(digests, self.training_digests)
        aurocs = compute_class_aurocs(
            predict_logits(self.weights, signals[is_unseen]), targets[is_unseen]
        )
        if np.isnan(aurocs).all():
            raise CannotMeasureError(
                f"scoring needs recordings both with and without one of {format_list(self.classes)}"
            )
        return float(np.nanmean(aurocs))

    def _align_to_training_set(self, data: Any) -> EcgSet:
        ecg_set = to_ecg_set(data)
        if ecg_set.units and self.units and ecg_set.units != self.units:
            raise EcgenError(f"the classifier was fitted on {self.units}, not {ecg_set.units}")
        keys = [get_lead_key(name) for name in ecg_set.lead_names]
        missing = [name for name in self.lead_names if get_lead_key(name) not in keys]
        is_unnamed = "leads" in ecg_set.assumed or (missing and self.lead_names[0] == "ch1")
        if is_unnamed and len(keys) == len(self.lead_names):
            source = ecg_set.source
        elif missing:
            raise EcgenError(
                f"the classifier needs leads {format_list(missing, 12)}; "
                f"the set has {format_list(ecg_set.lead_names, 12)}"
            )
        else:
            lead_indices = tuple(keys.index(get_lead_key(name)) for name in self.lead_names)
            source = SourceView(ecg_set.source, leads=lead_indices)
        fs = self.fs if "fs" in ecg_set.assumed else ecg_set.fs
        return ecg_set.replace(source=source, fs=fs, lead_names=self.lead_names)


def fit_classifier(
    data: Any,
    labels: Any = None,
    *,
    fs: float | None = None,
    seed: int = 42,
    cache: ArrayCache | None = None,
    columns: str | Sequence[str] | None = None,
    steps: int | None = None,
) -> Classifier:
    """Fit a single-label or multi-label classifier. Equal fits are computed once.

    Args:
        data: An `EcgSet`, or an array or tensor of shape (recordings, leads, samples).
        labels: Class names or 0/1 columns, a row per recording. The default is the set's labels.
        fs: The sampling rate of an array or tensor in Hz. The default is 500.
        seed: The seed of the initial weights, batch order and crops.
        cache: A disk cache for the weights.
        columns: The label columns to learn. The default is all that contain classes.
        steps: The number of batches of 32. The default is 16 epochs, within 100 to 1,000 steps.
    """
    ecg_set = to_ecg_set(data, fs)
    if fs is not None and validate_fs(fs) != ecg_set.fs:
        if "fs" not in ecg_set.assumed:
            raise EcgenError(f"fs={fs:g}, but the set is at {ecg_set.fs:g} Hz; omit fs")
        ecg_set = ecg_set.replace(fs=float(fs))
    if steps is not None and steps < 1:
        raise EcgenError(f"steps must be an integer >= 1, got {steps}")
    table = _resolve_labels(ecg_set, labels)
    names = resolve_class_columns(columns, list(table))
    classes = define_classes(table, names, min_count=1)
    if not classes:
        raise EcgenError(
            f"no class divides the recordings in the label columns {format_list(names or table)}; "
            "pass 0/1 columns or class names"
        )
    input_fs = get_input_rate(ecg_set.fs, ecg_set.shape[2])
    signals, digests = _compute_inputs(ecg_set, input_fs)
    weights = fit_weights(signals, digests, get_targets(table, classes), seed, cache, steps)
    return Classifier(
        ecg_set.fs, ecg_set.lead_names, ecg_set.units, input_fs, classes, weights, digests
    )


def fit_weights(
    signals: Array,
    digests: Array,
    targets: Array,
    seed: int,
    cache: ArrayCache | None,
    steps: int | None = None,
) -> Weights:
    """Return cached or newly trained weights, independent of the order of `signals`."""
    order = np.lexsort([*targets.T, digests])
    signals, targets = signals[order], targets[order]
    steps = steps or min(max(len(signals) // 2, MIN_STEPS), MAX_STEPS)
    key = ("classifier", compute_digest(signals, targets), int(seed), int(steps))
    cached = cache.load(key) if cache else None
    weights = _fits.get(key) or cached or train_network(signals, targets, steps, seed)
    if cache and cached is None:
        cache.save(key, weights)
    with _fits_lock:
        _fits[key] = weights
        if len(_fits) > _MAX_CACHED_FITS:
            _fits.popitem(last=False)
    return weights


def get_unseen_mask(digests: Array, training_digests: Array) -> Array:
    """Return a mask of the recordings that are not in the training set."""
    is_unseen = ~np.isin(digests, training_digests)
    if is_unseen.sum() < min(MIN_UNSEEN_COUNT, len(is_unseen)):
        raise CannotMeasureError(
            f"the classifier was fitted on {(~is_unseen).sum()} of the {len(is_unseen)} "
            f"recordings to score; pass at least {MIN_UNSEEN_COUNT} that are not copies of those"
        )
    return is_unseen


def _resolve_labels(ecg_set: EcgSet, labels: Any) -> Columns:
    table = ecg_set.labels if labels is None else to_labels(labels, len(ecg_set))
    if not table:
        raise EcgenError("the classifier needs labels: pass labels=, or a set that has them")
    return table


def _compute_inputs(ecg_set: EcgSet, input_fs: float) -> tuple[Array, Array]:
    table, feature = FeatureStore(ecg_set).get_table(), make_network_input_feature(input_fs)
    table.compute([feature, IDENTITY])
    if len(invalid_rows := table.rows[~table.get_feature(FINITE)["finite"]]):
        raise EcgenError(
            f"non-finite samples in recordings {format_list(invalid_rows)}; remove them"
        )
    return table.get_feature(feature)["signals"], table.get_feature(IDENTITY)["digest"]
