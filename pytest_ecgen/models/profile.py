"""A model's size, speed and memory."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.models.hardware import describe_hardware
from pytest_ecgen.models.inference_context import (
    collect_arrays,
    get_cuda_devices,
    get_loaded_torch,
    get_owning_module,
    get_state_tensors,
    preserve_model_state,
)
from pytest_ecgen.models.memory import measure_peak_bytes

MEGABYTE = 2**20
# Variance between runs exceeds that within one: load, clock rate and memory layout differ.
MIN_TIMING_NOISE = 0.1
MEMORY_NOISE = 0.01
MIN_MEMORY_NOISE_MB = 0.01
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class ModelProfile:
    """The cost of one call of a model."""

    parameters: float
    """NaN for a plain callable, like `trainable_parameters`."""
    trainable_parameters: float
    latency_ms: float
    """The median time of one call."""
    throughput: float
    """Recordings per second."""
    peak_memory_mb: float
    """Parameters and buffers, plus the peak allocation of one call, in MiB."""
    noise: dict[str, float]
    """The SD to expect between runs, for each of the five values."""
    hardware: str
    input: str
    """The example's shapes and dtypes."""
    model: Any = field(repr=False, compare=False)


def profile_model(
    model: Callable[..., Any],
    example: Any,
    *,
    warmup: int = 3,
    repeats: int = 20,
    recordings: int | None = None,
) -> ModelProfile:
    """Measure a model's size, latency and peak memory, in eval mode without gradients.

    Args:
        model: A torch module, a method of one, or any callable.
        example: One argument, a tuple of arguments or a dict of keyword arguments.
        warmup: The number of untimed calls, at least 1.
        repeats: The number of timed calls, at least 1.
        recordings: The recordings per call. The default is inferred from the array shapes.

    Returns:
        Parameter counts, latency in ms, throughput in recordings/s and peak memory in MiB.
    """
    _validate_arguments(model, warmup, repeats, recordings)
    if isinstance(example, Mapping):
        call = partial(model, **example)
    else:
        call = partial(model, *(example if isinstance(example, tuple) else (example,)))
    inputs = collect_arrays(example)
    tensors = [*get_state_tensors(model), *inputs]
    with preserve_model_state(model, get_cuda_devices(tensors)):
        for _ in range(warmup):
            outputs = collect_arrays(call())
        # A closure's device may be observable only from its output.
        devices = get_cuda_devices([*tensors, *outputs])
        recordings = recordings or _infer_batch_size(inputs, outputs)
        del outputs
        seconds = np.array([_time_call(call, devices) for _ in range(repeats)])
        allocated = measure_peak_bytes(call, devices)
    latency = float(np.median(seconds))
    relative_sd = _MAD_TO_SD * float(np.median(np.abs(seconds - latency))) / latency
    # The standard error of the median, relative to the median.
    timing_noise = max(relative_sd * math.sqrt(math.pi / 2 / repeats), MIN_TIMING_NOISE)
    state_bytes = sum(tensor.numel() * tensor.element_size() for tensor in get_state_tensors(model))
    memory = (state_bytes + allocated) / MEGABYTE
    parameters, trainable = _count_parameters(model)
    return ModelProfile(
        parameters=parameters,
        trainable_parameters=trainable,
        latency_ms=1000 * latency,
        throughput=recordings / latency,
        peak_memory_mb=memory,
        noise={
            "parameters": 0.0,
            "trainable_parameters": 0.0,
            "latency_ms": timing_noise * 1000 * latency,
            "throughput": timing_noise * recordings / latency,
            "peak_memory_mb": max(MEMORY_NOISE * memory, MIN_MEMORY_NOISE_MB),
        },
        hardware=describe_hardware(devices),
        input=_describe_input(example),
        model=model,
    )


def _validate_arguments(model: object, warmup: int, repeats: int, recordings: int | None) -> None:
    if not callable(model):
        raise EcgenError(f"model must be a torch module or a callable, got {type(model).__name__}")
    recordings = 1 if recordings is None else recordings
    counts = {"warmup": warmup, "repeats": repeats, "recordings": recordings}
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise EcgenError(f"{name} must be an integer >= 1, got {count!r}")


def _time_call(call: Callable[[], object], devices: Sequence[Any]) -> float:
    def read_synchronized_clock() -> float:
        for device in devices:
            get_loaded_torch().cuda.synchronize(device)
        return time.perf_counter()

    start = read_synchronized_clock()
    call()
    return max(read_synchronized_clock() - start, time.get_clock_info("perf_counter").resolution)


def _infer_batch_size(inputs: Sequence[Any], outputs: Sequence[Any]) -> int:
    """Return axis 0 of a 3-D output, else of the first multidimensional input or output."""
    batches = [array for array in outputs if len(array.shape) == 3]
    batches += [array for array in (*inputs, *outputs) if len(array.shape) > 1]
    return int(batches[0].shape[0]) if batches else 1


def _count_parameters(model: object) -> tuple[float, float]:
    if (module := get_owning_module(model)) is None:
        return math.nan, math.nan
    sizes = [(tensor.numel(), tensor.requires_grad) for tensor in module.parameters()]
    return sum(size for size, _ in sizes), sum(size for size, is_trainable in sizes if is_trainable)


def _describe_input(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(sorted(f"{k}: {_describe_input(v)}" for k, v in value.items())) + "}"
    if isinstance(value, tuple | list):
        return "(" + ", ".join(map(_describe_input, value)) + ")"
    if value is None or isinstance(value, int | float | str):
        return repr(value)  # such as a batch size or a number of steps, which set the cost
    for array in collect_arrays(value):
        return f"{str(array.dtype).removeprefix('torch.')}{list(array.shape)}"
    return type(value).__name__
