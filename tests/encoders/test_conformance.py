"""The published backbones against vectors from their authors' code, on random weights."""

import json
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from pytest_ecgen.data.leads import INDEPENDENT_LEADS, STANDARD_LEADS
from pytest_ecgen.encoders import ENCODERS, get_encoder

pytestmark = pytest.mark.realdata


@pytest.fixture(scope="module", params=["ecgfounder", "hubert_ecg", "ecgfm"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def vectors(name, data_directory):
    with np.load(data_directory.parent / "backbones" / f"{name}.npz") as arrays:
        return dict(arrays)


@pytest.fixture(scope="module")
def weights_directory(name, data_directory):
    from tests.encoders import random_checkpoints

    shapes = json.loads((data_directory.parent / "backbones" / f"{name}_keys.json").read_text())
    with TemporaryDirectory() as path:  # not tmp_path, which pytest would keep
        random_checkpoints.write_checkpoint(name, shapes, Path(path) / ENCODERS[name].filename)
        yield Path(path)


@pytest.fixture(scope="module")
def encoder(name, weights_directory):
    return get_encoder(name, weights=weights_directory)


@pytest.fixture(scope="module")
def embeddings(encoder, vectors):
    return encoder.encode(vectors["raw"])


def compute_relative_error(actual, expected):
    return np.max(np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1))


def test_preprocessing_matches(name, vectors):
    for raw, expected in zip(vectors["raw"], vectors["preprocessed"], strict=True):
        segments = get_encoder(name).make_segments(raw.astype(np.float64), 500)
        np.testing.assert_allclose(segments.reshape(expected.shape), expected, atol=1e-4, rtol=0)


def test_embeddings_match(embeddings, vectors):
    expected = vectors.get("embedding_mean_of_segments", vectors["embedding"])
    assert embeddings.dtype == np.float32
    assert compute_relative_error(embeddings, expected) < 2e-5


def test_embeddings_are_bit_identical_across_batch_and_thread_counts(
    name, weights_directory, embeddings, vectors
):
    import torch

    thread_count = torch.get_num_threads()
    torch.set_num_threads(thread_count + 1)
    try:
        unbatched = ENCODERS[name](batch_size=1, weights=weights_directory).encode(
            vectors["raw"][2:]
        )
        assert torch.get_num_threads() == thread_count + 1
    finally:
        torch.set_num_threads(thread_count)
    assert unbatched.tobytes() == embeddings[2:].tobytes()


def test_reordered_independent_leads_match_twelve_leads(encoder, vectors):
    all_leads = vectors["raw"][:1, :, :2500].copy()
    lead_i, lead_ii = all_leads[0, :2]
    all_leads[0, 2:6] = (
        lead_ii - lead_i,
        -(lead_i + lead_ii) / 2,
        lead_i - lead_ii / 2,
        lead_ii - lead_i / 2,
    )
    leads = INDEPENDENT_LEADS[::-1]
    independent = all_leads[:, [*map(STANDARD_LEADS.index, leads)]]
    assert (
        compute_relative_error(encoder.encode(independent, 500, leads), encoder.encode(all_leads))
        < 2e-5
    )


def test_explicit_file_on_torch_device_matches(name, encoder, embeddings, vectors):
    import torch

    state = torch.get_rng_state()
    # "cpu:0" uses the code path of every device other than plain "cpu".
    other = ENCODERS[name](device="cpu:0", batch_size=1, weights=encoder.file)
    assert other.network is not encoder.network
    assert torch.equal(torch.get_rng_state(), state)
    assert compute_relative_error(other.encode(vectors["raw"][:1]), embeddings[:1]) < 2e-5
    assert len(pickle.dumps(other.feature)) < 1000
