"""Metrics that carry their own statistical test, and so need no splits of the real set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pytest_ecgen.errors import CannotMeasureError
from pytest_ecgen.metrics.base import Direction, MetricResult
from pytest_ecgen.metrics.feature_metric import FeatureMetric

type Groups = Mapping[str, list[float]]
"""A check's statistics of the accepted set. The names are keys in baseline.yaml."""


@dataclass(frozen=True)
class Deviation:
    """A significant finding of a check, which limits.yaml can waive by `name` up to a `size`."""

    name: str
    text: str
    size: float
    noise_allowance: float
    """How much larger `size` may be in another draw of the same generator."""
    is_material: bool = True


@dataclass(frozen=True, kw_only=True)
class CheckResult:
    """The outcome of a check's own test."""

    passed: bool
    floor: float
    noise: float
    real_noise: float
    """The noise of a real set of the synthetic set's size."""
    bound: float
    limit: float | None
    """The limit on the score; None where the parts of the result are tested separately."""
    limit_source: str
    findings: list[str]
    """The causes of a failure, largest first; after a regression, what changed."""
    groups: dict[str, list[float]] = field(default_factory=dict)
    """What a baseline stores, to be passed back to `run_test` as `accepted`."""
    deviations: Sequence[Deviation] = ()
    """Every significant finding. If there are none, nothing can be waived."""
    notes: Sequence[str] = ()
    improved: bool = False
    """Whether the set is clearly closer to real than the accepted one."""
    is_warning: bool = False
    """Whether a set that passes is significantly, though not materially, worse."""
    is_imperceptible: bool = False
    """Whether the set differs significantly from real, but in nothing material."""
    accepted_distance: float | None = None
    overall_improvement: tuple[float, float] | None = None
    """The accepted and the current overall distance, where the current is clearly smaller."""
    drift: str = ""
    """How accepted steps and this set add up to a material regression from the best."""
    refusal: str = ""
    """Why this set can never pass or be accepted, whatever its limits."""
    is_unusable: bool = False
    """Whether other gates would only repeat this failure."""

    @classmethod
    def from_deviations(
        cls, deviations: Sequence[Deviation], has_baseline: bool, **fields: Any
    ) -> CheckResult:
        """Return the result of a check whose score is evidence, significant above 1."""
        passed = not any(each.is_material for each in deviations)
        is_warning = passed and bool(deviations)
        return cls(
            passed=passed,
            floor=0.0,
            noise=0.0,
            real_noise=0.0,
            bound=1.0,
            limit=None if has_baseline or is_warning else 1.0,
            deviations=deviations,
            is_warning=is_warning,
            **fields,
        )


@dataclass(kw_only=True)
class Check(FeatureMetric):
    """`measure` gets the one split of both whole samples, and `run_test` tests its result."""

    direction: ClassVar[Direction] = "lower"

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        """Test against the real set, or against the `groups` of the accepted set."""
        raise NotImplementedError

    def is_widened_by_value(self, group: str) -> bool:
        """Return whether each value of `group` is a limit of its own, where larger is worse."""
        return False

    def widen_groups(self, groups: Groups, replicate: Groups) -> dict[str, list[float]]:
        """Return, for each group, the worse of two seeds: the one whose first value is larger."""
        pairs = {name: (values, replicate.get(name, values)) for name, values in groups.items()}
        return {
            name: list(map(max, *pair, strict=True))
            if self.is_widened_by_value(name)
            else max(pair)
            for name, pair in pairs.items()
        }

    def require_groups(self, accepted: Groups | None, measured: Groups) -> None:
        """Raise if the baseline holds a group that is no longer measured, and so not tested."""
        if missing := sorted((accepted or {}).keys() - measured.keys()):
            raise CannotMeasureError(
                f"its baseline has the groups {', '.join(missing)}, which were not measured"
            )
