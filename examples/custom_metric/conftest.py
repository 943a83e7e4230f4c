import numpy as np

from pytest_ecgen.encoders import Encoder
from pytest_ecgen.metrics import BaseMetric


class SteepestSlope(BaseMetric):
    name = "steepest_slope"
    description = "The relative error of each lead's typical steepest slope."
    direction = "lower"

    def compute(self, real, synth, lead_names=None):
        """Both sets are arrays, (recordings, leads, samples). The score is the leads' mean."""
        expected, found = (np.abs(np.diff(each)).max(axis=2).mean(axis=0) for each in (real, synth))
        errors = np.abs(found / expected - 1)
        return self.result(per_lead=dict(zip(lead_names, errors, strict=True)))


class Bands(Encoder):
    """The log power in eight frequency bands. A network of your own goes in `embed`."""

    identity = "bands-1"  # change it with the embeddings, so that older baselines are refused

    def embed(self, batch, fs, leads):
        power = np.square(np.abs(np.fft.rfft(batch)[..., 1:])).mean(axis=1)
        bands = [band.mean(axis=1) for band in np.array_split(power, 8, axis=1)]
        return np.log(np.stack(bands, axis=1) + 1e-9)


def pytest_ecgen_metrics():
    return [SteepestSlope]


def pytest_ecgen_encoders():
    return {"bands": Bands}
