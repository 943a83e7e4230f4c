import numpy as np
import pytest

from pytest_ecgen import evaluate
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.stats.outliers import find_outliers

REAL, SYNTH = np.random.default_rng(0).normal(size=(2, 250, 5))


@pytest.mark.parametrize(("injected_count", "expected_count"), [(0, 0), (2, 2), (12, 5)])
def test_find_outliers_returns_at_most_two_percent_worst_first(injected_count, expected_count):
    synth = SYNTH.copy()
    synth[:injected_count, 3] = 1000 - np.arange(injected_count)
    assert find_outliers(REAL, synth).tolist() == list(range(expected_count))


@pytest.mark.parametrize("synth", [SYNTH + 1000, SYNTH * 1000])
def test_change_in_every_row_is_no_outlier(synth):
    assert not len(find_outliers(REAL, synth))


def test_row_within_the_real_range_is_no_outlier():
    real, synth = REAL.copy(), SYNTH.copy()
    real[0, 0], synth[0, 1] = 1000, 10
    assert not len(find_outliers(real, synth))


@pytest.mark.parametrize(
    ("fault", "row_count", "corrupt"),
    [
        ("outlier", 12, lambda signals, noise: signals * 9),
        ("outlier", 12, lambda signals, noise: signals + 0.3 * noise),
        ("outlier_lead", 12, lambda signals, noise: signals * ([[1]] * 11 + [[30]])),
        ("huge", 1, lambda signals, noise: signals + 2 * noise),
    ],
)
def test_validity_lists_corrupted_recordings(fault, row_count, corrupt):
    real, synth = (simulate(n, n, fs=100, seconds=5).data for n in (500, 250))
    assert evaluate(real, synth, ["validity"], fs=100)["validity"].findings == []
    noise = np.random.default_rng(0).normal(size=synth[:row_count].shape)
    synth[:row_count] = corrupt(synth[:row_count], noise)
    result = evaluate(real, synth, ["validity"], fs=100)["validity"]
    assert result.extra["recordings"][fault] == list(range(row_count))
    assert any(finding.startswith(f"{row_count} of 250") for finding in result.findings)


@pytest.mark.parametrize("distinct_count", [1, 3])
def test_density_of_equal_sets_with_tied_distances_is_about_one(distinct_count):
    data = np.tile(simulate(distinct_count, fs=100).data, (60 // distinct_count, 1, 1))
    assert evaluate(data, data.copy(), ["density"], fs=100)["density"].score == pytest.approx(
        1, abs=0.06
    )
