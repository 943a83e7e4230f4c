"""Cut beats from simulated ECGs, fit the generator to them by PCA, and save two checkpoints."""

import numpy as np
import torch
from model import LATENT, SAMPLES, build

from pytest_ecgen import detect_beats
from pytest_ecgen.data.simulator import simulate

FS, BEFORE_R = 100, 24


def second_beat(recording):
    start = detect_beats(recording, FS)[1] - BEFORE_R
    return recording[:, start : start + SAMPLES]


beats = np.stack([second_beat(each) for each in simulate(200, fs=FS, seconds=5).data])
np.save("real.npy", beats)

flat = torch.from_numpy(beats).flatten(1)
_, sizes, components = torch.linalg.svd(flat - flat.mean(0), full_matrices=False)
model = build().requires_grad_(False)
model[0].bias[:] = flat.mean(0)
model[0].weight[:] = components[:LATENT].T * sizes[:LATENT] / len(flat) ** 0.5
torch.save(model.state_dict(), "release.pt")

model[0].weight[:, 2:] = 0
torch.save(model.state_dict(), "pruned.pt")
