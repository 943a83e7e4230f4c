"""ECGFounder: a residual CNN on 10 s at 500 Hz."""

import re
from functools import cache
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.encoders.published import (
    EPSILON,
    FS,
    PublishedEncoder,
    resample_linear,
    split_segments,
)

SECONDS = 10
# The checkpoint holds batch norms, but the authors disable them. `dense` is the classifier.
_UNUSED = re.compile(r"first_bn\.|dense\.|stage_list\.\d\.block_list\.\d\.bn\d\.")


class EcgFounder(PublishedEncoder):
    name = "ecgfounder"
    repository = "PKUDigitalHealth/ECGFounder"
    revision = "d9b1793951b2342f5f7e84f1ac03cd37f8a08724"
    filename = "12_lead_ECGFounder.pth"
    min_seconds = 1
    extra = "torch"
    cpu_batch_size = 4  # smaller batches make the last stages memory-bound

    def read_tensors(self) -> dict[str, Any]:
        import torch

        # The checkpoint holds one NumPy scalar, whose constructor NumPy 2 moved.
        scalar = np.float64(0).__reduce__()[0]
        names = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
        allowed: list[Any] = [*names, np.dtype, np.dtypes.Float64DType]
        with torch.serialization.safe_globals(allowed):
            tensors = torch.load(self.file, map_location="cpu", weights_only=True)["state_dict"]
        return {key: tensor for key, tensor in tensors.items() if not _UNUSED.match(key)}

    def make_network(self) -> Any:
        from pytest_ecgen.encoders.ecgfounder_network import Network

        return Network()

    def make_segments(self, signals: Array, fs: float) -> Array:
        signals = resample_linear(signals, fs)
        if (padding := SECONDS * FS - signals.shape[-1]) > 0:
            return np.pad(_preprocess_segment(signals), ((0, 0), (0, padding)))[None]
        return np.stack(list(map(_preprocess_segment, split_segments(signals, SECONDS))))


@cache
def _design_filters() -> tuple[tuple[Array, Array], ...]:
    from scipy.signal import butter, iirnotch

    return iirnotch(50, 30, FS), butter(4, (0.67, 40), "bandpass", fs=FS)


def _preprocess_segment(signals: Array) -> Array:
    """Apply a notch, a band-pass, baseline removal, then one z-score over all leads."""
    from scipy.ndimage import median_filter
    from scipy.signal import filtfilt

    for numerator, denominator in _design_filters():
        signals = filtfilt(numerator, denominator, signals)
    # SciPy's fast median filter supports only 1-D input.
    signals = signals - [median_filter(lead, 201, mode="constant") for lead in signals]
    return (signals - signals.mean()) / (signals.std() + EPSILON)
