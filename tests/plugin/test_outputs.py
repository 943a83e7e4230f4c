"""What a run writes: never over an input, never a waveform unasked, and always its true verdict."""

import errno
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from pytest_ecgen.data.simulator import simulate


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "args",
    [
        ["--ecgen-json=gen.npy"],
        ["--ecgen-json=link.json"],
        ["--ecgen-markdown=thresholds/baseline.yaml"],
        ["--ecgen-html=sub/../thresholds/limits.yaml"],
        ["--ecgen-train=sub", "--ecgen-json=sub/metadata.json"],
        ["--ecgen-train=su*", "--ecgen-html=sub/new.html"],
        ["--ecgen-labels=labels.txt", "--ecgen-markdown=labels.txt"],
        ["--ecgen-json=unlisted.npy"],
        ["--junitxml=gen.npy"],
        ["--ecgen-json=out.txt", "--ecgen-markdown=out.txt"],
    ],
    ids=" ".join,
)
def test_output_over_input_is_refused_and_changes_no_file(project, args):
    project.accept()
    for name in ("sub/metadata.json", "labels.txt", "unlisted.npy"):
        project.write(name, "{}")
    (project.path / "link.json").symlink_to("real.npy")
    before = read_files(project.path)
    result = project.pytester.runpytest("--ecgen-real=real.npy", "--ecgen-synth=gen.npy", *args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.re_match_lines([".*(choose another path|name the same file)"])
    assert read_files(project.path) == before


def test_failed_report_write_fails_every_other_report(project):
    project.pytester.mkdir("report.md")
    result = project.run("--ecgen-markdown=report.md", "--ecgen-html=report.html")
    assert (result.ret, result.report["passed"]) == (1, False)
    assert "cannot write" in result.report["problems"][0]
    assert "<h1>ecgen failed" in (project.path / "report.html").read_text(encoding="utf-8")


def test_failed_baseline_write_leaves_no_temporary_file(project, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "replace", fail)
    result = project.run("--ecgen-update")
    assert (result.ret, result.report["passed"]) == (1, False)
    assert list(project.path.glob("thresholds/*")) == []
    assert list(project.path.glob(".pytest_cache/d/ecgen/*")) == []


@pytest.mark.parametrize(("limits", "expected"), [([0, 9], True), ([0, 0], False)])
def test_json_agrees_with_exit_code_after_rerun(project, limits, expected):
    project.write_tests(
        f"limits = {limits}\ndef test_it(): assert_metric('swd', below=limits.pop(0))"
    )
    result = project.run("test_mine.py", "--reruns=1")
    assert (result.ret == 0, result.report["passed"]) == (expected, expected)
    assert len(result.report["gates"]) == 1


def test_cache_holds_no_waveform_and_drops_other_versions_entries(project):
    seconds = 20  # so that a waveform at any rate is longer than every spectrum
    for name, count in (("real", 24), ("gen", 12)):
        project.save(name, simulate(count, count, fs=100, seconds=seconds).data)
    project.write(".pytest_cache/d/ecgen/0123abcd", "an earlier release's sketches")
    assert project.run("--ecgen-html=report.html", "--ecgen-waveforms", metrics=None).gates
    paths = list(project.path.glob(".pytest_cache/d/ecgen/*"))
    entries = [safetensors.numpy.load(path.read_bytes()[16:]) for path in paths]
    per_lead = [
        (name, array) for entry in entries for name, array in entry.items() if np.ndim(array) == 3
    ]
    assert {name.split("/")[1] for name, x in per_lead if x.shape[-1] > 12} == {"spectrum"}


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_summary_is_readable_when_stdout_is_not_utf8(project, monkeypatch, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    project.write_limits("swd: {max: floor/9}")
    result = project.run(subprocess=True)
    assert "\\u" not in result.text
    assert "\\n" not in result.text
    result.stdout.re_match_lines([r" +gate +score +floor", "-{30}", r"ok +mmd .* < 0\.\d+"])
