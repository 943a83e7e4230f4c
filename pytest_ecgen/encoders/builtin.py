"""The default backbone: a small CNN whose weights ship in the package.

The network receives each recording at unit amplitude, and the logarithm of that amplitude is the
embedding's last value. A change of unit therefore moves all embeddings by the same step: distances
between two sets in one unit do not depend on the unit, and a wrong gain in one is detected.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.leads import CHEST_LEADS, STANDARD_LEADS
from pytest_ecgen.encoders.checkpoint import CheckpointEncoder
from pytest_ecgen.encoders.inputs import check_duration, to_standard_leads
from pytest_ecgen.features.block import Block, Feature, compute_rms, rectify, safe_divide
from pytest_ecgen.features.dct_resampling import downsample_block, resample_by_dct
from pytest_ecgen.features.single_beat import MIN_BEAT_S
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.precision import disable_reduced_precision

FS = 100
LAYERS = ((12, 32, 7), (32, 48, 5), (48, 64, 5), (64, 64, 5), (64, 96, 5), (96, 96, 5))
"""Each convolution's input channels, output channels and kernel size; stride 2, edge padding."""
POOLED_SIZE = 2 * sum(outputs for _, outputs, _ in LAYERS)
SHAPE_SIZE = 63
TYPICAL_MV = 0.175
TYPICAL_NORM = 2.0
GAIN_WEIGHT = 2.0
NONSTANDARD_LEAD_SLOTS = ("II", *CHEST_LEADS, "I", "III", "aVR", "aVL", "aVF")
_ROWS_PER_CHUNK = 8
_WINDOW_SAMPLES = 60 * FS
"""A longer recording passes through the network in windows, which bounds the memory."""


