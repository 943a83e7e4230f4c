import numpy as np
import pytest
from scipy.stats import iqr, wasserstein_distance

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.features.beats import detect_beats
from pytest_ecgen.features.intervals import measure_intervals
from pytest_ecgen.metrics import clinical
from tests.features.synthetic_ecgs import make_ecg

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Each metric, a change to the waveform, and the distance that the change must give.
CHANGES = [
    (clinical.PRIntervalMetric, {"pr": 0.2}, 40),
    (clinical.QRSDurationMetric, {"qrs": 0.13}, 40),
    (clinical.QTIntervalMetric, {"qt": 0.45}, 50),
    (clinical.QTcMetric, {"qt": 0.45}, 50 * np.mean(np.sqrt(np.array([45, 50, 55]) / 60))),
    (clinical.PDurationMetric, {"p": 0.07}, 30),
    (clinical.STLevelMetric, {"st": -0.08}, 0.08),
    (clinical.TAmplitudeMetric, {"t_mv": -0.3}, 0.6),
]
METRICS = [metric for metric, _, _ in CHANGES]


def make_signals(**change):
    return np.array([make_ecg(bpm=bpm, **change) for bpm in (45, 50, 55)])


@pytest.mark.parametrize(("metric", "change", "distance"), CHANGES)
def test_score_equals_injected_change(metric, change, distance):
    result = metric().compute(make_signals(), make_signals(**change))
    assert result.score == pytest.approx(distance, rel=0.1)


@pytest.mark.parametrize("metric", METRICS)
def test_score_and_summary_match_scipy(metric):
    sets = simulate(14, seed=1), simulate(9, seed=2)
    real, synth = (measure_intervals(ecg_set)[metric.column].dropna() for ecg_set in sets)
    result = metric().compute(*sets)
    assert result.score == pytest.approx(wasserstein_distance(real, synth))
    assert result.extra == pytest.approx(
        {
            "real_median": real.median(),
            "real_iqr": iqr(real),
            "real_share_measured": len(real) / 14,
            "synth_median": synth.median(),
            "synth_iqr": iqr(synth),
            "synth_share_measured": len(synth) / 9,
        }
    )


def test_finding_reports_both_sets_with_units():
    synth = np.concatenate([make_signals(st=0.1), np.zeros((1, 5000))])
    assert clinical.STLevelMetric().compute(make_signals(st=0.05), synth).findings == [
        "Median ST level: real 0.050 mV (IQR 0.000, 100% measured), "
        "synthetic 0.100 mV (IQR 0.000, 75% measured)."
    ]


def test_finding_uses_normalized_unit():
    normalized = EcgSet(make_signals(), units="NU")
    assert "0.300 NU" in clinical.TAmplitudeMetric().compute(normalized, normalized).findings[0]


def test_chest_lead_st_elevation_changes_lead_scores():
    real = simulate(8).data
    raised = real.copy()
    for recording in raised:
        samples_since_r = np.arange(5000) - detect_beats(recording, 500)[:, None]
        recording[6:] += np.interp(samples_since_r, [5, 25, 100, 150], [0, 0.05, 0.05, 0]).sum(
            axis=0
        )
    result = clinical.STLevelMetric().compute(real, raised)
    assert result.score == pytest.approx(0.05 * 6 / 11, abs=0.003)
    assert list(result.per_lead_scores.values()) == pytest.approx([0] * 6 + [0.05] * 6, abs=0.004)


@pytest.mark.parametrize("metric", METRICS)
def test_flat_synthetic_set_gives_nan(metric):
    result = metric().compute(make_signals(), np.zeros((3, 5000)))
    assert np.isnan(result.score)
    assert result.reason == f"no synthetic recording shows {metric.wave}"


def test_missing_p_waves_affect_only_p_wave_metrics():
    real = make_signals(p_mv=0)
    assert (
        "needs a P wave, but only 0 of 3" in clinical.PRIntervalMetric().compute(real, real).reason
    )
    assert clinical.QRSDurationMetric().compute(real, real).score == 0


def test_single_beats_are_measured_from_400_ms():
    beats, metric = make_signals()[:, 150:350], clinical.QRSDurationMetric()
    assert metric.compute(beats, beats).score == 0
    assert "at least 0.4 s" in metric.compute(beats[:, 1:], beats[:, 1:]).reason
