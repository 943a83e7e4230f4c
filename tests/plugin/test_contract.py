"""What was checked at acceptance is checked again, or the run fails and names what is missing."""

import shlex

import numpy as np
import pytest

from pytest_ecgen.metrics import FDMetric
from pytest_ecgen.plugin.reporting import remove_selection

INI = "[pytest]\necgen_real = real.npy\necgen_fs = 100\necgen_metrics = validity, mmd\n"
LABELS = ("--ecgen-labels=real=real.csv", "--ecgen-labels=synth=gen.csv")
FIXTURE = "import pytest\n@pytest.fixture(scope='session')\ndef {}():\n    {}\n"


def assert_fails_with(result, message):
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    assert result.report["passed"] is False
    assert message in result.text


@pytest.mark.parametrize("has_baseline", [False, True])
def test_outliers_leave_limits_unchanged_and_fail(project, has_baseline):
    project.write_limits("mmd: {max: baseline + 3*noise}")
    if has_baseline:
        project.accept(metrics="fd,mmd")
    expected = {name: gate["max"] for name, gate in project.run(metrics="fd,mmd").gates.items()}
    synth = project.simulate(60, seed=3)
    synth[:6] = np.random.default_rng(0).normal(0, 5, synth[:6].shape)
    project.save("gen", synth)
    gates = project.run(metrics="validity,fd,mmd").gates
    assert {name: gates[name]["max"] for name in expected} == expected
    assert gates["validity"]["status"] == gates["fd"]["status"] == "failed"


def test_one_outlier_is_left_out_of_calibrated_gate_and_named(project):
    synth = project.simulate(60, seed=2)
    synth[17] += 3
    project.save("gen", synth)
    gate = project.run(metrics="fd").gates["fd"]
    assert gate["status"] == "passed"
    assert gate["notes"] == ["left out as outside the real range: synthetic 17"]


def test_gate_without_entry_is_judged_as_with_no_baseline(project):
    project.accept(metrics="heart_rate")
    project.save("gen", project.simulate(60, seed=3) * 3)
    gate = project.run("-k", "[fd]", metrics=None).gates["fd"]
    assert (gate["status"], gate["has_baseline"]) == ("failed", False)
    assert_fails_with(project.run("--ecgen-update", metrics="fd"), "--ecgen-force accepts it")
    project.accept("--ecgen-force", metrics="fd")


def test_gate_newer_than_baseline_is_reported_unless_asserted(project, monkeypatch):
    project.accept()
    monkeypatch.setattr(FDMetric, "added_in", "99.0.0")
    project.save("gen", project.simulate(60, seed=3) * 3)
    assert project.run("-k", "[fd]", metrics=None).gates["fd"]["status"] == "reported"
    project.write_assertions("'fd'")
    assert project.run("test_mine.py").gates["fd"]["status"] == "failed"


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ("-k fd -q", "-q"),
        ("-kfd --lf -x", "-x"),
        ("-qk fd --last-failed", "-q"),
        ("-k=fd --deselect a --deselect=b tests", "tests"),
    ],
)
def test_remove_selection_drops_each_spelling(args, expected):
    assert remove_selection(shlex.split(args)) == shlex.split(expected)


def test_suggested_update_command_has_no_selection(project):
    lines = project.run("-k", "mmd", "--lf").outlines
    (command,) = (line for line in lines if line.endswith("--ecgen-update"))
    assert not {"-k", "mmd", "--lf"} & set(shlex.split(command))


@pytest.mark.parametrize(
    "args", [[], ["--ecgen-train=other.npy"], ["--ecgen-update"], ["--ecgen-synth=new=gen.npy"]]
)
def test_missing_or_different_training_set_fails(project, args):
    project.save("train", project.simulate(60, seed=5))
    project.save("other", project.simulate(60, seed=6))
    accepted = project.accept("--ecgen-train=train.npy")
    assert "copies are searched in train.npy (60 training)" in accepted.text
    assert project.run("--ecgen-train=train.npy").ret == 0
    result = project.run(*args, "-k", "new" if "new" in str(args) else "")
    assert_fails_with(result, "copies searched in a training set of 60 recordings")


def test_header_names_real_set_as_searched_without_training_set(project):
    assert "copies are searched in real.npy (120 real; no training set" in project.run().text


