import json
from functools import cache

import numpy as np
import pytest

from pytest_ecgen import run_gates
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.beat_codes import BEAT_CODES, normalize_vectors
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.patient_embedding import PATIENT_EMBEDDING
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy import MembershipMetric, ReidentificationMetric
from pytest_ecgen.metrics.privacy.attack import Attack, Points, estimate_share
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.models.auroc import compute_auroc

FS = 100


@cache
def simulate_visits():
    """Three 4 s recordings of each of 240 patients."""
    return np.split(simulate(240, fs=FS, seconds=12).data, 3, axis=-1)


def make_set(visits, patients):
    signals = np.concatenate([simulate_visits()[visit][patients] for visit in visits])
    return EcgSet(signals, FS, labels={"patient_id": np.tile(patients, len(visits))})


TRAINED, HELD_OUT, NEW = np.split(np.arange(240), [60, 180])


def run_check(metric, real, synth, train):
    result = score_whole_sets(metric, Comparison.from_data(real, synth, FS, train=train))
    json.dumps(result.extra, allow_nan=False)
    return result, metric.run_test(result, None)


@pytest.mark.parametrize("metric", [MembershipMetric(), ReidentificationMetric()])
def test_only_recordings_of_training_patients_fail(metric):
    real, train = make_set([0], HELD_OUT), make_set([0, 1], TRAINED)
    honest, honest_outcome = run_check(metric, real, make_set([2], NEW), train)
    leaking, outcome = run_check(metric, real, make_set([2], TRAINED), train)
    assert (honest_outcome.passed, honest_outcome.refusal) == (True, "")
    assert (outcome.passed, outcome.refusal) == (False, leaking.findings[0])
    assert honest.score < outcome.limit < leaking.score


def test_membership_reports_three_estimates_with_intervals():
    real, train = make_set([0], HELD_OUT), make_set([0], TRAINED)
    extra = run_check(MembershipMetric(), real, train.data * 1.1, train)[0].extra
    for name in ("auroc", "true_positive_rate", "nearer_share"):
        assert 0.85 < extra[f"{name}_low"] <= extra[name] <= extra[f"{name}_high"] == 1


def test_second_recordings_may_come_from_real_set():
    real, train = make_set([1], np.r_[TRAINED, HELD_OUT]), make_set([0], TRAINED)
    result, outcome = run_check(ReidentificationMetric(), real, train, train)
    assert (result.extra["patients"], outcome.passed) == (60, False)


def test_shift_between_real_sets_is_not_a_leak():
    rng = np.random.default_rng(0)
    train, synth, held_out = (
        normalize_vectors(rng.normal(mean, 1, (600, 16))) for mean in (1, 1, 0)
    )
    targets, controls = Points(train, np.arange(600)), Points(held_out, 600 + np.arange(600))
    attack = Attack.run(targets, controls, targets, synth, seed=0)
    distances = np.r_[targets.find_distances(synth), controls.find_distances(synth)]
    assert compute_auroc(-distances, np.arange(1200) < 600) > 0.95
    assert attack.estimate_auroc().value < 0.6 < attack.compute_auroc_limit(0.001)
    assert attack.estimate_true_positive_rate().value < attack.compute_true_positive_limit(0.001)


def test_share_interval_matches_scipy():
    from scipy.stats import binomtest

    assert estimate_share(7, 40)[1:] == pytest.approx(tuple(binomtest(7, 40).proportion_ci()))


@pytest.mark.parametrize(
    ("train", "gate", "advice"),
    [
        (lambda: None, "membership", "needs a held-out set: pass the training set with train=..."),
        (lambda: make_set([1], HELD_OUT), "membership", "but 0 real ones"),
        (lambda: make_set([0], TRAINED).data, "reidentification", "labels={'train': ...}"),
        (lambda: make_set([0], TRAINED), "reidentification", "with a second recording"),
    ],
)
def test_named_check_without_its_sets_fails_with_advice(train, gate, advice):
    real, synth = make_set([0], HELD_OUT[:30]), make_set([0], NEW[:10])
    (result,) = run_gates(real, synth, train=train(), fs=FS, metrics=gate).gates
    assert result.status == "failed"
    assert advice in result.reason


def test_default_suite_lists_checks_that_cannot_run():
    real, synth = make_set([0], HELD_OUT[:8]), make_set([0], NEW[:4])
    left_out = run_gates(real, synth).compared["default"].left_out
    assert "needs a held-out set" in left_out["membership"] == left_out["reidentification"]


def test_update_refuses_leak_that_selected_gates_miss(tmp_path):
    options = {"train": make_set([0], TRAINED), "metrics": "swd", "thresholds": tmp_path}
    synth = make_set([1], TRAINED).data
    synth = synth + np.random.default_rng(0).normal(0, 0.03, synth.shape)
    result = run_gates(make_set([0], HELD_OUT), synth, fs=FS, update=True, force=True, **options)
    assert "cannot be accepted" in result.problems[0]
    assert not (tmp_path / "baseline.yaml").exists()


@pytest.mark.parametrize("feature", [BEAT_CODES, PATIENT_EMBEDDING])
@pytest.mark.parametrize("leads", [("I", "II", "V1"), ("ch1",)])
def test_encoders_ignore_block_and_unit(feature, leads):
    signals = simulate_visits()[0][:5, : len(leads)]
    together, alone, scaled = (
        feature.compute(Block(each, FS, leads)) for each in (signals, signals[:1], signals * 1024)
    )
    assert not feature.cached
    for name, values in together.items():
        np.testing.assert_array_equal(values[:1], alone[name])
        np.testing.assert_array_equal(values, scaled[name])
