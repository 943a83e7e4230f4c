"""A small network that turns the residuals of a match into the log odds that it is a copy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.beat_codes import read_weights

WEIGHTS_PATH = Path(__file__).with_suffix(".safetensors")


def run_scorer(inputs: Any, weights: Mapping[str, Any], library: Any = np) -> Any:
    """Map (matches, windows, leads, segments, inputs) to (matches, 2) with NumPy or torch.

    The first odds are against another patient's recording, the second against any other one.
    """

    def apply_layer(name: str, values: Any) -> Any:
        products = values.reshape(-1, values.shape[-1]) @ weights[name]
        return (products.reshape(*values.shape[:-1], -1) + weights[f"{name}_bias"]).clip(0)

    segments = apply_layer("segment", apply_layer("input", inputs))
    leads = apply_layer("lead", segments.reshape(*segments.shape[:3], -1))
    # The sum grows with the evidence of more leads, up to the eight of a standard ECG.
    pooled = [leads.sum(2) / max(leads.shape[2], 8), leads.mean(2), library.amax(leads, 2)]
    windows = apply_layer("window", library.concatenate(pooled, -1))
    pooled = [windows.mean(1), library.amax(windows, 1)]
    return apply_layer("match", library.concatenate(pooled, -1)) @ weights["output"]


def score_matches(inputs: Array) -> Array:
    return run_scorer(inputs, read_weights(WEIGHTS_PATH))
