"""A reference file in place of the real set, through the command, pytest and Python."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from pytest_ecgen import EcgenError, EcgMonitor, EcgSet, evaluate, run_gates
from pytest_ecgen.cli import main
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.reference import file
from pytest_ecgen.reference.features import REFERENCE_METRICS

FS, LEADS = 100, ["I", "II", "III"]
SET_OPTIONS = ("--fs=100", "--leads=I,II,III", "--units=mV")


def make_set(count, seed, gain=1.0):
    signals = gain * simulate(count, seed, fs=FS, seconds=4).data[:, :3]
    return EcgSet(signals, FS, LEADS, "mV", labels={"MI": np.arange(count) % 2})


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """The real set, its reference, and a baseline that was recorded on the recordings."""
    directory = tmp_path_factory.mktemp("reference")
    np.save(directory / "real.npy", make_set(200, 1).data)
    (directory / "labels.csv").write_text("MI\n" + "0\n1\n" * 100)
    sets = f"--real={directory / 'real.npy'}", f"--labels={directory / 'labels.csv'}"
    assert main(["reference", *sets, *SET_OPTIONS, "-o", str(directory / "real.ecgen")]) == 0
    metrics = "validity,copies,realism,fed,mmd,dtw,heart_rate,snr"
    thresholds = directory / "thresholds"
    assert run_gates(
        make_set(200, 1), make_set(80, 2, 1.4), metrics=metrics, thresholds=thresholds, update=True
    )
    return directory


def run_reference(directory, synth, **keywords):
    return run_gates(synth=synth, reference=directory / "real.ecgen", **keywords)


def test_healthy_set_passes_and_what_needs_recordings_is_listed(directory):
    result = run_reference(directory, make_set(80, 3), strict=True)
    assert result.passed
    assert {gate.name for gate in result.gates} == set(REFERENCE_METRICS) - {"hr_adherence"}
    assert "needs the real recordings" in result.compared["default"].left_out["copies"]
    assert "PRIVACY IS NOT CHECKED" in repr(result)


@pytest.mark.parametrize("defect", ["hum", "swap_arms", "collapse", "flat", "scale_iii"])
def test_planted_defect_fails(directory, defect):
    metrics = "validity,realism,einthoven"
    assert not run_reference(directory, make_set(150, 3), plant=defect, metrics=metrics)


@pytest.mark.parametrize("key", ["fed", "fd", "psd", "fed[where.MI=1]"])
def test_score_equals_that_on_the_recordings(directory, key):
    synth = make_set(80, 3, 1.3)
    result = run_reference(directory, synth, metrics=key, limits={key: {"max": 1e9}})
    expected = evaluate(make_set(200, 1), synth, [key])[key].score
    assert result.gates[0].score == pytest.approx(expected, rel=1e-4)


def test_baseline_from_the_recordings_gates_and_an_update_keeps_other_entries(directory, tmp_path):
    thresholds = shutil.copytree(directory / "thresholds", tmp_path / "thresholds")
    path, options = thresholds / "baseline.yaml", {"thresholds": thresholds}
    shared = "validity,realism,fed,mmd,heart_rate,snr"
    assert run_reference(directory, make_set(80, 4, 1.4), metrics=shared, **options)
    assert not run_reference(directory, make_set(80, 4, 2.5), metrics=shared, **options)
    before = yaml.safe_load(path.read_text())
    assert run_reference(directory, make_set(80, 4), update=True, force=True, **options)
    after = yaml.safe_load(path.read_text())
    assert (after["real"], after["accepted"]) == (before["real"], before["accepted"])
    for name in ("copies", "dtw"):
        assert after["generators"]["default"][name] == before["generators"]["default"][name]
    assert run_gates(make_set(200, 1), make_set(80, 5), metrics=f"{shared},copies", **options)


def test_baseline_of_another_real_set_fails(directory, tmp_path):
    options = {"metrics": "mmd", "thresholds": tmp_path}
    run_gates(make_set(200, 9), make_set(80, 2), update=True, **options)
    assert (
        "another real set" in run_reference(directory, make_set(80, 2), **options).gates[0].reason
    )


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("copies", "needs the real recordings"),
        ("dtw", "needs the real recordings"),
        ("psd[nperseg=64]", "only with nperseg=None"),
        ("mmd[where.MI=0]", "only the classes: MI=1"),
        ("fed.mean_term", "no floor for it"),
    ],
)
def test_requested_gate_that_the_reference_lacks_fails(directory, key, message):
    (gate,) = run_reference(directory, make_set(80, 3), metrics=key).gates
    assert gate.status == "failed"
    assert message in gate.reason


def test_pytest_gates_and_asserts_with_a_reference_over_the_ini_files_real_set(directory, pytester):
    np.save(pytester.path / "gen.npy", make_set(80, 3).data)
    pytester.makeini("[pytest]\necgen_real = absent.npy\necgen_synth = gen.npy\necgen_fs = 100")
    pytester.makepyfile(
        """
        def test_lead(assert_metric): assert_metric("mmd", lead="II")
        def test_copies(assert_metric): assert_metric("copies")
        """
    )
    options = f"--ecgen-reference={directory / 'real.ecgen'}", "--ecgen-html=report.html"
    result = pytester.runpytest(*options, "--ecgen-metrics=fed")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*copies: cannot measure: needs the real recordings*"])


def test_shorter_set_is_refused_with_the_command_that_fits_it(directory):
    short = EcgSet(make_set(80, 3).data[..., :300], FS, LEADS)
    with pytest.raises(EcgenError, match=r"4 s at 100 Hz.*3 s at 100 Hz.*--synth"):
        run_reference(directory, short)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "does not match its checksum"),
        (lambda data: data.replace(b'recordings\\":200', b'recordings\\":201'), "checksum"),
        (lambda data: data.replace(b'format\\":1', b'format\\":2'), "upgrade pytest-ecgen"),
        (lambda data: data[:5000], "is damaged"),
        (lambda data: data.replace(b"\n", b"\r\n"), "store it as binary"),
        (lambda data: b"", "not a reference file"),
        (lambda data: bytes(file.MAX_BYTES + 1), "over 2,000,000 bytes"),
    ],
)
def test_changed_file_is_refused(directory, tmp_path, change, message):
    (tmp_path / "real.ecgen").write_bytes(change((directory / "real.ecgen").read_bytes()))
    with pytest.raises(EcgenError, match=message):
        run_reference(tmp_path, make_set(80, 3))


def test_file_has_no_array_with_a_row_per_recording_or_sample(directory):
    arrays = file.read_reference(directory / "real.ecgen").arrays
    assert not {100, 200, 400} & {size for array in arrays.values() for size in array.shape}


def test_command_refuses_few_patients_and_other_files(tmp_path, capsys):
    np.save(tmp_path / "few.npy", make_set(99, 1).data)
    (tmp_path / "notes.txt").write_text("mine")
    command = ["reference", f"--real={tmp_path / 'few.npy'}", *SET_OPTIONS, "-o"]
    for name, message in (
        ("new.ecgen", "needs 100 patients"),
        ("notes.txt", "another kind of file"),
        ("few.npy", "would write to the input"),
    ):
        assert main([*command, str(tmp_path / name)]) == 2
        assert message in capsys.readouterr().err


def test_shipped_reference_scores_any_standard_set():
    """The shipped file has format 1, so this also holds every later release to that format."""
    result = run_gates(synth=simulate(60, fs=500, seconds=6), reference="ptbxl", metrics="fed")
    assert result.gates[0].score > result.gates[0].bound > result.gates[0].floor > 0
    assert "Wagner" in repr(result)
    assert Path(file.__file__).with_name("ptbxl.ecgen").stat().st_size < file.MAX_BYTES


def test_monitor_gives_the_same_scores_with_a_reference(directory):
    values = []
    for real in (make_set(200, 1), directory / "real.ecgen"):
        monitor = EcgMonitor(real, fs=FS, leads=LEADS)
        monitor.update(make_set(50, 3, 1.5).data)
        values.append(monitor.compute())
    assert values[1]["fed"] == pytest.approx(values[0]["fed"], rel=1e-6)
    assert values[1] == pytest.approx(values[0], rel=0.15)
