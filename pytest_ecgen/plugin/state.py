"""The state that the plugin's modules share. The entry module fills it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

from pytest_ecgen.errors import EcgenError

if TYPE_CHECKING:
    from pytest_ecgen.plugin.session import EcgenSession

WORKER_KEY = "ecgen"
SESSION_FACTORY = pytest.StashKey[Callable[[], "EcgenSession"]]()
_SESSION = pytest.StashKey["EcgenSession"]()

running_items: list[pytest.Item] = []
"""The running test is last. There are several where a test runs pytest itself."""


def get_session(config: pytest.Config) -> EcgenSession:
    """Return the run's session, which is built on first use."""
    if _SESSION not in config.stash:
        config.stash[_SESSION] = config.stash[SESSION_FACTORY]()
    return config.stash[_SESSION]


def get_running_test() -> tuple[EcgenSession, pytest.Item]:
    if not running_items:
        raise EcgenError("assert_metric runs inside a test; elsewhere use run_gates or evaluate")
    return get_session(running_items[-1].config), running_items[-1]
