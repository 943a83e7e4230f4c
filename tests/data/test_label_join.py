"""Label tables reach the right recordings, with all of their values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pytest_ecgen.data.labels import get_class_masks, to_labels
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.errors import EcgenError

pytestmark = pytest.mark.filterwarnings("error")


def to_lists(labels):
    return {name: values.tolist() for name, values in labels.items()}


@pytest.fixture
def load_directory(millivolts, tmp_path):
    def load(stems, table, **options):
        for row, stem in enumerate(stems):
            (tmp_path / "set" / stem).parent.mkdir(exist_ok=True, parents=True)
            np.save(tmp_path / "set" / f"{stem}.npy", millivolts[row])
        (tmp_path / "table.csv").write_text(table)
        return load_ecg(tmp_path / "set", labels=tmp_path / "table.csv", **options)

    return load


@pytest.mark.parametrize(
    ("stems", "table"),
    [
        (["r1", "r2"], "Record,dx\nr9,x\nR2,b\nr1,a\n"),
        (["r1", "r2"], "dx,path\nb,data\\r2.npy\na,data/r1.hea\n"),
        (["r1", "r2"], "r2,b\nr9,b\nr1,a\n"),
        (["r1", "r2"], ",dx\nr2,b\nr1,a\n"),
        (["001", "002"], "ecg_id,dx\n2.0,b\n1.0,a\n"),
        (["00001_hr", "00002_hr"], "ecg_id,patient_id,dx\n2,1,b\n1,2,a\n3,2,x\n"),
        (["p/r", "q/r"], "file,dx\nq/r.npy,b\np/r.npy,a\n"),
        (["x", "y"], "patient_id,dx\n5,a\n5,b\n"),
        (["r0", "r1"], "ecg_id,dx\nJS7,a\nJS3,b\n"),
        (["r1", "r2"], "Exported by,me\n\nid,dx\nr2,b\nr1,a\n"),
        (["r1", "r2"], "labels\nid,dx\nr2,b\nr1,a\n"),
    ],
)
def test_rows_are_joined_with_files(load_directory, stems, table):
    assert ["a", "b"] in to_lists(load_directory(stems, table).labels).values()


@pytest.mark.parametrize(
    ("table", "cause"),
    [("id,dx\nr1,a\nr3,b\n", "0 rows for .*r2"), ("id,dx\nr1,a\nr1,b\nr2,b\n", "2 rows for .*r1")],
)
def test_missing_or_repeated_id_is_an_error(load_directory, table, cause):
    with pytest.raises(EcgenError, match=f"{cause}.*id_column='none'"):
        load_directory(["r1", "r2"], table)


def test_id_column_chooses_the_join(load_directory):
    table = "id,number,dx\n1,2,b\n2,1,a\n"
    for id_column, expected in ((None, "ba"), ("NUMBER", "ab"), ("none", "ba")):
        loaded = load_directory(["1", "2"], table, id_column=id_column)
        assert loaded.labels["dx"].tolist() == list(expected)


def test_rows_are_joined_with_stored_ids(millivolts, tmp_path):
    np.savez(tmp_path / "set.npz", x=millivolts[:3], exam_id=[30, 10, 20], patient_id=[1, 1, 2])
    table = pd.DataFrame({"EXAM_ID": [10, 20, 30, 40], "dx": list("bcad")})
    for labels in (table, table.set_index("EXAM_ID")):
        loaded = load_ecg(tmp_path / "set.npz", defaults={"labels": labels})
        expected = {"EXAM_ID": [30, 10, 20], "dx": list("abc"), "patient_id": [1, 1, 2]}
        assert to_lists(loaded.labels) == expected
        assert loaded.notes == ("labels joined on 'EXAM_ID'; 1 rows unused",)


@pytest.mark.parametrize("cell", ["1;3", "1,3", "1, 3", "1|3", "[1, 3]", "{'1': 50.0, '3': 0.0}"])
def test_cell_keeps_all_of_its_values(cell, tmp_path):
    pd.DataFrame({"id": [1, 2, 3], "dx": [cell, "3", "2"]}).to_csv(tmp_path / "a.csv", index=False)
    expected = {"dx=1": [1, 0, 0], "dx=2": [0, 0, 1], "dx=3": [1, 1, 0]}
    for labels in (tmp_path / "a.csv", {"dx": [[1, 3], [3], [2]]}):
        assert to_lists(get_class_masks(to_labels(labels, 3))) == expected


def test_labels_load_as_excel_saves_them(tmp_path):
    table = pd.DataFrame({"MI": [1, 0, 1], "dx": ["Überleitung", "SB", "sb"], "hr": [72.5, 50, 61]})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        pd.DataFrame(["Cohort"]).to_excel(writer, header=False, index=False)
        table.to_excel(writer, startrow=2, index=False)
        table.to_excel(writer, sheet_name="old")
    table.to_csv(tmp_path / "a.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    table.to_csv(tmp_path / "a.txt", sep="\t", encoding="utf-16", index=False)
    np.save(tmp_path / "set.npy", np.ones((3, 1, 50)))
    expected = table.replace("sb", "SB").to_dict("list")
    for name in ("a.csv", "a.txt", "a.xlsx"):
        loaded = load_ecg(tmp_path / "set.npy", labels=tmp_path / name)
        assert to_lists(loaded.labels) == expected
    assert loaded.notes == ("left out of the labels: row 1, sheet 'old'",)


@pytest.fixture
def ptbxl(counts, write_wfdb, tmp_path):
    for number in (1, 2, 4):
        write_wfdb(tmp_path / "records100" / "00000" / f"{number:05}_lr", counts[number])
    codes = [{"NORM": 100.0, "SR": 0.0}, {"IMI": 35.0, "LVH": 0.0}, {"NORM": 80.0}, {"SR": 0.0}]
    table = {"ecg_id": [1, 2, 3, 4], "patient_id": [7.0, 8.0, 9.0, 7.0], "sex": [0, 1, 1, 0]}
    table |= {"nurse": 2.0, "device": "CS-12   E", "scp_codes": codes, "strat_fold": [9, 10, 1, 9]}
    table["filename_lr"] = [f"records100/00000/{number:05}_lr" for number in table["ecg_id"]]
    pd.DataFrame(table).to_csv(tmp_path / "ptbxl_database.csv", index=False)
    statements = {"diagnostic": [1, 1, 1, None], "diagnostic_class": ["NORM", "MI", "HYP", None]}
    pd.DataFrame(statements, ["NORM", "IMI", "LVH", "SR"]).to_csv(tmp_path / "scp_statements.csv")
    return tmp_path


def test_ptbxl_gives_codes_superclasses_sex_and_patients(ptbxl):
    loaded = load_ecg(ptbxl / "records100")
    assert loaded.labels["patient_id"].tolist() == [7, 8, 7]
    assert to_lists(get_class_masks(loaded.labels)) == {
        "sex": [0, 1, 0],
        "scp_codes=IMI": [0, 1, 0],
        "scp_codes=LVH": [0, 1, 0],
        "scp_codes=NORM": [1, 0, 0],
        "scp_codes=SR": [1, 0, 1],
        "NORM": [1, 0, 0],
        "MI": [0, 1, 0],
        "HYP": [0, 1, 0],
    }
    assert "column 'nurse', column 'device'" in str(loaded.notes)
    named = load_ecg(ptbxl / "records100", labels=ptbxl / "ptbxl_database.csv")
    assert to_lists(named.labels) == to_lists(loaded.labels)


def test_folds_select_recordings(ptbxl, millivolts):
    assert_array_equal(load_ecg(ptbxl, folds=9).data, millivolts[[1, 4]])
    assert load_ecg(ptbxl, folds="10,9").labels["ecg_id"].tolist() == [1, 2, 4]
    with pytest.raises(EcgenError, match="unknown value of strat_fold '3'"):
        load_ecg(ptbxl, folds=[3, 9])
    (ptbxl / "ptbxl_database.csv").unlink()
    with pytest.raises(EcgenError, match="has no fold or split label for folds="):
        load_ecg(ptbxl, folds=9)
