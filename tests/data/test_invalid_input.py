import argparse
import zipfile

import edfio
import h5py
import numpy as np
import pytest
import safetensors.numpy
import scipy.io
import torch

from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.errors import EcgenError

VALID_DATA = np.ones((3, 12, 100), np.float32)


def get_load_error(path, **options):
    with pytest.raises(EcgenError) as caught:
        load_ecg(path, **options)
    message = str(caught.value)
    assert "\n" not in message
    return message


def write_hdf5(path, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", **options)


def write_npy_header(path, shape):
    with path.open("wb") as file:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)


WRITERS = {
    ".npy": lambda p: np.save(p, VALID_DATA),
    ".npz": lambda p: np.savez(p, VALID_DATA),
    ".h5": lambda p: write_hdf5(p, data=VALID_DATA),
    ".mat": lambda p: scipy.io.savemat(p, {"x": VALID_DATA}),
    ".pt": lambda p: torch.save(torch.tensor(VALID_DATA), p),
    ".safetensors": lambda p: safetensors.numpy.save_file({"x": VALID_DATA}, p),
    ".edf": lambda p: edfio.Edf([edfio.EdfSignal(np.arange(3000.0), 100, label="II")]).write(p),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_load_rejects_truncated_empty_and_mislabeled_files(suffix, tmp_path):
    path = tmp_path / f"set{suffix}"
    WRITERS[suffix](path)
    valid_bytes = path.read_bytes()
    for content in (
        valid_bytes[: len(valid_bytes) // 2],
        valid_bytes[:20],
        b"",
        b"<html>not found</html>" * 30,
    ):
        path.write_bytes(content)
        assert get_load_error(path).startswith(f"{path}: is ")


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.npy", lambda p: np.save(p, np.array([[1], [2, 3]], object)), "never unpickled"),
        ("a.npz", lambda p: np.savez(p, np.array([[1], [2, 3]], object)), "never unpickled"),
        ("a.pt", lambda p: torch.save(argparse.Namespace(x=1), p), "never unpickled"),
        ("a.npy", lambda p: np.save(p, VALID_DATA[:0]), "is empty"),
        ("a.npy", lambda p: np.save(p, VALID_DATA * 1j), "not real numbers"),
        ("a.npy", lambda p: np.save(p, VALID_DATA[None]), "expected (recordings, leads, samples)"),
        ("a.npy", lambda p: np.save(p, np.ones((5, 12, 12))), "ambiguous"),
        ("a.npy", lambda p: np.save(p, np.ones((12, 100, 500))), "ambiguous"),
        ("a.npy", lambda p: write_npy_header(p, (10**9, 12, 5000)), "is truncated"),
        ("a.npz", lambda p: np.savez(p, a=VALID_DATA, b=VALID_DATA), "several arrays (a, b)"),
        ("a.npz:tracing", lambda p: np.savez(p, tracings=VALID_DATA), "did you mean 'tracings'"),
        ("a.npz", lambda p: np.savez(p, x=VALID_DATA, fs=0), "sampling rate"),
        ("a.npz", lambda p: np.savez(p, x=VALID_DATA, leads=["I"] * 12), "lead I is named twice"),
        (
            "a.npz",
            lambda p: np.savez(p, x=VALID_DATA, leads=["I", "II"]),
            "has 12 leads, but names 2",
        ),
        ("a.npz", lambda p: zipfile.ZipFile(p, "w").close(), "no array"),
        (
            "a.pt",
            lambda p: torch.save(torch.ones(2, 30), p, _use_new_zipfile_serialization=False),
            "is in the legacy format",
        ),
        (
            "a.h5",
            lambda p: write_hdf5(p, shape=(3,), dtype=h5py.vlen_dtype("f4")),
            "variable length",
        ),
        ("a.npz", lambda p: np.savez(p, x=VALID_DATA, fs=250, sample_rate=500), "states fs twice"),
        (
            "a.h5",
            lambda p: write_hdf5(p, shape=(1, 12, 10**9), dtype="f4"),
            "samples per recording",
        ),
        (
            "a.h5",
            lambda p: write_hdf5(p, shape=(10**8, 12, 5000), dtype="f4"),
            "recordings is over",
        ),
        ("a.csv", lambda p: p.write_text("1,2\n" * 40, "utf-16-le"), "save it as UTF-8"),
        ("a.xlsx", lambda p: p.write_text("x"), "no known format"),
        ("a.npy", lambda p: None, "no such file"),
        ("*.npy", lambda p: None, "matches no file"),
        ("directory", lambda p: p.mkdir(), "no signal files"),
    ],
)
def test_load_error_names_file_and_cause(name, write, cause, tmp_path):
    path = tmp_path / name.partition(":")[0]
    write(path)
    message = get_load_error(tmp_path / name)
    assert message.startswith(str(path))
    assert cause in message


def test_load_rejects_archive_over_unpacked_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("pytest_ecgen.data.readers.numpy_files.MAX_UNPACKED_BYTES", 10_000)
    np.savez_compressed(tmp_path / "a.npz", VALID_DATA)
    assert "unpacked bytes is over the limit of 10,000" in get_load_error(tmp_path / "a.npz")


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize(
    "corrupt_record",
    [
        lambda r: replace_text(r.with_suffix(".hea"), "\n", ""),
        lambda r: replace_text(r.with_suffix(".hea"), " 0 V5\n", " 0 V5"),
        lambda r: replace_text(r.with_suffix(".hea"), " 12 ", " 13 "),
        lambda r: replace_text(r.with_suffix(".hea"), " 250\n", " 2500000000\n"),
        lambda r: replace_text(r.with_suffix(".hea"), " 0 V5\n", " 0 V6\n"),
        lambda r: replace_text(r.with_suffix(".hea"), "1000.0(0)", "1.0.0(0)"),
        lambda r: r.with_suffix(".hea").write_text(""),
        lambda r: r.with_suffix(".hea").unlink(),
        lambda r: r.with_suffix(".dat").unlink(),
        lambda r: r.with_suffix(".dat").write_bytes(b"\0" * 5998),
    ],
)
def test_load_rejects_corrupt_wfdb_record(
    corrupt_record, counts, write_wfdb, tmp_path, monkeypatch
):
    monkeypatch.setattr("pytest_ecgen.data.load.MAX_CHUNK_SAMPLES", 0)  # as for a large directory
    for row in range(3):
        write_wfdb(tmp_path / f"r{row}", counts[row])
    corrupt_record(tmp_path / "r1")
    assert get_load_error(tmp_path).startswith(str(tmp_path / "r1."))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("c.npy", VALID_DATA[0, :8], "c.npy: has 8 leads, and a.npy has 12"),
        ("c.npy", np.ones((12, 30)), "c.npy: has 30 samples where the median is 500"),
        ("c.npz", VALID_DATA, "mixes formats"),
    ],
)
def test_load_rejects_mismatched_file_in_directory(name, content, cause, tmp_path):
    for stem in ("a", "b"):
        np.save(tmp_path / stem, np.ones((12, 500)))
    (np.save if name.endswith("npy") else np.savez)(tmp_path / name, content)
    assert cause in get_load_error(tmp_path)


def test_load_rejects_ptbxl_directory_with_both_rates(counts, write_wfdb, tmp_path):
    write_wfdb(tmp_path / "records100" / "00000" / "00001_lr", counts[0])
    write_wfdb(tmp_path / "records500" / "00000" / "00001_hr", counts[0])
    assert "pass records500 or records100" in get_load_error(tmp_path)
