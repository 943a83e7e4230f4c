import numpy as np
import pytest
import torch

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.conditional import (
    HRAdherenceMetric,
    LabelAdherenceMetric,
    TSTRMetric,
    adherence,
)
from pytest_ecgen.models import classifier
from pytest_ecgen.stats.resampling import Split

for_each_trained_metric = pytest.mark.parametrize(
    "metric_class", [LabelAdherenceMetric, TSTRMetric]
)
RATES = np.array([50.0, 60, 75, 100, 120, 150])


def make_pulse_set(rates, **labels):
    time = np.arange(2000) / 250
    period = 60 / np.asarray(rates)[:, None]
    spikes = np.exp(-0.5 * ((time % period - period / 2) / 0.012) ** 2)
    return EcgSet(spikes[:, None], 250, labels=labels)


def make_tone_set(classes, seed, labels=None):
    """The class sets the frequency."""
    rng, classes = np.random.default_rng(seed), np.asarray(classes)
    phase = 2 * np.pi * (4 + 5 * classes[:, None]) * np.arange(100) / 100
    data = np.sin(phase + rng.uniform(0, 7, (len(classes), 1))) + rng.normal(0, 0.4, phase.shape)
    return EcgSet(data[:, None], 100, labels={"dx": classes if labels is None else labels})


CLASSES = np.arange(90) % 3
REAL = make_tone_set(CLASSES, 0)


@pytest.fixture
def short_training(monkeypatch):
    monkeypatch.setattr(classifier, "MIN_STEPS", 30)


def test_adherence_ignores_nan_pairs():
    result = adherence(torch.tensor([60, 70, 80, 90]), [62, np.nan, 77, 94])
    assert result.score == 3
    # The centered values are (−50, 10, 40) / 3 and (−47, −2, 49) / 3.
    r = 4290 / np.sqrt(4200 * 4614)
    assert result.extra == pytest.approx({"pearson_r": r, "bias": 1, "n_measured": 3})


@pytest.mark.filterwarnings("error")
def test_adherence_handles_degenerate_and_invalid_input():
    assert np.isnan(adherence([60, 60], [61, 63]).extra["pearson_r"])
    assert "no recording" in adherence([60], [np.nan]).reason
    with pytest.raises(EcgenError, match="equal lengths, got 2 and 1"):
        adherence([1, 2], [1])
    with pytest.raises(EcgenError, match="must hold numbers"):
        adherence(["fast"], [1])


def test_hr_adherence_is_mean_absolute_error_in_bpm():
    result = HRAdherenceMetric().compute(make_pulse_set(RATES), make_pulse_set(RATES + 7, hr=RATES))
    assert result.score == pytest.approx(7, abs=0.2)
    assert result.extra["pearson_r"] > 0.999
    assert result.extra["n_measured"] == 6
    assert "+7.0 bpm" in result.findings[0]
    named_column_result = HRAdherenceMetric(column="cond").compute(
        make_pulse_set(RATES), make_pulse_set(RATES, cond=RATES)
    )
    assert named_column_result.score < 0.2


@pytest.mark.parametrize(("labels", "floor"), [({}, 0), ({"heart_rate": RATES + 3}, 3)])
def test_hr_adherence_floor_uses_real_labels(labels, floor):
    sets = Comparison.from_data(make_pulse_set(RATES, **labels), make_pulse_set(RATES))
    comparison = sets.select(sets.real, sets.synth[:0])
    (result,) = HRAdherenceMetric().measure(comparison, [Split(np.arange(3), np.arange(3, 6))])
    assert result.score == pytest.approx(floor, abs=0.2)


def test_hr_adherence_gives_nan_without_beats_or_labels():
    real, synth = make_pulse_set(RATES), make_pulse_set(RATES, hr=RATES)
    synth.data[:4] = 0
    assert "only 2 of 6" in HRAdherenceMetric().compute(real, synth).reason
    assert "requested heart rates" in HRAdherenceMetric().compute(real, real).reason
    assert np.isnan(
        HRAdherenceMetric().compute(real, make_pulse_set(RATES, hr=RATES * np.nan)).score
    )
    assert "needs beats" in HRAdherenceMetric().compute(synth, synth).reason


def test_label_columns_determine_default_suite():
    assert HRAdherenceMetric().is_in_default_suite([], ["heart_rate"])
    assert not HRAdherenceMetric().is_in_default_suite(["heart_rate"], ["MI"])
    assert TSTRMetric().is_in_default_suite(["MI", "CD"], ["MI"])
    assert not TSTRMetric().is_in_default_suite(["MI", "ecg_id", "hr"], ["CD", "ecg_id", "hr"])
    assert not TSTRMetric(columns=["CD"]).is_in_default_suite(["MI", "CD"], ["MI"])


