"""HuBERT-ECG base: a transformer on 5 s of the twelve leads, concatenated at 100 Hz."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.encoders.published import (
    EPSILON,
    FS,
    WEIGHT_NORM_NAMES,
    PublishedEncoder,
    get_resampled_length,
    rename_tensors,
    split_segments,
)

SECONDS = 5
BAND_HZ = (0.05, 47)
_UNUSED = ("masked_spec_embed", "final_proj.", "label_embedding.")


class HubertEcg(PublishedEncoder):
    """Its published weights are for non-commercial use only (CC BY-NC 4.0)."""

    name = "hubert_ecg"
    repository = "Edoardo-Coppola/hubert-ecg-base"
    revision = "8ffa1ad3593366ca45f5351d75317d4ff8f14465"
    filename = "model.safetensors"
    min_seconds = SECONDS

    def refuses(self, leads: Sequence[str], fs: float, samples: int) -> str | None:
        if fs <= 2 * BAND_HZ[1]:
            return f"{self.name}'s filter needs a rate above {2 * BAND_HZ[1]} Hz, not {fs:g} Hz"
        return super().refuses(leads, fs, samples)

    def read_tensors(self) -> dict[str, Any]:
        from safetensors.torch import load_file

        return rename_tensors(load_file(self.file), _UNUSED, WEIGHT_NORM_NAMES)

    def make_network(self) -> Any:
        from pytest_ecgen.encoders.transformer_network import Network

        return Network(
            lead_count=1, channels=512, kernels=(10, 3, 3, 2, 2), strides=(4, 2, 2, 2, 2)
        )

    def make_segments(self, signals: Array, fs: float) -> Array:
        from scipy.signal import decimate, filtfilt, firwin, resample

        taps = firwin(int(0.3 * fs) | 1, BAND_HZ, pass_zero=False, fs=fs)
        signals = filtfilt(taps, 1, signals)
        if fs != FS:
            signals = resample(signals, get_resampled_length(signals.shape[-1], fs), axis=-1)
        signals = signals - signals.min(axis=-1, keepdims=True)
        signals = 2 * signals / (np.max(signals, axis=-1, keepdims=True) + EPSILON) - 1
        # The authors decimate the concatenated leads, so the filter crosses lead boundaries.
        return decimate(split_segments(signals, SECONDS).reshape(-1, 1, 12 * SECONDS * FS), 5)
