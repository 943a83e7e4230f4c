"""The base class of metrics, and their result."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.stats.resampling import Split

type Direction = Literal["lower", "higher", "close"]
HIGHER_IS_BETTER: dict[Direction, bool | None] = {"lower": False, "higher": True, "close": None}


@dataclass
class MetricResult:
    """One metric's result for a real and a synthetic set.

    Attributes:
        metric_name: The metric's key.
        score: In the metric's own unit; NaN if it could not be measured.
        higher_is_better: None if the best score is the one closest to the real set's.
        per_lead_scores: Scores by lead name; empty for a whole-recording metric.
        extra: Further fields. A numeric one can be gated as "metric.field".
        description: One sentence on what the metric measures.
        reference: The publication that defines the metric.
        reason: Why `score` is NaN.
        findings: Short sentences, with values and units, that a failing gate shows.
        recording_columns: Columns of the per-recording CSV, each as {synthetic row: value}.
    """

    metric_name: str
    score: float
    higher_is_better: bool | None = False
    per_lead_scores: dict[str, float] = field(default_factory=dict)
    extra: dict[str, Any] = field(default_factory=dict)
    description: str = ""
    reference: str = ""
    reason: str = ""
    findings: list[str] = field(default_factory=list)
    recording_columns: dict[str, dict[int, Any]] = field(default_factory=dict, repr=False)


class BaseMetric:
    """The base class of metrics. Set `name` and `direction`, and implement `compute`."""

    name: ClassVar[str] = ""
    description: ClassVar[str] = ""
    """One sentence on what the metric measures."""
    reference: ClassVar[str] = ""
    direction: ClassVar[Direction | None] = None
    """If None, the result's `higher_is_better` sets the direction."""
    field_directions: ClassVar[Mapping[str, Direction]] = {}
    """The fields of `extra` whose direction is not the score's."""
    version: ClassVar[int] = 1
    """Increment it when scores change, so that older baselines are rejected."""
    min_size: ClassVar[int] = 2
    """The minimum recording count on each side."""
    min_calibrated_size: ClassVar[int] = 4
    """The minimum for a calibrated gate, where half of a side must have a variance."""
    tolerance: ClassVar[float] = 0.0
    """The minimum margin of a calibrated limit, in the score's unit."""
    split_count: ClassVar[int] = 16
    """The number of real-against-real splits that estimate the floor."""
    subsample_count: ClassVar[int] = 16
    """The number of half-size subsamples that estimate the noise."""
    is_average: ClassVar[bool] = True
    """Whether the score is a mean over recordings, whose SD the splits underestimate."""
    accepts_non_finite: ClassVar[bool] = False
    """Whether non-finite synthetic recordings are measured instead of making the score NaN."""
    uses_training_set: ClassVar[bool] = False
    added_in: ClassVar[str] = "0.1.0"
    """The release that added it. Against an earlier release's baseline it is only reported."""
    is_paired: ClassVar[bool] = False
    """Whether synthetic recording i is paired with real recording i."""

    n_subsample: int | None = None

    def compute(
        self, real: Any, synth: Any, lead_names: Sequence[str] | None = None
    ) -> MetricResult:
        """Return the result for two sets.

        Args:
            real: Recordings, (recordings, leads, samples). In a run they are float32, in mV unless
                the sets are normalised.
            synth: Recordings with the same leads and sample count.
            lead_names: One name per lead.
        """
        raise NotImplementedError(f"{type(self).__name__} must define compute()")

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        """Return one result per split, whose indices refer to the recordings of `comparison`.

        Raises `CannotMeasureError` if no split can have a score.
        """
        if hasattr(self, "fs"):
            self.fs = comparison.fs
        return [
            self.compute(comparison.read(real), comparison.read(synth), comparison.leads)
            for real, synth in splits
        ]

    def get_features(self) -> Sequence[Feature]:
        """Return the features that `measure` reads, so that a run computes all in one pass."""
        return ()

    def list_features_for(self, comparison: Comparison) -> Sequence[Feature]:
        """Return `get_features`, and those that `measure` reads only for some sets."""
        return self.get_features()

    def get_unbounded_values(self, comparison: Comparison) -> Array | None:
        """Return the inputs, (recordings, ...), in which one recording can decide the score.

        Calibrated gates leave out a few recordings that are outliers in these values.
        """
        return None

    def get_unsupported_reason(self, real: FeatureTable) -> str | None:
        """Return why `real` cannot support the metric, such as missing limb leads, or None."""
        return None

    def get_label_columns(
        self, real_labels: Sequence[str], synth_labels: Sequence[str]
    ) -> list[str] | None:
        """Return which of the sets' label columns the score uses; None if it needs no labels."""
        return None

    def is_in_default_suite(self, real_labels: Sequence[str], synth_labels: Sequence[str]) -> bool:
        """Return whether the default suite has this gate, given the sets' label column names."""
        return self.get_label_columns(real_labels, synth_labels) != []

    def parameters(self) -> dict[str, Any]:
        """Return the constructor arguments that affect the score, which a baseline must match."""
        # A baseline records `fs` with the sets.
        names = [name for name in inspect.signature(type(self)).parameters if name != "fs"]
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def result(
        self,
        score: float | None = None,
        per_lead: Mapping[str, float] | None = None,
        extra: dict[str, Any] | None = None,
        findings: Sequence[str] = (),
        reason: str = "",
    ) -> MetricResult:
        """Return a `MetricResult` with this metric's name, direction and description.

        Args:
            score: In the metric's unit. Defaults to the mean of `per_lead`, or NaN without it.
            per_lead: Scores by lead name.
            extra: Further fields.
            findings: Sentences that a failing gate shows.
            reason: Why the score is NaN; dropped if it is not.
        """
        leads = {lead: float(value) for lead, value in (per_lead or {}).items()}
        if score is None:
            score = float(np.mean(list(leads.values()))) if leads else math.nan
        return MetricResult(
            self.name,
            float(score),
            HIGHER_IS_BETTER[self.direction or "lower"],
            leads,
            extra or {},
            self.description,
            self.reference,
            reason if math.isnan(score) else "",
            list(findings),
        )
