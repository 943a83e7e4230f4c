import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ecgen import EcgSet
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.gates.sampling import make_sampler
from pytest_ecgen.metrics import FEDMetric, MAEMetric
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.stats.decision import estimate_floor, scale_tolerance
from pytest_ecgen.stats.resampling import draw_splits


@pytest.mark.parametrize(
    ("metric", "real_count", "synth_count", "expected"),
    [
        (FEDMetric(), 1000, 1000, (500, 500)),
        (FEDMetric(), 1000, 250, (750, 250)),
        (FEDMetric(), 9, 0, (5, 4)),
        (FEDMetric(), 20_000, 10_000, (2000, 2000)),
        (MAEMetric(), 2000, 2000, (500, 500)),
    ],
)
def test_sizes_are_the_largest_that_the_real_set_fills(metric, real_count, synth_count, expected):
    table = FeatureStore(EcgSet(np.zeros((real_count, 1, 20)))).get_table()
    sampler = make_sampler(metric, Comparison(table, table[:synth_count], table), seed=0)
    assert sampler.get_max_sizes(has_synth=synth_count > 0) == expected


@given(st.lists(st.integers(0, 30), min_size=10, max_size=80), st.integers(0, 99))
def test_splits_are_disjoint_and_keep_each_group_on_one_side(patient_ids, seed):
    groups, size = np.array(patient_ids), len(patient_ids) // 2
    for real, candidate in draw_splits(groups, size, 3, seed):
        assert sorted([*real, *candidate]) == list(range(len(groups)))
        assert not set(groups[real]) & set(groups[candidate])
        assert 0 <= size - len(candidate) < np.unique(groups[real], return_counts=True)[1].min()


def test_patients_and_duplicates_share_a_group():
    data = np.random.default_rng(0).normal(size=(5, 1, 40))
    data[4] = data[3]
    table = FeatureStore(EcgSet(data, labels={"patient_id": ["a", "b", "a", "", ""]})).get_table()
    assert get_group_ids(table).tolist() == [0, 1, 0, 3, 3]


@given(st.permutations(range(6)))
def test_duplicate_under_two_patient_ids_joins_both_patients(order):
    data = np.random.default_rng(0).normal(size=(6, 1, 40))
    data[2], data[4] = data[1], data[3]
    patient_ids = np.array(["a", "a", "b", "b", "c", "d"])
    ecg_set = EcgSet(data[order], labels={"patient_id": patient_ids[order]})
    group_ids = get_group_ids(FeatureStore(ecg_set).get_table())[np.argsort(order)]
    assert len(set(group_ids[:5])) == 1
    assert group_ids[5] != group_ids[0]


def test_margin_comes_from_the_noise_of_an_average_or_from_the_tolerance():
    constant, subsamples = [2.0] * 8, [1.0, 3.0]
    floor = estimate_floor(constant, subsamples, 10**9, 0, is_average=True)
    assert floor.margin == pytest.approx(5 * 2)
    assert estimate_floor(constant, subsamples, 10**9, 0.3).margin == 0.3
    assert estimate_floor([1.0, math.nan, math.nan], subsamples, 100, 0) is None


def test_tolerance_grows_only_for_small_sets():
    assert [scale_tolerance(0.04, size) for size in (4, 25, 50, 500)] == [0.5, 0.08, 0.04, 0.04]
