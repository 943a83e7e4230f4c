from functools import cache

import numpy as np
import pytest

from pytest_ecgen import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.realism.tails import TailsMetric, _find_excesses
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.run.defects import plant

FS, FAULTY_ROWS = 100, list(range(0, 120, 8))


@cache
def simulate_signals(seed, count=120):
    return simulate(count, seed, fs=FS, seconds=5).data


@cache
def get_real_table():
    return FeatureStore(EcgSet(simulate_signals(0, 240), FS)).get_table()


def measure_tails(synth, real=None):
    real = real or get_real_table()
    synth = FeatureStore(synth if isinstance(synth, EcgSet) else EcgSet(synth, FS)).get_table()
    return score_whole_sets(TailsMetric(), Comparison(real, synth, real))


def add_noise(seed, rows, leads=slice(None)):
    signals = simulate_signals(seed).copy()
    signals[rows, leads] += np.random.default_rng(0).normal(0, 0.1, signals[rows, leads].shape)
    return signals


def test_healthy_set_passes_alone_and_against_another():
    accepted = TailsMetric().run_test(measure_tails(simulate_signals(1)), None)
    assert accepted.passed
    assert not TailsMetric().run_test(measure_tails(simulate_signals(2)), accepted.groups).findings


@pytest.mark.parametrize("leads", [slice(None), 7], ids=["all leads", "one lead"])
def test_few_noisy_recordings_fail_and_are_named(leads):
    result = measure_tails(add_noise(1, FAULTY_ROWS, leads))
    assert not TailsMetric().run_test(result, None).passed
    scores = result.recording_columns["outlier_score"]
    assert set(FAULTY_ROWS) <= result.recording_columns["finding"].keys()
    if leads != 7:
        assert sorted(sorted(scores, key=scores.get)[-len(FAULTY_ROWS) :]) == FAULTY_ROWS
        assert "high-frequency noise" in result.findings[0]


def test_accepted_share_of_faults_passes_and_a_new_fault_fails():
    accepted = TailsMetric().run_test(measure_tails(add_noise(1, FAULTY_ROWS)), None).groups
    signals = add_noise(2, FAULTY_ROWS)
    assert TailsMetric().run_test(measure_tails(signals), accepted).passed
    signals[1::7] *= 5
    assert not TailsMetric().run_test(measure_tails(signals), accepted).passed


def test_change_in_every_recording_is_left_to_realism():
    assert measure_tails(simulate_signals(1) * 2).score < 1


def test_false_alarm_rate_is_within_budget_for_heavy_tails():
    rng, alarm_count = np.random.default_rng(0), 0
    for _ in range(1500):
        real, synth = ({"noisy": rng.standard_cauchy(n).tolist()} for n in (60, 40))
        extra = {"rows": list(range(40)), "real_scores": real, "scores": synth}
        alarm_count += _find_excesses(extra, None)[0].evidence > 1
    assert alarm_count <= 6  # the budget gives at most 2.6


@pytest.mark.realdata
def test_defects_in_few_real_recordings_are_named(real_ecgs):
    chapman = EcgSet(real_ecgs("chapman"))
    real = FeatureStore(chapman.take(np.arange(600))).get_table()
    planted = plant(chapman.take(np.arange(600, 1000)), "reverse_few")
    assert "reversed time" in measure_tails(planted, real).findings[0]
