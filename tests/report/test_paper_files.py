import csv
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from pytest_ecgen import EcgenError, EcgSet, RunResult, run_gates
from pytest_ecgen.gates.intervals import Estimate, make_cell, score_for_intervals
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.sampling import Scores
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.registry import make_metric
from pytest_ecgen.report.table_formats import format_latex
from pytest_ecgen.stats.half_sampling import compute_interval, compute_interval_radius, draw_halves
from pytest_ecgen.stats.resampling import Split


def write_rows(result, path):
    result.write_table(path)
    with path.open(encoding="utf-8") as file:
        return {(row["generator"], row["class"]): row for row in csv.DictReader(file)}


def test_intervals_cover_a_difference_of_means_of_grouped_values():
    rng, split = np.random.default_rng(0), Split(np.arange(120), np.arange(120, 200))
    group_ids, is_covered = np.arange(200) // 4, []
    for seed in range(200):
        values = rng.normal(size=50)[group_ids]
        scores = [
            values[x].mean() - values[y].mean()
            for x, y in [split, *draw_halves(split, group_ids, seed)]
        ]
        is_covered.append(abs(scores[0]) < compute_interval_radius(scores[1:]))
    assert np.mean(is_covered) == pytest.approx(0.95, abs=0.035)


def test_intervals_cover_a_skewed_distance_from_below():
    rng, split = np.random.default_rng(0), Split(np.arange(100), np.arange(100, 200))
    halves = draw_halves(split, np.arange(200), seed=0)
    values = rng.normal(size=(200, 2000)) + 0.55 * (np.arange(200) < 100)[:, None]
    scores, *half_scores = (
        (values[x].mean(axis=0) - values[y].mean(axis=0)) ** 2 for x, y in [split, *halves]
    )
    radii = [compute_interval_radius(each) for each in np.transpose(half_scores)]
    highs = [compute_interval(*x, (0, np.inf))[1] for x in zip(scores, radii, strict=True)]
    assert np.mean(scores + radii < scores.mean()) > 0.06
    assert np.mean(highs < scores.mean()) < 0.035


def test_interval_is_longer_away_from_the_nearer_bound():
    assert compute_interval(0.9, 0.05, (0, 1)) == pytest.approx((0.8375, 0.9514), abs=1e-4)
    assert compute_interval(0, 2, (0, np.inf)) == (0, 3)
    assert compute_interval(0, 2, (-np.inf, np.inf)) == (-2, 2)


def make_spec(name):
    return GateSpec(GateKey(name), make_metric(name, {}, {}))


def test_floor_interval_allows_for_the_spread_between_splits():
    spec = make_spec("fd")
    halves = [spec.metric.result(x) for x in np.linspace(0.9, 1.1, 32)]
    null = [spec.metric.result(x) for x in [1, 9] * 16]
    cell = make_cell(spec, Scores((50, 50), null[0], halves, null, halves), "lower", "")
    assert cell.score.high < 1.2
    assert cell.floor.low < 1 < 9 < cell.floor.high


@pytest.mark.parametrize("name", ["nn_dist", "feature_mmd"])
def test_halves_resample_every_recording_that_sets_the_scales(name, real, synth, monkeypatch):
    spec, scale_rows = make_spec(name), []
    measure = spec.metric.measure
    monkeypatch.setattr(
        spec.metric,
        "measure",
        lambda x, splits: scale_rows.append(x.real.rows) or measure(x, splits),
    )
    score_for_intervals(spec, Comparison.from_data(real[:80, :2], synth[:40, :2], 100), seed=0)
    assert np.bincount(np.concatenate(scale_rows[1:])).tolist() == [16] * 80


def test_table_has_the_gates_scores_and_marks_only_significant_differences(real, synth, tmp_path):
    real, synth = real[:, :2], synth[:, :2]

    def run_suite(metrics="validity,swd", **sets):
        result = run_gates(real, sets, fs=100, metrics=metrics)
        return result, write_rows(result, tmp_path / "results.csv")

    result, rows = run_suite("swd,snr,rmse", good=synth, large=3 * synth)
    assert [name for name, _ in rows] == ["real vs real", "good", "large"]
    for gate in result.gates:
        for name, expected in ((gate.generator, gate.score), ("real vs real", gate.floor)):
            row = rows[name, "all"]
            low, score, high = (float(row[gate.name + x]) for x in ("_low", "", "_high"))
            assert low < score == pytest.approx(expected, 1e-4)
            assert score < high
            assert [int(row[f"{gate.name}_n_{x}"]) for x in ("real", "synth")] == gate.sizes
    assert [row["swd_best"] for row in rows.values()] == ["False", "True", "False"]
    assert rows["good", "all"]["snr_best"] == rows["large", "all"]["snr_best"] == "False"

    other_size = run_suite(good=synth[:30], large=3 * synth)[1]
    invalid = run_suite(good=np.concatenate([synth[:20]] * 2), large=3 * synth)[1]
    assert other_size["good", "all"]["swd_best"] == invalid["good", "all"]["swd_best"] == "False"


