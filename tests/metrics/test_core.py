import json

import numpy as np
import pytest
import torch
from scipy import signal

from pytest_ecgen import EcgenError, EcgSet, evaluate
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.metrics import AVAILABLE_METRICS, CORE_METRICS, MAEMetric, MMDMetric, PSDMetric
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.held_out_check import HeldOutCheck
from pytest_ecgen.metrics.scoring import score_splits, score_whole_sets, select_whole_sets
from pytest_ecgen.stats.resampling import Split

REAL, SYNTH = (simulate(24, seed, fs=250, seconds=5).data for seed in (1, 2))
UNLABELED_METRICS = [
    key
    for key, metric_class in AVAILABLE_METRICS.items()
    if metric_class().is_in_default_suite([], [])
    and not issubclass(metric_class, HeldOutCheck)
    and key != "tails"
]


@pytest.mark.realdata
@pytest.mark.parametrize("pair", [0, 1])
def test_scores_match_reference_values(pair, real_ecgs, data_directory):
    reference = json.loads((data_directory / "reference_scores.json").read_text())[pair]
    expected = reference["from_ecgen_eval_0.5.0"] | reference["from_the_definitions_in_float64"]
    synth = real_ecgs(["ptbxl_500hz", "pulse2pulse"][pair])
    results = evaluate(real_ecgs("chapman")[:60], synth[:60], list(expected))
    assert len(results) == 13
    for key, value in expected.items():
        tolerance = {"sqi": {"abs": 1e-6}, "swd": {"rel": 0.05}}.get(key, {"rel": 1e-4})
        assert results[key].score == pytest.approx(value, **tolerance), key


def test_evaluate_matches_compute_and_preserves_input():
    real, synth = REAL.copy(), SYNTH.copy()
    results = evaluate(real, torch.tensor(synth, requires_grad=True), fs=250)
    assert tuple(results) == CORE_METRICS
    for key, result in results.items():
        assert AVAILABLE_METRICS[key](fs=250).compute(real, synth) == result
        assert (result.metric_name, bool(result.description)) == (key, True)
        assert np.isfinite(result.score), key
        if key != "fed":
            assert result.score == pytest.approx(np.mean(list(result.per_lead_scores.values())))
    np.testing.assert_array_equal([real, synth], [REAL, SYNTH])


def test_copy_gets_perfect_scores():
    perfect = dict.fromkeys(["mmd", "swd", "prd", "mae", "psd", "hrv", "nn_dist", "fd", "fed"], 0)
    perfect |= {"pr_dist": 1, "ssim": 1, "psnr": 100, "spectral_entropy": 0, "heart_rate": 0}
    results = evaluate(REAL, REAL, list(perfect), fs=250)
    scores = {key: result.score for key, result in results.items()}
    assert scores == pytest.approx(perfect, abs=1e-5)


def test_per_lead_scores_use_given_lead_names():
    result = MAEMetric().compute(REAL[:, :2], SYNTH[:, :2], lead_names=["MLII", "belt"])
    assert list(result.per_lead_scores) == list(result.extra["per_lead_rmse"]) == ["MLII", "belt"]


def test_matching_finds_nearest_signal_with_large_offset():
    real, synth = REAL[:, :2] + 50, SYNTH[:, :2] + 50
    differences = real[:, None].astype(float) - synth
    nearest = np.square(differences).sum(axis=-1).argmin(axis=1)
    errors = np.take_along_axis(differences, nearest[:, None, :, None], axis=1)
    result = MAEMetric().compute(real, synth)
    assert result.score == pytest.approx(np.abs(errors).mean(), rel=1e-5)
    assert result.extra["rmse"] == pytest.approx(np.sqrt((errors**2).mean(-1)).mean(), 1e-5)


@pytest.mark.parametrize("nperseg", [None, 101, 9999])
def test_spectra_match_scipy_welch(nperseg):
    density = signal.welch(REAL[:, 0].astype(float), nperseg=min(nperseg or 256, 1250))[1]
    expected = (density / density.sum(axis=-1, keepdims=True)).mean(axis=0)
    actual = PSDMetric(nperseg=nperseg).compute(REAL, SYNTH).extra["per_lead_psd_real"]["I"]
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-9)


def test_subsample_is_seeded_and_reads_only_sampled_rows():
    class RowCountingSource:
        shape, rows = REAL.shape, set()

        def read(self, rows, leads=None):
            self.rows.update(rows.tolist())
            return REAL[rows]

    scores = [MMDMetric(n_subsample=9, seed=s).compute(REAL, SYNTH).score for s in (1, 1, 3)]
    assert scores[0] == scores[1] != scores[2]
    MMDMetric(n_subsample=9).compute(EcgSet(RowCountingSource()), SYNTH)
    assert len(RowCountingSource.rows) == 9


