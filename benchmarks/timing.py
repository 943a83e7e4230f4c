"""Timing a fresh process, and the scores that it computes."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

import numpy as np
import psutil


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    """Peak memory beyond mapped files, with that of worker processes."""
    output: str


def time_process(
    *args: object, cwd: Path | None = None, exit_codes: tuple[int, ...] = (0,)
) -> Timing:
    """Run Python with these arguments, which must end with one of the exit `exit_codes`."""
    with TemporaryFile("w+") as output:
        start, peak, children = time.perf_counter(), 0, []
        process = psutil.Popen([sys.executable, *map(str, args)], cwd=cwd, stdout=output)
        for step in count():
            if process.poll() is not None:
                break
            with suppress(psutil.Error):
                # Listing children scans every process, which would slow the timed one.
                children = children if step % 50 else process.children()
                infos = [each.memory_info() for each in (process, *children)]
                peak = max(peak, sum(x.rss - getattr(x, "shared", 0) for x in infos))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                process.wait(0.02)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if process.returncode not in exit_codes:
        sys.exit(f"{args} ended with {process.returncode}:\n{text[-3000:]}")
    return Timing(seconds, peak / 1e9, text)


def time_pytest(directory: Path, *args: object, exit_codes: tuple[int, ...] = (0, 1)) -> Timing:
    """pytest with this plugin alone, since the others that are installed would be timed too."""
    plugins = ("--disable-plugin-autoload", "-p", "ecgen")
    return time_process("-m", "pytest", *plugins, *args, cwd=directory, exit_codes=exit_codes)


def time_scores(
    implementation: str, real: Path, synth: Path, fs: int, groups: list[list[str]]
) -> Timing:
    """The output is a JSON list with the seconds for each group of metrics."""
    return time_process(
        "-m", "benchmarks.timing", implementation, real, synth, fs, json.dumps(groups)
    )


def _score(
    implementation: str, real: np.ndarray, synth: np.ndarray, fs: int, keys: list[str]
) -> None:
    if implementation == "peer":
        from ecgen_eval import AVAILABLE_METRICS

        for key in keys:
            AVAILABLE_METRICS[key]().compute(real, synth)
    else:
        from pytest_ecgen import evaluate

        results = evaluate(real, synth, keys, fs=fs)
        assert all(np.isfinite(result.score) for result in results.values())


def _main(implementation: str, real_file: str, synth_file: str, fs: str, groups: str) -> None:
    real, synth = (np.load(file, mmap_mode="r") for file in (real_file, synth_file))
    if implementation == "peer":
        real, synth = np.array(real), np.array(synth)
    seconds = []
    for keys in json.loads(groups):
        _score(
            implementation, real[:10], synth[:10], int(fs), keys
        )  # neither side pays for its imports
        start = time.perf_counter()
        _score(implementation, real, synth, int(fs), keys)
        seconds.append(time.perf_counter() - start)
    print(json.dumps(seconds))


if __name__ == "__main__":
    _main(*sys.argv[1:])
