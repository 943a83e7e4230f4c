"""Float32 arithmetic on accelerators that agrees with the CPU's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any


@contextmanager
def disable_reduced_precision() -> Iterator[None]:
    """Turn off TF32 and CUDA autocast, and restore the caller's settings afterwards.

    cuDNN uses TF32 by default, whose 10-bit mantissa makes a score depend on the device.
    """
    import torch

    with ExitStack() as stack:
        backends: Any = torch.backends
        for backend in (backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn):
            stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
            backend.fp32_precision = "ieee"
        stack.enter_context(torch.autocast("cuda", enabled=False))
        yield
