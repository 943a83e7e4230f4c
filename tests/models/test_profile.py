import math
import platform
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.models import profile
from pytest_ecgen.models.profile import profile_model

MIB = 2**20


@pytest.fixture
def clock(monkeypatch):
    """A clock that advances only when a test sets `now`."""
    state = SimpleNamespace(now=0.0)
    fake = SimpleNamespace(
        perf_counter=lambda: state.now, get_clock_info=profile.time.get_clock_info
    )
    monkeypatch.setattr(profile, "time", fake)
    return state


def test_counts_shared_parameters_once_and_excludes_frozen_from_trainable():
    shared, frozen = nn.Linear(4, 4), nn.Linear(4, 2).requires_grad_(False)
    model = nn.Sequential(shared, shared, frozen)
    result = profile_model(model, torch.ones(3, 4))
    assert (result.parameters, result.trainable_parameters) == (30, 20)
    assert result.noise["parameters"] == result.noise["trainable_parameters"] == 0
    assert result.model is model
    assert profile_model(model.forward, torch.ones(3, 4)).parameters == 30


def test_counts_lazy_module_after_initialization():
    model = nn.Sequential(nn.LazyLinear(2), nn.LazyBatchNorm1d())
    assert profile_model(model, torch.ones(3, 4)).parameters == 14


def test_accepts_exported_module():
    exported = torch.export.export(nn.Linear(4, 2).eval(), (torch.ones(3, 4),)).module()
    assert profile_model(exported, torch.ones(3, 4)).parameters == 10


def test_plain_callable_has_no_parameter_count():
    result = profile_model(np.sin, np.ones((2, 3)))
    assert math.isnan(result.parameters)
    assert math.isnan(result.trainable_parameters)


def test_latency_is_median_after_warmup(clock):
    durations = iter([9, 9, 0.01, 0.02, 0.03, 0.04, 5])

    def model(z):
        clock.now += next(durations, 0)
        return np.zeros((len(z), 2, 10))

    result = profile_model(model, np.zeros((6, 4)), warmup=2, repeats=5)
    assert result.latency_ms == pytest.approx(30)
    assert result.throughput == pytest.approx(200)
    assert result.noise["latency_ms"] == pytest.approx(8.31, abs=0.01)  # 1.2533 × 14.826 / √5
    assert result.noise["throughput"] == pytest.approx(200 * 8.31 / 30, abs=0.1)


@pytest.mark.parametrize(
    ("example", "output", "options", "recordings"),
    [
        (5, (5, 2, 10), {}, 5),
        (np.zeros(100), (1, 2, 10), {}, 1),
        ((np.zeros(3), np.zeros((7, 4))), (7,), {}, 7),
        ({"z": np.zeros(100)}, (12, 10), {"recordings": 1}, 1),
    ],
)
def test_throughput_counts_recordings(clock, example, output, options, recordings):
    def model(*args, **keywords):
        clock.now += 1
        return np.zeros(output)

    result = profile_model(model, example, **options)
    assert result.throughput == recordings
    assert result.noise["latency_ms"] == 100  # equal calls still leave noise between runs


def test_input_description_has_no_addresses():
    example = {"z": torch.zeros(2, 3), "steps": 5, "y": [np.zeros(2, np.int64)], "rng": object()}
    described = profile_model(lambda **_: None, example).input
    assert described == "{rng: object, steps: 5, y: (int64[2]), z: float32[2, 3]}"


def test_hardware_is_stable_and_excludes_hostname():
    first, second = (profile_model(abs, 1).hardware for _ in range(2))
    assert first == second
    assert first.endswith(("core", "cores"))
    assert platform.node() not in first.split(", ")


@pytest.mark.parametrize("library", [np, torch])
def test_peak_memory_is_maximum_concurrent_allocation(library):
    def model(_):
        for _ in range(3):
            arrays = [library.ones(MIB, dtype=library.float32) for _ in range(2)]
            del arrays

    assert profile_model(model, 0, repeats=1).peak_memory_mb == pytest.approx(8, abs=0.05)
    assert not tracemalloc.is_tracing()


