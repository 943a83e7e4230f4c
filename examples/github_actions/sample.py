"""A simulated stand-in for sampling from your generator."""

import numpy as np

from pytest_ecgen.data.simulator import simulate

GAIN = 1.0

np.save("synth.npy", GAIN * simulate(60, seed=2, fs=100, seconds=4).data)
