import numpy as np
import pytest
from generator import FS, sample

from pytest_ecgen import EcgSet


def pytest_addoption(parser):
    parser.addoption("--ignore-conditions", action="store_true", help="act as a broken generator")


def conditions(count, seed):
    rng = np.random.default_rng(seed)
    return {"heart_rate": rng.uniform(55, 110, count), "low_voltage": np.arange(count) % 2}


@pytest.fixture(scope="session")
def ecgen_real():
    """With files, use --ecgen-real real.npy --ecgen-labels real=labels.csv instead."""
    labels = conditions(160, seed=1)
    return EcgSet(sample(**labels, seed=1), fs=FS, units="mV", labels=labels)


@pytest.fixture(scope="session")
def ecgen_synth(pytestconfig):
    """The labels of a synthetic set are what the generator was asked for."""
    requested = conditions(80, seed=2)
    recordings = sample(**requested, seed=2)
    if pytestconfig.getoption("ignore_conditions"):
        recordings = np.roll(recordings, 1, axis=0)
    return EcgSet(recordings, fs=FS, units="mV", labels=requested)
