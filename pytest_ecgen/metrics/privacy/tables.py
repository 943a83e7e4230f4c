"""The recordings that the privacy checks compare: whole, finite, and trained on or held out."""

from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.sources import SourceView
from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.identity import IDENTITY
from pytest_ecgen.features.patient_embedding import PATIENT_EMBEDDING
from pytest_ecgen.features.signature import SIGNATURE
from pytest_ecgen.features.store import FINITE, FeatureStore, FeatureTable
from pytest_ecgen.metrics.comparison import Comparison

_untruncated_stores: WeakKeyDictionary[FeatureStore, FeatureStore] = WeakKeyDictionary()


def get_untruncated(table: FeatureTable) -> FeatureTable:
    """Return the same recordings with the samples that alignment cut from their ends."""
    store, source = table.store, table.ecg_set.source
    if not isinstance(source, SourceView) or source.shape[2] == source.source.shape[2]:
        return table
    if store not in _untruncated_stores:
        whole = table.ecg_set.replace(source=replace(source, sample_count=None))
        _untruncated_stores[store] = FeatureStore(whole)
    return FeatureTable(_untruncated_stores[store], table.rows)


def select_finite_training_set(
    comparison: Comparison, features: Sequence[Feature] = ()
) -> FeatureTable:
    """Return the finite recordings. Unless they are truncated, `features` share the pass."""
    train = comparison.train
    train.compute([SIGNATURE, IDENTITY, *(features if get_untruncated(train) is train else ())])
    train = train[train.get_feature(FINITE)["finite"]]
    if not len(train):
        raise CannotMeasureError("every training recording has non-finite samples")
    return train


def get_patient_names(table: FeatureTable) -> Array:
    """Return each recording's `patient_id` as text that compares across sets; "" if it has none."""
    column = next((v for k, v in table.labels.items() if k.lower() == "patient_id"), None)
    if column is None:
        return np.full(len(table), "")
    # A column with a missing value is read as floats.
    names = [name.removesuffix(".0") for name in column.astype(str).tolist()]
    return np.array(["" if name == "nan" else name for name in names], str)


def select_unseen(real: FeatureTable, train: FeatureTable) -> tuple[FeatureTable, FeatureTable]:
    """Return the real recordings that are not in `train`: of other patients, and of its own."""
    digests, train_digests = (table.get_feature(IDENTITY)["digest"] for table in (real, train))
    unseen = real[~np.isin(digests, train_digests)]
    names = get_patient_names(unseen)
    is_known = np.isin(names, get_patient_names(train)) & (names != "")
    return unseen[~is_known], unseen[is_known]


def list_linking_features(comparison: Comparison) -> list[Feature]:
    """Return `reidentification`'s feature if it can run. In the same pass it costs a quarter."""
    train = comparison.train
    has_patients = train.store is not comparison.real.store and any(get_patient_names(train))
    return [PATIENT_EMBEDDING] if has_patients else []
