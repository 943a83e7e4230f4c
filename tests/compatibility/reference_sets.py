"""The simulated sets behind the stored files in tests/compatibility."""

import numpy as np

from pytest_ecgen.data.simulator import simulate

OPTIONS = ("--ecgen-real=real.npy", "--ecgen-synth=gan=gen.npy", "--ecgen-fs=100")
LABEL_OPTIONS = ("--ecgen-labels=real=real.csv", "--ecgen-labels=synth=gen.csv")


def write_sets(directory, seed=2, gain=1.3):
    """Write 200 real recordings and 100 with a wrong gain, labelled by their amplitude."""
    for name, count, set_seed, set_gain in (("real", 200, 1, 1), ("gen", 100, seed, gain)):
        data = simulate(count, set_seed, fs=100, seconds=5).data
        amplitudes = data.std(axis=(1, 2))
        rows = [f"{int(x > np.median(amplitudes))},{i % 2}" for i, x in enumerate(amplitudes)]
        (directory / f"{name}.csv").write_text("\n".join(["HYP,MI", *rows]))
        np.save(directory / f"{name}.npy", data * np.float32(set_gain))
