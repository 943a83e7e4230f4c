"""PTB-XL at 100 Hz with its labels, as both scripts read it."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pytest_ecgen.arrays import Array

SUPERCLASSES = ["NORM", "MI", "STTC", "CD", "HYP"]
RHYTHMS = ["SR", "AFIB", "SARRH", "STACH", "SBRAD"]
TRAINING_FOLDS = range(1, 9)
TEST_FOLDS = range(9, 11)


@dataclass(frozen=True)
class Recordings:
    signals: Array
    superclasses: Array
    rhythms: Array


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("array", type=Path, help=".npy, (recordings, 12, 1000), 100 Hz, mV")
    columns = ", ".join(["strat_fold", *SUPERCLASSES, "rhythm"])
    parser.add_argument("labels", type=Path, help=f".csv with a row per recording: {columns}")
    return parser


def read_folds(array: Path, labels: Path, folds: range | list[int]) -> Recordings:
    table = pd.read_csv(labels)
    signals = np.load(array, mmap_mode="r")
    if signals.shape != (len(table), 12, 1000):
        raise SystemExit(f"{array} has shape {signals.shape}, not ({len(table)}, 12, 1000)")
    is_selected = table["strat_fold"].isin(folds).to_numpy()
    rhythms = table["rhythm"].str.get_dummies(";").reindex(columns=RHYTHMS, fill_value=0)
    columns = (signals, table[SUPERCLASSES].to_numpy(), rhythms.to_numpy())
    return Recordings(*(values[is_selected].astype(np.float32) for values in columns))
