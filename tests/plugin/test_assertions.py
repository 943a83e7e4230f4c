import numpy as np
import pytest

from pytest_ecgen import EcgenError, assert_metric, evaluate
from pytest_ecgen.plugin import state


def run_own_tests(project, *args):
    return project.run("test_mine.py", *args, metrics=None)


def test_number_as_limit_scores_whole_sets_as_evaluate_does(project):
    expected = evaluate(
        project.simulate(120, 1), project.simulate(60, 2), ["fd", "pr_dist"], fs=100
    )
    fd, recall = expected["fd"], expected["pr_dist"].extra["recall"]
    project.write_assertions(
        f"'fd', below={fd.score!r}, above={fd.score!r}",
        "'fd', below=1e3, lead='avr'",
        "'pr_dist.recall', above=0.1",
        "'pr_dist.recall', above=0.1, lead='II'",
    )
    result = run_own_tests(project)
    result.assert_outcomes(passed=4)
    assert {name: gate["score"] for name, gate in result.gates.items()} == {
        "fd": fd.score,
        "fd[lead=aVR]": fd.per_lead_scores["aVR"],
        "pr_dist.recall": np.mean(list(recall.values())),
        "pr_dist.recall[lead=II]": recall["II"],
    }
    assert result.gates["fd"]["sizes"] == [120, 60]
    assert result.gates["fd"]["floor"] is None


def test_fixture_import_and_mapping_agree(project):
    project.write_tests(
        "imported = assert_metric\n"
        "def test_all(assert_metric, ecgen_metrics, ecgen_real, ecgen_synth):\n"
        "    assert assert_metric('swd', below=9) == imported('swd', below=9)\n"
        "    assert ecgen_metrics['swd'] == imported('swd', below=9)\n"
        "    assert 'fed' in ecgen_metrics and 'nothing' not in ecgen_metrics\n"
        "    assert (len(ecgen_real), len(ecgen_synth), ecgen_real.fs) == (120, 60, 100)\n"
    )
    run_own_tests(project).assert_outcomes(passed=1)


def test_without_entry_baseline_is_bound_and_output_says_so(project):
    project.write_assertions("'fed', below='baseline*1.2'")
    result = run_own_tests(project)
    gate = result.gates["fed"]
    assert result.ret == 0
    assert gate["floor"] < gate["baseline"] == gate["bound"]
    assert gate["limit"] == pytest.approx(1.2 * gate["bound"])
    assert gate["sizes"] == [60, 60]
    assert "No baseline is recorded for fed (builtin), so it is the bound" in result.text


def test_limit_within_noise_is_flagged(project):
    project.write_assertions("'swd', below='floor*1.01'", "'psd', below='floor*50'")
    gates = run_own_tests(project).gates
    assert "within the noise" in gates["swd"]["notes"][0]
    assert gates["psd"]["notes"] == []


def test_failure_is_assertion_error(project):
    project.write_tests(
        "import pytest\n"
        "def test_it():\n"
        "    with pytest.raises(AssertionError, match='above the limit'):\n"
        "        assert_metric('swd', below=0)"
    )
    result = run_own_tests(project)
    result.assert_outcomes(passed=1)
    assert (result.ret, result.report["passed"]) == (0, True)
    assert result.gates["swd"]["status"] == "reported"


INVALID_CALLS = {
    "'mdd'": "did you mean 'mmd'",
    "'pr_dist.recal'": "did you mean 'recall'",
    "'mmd', below='basline*2'": "did you mean 'baseline'",
    "'mmd', n_subsampel=5": "did you mean 'n_subsample'",
    "'mmd', n_subsample=0": "must be an integer >= 1, got 0",
    "'psd', fs=360": "the sets are at 100 Hz",
    "'mmd', lead='V7'": "unknown lead 'V7'",
    "'fed', lead='II'": "no per-lead scores",
    "'fed', backbone='bultin'": "did you mean 'builtin'",
    "'mmd', below=float('nan')": "must be finite",
    "'mmd', below=True": "a number or an expression",
    "'mmd', below='floor/0'": "no finite value",
    "'mmd', where={'MI': 1}": "needs labels",
    "'latency_ms', below=5": "call ecgen_model",
    "'reconstruction_mae', below=5": "needs paired sets",
    "'tstr'": "--ecgen-labels",
}


def test_invalid_calls_fail_with_their_cause(project):
    project.write_assertions(*INVALID_CALLS)
    result = run_own_tests(project)
    result.assert_outcomes(failed=len(INVALID_CALLS))
    for message in INVALID_CALLS.values():
        assert message in result.text


def test_gate_with_no_data_fails(project):
    project.write_tests(
        "def test_gate(): assert_metric('mmd', below=1)\n"
        "def test_set(ecgen_real): ecgen_real.data\n"
        "def test_score(ecgen_metrics): ecgen_metrics['mmd']"
    )
    result = project.pytester.runpytest()
    result.assert_outcomes(failed=3)
    result.stdout.fnmatch_lines(["*no real set: pass --ecgen-real*"] * 3)


