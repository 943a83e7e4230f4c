"""The real ECGs that the benchmarks run on, from the directory that ECGEN_TEST_DATA names."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pytest_ecgen.data.leads import DERIVED_LEADS, derive_lead

_UNPACKED = TemporaryDirectory(prefix="ecgen-benchmark-")


def get_data_directory() -> Path:
    if not os.environ.get("ECGEN_TEST_DATA"):
        sys.exit("Set ECGEN_TEST_DATA to the directory of real ECGs; see docs/benchmarks.md.")
    return Path(os.environ["ECGEN_TEST_DATA"]).resolve()


@cache
def unpack_set(name: str) -> Path:
    """A named set as a float32 .npy file, (recordings, leads, samples), in mV."""
    command = [sys.executable, str(get_data_directory() / "unpack.py"), _UNPACKED.name, name]
    subprocess.run(command, check=True, capture_output=True)
    return Path(_UNPACKED.name) / f"{name}.npy"


def load_set(name: str) -> np.ndarray:
    return np.load(unpack_set(name), mmap_mode="r")


def add_limb_leads(eight: np.ndarray) -> np.ndarray:
    """The twelve standard leads from I, II and V1 to V6."""
    derived = [derive_lead(name, eight[:, 0], eight[:, 1]) for name in DERIVED_LEADS]
    return np.concatenate([eight[:, :2], np.stack(derived, axis=1), eight[:, 2:]], axis=1)
