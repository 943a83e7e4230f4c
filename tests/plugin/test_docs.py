"""The commands and snippets of the README and the docs, run on simulated sets."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.gates.baseline import read_baseline
from pytest_ecgen.gates.limits import Limits
from pytest_ecgen.metrics import AVAILABLE_METRICS
from pytest_ecgen.metrics.model_values import MODEL_VALUES
from pytest_ecgen.options import OPTIONS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    return [(language, text) for language, text in found if language in languages]


@pytest.fixture
def project(project):
    for seed, name in enumerate(("real", "gen", "new_real", "released")):
        project.save(name, simulate(64 if "real" in name else 32, seed, seconds=4).data)
    return project


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_documented_commands_exit_zero(project, page):
    commands = 0
    for language, text in find_code_blocks(page, "console", "ini", "python"):
        if language == "console":
            for line in re.findall(r"^\$ pytest(.*)", text, re.MULTILINE):
                few = ["--ecgen-metrics=validity,fed"] if commands else []
                assert project.run_pytest(*shlex.split(line, comments=True), *few).ret == 0, line
                commands += 1
        else:
            project.write("pytest.ini" if language == "ini" else "test_release.py", text)
    assert commands >= 2
    real = "new_real.npy" if "guide" in page else "real.npy"
    last = project.run_pytest(f"--ecgen-real={real}", "--ecgen-synth=gen.npy", "test_release.py")
    assert (last.ret, last.gates["mmd[lead=II]"]["status"]) == (0, "passed")


def test_python_pages_snippets_run(project):
    project.write("real.csv", "MI\n" + "0\n1\n" * 32)
    project.write("gen.csv", "MI\n" + "0\n1\n" * 16)
    project.write("conftest.py", "")
    for number, (_, text) in enumerate(find_code_blocks("docs/python.md", "python")):
        project.write("conftest.py" if "def pytest_" in text else f"test_{number}.py", text)
    labels = ("--ecgen-labels=real=real.csv", "--ecgen-labels=synth=gen.csv")
    sets = ("--ecgen-real=real.npy", "--ecgen-synth=gen.npy", "--ecgen-metrics=peak_gap")
    project.run_pytest(*sets, *labels).assert_outcomes(passed=4)


def test_other_pages_snippets_run(project):
    real = np.load(project.path / "real.npy")
    for row in range(2):
        (project.path / "ptb-xl/records500").mkdir(parents=True, exist_ok=True)
        project.save(f"ptb-xl/records500/{row}", real[row])
    np.savez(project.path / "out.npz", fake=real[:2] * 1000)
    project.write("asked.csv", "MI\n0\n1\n")
    pages = ("docs/formats.md", "docs/measurements.md", "docs/backbones.md", "docs/options.md")
    given = "import numpy; data = numpy.load('real.npy')[:, :2]"
    tests = [
        f"def test_{number}(assert_metric): exec({given + chr(10) + text!r}, locals())"
        for number, (_, text) in enumerate(
            b for page in pages for b in find_code_blocks(page, "python")
        )
    ]
    project.write_tests("\n".join(tests))
    result = project.run_pytest("--ecgen-real=real.npy", "--ecgen-synth=gen.npy", "test_mine.py")
    result.assert_outcomes(passed=6)


def test_threshold_files_shown_are_valid(tmp_path):
    (_, limits), (_, baseline) = find_code_blocks("docs/thresholds.md", "yaml")
    annotated = (ROOT / "thresholds/limits.yaml").read_text().rpartition("#\n")[2]
    for text in (limits, re.sub(r"^# ", "", annotated, flags=re.MULTILINE)):
        (tmp_path / "limits.yaml").write_text(text)
        assert "mmd[lead=II]" in Limits.read(tmp_path).keys
    (tmp_path / "baseline.yaml").write_text(baseline)
    assert "default" in read_baseline(tmp_path).accepted


def test_demo_passes_against_its_committed_baseline_and_skips_projects_tests(project):
    shutil.copytree(ROOT / "thresholds", project.path / "thresholds")
    project.write("conftest.py", (ROOT / "conftest.py").read_text())
    project.write("tests/test_own.py", "def test_own(): assert False")
    result = project.run_pytest("--ecgen-demo")
    assert result.ret == 0
    assert all(gate["has_baseline"] for gate in result.gates.values())


def test_every_option_and_metric_is_documented():
    options, metrics = ((ROOT / "docs" / page).read_text() for page in ("options.md", "metrics.md"))
    assert [option.get_flag() for option in OPTIONS if f"`{option.get_flag()}" not in options] == []
    assert [key for key in [*AVAILABLE_METRICS, *MODEL_VALUES] if f"`{key}`" not in metrics] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_links_resolve(page):
    for target, anchor in re.findall(r'[^"]\]\((?!http)([^)#]*)#?([^)]*)\)', page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_architecture_pages_metric_gates_wrong_gain(project):
    ((_, source),) = find_code_blocks("docs/architecture.md", "python")
    project.write("conftest.py", f"{source}\ndef pytest_ecgen_metrics(): return [PeakMetric]")
    args = ("--ecgen-real=real.npy", "--ecgen-synth=gen.npy", "--ecgen-metrics=peak")
    project.run_pytest(*args).assert_outcomes(passed=1)
    project.save("gen", np.load(project.path / "gen.npy") * 3)
    project.run_pytest(*args).assert_outcomes(failed=1)


def test_backbone_page_loads_exported_model(project):
    import torch

    model = torch.nn.Sequential(torch.nn.AdaptiveAvgPool1d(2), torch.nn.Flatten())
    example, shapes = (torch.zeros(2, 12, 2000),), [{0: torch.export.Dim("batch")}]
    torch.export.save(torch.export.export(model, example, dynamic_shapes=shapes), "mine.pt2")
    project.write("conftest.py", find_code_blocks("docs/backbones.md", "python")[-1][1])
    sets = ("--ecgen-real=real.npy", "--ecgen-synth=gen.npy", "--ecgen-metrics=fed")
    result = project.run_pytest(*sets, "--ecgen-backbone=mine", "--ecgen-weights=mine.pt2")
    assert result.gates["fed"]["score"] > 0