@for_each_trained_metric
class TestTrainedMetrics:
    def test_matching_labels_score_high(self, metric_class):
        result = metric_class().compute(REAL, make_tone_set(CLASSES, 1))
        assert result.score > 0.98
        assert result.higher_is_better

    def test_swapped_classes_score_low(self, metric_class):
        result = metric_class().compute(
            REAL, make_tone_set(CLASSES, 1, np.array([0, 2, 1])[CLASSES])
        )
        by_class = result.extra["per_class"]
        assert by_class["dx=0"] > 0.98
        assert max(by_class["dx=1"], by_class["dx=2"]) < 0.55
        assert result.findings[0].endswith("dx=0 1.00")

    def test_missing_class_scores_chance(self, metric_class):
        result = metric_class().compute(REAL, make_tone_set(np.arange(90) % 2, 1))
        assert result.extra["per_class"]["dx=2"] == 0.5
        assert result.score < 0.84
        assert result.findings[0].endswith("dx=2")

    def test_rare_real_class_is_excluded(self, metric_class):
        result = metric_class().compute(
            make_tone_set([0] * 35 + [1] * 35 + [2] * 19, 0), make_tone_set(CLASSES, 1)
        )
        assert result.extra["rare_classes"] == ["dx=2"]
        assert list(result.extra["per_class"]) == ["dx=0", "dx=1"]

    def test_copies_are_never_scored(self, metric_class):
        assert "fitted on 90 of the 90" in metric_class().compute(REAL, REAL).reason
        synth = make_tone_set(CLASSES, 1)
        synth.data[:30] = REAL.data[:30]
        assert metric_class().compute(REAL, synth).extra["n_scored"] == 60

    def test_missing_labels_give_reason(self, metric_class):
        unlabeled = EcgSet(make_tone_set(CLASSES, 1).data, 100)
        assert "needs class labels (labels=)" in metric_class().compute(unlabeled, REAL).reason
        assert "dx on both sets" in metric_class().compute(REAL, unlabeled).reason
        imbalanced = make_tone_set(np.arange(400) < 20, 0)
        assert (
            "common enough"
            in metric_class().compute(imbalanced, make_tone_set(np.arange(50) % 2, 1)).reason
        )
        with pytest.raises(EcgenError, match="did you mean 'dx'"):
            metric_class(columns="dxx").compute(REAL, REAL)


@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize(
    ("metric_class", "sizes"), [(LabelAdherenceMetric, [45]), (TSTRMetric, [30, 45, 60])]
)
def test_resnet_splits_match_fit_classifier_and_share_fits(metric_class, sizes, monkeypatch):
    real, synth = (
        make_tone_set(CLASSES, seed, np.where(np.arange(90) % 7, CLASSES, 0)) for seed in (5, 6)
    )
    fits, train = [], classifier.train_network
    monkeypatch.setattr(classifier, "_fits", type(classifier._fits)())
    monkeypatch.setattr(
        classifier, "train_network", lambda *args: fits.append(len(args[0])) or train(*args)
    )
    sets, indices = Comparison.from_data(real, synth), np.arange(45)
    splits = [Split(indices, np.arange(*ends)) for ends in [(90, 150), (90, 120), (45, 90)]]
    results = metric_class(classifier="resnet").measure(sets.select(sets.real, sets.synth), splits)
    candidate_sets = [synth.take(slice(60)), synth.take(slice(30)), real.take(slice(45, 90))]
    for result, candidates in zip(results, candidate_sets, strict=True):
        fitted, scored = (
            (candidates, real.take(indices))
            if metric_class is TSTRMetric
            else (real.take(indices), candidates)
        )
        assert result.score == pytest.approx(classifier.fit_classifier(fitted).score(scored))
    assert sorted(fits) == sizes


def test_linear_classifier_equals_scikit_learn_ridge():
    from sklearn.linear_model import Ridge
    from sklearn.metrics import roc_auc_score

    synth = make_tone_set(CLASSES, 1, np.where(np.arange(90) % 4, CLASSES, 0))
    train, test = (get_encoder("builtin").encode(each).astype(float) for each in (REAL, synth))
    model = Ridge(10 * train.var(axis=0).sum()).fit(train, np.eye(3)[CLASSES])
    expected = roc_auc_score(np.eye(3)[synth.labels["dx"]], model.predict(test))
    assert LabelAdherenceMetric().compute(REAL, synth).score == pytest.approx(expected)
    with pytest.raises(EcgenError, match="did you mean 'resnet'"):
        TSTRMetric(classifier="resnet1")


@for_each_trained_metric
@pytest.mark.realdata
def test_ptbxl_scores_near_the_floor_and_shuffled_labels_near_chance(
    metric_class, real_ecgs, data_directory
):
    dataset = EcgSet(
        real_ecgs("ptbxl_100hz"), 100, labels=data_directory / "ptbxl_100hz_labels.csv"
    )
    order, size = np.random.default_rng(0).permutation(len(dataset)), 300
    held_out = dataset.take(order[2 * size : 3 * size])
    metric, indices = metric_class(columns=["NORM", "MI", "STTC", "CD", "HYP"]), np.arange(size)

    def compute_score(synth, candidates):
        sets = Comparison.from_data(dataset.take(order[: 2 * size]), synth)
        return metric.measure(sets.select(sets.real, sets.synth), [Split(indices, candidates)])[
            0
        ].score

    floor = compute_score(held_out, indices + size)
    assert floor > 0.8
    assert compute_score(held_out, indices + 2 * size) == pytest.approx(floor, abs=0.05)
    # A classifier fitted to noise still ranks real recordings, so single shuffles vary widely.
    shuffles = [np.random.default_rng(seed).permutation(size) for seed in range(4)]
    shuffled = [
        compute_score(held_out.replace(labels=held_out.take(rows).labels), indices + 2 * size)
        for rows in shuffles
    ]
    assert np.mean(shuffled) == pytest.approx(0.5, abs=0.08)
    assert max(shuffled) < floor - 2 * metric.tolerance
