import re

import numpy as np
import pytest

from pytest_ecgen import EcgenError, evaluate, measure_intervals, run_gates
from pytest_ecgen.data.transforms import scale_minmax
from tests.features.synthetic_ecgs import make_ecg

pytestmark = pytest.mark.filterwarnings("error")
WAVES = ["pr_ms", "qrs_ms", "qt_ms"]
R_INDEX = 763  # of the second beat at 60 bpm and 500 Hz


def measure_beat(signal):
    return measure_intervals(signal[None, None]).iloc[0]


def make_padded_beats(count, seed):
    """Return min-max scaled beats of 0.4 to 0.9 s at 125 Hz, padded with zeros to 1.6 s."""
    rng, beats = np.random.default_rng(seed), np.zeros((count, 1, 200))
    for beat in beats:
        signal = make_ecg(
            qrs=rng.uniform(0.07, 0.12), t_mv=rng.normal(0.3, 0.2), fs=125, times=[0.2]
        )
        length = rng.integers(50, 112)
        beat[0, :length] = scale_minmax(signal[:length] + rng.normal(0, 0.02, length))
    return beats


@pytest.mark.parametrize(
    ("before", "after", "padding"),
    [(150, 250, 0), (150, 250, 300), (0, 600, 150)],
    ids=["centered", "padded", "from R to beyond the next R"],
)
@pytest.mark.parametrize("noise_sd", [0, 0.002])
def test_beat_has_the_waves_of_its_strip(before, after, padding, noise_sd):
    strip = scale_minmax(make_ecg(st=0.1))
    beat = np.pad(strip[R_INDEX - before : R_INDEX + after], (0, padding))
    beat += np.random.default_rng(0).normal(0, noise_sd, len(beat))
    actual, expected = measure_beat(beat), measure_beat(strip)
    np.testing.assert_allclose(actual[WAVES], expected[WAVES], atol=10)
    np.testing.assert_allclose(actual.iloc[-2:], expected.iloc[-2:], atol=0.01)


def test_cut_off_waves_and_noise_are_not_measured():
    measured = measure_beat(make_ecg()[R_INDEX - 60 : R_INDEX + 140]).dropna()
    assert list(measured.index) == ["qrs_ms", "st_level_mv"]
    noise = np.random.default_rng(0).normal(size=(20, 1, 300))
    assert measure_intervals(np.concatenate([noise, 0 * noise[:1]])).isna().all(axis=None)


def test_padding_and_unit_range_clipping_are_no_faults_but_other_clipping_is():
    real, synth = make_padded_beats(40, 0), make_padded_beats(40, 1)
    inexact = synth * np.random.default_rng(0).uniform(0.6, 1.5, (40, 1, 1))

    def score_validity(beats):
        return evaluate(real, beats, "validity", fs=125)["validity"].score

    assert score_validity(synth) < 0.1
    assert score_validity(inexact.clip(0, 1)) < 0.1
    assert score_validity(synth.clip(0, 0.4)) > 0.5
    with pytest.raises(EcgenError, match="scaled to a fixed range"):
        score_validity(4 * synth - 1)


def test_embedding_and_wave_gates_run_from_400_ms_and_spare_older_baselines(tmp_path):
    real, synth = make_padded_beats(60, 0)[..., :50], make_padded_beats(30, 1)[..., :50]
    keys = ["fed", "kid", "density", "coverage", "qrs_duration"]
    assert run_gates(real, synth, fs=125, metrics=keys)
    assert "at least 0.4 s" in evaluate(real[..., :49], synth, "fed", fs=125)["fed"].reason

    assert run_gates(real, synth, fs=125, metrics="mmd", thresholds=tmp_path, update=True)
    path = tmp_path / "baseline.yaml"
    path.write_text(re.sub(r"release: [\d.]+", "release: 0.2.0", path.read_text()))
    gates = run_gates(real, synth, fs=125, thresholds=tmp_path).gates
    assert {gate.status for gate in gates if gate.name in keys} == {"reported"}
