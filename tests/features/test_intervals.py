import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import compute_interval_errors
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.intervals import measure_intervals
from pytest_ecgen.features.median_beat import (
    MEDIAN_BEAT,
    MEDIAN_BEAT_SECONDS,
    R_INDEX,
    get_median_beats,
)
from tests.features.synthetic_ecgs import make_beat_times, make_ecg, make_pulses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TIME = np.arange(5000) / 500
NOISE = np.random.default_rng(0).normal(size=5000)
INTERVALS = ["pr_ms", "qrs_ms", "qt_ms", "p_duration_ms"]


def measure_signal(signal, fs=500):
    return measure_intervals(signal[None], fs).iloc[0]


def make_block(*signals, fs=500.0):
    return Block(np.array(signals, np.float32)[:, None], fs, ("II",))


@pytest.mark.parametrize("fs", [100, 360, 500])
def test_median_beat_recovers_pulse_without_wander(fs):
    wander = 0.3 * np.sin(np.arange(10 * fs) / fs) + 2
    block = make_block(make_pulses(make_beat_times(47), fs, width=0.015) + wander, fs=fs)
    expected = np.exp(-0.5 * (MEDIAN_BEAT_SECONDS / 0.015) ** 2)
    assert MEDIAN_BEAT.compute(block)["beat"][0, 0] == pytest.approx(expected, abs=0.04)


def test_residual_measures_beat_to_beat_variation():
    steady = make_pulses(make_beat_times(60))
    residual = get_median_beats(make_block(steady, steady + 0.02 * NOISE, 0 * TIME)).residual[:, 0]
    assert residual == pytest.approx([0, 0.02, np.nan], abs=0.002, nan_ok=True)


@pytest.mark.parametrize("first_is_early", [True, False])
def test_median_beat_of_bigeminy_is_normal_beat(first_is_early):
    normal = np.arange(0.2 if first_is_early else 0.7, 9.3, 1.6)
    beats = get_median_beats(
        make_block(make_pulses(normal) - 2 * make_pulses(normal + 0.55, width=0.03))
    )
    assert beats.waves[0, 0, R_INDEX] == pytest.approx(1, abs=0.02)


def test_premature_beats_do_not_bias_baseline():
    normal = make_ecg(bpm=40, st=0.1, t_mv=0.5)
    bigeminy = normal - 2 * make_pulses(make_beat_times(40) + 0.48, width=0.025)
    assert measure_signal(bigeminy)["st_level_mv"] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("fs", [250, 360, 500, 1000])
def test_intervals_match_synthetic_ecg(fs):
    row = measure_signal(
        make_ecg(bpm=75, pr=0.18, p=0.1, qrs=0.1, qt=0.42, st=0.1, t_mv=0.4, fs=fs), fs
    )
    # Smoothing spreads the synthetic signal's sharp corners, which real waves do not have.
    assert row[INTERVALS].tolist() == pytest.approx([180, 100, 420, 100], abs=22)
    assert row["heart_rate"] == pytest.approx(75, abs=0.1)
    assert row["qtc_ms"] == pytest.approx(row["qt_ms"] / np.sqrt(0.8), rel=1e-3)
    assert row[["st_level_mv", "t_amplitude_mv"]].tolist() == pytest.approx([0.1, 0.4], abs=0.025)


@pytest.mark.parametrize(
    ("change", "shifts"),
    [
        ({"pr": 0.3}, [140, 0, 0, 0]),
        ({"qrs": 0.15}, [0, 60, 0, 0]),
        ({"qt": 0.56}, [0, 0, 160, 0]),
        ({"qt": 0.41}, [0, 0, 10, 0]),
        ({"p": 0.07}, [0, 0, 0, -30]),
        ({"t_mv": -0.3, "p_mv": -0.1}, [0, 0, 0, 0]),
        ({"bpm": 35}, [0, 0, 0, 0]),
    ],
)
def test_each_interval_depends_only_on_its_wave(change, shifts):
    difference = measure_signal(make_ecg(**change)) - measure_signal(make_ecg())
    assert difference[INTERVALS].tolist() == pytest.approx(shifts, abs=5)


@pytest.mark.parametrize(
    "nuisance",
    [
        0.1 * np.sin(2 * np.pi * 50 * TIME),
        0.1 * np.sin(2 * np.pi * 60 * TIME),
        0.3 * np.sin(TIME),
        0.01 * NOISE,
    ],
    ids=["50 Hz", "60 Hz", "wander", "noise"],
)
def test_intervals_are_robust_to_interference(nuisance):
    signal = make_ecg(qrs=0.14, pr=0.2)
    difference = measure_signal(signal + nuisance) - measure_signal(signal)
    assert difference[INTERVALS].abs().max(skipna=False) < 8


