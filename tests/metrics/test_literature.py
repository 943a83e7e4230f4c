import json

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist, jensenshannon

from pytest_ecgen import EcgenError, evaluate, run_gates
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.descriptors import DESCRIPTORS
from pytest_ecgen.metrics import AVAILABLE_METRICS, HeartRateMetric
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.stats.resampling import Split
from tests.features.synthetic_ecgs import make_beat_times, make_pulses

pytestmark = pytest.mark.filterwarnings("error")
REAL, SYNTH = np.random.default_rng(0).normal(0.3, 1, (2, 12, 2, 20)).astype(np.float32)


def compute_curve_frechet(x, y):
    costs = np.full((len(x) + 1, len(y) + 1), np.inf)
    costs[0, 0] = 0
    for i, j in np.ndindex(len(x), len(y)):
        costs[i + 1, j + 1] = max(abs(x[i] - y[j]), min(costs[i, j : j + 2].min(), costs[i + 1, j]))
    return costs[-1, -1]


DEFINITIONS = {
    "mse": (lambda x, y: np.mean((x - y) ** 2), "euclidean"),
    "rmse": (lambda x, y: np.mean((x - y) ** 2) ** 0.5, "euclidean"),
    "euclidean": (lambda x, y: np.linalg.norm(x - y), "euclidean"),
    "pearson": (lambda x, y: np.corrcoef(x, y)[0, 1], "correlation"),
    "cosine": (lambda x, y: x @ y / np.linalg.norm(x) / np.linalg.norm(y), "cosine"),
    "curve_frechet": (compute_curve_frechet, "euclidean"),
}


def compute_result(key, real=REAL, synth=SYNTH, **params):
    return AVAILABLE_METRICS[key](**params).compute(real, synth)


@pytest.mark.parametrize("pairing", ["nn", "paired", "mean"])
@pytest.mark.parametrize("key", DEFINITIONS)
def test_pairwise_score_matches_its_definition_in_every_split(key, pairing):
    score_pair, distance = DEFINITIONS[key]
    splits = [Split(np.arange(6), np.arange(14, 20)), Split(np.arange(3, 7), np.arange(8, 12))]
    metric = AVAILABLE_METRICS[key](pairing=pairing)
    results = metric.measure(Comparison.from_data(REAL, SYNTH), splits)
    for split, result in zip(splits, results, strict=True):
        values = []
        for signals in np.concatenate([REAL, SYNTH]).swapaxes(0, 1):
            real, synth = (signals[side] for side in split)
            if pairing == "nn":
                synth = synth[cdist(real, synth, distance).argmin(axis=1)]
            elif pairing == "mean":
                real, synth = [real.mean(axis=0)], [synth.mean(axis=0)]
            values += map(score_pair, real, synth, strict=True)
        assert result.score == pytest.approx(np.mean(values), 1e-4)


def test_curve_frechet_strides_to_max_len():
    expected = compute_result("curve_frechet", REAL[..., ::3], SYNTH[..., ::3]).score
    assert compute_result("curve_frechet", max_len=8).score == expected


@pytest.mark.parametrize("pairing", ["nn", "paired"])
@pytest.mark.parametrize("key", ["pearson", "cosine"])
def test_zero_norms_are_counted_and_a_lost_lead_has_no_score(key, pairing):
    real = REAL.copy()
    real[0, 0] = real[:, 1] = 0
    result = compute_result(key, real, REAL, pairing=pairing)
    assert (result.score, result.extra["n_left_out"]) == (pytest.approx(1), 13)
    assert "zero norm in lead" in compute_result(key, REAL, real, pairing=pairing).reason


def test_invalid_pairings_are_rejected():
    with pytest.raises(EcgenError, match="did you mean 'paired'"):
        compute_result("mse", pairing="pairs")
    with pytest.raises(EcgenError, match="pairing must be 'paired' or None"):
        HeartRateMetric(pairing="mean")
    assert "needs paired sets" in compute_result("mse", synth=SYNTH[:5], pairing="paired").reason


def test_js_div_matches_numpy_histograms():
    real, synth = REAL[:, :1].round(1), 2 * SYNTH[:, :1].round(1)
    edges = np.linspace(*np.percentile(real.astype(float), [0.1, 99.9]), 11)
    p, q = (
        np.r_[(x < edges[0]).sum(), np.histogram(x, edges)[0], (x > edges[-1]).sum()]
        for x in (real, synth)
    )
    result = compute_result("js_div", real, synth, n_bins=10)
    assert result.score == pytest.approx(jensenshannon(p, q) ** 2)
    assert [*result.extra["kl_real_synth"].values()] == pytest.approx(
        [stats.entropy(p + 0.5, q + 0.5)]
    )


def test_ks_test_matches_scipy_and_adjusts_by_holm():
    descriptors = Comparison.from_data(REAL, 3 * SYNTH).get_feature(DESCRIPTORS)["descriptors"]
    statistics = stats.ks_2samp(descriptors[:12], descriptors[12:]).statistic
    result = compute_result("ks_test", synth=3 * SYNTH)
    assert result.score == pytest.approx(statistics.mean())
    smallest = stats.kstwobign.sf(statistics.max() * 6**0.5)
    assert result.extra["min_p_value"] == pytest.approx(statistics.size * smallest)


def test_paired_heart_rate_gives_the_error_that_the_histogram_hides():
    real = np.array([[make_pulses(make_beat_times(bpm), 100)] for bpm in (60, 70, 80, 90)])
    keys = ["heart_rate[pairing=paired]", "heart_rate.hr_mae[pairing=paired]"]
    divergence, error = evaluate(real, real[::-1], keys, fs=100).values()
    assert (divergence.score, error.score) == pytest.approx((0, 20), abs=0.1)


def test_each_metric_is_optional_and_gates_against_its_baseline(tmp_path):
    keys = [*DEFINITIONS, "js_div", "ks_test", "rmse[pairing=mean]", "rmse[pairing=paired]"]
    assert not any(AVAILABLE_METRICS[key]().is_in_default_suite([], []) for key in keys[:8])
    real, synth = (simulate(60, seed, fs=50, seconds=1).data[:, :2] for seed in (1, 2))
    options = {"fs": 50, "metrics": keys, "thresholds": tmp_path}
    assert run_gates(real, synth, update=True, **options)
    assert run_gates(real, synth, **options)
    noise = np.random.default_rng(0).normal(0, 3, synth.shape)
    gates = run_gates(real, noise, **options).gates
    # Unaligned signals are uncorrelated already.
    assert {gate.name for gate in gates if gate.status != "failed"} <= {"pearson", "cosine"}


@pytest.mark.realdata
def test_scores_match_reference_values(real_ecgs, data_directory):
    expected = json.loads((data_directory / "literature_scores.json").read_text())["scores"]
    results = evaluate(real_ecgs("chapman")[:60], real_ecgs("chapman")[60:120], list(expected))
    assert {key: result.score for key, result in results.items()} == pytest.approx(expected, 1e-4)
