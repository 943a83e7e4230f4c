"""Train the copy search's beat encoder: python -m training.train_beat_codes ARRAY LABELS"""

from itertools import pairwise
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from scipy.fft import dct, idct, irfft, rfft
from threadpoolctl import threadpool_limits
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, normalize

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.beat_codes import (
    LAYER_SIZES,
    WEIGHTS_PATH,
    extract_beats,
    get_slope_energy,
    get_traces,
    normalize_vectors,
)
from pytest_ecgen.features.block import Block
from training.privacy_data import FS, make_parser, read_recordings

BATCH_SIZE = 1024
SOURCE_BEAT_COUNT = 4
TEMPERATURE = 0.05
OVERSAMPLING = 4


class Network(nn.Module):
    """`encode_beats`, with a fixed whitening that the export folds into the first layer."""

    def __init__(self, beats: Array) -> None:
        super().__init__()
        variances, axes = np.linalg.eigh(beats.T @ beats / len(beats))
        self.whitening = torch.tensor(axes / np.sqrt(variances + 0.1 * variances.mean())).float()
        self.layers = nn.ModuleList(
            nn.Linear(*sizes, bias=index > 0) for index, sizes in enumerate(pairwise(LAYER_SIZES))
        )

    def forward(self, beats: Tensor) -> Tensor:
        first, hidden, last = self.layers
        values = (beats @ (self.whitening @ first.weight.T)).abs()
        return normalize(last(hidden(values).relu()).sum(dim=1), dim=-1)

    def export_weights(self) -> Columns:
        first, hidden, last = self.layers
        tensors = {"first": self.whitening @ first.weight.T}
        tensors |= {"hidden": hidden.weight.T, "hidden_bias": hidden.bias}
        tensors |= {"last": last.weight.T, "last_bias": last.bias}
        return {key: tensor.detach().contiguous().numpy() for key, tensor in tensors.items()}


def extract_lead_beats(signals: Array) -> Array:
    """Return (signals, seconds, samples) for single leads, (signals, samples)."""
    block = Block(signals[:, None], FS, ("II",))
    return normalize_vectors(extract_beats(get_traces(block), get_slope_energy(block)))[:, 0]


def disguise_leads(oversampled: Array, length: int, rng: np.random.Generator) -> Array:
    """Return a crop of each lead, some of them stretched, filtered, noisy or with wander."""
    count = len(oversampled)

    def draw_values(share: float, low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1)).astype(np.float32) * (
            rng.random((count, 1)) < share
        )

    steps = OVERSAMPLING * (1 + draw_values(0.3, -0.11, 0.11))
    starts = rng.random((count, 1)) * (oversampled.shape[1] - 1 - steps * length)
    indices = np.rint(starts + steps * np.arange(length)).astype(np.intp)
    crops = np.take_along_axis(oversampled, indices, axis=1)
    # Forward-backward or causal filters: the magnitude is squared, or there is a phase.
    padded = np.pad(crops, ((0, 0), (length // 2, length // 2)), "reflect")
    s = 1j * np.fft.rfftfreq(padded.shape[1], 1 / FS)[1:].astype(np.float32)
    low, high = s * draw_values(0.35, 1 / 45, 1 / 14), draw_values(0.35, 0.2, 1.2) / s
    response = 1 / (1 + 2**0.5 * low + low**2) / (1 + 2**0.5 * high + high**2)
    response = np.where(rng.random((count, 1)) < 0.5, response, np.abs(response) ** 2)
    spectrum = rfft(padded)
    spectrum[:, 1:] *= response
    crops = irfft(spectrum, padded.shape[1])[:, length // 2 :][:, :length]
    crops += draw_values(0.4, 0, 0.06) * rng.standard_normal(crops.shape, np.float32)
    phases = draw_values(1, 0.5, 4) * np.arange(length) / FS + draw_values(1, 0, 7)
    return (crops + draw_values(0.1, 0, 0.3) * np.sin(phases)).astype(np.float32)


def train_network(signals: Array, steps: int, rng: np.random.Generator) -> Network:
    """Tell each disguised crop's source from the same lead of the batch's other recordings."""
    torch.manual_seed(rng.integers(2**31))
    leads = signals.swapaxes(0, 1)
    sources = [extract_lead_beats(lead) for lead in leads]
    length = OVERSAMPLING * signals.shape[-1]
    oversampled = [idct(dct(lead, norm="forward"), n=length, norm="forward") for lead in leads]
    network = Network(np.concatenate(sources)[:, 1])
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, steps, pct_start=0.1)
    for step in range(steps):
        lead, rows = step % len(leads), rng.permutation(len(signals))[:BATCH_SIZE]
        crop_length = rng.choice([120, 200, 200, 300, 400])
        queries = extract_lead_beats(disguise_leads(oversampled[lead][rows], crop_length, rng))
        seconds = rng.permutation(sources[lead].shape[1])[:SOURCE_BEAT_COUNT]
        codes = [network(torch.from_numpy(x)) for x in (queries, sources[lead][rows][:, seconds])]
        loss = cross_entropy(codes[0] @ codes[1].T / TEMPERATURE, torch.arange(len(rows)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 200 == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return network


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH)
    parser.add_argument("--steps", type=int, default=4500)
    options = parser.parse_args(arguments)
    signals, _ = read_recordings(options.array, options.labels)
    with threadpool_limits(1):  # sums, and so the weights, depend on the thread count
        network = train_network(signals, options.steps, np.random.default_rng(0))
    options.out.write_bytes(safetensors.numpy.save(network.export_weights()))
    print(f"wrote {options.out} from {len(signals)} recordings")


if __name__ == "__main__":
    main()
