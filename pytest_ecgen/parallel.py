"""Parallel maps, BLAS thread limits and progress callbacks."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from pytest_ecgen.process_pool import ProcessPool

type ProgressCallback = Callable[[str, int, int], None]
"""Called with a label, the count of finished items and the total count."""

progress_callback: ContextVar[ProgressCallback | None] = ContextVar("progress", default=None)


def _get_xdist_worker_count() -> int:
    return int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))


@cache
def get_thread_count() -> int:
    """Return this process's share of the cores, which xdist workers divide."""
    return max(1, cpu_count() // _get_xdist_worker_count())


def get_worker_fraction() -> float:
    """Return this xdist worker's index over the worker count, in [0, 1)."""
    digits = "".join(filter(str.isdigit, os.environ.get("PYTEST_XDIST_WORKER", "")))
    return int(digits or 0) / _get_xdist_worker_count() % 1


@cache
def _get_threadpool_controller() -> Any:
    import scipy.linalg  # noqa: F401  (it brings a second BLAS, which must be loaded to be found)

    return ThreadpoolController()


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Keep BLAS on the calling thread, so that results do not depend on the core count."""
    return _get_threadpool_controller().limit(limits=1, user_api="blas")


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], thread_count: int | None = None
) -> list[Result]:
    """Return `function` of each item, in order, computed on all of this process's cores."""
    with limit_blas_threads(), ThreadPoolExecutor(thread_count or get_thread_count()) as executor:
        futures = [executor.submit(copy_context().run, function, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:
            executor.shutdown(cancel_futures=True)


def get_process_pool() -> ProcessPool:
    return _make_process_pool(os.getpid())


@cache
def _make_process_pool(pid: int) -> ProcessPool:
    """Keyed by `pid`, since a forked child would wait forever for its parent's workers."""
    return ProcessPool(get_thread_count())


def run_task[Result](function: Callable[..., Result], *arguments: Any) -> Result:
    return get_process_pool().run_task(function, *arguments)


def get_caller_count(queue_depth: int = 2) -> int:
    """Return the thread count for a map whose tasks go through `run_task`.

    A `queue_depth` of 2 sends a worker its next task while it computes one.
    """
    pool = get_process_pool()
    return 1 + queue_depth * pool.worker_count if pool.is_started else get_thread_count()


def map_in_processes[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """As `map_in_threads`, but with the worker processes if a large pass has started them."""
    return map_in_threads(partial(run_task, function), items, get_caller_count(queue_depth=1))


def track_progress[Item](label: str, items: Iterable[Item], total: int) -> Iterator[Item]:
    """Yield `items`, and call the current `progress_callback` after each."""
    callback = progress_callback.get()
    for finished_count, item in enumerate(items, start=1):
        yield item
        if callback:
            callback(label, finished_count, total)
