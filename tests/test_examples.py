"""Each example is copied, and the commands of its README are run as they are written."""

import csv
import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from string import Template
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml

from pytest_ecgen.cli import main

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"


def run(pytester, command):
    program, *args = shlex.split(command)
    if program == "pytest":
        loads_torch = "--checkpoint" in args
        return (pytester.runpytest_subprocess if loads_torch else pytester.runpytest)(*args)
    if program == "ecgen-gate":
        return SimpleNamespace(ret=main(args))
    assert program == "python"
    return pytester.run(sys.executable, *args)


def follow_readme(pytester, name):
    """The last command's result. Only a command marked "# fails" may fail, and it must."""
    shutil.copytree(EXAMPLES / name, pytester.path, dirs_exist_ok=True)
    readme = (pytester.path / "README.md").read_text()
    for command, comment in re.findall(r"^\$ (.+?) +# (.+)$", readme, flags=re.MULTILINE):
        result = run(pytester, command)
        assert result.ret == (1 if comment == "fails" else 0), command
    return result


def list_failed_tests(result):
    return set(re.findall(r"^FAILED \S*?::(\S+)", result.stdout.str(), flags=re.MULTILINE))


def test_torch_checkpoint(pytester):
    result = follow_readme(pytester, "torch_checkpoint")
    assert list_failed_tests(result) == {"test_gate[validity]", "test_gate[mmd]", "test_gate[swd]"}
    result.stdout.re_match_lines([r"ok +latency_ms", r"ok +parameters\S* +19200"])


def test_custom_metric_and_encoder(pytester):
    result = follow_readme(pytester, "custom_metric")
    assert list_failed_tests(result) == {"test_gate[fed]", "test_gate[steepest_slope]"}
    result.stdout.re_match_lines([r"FAIL +fed \(bands\)"])


def test_conditional_generator(pytester):
    result = follow_readme(pytester, "conditional")
    result.assert_outcomes(passed=1, failed=3)
    assert "test_whole_set" not in list_failed_tests(result)


def test_paper_table(pytester):
    follow_readme(pytester, "paper_table")
    with (pytester.path / "results.csv").open() as file:
        is_best = {row["generator"]: row["fed_best"] for row in csv.DictReader(file)}
    assert is_best == {"real vs real": "False", "large": "True", "small": "False"}
    assert r"large & all & 100/100 & $\mathbf" in (pytester.path / "results.tex").read_text()
    assert (pytester.path / "figures/large-intervals.svg").exists()


def test_training_monitor_keeps_the_best_checkpoint(pytester):
    import torch

    output = follow_readme(pytester, "training_monitor").stdout.str()
    scores = list(map(float, re.findall(r"FED ([\d.]+)", output)))
    assert scores[torch.load("best.pt")["epoch"]] == min(scores) < scores[0] / 2


def test_github_actions_workflow(pytester):
    follow_readme(pytester, "github_actions")
    (pytester.path / "real.npy").unlink()
    workflow = yaml.safe_load((pytester.path / ".github/workflows/ecgen.yml").read_text())
    steps = {
        step.get("name") or step["uses"].partition("@")[0]: step
        for step in workflow["jobs"]["gate"]["steps"]
    }
    summary = pytester.makefile(".md", summary="")
    reports = pytester.path / steps["actions/upload-artifact"]["with"]["path"]

    def run_job():
        assert run(pytester, steps["Sample"]["run"]).ret == 0
        return run(pytester, Template(steps["Gate"]["run"]).substitute(GITHUB_STEP_SUMMARY=summary))

    assert run_job().ret == pytest.ExitCode.OK
    assert "ecgen passed" in summary.read_text(encoding="utf-8")
    assert "not checked: copies" in summary.read_text(encoding="utf-8")

    script = pytester.path / "sample.py"
    script.write_text(script.read_text().replace("GAIN = 1.0", "GAIN = 2.0"))
    assert run_job().ret == pytest.ExitCode.TESTS_FAILED
    assert "ecgen failed" in summary.read_text(encoding="utf-8")
    assert "holds no waveforms" in (reports / "ecgen.html").read_text(encoding="utf-8")
    gates = json.loads((reports / "ecgen.json").read_text())["gates"]
    mmd = next(gate for gate in gates if gate["name"] == "mmd")
    case = ElementTree.parse(reports / "junit.xml").find(".//testcase[@name='test_gate[mmd]']")
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert properties == {"gate": "mmd"} | {n: str(mmd[n]) for n in ("score", "floor", "limit")}


def test_repository_collects_no_example(pytester):
    result = pytester.runpytest_subprocess("--collect-only", "-p", "no:cacheprovider", EXAMPLES)
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
