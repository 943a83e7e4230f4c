"""Train the copy search's match scorer: python -m training.train_match_scorer ARRAY LABELS"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch
from joblib import Parallel, delayed, parallel_config
from torch.nn.functional import softplus

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.metrics.privacy.match_scorer import WEIGHTS_PATH, run_scorer
from training.match_examples import COPY, SAME_PATIENT, UNRELATED, Archive, make_examples
from training.privacy_data import make_parser, read_recordings

LOSS_WEIGHTS = {UNRELATED: (-4, -1), SAME_PATIENT: (0, -8), COPY: (1, 1)}
"""For each of the two odds. The sign is the target, and a false match costs more than a miss."""


def initialize_weights(segment_count: int, input_count: int) -> dict[str, torch.Tensor]:
    shapes = {
        "input": (input_count, 64),
        "segment": (64, 24),
        "lead": (24 * segment_count, 64),
        "window": (3 * 64, 64),
        "match": (2 * 64, 32),
        "output": (32, 2),
    }
    weights = {name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {f"{name}_bias": torch.zeros(shape[1]) for name, shape in list(shapes.items())[:-1]}
    return weights | {"input_bias": torch.zeros(segment_count, 64)}


def train_scorer(batches: Sequence[tuple[Array, Array]], epochs: int, device: str) -> Columns:
    torch.manual_seed(0)
    weights = initialize_weights(*batches[0][0].shape[-2:])
    weights = {name: value.to(device).requires_grad_() for name, value in weights.items()}
    table = np.array([LOSS_WEIGHTS[label] for label in sorted(LOSS_WEIGHTS)], np.float32)
    tensors = [[torch.tensor(each, device=device) for each in (x, table[y])] for x, y in batches]
    optimizer = torch.optim.AdamW(weights.values(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, epochs * len(batches))
    for epoch in range(epochs):
        total = torch.zeros((), device=device)
        for index in torch.randperm(len(tensors)):
            inputs, signed = tensors[index]
            odds = run_scorer(inputs.float(), weights, torch)
            loss = (signed.abs() * softplus(-signed.sign() * odds)).mean()
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
            schedule.step()
            total += loss.detach()
        print(f"epoch {epoch}: loss {total.item() / len(tensors):.4f}", flush=True)
    return {name: value.detach().cpu().numpy() for name, value in weights.items()}


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH)
    parser.add_argument("--batches", type=int, default=300)
    parser.add_argument("--epochs", type=int, default=16)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(arguments)
    archive = Archive.from_recordings(*read_recordings(options.array, options.labels))
    with parallel_config("loky", inner_max_num_threads=1):
        tasks = (delayed(make_examples)(archive, seed) for seed in range(options.batches))
        batches = Parallel(-1)(tasks)
    weights = train_scorer(batches, options.epochs, options.device)
    options.out.write_bytes(safetensors.numpy.save(weights))
    print(f"wrote {options.out} from {sum(len(labels) for _, labels in batches)} matches")


if __name__ == "__main__":
    main()
