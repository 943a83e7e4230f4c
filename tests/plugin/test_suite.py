import shlex

import numpy as np
import pytest

OVERRIDE = """
import numpy as np, pytest

@pytest.fixture(scope="{scope}")
def ecgen_synth(pytestconfig):
    return np.load(pytestconfig.rootpath / "gen.npy") * 3
"""


def test_healthy_set_passes_whole_suite_in_empty_directory(project):
    result = project.run(metrics=None)
    assert result.ret == 0
    assert result.report["passed"] is True
    assert list(result.gates)[:5] == ["validity", "copies", "realism", "tails", "fed"]
    result.assert_outcomes(passed=len(result.gates))
    assert len(result.gates) >= 40
    assert "standard 12-lead order assumed" in result.text
    assert "--ecgen-update" in result.outlines[-2]
    assert not project.baseline_path.exists()


def test_broken_set_fails_readably_at_80_columns(project):
    project.save("gen", project.simulate(60, seed=2) * 2)
    brief = project.run(metrics=None)
    assert len(brief.outlines) <= 120
    assert brief.parseoutcomes()["failed"] >= 15
    brief.stdout.fnmatch_lines(["FAILED. Gates: *", "Overall distance*", "FAIL morphology *"])
    result = project.run("-v", metrics=None)
    assert result.ret == 1
    assert result.report["passed"] is False
    assert sum(gate["status"] == "failed" for gate in result.gates.values()) >= 15
    result.stdout.fnmatch_lines(["fed (builtin): * is above the limit *", "*score*floor*noise*"])
    assert "worst leads" in result.text
    assert ".py:" not in result.text.partition(" FAILURES ")[2].partition(" warnings summary ")[0]
    failures = result.outlines[result.outlines.index(" FAILURES ".center(80, "=")) :]
    assert max(len(line) for line in failures if "/" not in line.split(" -k ")[0][8:]) <= 80


def test_printed_command_reruns_one_failure(project):
    project.save("gen", project.simulate(60, seed=2) * 2)
    printed = next(line for line in project.run().outlines if " -k " in line)
    project.run_pytest(*shlex.split(printed)[1:]).assert_outcomes(failed=1, deselected=1)


@pytest.mark.parametrize("fault", [0, np.nan, np.inf])
def test_unusable_set_is_one_failure(project, fault):
    project.save("gen", np.full((60, 12, 500), fault, np.float32))
    result = project.run(metrics=None)
    result.assert_outcomes(failed=1)
    assert list(result.gates) == ["validity"]
    assert "the synthetic set is unusable" in result.text


def test_without_validity_every_gate_fails_on_non_finite_samples(project):
    broken = project.simulate(60, seed=2)
    broken[7, 3, 100] = np.nan
    project.save("gen", broken)
    result = project.run()
    result.assert_outcomes(failed=2)
    assert result.gates["mmd"]["score"] is None
    assert "non-finite samples in synthetic recordings 7" in result.text


def test_non_finite_real_recordings_are_left_out_and_listed(project):
    real = project.simulate(120, seed=1)
    real[[4, 90], 0, 0] = np.nan
    project.save("real", real)
    result = project.run()
    assert result.ret == 0
    assert sum(result.gates["mmd"]["sizes"]) == 118
    assert "Left out 2 real recordings with non-finite samples: 4, 90" in result.text


def _sines(rng, count, leads):
    phase = rng.uniform(0, 7, (count, leads, 1))
    waves = np.sin(2 * np.pi * np.arange(500) / 100 + phase)
    return waves + 0.05 * rng.normal(size=waves.shape)


@pytest.mark.parametrize("count", [8, 16])
@pytest.mark.parametrize("leads", [1, 12])
@pytest.mark.parametrize("make", [_sines, lambda rng, *shape: rng.normal(size=(*shape, 500))])
def test_small_non_ecg_sets_pass_with_low_power(project, make, count, leads):
    rng = np.random.default_rng(0)
    for name in ("real", "gen"):
        project.save(name, make(rng, count, leads))
    result = project.run("-Werror", "-Wignore::pytest.PytestAssertRewriteWarning", metrics=None)
    assert result.ret == 0
    assert {"validity", "fed", "mmd", "dtw"} <= set(result.gates)
    assert "heart_rate" in result.report["compared"]["default"]["left_out"]
    assert "Low power" in result.text


def test_single_beats_leave_out_rhythm_gates(project):
    time = np.arange(80)
    rng = np.random.default_rng(0)
    for name in ("real", "gen"):
        width, size = rng.uniform(1, 3, (60, 1)), rng.uniform(0.5, 2, (60, 1))
        beats = size * np.exp(-(((time - 30) / width) ** 2)) + rng.normal(0, 0.01, (60, 80))
        project.save(name, beats)
    result = project.run(metrics=None)
    assert result.ret == 0
    assert {"heart_rate", "hrv", "qtc"} <= set(result.report["compared"]["default"]["left_out"])
    assert result.gates["sqi"]["score"] > 0.9


def test_requested_gate_is_never_left_out(project):
    for name, seed in (("real", 1), ("gen", 2)):
        project.save(name, project.simulate(60, seed)[:, :1])
    result = project.run(metrics="mmd,einthoven")
    result.assert_outcomes(passed=1, failed=1)
    assert "cannot measure: needs leads I and II" in result.text


