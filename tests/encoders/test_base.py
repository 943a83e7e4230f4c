import os
import pickle

import numpy as np
import pytest

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.encoders import ENCODERS, Encoder, get_encoder
from pytest_ecgen.errors import CannotMeasureError, EcgenError
from pytest_ecgen.features.cache import ArrayCache
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.options import use_interface

DATA = np.random.default_rng(0).normal(size=(7, 2, 500)).astype(np.float32)


class SdEncoder(Encoder):
    call_count = 0

    def embed(self, batch, fs, leads):
        self.call_count += 1
        self.last_call = (batch.dtype, len(batch), fs, leads)
        return batch.std(axis=-1)


class VersionedSdEncoder(SdEncoder):
    identity = "v1"


def make_encoder(function):
    return type("Mine", (Encoder,), {"embed": lambda self, batch, fs, leads: function(batch)})()


def compute_embeddings(encoder, cache=None):
    return FeatureStore(EcgSet(DATA), cache).get_table().get_feature(encoder.feature)["embedding"]


def test_registered_subclass_receives_float32_batches_fs_and_leads(monkeypatch):
    monkeypatch.setitem(ENCODERS, "spread", SdEncoder)
    encoder = get_encoder("spread", batch_size=4)
    embeddings = encoder.encode(DATA.astype(np.float64), 250, ["i", "AVR"])
    np.testing.assert_array_equal(embeddings, DATA.std(axis=-1), strict=True)
    assert encoder.last_call == (np.float32, 3, 250, ("I", "aVR"))


def test_reregistered_name_returns_new_encoder(monkeypatch):
    for encoder_class in (SdEncoder, VersionedSdEncoder):
        monkeypatch.setitem(ENCODERS, "mine", encoder_class)
        assert type(get_encoder("mine")) is encoder_class


def test_encode_accepts_tensor_input_and_output():
    import torch

    encoder = make_encoder(lambda batch: torch.tensor(batch, requires_grad=True)[..., 0])
    np.testing.assert_array_equal(encoder.encode(torch.from_numpy(DATA)), DATA[..., 0])


@pytest.mark.parametrize(
    ("encoder_class", "second_run_calls"), [(SdEncoder, 1), (VersionedSdEncoder, 0)]
)
def test_only_encoder_with_identity_is_cached(tmp_path, encoder_class, second_run_calls):
    first, second = encoder_class(), encoder_class()
    embeddings = [compute_embeddings(encoder, ArrayCache(tmp_path)) for encoder in (first, second)]
    np.testing.assert_array_equal(*embeddings)
    assert second.call_count == second_run_calls


def test_changed_weights_invalidate_cache_despite_same_identity(tmp_path):
    weights, cache = tmp_path / "weights", ArrayCache(tmp_path)
    for content in (b"old", b"newer"):
        weights.write_bytes(content)
        encoder = VersionedSdEncoder(weights=weights)
        compute_embeddings(encoder, cache)
        assert encoder.call_count == 1


def test_encoders_without_identity_have_distinct_features():
    first, second = SdEncoder(), SdEncoder()
    assert first.feature == first.feature
    assert first.feature != second.feature


def test_embed_may_mutate_its_batch():
    data = DATA.copy()
    store = FeatureStore(EcgSet(data))
    mutating, reader = (
        make_encoder(lambda batch: np.multiply(batch, 0, out=batch)[:, 0]),
        SdEncoder(),
    )
    store.get_table().compute([mutating.feature, reader.feature])
    np.testing.assert_array_equal(
        store.get_table().get_feature(reader.feature)["embedding"], DATA.std(-1)
    )


def test_pickled_feature_excludes_network_and_preserves_values():
    encoder = get_encoder("builtin")
    expected = compute_embeddings(encoder)
    payload = pickle.dumps(encoder.feature)
    assert len(payload) < 1000
    feature = pickle.loads(payload)
    assert feature == encoder.feature
    assert not feature.manages_threads
    assert feature.compute.__self__ is encoder
    np.testing.assert_array_equal(expected, encoder.encode(DATA))


@pytest.mark.parametrize("as_directory", [False, True])
def test_overwritten_weights_with_same_size_and_mtime_are_detected(tmp_path, as_directory):
    path = tmp_path / "builtin.safetensors"
    original = get_encoder("builtin").file.read_bytes()
    path.write_bytes(original)
    weights, stat = tmp_path if as_directory else path, path.stat()
    first = get_encoder("builtin", weights=weights)
    unloaded = get_encoder("builtin", weights=weights, batch_size=5)
    before = first.encode(DATA)
    assert get_encoder("builtin", weights=str(weights)) is first
    assert first.identity == unloaded.identity == get_encoder("builtin").identity

    while path.stat().st_ctime_ns == stat.st_ctime_ns:  # ctime has a coarse resolution
        path.write_bytes(original[:-400] + bytes(400))
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    second = get_encoder("builtin", weights=weights)
    assert second.identity != first.identity
    assert second.feature != first.feature
    assert not np.array_equal(second.encode(DATA), before)
    with pytest.raises(EcgenError, match="changed while in use"):
        unloaded.encode(DATA)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"name": "ecg-founder"}, "unknown backbone 'ecg-founder'; did you mean 'ecgfounder'"),
        ({"batch_size": 0}, "batch_size must be an integer >= 1, got 0"),
        ({"batch_size": 2.5}, "batch_size .* got 2.5"),
        ({"weights": "absent.pt"}, r"no weights at .*absent\.pt"),
        ({"device": "cuda:99"}, "device 'cuda:99' is not available .*use device='cpu'"),
        ({"device": "gpu"}, "device 'gpu' is not available"),
        ({"device": "meta"}, "device 'meta' is not available"),
    ],
)
def test_invalid_settings_raise(settings, message):
    with pytest.raises(EcgenError, match=message):
        get_encoder(**{"name": "builtin"} | settings)


@pytest.mark.parametrize(
    ("interface", "prefix"), [("pytest", "--ecgen-"), ("command", "--"), ("python", "")]
)
@pytest.mark.parametrize(
    ("name", "value"), [("device", "gpu"), ("weights", "x"), ("batch_size", 0)]
)
def test_errors_use_callers_option_spelling(interface, prefix, name, value):
    with use_interface(interface), pytest.raises(EcgenError) as caught:
        get_encoder("builtin", **{name: value})
    assert (prefix + name.replace("_", "-") if prefix else name) in str(caught.value)
    assert ("--ecgen-" in str(caught.value)) == (interface == "pytest")


@pytest.mark.parametrize("function", [np.mean, lambda b: b, lambda b: b[1:, 0], lambda b: None])
def test_wrong_embedding_shape_raises(function):
    with pytest.raises(EcgenError, match=r"Mine.embed must return shape \(7, d\)"):
        make_encoder(function).encode(DATA)


def test_nan_embeddings_raise():
    with pytest.raises(CannotMeasureError, match="returned NaN"):
        make_encoder(lambda batch: batch[:, 0] * np.nan).encode(DATA)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_invalid_samples_raise(value):
    data = DATA.copy()
    data[5, 1, 9] = value
    with pytest.raises(EcgenError, match="recordings 5 contain NaN"):
        SdEncoder(batch_size=4).encode(data)
