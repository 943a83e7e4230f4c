import numpy as np
import pandas as pd
import pytest

from pytest_ecgen.data.label_names import find_heart_rate_column, get_class_columns
from pytest_ecgen.data.labels import get_class_masks, select_rows, to_labels
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import use_interface

TABLE = {"ecg_id": [1, 2, 3], "MI": [1, 0, 1], "dx": ["AFIB;RBBB", "SB", ""], "hr": [72.5, 50, 61]}
COMMA_CSV = "ecg_id,MI,dx,hr\n1,1,AFIB;RBBB,72.5\n2,0,SB,50\n3,1,,61\n"
SEMICOLON_CSV = 'ecg_id;MI;dx;hr\n1;1;"AFIB;RBBB";72,5\n2;0;SB;50\n3;1;;61\n'


def to_lists(labels):
    return {name: values.tolist() for name, values in labels.items()}


@pytest.mark.parametrize(
    "text",
    [
        COMMA_CSV,
        SEMICOLON_CSV,
        COMMA_CSV.replace(",", "\t"),
        COMMA_CSV.replace(",", " , "),
        "\ufeff" + COMMA_CSV.replace("\n", "\r\n"),
        COMMA_CSV.replace("\n", ",\n"),
        "Labels, 2024\n\n" + COMMA_CSV.replace("\n", "\n,,,\n"),
        "Labels;;;\n;;;\n" + SEMICOLON_CSV,
        "sep=;\n" + SEMICOLON_CSV,
        pd.DataFrame(TABLE).astype({"MI": bool}).to_csv(),
    ],
)
def test_to_labels_reads_spreadsheet_dialects(text, tmp_path):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    assert to_lists(to_labels(tmp_path / "labels.csv", 3)) == TABLE


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dx\nA;B\nA;C\nB\n", {"dx": ["A;B", "A;C", "B"]}),
        ("dx\nA;B\nC;D\nE;F\n", {"dx": ["A;B", "C;D", "E;F"]}),
        ("hr\n72,5\n60,1\n80,0\n", {"hr": [72.5, 60.1, 80]}),
        ("0\n2\n1\n", {"label": [0, 2, 1]}),
        ("SB\nAF\nSB\n", {"label": ["SB", "AF", "SB"]}),
        ("0,1\n1,1\n0,0\n", {"label_0": [0, 1, 0], "label_1": [1, 1, 0]}),
        (",dx\n0,a\n1,b\n2,a\n", {"dx": ["a", "b", "a"]}),
        ('dx\nA\n""\nB\n', {"dx": ["A", "", "B"]}),
        (
            'id,dx\n1,"164889003,59118001"\n2,7\n3,7\n',
            {"id": [1, 2, 3], "dx": ["164889003,59118001", "7", "7"]},
        ),
    ],
)
def test_to_labels_reads_narrow_and_headerless_tables(text, expected, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    assert to_lists(to_labels(tmp_path / "labels.csv", 3)) == expected


def test_to_labels_accepts_arrays_frames_and_records(tmp_path):
    np.save(tmp_path / "one.npy", ["a", "b", "a"])
    np.save(tmp_path / "many.npy", np.eye(3, 2))
    assert to_lists(to_labels(tmp_path / "one.npy", 3)) == {"label": ["a", "b", "a"]}
    assert to_lists(to_labels(tmp_path / "many.npy", 3)) == {
        "label_0": [1, 0, 0],
        "label_1": [0, 1, 0],
    }
    assert to_lists(to_labels(pd.DataFrame(TABLE), 3)) == TABLE
    assert to_lists(to_labels(pd.DataFrame(TABLE).to_dict("records"), 3)) == TABLE
    assert to_lists(to_labels([["a", "b"], ["a"], []], 3)) == {"label": ["a;b", "a", ""]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (COMMA_CSV + "4,0,SB,50\n", r"4 rows of labels in .*labels\.csv for 3 recordings"),
        (COMMA_CSV.replace("SB,50", "SB"), r"labels\.csv: line 3 has 3 values"),
        (COMMA_CSV.replace("hr", "MI"), "2 columns named 'MI'"),
        ("hr\n" + "60\n" * 10 + "#DIV/0!\n", "column 'hr', row 11: '#DIV/0!' is not a number"),
        ("", "is empty"),
    ],
)
def test_to_labels_rejects_invalid_tables(text, cause, tmp_path):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(EcgenError, match=cause):
        to_labels(tmp_path / "labels.csv", 3)


@use_interface("pytest")
def test_select_rows_matches_all_conditions():
    labels = to_labels(TABLE, 3)
    for value in (1, 1.0, "1", True):
        assert select_rows(labels, {"MI": value}).tolist() == [True, False, True]
    assert select_rows(labels, {"MI": 1, "dx": "RBBB"}).tolist() == [True, False, False]
    assert select_rows(labels, {"dx": ["SB", "AFIB"]}).tolist() == [True, True, False]
    assert not select_rows(labels, {"dx": "AF"}).any()
    assert select_rows(labels, {"mi": 1, "ECG Id": 3}).tolist() == [False, False, True]
    with pytest.raises(EcgenError, match="did you mean 'MI'"):
        select_rows(labels, {"mii": 1})
    with pytest.raises(EcgenError, match="--ecgen-labels"):
        select_rows({}, {"MI": 1})


def test_columns_are_classified_by_name():
    non_classes = ["ecg_id", "PatientID", "filename_hr", "strat_fold", "Heart Rate (bpm)", "age"]
    classes = ["MI", "dx", "sex", "label_0", "class_id", "age_group", "rhythm"]
    assert get_class_columns(non_classes + classes) == classes
    assert find_heart_rate_column(non_classes) == "Heart Rate (bpm)"
    assert [find_heart_rate_column([name]) for name in ("HR", "bpm", "hrv")] == ["HR", "bpm", None]


def test_get_class_masks_returns_mask_per_class():
    labels = to_labels(TABLE | {"qt": [0.41, 0.39, 0.4], "who": ["x", "y", "z"], "k": [2, 2, 5]}, 3)
    assert to_lists(get_class_masks(labels)) == {
        "MI": [True, False, True],
        "dx=AFIB": [True, False, False],
        "dx=RBBB": [True, False, False],
        "dx=SB": [False, True, False],
        "k=2": [True, True, False],
        "k=5": [False, False, True],
    }
    assert list(get_class_masks(labels, ["MI"])) == ["MI"]