def test_outside_test_it_points_to_evaluate(monkeypatch):
    monkeypatch.setattr(state, "running_items", [])
    with pytest.raises(EcgenError, match="evaluate"):
        assert_metric("mmd")


def test_results_ignore_test_order_and_global_seeds(project):
    calls = ["'mmd'", "'dtw', n_pairs=20", "'mae', lead='I'", "'fed', below=99", "'mode_coverage'"]
    project.write_assertions(*calls)
    first = run_own_tests(project).gates
    project.write("conftest.py", "import numpy, random; numpy.random.seed(7); random.seed(7)")
    project.write_assertions(*reversed(calls), "'psd'")
    second = run_own_tests(project, "-p", "no:cacheprovider").gates
    assert {name: second[name] for name in first} == first


def test_subgroup_has_its_own_floor_and_catches_rare_fault(project):
    synth = project.simulate(120, seed=2)
    rare = np.arange(120) < 30
    synth[rare] *= 2.5
    project.save("gen", synth)
    project.write("labels.csv", "MI\n" + "\n".join(str(int(flag)) for flag in rare))
    project.write_assertions("'mmd', where={'MI': 1}", "'mmd', where={'MI': 0}")
    gates = run_own_tests(project, "--ecgen-labels=labels.csv").gates
    assert (gates["mmd[where.MI=1]"]["status"], gates["mmd[where.MI=0]"]["status"]) == (
        "failed",
        "passed",
    )
    assert gates["mmd[where.MI=1]"]["sizes"] == [15, 15]


def test_paired_sets_are_gated_and_accepted_although_they_are_copies(project):
    rebuilt = project.simulate(120, seed=1)
    rebuilt[:, 6] += 0.02
    project.save("gen", rebuilt)
    project.write_assertions("'reconstruction_mae', mask=['V1'], below='baseline*1.2'")
    assert run_own_tests(project).ret == 1
    project.accept("test_mine.py")
    (entry,) = project.read_entries().values()
    assert (entry["floor"], entry["score"]) == (0, pytest.approx(0.02, rel=1e-3))
    assert run_own_tests(project).ret == 0
    rebuilt[:, 6] += 0.02
    project.save("gen", rebuilt)
    assert run_own_tests(project).ret == 1


PLAIN_METRIC = """
import numpy as np
from pytest_ecgen.metrics import BaseMetric, MetricResult

class Height(BaseMetric):
    def __init__(self, quantile=0.99):
        self.quantile = quantile

    def compute(self, real, synth, lead_names=None):
        ratio = np.quantile(synth, self.quantile) / np.quantile(real, self.quantile)
        return MetricResult("height", float(ratio), higher_is_better=True)

def pytest_ecgen_metrics():
    return {"height": Height}
"""


def test_plain_compute_gets_floors_and_baseline_in_its_own_direction(project):
    project.write("sub/conftest.py", PLAIN_METRIC)
    project.write_limits("height: {params: {quantile: 0.98}}")
    project.accept(metrics="height")
    entry = project.read_entries()["height"]
    assert entry["floor"] == pytest.approx(1, abs=0.05)
    assert entry["baseline"] < entry["floor"]
    assert entry["params"] == {"quantile": 0.98}
    project.save("gen", project.simulate(60, seed=2) / 3)
    assert "is below the limit" in project.run(metrics="height").gates["height"]["reason"]
    with pytest.raises(EcgenError, match="unknown metric"):
        evaluate(project.simulate(8, 1), project.simulate(8, 2), "height")


MODEL = """
import numpy as np
def sample(z): return np.ones((len(z), {width}))
def test_model(ecgen_model):
    ecgen_model(sample, np.zeros((4, 8)), repeats=2)
    assert_metric("peak_memory_mb", below="baseline*1.2")
    assert_metric("latency_ms", below="baseline*{slack}")
"""


def test_model_values_are_baselined_and_other_hardware_only_reports_timings(project):
    project.write_tests(MODEL.format(width=100_000, slack=1e6))
    assert "run with --ecgen-update" in project.run_pytest().text
    assert project.run_pytest("--ecgen-update").ret == 0
    assert project.read_entries()["peak_memory_mb[model=sample]"]["score"] == pytest.approx(
        3.05, 0.02
    )
    project.write_tests(MODEL.format(width=100_000, slack=0))
    assert project.run_pytest().gates["latency_ms[model=sample]"]["status"] == "failed"
    recorded = project.baseline_path.read_text()
    project.baseline_path.write_text(recorded.replace("hardware: ", "hardware: old "))
    result = project.run_pytest()
    assert (result.ret, result.gates["latency_ms[model=sample]"]["status"]) == (0, "reported")
    project.write_tests(MODEL.format(width=200_000, slack=1e6))
    assert project.run_pytest().gates["peak_memory_mb[model=sample]"]["status"] == "failed"
