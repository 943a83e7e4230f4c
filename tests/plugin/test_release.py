"""Waivers, replicates and the per-recording file, as a user meets them."""

import csv

import numpy as np
import pytest

from pytest_ecgen import EcgenError, run_gates


def add_hum(project, millivolts, seed):
    hum = millivolts * np.sin(2 * np.pi * 25 * np.arange(500) / 100)
    return project.simulate(60, seed) + hum.astype(np.float32)


def test_waiver_covers_its_finding_and_nothing_worse(project):
    project.accept(metrics="realism")
    project.save("gen", add_hum(project, 0.02, seed=3))
    waivable = project.run(metrics="realism").gates["realism"]["waivable"]
    entries = ", ".join(f"{k}: {{up_to: {v}, reason: known tone}}" for k, v in waivable.items())
    project.write_limits(f"realism: {{waive: {{{entries}}}}}")
    result = project.run("--ecgen-markdown=r.md", "--ecgen-html=r.html", metrics="realism")
    assert result.ret == 0
    for text in (result.text, *((project.path / x).read_text() for x in ("r.md", "r.html"))):
        assert "Waivers" in text
        assert "known tone" in text
    project.save("gen", add_hum(project, 0.3, seed=3))
    result = project.run(metrics="realism")
    assert result.ret == 1
    assert "EXCEEDED" in result.text


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"realism": {"waive": {"seams": {"up_to": 1}}}}, "reason"),
        ({"realism": {"waive": {"seams": {"up_to": 1, "reason": " "}}}}, "reason"),
        ({"copies": {"waive": {"copies": {"up_to": 1, "reason": "x"}}}}, "cannot be waived"),
        ({"mmd": {"waive": {"seams": {"up_to": 1, "reason": "x"}}}}, "named score"),
        ({"mmd": {"max": 1, "waive": {"score": {"up_to": 1, "reason": "x"}}}}, "max or min"),
    ],
)
def test_invalid_waiver_is_an_error(project, limits, message):
    with pytest.raises(EcgenError, match=message):
        run_gates("real.npy", "gen.npy", fs=100, limits=limits)


def test_replicate_widens_the_limits_to_its_own_scores(project):
    metrics = "realism,swd"
    project.save("seed1", project.simulate(60, seed=3) * 1.6)
    project.accept(metrics=metrics)
    project.save("next", project.simulate(60, seed=4) * 1.6)
    rerun = "--ecgen-real=real.npy", "--ecgen-synth=next.npy", "--ecgen-fs=100"
    project.run_pytest(*rerun, f"--ecgen-metrics={metrics}").assert_outcomes(failed=2)
    project.accept("--ecgen-replicate=seed1.npy", metrics=metrics)
    assert len(project.read_entries()["swd"]["replicates"]) == 1
    project.run_pytest(*rerun, f"--ecgen-metrics={metrics}").assert_outcomes(passed=2)
    project.save("next", project.simulate(60, seed=4) * 3.5)
    project.run_pytest(*rerun, f"--ecgen-metrics={metrics}").assert_outcomes(failed=2)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda project: project.simulate(120, seed=1)[:60], "cannot be accepted"),
        (lambda project: project.simulate(60, seed=3)[:20], "has 20 recordings, and needs 60"),
        (lambda project: project.simulate(60, seed=3)[..., :400], "another layout"),
    ],
    ids=["copied", "small", "short"],
)
def test_unfit_replicate_blocks_the_update(project, make, message):
    project.save("seed1", make(project))
    assert message in project.run("--ecgen-update", "--ecgen-replicate=seed1.npy").text
    assert not project.baseline_path.exists()


def test_recordings_file_has_every_row_and_is_replaced(project):
    signals = project.simulate(60, seed=2)
    signals[5], signals[9] = 0, signals[9] * 6
    project.save("gen", signals)
    args = "--ecgen-real=real.npy", "--ecgen-synth=+v1=gen.npy", "--ecgen-fs=100"
    for _ in range(2):
        project.run_pytest(*args, "--ecgen-metrics=mmd", "--ecgen-recordings=rows.csv")
    with (project.path / "rows.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["row"]) for row in rows] == list(range(60))
    assert rows[0]["generator"] == "'+v1"
    assert "flat" in rows[5]["findings"]
    assert float(rows[9]["outlier_score"]) > 1 > float(rows[0]["outlier_score"])
    project.write("mine.csv", "a,b\n")
    assert "would overwrite a data file" in project.run("--ecgen-recordings=mine.csv").text
