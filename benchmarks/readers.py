"""Time each reader on simulated recordings, as a ratio to .npy.

Run `python -m benchmarks.readers [RECORDINGS]`.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import edfio
import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.io
import torch
import wfdb

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.data.simulator import simulate

Writer = Callable[[Path, Array], object]
BATCH_SIZE = 16


def write_hdf5(path: Path, data: Array) -> None:
    with h5py.File(path, "w") as file:
        file["tracings"] = data.transpose(0, 2, 1)


def write_parquet(path: Path, data: Array) -> None:
    pq.write_table(pa.table({"signal": pa.FixedShapeTensorArray.from_numpy_ndarray(data)}), path)


def write_wfdb(path: Path, recording: Array) -> None:
    lines = [f"{path.stem} 12 500 {recording.shape[1]}"]
    counts = np.rint(1000 * recording).astype("<i2")
    for name, lead in zip(STANDARD_LEADS, counts, strict=True):
        lines.append(
            f"{path.stem}.dat 16 1000.0(0)/mV 16 0 {lead[0]} {lead.sum() % 65536} 0 {name}"
        )
    path.write_text("\n".join(lines) + "\n")
    counts.T.tofile(path.with_suffix(".dat"))


def write_csv(path: Path, recording: Array) -> None:
    np.savetxt(path, recording.T, "%.3f", ",", header=",".join(STANDARD_LEADS), comments="")


def write_edf(path: Path, recording: Array) -> None:
    signals = [
        edfio.EdfSignal(lead.astype(float), 500, label=name, physical_dimension="mV")
        for name, lead in zip(STANDARD_LEADS, recording, strict=True)
    ]
    edfio.Edf(signals).write(path)


def make_directory_writer(suffix: str, write: Writer) -> Writer:
    def write_directory(directory: Path, data: Array) -> None:
        directory.mkdir()
        for row, recording in enumerate(data):
            write(directory / f"r{row}{suffix}", recording)

    return write_directory


FORMATS: dict[str, Writer] = {
    "set.npy": np.save,
    "set.npz": np.savez,
    "compressed.npz": np.savez_compressed,
    "set.h5": write_hdf5,
    "set.mat": lambda path, data: scipy.io.savemat(path, {"data": data}),
    "set.pt": lambda path, data: torch.save(torch.from_numpy(data), path),
    "set.safetensors": lambda path, data: safetensors.numpy.save_file({"data": data}, path),
    "set.parquet": write_parquet,
    "npy-directory": make_directory_writer(".npy", np.save),
    "wfdb-directory": make_directory_writer(".hea", write_wfdb),
    "mat-directory": make_directory_writer(
        ".mat", lambda path, recording: scipy.io.savemat(path, {"feats": recording})
    ),
    "edf-directory": make_directory_writer(".edf", write_edf),
    "csv-directory": make_directory_writer(".csv", write_csv),
}


def time_reads(path: Path, data: Array) -> tuple[float, float, float]:
    """Return the seconds to open the set, to read it in batches, and to read it again."""
    timestamps = [time.perf_counter()]
    ecg_set = load_ecg(path)
    for _ in range(2):
        timestamps.append(time.perf_counter())
        for start in range(0, len(data), BATCH_SIZE):
            batch = ecg_set.read(np.arange(start, min(start + BATCH_SIZE, len(data))))
    timestamps.append(time.perf_counter())
    np.testing.assert_allclose(batch, data[-len(batch) :], atol=1e-3)
    open_seconds, read_seconds, reread_seconds = np.diff(timestamps)
    return open_seconds, read_seconds, reread_seconds


def main(recording_count: int = 1000) -> dict[str, float]:
    """Print the table, and return each format's time to open and read once, over that of .npy."""
    data = simulate(recording_count).data
    print(f"{recording_count} recordings of 12 x 5000, in the page cache; wfdb {wfdb.__version__}")
    print(f"{'format':18}{'open s':>8}{'read s':>8}{'again s':>9}{'x .npy':>8}")
    seconds = {}
    for name, write in FORMATS.items():
        with tempfile.TemporaryDirectory() as directory:
            write(Path(directory, f"warm-{name}"), data[:2])
            time_reads(Path(directory, f"warm-{name}"), data[:2])  # exclude import time
            write(Path(directory, name), data)
            open_seconds, read_seconds, reread_seconds = time_reads(Path(directory, name), data)
        seconds[name] = open_seconds + read_seconds
        ratio = seconds[name] / seconds["set.npy"]
        print(f"{name:18}{open_seconds:8.2f}{read_seconds:8.2f}{reread_seconds:9.2f}{ratio:8.1f}")
    return {name: total / seconds["set.npy"] for name, total in seconds.items()}


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
