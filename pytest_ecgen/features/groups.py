"""Groups of dependent recordings: those of one patient, and duplicates."""

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.data.label_names import find_column
from pytest_ecgen.features.identity import IDENTITY
from pytest_ecgen.features.store import FeatureTable


def get_patient_ids(table: FeatureTable) -> Index:
    """Return each recording's patient as the index of that patient's first recording.

    A recording with no `patient_id` label is its own patient.
    """
    indices = np.arange(len(table))
    if (column := find_column(table.ecg_set.labels, "patient_id")) is None:
        return indices
    names = table.labels[column].astype(str)
    return np.where(np.isin(names, ["", "nan"]), indices, _find_first_equal(names))


def get_group_ids(table: FeatureTable) -> Index:
    """Return one id for all recordings that are linked by a patient or by equal samples.

    A recording that is stored under two patient ids joins both patients into one group.
    """
    links = get_patient_ids(table), _find_first_equal(table.get_feature(IDENTITY)["digest"])
    group_ids = np.arange(len(table))
    while any((group_ids != group_ids[link]).any() for link in links):
        for link in links:
            np.minimum.at(group_ids, link, group_ids.copy())
            group_ids = group_ids[link]
    return group_ids


def _find_first_equal(values: Array) -> Index:
    _, first_indices, inverse = np.unique(values, return_index=True, return_inverse=True)
    return first_indices[inverse]
