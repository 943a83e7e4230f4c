import torch
from model import LATENT

from pytest_ecgen import assert_metric
from pytest_ecgen.suite import test_gate  # noqa: F401  (the suite, under this folder's fixtures)


def test_model_is_small_and_fast(generator, ecgen_model):
    ecgen_model(generator, torch.zeros(8, LATENT))
    assert_metric("parameters", below="baseline*1.1")
    assert_metric("latency_ms", below=250)
