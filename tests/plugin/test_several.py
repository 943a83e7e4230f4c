"""Several generators in one run, and several processes."""

import shlex

import pytest
import yaml

REAL = ("--ecgen-real=real.npy", "--ecgen-fs=100")
TWO = (*REAL, "--ecgen-synth=good=gen.npy", "--ecgen-synth=loud=loud.npy")


@pytest.fixture
def project(project):
    project.save("loud", project.simulate(60, seed=3) * 2)
    return project


def get_statuses(result):
    return {(gate["generator"], gate["name"]): gate["status"] for gate in result.report["gates"]}


def test_named_sets_get_their_own_gates_and_baselines(project):
    project.write_tests("def helper(): assert_metric('swd')\ndef test_mine(): helper()")
    result = project.run_pytest(*TWO, "--ecgen-metrics=mmd")
    assert get_statuses(result) == {
        ("good", "mmd"): "passed",
        ("good", "swd"): "passed",
        ("loud", "mmd"): "failed",
        ("loud", "swd"): "failed",
    }
    result.stdout.fnmatch_lines(["gate*floor*sizes*good*loud", "*", "mmd*ok*FAIL"])
    assert project.run_pytest(*TWO, "--ecgen-metrics=mmd", "--ecgen-update").ret == 0
    assert (
        project.read_entries("good")["mmd"]["score"] < project.read_entries("loud")["mmd"]["score"]
    )


@pytest.mark.parametrize("through", ["request", "checkpoint"])
def test_parametrized_fixture_names_its_generators(project, through):
    params = "params=['gen.npy', 'loud.npy'], ids=['good', 'loud']"
    project.write(
        "conftest.py",
        "import pytest\n"
        f"@pytest.fixture(scope='session', {params})\n"
        f"def {'ecgen_synth' if through == 'request' else through}(request): return request.param\n"
        + (through != "request")
        * "@pytest.fixture(scope='session')\ndef ecgen_synth(checkpoint): return checkpoint",
    )
    project.write_assertions("'swd'")
    result = project.run_pytest(*REAL, "--ecgen-metrics=mmd")
    result.assert_outcomes(passed=2, failed=2)
    assert {key for key, status in get_statuses(result).items() if status == "failed"} == {
        ("loud", "mmd"),
        ("loud", "swd"),
    }


def test_two_sets_under_one_name_are_not_recorded(project):
    for directory, file in (("a", "gen.npy"), ("b", "loud.npy")):
        project.write(
            f"{directory}/test_{directory}.py",
            f"import pytest\n@pytest.fixture\ndef ecgen_synth(): return {file!r}\n"
            "def test_it(assert_metric): assert_metric('mmd')",
        )
    result = project.run_pytest(*REAL, "--ecgen-update")
    assert result.ret == 1
    assert "give each synthetic set or model its own name" in result.text
    assert not project.baseline_path.exists()


def test_names_are_escaped(project):
    name = "[bold]x:smile:\x1b[31m$(id)"
    result = project.run_pytest(*TWO, f"--ecgen-synth={name}=loud.npy", "--ecgen-metrics=mmd")
    assert "\x1b" not in result.text
    assert "[bold]x:smile:\\x1b[31m$(id): Why it fails" in result.text


def test_xdist_output_equals_serial_output(project):
    project.write_assertions("'fed', below=1e3", "'mmd', lead='II'")
    metrics = "--ecgen-metrics=validity,realism,fed,mmd,mae,ssim,heart_rate,c2st"
    outputs = []
    for extra in ([], ["-n", "2", "--cache-clear"]):
        project.baseline_path.unlink(missing_ok=True)
        result = project.run_pytest(*TWO, metrics, "--ecgen-update", *extra, subprocess=bool(extra))
        assert result.ret == 0
        assert result.text.count("= ecgen =") == 1
        outputs.append(
            [path.read_bytes() for path in (project.baseline_path, project.path / "result.json")]
        )
    assert outputs[0] == outputs[1]
    assert len(yaml.safe_load(outputs[1][0])["generators"]["loud"]) == 9


def test_under_xdist_bad_input_is_one_failure(project):
    result = project.run("--ecgen-real=absent.npy", "-n", "2", subprocess=True)
    result.assert_outcomes(failed=1)
    assert "absent.npy" in result.text


@pytest.mark.parametrize("metrics", ["mmd", "validity,copies,realism"])
def test_ranking_orders_by_distance_and_prints_the_winners_update(project, metrics):
    project.save("twin", project.simulate(60, seed=4))
    result = project.run_pytest(
        *TWO, "--ecgen-synth", "twin=twin.npy", f"--ecgen-metrics={metrics}"
    )
    ranking = result.report["ranking"]
    assert [entry["tied_with_best"] for entry in ranking] == [True, True, False]
    assert ranking[-1]["generator"] == "loud"
    assert ranking[0]["low"] < 0.02 < ranking[-1]["low"]
    (command,) = (line for line in result.outlines if line.endswith("--ecgen-update"))
    assert project.run_pytest(*shlex.split(command)[1:]).ret == 0
    baseline = yaml.safe_load(project.baseline_path.read_text())
    assert list(baseline["generators"]) == [ranking[0]["generator"]]


def test_set_that_copies_never_ranks_first(project):
    project.save("gen", project.simulate(120, seed=1)[:60])
    ranking = project.run_pytest(*TWO, "--ecgen-metrics=copies").report["ranking"]
    assert [(x["generator"], x["tied_with_best"]) for x in ranking] == [
        ("loud", True),
        ("good", False),
    ]
    assert ranking[1]["distance"] < ranking[0]["distance"]
