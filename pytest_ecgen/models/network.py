"""A small 1-D ResNet as a function of named arrays, and its training.

The weights are plain arrays drawn from a NumPy generator. So fits can run concurrently, are
cached without conversion, and never use torch's global random state.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.extras import require_extra
from pytest_ecgen.features.torch_threads import use_single_torch_thread

if TYPE_CHECKING:
    from torch import Tensor

type Weights = dict[str, Array]

WIDTHS = (24, 24, 32, 48)
"""Channels after the stem and after each residual block. Each downsamples the signal."""
STEM_STRIDE = 3
CROP_LENGTH = 288
BATCH_SIZE = 32
LEARNING_RATE = 1e-2
_ADAMW: dict[str, Any] = {
    "beta1": 0.9,
    "beta2": 0.999,
    "eps": 1e-8,
    "weight_decay": 0.05,
    "amsgrad": False,
    "maximize": False,
    "fused": True,
}
_SAMPLES_PER_BATCH = 1_000_000


@contextmanager
def limit_torch_threads() -> Iterator[None]:
    """Run torch on one thread without CPU autocast, so that results are reproducible."""
    require_extra("torch", "the label classifier")
    import torch

    with use_single_torch_thread(), torch.autocast("cpu", enabled=False):
        yield


def train_network(signals: Array, targets: Array, steps: int, seed: int) -> Weights:
    """Fit float32 (recordings, leads, samples) to boolean (recordings, classes) on random crops."""
    require_extra("torch", "the label classifier")
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits
    from torch.optim.adamw import adamw

    rng = np.random.default_rng(seed)
    weights = _initialize_weights(rng, signals, targets)
    crop = min(CROP_LENGTH, signals.shape[2])
    windows = np.lib.stride_tricks.sliding_window_view(signals, crop, axis=2)
    epochs = -(-steps * BATCH_SIZE // len(signals))
    order = np.concatenate([rng.permutation(len(signals)) for _ in range(epochs)])
    schedule = np.interp(np.arange(steps) + 1, [0, steps / 5, steps + 1], [0, 1, 0])
    learning_rates = LEARNING_RATE * schedule
    with limit_torch_threads(), torch.inference_mode(False), torch.enable_grad():
        # The tensors share the arrays' memory, so each step updates `weights`.
        tensors = {name: torch.from_numpy(values) for name, values in weights.items()}
        parameters = [t.requires_grad_() for name, t in tensors.items() if "fixed" not in name]
        # The functional optimizer, since the class takes seconds to import torch's compiler.
        exp_avgs, exp_avg_sqs = ([torch.zeros_like(t) for t in parameters] for _ in range(2))
        step_counts = [t.new_zeros(()) for t in parameters]
        for rows, learning_rate in zip(
            order[: steps * BATCH_SIZE].reshape(steps, BATCH_SIZE), learning_rates, strict=True
        ):
            batch = windows[rows, :, rng.integers(windows.shape[2], size=BATCH_SIZE)]
            logits = _compute_logits(tensors, torch.from_numpy(batch), training=True)
            loss = binary_cross_entropy_with_logits(logits, torch.from_numpy(targets[rows]).float())
            gradients = [g.contiguous() for g in torch.autograd.grad(loss, parameters)]
            with torch.no_grad():
                options: dict[str, Any] = {**_ADAMW, "lr": float(learning_rate)}
                adamw(parameters, gradients, exp_avgs, exp_avg_sqs, [], step_counts, **options)
    return weights


def predict_logits(weights: Weights, signals: Array) -> Array:
    """Return logits, (recordings, classes), for uncropped recordings of any length."""
    import torch

    batch_size = max(1, _SAMPLES_PER_BATCH // signals[0].size)
    with limit_torch_threads(), torch.no_grad():
        tensors = {name: torch.from_numpy(values) for name, values in weights.items()}
        batches = torch.from_numpy(signals).split(batch_size)
        logits = [_compute_logits(tensors, batch, training=False) for batch in batches]
        return torch.cat(logits).numpy()


def _initialize_weights(rng: np.random.Generator, signals: Array, targets: Array) -> Weights:
    shapes = {"stem": (WIDTHS[0], signals.shape[1], 7)}
    for block in range(1, len(WIDTHS)):
        in_channels, out_channels = WIDTHS[block - 1 : block + 1]
        shapes[f"{block}.first"] = (out_channels, in_channels, 5)
        shapes[f"{block}.second"] = (out_channels, out_channels, 3)
    weights: Weights = {}
    for layer, (out_channels, in_channels, kernel_size) in shapes.items():
        sd = (3 * in_channels * kernel_size) ** -0.5
        weights[layer] = rng.normal(0, sd, (out_channels, in_channels, 1, kernel_size))
        weights |= {f"{layer}.{part}": np.ones(out_channels) for part in ("gain", "fixed_variance")}
        weights |= {f"{layer}.{part}": np.zeros(out_channels) for part in ("shift", "fixed_mean")}
    prevalence = (targets.sum(axis=0) + 1) / (len(targets) + 2)
    weights["head"] = np.zeros((targets.shape[1], WIDTHS[-1]))
    weights["head.shift"] = np.log(prevalence / (1 - prevalence))
    amplitudes = np.array([np.abs(recording).mean() for recording in signals])
    scale = 4 * np.median(amplitudes[amplitudes > 0]) if amplitudes.any() else 1
    weights["fixed_scale"] = np.array([scale])
    return {name: values.astype(np.float32) for name, values in weights.items()}


def _compute_logits(weights: Mapping[str, Tensor], signals: Tensor, training: bool) -> Tensor:
    import torch
    from torch.nn import functional

    def apply_layer(name: str, x: Tensor, stride: int) -> Tensor:
        kernel = weights[name]
        x = functional.conv2d(x, kernel, None, (1, stride), (0, kernel.shape[-1] // 2))
        parts = ("fixed_mean", "fixed_variance", "gain", "shift")
        mean, variance, gain, shift = (weights[f"{name}.{part}"] for part in parts)
        return functional.batch_norm(x, mean, variance, gain, shift, training)

    # Clip, so that one artifact cannot dominate the batch statistics.
    x = (signals / weights["fixed_scale"]).clamp(-12, 12)
    # As images of one row, since only those have the faster channels-last kernels.
    x = x[:, :, None].contiguous(memory_format=torch.channels_last)
    x = apply_layer("stem", x, STEM_STRIDE).relu_()
    for block in range(1, len(WIDTHS)):
        residual = apply_layer(f"{block}.second", apply_layer(f"{block}.first", x, 2).relu_(), 1)
        skip = functional.avg_pool2d(x, (1, 2), ceil_mode=True)
        x = (residual + functional.pad(skip, (0, 0, 0, 0, 0, WIDTHS[block] - x.shape[1]))).relu_()
    return functional.linear(x.mean(dim=(2, 3)), weights["head"], weights["head.shift"])
