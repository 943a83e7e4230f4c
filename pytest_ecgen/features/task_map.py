"""Mapping a function over tasks with joblib, so that a Dask backend can divide them."""

from collections.abc import Callable, Iterable
from typing import Any

from joblib import Parallel, delayed
from joblib.parallel import ThreadingBackend, get_active_backend

from pytest_ecgen.parallel import get_caller_count, get_thread_count, limit_blas_threads, run_task


def is_local_backend() -> bool:
    return isinstance(get_active_backend(prefer="threads")[0], ThreadingBackend)


def map_tasks[Result](
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
) -> list[Result]:
    """Return `function(*task)` for each task, in order. The default backend is threads."""
    return _run_parallel(get_thread_count(), (delayed(function)(*task) for task in tasks))


def map_small_tasks[Result](
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
) -> list[Result]:
    """As `map_tasks`, for arguments that are small enough to send to a worker process."""
    return _run_parallel(get_caller_count(), (delayed(run_task)(function, *x) for x in tasks))


def _run_parallel(thread_count: int, calls: Iterable[Any]) -> list[Any]:
    with limit_blas_threads():
        return Parallel(thread_count if is_local_backend() else -1, prefer="threads")(calls)
