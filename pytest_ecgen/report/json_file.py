"""The JSON report. schema.json is its format, and the source of its field lists."""

import json
import platform
from functools import cache
from importlib.metadata import distributions
from importlib.resources import files
from typing import Any

import msgspec

from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.run.record import RunRecord

FORMAT = 1
_PACKAGES = ("pytest-ecgen", "pytest", "numpy", "scipy", "torch")


def format_json(record: RunRecord) -> str:
    """Return the report's text. A number that is not finite becomes null."""
    versions = {name: found.version for name in _PACKAGES for found in distributions(name=name)}
    content = {
        "format": FORMAT,
        "passed": record.passed,
        "problems": record.problems,
        "versions": {"python": platform.python_version()} | versions,
        "settings": record.settings,
        "compared": {name: _get_fields(x, "compared") for name, x in record.compared.items()},
        "ranking": record.ranking,
        "gates": list(map(get_gate_fields, record.gates)),
    }
    return json.dumps(msgspec.json.decode(msgspec.json.encode(content)), indent=1) + "\n"


def get_gate_fields(gate: GateResult) -> dict[str, Any]:
    return _get_fields(gate, "gate")


@cache
def _read_schema() -> Any:
    return json.loads(files(__package__).joinpath("schema.json").read_bytes())


def _get_fields(value: object, definition: str) -> dict[str, Any]:
    return {
        name: getattr(value, name) for name in _read_schema()["$defs"][definition]["properties"]
    }
