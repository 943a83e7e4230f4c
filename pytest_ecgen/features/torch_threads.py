"""The torch thread limit that the encoders and the label classifier share."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def use_single_torch_thread() -> Iterator[None]:
    """Limit torch to one thread, because its rounding depends on the thread count."""
    import torch

    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