@pytest.mark.parametrize("key", ["fd", "fed", "kid", "psd", "prd", "mae", "psnr", "ssim", "sqi"])
def test_split_score_equals_score_of_its_recordings(key):
    metric, comparison = AVAILABLE_METRICS[key](fs=250), Comparison.from_data(REAL, SYNTH, 250)
    splits = [
        Split(np.arange(10), np.arange(30, 40)),
        Split(np.arange(1, 24, 2), np.arange(0, 24, 3)[::2]),
    ]
    results = score_splits(metric, select_whole_sets(metric, comparison), splits)
    pooled = np.concatenate([REAL, SYNTH])
    for split, result in zip(splits, results, strict=True):
        expected = metric.compute(pooled[split.real_indices], pooled[split.candidate_indices])
        assert result.score == pytest.approx(expected.score, rel=1e-4, abs=1e-6)


BEAT_METRICS = {"heart_rate", "hrv", "pr_interval", "qrs_duration", "qt_interval", "qtc"}
BEAT_METRICS |= {"p_duration", "st_level", "t_amplitude"}
EMBEDDING_METRICS = {"fed", "kid", "density", "coverage"}
NAN_IF_FLAT = BEAT_METRICS | {"psd", "snr"}
NAN_WITH_TWO_RECORDINGS = {"realism", "c2st", "memorization_ratio", "mode_coverage", "pr_dist"}
NAN_WITH_TWO_RECORDINGS |= {"density", "coverage", "feature_precision", "feature_recall"}
NAN_WITH_ONE_RECORDING = NAN_WITH_TWO_RECORDINGS | BEAT_METRICS | EMBEDDING_METRICS
NAN_WITH_ONE_RECORDING |= {"mmd", "fd", "swd", "nn_dist", "feature_fd", "feature_mmd", "diversity"}
NAN_WITH_ONE_LEAD = {"einthoven", "lead_correlation"}
NAN_IF_SHORT = BEAT_METRICS | EMBEDDING_METRICS | {"baseline_wander"}


def assert_nan_metrics(results, expected):
    assert {key for key, result in results.items() if not np.isfinite(result.score)} == expected
    for key in expected:
        assert np.isnan(results[key].score), key
        assert results[key].reason, key


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("real", "synth", "expected"),
    [
        (REAL, SYNTH, set()),
        (REAL, SYNTH * 0, NAN_IF_FLAT),
        (REAL * 0, SYNTH * 0 + 1, NAN_IF_FLAT | {"realism", "c2st", "prd", "memorization_ratio"}),
        (REAL, SYNTH * np.nan, set(UNLABELED_METRICS) - {"validity"}),
        (REAL, SYNTH[:1], NAN_WITH_ONE_RECORDING),
        (
            REAL[:2, :1, :32],
            SYNTH[:2, :1, :32],
            NAN_WITH_TWO_RECORDINGS | NAN_WITH_ONE_LEAD | NAN_IF_SHORT,
        ),
        (REAL * 1e9, SYNTH * 1e9, set()),
        (REAL, SYNTH * 1e10, set()),
        (REAL * 1e-6, SYNTH * 1e-6, set()),
    ],
    ids=["normal", "flat", "both flat", "nan", "one", "tiny", "huge", "diverged", "small"],
)
def test_degenerate_sets_give_nan_only_where_expected(real, synth, expected):
    comparison = Comparison.from_data(real, synth, 250)
    results = {
        key: score_whole_sets(AVAILABLE_METRICS[key](), comparison) for key in UNLABELED_METRICS
    }
    assert_nan_metrics(results, expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("fs", "sample_count", "expected"),
    [
        (1, 100, {"baseline_wander", "powerline"}),
        (20, 300, {"powerline"}),
        (500, 16, NAN_IF_SHORT),
        (10_000, 300, NAN_IF_SHORT),
    ],
)
def test_extreme_rates_and_lengths_give_nan_only_where_expected(fs, sample_count, expected):
    real, synth = np.random.default_rng(0).normal(size=(2, 24, 2, sample_count))
    results = evaluate(real, synth, UNLABELED_METRICS, fs=fs)
    # Two leads of white noise have neither beats nor derivable limb leads.
    assert_nan_metrics(results, expected | BEAT_METRICS | {"einthoven"})


def test_evaluate_rejects_unknown_metric_or_argument():
    with pytest.raises(EcgenError, match="did you mean 'psnr'"):
        evaluate(REAL, SYNTH, ["pnsr"])
    with pytest.raises(TypeError, match="backbon"):
        evaluate(REAL, SYNTH, backbon="builtin")


def test_long_recordings_are_scored_in_windows_of_a_minute():
    minutes = np.random.default_rng(0).normal(size=(2, 4, 1, 1200)).astype(np.float32)
    scores = [
        evaluate(*np.tile(minutes, count), {"dtw": {"n_pairs": 4}, "fed": {}}, fs=20)
        for count in (1, 4)
    ]
    assert scores[1]["dtw"].score == pytest.approx(2 * scores[0]["dtw"].score, rel=1e-5)
    assert scores[1]["fed"].score == pytest.approx(scores[0]["fed"].score, rel=0.05)