def test_class_rows_hold_subgroup_scores_and_names_stay_text(real, tmp_path):
    names = np.array(["a&b", "c"] * 80)
    data = np.concatenate([real[:, :1, :100], real[:, :1, 200:300]])
    real_set = EcgSet(data, 100, labels={"dx": names})
    synth = {"=1+[x]_\\": EcgSet(data[:80, :, ::-1], 100, labels={"dx": names[:80]})}
    result = run_gates(real_set, synth, metrics="swd,swd[where.dx=c],label_adherence")
    rows = write_rows(result, tmp_path / "results.csv")
    overall, subgroup = rows["'=1+[x]_\\", "all"], rows["'=1+[x]_\\", "dx=c"]
    assert subgroup["swd"] == overall["swd[where.dx=c]"]
    assert float(subgroup["label_adherence_low"]) < float(subgroup["label_adherence"])
    merged = RunResult()  # as an xdist controller gets it
    merged.merge(result.encode())
    merged.write_table(tmp_path / "results.tex")
    latex = (tmp_path / "results.tex").read_text()
    assert r"=1+{[}x{]}\_\textbackslash{} & dx=a\&b & 40/40 & $" in latex


@pytest.fixture
def table_result(real, synth, tmp_path):
    result = run_gates(real[:, :1], synth[:, :1], fs=100, metrics="snr")
    result.write_table(tmp_path / "results.tex")
    return result


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("β-VAE Δ≥λ", r"$\beta$-VAE $\Delta$$\geq$$\lambda$"),
        ("Re\u0301mi", "Rémi"),
        ("a--b,,c", r"a-\kern0pt{}-b,\kern0pt{},c"),
        ("<<", r"\textless{}\kern0pt{}\textless{}"),
        ("*!`x'", r"{*}!\textasciigrave{}x\textquotesingle{}"),
    ],
)
def test_latex_names_need_no_unicode_engine_and_form_no_ligatures(table_result, name, expected):
    table_result.compared[name] = table_result.compared.pop("default")
    assert f"\n{expected} & all & " in format_latex(table_result)


@pytest.mark.parametrize(("gate_prefix", "gates_per_tabular"), [("g", 2), ("g" * 25, 1)])
def test_latex_tabulars_fit_a_page_and_lose_no_cell(table_result, gate_prefix, gates_per_tabular):
    table = table_result.compared["default"].table
    (cell,) = table.pop("snr")
    estimate = Estimate(0.0123, 0.0045, 0.0078, 0.0168)
    cell = cell._replace(score=estimate, floor=estimate)
    for gate in range(4):
        table[f"{gate_prefix}{gate}"] = [cell._replace(class_name=f"c{x}") for x in range(30)]
    tabulars = re.findall(r"\\toprule(.*?)\\bottomrule", format_latex(table_result), re.DOTALL)
    assert {each.count(r"$\approx$") for each in tabulars} == {gates_per_tabular}
    assert {each.count(r"\\") - 1 for each in tabulars} == {40, 20}
    assert sum(each.count("$0.0123$") for each in tabulars) == 4 * 30 * 2


def test_table_never_replaces_data(real, synth, tmp_path):
    result = run_gates(real[:, :1], synth[:, :1], fs=100, metrics="snr")
    with pytest.raises(EcgenError, match="not a copy"):
        pickle.loads(pickle.dumps(result)).write_table(tmp_path / "results.csv")
    (tmp_path / "labels.csv").write_text('"generator","class","MI"\n')
    for name, message in (("labels.csv", "overwrite a data file"), ("a.xls", "end in .csv or")):
        with pytest.raises(EcgenError, match=message):
            result.write_table(tmp_path / name)


def test_figure_files_hold_waveforms_only_on_request(report, synth, pytester):
    def list_files(waveforms):
        options = "--ecgen-figures=figures", "--ecgen-table=results.csv"
        report(*options, metrics="fed", waveforms=waveforms, **{"..<a&b>": synth})
        return {path.name for path in (pytester.path / "figures").iterdir()}

    assert {"a_b_-beats.svg", "a_b_-strips.svg"} < list_files(waveforms=True)
    for path in (pytester.path / "figures").iterdir():
        assert ElementTree.parse(path).getroot().tag.endswith("}svg")
    (pytester.path / "figures/mine.svg").write_text("<svg/>")
    expected = {f"a_b_-{name}.svg" for name in ("spectra", "intervals", "embeddings-builtin")}
    assert list_files(waveforms=False) == {*expected, "mine.svg"}
    assert '"..<a&b>","all",' in (pytester.path / "results.csv").read_text()
