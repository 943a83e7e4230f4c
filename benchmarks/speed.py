"""Each interface beside ecgen-eval 0.5.0, a black box, on 1000 against 1000 recordings."""

import compileall
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import pytest_ecgen
from benchmarks.data import add_limb_leads, load_set, unpack_set
from benchmarks.timing import time_process, time_pytest, time_scores
from pytest_ecgen import EcgMonitor
from pytest_ecgen.metrics import CORE_METRICS, frechet_distance

CORE_WITHOUT_FED = [key for key in CORE_METRICS if key != "fed"]
USABLE_IN_PEER = [key for key in CORE_WITHOUT_FED if key != "prd"]  # its prd needs 60 GB
ONE_TEST = "def test_mmd(assert_metric):\n    assert_metric('mmd', below=1)\n"
COMMAND = "import sys, pytest_ecgen.cli; sys.exit(pytest_ecgen.cli.main())"
RUN_GATES = "import sys, pytest_ecgen; pytest_ecgen.run_gates(*sys.argv[1:])"
REPEATS = 5


def print_row(work: str, seconds: float, peer: float, target: float, suffix: str = "") -> None:
    verdict = "met" if peer / seconds >= target else "MISSED"
    print(
        f"{work:34}{seconds:7.2f} s {peer / seconds:7.1f}x  target {target:g}x {verdict} {suffix}"
    )


class Row(NamedTuple):
    work: str
    target: float
    measure_seconds: Callable[[], float]


def list_rows(directory: Path, real: Path, synth: Path) -> list[Row]:
    """Record the baseline and the reference that some rows need, and return all rows."""
    sets, accepted = (f"--ecgen-real={real}", f"--ecgen-synth={synth}"), directory / "accepted"
    accepted.mkdir()
    time_pytest(accepted, *sets, "--ecgen-update", exit_codes=(0,))
    time_process("-c", COMMAND, "reference", f"--real={real}", "-o", "real.ecgen", cwd=accepted)
    (accepted / "test_one.py").write_text(ONE_TEST)
    gains = iter(np.linspace(1.001, 1.002, REPEATS, dtype=np.float32))

    def time_evaluate() -> float:
        return json.loads(time_scores("ours", real, synth, 500, [CORE_WITHOUT_FED]).output)[0]

    def time_warm() -> float:
        np.save(accepted / "new.npy", np.load(synth) * next(gains))
        options = sets[0], "--ecgen-synth=new.npy", "--ignore=test_one.py"
        return time_pytest(accepted, *options, exit_codes=(0,)).seconds

    def time_cold(cwd: Path, exit_code: int, *options: str) -> Callable[[], float]:
        options += ("--cache-clear", "-o", "cache_dir=cold", "--ignore=accepted")
        return lambda: time_pytest(cwd, *options, exit_codes=(exit_code,)).seconds

    def time_python(exit_code: int, *args: object) -> Callable[[], float]:
        return lambda: time_process("-c", *args, cwd=directory, exit_codes=(exit_code,)).seconds

    command = COMMAND, "run", f"--real={real}", f"--synth={synth}"
    reference = "--ecgen-reference=real.ecgen", sets[1], "--ignore=test_one.py"
    return [
        Row("evaluate, fifteen metrics", 60, time_evaluate),
        Row("default run, cold", 12, time_cold(directory, 1, *sets)),
        Row("ecgen-gate run", 12, time_python(1, *command)),
        Row("run_gates, as a process", 12, time_python(0, RUN_GATES, real, synth)),
        Row("with a baseline and a warm cache", 22, time_warm),
        Row("with a baseline and a reference", 30, time_cold(accepted, 0, *reference)),
        Row("one assert_metric('mmd') test", 50, time_cold(accepted, 0, *sets, "test_one.py")),
        Row("--ecgen-demo", 20, time_cold(directory, 0, "--ecgen-demo")),
        Row("EcgMonitor, 256 at 100 Hz", 300, time_monitor),
    ]


