import numpy as np
import pytest

from pytest_ecgen import EcgenError, EcgSet, evaluate
from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.simulator import simulate

REAL, SYNTH = (simulate(24, seed, seconds=4).data for seed in (1, 2))
MODES = ["zscore", "minmax", "zscore_recording", "minmax_recording"]


def normalize(data, mode):
    ecg_set = EcgSet(data)
    return align_sets(ecg_set, ecg_set, normalize=mode).real


@pytest.mark.parametrize("mode", ["zscore_recording", "minmax_recording"])
def test_recording_modes_scale_all_leads_together(mode):
    axes = {"axis": (1, 2), "keepdims": True}
    if mode == "zscore_recording":
        expected = (REAL - REAL.mean(**axes)) / REAL.std(**axes)
    else:
        expected = (REAL - REAL.min(**axes)) / np.ptp(REAL, **axes)
    ecg_set = normalize(REAL, mode)
    np.testing.assert_allclose(ecg_set.data, expected, atol=1e-4)
    np.testing.assert_array_equal(ecg_set.read(np.arange(24), [6, 1]), ecg_set.data[:, [6, 1]])


@pytest.mark.parametrize("noise_sd", [0, 0.003])
@pytest.mark.parametrize("mode", MODES)
def test_error_names_detected_mode(mode, noise_sd):
    synth = normalize(SYNTH, mode).data
    synth *= 1 + noise_sd * np.random.default_rng(0).normal(size=(24, 1, 1))
    with pytest.raises(EcgenError, match=rf"normalize\W+{mode}\b"):
        evaluate(REAL, synth, ["mmd"])


def test_advice_is_per_lead_only_if_one_set_is_scaled_per_lead():
    real, synth = normalize(REAL, "zscore").data, normalize(SYNTH, "zscore_recording").data
    with pytest.raises(EcgenError, match=r"normalize\W+zscore\b"):
        evaluate(real, synth, ["mmd"])


def test_recording_mode_preserves_single_lead_gain_error():
    synth = SYNTH.copy()
    synth[:, 6] *= 3
    scores = {
        mode: [evaluate(REAL, x, ["swd"], normalize=mode)["swd"].score for x in (SYNTH, synth)]
        for mode in ("zscore", "zscore_recording")
    }
    assert scores["zscore"][1] == pytest.approx(scores["zscore"][0], rel=0.05)
    assert scores["zscore_recording"][1] > 1.5 * scores["zscore_recording"][0]
