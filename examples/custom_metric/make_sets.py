"""Simulated stand-ins for a real set, a good generator and one that blurs its output."""

import numpy as np

from pytest_ecgen.data.simulator import simulate

np.save("real.npy", simulate(120, seed=1, fs=100, seconds=4).data)
good = simulate(60, seed=2, fs=100, seconds=4).data
np.save("good.npy", good)
np.save("blurred.npy", sum(np.roll(good, shift, axis=-1) for shift in range(-2, 3)) / 5)
