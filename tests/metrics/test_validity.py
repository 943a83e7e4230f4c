import json
from functools import cache

import numpy as np
import pytest

from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.metrics.validity import ValidityMetric
from pytest_ecgen.stats.counts import (
    compute_binomial_limit,
    compute_fisher_limit,
    compute_fisher_p_value,
)

FS = 100


@cache
def _simulate_signals():
    return simulate(750, fs=FS, seconds=5).data[:, [1, 6, 10]]


def make_sets(real=60, synth=60):
    return _simulate_signals()[:real].copy(), _simulate_signals()[500 : 500 + synth].copy()


def run_validity(real, synth, accepted=None):
    metric = ValidityMetric()
    result = score_whole_sets(metric, Comparison.from_data(real, synth, FS))
    json.dumps(result.extra, allow_nan=False)
    return result, metric.run_test(result, accepted)


def test_count_limits_match_scipy():
    from scipy.stats import binom, fisher_exact

    expected = fisher_exact([[9, 41], [3, 97]], alternative="greater").pvalue
    assert compute_fisher_p_value(9, 50, 3, 100) == pytest.approx(expected)
    assert compute_fisher_limit(250, 0, 500, 0.0014) == 5
    assert compute_binomial_limit(10_000, 2e-4, 0.0015) == binom.isf(0.0015, 10_000, 2e-4)


@pytest.mark.parametrize("size", [1, 8, 60])
def test_fault_free_recordings_pass(size):
    result, outcome = run_validity(*make_sets(size, size))
    assert (result.score, outcome.passed, outcome.refusal, outcome.findings) == (0, True, "", [])


FAULTS = {
    "flat": lambda x: np.full_like(x, 0.3),
    "flat_lead": lambda x: x * np.array([1, 0, 1])[:, None],
    "dropout": lambda x: x * (np.arange(500) < 300),
    "clipped": lambda x: np.clip(x, *np.quantile(x, [0.03, 0.97], axis=-1, keepdims=True)),
    "no_rhythm": lambda x: np.random.default_rng(0).normal(0, 0.2, x.shape),
    "faint": lambda x: x / 100,
    "huge": lambda x: x * 100,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_fails_and_lists_recordings(fault):
    real, synth = make_sets()
    synth[10:30] = FAULTS[fault](synth[10:30])
    result, outcome = run_validity(real, synth)
    assert result.extra["recordings"][fault] == list(range(10, 30))
    assert not outcome.passed
    assert not outcome.is_unusable
    assert outcome.findings[0].startswith("20 of 60")
    assert outcome.findings[0].endswith("(real 0%): 10, 11, 12 and 17 more")


def test_six_flat_recordings_in_250_fail():
    real, synth = make_sets(500, 250)
    synth[:6] = 0
    assert not run_validity(real, synth)[1].passed


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_non_finite_sample_is_unusable_despite_baseline(value):
    real, synth = make_sets(8, 8)
    synth[3, 1, 7] = value
    result, outcome = run_validity(real, synth, {"non_finite": [5, 8]})
    assert result.extra["recordings"] == {"non_finite": [3]}
    assert (outcome.passed, outcome.is_unusable) == (False, True)
    assert outcome.refusal == "non-finite samples in recordings 3"


def test_one_huge_recording_fails():
    real, synth = make_sets()
    synth[5] *= 50
    assert run_validity(real, synth)[1].findings == [
        "1 of 60 are over 10 times as large or as noisy as any real one (real 0%): 5"
    ]


@pytest.mark.parametrize("fault", ["flat", "no_rhythm"])
@pytest.mark.parametrize("size", [4, 60])
def test_set_without_beats_is_refused_despite_baseline(fault, size):
    real, synth = make_sets(size, size)
    _, outcome = run_validity(real, FAULTS[fault](synth))
    assert outcome.is_unusable
    assert f"{size} of {size} recordings are flat or beatless" in outcome.refusal
    assert not run_validity(real, FAULTS[fault](synth), outcome.groups)[1].passed


def test_seven_flat_recordings_in_twelve_are_refused():
    real, synth = make_sets(12, 12)
    synth[:7] = 0
    assert (
        run_validity(real, synth)[1].refusal == "7 of 12 recordings are flat or beatless (real 0%)"
    )


@pytest.mark.parametrize("size", [8, 60])
def test_shifted_noisy_duplicates_fail(size):
    real, synth = make_sets(size, size)
    rng = np.random.default_rng(0)
    repeats = np.array([np.roll(synth[row % 2], rng.integers(30), -1) for row in range(size)])
    result, outcome = run_validity(real, repeats + rng.normal(0, 0.005, synth.shape))
    assert result.extra["recordings"]["duplicate"] == list(range(2, size))
    assert not outcome.passed


def test_faults_at_real_rate_pass():
    real, synth = make_sets()
    real[:15, 1], synth[:20, 1] = 0, 0
    result, outcome = run_validity(real, synth)
    assert (result.score, outcome.floor, outcome.passed) == (20 / 60, 15 / 60, True)


def test_fault_share_is_tested_against_baseline():
    def run_with_flat_leads(count, accepted=None):
        real, synth = make_sets()
        synth[:count, 1] = 0
        return run_validity(real, synth, accepted)[1]

    accepted = run_with_flat_leads(18).groups
    assert run_with_flat_leads(22, accepted).passed
    assert "(real 0%, baseline 30%)" in run_with_flat_leads(45, accepted).findings[0]
    assert run_with_flat_leads(0, accepted).improved
    assert not run_with_flat_leads(22, {"flat": [0, 60]}).passed


def test_finding_reports_unit_mismatch():
    real, _ = make_sets()
    expected = "unit mismatch: amplitudes are 1,000 times real; set units="
    assert run_validity(real, real * 1000)[1].findings[0] == expected


def test_sine_waves_pass_against_sine_waves():
    rng = np.random.default_rng(0)
    waves = np.sin(7 * np.arange(500) / FS + rng.uniform(0, 7, (220, 1, 1)))
    result, outcome = run_validity(waves[:20], waves[20:])
    assert (result.score, outcome.passed) == (0, True)


def test_constant_tail_is_not_a_fault():
    real, synth = make_sets()
    synth[..., -11:] = synth.max(axis=-1, keepdims=True)
    assert run_validity(real, synth)[0].score == 0
