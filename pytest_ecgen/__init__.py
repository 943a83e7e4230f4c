"""A pytest plugin that stops a worse ECG generator from being released."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pytest_ecgen.plain_imports import PlainFinder
from pytest_ecgen.version import __version__ as __version__

if TYPE_CHECKING:
    from pytest_ecgen.api import run_gates as run_gates
    from pytest_ecgen.data.ecg_set import EcgSet as EcgSet
    from pytest_ecgen.data.load import load_ecg as load_ecg
    from pytest_ecgen.errors import EcgenError as EcgenError
    from pytest_ecgen.features.beats import detect_beats as detect_beats
    from pytest_ecgen.features.intervals import measure_intervals as measure_intervals
    from pytest_ecgen.plugin.assertion import assert_metric as assert_metric
    from pytest_ecgen.report.result import RunResult as RunResult
    from pytest_ecgen.run.evaluate import evaluate as evaluate
    from pytest_ecgen.run.monitor import EcgMonitor as EcgMonitor

# Every pytest run on the machine imports this package, so its names load on first use.
_MODULES = {
    "EcgMonitor": "run.monitor",
    "EcgSet": "data.ecg_set",
    "EcgenError": "errors",
    "RunResult": "report.result",
    "assert_metric": "plugin.assertion",
    "detect_beats": "features.beats",
    "evaluate": "run.evaluate",
    "load_ecg": "data.load",
    "measure_intervals": "features.intervals",
    "run_gates": "api",
}
__all__ = list(_MODULES)

sys.meta_path.insert(0, PlainFinder())


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
