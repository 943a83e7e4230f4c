import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import canonicalize_lead
from pytest_ecgen.errors import EcgenError


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x.transpose(0, 2, 1),
        lambda x: x.tolist(),
        list,
        lambda x: torch.tensor(x, requires_grad=True),
        lambda x: list(torch.tensor(x, requires_grad=True)),
    ],
)
def test_ecg_set_accepts_arrays_lists_and_tensors(convert, millivolts):
    assert_array_equal(EcgSet(convert(millivolts)).read(np.arange(11)), millivolts)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_ecg_set_reads_16_bit_floats_as_float32(dtype, millivolts):
    values = EcgSet(torch.tensor(millivolts).to(dtype)).read([0])
    assert values.dtype == np.float32
    assert_allclose(values, millivolts[:1], rtol=2**-8)


def test_rows_are_single_lead_recordings(millivolts):
    assert EcgSet(millivolts[0]).shape == (12, 1, 250)


@pytest.mark.parametrize(("unit", "factor"), [("V", 1e-3), ("mv", 1), ("µV", 1e3), ("μV", 1e3)])
def test_units_are_read_as_millivolts(unit, factor, millivolts):
    stored = millivolts * factor
    ecg_set = EcgSet(stored, units=unit)
    assert (ecg_set.units, ecg_set.assumed) == ("mV", {"fs", "leads"})
    assert_allclose(ecg_set.data, millivolts, rtol=1e-6)
    assert_array_equal(stored, millivolts * factor)


def test_take_preserves_labels_and_metadata(millivolts):
    ecg_set = EcgSet(millivolts, 250, labels={"n": range(11)})
    subset = ecg_set.take([5, 1, 9]).take([False, True, True])
    assert subset.labels["n"].tolist() == [1, 9]
    assert_array_equal(subset.read([1], [3]), millivolts[9:10, 3:4])
    assert subset.in_memory
    assert repr(subset).startswith("<EcgSet array: 2 × 12 × 250; leads I, II")
    assert repr(subset).endswith("(assumed); 250 Hz; mV (assumed); labels n>")


@pytest.mark.parametrize(
    "name", ["II", "ii", "DII", "MLII", "Lead II", "ECG II", "ECG_LEAD_II", "ECG-II"]
)
def test_canonicalize_lead_accepts_common_spellings(name):
    assert canonicalize_lead(name) == "II"


@pytest.mark.parametrize("name", ["-aVR", "ECG -aVR", "aVR-", "I-II", "I I", "V1-V2", "II (raw)"])
def test_canonicalize_lead_keeps_parts_that_change_the_meaning(name):
    assert canonicalize_lead(name) == name


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"data": []}, "is empty"),
        ({"data": [np.ones((2, 9)), np.ones((2, 8))]}, "item 1 has shape"),
        ({"data": "set.npy"}, "use load_ecg"),
        ({"data": None}, "Python objects"),
        ({"fs": float("nan")}, "sampling rate"),
        ({"units": "mW"}, "unknown unit"),
        ({"lead_names": ["I"]}, "has 2 leads, but 1 are named"),
        ({"lead_names": ["II", "MLII"]}, "named twice"),
        ({"labels": [1, 2]}, "2 rows of labels for 3 recordings"),
    ],
)
def test_ecg_set_rejects_invalid_arguments(arguments, cause):
    with pytest.raises(EcgenError, match=cause):
        EcgSet(**{"data": np.ones((3, 2, 50))} | arguments)


def test_npy_input_imports_no_slow_dependency(millivolts, tmp_path):
    np.save(tmp_path / "set.npy", millivolts)
    script = """
import sys
from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.data.input_checks import check_inputs
sets = load_ecg(sys.argv[1], fs=250), load_ecg(sys.argv[1], fs=250)
check_inputs(*sets), align_sets(*sets, normalize="zscore").real.data
print({"torch", "pandas", "wfdb", "h5py", "scipy.signal"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, tmp_path / "set.npy"]
    assert subprocess.check_output(command, text=True).strip() == "set()"