@pytest.mark.parametrize(("name", "count", "minimum"), [("real", 7, 8), ("gen", 3, 4)])
def test_too_few_recordings_state_minimum_once(project, name, count, minimum):
    project.save(name, project.simulate(count, seed=5))
    result = project.run(metrics=None)
    result.assert_outcomes(failed=1)
    assert f"has {count} recordings; the minimum is {minimum}" in result.text


@pytest.mark.parametrize(
    ("args", "passed"),
    [([], 3), (["sub"], 3), (["sub/test_own.py"], 1), (["sub/test_own.py::test_own"], 1)],
)
def test_naming_test_leaves_suite_out_and_directory_does_not(project, args, passed):
    project.write("sub/test_own.py", "def test_own(assert_metric): assert_metric('mmd', below=1)")
    result = project.run(*args)
    result.assert_outcomes(passed=passed)
    assert result.ret == 0


@pytest.mark.parametrize("args", [["--ecgen-no-suite"], ["test_mine.py"], ["-m", "not ecgen"]])
def test_sets_with_no_gate_run_fail(project, args):
    project.write_tests("def test_unrelated(): pass")
    result = project.run(*args)
    assert result.ret == 1
    assert "no gate ran" in result.text
    assert result.report["passed"] is False


def test_one_set_alone_fails(project):
    result = project.run_pytest("--ecgen-real=real.npy")
    assert result.ret != 0
    assert "the suite needs --ecgen-synth too" in result.text


@pytest.mark.parametrize("scope", ["session", "function"])
def test_added_suite_uses_root_override(project, scope):
    project.write("conftest.py", OVERRIDE.format(scope=scope))
    project.run().assert_outcomes(failed=2)


@pytest.mark.parametrize("file", ["sub/conftest.py", "test_mine.py"])
def test_override_that_added_suite_cannot_see_stops_run(project, file):
    project.write(file, OVERRIDE.format(scope="session") + "def test_it(ecgen_synth): pass")
    result = project.run()
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert f"{file} overrides ecgen_synth" in result.text


def test_imported_suite_runs_once_under_its_directory_fixtures(project):
    project.write("sub/conftest.py", OVERRIDE.format(scope="session"))
    project.write("sub/test_gates.py", "from pytest_ecgen.suite import test_gate")
    result = project.run()
    result.assert_outcomes(failed=2)
    assert "sub/test_gates.py::test_gate[mmd]" in result.text


def test_imported_suite_with_no_data_fails(project):
    project.write("test_gates.py", "from pytest_ecgen.suite import test_gate")
    result = project.run_pytest()
    result.assert_outcomes(failed=1)
    assert "no real set: pass --ecgen-real" in result.text


def test_collection_computes_and_writes_nothing(project):
    result = project.run("--collect-only", "-q", "--ecgen-update")
    assert result.ret == 0
    assert result.outlines[:2] == ["ecgen::test_gate[mmd]", "ecgen::test_gate[swd]"]
    assert result.report is None
    assert not project.baseline_path.exists()
    assert not list(project.path.glob(".pytest_cache/d/ecgen/*"))


def test_exitfirst_and_last_failed(project):
    project.write_limits("swd: {max: 0}\npsd: {max: 0}")
    project.write_tests("def test_bad(): assert False\ndef test_good(): pass")
    project.run("-x", "-m", "ecgen", metrics="mmd,swd,psd").assert_outcomes(1, 0, 1, deselected=2)
    project.run(metrics="mmd,swd,psd").assert_outcomes(passed=2, failed=3)
    project.run("--lf", metrics="mmd,swd,psd").assert_outcomes(failed=3)


def test_demo_passes_and_ignores_users_baseline(project):
    project.accept()
    result = project.run_pytest("--ecgen-demo", "--ecgen-metrics=validity,mmd")
    result.assert_outcomes(passed=2)


def test_planted_defect_fails_and_is_named(project):
    result = project.run("--ecgen-plant=swap_v1_v2", metrics="realism")
    result.assert_outcomes(failed=1)
    assert "planted V1 and V2 swapped" in result.text
    assert "--ecgen-update" not in result.text


def test_audit_shows_what_limits_would_miss(project):
    result = project.run("--ecgen-audit", metrics="einthoven,snr")
    assert result.ret == 0
    audit = result.report["compared"]["default"]["audit"]
    assert len(audit) == 24
    assert sum(gates == ["einthoven"] for gates in audit.values()) == 1
    assert audit["reverse"] == []
    result.stdout.fnmatch_lines(["time reversed*NOT DETECTED"])


def test_chosen_backbone_that_cannot_take_sets_fails(project):
    for name, seed in (("real", 1), ("gen", 2)):
        project.save(name, project.simulate(60, seed)[:, :1])
    result = project.run("--ecgen-backbone=ecgfm", "-k", "fed", metrics=None)
    result.assert_outcomes(failed=1)
    assert "ecgfm needs the 12 standard leads" in result.text


def test_few_real_patients_give_no_floor(project):
    project.save("real", project.simulate(8, seed=1))
    project.save("gen", project.simulate(8, seed=2))
    project.write("real.csv", "patient_id\n1\n1\n1\n1\n2\n3\n4\n5\n")
    result = project.run("--ecgen-labels=real=real.csv", metrics=None)
    assert result.ret == 0
    assert "too few distinct patients" in result.report["compared"]["default"]["left_out"]["fed"]
