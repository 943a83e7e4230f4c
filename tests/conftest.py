import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest


def pytest_pycollect_makemodule():
    # Not at import: a run on a user's sets loads this file too, maybe without the dev extra.
    from hypothesis import settings

    seeded = {"derandomize": True, "deadline": None, "max_examples": 25, "database": None}
    settings.register_profile("seeded", **seeded)
    settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("realdata") and not os.environ.get("ECGEN_TEST_DATA"):
        pytest.skip("ECGEN_TEST_DATA is not set")


@pytest.fixture(scope="session", autouse=True)
def _pytester_keeps_libraries(tmp_path_factory):
    """pytester unloads all that a run imports, but C extensions cannot be loaded twice."""
    temporary_directory = str(tmp_path_factory.getbasetemp())

    def unload_temporary_modules(_):
        for name, module in list(sys.modules.items()):
            known = getattr(module, "__dict__", {})
            if str(known.get("__file__")).startswith(temporary_directory):
                del sys.modules[name]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("_pytest.pytester.SysModulesSnapshot.restore", unload_temporary_modules)
        yield


@pytest.fixture(scope="session")
def data_directory():
    """The folder of real ECGs. Only for tests marked `realdata`."""
    return Path(os.environ["ECGEN_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def real_ecgs(data_directory, tmp_path_factory):
    """A function from a set's name to its mapped array, (recordings, leads, samples) in mV."""
    directory = tmp_path_factory.mktemp("unpacked")

    @cache
    def unpack(name):
        command = [sys.executable, data_directory / "unpack.py", directory, name]
        subprocess.run(command, check=True, capture_output=True)
        return np.load(directory / f"{name}.npy", mmap_mode="r")

    return unpack
