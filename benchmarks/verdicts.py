"""The false-alarm rate of the whole default run, and how many planted defects it detects.

Every draw goes through the runner that pytest uses. Only the per-recording features, which do not
depend on the draw, are computed once for each archive.
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.data import add_limb_leads, get_data_directory, unpack_set
from pytest_ecgen import EcgSet, load_ecg
from pytest_ecgen.features.groups import get_patient_ids
from pytest_ecgen.features.store import FeatureStore, FeatureTable
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.parallel import get_thread_count
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.defects import GROSS_DEFECTS, SUBTLE_DEFECTS
from pytest_ecgen.run.lifecycle import conclude_run
from pytest_ecgen.run.runner import Runner
from pytest_ecgen.settings import DEFAULT_GENERATOR, Settings

PARTS = ("alarms", "small", "large", "defects", "subtle")
REAL_SIZE, SYNTH_SIZE = 500, 250
DRAWS_PER_ACCEPTANCE = 5

type Detections = dict[str, str | None]
"""The first gate that fails for each defect."""


@cache
def load_archive(path: Path, role: str) -> FeatureTable:
    """Return a whole set, whose features every draw shares. Each `role` has its own store."""
    if path.stem == "pulse2pulse":
        ecg_set = EcgSet(add_limb_leads(np.load(path)))
    elif path.stem.startswith("ptbxl"):
        ecg_set = load_ecg(path, fs=100, labels=get_data_directory() / f"{path.stem}_labels.csv")
    else:
        ecg_set = load_ecg(path)
    return FeatureStore(ecg_set).get_table()


def make_candidate(real: FeatureTable, synth: FeatureTable) -> Candidate:
    return Candidate(DEFAULT_GENERATOR, Comparison(real, synth, real))


def draw_candidate(path: Path, sizes: tuple[int, int], seed: list[int]) -> Candidate:
    """Return two samples of one archive that share no patient."""
    real, synth = load_archive(path, "real"), load_archive(path, "synth")
    patient_order = np.random.default_rng(seed).permutation(len(real))[get_patient_ids(real)]
    rows = np.argsort(patient_order, kind="stable")
    return make_candidate(real[rows[: sizes[0]]], synth[rows[::-1][: sizes[1]]])


def iter_failures(settings: Settings, candidate: Candidate) -> Iterator[str]:
    results = Runner(settings).run_suite(candidate)
    return (result.name for result in results if result.status == "failed")


def find_detecting_gate(
    settings: Settings, candidate: Candidate, check_names=("validity", "realism", "tails")
) -> str | None:
    """Most defects fail one of three checks, so the other gates' features wait until needed."""
    checks = replace(settings, metrics=check_names)
    failures = (name for each in (checks, settings) for name in iter_failures(each, candidate))
    return next(failures, None)


def run_healthy(path: Path, sizes: tuple[int, int], seed: int) -> list[str]:
    """Return the gates that fail or warn, which are those that fail in a strict run."""
    return list(iter_failures(Settings(strict=True), draw_candidate(path, sizes, [1, seed])))


def run_defects(
    path: Path, names: list[str], sizes: tuple[int, int], strength: float, seed: int
) -> Detections:
    candidate = draw_candidate(path, sizes, [2, seed])
    return {
        name: find_detecting_gate(Settings(), candidate.plant_defect(name, seed, strength))
        for name in names
    }


def run_after_acceptance(
    real_path: Path, synth_path: Path, size: int, defects: list[str], strict: bool, seed: int
) -> list[list[str]] | Detections:
    """Accept one draw. Then gate others that share no recording with it, or plant `defects`."""
    rng = np.random.default_rng([3, seed, bool(defects)])
    real, synth = load_archive(real_path, "real"), load_archive(synth_path, "synth")
    real = real[rng.permutation(len(real))[: 2 * size]]
    accepted_rows, other_rows = np.split(rng.permutation(len(synth)), [size])
    candidates = [
        make_candidate(real, synth[rng.permutation(other_rows)[:size]])
        for _ in range(DRAWS_PER_ACCEPTANCE)
    ]
    with TemporaryDirectory() as directory:
        settings = Settings(thresholds=Path(directory), strict=strict)
        runner = Runner(replace(settings, update=True))
        list(runner.run_suite(make_candidate(real, synth[accepted_rows])))
        conclude_run(runner.record, runner.settings)
        assert runner.record.update, runner.record.problems
        if not defects:
            return [list(iter_failures(settings, candidate)) for candidate in candidates]
        return {
            name: find_detecting_gate(settings, candidates[0].plant_defect(name, seed))
            for name in defects
        }


