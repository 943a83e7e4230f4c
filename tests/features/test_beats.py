import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import count_matches, score_beats
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.beats import (
    PULSE,
    RHYTHM,
    check_has_rhythm,
    detect_beats,
    get_beat_indices,
)
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.store import FeatureStore
from tests.features.synthetic_ecgs import make_beat_times, make_ecg, make_pulses

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

IRREGULAR = np.array([0.4, 1.213, 1.9, 2.871, 3.5, 4.444, 5.35, 6.0, 7.117, 7.9, 8.7, 9.502])


def make_block(signals, fs=500):
    return Block(np.array(signals, np.float32), float(fs), ())


def count_beats(signals, fs=500):
    return RHYTHM.compute(make_block(signals[:, None], fs))["beats"][:, 0]


@pytest.mark.parametrize("fs", [50, 100, 257, 360, 500, 2000])
def test_detected_beats_match_pulse_times(fs):
    detected = detect_beats(make_pulses(IRREGULAR, fs, width=0.02), fs)
    assert detected == pytest.approx(IRREGULAR * fs, abs=0.5 + 0.002 * fs)


@pytest.mark.parametrize("width", [0.01, 0.025])
@pytest.mark.parametrize("bpm", [20, 30, 73, 150, 220, 283, 300])
def test_all_beats_are_detected_at_20_to_300_bpm(bpm, width):
    noise = np.random.default_rng(bpm).normal(0, 0.01, 5000)
    detected = detect_beats(make_pulses(make_beat_times(bpm), width=width) + noise, 500)
    assert detected == pytest.approx(make_beat_times(bpm) * 500, abs=3)


@pytest.mark.parametrize(("gain", "offset"), [(-1, 0), (1e-30, 0), (1e30, 0), (1000, 1e9)])
def test_detection_is_invariant_to_polarity_gain_and_offset(gain, offset):
    signal = make_ecg(times=IRREGULAR)
    assert np.array_equal(detect_beats(gain * signal + offset, 500), detect_beats(signal, 500))


def test_tall_t_waves_mains_and_wander_are_not_beats():
    time = np.arange(5000) / 500
    signal = make_ecg(t_mv=1.0) + 0.3 * np.sin(2 * np.pi * 50 * time) + 2 * np.sin(2 * time)
    assert detect_beats(signal, 500) == pytest.approx((make_beat_times(60) + 0.045) * 500, abs=10)


def test_small_beats_between_large_ones_are_found():
    signal = make_pulses(IRREGULAR[::2]) + 0.35 * make_pulses(IRREGULAR[1::2])
    assert detect_beats(signal, 500) == pytest.approx(IRREGULAR * 500, abs=1)


def test_detection_adapts_to_gain_change_and_flat_segment():
    recording = make_pulses(make_beat_times(60))
    detected = detect_beats(
        np.r_[np.tile(recording, 2), np.zeros(20_000), np.tile(recording, 2) / 10], 500
    )
    expected = np.r_[np.arange(0.5, 20), np.arange(60.5, 80)]
    assert detected == pytest.approx(expected * 500, abs=1)


@pytest.mark.parametrize("leads", [1, 12])
def test_padding_does_not_change_detected_beats(leads):
    recording = np.tile(
        make_ecg()[:1500] + np.random.default_rng(0).normal(0, 0.01, 1500), (leads, 1)
    )
    padded = np.pad(recording, ((0, 0), (0, 3500)))
    assert detect_beats(padded, 500) == pytest.approx(detect_beats(recording, 500), abs=1)


@pytest.mark.parametrize(("fs", "seconds"), [(100, 2), (100, 4), (100, 10), (500, 2.56), (500, 10)])
def test_flat_lines_noise_and_sine_waves_have_no_beats(fs, seconds):
    rng = np.random.default_rng(0)
    time = np.arange(round(seconds * fs)) / fs
    hz = np.geomspace(0.05, fs / 2, 300)[:, None]
    sines = np.sin(2 * np.pi * hz * time + rng.uniform(0, 7, hz.shape))
    others = [0 * time, 0 * time + 0.3, time, *rng.normal(size=(300, len(time)))]
    assert not count_beats(np.vstack([sines, others]), fs).any()


@pytest.mark.parametrize("part", [slice(-55, None), slice(-3, None), slice(0, 40)])
@pytest.mark.parametrize("level", [0.5, -5])
def test_step_near_edge_is_not_a_beat(part, level):
    signal = make_pulses(make_beat_times(60))
    signal[part] = level
    assert detect_beats(signal, 500) == pytest.approx(make_beat_times(60) * 500, abs=1)


def test_multilead_detection_ignores_flat_noisy_and_artifact_leads():
    leads = np.outer(np.linspace(0.2, 2, 12), make_pulses(IRREGULAR))
    leads[0], leads[1] = 0, np.random.default_rng(0).normal(0, 20, 5000)
    leads[2] += 5 * make_pulses([6.55])
    assert len(detect_beats(leads[2], 500)) == len(IRREGULAR) + 1
    assert detect_beats(leads, 500) == pytest.approx(IRREGULAR * 500, abs=1)


