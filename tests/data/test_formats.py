"""Every file format loads the same samples."""

import json
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import edfio
import h5py
import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import scipy.io
import torch
from numpy.testing import assert_allclose, assert_array_equal

from pytest_ecgen.data import sources
from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.ecg_set import ArraySource
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.data.readers import wfdb_records
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface

pytestmark = pytest.mark.filterwarnings("error")
LEADS = list(STANDARD_LEADS)


def write_hdf5(path, **entries):
    with h5py.File(path, "w") as file:
        file.update(entries)


def write_matlab_73(path, data):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["data"], file["fs"] = data.T, [[250.0]]
        file["units"] = np.array([[ord("m")], [ord("V")]], np.uint16)
        file["units"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_edf(path, recording):
    signals = [
        edfio.EdfSignal(
            1000 * lead.astype(float),
            250,
            label=f"ECG {name}",
            physical_dimension="uV",
            physical_range=(-32768, 32767),
        )
        for name, lead in zip(LEADS, recording, strict=True)
    ]
    respiration = edfio.EdfSignal(np.arange(10.0), 10, label="Resp")
    edfio.Edf([respiration, *signals]).write(path)


def make_directory_writer(suffix, write):
    def write_directory(directory, data):
        directory.mkdir()
        for row, recording in enumerate(data):
            write(directory / f"r{row}{suffix}", recording)

    return write_directory


def write_shards(directory, data):
    (directory / "deeper").mkdir(parents=True)
    np.save(directory / "a.npy", data[:4])
    np.save(directory / "deeper" / "b.npy", data[4:])
    np.save(directory / "labels.npy", np.arange(11))
    (directory / "README.txt").write_text("not a signal")
    (directory / "._a.npy").write_text("not a signal")


FORMATS = {
    "plain.npy": np.save,
    "time-first.npy": lambda p, x: np.save(p, x.transpose(0, 2, 1).copy()),
    "fortran.npy": lambda p, x: np.save(p, np.asfortranarray(x)),
    "big-endian.npy": lambda p, x: np.save(p, x.astype(">f8")),
    "one.npz": np.savez,
    "fortran.npz": lambda p, x: np.savez(p, np.asfortranarray(x)),
    "two.npz:b": lambda p, x: np.savez_compressed(p, a=-x, b=x.transpose(0, 2, 1).copy()),
    "code.h5:tracings": lambda p, x: write_hdf5(
        p, tracings=x.transpose(0, 2, 1), exam_id=range(11)
    ),
    "nested.hdf5": lambda p, x: write_hdf5(p, **{"test/ecg": x, "test/fs": 250, "train/fs": 100}),
    "v5.mat": lambda p, x: scipy.io.savemat(
        p, {"ecg": x, "fs": 250, "leads": np.array(LEADS, dtype=object), "units": "mV"}
    ),
    "v73.mat": write_matlab_73,
    "tensor.pt": lambda p, x: torch.save(torch.tensor(x, requires_grad=True), p),
    "list.pt": lambda p, x: torch.save(list(torch.tensor(x)), p),
    "dict.pth": lambda p, x: torch.save({"x": torch.tensor(x), "fs": 250, "leads": LEADS}, p),
    "set.safetensors": lambda p, x: safetensors.numpy.save_file({"x": x}, p, {"fs": "250"}),
    "npy": make_directory_writer(".npy", np.save),
    "npy-time-first": make_directory_writer(".npy", lambda p, x: np.save(p, x.T)),
    "npz": make_directory_writer(".npz", np.savez),
    "h5": make_directory_writer(".h5", lambda p, x: write_hdf5(p, ecg=x)),
    "pt": make_directory_writer(".pt", lambda p, x: torch.save(torch.tensor(x), p)),
    "mat": make_directory_writer(
        ".mat", lambda p, x: scipy.io.savemat(p, {"feats": x, "curr_sample_rate": 250})
    ),
    "edf": make_directory_writer(".edf", write_edf),
    "csv": make_directory_writer(".csv", lambda p, x: np.savetxt(p, x.T, "%.3f", ",")),
    "asc": make_directory_writer(".asc", lambda p, x: np.savetxt(p, x, "%.3f")),
    "shards [1]": write_shards,
}


@pytest.mark.parametrize("file_format", FORMATS)
def test_every_format_loads_identical_samples(file_format, millivolts, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_CHUNK_SAMPLES", 10_000)
    monkeypatch.chdir(tmp_path)
    FORMATS[file_format](tmp_path / file_format.partition(":")[0], millivolts)
    loaded = load_ecg(file_format, fs=250)
    monkeypatch.chdir("/")
    pickled = pickle.dumps(loaded)
    assert len(pickled) < 2000
    assert (loaded.origin, loaded.lead_names, loaded.fs) == (file_format, LEADS, 250)
    for ecg_set in (loaded, pickle.loads(pickled)):
        assert_array_equal(ecg_set.read([9, 2, 2], [7, 1]), millivolts[[9, 2, 2]][:, [7, 1]])
        assert_array_equal(ecg_set.data, millivolts)


def test_npy_is_mapped_and_not_in_memory(millivolts, tmp_path):
    np.save(tmp_path / "set.npy", millivolts)
    loaded = load_ecg(tmp_path / "set.npy")
    assert isinstance(loaded.data, np.memmap)
    assert type(loaded.source) is not ArraySource
    assert not loaded.in_memory
    assert loaded.assumed == {"fs", "leads", "units"}


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<i2"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_leads_of_long_recordings_are_read_from_npy(dtype, order, tmp_path):
    stored = np.random.default_rng(0).integers(-99, 99, (5, 3, 5000)).astype(dtype, order=order)
    np.save(tmp_path / "set.npy", stored)
    values = load_ecg(tmp_path / "set.npy").read([4, -2, 0, 0], [2, -3])
    assert values.dtype == np.float32
    assert_array_equal(values, stored[[4, -2, 0, 0]][:, [2, -3]])


def test_npy_that_is_truncated_while_in_use_raises(tmp_path):
    np.save(path := tmp_path / "set.npy", np.ones((5, 3, 5000), np.float32))
    loaded = load_ecg(path)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(EcgenError, match=r"set\.npy: became shorter"):
        loaded.read([4], [2])


@pytest.mark.parametrize("suffix", [".pt", ".safetensors"])
def test_load_reads_bfloat16_files(suffix, millivolts, tmp_path):
    tensor, path = torch.tensor(millivolts).bfloat16(), tmp_path / f"set{suffix}"
    (torch.save if suffix == ".pt" else safetensors.torch.save_file)({"x": tensor}, path)
    assert_array_equal(load_ecg(path).data, tensor.float().numpy())


def test_load_reads_npz_metadata(counts, millivolts, tmp_path):
    path, names = tmp_path / "set.npz", [name.upper() for name in LEADS]
    np.savez(path, data=counts, fs=250, lead_names=names, units="µV", labels=np.arange(11) % 2)
    loaded = load_ecg(path)
    assert (loaded.fs, loaded.lead_names, loaded.units, loaded.assumed) == (250, LEADS, "mV", set())
    assert_array_equal(loaded.data, millivolts)
    assert loaded.labels["label"].sum() == 5


@pytest.mark.parametrize(
    ("stored", "names", "shape"),
    [
        ((8, 300), None, (8, 1, 300)),
        ((12, 300), None, (1, 12, 300)),
        ((12, 300), ["II"], (12, 1, 300)),
        ((2, 300), ["I", "II"], (1, 2, 300)),
        ((300, 8), None, (1, 8, 300)),
        ((300,), None, (1, 1, 300)),
        ((3, 100, 40), [f"e{n}" for n in range(40)], (3, 40, 100)),
    ],
)
def test_load_infers_axis_order(stored, names, shape, tmp_path):
    np.save(tmp_path / "set.npy", np.zeros(stored))
    assert load_ecg(tmp_path / "set.npy", lead_names=names).shape == shape


def test_wfdb_is_matched_by_name_and_unit(counts, millivolts, write_wfdb, tmp_path):
    mimic_order = [0, 1, 2, 3, 5, 4, *range(6, 12)]
    write_wfdb(tmp_path / "p2" / "r9", counts[0], start=" 12-May-2020 12:33:59")
    write_wfdb(
        tmp_path / "p2" / "r10",
        counts[1][mimic_order],
        [LEADS[index].upper() for index in mimic_order],
    )
    write_wfdb(tmp_path / "p10" / "r1", counts[2], gain="1(0)/uV")
    write_wfdb(tmp_path / "p10" / "r2", counts[3], gain=["1/uV"] * 6 + ["1000/mv"] * 6)
    (tmp_path / "database.csv").write_text("ecg_id,age\n1,50\n")
    for path in (tmp_path, tmp_path / "**" / "*.dat", tmp_path / "p*"):
        assert_array_equal(load_ecg(path).data, millivolts[:4])
    for name in ("r9", "r9.hea", "r9.dat"):
        assert_array_equal(load_ecg(tmp_path / "p2" / name).data, millivolts[:1])


def test_directory_decodes_only_requested_rows_once(counts, write_wfdb, tmp_path, monkeypatch):
    for row, recording in enumerate(counts):
        write_wfdb(tmp_path / f"r{row}", recording)
    monkeypatch.setattr("pytest_ecgen.data.load.MAX_CHUNK_SAMPLES", 0)
    monkeypatch.setattr(wfdb_records, "_layout_cache", {})
    calls = []
    for name in ("_parse_header", "_decode_signals"):

        def record_call(*args, name=name, function=getattr(wfdb_records, name)):  # noqa: B008
            calls.append(name)
            return function(*args)

        monkeypatch.setattr(wfdb_records, name, record_call)
    loaded = load_ecg(tmp_path)
    with ThreadPoolExecutor(4) as threads:
        reads = list(threads.map(lambda lead: loaded.read([7, 3], [lead]), range(12)))
    assert calls == ["_parse_header", "_decode_signals", "_decode_signals"]
    assert_allclose(np.concatenate(reads, axis=1), counts[[7, 3]] / 1000, atol=1e-6)


def test_load_aligns_rates_lengths_and_leads_across_files(write_wfdb, tmp_path):
    def make_sine(fs, seconds, leads):
        wave = np.rint(1000 * np.sin(2 * np.pi * 3 * np.arange(fs * seconds) / fs))
        return np.tile(wave.astype(np.int16), (leads, 1))

    write_wfdb(tmp_path / "a", make_sine(500, 2, 2), ["I", "II"], fs=500)
    write_wfdb(tmp_path / "b", make_sine(250, 3, 1), ["MLII"], fs=250)
    loaded = load_ecg(tmp_path)
    assert (loaded.shape, loaded.fs, loaded.lead_names) == ((2, 1, 500), 250, ["II"])
    assert_allclose(loaded.data[0], loaded.data[1], atol=0.01)
    assert align_sets(loaded, loaded).notes == (
        "real: leads I excluded: missing from b.hea",
        "real: recordings at 250, 500 Hz resampled to the lowest",
        "real: recordings of up to 750 samples truncated to the first 500, the length of a.hea",
        "real: left out: header comments",
    )


@pytest.mark.parametrize("file_format", ["npy", "csv", "wfdb"])
def test_sample_output_uses_sidecar_count(file_format, counts, millivolts, write_wfdb, tmp_path):
    np.save(tmp_path / "samples.npy", millivolts[:3] if file_format == "npy" else -millivolts[:3])
    for row in range(11):
        sign = 1 if file_format == "csv" else -1
        np.savetxt(tmp_path / f"sample_{row}.csv", sign * millivolts[row].T, "%.3f", ",")
        write_wfdb(
            tmp_path / f"sample_{row}",
            counts[row] * (-1) ** (file_format != "wfdb"),
            gain="1000/NU",
        )
    newest = {"npy": "samples.npy", "csv": "sample_0.csv", "wfdb": "sample_0.hea"}[file_format]
    os.utime(tmp_path / newest, (2**32, 2**32))
    sidecar = {"n": 3, "shape": [3, 12, 250], "lead_names": LEADS, "fs": 250, "units": "NU"}
    sidecar["cond"] = {"hr": [60, 70, 80], "dx": "AFIB"}
    (tmp_path / "samples.json").write_text(json.dumps(sidecar))
    paths = [tmp_path, tmp_path / "samples.json", tmp_path / newest.replace("0", "*")]
    for loaded in map(load_ecg, paths):
        assert_array_equal(loaded.data, millivolts[:3])
        assert (loaded.fs, loaded.units, loaded.assumed) == (250, "NU", set())
        assert loaded.labels["hr"].tolist() == [60, 70, 80]
        assert loaded.labels["dx"].tolist() == ["AFIB"] * 3


def test_sample_output_rejects_missing_recordings(millivolts, tmp_path):
    for row in (0, 2, 3):
        np.savetxt(tmp_path / f"sample_{row}.csv", millivolts[row].T, "%.3f", ",")
    for count, cause in (
        (3, "sample 1 is missing"),
        (4, "but 3 are in its directory"),
        (0, "'n' must"),
    ):
        (tmp_path / "samples.json").write_text(json.dumps({"n": count}))
        with pytest.raises(EcgenError, match=rf"samples\.json: .*{cause}"):
            load_ecg(tmp_path)


@use_interface("pytest")
def test_load_reports_options_that_contradict_file(counts, write_wfdb, tmp_path):
    write_wfdb(tmp_path / "r", counts[0])
    for option in ({"fs": 500}, {"units": "uV"}, {"lead_names": LEADS[::-1]}):
        with pytest.raises(EcgenError, match=r"state .*, but --ecgen-\w+ says"):
            load_ecg(tmp_path, **option)
    loaded = load_ecg(tmp_path, defaults={"fs": 500, "units": "mv", "lead_names": ["II"]})
    assert (loaded.fs, loaded.lead_names, len(loaded.notes)) == (250, LEADS, 3)
    assert "keeps its stated 250 Hz over --ecgen-fs" in loaded.notes
    write_wfdb(tmp_path / "r", counts[0, :2], ["ECG1", "ECG2"])
    renamed = load_ecg(tmp_path, lead_names="II,V1")
    assert renamed.notes[0] == "leads ECG1, ECG2 renamed to II, V1"


@use_interface("pytest")
def test_defaults_apply_to_unstated_metadata(counts, millivolts, tmp_path):
    np.save(tmp_path / "set.npy", counts)
    loaded = load_ecg(tmp_path / "set.npy", fs=250, defaults={"fs": 100, "units": "uV"})
    assert (loaded.fs, loaded.assumed) == (250, {"leads"})
    assert_array_equal(loaded.data, millivolts)
    for default in ({"lead_names": ["I", "II"]}, {"labels": [0, 1]}):
        with pytest.raises(EcgenError, match=r"set\.npy: .*real=\.\.\. or synth=\.\.\."):
            load_ecg(tmp_path / "set.npy", defaults=default)


def test_load_errors_name_keywords_for_python_callers(counts, tmp_path):
    np.savez(tmp_path / "set.npz", data=counts, fs=250)
    with pytest.raises(EcgenError, match="250 Hz, but fs= says 500 Hz"):
        load_ecg(tmp_path / "set.npz", fs=500)
    with pytest.raises(EcgenError, match=r"with labels=\{'real': \.\.\.\} or"):
        load_ecg(tmp_path / "set.npz", defaults={"labels": [0, 1]})


def test_labels_are_matched_by_file_name(millivolts, tmp_path):
    for row in (1, 2, 10):
        np.savetxt(tmp_path / f"r{row}.csv", millivolts[row].T, "%.3f", ",")
    (tmp_path / "table.csv").write_text("file,dx\nr1.csv,a\nr10.csv,c\nr2.csv,b\n")
    loaded = load_ecg(tmp_path, labels=tmp_path / "table.csv")
    assert loaded.labels["dx"].tolist() == ["a", "b", "c"]
