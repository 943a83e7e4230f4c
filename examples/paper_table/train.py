"""Fit two PCA-Gaussian generators to simulated beats, and hold out other beats as the real set."""

import numpy as np

from pytest_ecgen import detect_beats
from pytest_ecgen.data.simulator import simulate

FS, BEFORE_R, SAMPLES = 100, 30, 80


def cut_second_beat(recording):
    start = detect_beats(recording, FS)[1] - BEFORE_R
    return recording[:, start : start + SAMPLES]


beats = np.stack([cut_second_beat(each) for each in simulate(300, fs=FS, seconds=4).data])
train, held_out = beats[:100], beats[100:]
np.save("real.npy", held_out)

mean = train.mean(axis=0)
_, scales, axes = np.linalg.svd((train - mean).reshape(len(train), -1), full_matrices=False)
components = (axes * scales[:, None] / len(train) ** 0.5).reshape(-1, *mean.shape)
np.savez("small.npz", mean=mean, components=components[:2])
np.savez("large.npz", mean=mean, components=components[:20])
