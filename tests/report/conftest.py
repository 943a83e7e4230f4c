"""Runs on small simulated sets, with their three result files read back."""

import json
from functools import cache
from importlib.resources import files
from types import SimpleNamespace

import jsonschema
import numpy as np
import pytest

from pytest_ecgen.data.simulator import simulate

SCHEMA = json.loads(files("pytest_ecgen.report").joinpath("schema.json").read_text())


@cache
def _simulate_cached(count, seed):
    return simulate(count, seed, fs=100, seconds=5).data


@pytest.fixture
def real():
    return _simulate_cached(80, 1).copy()


@pytest.fixture
def synth():
    return _simulate_cached(40, 2).copy()


@pytest.fixture
def report(pytester, real):
    """Saves the arrays as sets and runs pytest. Every JSON file is checked against the schema."""

    def run(
        *args,
        real=real,
        metrics="validity,copies,fed,dtw",
        parallel=False,
        waveforms=True,
        **synths,
    ):
        np.save(pytester.path / "real.npy", real)
        options = ["--ecgen-real=real.npy", "--ecgen-fs=100", f"--ecgen-metrics={metrics}"]
        for position, (name, array) in enumerate(synths.items()):
            np.save(pytester.path / f"{position}.npy", array)
            options.append(f"--ecgen-synth={name}={position}.npy")
        paths = {kind: pytester.path / f"report.{kind}" for kind in ("html", "markdown", "json")}
        for kind, path in paths.items():
            path.unlink(missing_ok=True)
            options.append(f"--ecgen-{kind}={path}")
        options += ["-Werror::RuntimeWarning", *["--ecgen-waveforms"] * waveforms, *args]
        if parallel:
            pytester.runpytest_subprocess("-n2", *options)
        else:
            pytester.runpytest(*options)
        texts = {kind: path.read_text(encoding="utf-8") for kind, path in paths.items()}
        jsonschema.validate(json.loads(texts["json"]), SCHEMA)
        return SimpleNamespace(**texts)

    return run
