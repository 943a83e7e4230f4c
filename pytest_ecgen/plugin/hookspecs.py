"""The hooks that a conftest.py or another plugin may implement."""

from typing import Any

import pytest


@pytest.hookspec
def pytest_ecgen_metrics(config: pytest.Config) -> Any:
    """Return `BaseMetric` subclasses: a list of named ones, or a mapping from key to class."""


@pytest.hookspec
def pytest_ecgen_encoders(config: pytest.Config) -> Any:
    """Return a mapping from backbone name to `Encoder` subclass."""