def test_peak_memory_includes_weights(capfd):
    result = profile_model(nn.Embedding(1024, 512), torch.arange(512), repeats=1)
    assert result.peak_memory_mb == pytest.approx(2 + 1, abs=0.05)
    assert capfd.readouterr() == ("", "")


class StatefulModule(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.frozen = nn.BatchNorm1d(4), nn.Dropout()
        self.register_buffer("in_place", torch.zeros(1))
        self.register_buffer("replaced", torch.zeros(1))
        self.observed_modes = set()

    def forward(self, x, fail=False):
        self.observed_modes.add((self.training, self.norm.training, torch.is_grad_enabled()))
        self.in_place += 1
        self.replaced = self.replaced + 1
        x = self.norm(x + torch.randn_like(x))
        if fail:
            raise ZeroDivisionError
        return x


@pytest.mark.parametrize("fail", [False, True])
def test_restores_module_and_rng_state(fail):
    model = StatefulModule()
    model.frozen.eval()
    rng = torch.get_rng_state()
    if fail:
        with pytest.raises(ZeroDivisionError):
            profile_model(model, (torch.ones(3, 4), True))
    else:
        profile_model(model, torch.ones(3, 4))
    assert model.observed_modes == {(False, False, False)}
    assert [submodule.training for submodule in model.modules()] == [True, True, False]
    assert model.in_place == model.replaced == model.norm.num_batches_tracked == 0
    assert torch.equal(torch.get_rng_state(), rng)
    assert torch.is_grad_enabled()


@pytest.mark.parametrize("location", ["model", "input", "output"])
def test_synchronizes_active_cuda_device(monkeypatch, clock, location):
    device, queued, allocated = torch.device("cuda:1"), [], [5 * MIB]
    on_gpu = SimpleNamespace(
        shape=(2, 4),
        dtype="float32",
        is_cuda=True,
        device=device,
        requires_grad=True,
        numel=lambda: 0,
        element_size=lambda: 4,
    )

    def synchronize(requested):
        assert requested == device
        clock.now += sum(queued)
        queued.clear()

    mocks = {
        "synchronize": synchronize,
        "get_device_name": {device: "Mock GPU"}.get,
        "memory_allocated": {device: 5 * MIB}.get,
        "max_memory_allocated": lambda _: max(allocated),
        "reset_peak_memory_stats": lambda _: allocated.clear(),
        "get_rng_state": lambda _: None,
        "set_rng_state": lambda *_: None,
    }
    for name, mock in mocks.items():
        monkeypatch.setattr(torch.cuda, name, mock)

    class Asynchronous(nn.Module):
        def parameters(self):
            return [on_gpu] * (location == "model")

        def forward(self, _):
            allocated.append((50 if clock.now == 0 else 8) * MIB)
            queued.append(0.25)
            return on_gpu if location == "output" else None

    result = profile_model(Asynchronous(), on_gpu if location == "input" else 0, repeats=1)
    assert result.latency_ms == 250
    assert result.peak_memory_mb == 3
    assert result.hardware.startswith("Mock GPU, ")


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("path.pt", {}, "callable"),
        (abs, {"repeats": 0}, "repeats"),
        (abs, {"warmup": 0.5}, "warmup"),
    ],
)
def test_invalid_arguments_raise(model, options, message):
    with pytest.raises(EcgenError, match=message):
        profile_model(model, 1, **options)


def test_torch_is_not_imported():
    code = (
        "import sys, pytest_ecgen.metrics.conditional, pytest_ecgen.metrics.critic\n"
        "import pytest_ecgen.metrics.reconstruction\n"
        "from pytest_ecgen.models.profile import profile_model\n"
        "assert profile_model(bytearray, 2**21).peak_memory_mb >= 2\n"
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
