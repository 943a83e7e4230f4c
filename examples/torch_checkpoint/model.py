"""A generator of single 12-lead beats. Put your own model here."""

import torch

LEADS, SAMPLES, LATENT = 12, 64, 24


def build() -> torch.nn.Module:
    return torch.nn.Sequential(
        torch.nn.Linear(LATENT, LEADS * SAMPLES), torch.nn.Unflatten(1, (LEADS, SAMPLES))
    )
