"""Binary formats in each of their legal structures, and the output of generators."""

import json
import subprocess
import sys

import edfio
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import safetensors.numpy
import scipy.io
import torch
from numpy.testing import assert_allclose, assert_array_equal

from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.errors import EcgenError

pytestmark = pytest.mark.filterwarnings("error")
WAVE = np.rint(500 * np.sin(np.arange(1000) / 9))


def write_record(path, record_line, *signals, frames=WAVE):
    path.parent.mkdir(exist_ok=True)
    lines = [f"{path.name}.dat {layout} 16 0 0 0 0 {name}" for layout, name in signals]
    path.with_suffix(".hea").write_text("\n".join([f"{path.name} {record_line}", *lines, ""]))
    frames.astype("<i2").tofile(path.with_suffix(".dat"))


def test_wfdb_loads_at_the_rate_of_its_ecg(tmp_path):
    frames = np.column_stack([np.zeros(4), WAVE.reshape(4, 250)])
    signals = ("16 1/NU", "RESP"), ("16x250 1/uV", "II")
    write_record(tmp_path / "r", "2 1 4", *signals, frames=frames)
    loaded = load_ecg(tmp_path)
    assert (loaded.fs, loaded.notes[0]) == (250, "left out: channel 'RESP'")
    assert_allclose(loaded.data, [[WAVE / 1000]], atol=1e-6)


@pytest.mark.parametrize("directory", ["plain", "run::1", "run [1]"])
@pytest.mark.parametrize("record_line", ["1 250 1000", "1 250 0", "1 250", "1"])
def test_wfdb_loads_without_length_and_from_any_path(directory, record_line, tmp_path):
    write_record(tmp_path / directory / "r", record_line, ("16 1/µV", "II"))
    loaded = load_ecg(tmp_path / directory)
    assert loaded.fs == 250
    assert_allclose(loaded.data, [[WAVE / 1000]], atol=1e-6)


@pytest.mark.parametrize("directory", ["plain", "run::1"])
@pytest.mark.parametrize("start", ["m/2 1 250 2000", "m/2 1 250", "m/3 1 250 2000\nlayout 0"])
def test_multi_segment_record_is_one_recording(directory, start, tmp_path):
    path = tmp_path / directory
    for name, sign in (("m_1", 1), ("m_2", -1)):
        write_record(path / name, "1 250 1000", ("16 1000/mV", "II"), frames=sign * WAVE)
    if "layout" in start:
        (path / "layout.hea").write_text("layout 1 250 0\n~ 0 1000/mV 16 0 0 0 0 II\n")
    (path / "m.hea").write_text(f"{start}\nm_1 1000\nm_2 1000\n")
    assert_allclose(load_ecg(path).data, [[np.r_[WAVE, -WAVE] / 1000]], atol=1e-6)
    write_record(path / "m_2", "1 250 1000", ("16 1/uV", "II"))
    with pytest.raises(EcgenError, match=r"m_2\.hea: lead II is in another unit"):
        load_ecg(path)


@pytest.mark.parametrize("unit", ["µV".encode(), "μV".encode(), b"\xb5V", b"\x83\xcaV"])
def test_edf_gives_ecg_channel_with_unknown_record_count(unit, tmp_path):
    signals = [
        edfio.EdfSignal(sign * WAVE, 100, label=label, physical_dimension="uV")
        for sign, label in ((-1, "A1"), (1, "ECG"))
    ]
    content = bytearray(edfio.Edf(signals).to_bytes().replace(b"uV      ", unit.ljust(8)))
    content[236:244] = b"-1".ljust(8)
    (tmp_path / "r.edf").write_bytes(content)
    loaded = load_ecg(tmp_path / "r.edf")
    assert loaded.notes[0].startswith("left out: channel 'A1'")
    assert_allclose(loaded.data, [[WAVE / 1000]], atol=1e-4)
    assert_allclose(load_ecg(tmp_path, signal_columns="a1").data, -loaded.data, atol=1e-4)


def write_hdf5(path, data, **attributes):
    with h5py.File(path, "w") as file:
        file["data/ecg"] = data
        file.create_group("meta").attrs.update(attributes)


