import numpy as np
import pytest

from pytest_ecgen import EcgenError, EcgSet, run_gates
from pytest_ecgen.metrics import augmentation
from pytest_ecgen.metrics.augmentation import AugmentationGainMetric
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.stats.resampling import Split

LABELS = np.arange(240) % 2


def make_set(seed, labels=LABELS, **columns):
    """Noise, with a weak tone in the recordings of one class."""
    rng = np.random.default_rng(seed)
    tones = np.sin(0.6 * np.arange(100) + rng.uniform(0, 7, (240, 1))) * LABELS[:, None]
    data = 0.7 * tones + rng.normal(size=tones.shape)
    return EcgSet(data[:, None], 100, labels={"MI": labels, **columns})


def test_true_labels_gain_as_real_ones_and_inverted_labels_lose():
    good, bad = (
        AugmentationGainMetric(n_train=20, n_repeats=10).compute(make_set(0), make_set(1, labels))
        for labels in (LABELS, 1 - LABELS)
    )
    assert good.extra["low"] < good.extra["real_gain"] < good.extra["high"]
    assert bad.extra["low"] < bad.score < bad.extra["high"] < 0 < good.score
    assert bad.extra["per_class"] == {"MI": bad.score}
    assert (bad.extra["n_train"], bad.extra["n_added"]) == (20, 80)


def make_weak_set(seed, count, is_shuffled=False):
    """One class has a tone too weak to learn from a few recordings."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 2
    tones = np.sin(0.6 * np.arange(100) + rng.uniform(0, 7, (count, 1))) * labels[:, None]
    data = 0.8 * tones + rng.normal(size=tones.shape)
    return EcgSet(
        data[:, None], 100, labels={"MI": rng.permutation(labels) if is_shuffled else labels}
    )


def test_defaults_separate_true_from_shuffled_labels():
    real = make_weak_set(0, 1200)
    good, bad = (
        AugmentationGainMetric(n_repeats=10).compute(real, make_weak_set(1, 400, is_shuffled))
        for is_shuffled in (False, True)
    )
    assert bad.extra["per_class_high"]["MI"] < 0 < good.extra["per_class_low"]["MI"]
    assert good.extra["low"] < good.extra["real_gain"] < good.extra["high"]


def test_gate_has_a_floor_and_its_interval_takes_a_constant_limit():
    limits = {
        "augmentation_gain": {"params": {"n_repeats": 2, "n_train": 20}},
        "augmentation_gain.high": {"min": 0},
    }
    synth = make_set(1, 1 - LABELS)
    result = run_gates(make_set(0), synth, metrics=list(limits), limits=limits)
    gain, high = result.gates
    assert gain.score < gain.limit < gain.floor
    assert high.score < high.limit == 0


@pytest.mark.realdata
def test_ptbxl_gains_from_held_out_recordings_and_loses_from_shuffled_labels(
    real_ecgs, data_directory
):
    rows = np.random.default_rng(0).permutation(8704)
    labels = data_directory / "ptbxl_holdout_labels.csv"
    dataset = EcgSet(real_ecgs("ptbxl_holdout")[:, :, :300], 100, labels=labels)
    real, held_out = dataset.take(rows[:1000]), dataset.take(rows[1000:1300])
    shuffled = held_out.replace(labels=dataset.take(rows[1300:1600]).labels)
    metric = AugmentationGainMetric(columns=["NORM", "MI", "STTC", "CD", "HYP"])
    good, bad = (metric.compute(real, synth).extra for synth in (held_out, shuffled))
    assert 0 < good["low"] < good["real_gain"] < good["high"]
    assert bad["high"] < -0.05


def test_subsample_has_the_whole_sets_weight_in_the_fit(monkeypatch):
    synth_counts = []

    def record_fold(train, test):
        added = train[train >= 240]
        synth_counts.append((len(added), len(set(added))))
        return np.zeros((len(test), 1))

    monkeypatch.setattr(augmentation, "make_linear_classifier", lambda *_: record_fold)
    sets = Comparison.from_data(make_set(0), make_set(1))
    real, synth = sets.full_split
    AugmentationGainMetric(n_repeats=2).measure(sets, [sets.full_split, Split(real, synth[:120])])
    assert synth_counts[1] == (80, 80)
    assert synth_counts[-2] == (80, 40)


def test_no_patient_and_no_copy_is_both_fitted_on_and_held_out(monkeypatch):
    folds = []

    def record_fold(train, test):
        folds.append((train, test))
        return np.zeros((len(test), 1))

    monkeypatch.setattr(augmentation, "make_linear_classifier", lambda *_: record_fold)
    real, synth = make_set(0, patient_id=np.arange(240) // 4), make_set(1)
    synth.data[:40] = real.data[:40]
    assert AugmentationGainMetric(n_repeats=2).compute(real, synth).score == 0
    for train, test in folds:
        assert not set(train // 4) & set(test // 4)
        assert test.min() >= 40


def test_unusable_parameters_are_reported():
    with pytest.raises(EcgenError, match="n_repeats must be >= 2"):
        AugmentationGainMetric(n_repeats=1)
    with pytest.raises(EcgenError, match="penalty must be > 0"):
        AugmentationGainMetric(penalty=0)
    result = AugmentationGainMetric(n_train=121).compute(make_set(0), make_set(1))
    assert "needs 242 recordings on the real side" in result.reason
