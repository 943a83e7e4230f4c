"""The base class of the built-in metrics, which score splits of shared features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from math import inf, isnan
from numbers import Integral, Real
from typing import Any, ClassVar

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import Feature
from pytest_ecgen.metrics.base import BaseMetric, Direction, MetricResult
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.stats.resampling import Split


@dataclass(kw_only=True)
class FeatureMetric(BaseMetric):
    """A metric that implements `measure`. `fs` is the rate, in Hz, of arrays given to `compute`."""

    direction: ClassVar[Direction] = "lower"
    features: ClassVar[Sequence[Feature]] = ()
    split_count = 32
    subsample_count = 24
    is_average = False

    seed: int = 42
    fs: float = 500.0

    def __post_init__(self) -> None:
        for parameter in fields(self):
            value = getattr(self, parameter.name)
            expected_type: Any
            if parameter.type in (int, int | None):
                expected_type, minimum = Integral, int(parameter.name != "seed")
            elif parameter.type is float:
                expected_type, minimum = Real, 0
            else:
                continue
            if value is None and parameter.type == int | None:
                continue
            if (
                isinstance(value, bool)
                or not isinstance(value, expected_type)
                or not minimum <= value < inf
            ):
                expected = "an integer" if expected_type is Integral else "a number"
                raise EcgenError(
                    f"{self.name}: {parameter.name} must be {expected} >= {minimum}, got {value!r}"
                )
            setattr(self, parameter.name, int(value) if expected_type is Integral else float(value))

    def compute(
        self, real: Any, synth: Any, lead_names: Sequence[str] | None = None
    ) -> MetricResult:
        return score_whole_sets(self, Comparison.from_data(real, synth, self.fs, lead_names))

    def get_features(self) -> Sequence[Feature]:
        return self.features

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        raise NotImplementedError

    def average_measured_leads(
        self, per_lead: Mapping[str, float], reason: str, **details: Any
    ) -> MetricResult:
        """Return the mean over the leads that are not NaN; NaN with `reason` if all are."""
        measured = {lead: value for lead, value in per_lead.items() if not isnan(value)}
        return self.result(per_lead=measured, reason=reason, **details)
