"""Fit a small generator to simulated beats, and keep the checkpoint with the lowest FED."""

import numpy as np
import torch

from pytest_ecgen import EcgMonitor, detect_beats
from pytest_ecgen.data.simulator import simulate

FS, BEFORE_R, SAMPLES, LATENT = 100, 30, 80, 16


def cut_second_beat(recording):
    start = detect_beats(recording, FS)[1] - BEFORE_R
    return recording[1:2, start : start + SAMPLES]


beats = np.stack([cut_second_beat(each) for each in simulate(300, fs=FS, seconds=5).data])
training_beats, held_out_beats = torch.from_numpy(beats[:150, 0]), beats[150:]
monitor = EcgMonitor(held_out_beats, ["fed", "overall_distance"], fs=FS)

torch.manual_seed(0)
generator = torch.nn.Linear(LATENT, SAMPLES)
best_fed = float("inf")
for epoch in range(6):
    for _ in range(40):  # gradient descent on the differences in mean and covariance
        mean_error = generator.bias - training_beats.mean(0)
        covariance_error = generator.weight @ generator.weight.T - training_beats.T.cov()
        generator.zero_grad()
        (mean_error.square().sum() + covariance_error.square().sum()).backward()
        for parameter in generator.parameters():
            parameter.data -= 0.05 * parameter.grad

    monitor.reset()
    for _ in range(2):
        monitor.update(generator(torch.randn(32, LATENT)))
    scores = monitor.compute()  # a flat mapping of floats, ready for any logger
    print(f"epoch {epoch}: FED {scores['fed']:.2f}, floor {scores['fed_floor']:.2f}")
    if scores["fed"] < best_fed:
        best_fed = scores["fed"]
        torch.save({"epoch": epoch, "weights": generator.state_dict()}, "best.pt")
