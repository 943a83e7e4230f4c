"""Train the `builtin` backbone: python -m training.train_builtin ARRAY LABELS"""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.encoders.builtin import (
    LAYERS,
    POOLED_SIZE,
    SHAPE_SIZE,
    TYPICAL_NORM,
    Builtin,
    compute_pooled_activations,
    normalize_amplitude,
)
from training.augment import augment_batch
from training.ptbxl import (
    RHYTHMS,
    SUPERCLASSES,
    TRAINING_FOLDS,
    Recordings,
    make_parser,
    read_folds,
)

BATCH_SIZE = 48
CROP_SAMPLES = (100, 250, 250, 300, 400, 500)
OUTPUT_SIZES = (len(SUPERCLASSES), len(RHYTHMS), 2)


class Network(nn.Module):
    """`compute_pooled_activations` with batch norm, and a head for the labels, noise and blur."""

    def __init__(self) -> None:
        super().__init__()
        # Two-dimensional layers of height 1 can run channels-last, which is faster on a CPU.
        self.convolutions = nn.ModuleList(
            nn.Conv2d(inputs, outputs, (1, kernel), 2, (0, kernel // 2), padding_mode="replicate")
            for inputs, outputs, kernel in LAYERS
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(outputs) for _, outputs, _ in LAYERS)
        self.dropout = nn.Dropout(0.3)
        self.head = nn.Linear(POOLED_SIZE, sum(OUTPUT_SIZES))
        self.gain_head = nn.Linear(1, sum(OUTPUT_SIZES), bias=False)
        nn.init.zeros_(self.gain_head.weight)

    def pool_activations(self, signals: Tensor) -> Tensor:
        frames = signals[:, :, None].contiguous(memory_format=torch.channels_last)
        pooled = []
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            frames = norm(convolution(frames)).relu()
            pooled += [frames.mean((2, 3)), (frames.square().mean((2, 3)) + 1e-12).sqrt()]
        return torch.cat(pooled, 1)

    def forward(self, signals: Tensor, log_gain: Tensor) -> Tensor:
        pooled = self.dropout(self.pool_activations(signals))
        return self.head(pooled) + self.gain_head(10 * log_gain[:, None])

    def export_weights(self) -> Columns:
        """Return the convolutions with batch norm folded in, as matrices over frame windows."""
        tensors = {}
        pairs: list[tuple[Any, Any]] = [*zip(self.convolutions, self.norms, strict=True)]
        for layer, pair in enumerate(pairs):
            fused = nn.utils.fuse_conv_bn_eval(*pair)
            tensors[f"conv{layer}.weight"] = fused.weight[:, :, 0].permute(2, 1, 0).flatten(0, 1)
            tensors[f"conv{layer}.bias"] = fused.bias
        return {key: tensor.detach().contiguous().numpy() for key, tensor in tensors.items()}


def train_network(data: Recordings, steps: int, rng: np.random.Generator) -> Network:
    torch.manual_seed(rng.integers(2**31))
    network = Network()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, steps, pct_start=0.15)
    for _ in range(steps):
        rows = rng.choice(len(data.signals), BATCH_SIZE)
        crops, strengths = augment_batch(data.signals[rows], rng.choice(CROP_SAMPLES), rng)
        outputs = network(*map(torch.from_numpy, normalize_amplitude(crops)))
        superclasses, rhythms, degradation = outputs.split(OUTPUT_SIZES, dim=1)
        loss = (
            _compute_label_loss(superclasses, data.superclasses[rows])
            + 0.5 * _compute_label_loss(rhythms, data.rhythms[rows])
            + 0.5 * mse_loss(degradation, torch.from_numpy(strengths))
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def _compute_label_loss(logits: Tensor, labels: Array) -> Tensor:
    return binary_cross_entropy_with_logits(logits, torch.from_numpy(0.02 + 0.96 * labels))


def fit_projection(pooled: Array) -> Columns:
    """Return the projection onto the standardized activations' leading principal components."""
    mean, sd = pooled.mean(axis=0), pooled.std(axis=0)
    sd += 0.1 * sd.mean()  # avoids amplifying a nearly constant channel
    standardized = (pooled - mean) / sd
    _, singular, axes = np.linalg.svd(standardized, full_matrices=False)
    norm = np.sqrt(np.square(singular[:SHAPE_SIZE]).sum() / len(pooled))
    weight = axes[:SHAPE_SIZE].T / sd[:, None] * (TYPICAL_NORM / norm)
    return {"projection.weight": np.ascontiguousarray(weight), "projection.bias": -mean @ weight}


def make_checkpoint(data: Recordings, steps: int, seed: int) -> Columns:
    network = train_network(data, steps, np.random.default_rng(seed))
    tensors = network.export_weights()
    signals, _ = normalize_amplitude(data.signals)
    pooled = np.concatenate(
        [compute_pooled_activations(recording, tensors) for recording in signals[:, None]]
    )
    with torch.no_grad():
        expected = network.pool_activations(torch.from_numpy(signals[:8]))
    np.testing.assert_allclose(pooled[:8], expected, atol=1e-4, err_msg="exported weights differ")
    return tensors | fit_projection(pooled)


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--out", type=Path, default=Builtin().get_default_file())
    parser.add_argument("--steps", type=int, default=1600)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    data = read_folds(options.array, options.labels, TRAINING_FOLDS)
    with threadpool_limits(1):  # sums, and so the weights, depend on the thread count
        tensors = make_checkpoint(data, options.steps, options.seed)
    options.out.write_bytes(safetensors.numpy.save(tensors))
    print(f"wrote {options.out} from {len(data.signals)} recordings")


if __name__ == "__main__":
    main()
