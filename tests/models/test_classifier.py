import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.features.cache import ArrayCache
from pytest_ecgen.models import classifier
from pytest_ecgen.models.auroc import compute_auroc
from pytest_ecgen.models.classifier import fit_classifier


def make_tones(count, seed, fs=100, noise=0.5):
    """Return two-lead recordings and classes. The class sets the first lead's frequency."""
    rng = np.random.default_rng(seed)
    classes = np.arange(count) % 3
    phase = 2 * np.pi * (4 + 5 * classes[:, None]) * np.arange(fs) / fs + rng.uniform(
        0, 7, (count, 1)
    )
    data = rng.normal(0, noise, (count, 2, fs))
    data[:, 0] += np.sin(phase)
    return data.astype(np.float32), classes


@pytest.fixture(scope="module")
def fitted():
    data, classes = make_tones(60, 0)
    return fit_classifier(EcgSet(data, 100, ["I", "II"], "mV", classes), steps=40)


@pytest.fixture
def clear_fits(monkeypatch):
    monkeypatch.setattr(classifier, "_fits", type(classifier._fits)())
    return classifier._fits.clear


def test_auroc_agrees_with_sklearn_on_ties():
    rng = np.random.default_rng(0)
    positive = rng.random(200) < 0.3
    scores = rng.integers(5, size=200) + positive
    assert compute_auroc(scores, positive) == pytest.approx(roc_auc_score(positive, scores))
    assert np.isnan(compute_auroc(scores, np.ones(200, bool)))


def test_score_matches_sklearn(fitted):
    assert fitted.classes == ["label=0", "label=1", "label=2"]
    assert fitted.score(*make_tones(60, 1)) > 0.97
    data, classes = make_tones(90, 1, noise=1.5)
    expected = roc_auc_score(np.eye(3)[classes], fitted.predict_proba(data))
    assert expected < 0.99
    assert fitted.score(data, classes) == pytest.approx(expected)


def test_score_skips_absent_classes(fitted):
    data, classes = make_tones(60, 1)
    assert fitted.score(data[classes < 2], classes[classes < 2]) > 0.97
    with pytest.raises(CannotMeasureError, match="with and without"):
        fitted.score(data[classes == 2], classes[classes == 2])


def test_input_is_aligned_to_training_fs_and_leads(fitted):
    data, classes = make_tones(60, 1, fs=250)
    assert fitted.score(EcgSet(data[:, [1, 1, 0]], 250, ["V1", "II", "I"], labels=classes)) > 0.97
    with pytest.raises(EcgenError, match="needs leads II"):
        fitted.predict_proba(EcgSet(data, 250, ["I", "V1"]))
    with pytest.raises(EcgenError, match="fitted on mV"):
        fitted.predict_proba(EcgSet(data, units="NU"))


def test_score_excludes_training_recordings(fitted):
    (seen, classes), (unseen, _) = make_tones(60, 0), make_tones(60, 2, noise=1.5)
    mixed = fitted.score(np.concatenate([seen, unseen]), np.tile(classes, 2))
    assert mixed == pytest.approx(fitted.score(unseen, classes))
    with pytest.raises(CannotMeasureError, match="fitted on 60 of the 66"):
        fitted.score(np.concatenate([seen, unseen[:6]]), np.arange(66) % 3)


def test_fit_depends_on_seed_and_not_global_state(clear_fits):
    data, classes = make_tones(30, 0)
    state, thread_count = torch.get_rng_state(), torch.get_num_threads()
    first = fit_classifier(data, classes, steps=3).predict_proba(data)
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == thread_count
    clear_fits()
    with torch.random.fork_rng(), torch.inference_mode(), torch.autocast("cpu"):
        torch.rand(5)
        second = fit_classifier(torch.from_numpy(data[::-1].copy()), classes[::-1], steps=3)
    np.testing.assert_array_equal(second.predict_proba(data), first)
    assert (fit_classifier(data, classes, steps=3, seed=1).predict_proba(data) != first).all()


def test_fit_is_cached_by_content(clear_fits, monkeypatch, tmp_path):
    data, classes = make_tones(30, 0)
    fits, train = [], classifier.train_network
    monkeypatch.setattr(classifier, "train_network", lambda *args: fits.append(1) or train(*args))
    first = fit_classifier(data, classes, steps=2)
    fit_classifier(data.copy(), classes, steps=2, cache=ArrayCache(tmp_path))
    clear_fits()
    stored = fit_classifier(data, classes, steps=2, cache=ArrayCache(tmp_path))
    assert len(fits) == 1
    np.testing.assert_array_equal(stored.predict_proba(data), first.predict_proba(data))
    fit_classifier(data, np.roll(classes, 1), steps=2)
    fit_classifier(data * 2, classes, steps=2)
    assert len(fits) == 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("shape", "fs", "size"), [((1, 16), 500, 1), ((3, 333), 50, 1e3), ((1, 4000), 360, 0)]
)
def test_fit_accepts_any_leads_fs_and_length(shape, fs, size):
    rng = np.random.default_rng(0)
    data, labels = size * rng.normal(size=(8, *shape)), np.eye(2)[np.arange(8) % 2]
    probabilities = fit_classifier(data, labels, fs=fs, steps=2).predict_proba(data)
    assert probabilities.shape == (8, 2)
    assert ((probabilities > 0) & (probabilities < 1)).all()


def test_fit_rejects_invalid_input():
    data, classes = make_tones(12, 0)
    with pytest.raises(EcgenError, match="needs labels"):
        fit_classifier(data)
    with pytest.raises(EcgenError, match="no class divides"):
        fit_classifier(data, np.ones(12))
    with pytest.raises(EcgenError, match="fs=250, but the set is at 100 Hz"):
        fit_classifier(EcgSet(data, 100), classes, fs=250)
    data[3, 0, 0] = np.nan
    with pytest.raises(EcgenError, match="non-finite samples in recordings 3"):
        fit_classifier(data, classes)
