import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_ecgen.reference import surrogates
from pytest_ecgen.stats.distances import compute_sorted_wasserstein


def make_table(count=1000):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=count)
    columns = [
        shared,
        np.exp(shared + 0.5 * rng.normal(size=count)),
        rng.poisson(9, count) - 9,
        rng.random(count) < 0.007,
        np.where(rng.random(count) < 0.3, np.nan, rng.normal(size=count)),
        np.full(count, 0.02),
        np.full(count, np.nan),
    ]
    return np.column_stack(columns).astype(np.float32)


def test_surrogates_keep_distributions_correlations_and_missing_shares():
    table = make_table()
    rows = surrogates.draw_distribution(surrogates.summarize_distribution(table), 1000, 1000)
    distances = compute_sorted_wasserstein(*(np.sort(x[:, :3].T) for x in (table, rows)))
    assert (distances < 0.03 * table[:, :3].std(axis=0)).all()
    assert np.corrcoef(rows[:, 0], np.log(rows[:, 1]))[0, 1] == pytest.approx(0.89, abs=0.03)
    assert (rows[:, 2] % 1 == 0).all()
    assert rows[:, 3].sum() == table[:, 3].sum()
    assert np.isnan(rows).sum(axis=0).tolist() == np.isnan(table).sum(axis=0).tolist()
    assert rows[:, 5] == pytest.approx(0.02)


@given(st.integers(2 * surrogates.MIN_PATIENTS, 2000))
def test_every_bin_has_the_minimum_of_patients(count):
    sizes = np.diff(surrogates.get_bin_starts(count), append=count)
    assert len(sizes) >= 2
    assert sizes.min() >= surrogates.MIN_PATIENTS


def test_no_surrogate_or_aggregate_shows_an_extreme_patient():
    table = make_table()
    table[0, 0] = 1000
    rows = surrogates.draw_distribution(surrogates.summarize_distribution(table), 1000, 1000)
    assert rows[:, 0].max() < 20
    assert np.isin(rows[:, 0], table[:, 0]).sum() <= 1


def test_moment_surrogates_are_exact_across_scales():
    values = np.random.default_rng(0).lognormal(size=(300, 2, 4)) * [1e-6, 1, 1e4, 0]
    summary = surrogates.summarize_moments(values)
    redrawn = surrogates.summarize_moments(surrogates.draw_moments(summary, 120))
    for name, expected in summary.items():
        np.testing.assert_allclose(redrawn[name], expected, rtol=1e-9, atol=1e-22)