class Builtin(CheckpointEncoder):
    """Accepts any leads at any rate. On the CPU it needs only NumPy, not torch."""

    name = "builtin"
    filename = "builtin.safetensors"

    def refuses(self, leads: Sequence[str], fs: float, samples: int) -> str | None:
        return check_duration(self.name, MIN_BEAT_S, fs, samples)

    @property
    def _shares_pass(self) -> bool:
        """With the packaged weights on the CPU, it runs in the threads of the other features."""
        return type(self) is Builtin and self.device == "cpu" and self.weights is None

    @property
    def feature(self) -> Feature:
        return replace(super().feature, manages_threads=not self._shares_pass)

    def get_default_file(self) -> Path:
        return Path(__file__).with_name(self.filename)

    def read_tensors(self) -> dict[str, Any]:
        tensors = safetensors.numpy.load(self.file.read_bytes())
        return {key: tensor.astype(np.float32) for key, tensor in tensors.items()}

    def build_network(self, tensors: dict[str, Any]) -> Any:
        shapes = {"projection.weight": (POOLED_SIZE, SHAPE_SIZE), "projection.bias": (SHAPE_SIZE,)}
        for layer, (inputs, outputs, kernel) in enumerate(LAYERS):
            shapes[f"conv{layer}.weight"] = (kernel * inputs, outputs)
            shapes[f"conv{layer}.bias"] = (outputs,)
        self.require_shapes(tensors, shapes)
        return {key: self._to_device(tensor) for key, tensor in tensors.items()}

    def embed(self, batch: Array, fs: float, leads: tuple[str, ...]) -> Array:
        embed_chunk = partial(self._embed_chunk, self.network, fs, leads)
        if self.device != "cpu":
            with disable_reduced_precision():
                return embed_chunk(batch)
        row_count = _ROWS_PER_CHUNK if batch.shape[-1] / fs * FS <= _WINDOW_SAMPLES else 1
        chunks = np.array_split(batch, -(-len(batch) // row_count))
        if self._shares_pass:
            return np.concatenate(list(map(embed_chunk, chunks)))
        return np.concatenate(map_in_threads(embed_chunk, chunks))

    def _embed_block(self, block: Block) -> Columns:
        is_supported = not self.refuses(block.leads, block.fs, block.signals.shape[-1])
        if is_supported and self._shares_pass and block.fs > FS:
            block = downsample_block(block, FS)
        return super()._embed_block(block)

    def _embed_chunk(self, weights: Any, fs: float, leads: tuple[str, ...], batch: Array) -> Array:
        groups = _group_leads(resample_by_dct(batch, fs, FS), leads)
        return np.mean([self._embed_standard(weights, standard) for standard in groups], axis=0)

    def _embed_standard(self, weights: Any, standard: Array) -> Array:
        signals, log_gain = normalize_amplitude(standard)
        windows = np.array_split(signals, -(-signals.shape[-1] // _WINDOW_SAMPLES), axis=-1)
        parts = [compute_pooled_activations(self._to_device(x), weights) for x in windows]
        pooled = parts[0] if len(parts) == 1 else _merge_pooled(parts)
        # One product per recording, so that results are bit-identical for any batch size.
        shape = (pooled[:, None] @ weights["projection.weight"])[:, 0] + weights["projection.bias"]
        shape = shape if self.device == "cpu" else shape.cpu().numpy()
        return np.column_stack([_compress_norm(shape), GAIN_WEIGHT * log_gain])

    def _to_device(self, array: Array) -> Any:
        if self.device == "cpu":
            return array
        import torch

        return torch.tensor(array, device=self.device)


def _group_leads(batch: Array, leads: tuple[str, ...]) -> list[Array]:
    """Return the standard leads as one 12-lead group, then the other leads in groups of 12."""
    nonstandard = [row for row, lead in enumerate(leads) if lead not in STANDARD_LEADS]
    groups = [to_standard_leads(batch, leads)] if len(nonstandard) < len(leads) else []
    slot_count = len(NONSTANDARD_LEAD_SLOTS)
    for start in range(0, len(nonstandard), slot_count):
        rows = nonstandard[start : start + slot_count]
        groups.append(to_standard_leads(batch[:, rows], NONSTANDARD_LEAD_SLOTS[: len(rows)]))
    return groups


def normalize_amplitude(standard: Array) -> tuple[Array, Array]:
    """Return the network input, (n, 12, samples), and each recording's log relative amplitude."""
    centered = standard - standard.mean(axis=-1, keepdims=True)
    sd = compute_rms(centered)
    active_count = np.maximum(np.count_nonzero(sd, axis=-1), 1)
    # Average square roots, so that one outlier lead does not dominate the scale.
    amplitude = np.square(np.sqrt(sd).sum(axis=-1) / active_count).astype(np.float32)
    amplitude[amplitude == 0] = TYPICAL_MV
    centered /= amplitude[:, None, None]
    compressed = centered / np.sqrt(1 + np.abs(centered))  # raises P and T relative to the QRS
    return compressed, np.log(amplitude / TYPICAL_MV)


def compute_pooled_activations(signals: Any, weights: Mapping[str, Any]) -> Any:
    """Return each layer's mean and RMS over time, (n, POOLED_SIZE), for arrays or tensors."""
    library = np if isinstance(signals, np.ndarray) else import_module("torch")
    frames, pooled = signals.swapaxes(1, 2), []
    for layer, (inputs, _, kernel) in enumerate(LAYERS):
        indices = _get_window_indices(frames.shape[1], kernel)
        # Indexing an array would put the batch axis inside, which the reshape then copies back.
        windows = frames.take(indices, axis=1) if library is np else frames[:, indices]
        frames = (
            windows.reshape(len(frames), len(indices), kernel * inputs)
            @ weights[f"conv{layer}.weight"]
        )
        frames += weights[f"conv{layer}.bias"]
        frames = rectify(frames) if library is np else frames.relu()
        pooled.append(library.einsum("ntc->nc", frames) / len(indices))
        pooled.append((library.einsum("ntc,ntc->nc", frames, frames) / len(indices)) ** 0.5)
    return library.concatenate(pooled, axis=-1)


def _merge_pooled(parts: Sequence[Any]) -> Any:
    """Return the means and RMS values over equally long windows."""
    is_rms = np.concatenate([np.repeat([False, True], outputs) for _, outputs, _ in LAYERS])
    merged: Any = sum(parts) / len(parts)
    merged[:, is_rms] = (sum(part[:, is_rms] ** 2 for part in parts) / len(parts)) ** 0.5
    return merged


@lru_cache(maxsize=64)
def _get_window_indices(length: int, kernel: int) -> Index:
    """Return the input frame indices of each output frame."""
    centers = np.arange(0, length, 2)[:, None]
    return np.clip(centers + np.arange(kernel) - kernel // 2, 0, length - 1)


def _compress_norm(shape: Array) -> Array:
    """Apply arcsinh to the norm: nearly linear for typical vectors, logarithmic for outliers."""
    norm = np.linalg.norm(shape, axis=-1, keepdims=True) / TYPICAL_NORM
    return shape * safe_divide(np.arcsinh(norm), norm)