def benchmark_rows(directory: Path, real: Path, synth: Path) -> None:
    """Alternate between the peer and the rows, since a shared machine's speed drifts."""
    rows, peer, rounds = list_rows(directory, real, synth), {}, []
    pending = [*USABLE_IN_PEER]
    slots = np.linspace(0, REPEATS * len(rows), len(pending), endpoint=False).astype(int).tolist()
    for slot, row in enumerate(REPEATS * rows):
        if slot in slots:
            key = pending.pop()
            output = time_scores("peer", real, synth, 500, [[key]]).output
            peer[key] = json.loads(output.splitlines()[-1])[0]
        rounds.append(row.measure_seconds())
    print(f"P, the peer's time for its 14 usable metrics: {sum(peer.values()):.1f} s")
    for row, seconds in zip(rows, np.reshape(rounds, (REPEATS, -1)).T, strict=True):
        spread = f"({seconds.min():.2f} to {seconds.max():.2f} s)"
        print_row(row.work, np.median(seconds), sum(peer.values()), row.target, spread)
    alone = time_scores("ours", real, synth, 500, [[key] for key in peer])
    for key, seconds in zip(peer, json.loads(alone.output), strict=True):
        target = 1.7 if key == "dtw" else 3
        print_row(f"  {key} (peer {peer[key]:.1f} s)", seconds, peer[key], target)


def benchmark_html(directory: Path, real: Path, synth: Path) -> None:
    options = f"--ecgen-real={real}", f"--ecgen-synth={synth}", "--cache-clear", "--ignore=accepted"
    plain, html = (
        time_pytest(directory, *options, *extra).seconds
        for extra in ([], ["--ecgen-html=report.html"])
    )
    size = (directory / "report.html").stat().st_size / 1e6
    print(f"--ecgen-html adds {html - plain:.1f} s and writes {size:.2f} MB; target 5 s and 5 MB")


def time_monitor() -> float:
    monitor, batches = EcgMonitor(load_set("ptbxl_holdout")[:1000], fs=100), load_set("ptbxl_train")
    for start in (0, 256):  # the first call measures the real set
        monitor.reset()
        start_time = time.perf_counter()
        monitor.update(batches[start : start + 256])
        monitor.compute()
    return time.perf_counter() - start_time


def benchmark_unused_plugin(directory: Path) -> None:
    (directory / "test_other.py").write_text("def test_other():\n    pass\n")
    clock = (
        "import pytest, sys, time; start = time.perf_counter(); pytest.main(sys.argv[1:]); "
        "print(time.perf_counter() - start)"
    )

    def seconds(*plugin: str) -> float:
        run = time_process(
            "-c", clock, "--disable-plugin-autoload", *plugin, "test_other.py", cwd=directory
        )
        return float(run.output.split()[-1])

    added = statistics.median(seconds("-p", "ecgen") - seconds() for _ in range(21))
    print(f"the unused plugin adds {1000 * added:.0f} ms; target 20 ms")


def benchmark_frechet() -> None:
    for count in (100, 250, 500):
        x, y = np.random.default_rng(0).normal(size=(2, count, 1024))
        start = time.perf_counter()
        for _ in range(10):
            frechet_distance(x, y)
        print(f"Fréchet, {count} × 1024 a side: {100 * (time.perf_counter() - start):.0f} ms")


def main() -> None:
    # An installed package has bytecode, which a checkout may lack.
    compileall.compile_dir(Path(pytest_ecgen.__file__).parent, quiet=1)
    with TemporaryDirectory() as name:
        directory, real = Path(name), unpack_set("chapman")
        synth = directory / "generated.npy"
        np.save(synth, add_limb_leads(np.load(unpack_set("pulse2pulse"))))
        benchmark_rows(directory, real, synth)
        benchmark_html(directory, real, synth)
        benchmark_unused_plugin(directory)
    benchmark_frechet()
