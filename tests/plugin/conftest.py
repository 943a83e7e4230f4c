"""A user's project in a temporary folder, with small simulated sets."""

import json
from functools import cache

import numpy as np
import pytest
import yaml

from pytest_ecgen.data.simulator import simulate

SETS = ("--ecgen-real=real.npy", "--ecgen-synth=gen.npy", "--ecgen-fs=100")


@cache
def _simulate_cached(count, seed):
    return simulate(count, seed, fs=100, seconds=5).data


class Project:
    def __init__(self, pytester):
        self.pytester, self.path = pytester, pytester.path
        self.baseline_path = self.path / "thresholds" / "baseline.yaml"
        self.save("real", self.simulate(120, seed=1))
        self.save("gen", self.simulate(60, seed=2))

    @staticmethod
    def simulate(count, seed):
        return _simulate_cached(count, seed).copy()

    def save(self, name, array):
        np.save(self.path / f"{name}.npy", array)

    def write(self, name, text):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def write_limits(self, text):
        self.write("thresholds/limits.yaml", text)

    def write_tests(self, source):
        self.pytester.makepyfile(test_mine=f"from pytest_ecgen import assert_metric\n{source}")

    def write_assertions(self, *calls):
        """One test for each call's arguments."""
        self.write_tests(
            "\n".join(f"def test_{n}(): assert_metric({c})" for n, c in enumerate(calls))
        )

    def run_pytest(self, *args, subprocess=False):
        report = self.path / "result.json"
        report.unlink(missing_ok=True)
        run = self.pytester.runpytest_subprocess if subprocess else self.pytester.runpytest
        result = run(*args, f"--ecgen-json={report}")
        result.text = " ".join(f"{result.stdout} {result.stderr}".split())
        result.report = json.loads(report.read_text()) if report.exists() else None
        result.gates = {gate["name"]: gate for gate in (result.report or {}).get("gates", [])}
        assert "Traceback" not in result.text
        assert "INTERNALERROR" not in result.text
        return result

    def run(self, *args, metrics="mmd,swd", subprocess=False):
        chosen = [f"--ecgen-metrics={metrics}"] if metrics else []
        return self.run_pytest(*SETS, *chosen, *args, subprocess=subprocess)

    def accept(self, *args, **options):
        result = self.run("--ecgen-update", *args, **options)
        assert result.ret == 0
        return result

    def read_entries(self, generator="default"):
        return yaml.safe_load(self.baseline_path.read_text())["generators"][generator]


@pytest.fixture
def project(pytester, monkeypatch):
    for name in ("CI", "FORCE_COLOR", "NO_COLOR", "PY_COLORS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "80")
    return Project(pytester)