@pytest.mark.parametrize(
    ("change", "absent"),
    [
        ({}, []),
        ({"p_mv": 0}, ["pr_ms", "p_duration_ms"]),
        ({"t_mv": 0}, ["qt_ms", "qtc_ms", "t_amplitude_mv"]),
    ],
)
def test_absent_waves_are_nan_with_and_without_noise(change, absent):
    row = measure_signal(make_ecg(**change))
    assert row.index[row.isna()].tolist() == absent
    noise = np.random.default_rng(0).normal(0, 0.02, (100, 5000))
    nan_fraction = measure_intervals(make_ecg(**change) + noise).isna().mean()
    assert nan_fraction.tolist() == pytest.approx(row.isna().astype(float).tolist(), abs=0.1)


def test_pacing_spike_does_not_affect_qrs_or_baseline():
    signal = make_ecg(qrs=0.14, p_mv=0)
    difference = measure_signal(
        signal + 0.6 * make_pulses(make_beat_times(60) - 0.025, width=0.002)
    ) - measure_signal(signal)
    assert difference[["qrs_ms", "qt_ms"]].tolist() == pytest.approx([0, 0], abs=4)
    assert difference["st_level_mv"] == pytest.approx(0, abs=0.01)


def test_fibrillation_is_not_detected_as_p_wave():
    times = np.cumsum(np.random.default_rng(1).uniform(0.6, 1.0, 11))
    row = measure_signal(make_ecg(p_mv=0, times=times) + 0.08 * np.sin(2 * np.pi * 6.3 * TIME))
    assert np.isnan(row["pr_ms"])
    assert np.isfinite(row["qrs_ms"])


def test_flat_noisy_and_non_finite_recordings_are_rows_of_nan():
    with_nan = make_ecg()
    with_nan[7] = np.nan
    table = measure_intervals(np.array([0 * TIME, NOISE, with_nan, make_ecg()]))
    assert table[:3].isna().all(axis=None)
    assert table[3:].notna().all(axis=None)


def test_single_beat_has_intervals_but_no_rate():
    row = measure_signal(make_ecg()[100:550])
    assert row[INTERVALS].tolist() == pytest.approx(
        measure_signal(make_ecg())[INTERVALS].tolist(), abs=4
    )
    assert row[["heart_rate", "qtc_ms"]].isna().all()


def test_amplitudes_average_all_leads_except_avr():
    leads = np.outer([1, 2, -1.5], make_ecg(st=0.1))[None]
    row = measure_intervals(EcgSet(leads, 500, ["I", "II", "aVR"])).iloc[0]
    assert row[["st_level_mv", "t_amplitude_mv"]].tolist() == pytest.approx([0.15, 0.45], abs=0.01)


def test_intervals_are_invariant_to_unit_type_and_block():
    import torch

    signals = simulate(4).data
    table = measure_intervals(signals)
    pd.testing.assert_frame_equal(measure_intervals(torch.tensor(signals)), table)
    in_microvolts = measure_intervals(EcgSet(signals * 1000, units="uV"))
    pd.testing.assert_frame_equal(in_microvolts, table, rtol=1e-3)
    np.testing.assert_array_equal(measure_intervals(signals[2:3]), table[2:3])


def test_fs_below_40_hz_raises():
    with pytest.raises(EcgenError, match="at least 40 Hz, not 20 Hz"):
        measure_intervals(np.zeros((2, 1, 200)), fs=20)


def test_conflicting_fs_raises():
    with pytest.raises(EcgenError, match="fs=100, but the set is at 500 Hz"):
        measure_intervals(simulate(1), fs=100)


@pytest.mark.realdata
def test_errors_on_held_out_ludb_rows(real_ecgs, data_directory):
    errors = compute_interval_errors(measure_intervals(real_ecgs("ludb"))[1::2], data_directory)
    assert (errors["MAE"] <= pd.Series({"pr_ms": 8, "qrs_ms": 8, "qt_ms": 13})).all()
    assert (errors["measured"] >= 0.95).all()


@pytest.mark.realdata
def test_pr_is_measured_in_sinus_rhythm_but_not_fibrillation(real_ecgs, data_directory):
    rhythm = pd.read_csv(data_directory / "chapman_labels.csv")["dx"].str.split(";").str[0][:400]
    has_pr = measure_intervals(real_ecgs("chapman")[:400])["pr_ms"].notna()
    assert has_pr[rhythm == "AFIB"].mean() < 0.05
    assert has_pr[rhythm.isin(["SR", "SB"])].mean() > 0.95


@pytest.mark.realdata
def test_intervals_agree_at_100_and_500_hz(real_ecgs, data_directory):
    ids = (pd.read_csv(data_directory / f"ptbxl_{fs}hz_labels.csv")["ecg_id"] for fs in (100, 500))
    _, coarse, fine = np.intersect1d(*ids, return_indices=True)
    at_100_hz = measure_intervals(real_ecgs("ptbxl_100hz")[coarse[:100]], fs=100)
    difference = at_100_hz - measure_intervals(real_ecgs("ptbxl_500hz")[fine[:100]])
    assert (difference[INTERVALS].abs().mean() < 5).all()
