import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.rhythm import HeartRateMetric, HRVMetric
from pytest_ecgen.metrics.scoring import score_splits
from pytest_ecgen.stats.resampling import Split
from tests.features.synthetic_ecgs import make_beat_times, make_pulses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LEADS = ["I", "II"]
for_each_metric = pytest.mark.parametrize(
    "metric", [HeartRateMetric(), HRVMetric()], ids=["rate", "hrv"]
)


def make_two_lead_signals(beat_times):
    return np.array([np.outer([1, -0.5], make_pulses(times)) for times in beat_times])


def make_regular_signals(*rates):
    return make_two_lead_signals(map(make_beat_times, rates))


def make_alternating_signals(*offsets_ms):
    """Return nine beats whose RR intervals lie above and below one second in turn."""
    return make_two_lead_signals(
        np.arange(0.5, 9) + np.arange(9) % 2 * offset / 1000 for offset in offsets_ms
    )


def test_heart_rate_is_js_divergence_of_rates():
    real, synth = [50, 60.5, 60.5, 75.5, 100], [60.5, 75.5, 75.5, 92.5]
    counts = [np.histogram(rates, 50, (50, 100))[0] for rates in (real, synth)]
    result = HeartRateMetric().compute(
        make_regular_signals(*real), make_regular_signals(*synth), LEADS
    )
    assert result.score == pytest.approx(jensenshannon(*counts) ** 2)
    assert result.per_lead_scores == pytest.approx(dict.fromkeys(LEADS, result.score))
    assert result.extra["II"] == pytest.approx(
        {
            "real_hr_mean": np.mean(real),
            "real_hr_std": np.std(real),
            "real_share_measured": 1,
            "synth_hr_mean": np.mean(synth),
            "synth_hr_std": np.std(synth),
            "synth_share_measured": 1,
        },
        abs=0.02,
    )
    assert "real 69 ± 17 bpm (100% measured); synthetic 76 ± 11 bpm" in result.findings[0]


def test_hrv_is_mean_of_three_divergences():
    # SDNN and rMSSD share no bin. Half of each set has a pNN50 of 0, and the other half 1.
    result = HRVMetric().compute(
        make_alternating_signals(10, 40), make_alternating_signals(20, 60), LEADS
    )
    assert result.score == pytest.approx(2 / 3 * np.log(2))
    real = {name: value for name, value in result.extra["I"].items() if name.startswith("real")}
    assert real == pytest.approx(
        {
            "real_sdnn_mean": 25 * np.sqrt(8 / 7),
            "real_rmssd_mean": 50,
            "real_pnn50_mean": 0.5,
            "real_share_measured": 1,
        },
        rel=0.01,
    )


def test_arrays_use_fs_parameter():
    result = HeartRateMetric(fs=250).compute(
        make_regular_signals(120, 120), make_regular_signals(160, 160), LEADS
    )
    assert result.extra["I"]["real_hr_mean"] == pytest.approx(60, abs=0.1)


@for_each_metric
def test_recordings_without_beats_are_excluded_and_counted(metric):
    real = make_regular_signals(55, 70, 90)
    result = metric.compute(real, np.concatenate([real, 0 * real[:1]]), LEADS)
    assert result.score == 0
    assert result.extra["I"]["synth_share_measured"] == 0.75


@for_each_metric
def test_lead_without_synthetic_beats_gives_nan(metric):
    real = make_regular_signals(55, 70, 90)
    result = metric.compute(real, real * [[1], [0]], LEADS)
    assert np.isnan(result.score)
    assert result.reason == f"no synthetic recording shows {metric.min_beats} beats in lead II"
    assert result.per_lead_scores["I"] == 0


@for_each_metric
def test_lead_without_real_beats_is_excluded(metric):
    synth = make_regular_signals(55, 70, 90)
    result = metric.compute(synth * [[0], [1]], synth, LEADS)
    assert (result.score, result.per_lead_scores) == (0, {"II": 0})


@for_each_metric
def test_real_set_of_noise_is_unsupported(metric):
    result = metric.compute(
        np.random.default_rng(0).normal(size=(4, 2, 5000)), make_regular_signals(60, 70)
    )
    assert np.isnan(result.score)
    assert "only 0 of 4 real recordings" in result.reason


def test_two_beats_support_heart_rate_but_not_hrv():
    strips = make_regular_signals(55, 60, 65)[..., :1100]
    assert HeartRateMetric().compute(strips, strips).score == 0
    assert "most real recordings show 3 beats" in HRVMetric().compute(strips, strips).reason


def test_each_split_uses_its_own_recordings():
    comparison = Comparison.from_data(
        make_regular_signals(60, 60, 60, 60), make_regular_signals(90, 90)
    )
    splits = [Split(np.array([0, 1]), np.array(candidates)) for candidates in ([4, 5], [2, 3])]
    results = score_splits(
        HeartRateMetric(), comparison.select(comparison.real, comparison.synth), splits
    )
    assert [result.score for result in results] == pytest.approx([np.log(2), 0])