def test_tensors_lists_and_integers_are_accepted():
    import torch

    signal = make_pulses(IRREGULAR)
    for variant in (torch.tensor(signal, requires_grad=True), list(signal), np.int16(signal * 3e4)):
        assert detect_beats(variant, 500) == pytest.approx(IRREGULAR * 500, abs=1)


@pytest.mark.parametrize("samples", [0, 1, 2, 7, 100])
def test_too_short_signal_has_no_beats(samples):
    assert detect_beats(np.random.default_rng(0).normal(size=samples), 500).shape == (0,)


@pytest.mark.parametrize(
    ("signal", "fs", "message"),
    [
        (np.zeros((2, 12, 500)), 500, "one recording"),
        (np.zeros((500, 12)), 500, r"\(leads, samples\)"),
        (np.array([0, np.nan, 0]), 500, "NaN"),
        (np.array(["a", "b"]), 500, "not real numbers"),
        (np.zeros(500), 0, "sampling rate"),
        (np.zeros(500), 10, "at least 40 Hz"),
    ],
)
def test_invalid_input_raises(signal, fs, message):
    with pytest.raises(EcgenError, match=message):
        detect_beats(signal, fs)


@pytest.mark.parametrize("fs", [100, 500])
def test_rhythm_matches_true_intervals(fs):
    rr = 1000 * np.diff(IRREGULAR)
    rhythm = RHYTHM.compute(make_block([[make_pulses(IRREGULAR, fs)]], fs))
    assert {name: values.item() for name, values in rhythm.items()} == pytest.approx(
        {
            "beats": 12,
            "heart_rate": 60_000 / rr.mean(),
            "sdnn": rr.std(ddof=1),
            "rmssd": np.sqrt(np.mean(np.diff(rr) ** 2)),
            "pnn50": np.mean(np.abs(np.diff(rr)) > 50),
        },
        rel=3e-3,
    )


def test_constant_rhythm_has_low_rmssd_at_100_hz():
    assert RHYTHM.compute(make_block([[make_pulses(make_beat_times(73), 100)]], 100))["rmssd"] < 1


def test_rate_needs_two_beats_and_variability_three():
    block = make_block([[make_pulses([0.4, 1.2, 2.0][:count], seconds=2.5)] for count in range(4)])
    rhythm = RHYTHM.compute(block)
    assert PULSE.compute(block)["heart_rate"] == pytest.approx(
        [np.nan, np.nan, 75, 75], abs=0.1, nan_ok=True
    )
    for name in ("sdnn", "rmssd", "pnn50"):
        assert np.isnan(rhythm[name][:, 0]).tolist() == [True, True, True, False]
    assert get_beat_indices(block)[:3].tolist() == [[-1, -1, -1], [200, -1, -1], [200, 600, -1]]


def test_rhythm_is_independent_of_block():
    signals = simulate(5).data
    for feature in (RHYTHM, PULSE):
        batched, single = (feature.compute(make_block(part)) for part in (signals, signals[3:4]))
        for name, values in single.items():
            np.testing.assert_array_equal(values[0], batched[name][3])


def test_check_has_rhythm_returns_reason():
    def check_signals(signals, fs=500):
        return check_has_rhythm(FeatureStore(EcgSet(np.array(signals), fs)).get_table())

    rhythmic, flat = make_ecg(), np.zeros(5000)
    assert check_signals([rhythmic, rhythmic, flat]) is None
    assert "only 1 of 3" in check_signals([rhythmic, flat, flat])
    assert "last 1.8 s" in check_signals([rhythmic[:900]])
    assert "not 25 Hz" in check_signals([rhythmic[::20]], 25)


def test_count_matches_uses_each_beat_once():
    assert count_matches(np.array([10, 12, 50, 200]), np.array([11, 48, 52, 100]), tolerance=5) == 2


@pytest.mark.realdata
def test_f1_on_mitdb(real_ecgs, data_directory):
    assert score_beats(real_ecgs("mitdb"), data_directory)["F1"] >= 0.99


@pytest.mark.realdata
def test_heart_rates_match_diagnoses(real_ecgs, data_directory):
    rhythm = pd.read_csv(data_directory / "chapman_labels.csv")["dx"].str.split(";").str[0][:400]
    table = FeatureStore(EcgSet(real_ecgs("chapman")[:400])).get_table()
    rate = table.get_feature(PULSE)["heart_rate"]
    assert np.isfinite(rate).all()
    assert np.mean(rate[rhythm == "SB"] < 61) > 0.97
    assert np.mean(rate[rhythm == "ST"] > 99) > 0.97


@pytest.mark.realdata
def test_constant_ptbxl_tail_adds_no_beat(real_ecgs):
    for recording in real_ecgs("ptbxl_500hz")[:60]:
        detected, without_tail = detect_beats(recording, 500), detect_beats(recording[:, :-60], 500)
        assert detected[-1] < 5000 - 60
        assert count_matches(detected, without_tail, 2) == len(without_tail) >= len(detected) - 1
