import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest


def test_limits_yaml_sets_limits_parameters_and_extra_gates(project):
    project.write_limits(
        "mmd: {max: 1e-9, params: {n_subsample: 30}}\n"
        "swd: {max: 0, gate: false}\n"
        "swd[lead=ii]: {max: floor + 9*noise, gate: true}\n"
        "pr_dist.recall: {min: 0.1}\n"
        "generators: {default: {mmd: {max: 0.5}}, other: {psd: {max: 0}, 'mmd[lead=I]': {max: 0}}}"
    )
    other = ("--ecgen-synth=other=gen.npy", "-k", "default")
    result = project.run(*other, metrics="mmd,swd,pr_dist,psd")
    assert result.ret == 0
    assert set(result.gates) == {"mmd", "swd", "swd[lead=II]", "pr_dist", "pr_dist.recall", "psd"}
    assert (result.gates["mmd"]["limit"], result.gates["mmd"]["sizes"]) == (0.5, [30, 30])
    assert result.gates["swd"]["status"] == "reported"


def test_gates_that_only_report_do_not_pass_run(project):
    project.write_limits("mmd: {gate: false}")
    assert project.run(metrics="mmd").ret == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--ecgen-real=absent.npy"], "absent.npy"),
        (["--ecgen-train=absent.npy"], "absent.npy"),
        (["--ecgen-thresholds=absent"], "no thresholds directory"),
        (["--ecgen-metrics=fedd"], "did you mean 'fed'"),
        (["--ecgen-synth=gen.npy"], "two synthetic sets are called"),
        (["--ecgen-fs=real=fast"], "takes a rate in Hz"),
        (["--ecgen-units=gen=uV"], "unknown set 'gen'"),
        (["--ecgen-force"], "only goes with --ecgen-update"),
        (["--ecgen-plant=gain", "--ecgen-update"], "cannot be combined"),
        (["--ecgen-plant=gian"], "did you mean 'gain'"),
        (["--ecgen-demo"], "cannot be combined"),
    ],
)
def test_bad_options_are_usage_errors(project, args, message):
    result = project.run(*args)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert result.text.count(message) == 1


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (
            "limits.yaml",
            "mmd: {max: 1}\nmmd: {max: 2}",
            "line 2: invalid YAML: 'mmd' appears twice",
        ),
        ("baseline.yaml", "format: 99", "newer than this release"),
    ],
)
def test_bad_threshold_files_stop_run_and_stay_as_they_are(project, file, text, message):
    project.write(f"thresholds/{file}", text)
    result = project.run("--ecgen-update", "--ecgen-force")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.text
    assert [path.read_text() for path in (project.path / "thresholds").iterdir()] == [text]


def test_usage_error_deletes_earlier_report(project):
    assert project.run().report["passed"]
    args = ["--ecgen-real=real.npy", "--ecgen-force", "--ecgen-json=result.json"]
    assert project.pytester.runpytest(*args).ret == pytest.ExitCode.USAGE_ERROR
    assert not (project.path / "result.json").exists()


def test_absent_device_fails_gates_that_need_it(project):
    result = project.run("--ecgen-device=cuda:99", metrics="fed,mmd", subprocess=True)
    result.assert_outcomes(passed=1, failed=1)
    assert "device 'cuda:99' is not available" in result.text


@pytest.mark.parametrize(
    ("file", "header", "quote"),
    [("pytest.ini", "[pytest]", str), ("pyproject.toml", "[tool.pytest.ini_options]", repr)],
)
def test_ini_paths_start_beside_file(project, monkeypatch, file, header, quote):
    keys = {"real": "real.npy", "synth": "gen.npy", "fs": "100", "metrics": "mmd, psd", "seed": "3"}
    project.write(file, "\n".join([header, *(f"ecgen_{k} = {quote(v)}" for k, v in keys.items())]))
    monkeypatch.chdir(project.pytester.mkdir("sub"))
    result = project.run_pytest("--ecgen-update")
    result.assert_outcomes(passed=2)
    assert project.read_entries()["mmd"]["params"]["seed"] == 3


