"""The peak memory of one call, as counted by the allocators.

Resident set size is unsuitable, because it omits allocations that reuse freed pages.
"""

import os
import tracemalloc
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from pytest_ecgen.models.inference_context import get_loaded_torch


def measure_peak_bytes(call: Callable[[], object], devices: Sequence[Any]) -> int:
    """Return the peak allocation of `call` on the CUDA `devices`, or on the host if empty."""
    if devices:
        return _measure_cuda_peak(call, devices)
    return _measure_python_peak(call) + (_measure_torch_peak(call) if get_loaded_torch() else 0)


def _measure_python_peak(call: Callable[[], object]) -> int:
    """Measure Python objects and NumPy arrays."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        baseline, _ = tracemalloc.get_traced_memory()
        call()
        return tracemalloc.get_traced_memory()[1] - baseline
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _measure_torch_peak(call: Callable[[], object]) -> int:
    """Measure torch's CPU tensors, which tracemalloc does not trace."""
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # silences the profiler's stderr output
    with get_loaded_torch().autograd.profiler.profile(
        profile_memory=True, use_kineto=True
    ) as profiler:
        call()
    events = [event for event in profiler.kineto_results.events() if event.name() == "[memory]"]
    events.sort(key=lambda event: event.start_ns())
    return max(accumulate((event.nbytes() for event in events), initial=0))


def _measure_cuda_peak(call: Callable[[], object], devices: Sequence[Any]) -> int:
    cuda = get_loaded_torch().cuda
    for device in devices:
        cuda.reset_peak_memory_stats(device)
    baseline = sum(cuda.memory_allocated(device) for device in devices)
    call()
    return sum(cuda.max_memory_allocated(device) for device in devices) - baseline