METADATA = {"SamplingRate": "250 Hz", "channel_names": ["II", "Resp", "I"], "Unit": "µV", "site": 3}
METADATA_WRITERS = {
    ".npz": lambda p, x: np.savez(p, x=x, **METADATA),
    ".json.npz": lambda p, x: np.savez(p, x=x, metadata=json.dumps(METADATA)),
    ".h5": lambda p, x: write_hdf5(p, x, **METADATA),
    ".mat": lambda p, x: scipy.io.savemat(p, {"x": x, "info": METADATA}),
    ".pt": lambda p, x: torch.save({"x": torch.tensor(x), "meta": METADATA}, p),
    ".safetensors": lambda p, x: safetensors.numpy.save_file(
        {"x": x}, p, {k: json.dumps(v, ensure_ascii=False).strip('"') for k, v in METADATA.items()}
    ),
    ".parquet": lambda p, x: pd.DataFrame([METADATA | {"x": y} for y in x.tolist()]).to_parquet(p),
}


@pytest.mark.parametrize("suffix", METADATA_WRITERS)
def test_metadata_is_used_or_listed(suffix, counts, millivolts, tmp_path):
    METADATA_WRITERS[suffix](tmp_path / f"set{suffix}", counts[:, :3].copy())
    loaded = load_ecg(tmp_path / f"set{suffix}")
    assert (loaded.fs, loaded.lead_names) == (250, ["II", "I"])
    assert_array_equal(loaded.data, millivolts[:, [0, 2]])
    assert "channel 'Resp'" in loaded.notes[0]
    assert "site'" in loaded.notes[0] or "site" in loaded.labels


def test_entries_per_lead_and_time_form_one_recording(millivolts, tmp_path):
    leads = dict(zip(STANDARD_LEADS, millivolts[0], strict=True))
    scipy.io.savemat(tmp_path / "r.mat", leads | {"time": np.arange(250) / 250})
    loaded = load_ecg(tmp_path / "r.mat")
    assert (loaded.fs, loaded.lead_names, loaded.notes) == (250, list(leads), ())
    assert_array_equal(loaded.data, millivolts[:1])


def write_virtual(file, data):
    with h5py.File(f"{file.filename}.part", "w") as part:
        part["x"] = data
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    layout[:] = h5py.VirtualSource("set.h5.part", "x", data.shape)
    file.create_virtual_dataset("ecg", layout)


def write_external_link(file, data):
    with h5py.File(f"{file.filename}.part", "w") as part:
        part["x"] = data
    file["ecg"] = h5py.ExternalLink("set.h5.part", "x")


def write_unusual_nodes(file, data):
    file["ecg"], file["type"], file["empty"] = data, np.dtype("f4"), h5py.Empty("f4")
    file["broken"], file["cycle"], file[b"caf\xe9"] = h5py.SoftLink("/missing"), file["/"], 1
    file.attrs.update(units=h5py.Empty("S2"), reference=file.ref)


def write_compound(file, data):
    rows = np.zeros(len(data), [("exam_id", "i4"), ("signal", "f4", data.shape[1:])])
    rows["signal"] = data
    file["table"] = rows


