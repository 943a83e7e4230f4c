"""The built-in suite. `from pytest_ecgen.suite import test_gate` puts it in your own test file."""

from typing import Any

import pytest

from pytest_ecgen.plugin.state import get_running_test


@pytest.mark.ecgen
def test_gate(ecgen_gate: Any, ecgen_real: Any, ecgen_synth: Any) -> None:
    """One gate of the suite."""
    session, item = get_running_test()
    session.run_suite_gate(item, ecgen_gate)
