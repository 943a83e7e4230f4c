"""Each backbone's time per 10 s, 12-lead, 500 Hz recording, preprocessing included.

The published backbones run on random weights of the right shapes, which cost the same time.
"""

import time
from typing import Any

import torch

from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.encoders import ENCODERS, Encoder
from pytest_ecgen.encoders.published import PublishedEncoder
from pytest_ecgen.parallel import get_thread_count

RECORDING_COUNTS = {"builtin": 512, "ecgfounder": 32, "hubert_ecg": 8, "ecgfm": 8}
REPEATS = 3


def make_random_encoder(name: str) -> Encoder:
    encoder: Any = ENCODERS[name]()
    if isinstance(encoder, PublishedEncoder):
        torch.manual_seed(0)
        encoder.network = encoder.build_network(encoder.make_network().state_dict())
    return encoder


def main() -> None:
    print(f"{get_thread_count()} cores, best of {REPEATS}")
    for name, row_count in RECORDING_COUNTS.items():
        encoder, ecgs = make_random_encoder(name), simulate(row_count)
        encoder.encode(ecgs.data[:1])  # excludes loading from the timing
        durations = []
        for _ in range(REPEATS):
            start = time.perf_counter()
            encoder.encode(ecgs)
            durations.append(time.perf_counter() - start)
        print(f"{name:12}{1000 * min(durations) / row_count:8.2f} ms per recording")


if __name__ == "__main__":
    main()
