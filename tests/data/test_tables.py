"""Each column and header row of a table is used for what it states, or listed as left out."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.errors import EcgenError

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
ECG, OTHER = RANDOM.normal(size=(2, 300)).round(3)
BEATS, CLASSES = RANDOM.normal(size=(30, 140)).round(3), np.arange(30) % 5 + 1
TIME = np.arange(300) / 250


@pytest.fixture
def load(tmp_path):
    def load(content, header=True, encoding="utf-8", **options):
        if not isinstance(content, str):
            content = pd.DataFrame(content).to_csv(index=False, header=header)
        (tmp_path / "set.csv").write_bytes(content.encode(encoding))
        return load_ecg(tmp_path / "set.csv", **options)

    return load


def to_lists(labels):
    return {name: values.tolist() for name, values in labels.items()}


@pytest.mark.parametrize("name", ["ECG", "ecg", "EKG", "ECG1", "ECG_Raw", "-aVR", "voltage"])
@pytest.mark.parametrize("other", ["RSP", "Resp (mV)", "EEG C3", "A1", "ECG_Rate", "SpO2"])
def test_ecg_column_is_read_and_other_channel_is_listed(load, name, other):
    loaded = load({other: OTHER, name: ECG})
    assert (loaded.lead_names, loaded.notes) == ([name], (f"left out: column {other!r}",))
    assert_allclose(loaded.data[0, 0], ECG, atol=1e-6)


def test_first_row_of_0_and_1_is_a_sample(load):
    assert load({"ECG": [0, *ECG], "RSP": [1, *OTHER]}).shape == (1, 1, 301)
    assert load({"a": [0, *ECG], "b": [1, *OTHER]}, header=False).shape == (1, 2, 301)


def test_saved_series_gives_one_lead(load):
    assert_allclose(load(pd.Series(ECG).to_csv()).data, [[ECG]], atol=1e-6)


def test_all_zero_ecg_column_is_the_signal(load):
    assert not load({"ECG": np.zeros(300, int), "RSP": OTHER}).data.any()


@pytest.mark.parametrize("name", ["ecg [uV]", "ECG (µV)", "II_uV", "II/μV", "II in microvolts"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_unit_in_heading_is_applied_in_each_encoding(load, name, encoding):
    name = name.replace("μ", "µ") if encoding == "cp1252" else name
    assert_allclose(load({name: 1000 * ECG}, encoding=encoding).data[0, 0], ECG, atol=1e-6)


def test_signal_columns_choose_any_channel(load):
    table = {"RSP": OTHER, "EEG": ECG}
    with pytest.raises(EcgenError, match=r"no ECG channel among RSP, EEG.*signal_columns="):
        load(table)
    for reference in ("eeg", 2, "last", ["EEG"]):
        assert_allclose(load(table, signal_columns=reference).data[0, 0], ECG, atol=1e-6)
    with pytest.raises(EcgenError, match="no column 'V9' for signal_columns="):
        load(table, signal_columns="V9")


def test_r_column_numbers_are_not_chest_leads(load):
    table = pd.DataFrame(BEATS.T[:, :12], columns=[f"V{n}" for n in range(1, 13)])
    loaded = load(table)
    assert (loaded.lead_names, "leads" in loaded.assumed) == (list(STANDARD_LEADS), True)
    assert load(table.iloc[:, :6]).lead_names == list(table.columns[:6])


@pytest.mark.parametrize("header", [None, "{}", "V{}", "X{}", "sample_{}"])
@pytest.mark.parametrize("first_number", [0, 1])
@pytest.mark.parametrize("position", [0, 140])
def test_class_beside_samples_is_the_label(load, header, first_number, position):
    names = [(header or "").format(number + first_number) for number in range(141)]
    table = pd.DataFrame(np.insert(BEATS, position, CLASSES, axis=1), columns=names)
    loaded = load(table, header=bool(header))
    assert_allclose(loaded.data[:, 0], BEATS, atol=1e-6)
    assert to_lists(loaded.labels) == {"label": CLASSES.tolist()}
    assert "read as a label" in loaded.notes[0]


@pytest.mark.parametrize("name", ["class", "Type", "y"])
@pytest.mark.parametrize("classes", [CLASSES, np.array(list("NSVFQ"))[CLASSES - 1]])
def test_named_class_is_the_label_in_any_position(load, name, classes):
    table = pd.DataFrame(BEATS).add_prefix("V")
    table.insert(70, name, classes)
    loaded = load(table)
    assert_allclose(loaded.data[:, 0], BEATS, atol=1e-6)
    assert to_lists(loaded.labels) == {name: classes.tolist()}


@pytest.mark.parametrize("row_count", [1, 12, 30])
def test_beat_table_without_class_keeps_every_sample(load, row_count):
    padded = np.pad(BEATS[:row_count], ((0, 0), (0, 47)))
    for beats in (BEATS[:row_count], padded, np.rint(1000 * padded)):
        loaded = load(beats, header=False)
        assert (loaded.data.size, loaded.labels) == (beats.size, {})


def test_class_is_found_beside_integer_and_padded_samples(load):
    padded = np.pad(BEATS, ((0, 0), (0, 47)))
    for beats, classes in (
        (np.rint(200 * BEATS), CLASSES),
        (padded, CLASSES),
        (padded, 0 * CLASSES),
    ):
        loaded = load(np.column_stack([beats, classes]), header=False)
        assert (loaded.shape[2], to_lists(loaded.labels)) == (
            beats.shape[1],
            {"label": list(classes)},
        )


def test_constant_first_column_needs_label_columns(load):
    table = np.column_stack([np.ones(30), BEATS])
    with pytest.raises(EcgenError, match=r"column 1 may hold a class or a sample.*'first'.*'none'"):
        load(table, header=False)
    assert load(table, header=False, label_columns="none").shape == (30, 1, 141)
    assert to_lists(load(table, header=False, label_columns="first").labels) == {"label": [1] * 30}
    assert load(table, header=False, signal_columns="2..last").shape == (30, 1, 140)


def test_samples_are_ordered_by_their_column_numbers(load):
    table = pd.DataFrame(BEATS).add_prefix("t").sort_index(axis=1)
    assert_allclose(load(table).data[:, 0], BEATS, atol=1e-6)


def test_unparsable_first_rows_are_not_taken_for_a_title(load):
    with pytest.raises(EcgenError, match=r"line 1, column 1: '\(0\.5\)' is not a number"):
        load("(0.5),(0.2)\n" * 2 + "0.1,0.2\n" * 50)


def test_numbered_columns_of_each_lead_form_leads(load):
    leads = [pd.DataFrame(sign * BEATS).add_prefix(f"{x}_") for sign, x in ((1, "I"), (-1, "V1"))]
    loaded = load(pd.concat(leads, axis=1))
    assert loaded.lead_names == ["I", "V1"]
    assert_allclose(loaded.data, np.stack([BEATS, -BEATS], axis=1), atol=1e-6)


def make_long_table(id_name="ecg_id", ids=(7, 3, 5)):
    columns = {id_name: np.repeat(ids, 100), "time": np.tile(TIME[:100], 3)}
    return pd.DataFrame(columns | {"I": ECG, "II": OTHER, "dx": np.repeat(list("aba"), 100)})


LONG_LAYOUTS = {
    "by recording": lambda table: table,
    "by time": lambda table: table.sort_values("time", kind="stable"),
    "with a counter": lambda table: table.assign(sample=np.tile(range(100), 3)),
    "a value per row": lambda table: table.melt(["ecg_id", "time", "dx"], var_name="lead"),
    "a lead per row": lambda table: (
        table.melt(["ecg_id", "time", "dx"], var_name="lead")
        .pivot_table("value", ["ecg_id", "dx", "lead"], "time", sort=False)
        .reset_index()
    ),
}


@pytest.mark.parametrize("layout", LONG_LAYOUTS)
def test_repeating_id_separates_recordings(load, layout):
    loaded = load(LONG_LAYOUTS[layout](make_long_table()))
    assert_allclose(
        loaded.data, np.stack([ECG, OTHER]).reshape(2, 3, 100).swapaxes(0, 1), atol=1e-6
    )
    assert (loaded.fs, loaded.lead_names) == (250, ["I", "II"])
    assert to_lists(loaded.labels) == {"ecg_id": [7, 3, 5], "dx": list("aba")}


def test_long_table_keeps_long_ids_apart_and_notes_truncation(load):
    ids = [2**60, 2**60 + 1, 2**60 + 2]
    loaded = load(make_long_table(ids=ids).iloc[:-10])
    assert (loaded.shape, loaded.labels["ecg_id"].tolist()) == ((3, 2, 90), list(map(str, ids)))
    assert "truncated to the first 90" in loaded.notes[0]


def test_unrecognized_repeating_column_needs_id_column(load):
    assert load("Export,,,,\n" + make_long_table(ids=list("xyz")).to_csv(index=False)).shape[0] == 3
    table = make_long_table("case").drop(columns="time")
    with pytest.raises(EcgenError, match="'case' may separate 3 recordings; pass id_column='case'"):
        load(table)
    assert load(table, id_column="case").shape == (3, 2, 100)
    whole = load(table, id_column="none")
    assert (whole.shape, whole.notes) == ((1, 2, 300), ("left out: column 'case', column 'dx'",))


def test_time_column_beside_many_columns_needs_signal_columns(load):
    table = pd.DataFrame(BEATS.T).assign(time=TIME[:140])
    with pytest.raises(EcgenError, match=r"time may run down.*signal_columns="):
        load(table)
    assert load(table, signal_columns="0..29").shape == (1, 30, 140)


START = pd.Timestamp("2024-03-01 23:59:59.5")
TIME_COLUMNS = {
    "t": TIME,
    "Time [s]": TIME,
    "time_in_ms": 1000 * TIME,
    "time (min)": TIME / 60,
    "TimeMs": 1000 * TIME,
    "time": 1000 * TIME,
    "Zeit (µs)": 1e6 * TIME,
    "seconds": TIME.round(2),
    "timestamp": 1_700_000_000_000_000_000 + 4_000_000 * np.arange(300),
    "time_s": [f"{time:.3f} s" for time in TIME],
    "Elapsed time": [f"'0:{time:06.3f}'" for time in TIME],
    "recorded": START + pd.to_timedelta(TIME, "s"),
}


@pytest.mark.parametrize("name", TIME_COLUMNS)
def test_time_column_gives_rate(load, name):
    loaded = load({name: TIME_COLUMNS[name], "ECG": ECG})
    assert (loaded.shape, loaded.fs, "fs" in loaded.assumed) == ((1, 1, 300), 250, False)


def test_counter_named_time_gives_no_rate(load):
    loaded = load({"time": range(300), "ECG": ECG})
    assert ("fs" in loaded.assumed, loaded.notes) == (True, ("left out: column 'time'",))


@pytest.mark.parametrize(
    ("preamble", "decimal"),
    [
        ('Name,A B\nDevice,"Watch6,2"\nSample Rate,512 hertz\n\n\nLead,Lead I\nUnit,µV\n\n', "."),
        ("Name,A B\nMessrate,512,000 Hertz\n\nAbleitung,Ableitung I\nEinheit,µV\n\n", ","),
        ('# {"Name": "A B", "sampling rate": 512, "unit": "uV"}\nI\n', "."),
        ("# Name: A B\n# fs=512 units=uV\nI\n", "."),
        ("Name;A B\nLow-pass filter;150 Hz\nSampling frequency (Hz);512\nI (uV)\n", ","),
        ("Name: A B\nSample interval: 1.953125 ms\nLead: I\nUnits: microvolts\n", "."),
    ],
)
def test_rows_above_samples_give_rate_lead_and_unit(load, preamble, decimal):
    samples = "\n".join(f"{value:.3f}".replace(".", decimal) for value in 100.1 * ECG)
    loaded = load(preamble + samples)
    assert (loaded.fs, loaded.lead_names, loaded.assumed) == (512, ["I"], set())
    assert_allclose(loaded.data[0, 0], 0.1001 * ECG, atol=1e-6)
    assert loaded.notes[0].startswith("left out: line 1 (Name)")
    assert "A B" not in str(loaded.notes)


def test_contradicting_rates_are_an_error(load):
    with pytest.raises(EcgenError, match=r"states fs twice, as 500\.0 and 250\.0"):
        load("fs: 500\n" + pd.DataFrame({"time": TIME, "I": ECG}).to_csv(index=False))


def test_constant_columns_give_rate_and_unit(load):
    loaded = load({"II": 1000 * ECG, "sampling_rate": 360, "unit": "uV"})
    assert (loaded.fs, loaded.notes) == (360, ("uV converted to mV",))


def test_text_directory_keeps_each_files_samples_and_labels(tmp_path):
    for row in range(40):
        table = pd.DataFrame({"II": ECG + row, "label": row % 2})
        table.to_csv(tmp_path / f"r{row}.csv", index=False)
    (tmp_path / "README.txt").write_text("not a signal")
    loaded = load_ecg(tmp_path)
    assert_allclose(loaded.data[:, 0], ECG + np.arange(40)[:, None], atol=1e-5)
    assert_array_equal(loaded.labels["label"], np.arange(40) % 2)
    assert loaded.notes == ("left out: file README.txt",)
