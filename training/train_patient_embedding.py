"""Fit the identity encoder: python -m training.train_patient_embedding ARRAY LABELS"""

from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.leads import INDEPENDENT_LEADS
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.patient_embedding import WEIGHTS_PATH, compute_typical_beats
from training.privacy_data import FS, make_parser, read_recordings

COMPONENTS_PER_LEAD = 24


def fit_covariances(signals: Array, patient_ids: Array) -> Columns:
    """Return a basis for one lead's beat, and the moments of all leads' components in it."""
    blocks = (Block(chunk, FS, INDEPENDENT_LEADS) for chunk in np.array_split(signals, 50))
    beats = np.concatenate(list(map(compute_typical_beats, blocks)), dtype=float)
    leads = beats.reshape(-1, beats.shape[-1])
    basis = np.linalg.eigh(leads.T @ leads)[1][:, -COMPONENTS_PER_LEAD:]
    components = beats @ basis
    mean = components.mean(axis=0)
    centered = (components - mean).reshape(len(beats), -1)
    by_patient = pd.DataFrame(centered).groupby(patient_ids)
    deviations = centered - by_patient.transform("mean").to_numpy()
    total = centered.T @ centered / len(beats)
    within = deviations.T @ deviations / (len(beats) - by_patient.ngroups)
    tensors = {"total": total.reshape(2 * mean.shape), "within": within.reshape(2 * mean.shape)}
    tensors |= {"basis": basis, "mean": mean}
    return {key: np.ascontiguousarray(tensor, np.float32) for key, tensor in tensors.items()}


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH)
    options = parser.parse_args(arguments)
    signals, patient_ids = read_recordings(options.array, options.labels)
    options.out.write_bytes(safetensors.numpy.save(fit_covariances(signals, patient_ids)))
    print(f"wrote {options.out} from {len(signals)} recordings")


if __name__ == "__main__":
    main()
