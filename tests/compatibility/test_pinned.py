"""Scores, verdicts and baseline entries that no refactoring may change.

After an intended change, run with ECGEN_UPDATE_PINS=1 and review the diff of pinned.yaml.
"""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

from tests.compatibility.reference_sets import LABEL_OPTIONS, OPTIONS, write_sets

DIRECTORY = Path(__file__).parent
GATE_FIELDS = ("status", "score", "floor", "noise", "bound", "baseline", "min", "max")
ENTRY_FIELDS = ("floor", "bound", "noise", "score", "baseline", "best", "sizes", "version")
TRAINED_GATES = ("label_adherence", "tstr")  # training amplifies each machine's rounding


def run_suite(pytester, *args):
    exit_code = pytester.runpytest(*OPTIONS, *LABEL_OPTIONS, "--ecgen-json=out.json", *args).ret
    gates = json.loads((pytester.path / "out.json").read_text())["gates"]
    return exit_code, {gate["name"]: gate for gate in gates}


def assert_pinned(section, records, fields):
    def round_value(value):
        return float(f"{value:.5g}") if isinstance(value, float) else value

    actual = {
        key: [round_value(record[field]) for field in fields]
        for key, record in records.items()
        if key not in TRAINED_GATES
    }
    path = DIRECTORY / "pinned.yaml"
    pinned = yaml.safe_load(path.read_text())
    if os.environ.get("ECGEN_UPDATE_PINS"):
        pinned[section] = actual
        path.write_text(yaml.safe_dump(pinned, default_flow_style=None, width=200))
    assert actual.keys() == pinned[section].keys()
    for key, expected in pinned[section].items():
        expected = [pytest.approx(x, 2e-3, 1e-6) if isinstance(x, float) else x for x in expected]
        assert actual[key] == expected, key


def test_first_run_and_update_equal_the_pinned_values(pytester):
    write_sets(pytester.path)
    exit_code, gates = run_suite(pytester)
    assert exit_code == pytest.ExitCode.TESTS_FAILED
    assert_pinned("no_baseline", gates, GATE_FIELDS)
    assert run_suite(pytester, "--ecgen-update")[0] == pytest.ExitCode.OK
    baseline = yaml.safe_load((pytester.path / "thresholds/baseline.yaml").read_text())
    assert_pinned("entries", baseline["generators"]["gan"], ENTRY_FIELDS)


@pytest.mark.parametrize(
    ("section", "gain", "expected_exit_code"), [("redraw", 1.3, 0), ("regression", 2.0, 1)]
)
def test_format_1_files_gate_as_pinned(pytester, section, gain, expected_exit_code):
    shutil.copytree(DIRECTORY / "format_1", pytester.path / "thresholds")
    write_sets(pytester.path, seed=3, gain=gain)
    exit_code, gates = run_suite(pytester)
    assert exit_code == expected_exit_code
    calibrated = {key: gate for key, gate in gates.items() if gate["floor"] is not None}
    unrecorded = {key: x["status"] for key, x in calibrated.items() if not x["has_baseline"]}
    assert unrecorded == {"tails": "reported", "subgroups": "reported"}
    assert {gates[key]["params"]["classifier"] for key in TRAINED_GATES} == {"resnet"}
    assert_pinned(section, gates, GATE_FIELDS)
