from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pytest_ecgen import load_ecg
from pytest_ecgen.cli import main
from pytest_ecgen.data.simulator import simulate

SETS = ["--train=train.npy", "--synth=gen.npy", "--fs=100", "--labels=synth=gen.csv"]


@pytest.fixture
def synth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, synth = np.split(simulate(40, fs=100, seconds=5).data.copy(), 2)
    synth[2], synth[5], synth[9, 0, 0] = train[7], np.roll(train[8], 130, -1), np.nan
    np.save("train.npy", train)
    np.save("gen.npy", synth)
    pd.DataFrame({"age": np.arange(20) + 50}).to_csv("gen.csv", index=False)
    return synth


@pytest.mark.parametrize(("output", "options"), [("clean.npy", ["--fs=100"]), ("clean.npz", [])])
def test_filtered_set_keeps_other_rows_and_passes_copies(synth, capsys, output, options):
    assert main(["filter", *SETS, f"--output={output}"]) == 0
    assert "removed: synthetic 2 is training 7: identical" in capsys.readouterr().out
    kept, written = np.delete(np.arange(20), [2, 5, 9]), load_ecg(output, labels="clean_labels.csv")
    np.testing.assert_array_equal(written.data, synth[kept])
    np.testing.assert_array_equal(written.labels["age"], kept + 50)
    assert main(["run", "--real=train.npy", f"--synth={output}", "--metrics=copies", *options]) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*SETS, "--output=gen.npy"], "gen.npy exists"),
        ([*SETS, "--output=old.npy"], "old_labels.csv exists"),
        ([*SETS, "--output=clean.txt"], "expected a .npy or .npz file"),
        ([*SETS[1:], "--output=clean.npy"], "no training set: pass --train"),
        ([*SETS, "--train=gen.npy", "--output=clean.npy"], "all 20 recordings are flagged"),
    ],
)
def test_error_leaves_files_unchanged(synth, capsys, arguments, message):
    Path("old_labels.csv").touch()
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["filter", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
