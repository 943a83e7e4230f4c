"""Everything that is asked of one gate."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pytest_ecgen.gates.key import GateKey, to_serializable
from pytest_ecgen.gates.limits import GateLimits
from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.metrics.model_values import ModelValue
from pytest_ecgen.settings import DEFAULT_GENERATOR


@dataclass(frozen=True)
class GateSpec:
    key: GateKey
    metric: BaseMetric
    limits: GateLimits = GateLimits()
    generator: str = DEFAULT_GENERATOR
    is_required: bool = True
    """False for a default gate, which is left out where the real set cannot support it."""
    is_new: bool = False
    """Whether the gate is newer than the release that accepted the generator."""
    is_strict: bool = False
    """Whether a warning fails."""
    is_assertion: bool = False
    predates_acceptance: bool = False
    """Whether the generator's acceptance could have recorded this gate."""

    @cached_property
    def name(self) -> str:
        """The key in baseline.yaml, without parameters that no score depends on, like `device`."""
        if isinstance(self.metric, ModelValue):
            return str(self.key)
        parameters = self.metric.parameters() if self.key.params else {}
        params = {name: parameters[name] for name in self.key.params if name in parameters}
        return str(replace(self.key, params=params))

    @cached_property
    def params(self) -> dict[str, Any]:
        """The metric's parameters, as a baseline records them."""
        parameters = to_serializable(self.metric.parameters())
        return {name: value for name, value in sorted(parameters.items()) if value is not None}
