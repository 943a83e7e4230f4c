"""A simulated stand-in for your real set, which never reaches the CI runner."""

import numpy as np

from pytest_ecgen.data.simulator import simulate

np.save("real.npy", simulate(120, seed=1, fs=100, seconds=4).data)
