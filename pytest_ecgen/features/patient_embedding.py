"""An embedding in which two recordings of one patient are close, for any choice of leads.

It is a linear discriminant of the typical beat. The shipped file holds the covariances between
and within patients, so the discriminant is solved for the leads that a set has.
"""

from functools import cache
from pathlib import Path

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.leads import INDEPENDENT_LEADS
from pytest_ecgen.features.beat_codes import (
    extract_beats,
    get_slope_energy,
    get_traces,
    normalize_vectors,
    read_weights,
)
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.features.lead_derivation import get_independent_leads

WEIGHTS_PATH = Path(__file__).with_suffix(".safetensors")

_MAX_SIZE = 48
_RIDGE = 0.01
_TRIMMED_FRACTION = 0.3


def compute_typical_beats(block: Block) -> Array:
    """Return the trimmed mean beat, (recordings, independent leads, samples), at an RMS norm of 1.

    It shares its steps with the copy search, and costs a fraction of `get_median_beats`.
    """
    energy = get_slope_energy(block).sum(axis=1, keepdims=True)
    beats = np.sort(extract_beats(get_traces(block), energy), axis=2)
    trimmed_count = int(_TRIMMED_FRACTION * beats.shape[2])
    typical = beats[:, :, trimmed_count : beats.shape[2] - trimmed_count].mean(axis=2)
    flat = normalize_vectors(typical.reshape(len(typical), -1))
    return flat.reshape(typical.shape) * typical.shape[1] ** 0.5


@cache
def _solve_discriminant(leads: tuple[str, ...]) -> tuple[Array, Array]:
    """Return the mean and the projection. An unknown lead is modelled as an uncorrelated II."""
    from scipy.linalg import eigh

    weights = read_weights(WEIGHTS_PATH)
    is_known = np.isin(leads, INDEPENDENT_LEADS)
    slots = [INDEPENDENT_LEADS.index(lead) for lead in np.where(is_known, leads, "II")]
    is_related = np.outer(is_known, is_known) | np.eye(len(leads), dtype=bool)
    mean = weights["mean"][slots].ravel()
    total, within = (
        (weights[name][slots][:, :, slots] * is_related[:, None, :, None])
        .reshape(len(mean), -1)
        .astype(float)
        for name in ("total", "within")
    )
    _, axes = eigh(total, within + _RIDGE * within.diagonal().mean() * np.eye(len(mean)))
    return mean, np.ascontiguousarray(axes[:, -_MAX_SIZE:], np.float32)


def _compute_patient_embedding(block: Block) -> Columns:
    leads = tuple(block.leads[index] for index in get_independent_leads(block.leads))
    mean, projection = _solve_discriminant(leads)
    components = compute_typical_beats(block) @ read_weights(WEIGHTS_PATH)["basis"]
    # One product per recording, so that results are bit-identical for any block size.
    inputs = components.reshape(len(components), 1, -1)
    embedding = normalize_vectors(((inputs - mean) @ projection)[:, 0])
    return {"embedding": embedding * inputs.any(axis=-1)}  # a flat recording is nobody's


PATIENT_EMBEDDING = Feature("patient_embedding", _compute_patient_embedding, cached=False)
"""`embedding` is a unit vector per recording. It identifies a patient."""
