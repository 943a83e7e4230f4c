"""A model's size, speed and memory as metrics. They have a baseline but no floor."""

from typing import Any

from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.models.profile import ModelProfile

MODEL_VALUES = {
    "parameters": "The model's parameter count.",
    "trainable_parameters": "The count of the model's parameters that take gradients.",
    "latency_ms": "The median time of one call of the model.",
    "throughput": "Recordings per second from the model.",
    "peak_memory_mb": "The model's weights plus the most that one call allocates.",
}


class ModelValue(BaseMetric):
    """One of `MODEL_VALUES`, read from a profile instead of measured on recordings."""

    def __init__(self, name: str, profile: ModelProfile) -> None:
        direction = "higher" if name == "throughput" else "lower"
        vars(self).update(name=name, description=MODEL_VALUES[name], direction=direction)
        self.profile = profile
        self.hardware = profile.hardware if name in ("latency_ms", "throughput") else None

    def parameters(self) -> dict[str, Any]:
        return {"input": self.profile.input}
