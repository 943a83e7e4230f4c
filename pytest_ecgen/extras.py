"""Dependencies that are not part of the default install."""

import sys
from importlib.util import find_spec

from pytest_ecgen.errors import EcgenError


def require_extra(package: str, feature: str, extra: str = "torch") -> None:
    """Raise unless `package` is installed. The error names `feature` and the `extra` to install."""
    if sys.modules.get(package) is None and find_spec(package) is None:
        raise EcgenError(
            f"{feature} needs {package}, which is not installed; install pytest-ecgen[{extra}], "
            f'as in pip install ".[{extra}]" in a clone'
        )
