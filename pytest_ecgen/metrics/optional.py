"""The base class of the metrics that papers report and the default suite does not need."""

from collections.abc import Sequence

from pytest_ecgen.metrics.feature_metric import FeatureMetric


class OptionalMetric(FeatureMetric):
    """A metric that runs only when it is named, asserted or given a limit."""

    added_in = "0.3.0"
    split_count = 16
    subsample_count = 16

    def is_in_default_suite(self, real_labels: Sequence[str], synth_labels: Sequence[str]) -> bool:
        return False
