"""Worker processes that share pure tasks with this process.

A third of a run holds the GIL, so two threads are only 1.3 times as fast as one. Workers take a
second to import the package. Only large jobs start them, and no task waits until they are ready.
"""

import atexit
import math
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from importlib import import_module
from typing import Any

import numpy as np

_MAX_WORKER_COUNT = 3
"""Each takes about 170 MB."""
_IDLE_TIMEOUT_S = 30
_BLAS_VARIABLES = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def raise_mmap_threshold() -> None:
    """Free a large array, after which glibc reuses block memory. That saves a seventh of a pass."""
    np.empty(30 * 2**20, np.uint8)


def _initialize_worker() -> None:
    for name in ("scipy.fft", "pytest_ecgen.metrics"):
        import_module(name)
    raise_mmap_threshold()
    # A worker holds nothing to save, and this process waits for it to exit.
    atexit.register(os._exit, 0)


class ProcessPool:
    """Uses `core_count` cores, of which one is this process's."""

    def __init__(self, core_count: int) -> None:
        self.worker_count = min(core_count - 1, _MAX_WORKER_COUNT)
        self._executor: Any = None
        self._last_use = -math.inf
        self._is_ready = threading.Event()
        self._local_lock = threading.Lock()

    @property
    def is_started(self) -> bool:
        """False again once idle workers have exited, so that no small job waits for new ones."""
        return time.monotonic() - self._last_use < _IDLE_TIMEOUT_S

    def start(self) -> None:
        """Start the workers, unless this process cannot have any. Results are the same without."""
        from loky import ProcessPoolExecutor

        if self.is_started or not self.worker_count or multiprocessing.current_process().daemon:
            return
        self._is_ready.clear()
        with suppress(OSError, BrokenExecutor):
            self._executor = self._executor or ProcessPoolExecutor(
                self.worker_count,
                timeout=_IDLE_TIMEOUT_S,
                initializer=_initialize_worker,
                env=dict.fromkeys(_BLAS_VARIABLES, "1"),
            )
            self._executor.submit(int).add_done_callback(lambda _: self._is_ready.set())
            self._last_use = time.monotonic()

    def run_task[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Return `function(*arguments)`, from a worker if this process is busy with another task.

        `function` must be importable from this package, and must not start threads.
        """
        if not self.is_started:
            return function(*arguments)
        while not self._local_lock.acquire(timeout=0 if self._is_ready.is_set() else 0.05):
            if self._is_ready.is_set():
                self._last_use = time.monotonic()
                try:
                    return self._executor.submit(function, *arguments).result()
                except BrokenExecutor:  # a worker was killed, so this process does the rest
                    self._is_ready.clear()
                    self._last_use = -math.inf
        try:
            return function(*arguments)
        finally:
            self._local_lock.release()
