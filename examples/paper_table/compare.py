"""Score the checkpoints on the command line, and write a table and figures."""

import sys
from pathlib import Path

import numpy as np

from pytest_ecgen import run_gates

METRICS = ["validity", "fed", "coverage", "rmse", "pearson", "qrs_duration"]


def sample_beats(checkpoint_path, count=100):
    """Return (count, leads, samples) in mV. Put your own model here."""
    checkpoint = np.load(checkpoint_path)
    latents = np.random.default_rng(0).normal(size=(count, len(checkpoint["components"])))
    return checkpoint["mean"] + np.tensordot(latents, checkpoint["components"], 1)


synth = {Path(path).stem: sample_beats(path) for path in sys.argv[1:]}
result = run_gates("real.npy", synth, fs=100, metrics=METRICS)
result.write_table("results.csv")
result.write_table("results.tex")
result.write_figures("figures")
