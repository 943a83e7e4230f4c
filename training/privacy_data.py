"""The PTB-XL recordings that the two privacy encoders are trained on."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from pytest_ecgen.arrays import Array

FS = 100
TRAINING_FOLDS = (4, 5, 6)
"""The benchmarks measure on folds 1, 2, 3 and 9, which hold other patients."""


def make_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    shape = "(recordings, 8, 1000): leads I, II and V1 to V6 at 100 Hz, in mV"
    parser.add_argument("array", type=Path, help=f".npy, {shape}")
    parser.add_argument("labels", type=Path, help=".csv with strat_fold and patient_id")
    return parser


def read_recordings(array: Path, labels: Path) -> tuple[Array, Array]:
    """Return the signals and the patient ids of `TRAINING_FOLDS`."""
    table, signals = pd.read_csv(labels), np.load(array, mmap_mode="r")
    if signals.shape != (len(table), 8, 1000):
        raise SystemExit(f"{array} has shape {signals.shape}, not ({len(table)}, 8, 1000)")
    is_selected = table["strat_fold"].isin(TRAINING_FOLDS).to_numpy()
    return signals[is_selected].astype(np.float32), table["patient_id"].to_numpy()[is_selected]
