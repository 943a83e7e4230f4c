import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pytest_ecgen.data.leads import STANDARD_LEADS
from pytest_ecgen.data.load import load_ecg
from pytest_ecgen.errors import EcgenError

pytestmark = pytest.mark.filterwarnings("error")
LEADS = list(STANDARD_LEADS)
TIME = np.arange(250) / 250


def to_csv(table, **options):
    return table.to_csv(**{"index": False, "float_format": "%.3f"} | options)


def prepend_time_column(table, name, times=TIME):
    return pd.concat([pd.Series(times, name=name), table], axis=1)


def insert_after_header(text, line):
    return text.replace("\n", f"\n{line}\n", 1)


# Each value is a formatter and the metadata that its output states.
DIALECTS = {
    "bare": (lambda t: to_csv(t, header=False), ""),
    "header": (to_csv, "leads"),
    "tabs": (lambda t: to_csv(t, sep="\t"), "leads"),
    "spaces": (lambda t: to_csv(t, sep=" "), "leads"),
    "padded": (lambda t: to_csv(t).replace(",", " , "), "leads"),
    "decimal commas": (lambda t: to_csv(t, sep=";", decimal=","), "leads"),
    "spaced decimal commas": (lambda t: to_csv(t, sep=" ", decimal=","), "leads"),
    "quoted decimal commas": (lambda t: to_csv(t, decimal=","), "leads"),
    "quoted": (lambda t: to_csv(t, quoting=1), "leads"),
    "windows": (lambda t: "\ufeff" + to_csv(t, lineterminator="\r\n"), "leads"),
    "title": (lambda t: "Export 2024;;;\nRate;250\n\n" + to_csv(t, sep=";"), "leads fs"),
    "title, no header": (lambda t: "ECG" + "," * 11 + "\n" + to_csv(t, header=False), ""),
    "empty rows": (lambda t: insert_after_header(to_csv(t), ",,,\n") + "\n,,,\n", "leads"),
    "trailing delimiter": (lambda t: to_csv(t).replace("\n", ",\n"), "leads"),
    "comment header": (lambda t: "# " + to_csv(t), "leads"),
    "minus signs": (lambda t: to_csv(t).replace("-", "−"), "leads"),
    "index": (lambda t: to_csv(t, index=True), "leads"),
    "bare index": (lambda t: to_csv(t, index=True, header=False), ""),
    "pandas defaults": (lambda t: to_csv(t.set_axis(range(12), axis=1), index=True), ""),
    "numbered columns": (lambda t: to_csv(t.set_axis(range(12), axis=1)), ""),
    "time": (lambda t: to_csv(prepend_time_column(t, "time")), "leads fs"),
    "index and time": (
        lambda t: to_csv(prepend_time_column(t, "Time (ms)", 1000 * TIME), index=True),
        "leads fs",
    ),
    "time last": (lambda t: to_csv(t.assign(time_s=TIME)), "leads fs"),
    "bare time": (lambda t: to_csv(prepend_time_column(t, ""), header=False), "fs"),
    "clock": (
        lambda t: to_csv(prepend_time_column(t, "clock", [f"0:{s:06.3f}" for s in TIME])),
        "leads fs",
    ),
    "units": (lambda t: to_csv((1000 * t).add_prefix("Lead ").add_suffix(" [µV]")), "leads units"),
    "units row": (lambda t: insert_after_header(to_csv(t), ",".join(["'mV'"] * 12)), "leads units"),
    "second header": (lambda t: insert_after_header(to_csv(t), ",".join(["(raw)"] * 12)), "leads"),
    "remarks": (lambda t: to_csv(t.assign(Remarks="checked")), "leads"),
    "full-width digits": (lambda t: to_csv(t).replace("0", "\uff10"), "leads"),
    "wide": (lambda t: to_csv(t.T, header=False), ""),
    "wide, named": (lambda t: to_csv(t.T, header=False, index=True), "leads"),
    "wide, pandas": (lambda t: to_csv(t.T, index=True), "leads"),
    "wide, times": (
        lambda t: to_csv(prepend_time_column(t, "time").T, header=False, index=True),
        "leads fs",
    ),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_loads_identical_samples(dialect, counts, millivolts, tmp_path):
    write, stated = DIALECTS[dialect]
    (tmp_path / "r.csv").write_bytes(
        write(pd.DataFrame(counts[0].T / 1000, columns=LEADS)).encode()
    )
    loaded = load_ecg(tmp_path / "r.csv")
    assert_array_equal(loaded.data, millivolts[:1])
    assert loaded.lead_names == LEADS
    assert loaded.assumed == {"fs", "leads", "units"} - set(stated.split())
    assert loaded.fs == (250 if "fs" in stated else 500)


@pytest.mark.parametrize(
    "write",
    [
        lambda t: to_csv(t, header=False),
        lambda t: to_csv(t, index=True),
        lambda t: to_csv(t, sep=";", decimal=",", header=False),
        lambda t: to_csv(t.add_prefix("t").assign(label=1)),
        lambda t: to_csv(t.rename(index="ecg{}".format), index=True, header=False),
    ],
)
@pytest.mark.parametrize("count", [8, 44])
def test_load_reads_one_recording_per_row(write, count, millivolts, tmp_path):
    rows = millivolts.reshape(-1, 250)[:count]
    (tmp_path / "set.csv").write_text(write(pd.DataFrame(rows)))
    assert_array_equal(load_ecg(tmp_path / "set.csv").data, rows[:, None])


@pytest.mark.parametrize("options", [{}, {"header": False}, {"decimal": ",", "sep": ";"}])
def test_load_reads_single_column(options, millivolts, tmp_path):
    (tmp_path / "r.txt").write_text(to_csv(pd.DataFrame({"II": millivolts[0, 1]}), **options))
    assert_array_equal(load_ecg(tmp_path / "r.txt").data, millivolts[:1, 1:2])


def test_an_empty_cell_is_nan(tmp_path):
    (tmp_path / "r.csv").write_text("I,II\n" + "1,2\n" * 30 + "3,\n" + "1,2\n" * 30)
    assert np.argwhere(np.isnan(load_ecg(tmp_path / "r.csv").data)).tolist() == [[0, 1, 30]]


ROWS = "1,2,3\n" * 40


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{ROWS}\n1,2\n{ROWS * 2}", "line 42 has 2 values, and others have 3"),
        (f"{ROWS}1,2,3,4\n{ROWS * 2}", "line 41 has 4 values"),
        (f"1,2\n{ROWS}", "line 1 has 2 values"),
        (f"{ROWS}1,2", "line 41 has 2 values"),
        (f"{ROWS}1,2\n{ROWS}", "line 41 has 2 values"),
        (f"{ROWS}1,x,3\n{ROWS * 2}", "line 41, column 2: 'x' is not a number"),
        (f"1,x,3\n{ROWS}", "line 1, column 2"),
        (f"I,II\n{ROWS}", "header has 2 names, and its rows 3 values"),
        ("I;II\n" + "12;950\n" * 40 + "12;1,020\n", "thousands separator"),
        ("time,II\n" + "".join(f"{t / 100},1\n" for t in [*range(40), 50]), "line 42: time jumps"),
        (f"#DIV/0!,2,3\n{ROWS}", "line 1, column 1"),
        ("time,II\n,1\n" + "".join(f"{t / 100},1\n" for t in range(40)), "line 2.*time is missing"),
        ("only words\n", "no rows of numbers"),
        ("\n\n", "is empty"),
    ],
)
def test_parse_errors_name_line_and_column(text, message, tmp_path):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(EcgenError, match=rf"r\.csv: .*{message}"):
        load_ecg(tmp_path / "r.csv")