@pytest.mark.parametrize(
    "write", [write_virtual, write_external_link, write_unusual_nodes, write_compound]
)
def test_hdf5_structures_load(write, millivolts, tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        write(file, millivolts)
    assert_array_equal(load_ecg(tmp_path / "set.h5").data, millivolts)


def test_missing_virtual_source_is_not_read_as_zeros(millivolts, tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        write_virtual(file, millivolts)
    (tmp_path / "set.h5.part").unlink()
    with pytest.raises(EcgenError, match=r"samples in set\.h5\.part, which is missing"):
        load_ecg(tmp_path / "set.h5")


def test_hdf5_plugin_filter_is_loaded_on_demand(tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file.create_dataset("ecg", data=np.full((2, 1, 500), 7), **hdf5plugin.Zstd())
    script = "import sys, pytest_ecgen; print(pytest_ecgen.load_ecg(sys.argv[1]).data.mean())"
    assert float(subprocess.check_output([sys.executable, "-c", script, tmp_path / "set.h5"])) == 7


def test_cpsc_structs_give_signals_sex_and_age(millivolts, tmp_path):
    for row, sex in enumerate(["Male", "Female"]):
        struct = {"sex": sex, "age": 60 + row, "data": millivolts[row]}
        scipy.io.savemat(tmp_path / f"A000{row + 1}.mat", {"ECG": struct})
    (tmp_path / "REFERENCE.csv").write_text("Recording,First_label\nA0002,1\nA0001,5\nA0003,2\n")
    loaded = load_ecg(tmp_path)
    assert_array_equal(loaded.data, millivolts[:2])
    assert (list(loaded.labels["sex"]), list(loaded.labels["age"])) == (
        ["Male", "Female"],
        [60, 61],
    )
    labels = load_ecg(tmp_path, labels=tmp_path / "REFERENCE.csv").labels
    assert labels["First_label"].tolist() == [5, 1]


def write_arrow(table, path):
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table, max_chunksize=4)


ARROW_COLUMNS = {
    "lists": lambda x: x.tolist(),
    "time first": lambda x: x.mT.tolist(),
    "fixed size": lambda x: pa.array(x.tolist(), pa.list_(pa.list_(pa.float32(), 250), 12)),
    "tensor": lambda x: pa.FixedShapeTensorArray.from_numpy_ndarray(x.copy()),
    "struct": lambda x: [{"array": row, "sampling_rate": 250} for row in x.tolist()],
    "ragged": lambda x: [np.pad(row, ((0, 0), (0, n))).tolist() for n, row in enumerate(x)],
}


@pytest.mark.parametrize("column", ARROW_COLUMNS)
@pytest.mark.parametrize(
    ("suffix", "write"), [(".parquet", pq.write_table), (".arrow", write_arrow)]
)
def test_arrow_rows_are_recordings(column, suffix, write, millivolts, tmp_path):
    codes = [["SB", "AF"], []] + [["SR"]] * 9
    columns = {"ecg_id": range(11), "signal": ARROW_COLUMNS[column](millivolts), "dx": codes}
    write(pa.table(columns).replace_schema_metadata({"fs": "250"}), tmp_path / f"set{suffix}")
    loaded = load_ecg(tmp_path / f"set{suffix}")
    assert_array_equal(loaded.data, millivolts)
    assert (loaded.fs, list(loaded.labels)) == (250, ["ecg_id", "dx"])
    assert loaded.labels["dx"][:3].tolist() == ["AF;SB", "", "SR"]


def test_parquet_splits_can_be_selected(millivolts, tmp_path):
    for split, rows in (("test", millivolts[:4]), ("train", millivolts[4:])):
        table = pa.table({"I": rows[:, 0].tolist(), "II": rows[:, 1].tolist()})
        pq.write_table(table, tmp_path / f"{split}-00000-of-00001.parquet")
    assert_array_equal(load_ecg(tmp_path, folds="train").data, millivolts[4:, :2])


def test_parquet_of_scalars_is_read_like_text(millivolts, tmp_path):
    times = pd.date_range("2024-01-01", periods=250, freq="4ms", name="time")
    pd.DataFrame(millivolts[0].T, times, STANDARD_LEADS).to_parquet(tmp_path / "r.parquet")
    loaded = load_ecg(tmp_path / "r.parquet")
    assert loaded.fs == 250
    assert_array_equal(loaded.data, millivolts[:1])


@pytest.mark.parametrize("count", [2, 5])
def test_sample_condition_vector_applies_to_all_recordings(count, millivolts, tmp_path):
    np.save(tmp_path / "samples.npy", millivolts[:count])
    sidecar = {"n": count, "cond": {"measurements": [70.0, 1.0], "report": "Sinus rhythm"}}
    (tmp_path / "samples.json").write_text(json.dumps(sidecar))
    assert {name: list(values) for name, values in load_ecg(tmp_path).labels.items()} == {
        "measurements_0": [70] * count,
        "measurements_1": [1] * count,
        "report": ["Sinus rhythm"] * count,
    }


def test_sssd_batches_are_paired_with_their_labels(millivolts, tmp_path):
    labels = np.eye(11, 3)
    for batch, rows in ((2, slice(6)), (10, slice(6, None))):
        np.save(tmp_path / f"{batch}_samples.npy", millivolts[rows])
        np.save(tmp_path / f"{batch}_labels.npy", labels[rows])
    loaded = load_ecg(tmp_path)
    assert_array_equal(loaded.data, millivolts)
    assert_array_equal(np.column_stack(list(loaded.labels.values())), labels)
    assert loaded.notes == ()
