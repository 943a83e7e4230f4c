"""Importing this package from its installed bytecode.

pytest rewrites the assertions in every module of a plugin, and compiles it again. That takes 0.8 s
in each fresh environment, and the package has no assertion that a user should see.
"""

from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


class PlainFinder:
    """Finds this package's modules before pytest's import hook does."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_own = name.startswith("pytest_ecgen.")
        return PathFinder.find_spec(name, path, target) if is_own else None
