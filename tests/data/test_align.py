import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import INDEPENDENT_LEADS, STANDARD_LEADS
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface

pytestmark = pytest.mark.filterwarnings("error")
INDEPENDENT_INDICES = [0, 1, *range(6, 12)]


def make_sine(frequency, fs, seconds=2):
    return np.sin(2 * np.pi * frequency * np.arange(seconds * fs) / fs)[None, None]


@use_interface("pytest")
def test_align_returns_matching_sets_unchanged(millivolts):
    real, synth = EcgSet(millivolts), EcgSet(millivolts, 500, STANDARD_LEADS, "mV")
    aligned = align_sets(real, synth)
    assert aligned.real is real
    assert aligned.synth is synth
    assert aligned.notes == align_sets(real, real).notes
    assert aligned.notes == (
        "real: 500 Hz assumed (--ecgen-fs)",
        "real: standard 12-lead order assumed (--ecgen-leads)",
        "real: mV assumed (--ecgen-units)",
    )


def test_leads_are_matched_by_name_in_standard_order(millivolts):
    reversed_set = EcgSet(
        millivolts[:, ::-1], lead_names=[name.lower() for name in STANDARD_LEADS[::-1]]
    )
    aligned = align_sets(reversed_set, EcgSet(millivolts[:, INDEPENDENT_INDICES]))
    assert aligned.real.lead_names == aligned.synth.lead_names == list(INDEPENDENT_LEADS)
    assert aligned.real.spellings["V1"] == "v1"
    assert_array_equal(aligned.real.data, millivolts[:, INDEPENDENT_INDICES])
    assert_array_equal(aligned.real.read([3], [2]), millivolts[3:4, 6:7])


@use_interface("pytest")
def test_align_inherits_metadata_from_set_of_same_size(millivolts):
    named, unnamed = EcgSet(millivolts[:, :2], 250, ["Apex", "II"]), EcgSet(millivolts[:, :2])
    aligned = align_sets(unnamed, named)
    assert (aligned.real.lead_names, aligned.real.fs) == (["II", "Apex"], 250)
    assert_array_equal(aligned.real.data, aligned.synth.data)
    assert "real: 250 Hz assumed (--ecgen-fs)" in aligned.notes


@pytest.mark.parametrize("lead_count", [3, 12])
@use_interface("pytest")
def test_align_rejects_sets_without_shared_leads(lead_count, millivolts):
    with pytest.raises(EcgenError, match=r"share no lead.*2 unnamed.*--ecgen-leads"):
        align_sets(EcgSet(millivolts[:, :lead_count]), EcgSet(millivolts[:, :2]))


@pytest.mark.parametrize("fs", [500, 360, 257])
def test_resampling_preserves_passband_and_removes_stopband(fs):
    high_rate = EcgSet(3 + make_sine(7, fs, 3) + make_sine(80, fs, 3), fs)
    aligned = align_sets(high_rate, EcgSet(3 + make_sine(7, 100), 100))
    assert aligned.real.shape == (1, 1, 200)
    for real in (aligned.real, pickle.loads(pickle.dumps(aligned.real))):
        assert_allclose(real.data[..., 10:], aligned.synth.data[..., 10:], atol=0.01)
    assert f"real: resampled from {fs} Hz to 100 Hz" in aligned.notes
    assert "real: truncated from 3 s to the first 2 s" in aligned.notes


@pytest.mark.parametrize("normalize", [None, "zscore", "minmax"])
@pytest.mark.parametrize("fs", [250, 100])
def test_align_preserves_non_finite_and_flat_recordings(normalize, fs, millivolts):
    data = millivolts[:5].copy()
    data[0, 3, 0], data[1, 3, 101], data[2, 3, -1], data[3] = np.nan, np.inf, -np.inf, 0.3
    synth = align_sets(
        EcgSet(np.ones((1, 12, fs)), fs), EcgSet(data, 250), normalize=normalize
    ).synth
    assert np.isfinite(synth.data).all(axis=(1, 2)).tolist() == [False, False, False, True, True]
    assert np.ptp(synth.data[3]) == 0


@use_interface("pytest")
def test_align_normalizes_each_lead(millivolts):
    real, synth = EcgSet(millivolts, units="mV"), EcgSet(40 * millivolts + 3, units="NU")
    minimum, span = millivolts.min(-1, keepdims=True), np.ptp(millivolts, axis=-1, keepdims=True)
    mean, sd = millivolts.mean(-1, keepdims=True), millivolts.std(-1, keepdims=True)
    expected = {"zscore": (millivolts - mean) / sd, "minmax": (millivolts - minimum) / span}
    for name, values in expected.items():
        aligned = align_sets(real, synth, normalize=name)
        assert aligned.real.units == aligned.synth.units == "NU"
        assert_allclose(aligned.real.data, values, atol=1e-4)
        assert_allclose(aligned.synth.data, values, atol=1e-4)
    with pytest.raises(EcgenError, match="--ecgen-normalize"):
        align_sets(real, synth)
    with pytest.raises(EcgenError, match="did you mean 'zscore'"):
        align_sets(real, synth, normalize="z-score")


def test_align_converts_training_set_to_target_format(millivolts):
    compared = EcgSet(millivolts[:, INDEPENDENT_INDICES, :200], 250)
    aligned = align_sets(compared, compared, EcgSet(millivolts, 250))
    assert_array_equal(aligned.train.data, compared.data)
    upsampled = align_sets(compared, compared, EcgSet(millivolts, 125))
    assert (upsampled.real, upsampled.train.fs, upsampled.train.shape) == (
        compared,
        250,
        compared.shape,
    )
    with pytest.raises(EcgenError, match="lacks the compared leads V1"):
        align_sets(compared, compared, EcgSet(millivolts[:, :2], 250, ["I", "II"]))
    with pytest.raises(EcgenError, match=r"lasts 0\.4 s"):
        align_sets(compared, compared, EcgSet(millivolts[..., :100], 250))
