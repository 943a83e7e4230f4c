"""Files as their archives publish them."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.input_checks import check_inputs
from pytest_ecgen.data.labels import get_class_masks, select_rows, to_labels
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.data.transforms import resample
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface

pytestmark = [pytest.mark.realdata, pytest.mark.filterwarnings("error")]


@pytest.mark.parametrize(
    ("directory", "name", "count"),
    [("ptbxl_wfdb", "ptbxl_500hz", 10), ("chapman_wfdb", "chapman", 6)],
)
def test_wfdb_equals_the_array(directory, name, count, data_directory, real_ecgs):
    loaded = load_ecg(data_directory / "files" / directory)
    assert (loaded.fs, loaded.lead_names, loaded.assumed) == (500, list(STANDARD_LEADS), set())
    assert_array_equal(loaded.data, real_ecgs(name)[:count])


@pytest.mark.parametrize(
    ("directory", "units", "shape", "fs", "first_samples"),
    [
        ("challenge_mat", None, (5, 12, 5000), 500, [-0.001, -0.015]),
        ("chapman_csv", "uV", (1, 12, 5000), 500, [-0.16533, -0.35897]),
        ("pulse2pulse_asc", "uV", (3, 8, 5000), 500, [0.182, -0.221]),
    ],
)
def test_load_reads_published_directories(
    directory, units, shape, fs, first_samples, data_directory
):
    loaded = load_ecg(data_directory / "files" / directory, units=units)
    assert (loaded.shape, loaded.fs, loaded.units) == (shape, fs, "mV")
    assert loaded.data[0, :2, 0] == pytest.approx(first_samples)


def test_code15_is_truncated_to_shortest_recording(data_directory):
    loaded = load_ecg(data_directory / "files" / "code15_mat")
    assert (loaded.shape, loaded.fs) == ((3, 12, 2934), 400)
    assert "up to 4096 samples truncated to the first 2934" in loaded.notes[0]


def test_load_error_names_malformed_header(data_directory):
    with pytest.raises(EcgenError, match=r"JS01052\.hea: .*record line"):
        load_ecg(data_directory / "files" / "chapman_*" / "*.hea")


@use_interface("pytest")
def test_sssd_requires_rate_and_lead_order(data_directory):
    real, synth = (
        load_ecg(data_directory / "files" / "sssd" / f"samples_{kind}_22.npy")
        for kind in ("real", "synthetic")
    )
    with pytest.raises(EcgenError) as caught:
        check_inputs(real, synth)
    order = "I,II,V1,V2,V3,V4,V5,V6,III,aVR,aVL,aVF"
    for option in ("fs real=100", f"leads real={order}", f"leads synth={order}"):
        assert f"--ecgen-{option}" in str(caught.value)


@pytest.mark.parametrize("rhythm", ["SB", "ST", "AF", "AFIB"])
@use_interface("pytest")
def test_rate_check_accepts_bradycardia_and_tachycardia(rhythm, data_directory, real_ecgs):
    labels = to_labels(data_directory / "chapman_labels.csv", 1000)
    rows = np.flatnonzero(select_rows(labels, {"dx": rhythm}))[:24]
    data = np.asarray(real_ecgs("chapman")[rows])
    for leads in (data, data[:, 1]):
        assert check_inputs(EcgSet(leads), EcgSet(leads)) == []
    downsampled = EcgSet(resample(data, 500, 100))
    with pytest.raises(EcgenError, match="--ecgen-fs"):
        check_inputs(downsampled, downsampled)


def test_ptbxl_labels_yield_diagnostic_classes(data_directory):
    masks = get_class_masks(to_labels(data_directory / "ptbxl_500hz_labels.csv", 498))
    assert [name for name in masks if "=" not in name] == ["NORM", "MI", "STTC", "CD", "HYP"]
    assert {name.partition("=")[0] for name in masks if "=" in name} == {"rhythm"}