@cache
def get_executor() -> ProcessPoolExecutor:
    """Return one single-threaded process per core. They persist, and so do their archives."""
    return ProcessPoolExecutor(get_thread_count(), get_context("spawn"), _use_one_core)


def _use_one_core() -> None:
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"


def map_seeds(function, count: int, *args, **keywords) -> list:
    jobs = [get_executor().submit(function, *args, seed=seed, **keywords) for seed in range(count)]
    return [job.result() for job in jobs]


def print_false_alarms(title: str, runs: list[list[str]]) -> None:
    failed_count = sum(map(bool, runs))
    counts = Counter(gate for run in runs for gate in run).most_common()
    gates = ", ".join(f"{gate} {count}" for gate, count in counts)
    print(f"{title}: {failed_count} of {len(runs)} fail {gates}", flush=True)


def print_detections(title: str, draws: list[Detections]) -> None:
    by_defect = {name: Counter(draw[name] for draw in draws) for name in draws[0]}
    detected_count = sum(gates[None] <= len(draws) / 20 for gates in by_defect.values())
    print(f"{title}: {detected_count} of {len(by_defect)} detected in 95% of the draws")
    for name, gates in by_defect.items():
        first = ", ".join(f"{gate} {count}" for gate, count in gates.most_common() if gate)
        print(f"  {name:16} {len(draws) - gates[None]:2} of {len(draws)}  {first}", flush=True)


def main(parts: tuple[str, ...] = PARTS, draw_count: int = 200) -> None:
    chapman, pulse2pulse = unpack_set("chapman"), unpack_set("pulse2pulse")
    for part, name, sizes, count in (
        ("alarms", "chapman", (REAL_SIZE, SYNTH_SIZE), draw_count // 4),
        ("small", "ptbxl_holdout", (8, 8), 2 * draw_count),
        ("small", "ptbxl_holdout", (50, 50), 2 * draw_count),
        ("alarms", "ptbxl_holdout", (250, 250), draw_count),
        ("large", "ptbxl_holdout", (1000, 1000), draw_count // 2),
        ("large", "ptbxl_holdout", (4000, 4000), draw_count // 10),
    ):
        if part in parts:
            runs = map_seeds(run_healthy, count, unpack_set(name), sizes)
            print_false_alarms(f"{name}, {sizes[0]} / {sizes[1]}", runs)
    if "alarms" in parts:
        count = draw_count // 2 // DRAWS_PER_ACCEPTANCE
        groups = map_seeds(run_after_acceptance, count, chapman, pulse2pulse, SYNTH_SIZE, [], True)
        print_false_alarms("Accepted Pulse2Pulse", [run for group in groups for run in group])
    count, gross, subtle = max(draw_count // 20, 1), list(GROSS_DEFECTS), list(SUBTLE_DEFECTS)
    scalable = [name for name in gross if GROSS_DEFECTS[name].has_strength]
    for part, title, function, *args in (
        ("defects", "In Chapman", run_defects, gross, (REAL_SIZE, SYNTH_SIZE), 1.0),
        ("defects", "At half strength", run_defects, scalable, (REAL_SIZE, SYNTH_SIZE), 0.5),
        ("defects", "In Pulse2Pulse", run_after_acceptance, pulse2pulse, SYNTH_SIZE, gross, False),
        ("subtle", "Subtle, in Chapman", run_defects, subtle, (600, 400), 1.0),
        ("subtle", "Subtle, in Pulse2Pulse", run_after_acceptance, pulse2pulse, 500, subtle, True),
    ):
        if part in parts:
            print_detections(title, map_seeds(function, count, chapman, *args))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--draws", type=int, default=200)
    options = parser.parse_args()
    main(tuple(options.parts), options.draws)
