"""`run_gates`, `evaluate` and `ecgen-gate` beside pytest."""

import inspect
import json
import math
import subprocess
import sys

import numpy as np
import pytest

import pytest_ecgen as ecgen
from pytest_ecgen import EcgenError, evaluate, run_gates
from pytest_ecgen.cli import main
from pytest_ecgen.metrics import MMDMetric
from pytest_ecgen.options import OPTIONS

COMMAND = ["run", "--real", "real.npy", "--synth", "gen.npy", "--fs", "100"]
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "h5py", "huggingface_hub", "sklearn"]))
from pytest_ecgen.cli import main
sys.exit(main())
"""


def read_json(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("update", [False, True])
def test_three_interfaces_write_equal_json_and_baselines(project, update):
    project.save("gen", project.simulate(60, seed=2) * 1.5)
    project.write_limits("mmd[lead=II]: {max: baseline*1.2}")

    def run_python():
        result = run_gates("real.npy", "gen.npy", fs=100, thresholds="thresholds", update=update)
        result.write_json("result.json")
        return int(not result.passed)

    outputs = []
    for run in (
        lambda: project.run(*["--ecgen-update"] * update, metrics=None).ret,
        lambda: main([*COMMAND, "--json=result.json", *["--update"] * update]),
        run_python,
    ):
        project.baseline_path.unlink(missing_ok=True)
        assert run() == (0 if update else 1)
        report = read_json(project.path / "result.json")
        gates = [gate | {"findings": [], "reason": ""} for gate in report["gates"]]
        outputs.append((gates, update and project.baseline_path.read_bytes()))
    assert len(outputs[0][0]) > 40
    assert outputs[0] == outputs[1] == outputs[2]


def test_run_gates_reads_no_threshold_file_by_default(project):
    project.write_limits("not: [valid")
    real, synth = project.simulate(120, 1), project.simulate(60, 2)
    result = run_gates(real, {"good": synth, "<b>": synth * 2}, fs=100, metrics="mmd,swd")
    assert not result
    frame = result.to_dataframe()
    assert frame.groupby("generator").status.agg(set).to_dict() == {
        "good": {"passed"},
        "<b>": {"failed"},
    }
    assert all(hasattr(result.gates[0], column) for column in frame.columns)
    assert "&lt;b&gt;" in result._repr_html_()
    assert "Gates: 2 failed, 2 passed" in repr(result)
    result.write_html("out/report.html")
    result.write_markdown("out/report.md")
    assert "<h3>Spectra" in (project.path / "out/report.html").read_text(encoding="utf-8")
    assert "ecgen failed" in (project.path / "out/report.md").read_text(encoding="utf-8")


def test_run_gates_takes_limits_custom_metrics_and_audit(project):
    result = run_gates(
        "real.npy",
        "gen.npy",
        fs=100,
        metrics=["own", "einthoven"],
        limits={"own": {"max": -1}},
        custom_metrics={"own": type("Own", (MMDMetric,), {})},
        audit=True,
    )
    assert {gate.name: gate.status for gate in result.gates} == {
        "einthoven": "passed",
        "own": "failed",
    }
    assert result.compared["default"].audit["scale_iii"] == ["einthoven"]
    with pytest.raises(EcgenError, match="would write to the input"):
        result.write_json("gen.npy")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"update": True}, r"update=True needs thresholds=\.\.\."),
        ({"force": True}, "force=True only goes with update=True"),
        ({"seed": -1}, "seed=-1: expected an integer >= 0"),
        ({"fs": {"rael": 100}}, "did you mean 'real'"),
        ({"thresholds": "absent"}, "no thresholds directory"),
        ({"metrics": ["fedd"]}, "did you mean 'fed'"),
    ],
)
def test_run_gates_errors_use_python_spelling(project, keywords, message):
    with pytest.raises(EcgenError, match=message):
        run_gates("real.npy", "gen.npy", **keywords)


def test_evaluate_takes_gate_keys(project):
    real, synth = project.simulate(120, 1), project.simulate(60, 2)
    labels = {"real": {"MI": np.arange(120) % 2}, "synth": {"MI": np.arange(60) % 2}}
    keys = ["fed[where.MI=1]", "mmd[lead=ii,n_subsample=50]", "pr_dist.recall"]
    actual = [x.score for x in evaluate(real, synth, keys, fs=100, labels=labels).values()]
    plain = evaluate(real, synth, {"mmd": {"n_subsample": 50}, "pr_dist": {}}, fs=100)
    assert actual == [
        evaluate(real[1::2], synth[1::2], ["fed"], fs=100)["fed"].score,
        plain["mmd"].per_lead_scores["II"],
        np.mean(list(plain["pr_dist"].extra["recall"].values())),
    ]
    assert all(map(math.isfinite, actual))


def test_command_exit_codes_and_advice(project, capsys):
    project.save("gen", project.simulate(60, seed=2) * 2)
    command = [*COMMAND, "--metrics=swd", "--json=result.json"]
    assert main(command) == 1
    advice = capsys.readouterr().out.splitlines()[-1].split()
    assert advice == ["ecgen-gate", *command, "--update"]
    assert main(advice[1:]) == main(command) == 0
    assert main([*command, "--train=absent.npy"]) == 2
    assert "absent.npy: no such file" in capsys.readouterr().err
    assert read_json(project.path / "result.json")["passed"] is False
    assert main([*command, "--force"]) == 2
    assert "--force only goes with --update" in capsys.readouterr().err


def test_command_help_lists_plugins_options(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["run", "--help"])
    text = capsys.readouterr().out
    assert [each.name for each in OPTIONS if each.get_flag("") not in text] == ["no_suite"]


@pytest.mark.parametrize(
    ("args", "exit_code", "message"),
    [
        ([], 0, "passed"),
        (["--metrics=tstr[classifier=resnet]"], 1, "install pytest-ecgen[torch]"),
        (["--metrics=fed", "--backbone=ecgfm"], 1, "install pytest-ecgen[transformers]"),
        (["--metrics=fed", "--device=cuda"], 1, "install pytest-ecgen[torch]"),
        (["--train=train.pt"], 2, "install pytest-ecgen[torch]"),
        (["--train=train.h5"], 2, "no build for Python 3.15"),
    ],
)
def test_feature_without_its_extra_names_it(project, args, exit_code, message):
    for name, count in (("real", 60), ("gen", 30)):
        project.write(f"{name}.csv", "MI\n" + "0\n1\n" * count)
    project.write("train.pt", "x")
    project.write("train.h5", "x")
    labels = ["--labels=real=real.csv", "--labels=synth=gen.csv"] if args else []
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *COMMAND, *labels, *args]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == exit_code
    assert message in " ".join((process.stdout + process.stderr).split())


def test_public_functions_have_a_signature():
    functions = ecgen.assert_metric, ecgen.measure_intervals, ecgen.RunResult.to_dataframe
    assert [next(iter(inspect.signature(x).parameters)) for x in functions] == [
        "name",
        "ecg_set",
        "self",
    ]