@pytest.mark.parametrize(
    ("header", "missing"), [(None, "MI, NORM"), ("a,b", "MI, NORM"), ("NORM,other", "MI;")]
)
def test_dropped_or_renamed_labels_fail_until_forced_update(project, header, missing):
    for name, count in (("real", 60), ("gen", 30)):
        project.write(f"{name}.csv", "NORM,MI\n" + "0,1\n1,0\n" * count)
    project.accept(*LABELS, "-k", "diversity", metrics=None)
    project.write("gen.csv", f"{header}\n" + "0,1\n1,0\n" * 30)
    args = [*LABELS[: 2 if header else 1], "-k", "diversity"]
    result = project.run(*args, metrics=None)
    assert_fails_with(result, f"the synthetic set lacks the label columns {missing}")
    assert result.gates["class_diversity"]["status"] == "failed"
    project.accept(*args, "--ecgen-force", metrics=None)
    assert project.run(*args, metrics=None).ret == 0


def test_accepted_custom_metric_without_its_hook_fails(project):
    project.write(
        "conftest.py",
        "from pytest_ecgen.metrics import MMDMetric\n"
        "def pytest_ecgen_metrics(): return {'own': type('Own', (MMDMetric,), {})}",
    )
    project.accept(metrics="own,mmd")
    project.write("conftest.py", "")
    args = ("-k", "[own] or [mmd]")
    assert_fails_with(project.run(*args, metrics=None), "no metric of that name is registered")
    project.accept(*args, "--ecgen-force", metrics=None)
    assert list(project.read_entries()) == ["mmd"]


def test_unknown_group_in_baseline_fails(project):
    project.accept(metrics="realism")
    text = project.baseline_path.read_text()
    project.baseline_path.write_text(text.replace(" heart rate:", " renamed group:", 1))
    assert_fails_with(project.run(metrics="realism"), "groups renamed group, which were not")


@pytest.mark.parametrize(
    ("index", "args", "message"),
    [
        (np.s_[:, 1:2], ["--ecgen-leads=synth=II"], "leads I, III, aVR"),
        (np.s_[:, :, :200], [], "2 s instead of 5 s"),
        (np.s_[:], ["--ecgen-normalize=zscore"], "normalized with zscore"),
    ],
)
def test_narrower_layout_fails_until_update_accepts_it(project, index, args, message):
    project.accept()
    project.save("narrow", project.simulate(60, seed=3)[index])
    args = ["--ecgen-real=real.npy", "--ecgen-fs=100", "--ecgen-metrics=mmd", *args]
    project.write_assertions("'mmd', below=9, lead='II'")
    assert_fails_with(
        project.run_pytest(*args, "--ecgen-synth=narrow.npy", "test_mine.py"), message
    )
    args.append("--ecgen-synth=v2=narrow.npy")
    assert_fails_with(project.run_pytest(*args), message)
    assert project.run_pytest(*args, "--ecgen-update").ret == 0
    assert project.run_pytest(*args).ret == 0


@pytest.mark.parametrize(
    ("ini_line", "conftest"),
    [
        ("ecgen_synth =", ""),
        ("", FIXTURE.format("ecgen_synthetic", "return 'gen.npy'")),
        ("", FIXTURE.format("ecgen_synth", "pytest.importorskip('absent_generator')")),
    ],
    ids=["empty", "misspelled", "skipped"],
)
def test_configured_real_set_needs_gate_unless_deselected(project, ini_line, conftest):
    project.write("pytest.ini", INI + ini_line)
    project.write("conftest.py", conftest)
    project.write_tests("def test_unit(): pass")
    for args in ([], ["-m", "not slow"], ["."]):
        assert_fails_with(
            project.run_pytest(*args), "did not run" if "skip" in conftest else "no gate"
        )
    for args in (["-m", "not ecgen"], ["-k", "unit"], ["test_mine.py"], ["--ecgen-no-suite"]):
        assert project.run_pytest(*args).ret == 0


def test_real_set_from_fixture_alone_needs_gate(project):
    project.write("conftest.py", FIXTURE.format("ecgen_real", "return 'real.npy'"))
    project.write_tests("def test_unit(): pass")
    result = project.pytester.runpytest()
    assert (result.ret, "no gate ran" in result.stdout.str()) == (1, True)
    assert project.pytester.runpytest("-k", "unit").ret == 0


def test_no_gate_rule_holds_under_xdist(project):
    project.write("pytest.ini", INI)
    project.write_tests("def test_unit(): pass")
    assert_fails_with(project.run_pytest("-n2", subprocess=True), "no gate ran")


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("pytest.ini", "[pytest]\necgen_trian = real.npy", "did you mean 'ecgen_train'"),
        ("thresholds/limits.yaml", "generators: {defualt: {}}", "did you mean 'default'"),
    ],
)
def test_misspelled_name_is_usage_error(project, file, text, message):
    project.write(file, text)
    result = project.run()
    assert (result.ret, message in result.text) == (pytest.ExitCode.USAGE_ERROR, True)


