"""How a failed gate or a missing set reaches a test."""

from typing import NoReturn

import pytest

from pytest_ecgen.errors import EcgenError


class GateFailure(pytest.fail.Exception, AssertionError):  # type: ignore[name-defined,misc]  # noqa: N818
    """A failed gate. pytest shows its message alone, with no traceback."""

    def __init__(self, message: str) -> None:
        pytest.fail.Exception.__init__(self, message, pytrace=False)


class UnavailableSet:
    """A fixture's value for a set that cannot be opened. Any use fails with the cause."""

    def __init__(self, error: EcgenError) -> None:
        self.error = error

    def __repr__(self) -> str:
        return f"<{self.error}>"

    def __len__(self) -> NoReturn:
        raise GateFailure(str(self.error))

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise GateFailure(str(self.error))
