"""Every CUDA code path against the CPU. These tests need a GPU."""

import copy
import json
import time

import numpy as np
import pytest
import torch

from pytest_ecgen import EcgMonitor, evaluate
from pytest_ecgen.encoders import ENCODERS, get_encoder
from pytest_ecgen.models.profile import profile_model
from tests.encoders import random_checkpoints

pytestmark = [
    pytest.mark.realdata,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"),
]
MIB = 2**20
SETS = ("--ecgen-real=real.npy", "--ecgen-synth=gen.npy")


def compute_relative_error(actual, expected):
    return np.max(np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1))


@pytest.fixture(scope="module")
def chapman(real_ecgs):
    return np.array(real_ecgs("chapman")[:150])


@pytest.fixture(scope="module", params=["builtin", "ecgfounder", "hubert_ecg", "ecgfm"])
def backbone(request, data_directory, tmp_path_factory):
    """A backbone's name and weights: the packaged ones, or full-size stand-ins."""
    name = request.param
    if name == "builtin":
        return name, None
    path = tmp_path_factory.mktemp(name) / ENCODERS[name].filename
    shapes = json.loads((data_directory.parent / "backbones" / f"{name}_keys.json").read_text())
    random_checkpoints.write_checkpoint(name, shapes, path)
    return name, path


@pytest.mark.parametrize("reduced_precision", [False, True])
def test_cuda_embeddings_equal_cpu_embeddings(backbone, chapman, reduced_precision):
    name, weights = backbone
    expected = get_encoder(name, weights=weights).encode(chapman[:32])
    original_precision = torch.get_float32_matmul_precision()
    precision = "high" if reduced_precision else "highest"
    torch.set_float32_matmul_precision(precision)
    try:
        with torch.autocast("cuda", enabled=reduced_precision):
            actual = get_encoder(name, "cuda", weights=weights).encode(chapman[:32])
        assert torch.get_float32_matmul_precision() == precision
    finally:
        torch.set_float32_matmul_precision(original_precision)
    error = compute_relative_error(actual, expected)
    print(f"{name}: relative error {error:.1e}")
    assert error < 2e-5


@pytest.mark.parametrize("devices", [("cpu", "cuda"), ("cuda", "cpu")], ids="-".join)
def test_baseline_recorded_on_one_device_gates_on_the_other(pytester, backbone, chapman, devices):
    name, weights = backbone
    np.save("real.npy", chapman[:48])
    np.save("gen.npy", chapman[100:124])
    options = [*SETS, f"--ecgen-backbone={name}", "--ecgen-metrics=fed,kid,density,coverage"]
    options += ["--ecgen-json=result.json", *([f"--ecgen-weights={weights}"] if weights else [])]
    scores = []
    for device, update in zip(devices, (["--ecgen-update"], []), strict=True):
        pytester.runpytest(*options, f"--ecgen-device={device}", *update).assert_outcomes(passed=4)
        gates = json.loads((pytester.path / "result.json").read_text())["gates"]
        scores.append([gate["score"] for gate in gates])
    print(f"{name}: fed differs by {abs(scores[1][0] / scores[0][0] - 1):.1e}")
    assert all(gate["has_baseline"] for gate in gates)
    assert scores[1] == pytest.approx(scores[0], rel=1e-4, abs=1e-5)


def test_profile_waits_for_kernels_and_counts_device_memory():
    width = 8192
    model = torch.nn.Linear(width, width, bias=False).cuda()
    example = torch.randn(width, width, device="cuda")
    rng_state = torch.cuda.get_rng_state()
    profile = profile_model(model, example)
    start = time.perf_counter()
    with torch.no_grad():
        model(example)
    launch_ms = 1000 * (time.perf_counter() - start)
    assert profile.latency_ms > 5 * launch_ms  # a launch returns long before its kernel ends
    assert profile.peak_memory_mb == pytest.approx(2 * 4 * width**2 / MIB, rel=0.01)
    assert torch.cuda.get_device_name() in profile.hardware
    assert torch.equal(torch.cuda.get_rng_state(), rng_state)


def test_model_fixture_gates_a_cuda_model(pytester):
    pytester.makepyfile("""
        import torch

        def test_cost(ecgen_model, assert_metric):
            ecgen_model(torch.nn.Linear(100, 5000).cuda(), torch.zeros(8, 100, device="cuda"))
            assert_metric("parameters", below=505_000)
            assert_metric("peak_memory_mb", below="baseline*1.1")
    """)
    pytester.runpytest("--ecgen-update").assert_outcomes(passed=1)
    pytester.runpytest().assert_outcomes(passed=1)


class Critic(torch.nn.Module):
    def __init__(self, is_recurrent):
        super().__init__()
        self.convolution = torch.nn.Conv1d(12, 64, 25, stride=25)
        self.lstm = torch.nn.LSTM(64, 64, batch_first=True) if is_recurrent else None

    def forward(self, batch):
        frames = self.convolution(batch).tanh().transpose(1, 2)
        return 100 * (self.lstm(frames)[0] if self.lstm else frames).mean(dim=(1, 2))


@pytest.mark.parametrize("is_recurrent", [False, True])
@pytest.mark.parametrize(
    ("key", "parameter"),
    [("critic_gap", "critic"), ("gradient_penalty", "critic"), ("feature_fd", "extractor")],
)
def test_cuda_module_scores_equal_cpu_scores(chapman, key, parameter, is_recurrent):
    torch.manual_seed(0)
    module = Critic(is_recurrent)
    real, synth = chapman[:100], torch.from_numpy(chapman[100:] * 2).cuda()
    expected, actual = (
        evaluate(real, synth, {key: {parameter: model}})[key].score
        for model in (module, copy.deepcopy(module).cuda())
    )
    print(f"{key}: differs by {abs(actual / expected - 1):.1e}")
    assert actual == pytest.approx(expected, rel=1e-4)


def test_monitor_takes_cuda_batches(chapman):
    monitor, scores = EcgMonitor(chapman[:100]), []
    batch = torch.from_numpy(chapman[100:]).bfloat16()
    for device in ("cpu", "cuda"):
        monitor.reset()
        monitor.update(batch.to(device).requires_grad_())
        scores.append(monitor.compute())
    assert scores[1] == scores[0]
    assert np.isfinite(scores[1]["fed"])
