import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import safetensors.numpy

from pytest_ecgen.data.leads import INDEPENDENT_LEADS, STANDARD_LEADS
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.encoders import get_encoder
from pytest_ecgen.encoders.builtin import GAIN_WEIGHT
from pytest_ecgen.errors import CannotMeasureError, EcgenError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def encode():
    return get_encoder("builtin").encode


@pytest.fixture(scope="module")
def ecgs():
    return simulate(9).data


def compute_distances(first, second):
    return np.linalg.norm(first - second, axis=1)


def test_weights_are_under_2_mb_and_embedding_has_64_values(encode, ecgs):
    assert get_encoder("builtin").file.stat().st_size < 2_000_000
    embeddings = encode(ecgs)
    assert (embeddings.shape, embeddings.dtype) == ((9, 64), np.float32)


def test_cpu_encoding_imports_no_torch_or_scipy_signal():
    script = (
        "import sys, numpy; from pytest_ecgen.encoders import get_encoder\n"
        "encoder = get_encoder('builtin'); encoder.identity; get_encoder('ecgfm')\n"
        "encoder.encode(numpy.ones((1, 12, 5000)))\n"
        "print({'torch', 'transformers', 'huggingface_hub', 'scipy.signal'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.parametrize("batch_size", [1, 2, 7])
def test_embeddings_are_bit_identical_across_batch_sizes(encode, ecgs, batch_size):
    reversed_embeddings = get_encoder("builtin", batch_size=batch_size).encode(ecgs[::-1])
    assert reversed_embeddings[::-1].tobytes() == encode(ecgs).tobytes()


def test_shared_transform_gives_the_embeddings_of_embed():
    encoder, ecg_set = get_encoder("builtin"), simulate(4, fs=360)
    expected = encoder.embed(ecg_set.data, 360, tuple(ecg_set.lead_names))
    np.testing.assert_allclose(encoder.encode(ecg_set), expected, atol=1e-5)


def test_torch_device_matches_numpy(encode, ecgs):
    # "cpu:0" uses the code path of every device other than plain "cpu".
    np.testing.assert_allclose(
        get_encoder("builtin", "cpu:0").encode(ecgs), encode(ecgs), atol=1e-4
    )


@pytest.mark.parametrize("gain", [1e-6, 1e-3, 1.1, 1e3, 1e9])
def test_gain_changes_only_last_value(encode, ecgs, gain):
    expected = encode(ecgs)
    expected[:, -1] += GAIN_WEIGHT * np.log(gain)
    np.testing.assert_allclose(encode(ecgs * gain), expected, atol=1e-4)


def test_lead_offsets_are_ignored(encode, ecgs):
    np.testing.assert_allclose(encode(ecgs + np.arange(12)[:, None]), encode(ecgs), atol=1e-4)


@pytest.mark.parametrize("fs", [100, 128, 257, 360, 1000])
def test_resampling_error_is_small_relative_to_recording_distance(encode, ecgs, fs):
    from scipy.signal import resample

    expected = encode(ecgs)
    error = compute_distances(encode(resample(ecgs, 10 * fs, axis=-1), fs), expected)
    assert error.max() < 0.2 * compute_distances(expected[1:], expected[:-1]).min()


def test_leads_are_matched_by_name_and_limb_leads_derived(encode, ecgs):
    expected = encode(ecgs)
    for leads in (STANDARD_LEADS[::-1], INDEPENDENT_LEADS):
        subset = ecgs[:, [*map(STANDARD_LEADS.index, leads)]]
        # The simulator rounds each lead to 1 µV, so derived leads differ by that much.
        np.testing.assert_allclose(encode(subset, 500, leads), expected, atol=2e-3)
    assert compute_distances(encode(ecgs[:, ::-1]), expected).min() > 1


def test_nonstandard_leads_use_documented_slots(encode, ecgs):
    np.testing.assert_array_equal(encode(ecgs[:, :1]), encode(ecgs[:, :1], 500, ["II"]))
    three_leads = ecgs[:, :3]
    as_standard = encode(three_leads, 500, ["II", "V1", "V2"])
    np.testing.assert_array_equal(encode(three_leads, 500, ["X", "Y", "Z"]), as_standard)
    embeddings = encode(np.hstack([ecgs, three_leads]), 500, [*STANDARD_LEADS, "X", "Y", "Z"])
    np.testing.assert_allclose(embeddings, (encode(ecgs) + as_standard) / 2, atol=1e-6)


def test_every_unnamed_lead_affects_embedding(encode, ecgs):
    signals = ecgs[:2].reshape(1, 24, -1)[:, :14, :1000]
    changed = np.repeat(signals, 14, axis=0)
    changed[range(14), range(14)] *= -1
    assert compute_distances(encode(changed), encode(signals)).min() > 0.01


@pytest.mark.parametrize(
    ("fs", "samples"), [(500, 500), (100, 101), (62.5, 63), (1, 1), (50, 9000)]
)
def test_durations_from_one_second_are_accepted(encode, ecgs, fs, samples):
    assert encode(np.tile(ecgs[:2], 2)[..., :samples], fs).shape == (2, 64)


def test_duration_under_400_ms_raises(encode, ecgs):
    with pytest.raises(CannotMeasureError, match=r"at least 0\.4 s, and 199 samples at 500 Hz"):
        encode(ecgs[..., :199])


def test_flat_recordings_have_equal_embeddings(encode):
    embeddings = encode(np.ones((3, 12, 5000)) * np.array([0, 0.1, -700])[:, None, None])
    assert all(np.array_equal(*pair) for pair in pairwise(embeddings))


def test_mismatched_checkpoint_error_lists_keys(tmp_path, ecgs):
    with pytest.raises(EcgenError, match=r"contains no builtin\.safetensors"):
        get_encoder("builtin", weights=tmp_path).encode(ecgs)
    tensors = get_encoder("builtin").read_tensors()
    tensors["extra"] = tensors.pop("conv0.bias")
    tensors["conv1.bias"] = tensors["extra"]
    safetensors.numpy.save_file(tensors, tmp_path / "other")
    cause = "missing: conv0.bias; unexpected: extra; wrong shape: conv1.bias"
    with pytest.raises(EcgenError, match=cause):
        get_encoder("builtin", weights=tmp_path / "other").encode(ecgs)
