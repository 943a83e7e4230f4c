"""Time and memory from 50 to 20,000 recordings, on simulated sets that nothing was tuned to."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.speed import CORE_WITHOUT_FED
from benchmarks.timing import Timing, time_pytest, time_scores
from pytest_ecgen.data.simulator import simulate

LEADS = {1: [1], 8: [0, 1, 6, 7, 8, 9, 10, 11], 12: list(range(12))}
CHUNK = 500


def write_simulated(path: Path, count: int, fs: int, first_seed: int) -> np.ndarray:
    array = np.lib.format.open_memmap(path, "w+", np.float32, (count, 12, 10 * fs))
    for start in range(0, count, CHUNK):
        array[start : start + CHUNK] = simulate(CHUNK, first_seed + start, fs).data
    array.flush()
    return array


def default_run(directory: Path, real: Path, synth: Path, fs: int) -> Timing:
    sets = (f"--ecgen-real={real}", f"--ecgen-synth={synth}", f"--ecgen-fs={fs}")
    return time_pytest(directory, *sets, "--cache-clear")


def main() -> None:
    print("Hz  leads  recordings  evaluate s  default run s     GB")
    for fs in (100, 500):
        with TemporaryDirectory() as name:
            directory = Path(name)
            whole = directory / "all_real.npy", directory / "all_synth.npy"
            real = write_simulated(whole[0], 20_000 if fs == 500 else 10_000, fs, 0)
            synth = write_simulated(whole[1], 10_000, fs, 10**6)
            files, runs = (directory / "real.npy", directory / "synth.npy"), {}
            for leads, count in ((leads, n) for leads in LEADS for n in (50, 1000, 10_000)):
                for file, array in zip(files, (real, synth), strict=True):
                    np.save(file, array[:count, LEADS[leads]].copy("C"))
                (api,) = json.loads(time_scores("ours", *files, fs, [CORE_WITHOUT_FED]).output)
                run = runs[leads, count] = default_run(directory, *files, fs)
                print(f"{fs}{leads:6}{count:12}{api:12.2f}{run.seconds:15.1f}{run.gigabytes:7.2f}")
            if fs == 500:
                run = default_run(directory, *whole, fs)
                print(
                    f"20,000 against 10,000: {run.seconds:.0f} s, "
                    f"{run.seconds / runs[12, 1000].seconds:.1f} times the 1000-recording run "
                    f"(target 10), {run.gigabytes:.2f} GB (target 2)"
                )
