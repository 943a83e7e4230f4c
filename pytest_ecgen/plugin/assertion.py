"""`assert_metric`, the same whether it is imported or taken as a fixture."""

# Strings, so that `inspect.signature` works without importing the metrics.
from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pytest

from pytest_ecgen.plugin.state import get_running_test

if TYPE_CHECKING:
    from pytest_ecgen.metrics import MetricResult


def assert_metric(
    name: str,
    *,
    below: float | str | None = None,
    above: float | str | None = None,
    lead: str | None = None,
    where: Mapping[str, Any] | None = None,
    **params: Any,
) -> MetricResult:
    """Fail the test unless the metric is within its limits, and return its result.

    Args:
        name: A metric's key, or "metric.field" for a value in its `extra`.
        below, above: Inclusive limits in the metric's unit: a number, or arithmetic on numbers,
            `baseline`, `best`, `floor` and `noise`. With neither, the threshold files' apply.
        lead: Gate one lead's score.
        where: Gate the recordings with these labels, such as {"MI": 1}.
        **params: The metric's parameters.

    >>> assert_metric("fed", below="baseline*1.2")
    """
    __tracebackhide__ = True
    session, item = get_running_test()
    return session.run_assertion(item, name, below, above, lead, where or {}, params)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> None:
    """Give a test that gates the `ecgen_synth` fixture, so that it runs for each synthetic set."""
    if not (isinstance(collector, pytest.Module | pytest.Class) and inspect.isfunction(obj)):
        return
    if collector.funcnamefilter(name) and uses_gates(obj):
        pytest.mark.usefixtures("ecgen_synth")(obj)


def uses_gates(function: Any, visited: set[object] | None = None) -> bool:
    """Return whether a function, or a helper in its module, uses this plugin's gates."""
    function, visited = inspect.unwrap(function), visited or set()
    visited.add(function)
    code = getattr(function, "__code__", None)
    if code is None:
        return False
    if {"assert_metric", "ecgen_metrics"} & set(code.co_varnames[: code.co_argcount]):
        return True
    package = sys.modules["pytest_ecgen"]
    for name in code.co_names:
        value = function.__globals__.get(name)
        if value is assert_metric or (value is package and "assert_metric" in code.co_names):
            return True
        is_helper = inspect.isfunction(value) and value.__globals__ is function.__globals__
        if is_helper and inspect.unwrap(value) not in visited and uses_gates(value, visited):
            return True
    return False
