import numpy as np
import pytest
import torch
from scipy import signal
from scipy.spatial.distance import pdist

from pytest_ecgen import EcgSet, evaluate
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.features.overview import OVERVIEW
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.metrics import AVAILABLE_METRICS, distribution_metrics, frechet_distance

REAL, SYNTH = (simulate(30, seed, seconds=5).data for seed in (1, 2))
SYNTH_FLOAT64 = SYNTH.astype(np.float64)


def compute_score(key, synth=SYNTH, real=REAL, **params):
    return AVAILABLE_METRICS[key](**params).compute(real, synth).score


def test_snr_matches_definition():
    expected = 10 * np.log10(
        np.square(SYNTH_FLOAT64).mean(axis=-1) / np.diff(SYNTH_FLOAT64).var(axis=-1)
    )
    assert compute_score("snr") == pytest.approx(expected.mean(), rel=1e-5)


@pytest.mark.parametrize(("fs", "samples"), [(500, 2500), (100, 333)])
def test_baseline_wander_matches_scipy(fs, samples):
    high_pass = signal.butter(4, 0.5, "highpass", fs=fs, output="sos")
    synth = SYNTH_FLOAT64[..., :samples] + 3
    expected = (synth - signal.sosfiltfilt(high_pass, synth)).std(axis=-1).mean()
    actual = compute_score("baseline_wander", synth, REAL[..., :samples], fs=fs)
    assert actual == pytest.approx(expected, rel=1e-5)


def test_powerline_is_mains_power_share():
    hz_7, hz_50, hz_60 = np.sin(2 * np.pi * np.outer([7, 50, 60], np.arange(2500) / 500))
    synth = np.broadcast_to(2 * hz_7 + hz_50 + hz_60, SYNTH.shape)
    assert compute_score("powerline", synth) == pytest.approx(2 / 6, rel=1e-5)


def test_einthoven_detects_attenuated_lead():
    assert compute_score("einthoven") < 0.01
    attenuated = SYNTH.copy()
    attenuated[:, 2] *= 0.9
    result = AVAILABLE_METRICS["einthoven"]().compute(REAL, attenuated)
    assert result.per_lead_scores["III"] == pytest.approx(1 / 9, rel=0.01)
    assert np.isnan(compute_score("einthoven", SYNTH[:, :1], REAL[:, :1]))


def test_lead_correlation_matches_numpy():
    real, synth = (
        np.mean([np.corrcoef(recording) for recording in side], axis=0) for side in (REAL, SYNTH)
    )
    expected = np.abs(real - synth)[np.triu_indices(12, 1)].mean()
    assert compute_score("lead_correlation") == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
def test_diversity_matches_pdist(distance):
    flat, classes = SYNTH_FLOAT64.reshape(30, -1), np.array(["a"] * 20 + ["b"] * 9 + ["alone"])
    assert compute_score("diversity", distance=distance) == pytest.approx(
        pdist(flat, distance).mean(), 1e-5
    )
    expected = np.mean([pdist(flat[classes == name], distance).mean() for name in "ab"])
    real, synth = (EcgSet(side, labels=classes) for side in (REAL, SYNTH))
    assert compute_score("class_diversity", synth, real, distance=distance) == pytest.approx(
        expected, 1e-5
    )


def test_mode_coverage_counts_covered_clusters():
    gains = np.repeat([1, 30], 15)[:, None, None]
    options = {"n_clusters": 2, "extractor": lambda batch: np.log(batch.std(axis=-1))}
    assert compute_score("mode_coverage", SYNTH * gains, REAL * gains, **options) == 1
    assert compute_score("mode_coverage", SYNTH, REAL * gains, **options) == 0.5


def test_overview_vector_matches_definition():
    (vector,) = FeatureStore(EcgSet(SYNTH[:1])).get_table().get_feature(OVERVIEW)["vector"]
    lead = SYNTH_FLOAT64[0, 0]
    hz, power = np.fft.rfftfreq(2500, 1 / 500), np.abs(np.fft.rfft(lead - lead.mean())) ** 2
    bands = [(0.5, 5), (5, 15), (15, 40), (40, 100)]
    shares = [power[(low <= hz) & (hz < high)].sum() / power.sum() for low, high in bands]
    assert len(vector) == 151
    assert 40 < vector[0] < 150
    np.testing.assert_allclose(
        vector[1:8], [lead.std(), *np.percentile(lead, [1, 99]), *shares], 1e-4
    )
    np.testing.assert_allclose(
        vector[85:], np.corrcoef(SYNTH_FLOAT64[0])[np.triu_indices(12, 1)], atol=1e-5
    )


def test_distribution_metrics_accepts_callable_or_module():
    real, synth = REAL.max(axis=-1).astype(float), SYNTH_FLOAT64.max(axis=-1)
    expected = frechet_distance(*((side - real.mean(0)) / real.std(0) for side in (real, synth)))
    module = torch.nn.Sequential(torch.nn.AdaptiveMaxPool1d(1), torch.nn.Dropout())
    from_module = distribution_metrics(REAL, SYNTH, 500, module)
    assert from_module == distribution_metrics(REAL, SYNTH, 500, lambda batch: batch.max(axis=-1))
    assert from_module["feature_fd"] == pytest.approx(expected)
    assert module.training
    perfect_scores = {
        "feature_fd": 0,
        "feature_mmd": 0,
        "feature_precision": 1,
        "feature_recall": 1,
    }
    assert distribution_metrics(REAL, REAL, 500) == pytest.approx(perfect_scores, abs=1e-3)


def test_embedding_metrics_match_definitions():
    x, y = (get_encoder("builtin").encode(side).astype(float) for side in (REAL, SYNTH))
    results = evaluate(REAL, SYNTH, ["fed", "kid", "density", "coverage"], batch_size=7)
    fed = results["fed"]
    assert fed.score == pytest.approx(frechet_distance(x, y))
    assert fed.extra["mean_term"] == pytest.approx(np.square(x.mean(0) - y.mean(0)).sum())
    assert fed.extra["mean_term"] + fed.extra["covariance_term"] == fed.score
    xx, yy, xy = ((a @ b.T / x.shape[1] + 1) ** 3 for a, b in ((x, x), (y, y), (x, y)))
    off_diagonal = ~np.eye(30, dtype=bool)
    expected = xx[off_diagonal].mean() + yy[off_diagonal].mean() - 2 * xy.mean()
    assert results["kid"].score == pytest.approx(expected)
    assert results["density"].score == pytest.approx(1, abs=0.3)
    assert results["coverage"].score > 0.85
    assert {result.extra["backbone"] for result in results.values()} == {"builtin"}
