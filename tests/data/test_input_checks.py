import numpy as np
import pytest

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.input_checks import check_inputs
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.data.transforms import scale_minmax, scale_zscore
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface

pytestmark = pytest.mark.filterwarnings("error")
REAL, SYNTH = simulate(8, seed=1, seconds=6).data, simulate(8, seed=2, seconds=6).data
NOISE = np.random.default_rng(0).normal(size=REAL.shape).astype(np.float32)
PHASES = np.random.default_rng(1).uniform(0, 7, (8, 12, 1))
SINES = np.sin(2 * np.pi * 8 * np.arange(3000) / 500 + PHASES)
SSSD_ORDER = [0, 1, *range(6, 12), 2, 3, 4, 5]
MIMIC_ORDER = [0, 1, 2, 3, 5, 4, *range(6, 12)]


def check_arrays(real, synth, normalize=None):
    return check_inputs(EcgSet(real), EcgSet(synth), normalize)


def swap_arm_electrodes(data):
    swapped = data[:, [0, 2, 1, 4, 3, *range(5, 12)]]
    swapped[:, 0] *= -1
    return swapped


@pytest.mark.parametrize(
    "synth",
    [
        *(gain * SYNTH for gain in (0, 1, 1.25, 2, 5, np.nan)),
        *(gain * NOISE for gain in (1e-5, 1, 1e3)),
        np.full_like(SYNTH, np.inf),
        scale_zscore(NOISE.copy()),
        SINES,
        swap_arm_electrodes(SYNTH),
        SYNTH * np.r_[-1, np.ones(11)][:, None],
    ],
)
def test_check_inputs_ignores_generator_defects(synth):
    assert check_arrays(REAL, synth) == []


@pytest.mark.parametrize(
    "data",
    [SINES, NOISE, NOISE**3, NOISE.cumsum(axis=-1), REAL[..., :400], REAL[..., :3], 0 * REAL],
)
def test_check_inputs_skips_rate_check_without_rhythm(data):
    assert check_arrays(data, 1.25 * data[::-1]) == []


@use_interface("pytest")
def test_check_inputs_detects_unit_mismatch():
    with pytest.raises(EcgenError, match=r"(900|1,000) times as large.*--ecgen-units synth=uV"):
        check_arrays(REAL, 1000 * SYNTH)
    with pytest.raises(EcgenError, match="--ecgen-units real=V"):
        check_arrays(REAL / 1000, SYNTH)
    with pytest.raises(EcgenError, match="--ecgen-units synth=uV"):
        check_arrays(SINES, 1000 * SINES)
    assert check_arrays(REAL, 1000 * SYNTH, "zscore") == []
    assert check_inputs(EcgSet(REAL), EcgSet(1000 * SYNTH, units="uV")) == []
    assert check_inputs(EcgSet(REAL, units="mV"), EcgSet(1000 * SYNTH, units="mV")) == []
    assert ["looks like uV" in note for note in check_arrays(1000 * REAL, 1000 * SYNTH)] == [
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("scale", "mode"),
    [
        (scale_zscore, "zscore"),
        (lambda x: 0.9 * scale_zscore(x) + 0.05, "zscore"),
        (lambda x: scale_zscore(x.reshape(len(x), -1)).reshape(x.shape), "zscore"),
        (scale_minmax, "minmax"),
        (lambda x: 2 * scale_minmax(x) - 1, "minmax"),
    ],
)
@use_interface("pytest")
def test_check_inputs_detects_one_normalized_set(scale, mode):
    scaled = scale(SYNTH.copy())
    with pytest.raises(EcgenError, match=f"the synthetic set .*--ecgen-normalize {mode}"):
        check_arrays(REAL, scaled)
    with pytest.raises(EcgenError, match=f"the real set .*--ecgen-normalize {mode}"):
        check_arrays(scaled, REAL)
    assert check_arrays(REAL, scaled, mode) == check_arrays(scale(REAL.copy()), scaled) == []


@use_interface("pytest")
def test_check_inputs_rejects_nu_against_unstated_unit():
    with pytest.raises(EcgenError, match="--ecgen-units real=NU"):
        check_inputs(EcgSet(REAL), EcgSet(SYNTH, units="NU"))


@pytest.mark.parametrize("fs", [100, 1000])
@use_interface("pytest")
def test_check_inputs_detects_incorrect_rate(fs):
    data = simulate(8, fs=fs).data
    with pytest.raises(EcgenError, match=f"assumed 500 Hz.*--ecgen-fs real={fs} "):
        check_arrays(data, data)
    assert check_inputs(EcgSet(data, fs), EcgSet(data)) == []
    assert check_inputs(EcgSet(data), EcgSet(data, fs)) == []
    assert f"--ecgen-fs synth={fs} " in check_arrays(REAL, data)[0]


@pytest.mark.parametrize("order", [SSSD_ORDER, MIMIC_ORDER])
@use_interface("pytest")
def test_check_inputs_detects_lead_order(order):
    names = [STANDARD_LEADS[index] for index in order]
    with pytest.raises(EcgenError, match=f"--ecgen-leads synth={','.join(names)}$"):
        check_arrays(REAL, SYNTH[:, order] + 0.005 * NOISE)
    assert check_inputs(EcgSet(REAL), EcgSet(SYNTH[:, order], lead_names=names)) == []


def test_errors_spell_options_as_keywords_for_python_callers():
    low_rate = simulate(8, fs=100).data
    for real, synth, expected in (
        (REAL, 1000 * SYNTH, "units={'synth': 'uV'}"),
        (REAL, scale_zscore(SYNTH.copy()), "normalize='zscore'"),
        (REAL, SYNTH[:, SSSD_ORDER], "lead_names={'synth': ['I', 'II', 'V1',"),
        (low_rate, low_rate, "fs={'real': 100}"),
    ):
        with pytest.raises(EcgenError) as caught:
            check_arrays(real, synth)
        assert expected in str(caught.value)
        assert "--ecgen" not in str(caught.value)
