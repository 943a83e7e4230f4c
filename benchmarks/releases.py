"""Verdicts on trained generators: better and retrained models must pass, and worse ones fail."""

from dataclasses import replace
from functools import cache
from itertools import permutations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.data import get_data_directory, load_set
from pytest_ecgen import EcgSet
from pytest_ecgen.run.candidate import Candidate, CandidateFactory
from pytest_ecgen.run.lifecycle import conclude_run
from pytest_ecgen.run.runner import Runner
from pytest_ecgen.settings import DEFAULT_GENERATOR, Settings

FINISHED = ("seed0", "seed0_redraw", "seed1", "seed2")
DEGRADED = tuple(f"seed0_{x}" for x in ("at10", "at30", "steps3", "temperature", "unconditional"))
GROSS_DEFECTS = ("hum", "swap_v1_v2", "swap_arms")
CLASSES = ("NORM", "MI", "STTC", "CD", "HYP")
_NULL_CACHE: dict = {}
_DIRECTORY = TemporaryDirectory(prefix="ecgen-benchmark-")


def load_labelled(name: str) -> EcgSet:
    labels = pd.read_csv(get_data_directory() / f"{name}_labels.csv")
    return EcgSet(load_set(name), fs=100, labels=labels)


@cache
def get_factory() -> CandidateFactory:
    real = load_labelled("ptbxl_holdout")
    return CandidateFactory(real.take(np.random.default_rng(2).permutation(len(real))[:1000]))


@cache
def get_candidate(name: str) -> Candidate:
    """Return a flow model's samples, such as "seed1"; "seed1+hum" has a defect, and "seed1+MI"
    ignores that class.
    """
    model, _, defect = name.partition("+")
    if defect and defect not in CLASSES:
        return get_candidate(model).plant_defect(defect, seed=0)
    synth = load_labelled(f"flow_{model}")
    if defect:
        is_ignored = synth.labels[defect].astype(bool)[:, None, None]
        signals = np.where(is_ignored, load_set("flow_seed0_unconditional"), synth.data)
        synth = EcgSet(signals, synth.fs, labels=synth.labels)
    candidate = get_factory().make_candidate(DEFAULT_GENERATOR, synth)
    candidate.comparison.null_cache = _NULL_CACHE
    return candidate


@cache
def accept_model(name: str) -> Settings:
    """Return the settings of a baseline that accepts this model."""
    settings = Settings(thresholds=Path(_DIRECTORY.name, name))
    runner = Runner(replace(settings, update=True))
    list(runner.run_suite(get_candidate(name)))
    conclude_run(runner.record, runner.settings)
    assert runner.record.update, runner.record.problems
    return settings


def list_failures(accepted: str, candidate: str) -> list[str]:
    results = Runner(accept_model(accepted)).run_suite(get_candidate(candidate))
    return [result.name for result in results if result.status == "failed"]


def main() -> None:
    with_defects = [f"seed1+{defect}" for defect in GROSS_DEFECTS] + ["seed0_unconditional"]
    for title, pairs, should_pass in (
        ("A better model passes", product(DEGRADED, FINISHED), True),
        ("Another seed or draw passes", permutations(FINISHED, 2), True),
        ("A worse model fails", product(["seed0"], [*DEGRADED, "normal_only"]), False),
        ("A better model with a gross defect fails", product(DEGRADED[:4], with_defects), False),
        ("A model that ignores one class fails", [("seed0", f"seed1+{x}") for x in CLASSES], False),
    ):
        failures = {pair: list_failures(*pair) for pair in pairs}
        wrong = {pair: gates for pair, gates in failures.items() if bool(gates) == should_pass}
        print(f"{title}: {len(failures) - len(wrong)} of {len(failures)} {wrong or ''}", flush=True)