@pytest.mark.parametrize("data_has_ini", [False, True])
def test_space_before_path_changes_nothing(project, monkeypatch, data_has_ini):
    project.write("mine/pytest.ini", "[pytest]\necgen_fs = 100\necgen_metrics = swd")
    project.write("mine/thresholds/limits.yaml", "swd: {max: 0.001}")
    project.write("mine/conftest.py", "def pytest_addoption(parser): parser.addoption('--own')")
    if data_has_ini:
        project.write("pytest.ini", "[pytest]")
        project.write("conftest.py", "raise SystemExit('the wrong conftest')")
    monkeypatch.chdir(project.path / "mine")
    joined = project.run_pytest("--ecgen-real=../real.npy", "--ecgen-synth=../gen.npy", "--own=1")
    spaced = project.run_pytest(
        "--ecgen-real", "../real.npy", "--ecgen-synth", "../gen.npy", "--own=1"
    )
    assert spaced.report == joined.report
    assert (spaced.ret, spaced.gates["swd"]["limit"]) == (1, 0.001)
    assert spaced.text.count("test session starts") == 1


def test_file_name_may_hold_equals_sign(project):
    shutil.copy(project.path / "gen.npy", project.path / "epoch=10.npy")
    args = ("--ecgen-real=real.npy", "--ecgen-fs=100", "--ecgen-metrics=mmd")
    assert (
        project.run_pytest(*args, "--ecgen-synth=epoch=10.npy").gates["mmd"]["generator"]
        == "default"
    )
    assert (
        project.run_pytest(*args, "--ecgen-synth=a=epoch=10.npy").gates["mmd"]["generator"] == "a"
    )


def test_unused_it_imports_nothing_heavy_and_prints_nothing(pytester):
    pytester.makepyfile(
        "import sys\n"
        "def test_light():\n"
        "    assert 'pytest_ecgen.plugin' in sys.modules\n"
        "    assert not {'numpy', 'scipy', 'torch', 'rich', 'yaml'} & set(sys.modules)"
    )
    args = ["--disable-plugin-autoload", "-p", "ecgen", "-q"]
    run = subprocess.run([sys.executable, "-m", "pytest", *args], capture_output=True, text=True)
    assert "1 passed" in run.stdout
    assert "ecgen" not in run.stdout


def test_pytest_does_not_rewrite_the_package(pytester):
    pytester.makeconftest("import pytest; pytest.register_assert_rewrite('pytest_ecgen.files')")
    pytester.makepyfile(
        "from pytest_ecgen import files\n"
        "def test_loader():\n"
        "    assert type(files.__loader__).__name__ == 'SourceFileLoader'"
    )
    pytester.runpytest_subprocess("--disable-plugin-autoload", "-p", "ecgen").assert_outcomes(1)


def test_color_follows_pytest_and_never_reaches_junit(project, monkeypatch):
    project.write_limits("swd: {max: floor/9}")
    assert "\x1b[1;31mFAIL" in project.run("--color=yes", "--junitxml=out.xml").text
    junit = (project.path / "out.xml").read_text()
    assert "\x1b" not in junit
    assert "#x1B" not in junit
    case = ElementTree.fromstring(junit).find(".//testcase[failure]")
    values = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert float(values["limit"]) == pytest.approx(float(values["floor"]) / 9)
    assert float(values["score"]) > float(values["limit"])
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in project.run().text


def test_file_overwritten_with_same_size_and_time_is_measured_again(project):
    path = project.path / "gen.npy"
    assert project.run().ret == 0
    assert list(project.path.glob(".pytest_cache/d/ecgen/*"))
    before = path.stat()
    project.save("gen", project.simulate(60, seed=2) * 3)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.run().ret == 1


def test_column_and_fold_options_reach_each_set(project):
    beats = project.simulate(120, seed=1)[:, 1]
    np.savetxt(project.path / "real.txt", np.column_stack([np.ones(120), beats]))
    project.write("folds.csv", "fold\n" + "1\n2\n3\n" * 40)
    project.save("gen", project.simulate(60, seed=2)[:, 1:2])
    args = (
        "--ecgen-real=real.txt",
        "--ecgen-synth=gen.npy",
        "--ecgen-fs=100",
        "--ecgen-metrics=mmd",
    )
    assert "--ecgen-label-columns first" in project.run_pytest(*args).text
    options = ("--ecgen-label-columns=first", "--ecgen-labels=real=folds.csv", "--ecgen-folds=1,3")
    result = project.run_pytest(*args, *options)
    assert result.ret == 0
    assert "real.txt (80 real)" in result.text
