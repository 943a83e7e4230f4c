"""Content digests that are independent of a recording's file, format and index."""

import numpy as np
import xxhash

from pytest_ecgen.arrays import Columns, Index
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.features.store import FeatureTable

# Not a multiple of any recorder's step, so that a change of unit or dtype moves no sample across
# a rounding boundary.
_ROUNDING_OFFSET = 0.3719


def _compute_identity(block: Block) -> Columns:
    signals = block.signals[:, np.argsort(block.leads)]
    amplitude = np.abs(signals).mean(axis=(1, 2))
    # Steps of 1 µV or 10 µV for an ECG in mV, and proportional in any other unit.
    decades = np.floor(np.log10(np.maximum(amplitude, 1e-20) / _ROUNDING_OFFSET))
    digests = []
    for recording, scale, decade in zip(signals, 10 ** (2 - decades), decades, strict=True):
        steps = np.multiply(recording, scale, order="C")
        steps += _ROUNDING_OFFSET
        np.floor(steps, out=steps)
        digests.append(xxhash.xxh3_64_intdigest(steps.data, seed=int(decade) % 2**8))
    return {"digest": np.array(digests, np.uint64), "size": amplitude}


IDENTITY = Feature("identity", _compute_identity, cached=False)


def compute_fingerprint(table: FeatureTable) -> str:
    """Return an order-independent digest of the recordings."""
    return xxhash.xxh3_64_hexdigest(np.sort(table.get_feature(IDENTITY)["digest"]).tobytes())


def sort_by_content(table: FeatureTable) -> Index:
    """Return indices that sort the recordings by content, in an order robust to rounding."""
    identity = table.get_feature(IDENTITY)
    return np.lexsort([identity["digest"], identity["size"]])
