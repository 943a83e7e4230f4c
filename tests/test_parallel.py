import json
import subprocess
import sys

from pytest_ecgen import parallel

LATE_IMPORT = """
import json
from threadpoolctl import threadpool_info, threadpool_limits
from pytest_ecgen.parallel import limit_blas_threads
import numpy

def count_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

with limit_blas_threads():
    import scipy.linalg
    inside = count_threads()
with threadpool_limits(2, "blas"):
    with limit_blas_threads():
        nested = count_threads()
    print(json.dumps([inside, nested, count_threads()]))
"""


def test_limit_blas_threads_covers_every_blas_and_restores_them():
    output = subprocess.check_output([sys.executable, "-c", LATE_IMPORT], text=True)
    inside, nested, restored = json.loads(output)
    assert len(inside) >= 1, "threadpoolctl found no BLAS, so nothing was limited"
    assert inside == nested == [1] * len(inside)
    assert restored == [2] * len(inside)


def test_xdist_workers_divide_the_cores_and_start_at_different_blocks(monkeypatch):
    monkeypatch.setattr(parallel, "cpu_count", lambda: 16)
    monkeypatch.setenv("PYTEST_XDIST_WORKER_COUNT", "4")
    monkeypatch.setenv("PYTEST_XDIST_WORKER", "gw3")
    assert (parallel.get_thread_count.__wrapped__(), parallel.get_worker_fraction()) == (4, 0.75)


def test_track_progress_calls_callback_per_item():
    calls = []
    with parallel.progress_callback.set(lambda *call: calls.append(call)):
        assert list(parallel.track_progress("work", "ab", 2)) == ["a", "b"]
    assert calls == [("work", 1, 2), ("work", 2, 2)]