def test_limits_may_name_recorded_generator_that_is_not_in_run(project):
    project.accept("--ecgen-synth=vae=gen.npy")
    project.write_limits("generators: {vae: {mmd: {max: -1}}}")
    assert project.run().ret == 0


def test_where_values_are_text_and_must_exist(project):
    for name, count in (("real", 60), ("gen", 30)):
        project.write(f"{name}.csv", "smoker\n" + "yes\nno\n" * count)
    project.write_limits("mmd[where.smoker=no]: {}")
    assert project.run(*LABELS).gates["mmd[where.smoker=no]"]["sizes"] == [30, 30]
    project.write_limits('"mmd[where.smoker=[no,yse]]": {}')
    assert_fails_with(project.run(*LABELS), "unknown value of smoker 'yse'; did you mean 'yes'")


@pytest.mark.parametrize("limit", ["2", "baseline + 2"])
@pytest.mark.parametrize(
    ("gate", "scale", "message"), [("validity", 0, "flat or beatless"), ("copies", 1, "copy a")]
)
def test_typed_limit_does_not_pass_unusable_or_copied_set(project, limit, gate, scale, message):
    project.save("gen", project.simulate(120, seed=1)[:60] * scale)
    project.write_limits(f"{gate}: {{max: {limit}}}")
    assert_fails_with(project.run(metrics=gate), message)


def test_unusable_set_fails_once_in_any_test_order(project):
    project.save("gen", np.full((60, 12, 500), np.nan, np.float32))
    project.write("conftest.py", "def pytest_collection_modifyitems(items): items.reverse()")
    assert list(project.run(metrics="validity,mmd,swd").gates) == ["validity"]


def test_other_real_set_fails_although_first_gate_has_constant_limit(project):
    project.accept()
    project.write_limits("mmd: {max: 9}")
    project.save("real", project.simulate(120, seed=7))
    assert_fails_with(project.run(), "recorded with another real set")


@pytest.mark.parametrize(
    "parametrize",
    [
        "@pytest.mark.parametrize('metric,limit', [('mmd', 'baseline*1.2')])",
        "def pytest_generate_tests(metafunc):\n"
        "    metafunc.parametrize('metric,limit', [('mmd', 'baseline*1.2')])",
    ],
    ids=["marker", "hook"],
)
def test_generator_is_named_by_its_id_beside_other_parameters(project, parametrize):
    project.write_tests(
        "import pytest\n"
        "@pytest.fixture(scope='session', params=[object()], ids=['gan'])\n"
        "def ecgen_synth(): return 'gen.npy'\n"
        f"{parametrize}\n"
        "def test_it(metric, limit): assert_metric(metric, below=limit)"
    )
    result = project.run_pytest("--ecgen-real=real.npy", "--ecgen-fs=100", "test_mine.py")
    assert result.gates["mmd"]["generator"] == "gan"


def test_retrained_extractor_is_measured_again(project):
    project.write_tests(
        "def test_it():\n"
        "    columns = [0, 1]\n"
        "    def extract(batch): return batch.std(axis=2)[:, columns]\n"
        "    before = assert_metric('feature_fd', below=9, extractor=extract).score\n"
        "    columns[:] = [7, 9]\n"
        "    assert assert_metric('feature_fd', below=9, extractor=extract).score != before"
    )
    project.run("test_mine.py").assert_outcomes(passed=1)


def test_label_columns_match_in_any_case(project):
    project.write("real.csv", "NORM,MI\n" + "0,1\n1,0\n" * 60)
    project.write("gen.csv", "norm,mi\n" + "0,1\n1,0\n" * 30)
    accepted = project.accept(*LABELS, metrics="class_diversity")
    project.write("real.csv", "Norm,Mi\n" + "0,1\n1,0\n" * 60)
    gate = project.run(*LABELS, metrics="class_diversity").gates["class_diversity"]
    assert (gate["status"], gate["score"]) == ("passed", accepted.gates["class_diversity"]["score"])


def test_rounded_real_set_matches_and_changed_one_points_to_the_guide(project):
    project.accept(metrics="mmd")
    real = project.simulate(120, seed=1).astype(np.float16)
    project.save("real", real)
    assert project.run("--ecgen-train=real.npy", metrics="mmd").ret == 0
    real[17] = project.simulate(60, seed=2)[0]
    project.save("real", real)
    result = project.run(metrics="mmd")
    assert_fails_with(result, '"Changing the real set" in docs/guide.md')
    assert "--ecgen-update" not in result.text
