"""Input validation and weight lookup of the published backbones. Nothing is downloaded."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pytest_ecgen.data.leads import INDEPENDENT_LEADS, STANDARD_LEADS
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.encoders import ENCODERS, get_encoder
from pytest_ecgen.errors import CannotMeasureError, EcgenError

NAMES = ["ecgfounder", "hubert_ecg", "ecgfm"]
FLAT_RECORDING = np.zeros((1, 12, 5000))


@pytest.fixture(autouse=True)
def _disable_download(monkeypatch):
    def fail(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail)


@pytest.mark.parametrize("name", NAMES)
def test_missing_leads_are_rejected_before_download(name):
    encoder = get_encoder(name)
    assert encoder.refuses(INDEPENDENT_LEADS, 500, 5000) is None
    assert encoder.refuses([*STANDARD_LEADS, "X"], 100, 1000) is None
    assert "lack V6;" in encoder.refuses(STANDARD_LEADS[:-1], 500, 5000)
    with pytest.raises(CannotMeasureError, match="lack I, III, aVR, aVL, aVF, V1"):
        encoder.encode(FLAT_RECORDING[:, :1], 500, ["II"])


@pytest.mark.parametrize(("name", "seconds"), list(zip(NAMES, [1, 5, 5], strict=True)))
@pytest.mark.parametrize("fs", [100, 257.3, 500, 1000])
@pytest.mark.filterwarnings("error")
def test_shortest_flat_recording_gives_one_finite_segment(name, seconds, fs):
    encoder, samples = get_encoder(name), int(np.ceil(seconds * fs))
    assert f"at least {seconds} s" in encoder.refuses(STANDARD_LEADS, fs, samples - 1)
    assert encoder.refuses(STANDARD_LEADS, fs, samples) is None
    segments = encoder.make_segments(np.zeros((12, samples)), fs)
    assert segments.shape == (1, *encoder.make_segments(FLAT_RECORDING[0], 500).shape[1:])
    assert np.isfinite(segments).all()


def test_hubert_rejects_fs_below_filter_band():
    assert "above 94 Hz, not 90 Hz" in get_encoder("hubert_ecg").refuses(STANDARD_LEADS, 90, 900)


@pytest.mark.parametrize(("name", "count"), list(zip(NAMES, [2, 4, 4], strict=True)))
def test_segments_ignore_rate_and_gain_and_drop_the_remainder(name, count):
    from scipy.signal import resample

    signals, make_segments = (
        simulate(1, seconds=23).data[0].astype(np.float64),
        get_encoder(name).make_segments,
    )
    expected = make_segments(signals, 500)
    assert len(expected) == count
    np.testing.assert_allclose(make_segments(1000 * signals, 500), expected, atol=1e-4)
    upsampled = make_segments(resample(signals, 23_000, axis=-1), 1000)
    assert np.corrcoef(upsampled.ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("name", NAMES)
def test_download_error_includes_url(name):
    encoder_class = ENCODERS[name]
    with pytest.raises(EcgenError, match=r"directory as weights=\.\.\.$") as caught:
        encoder_class().encode(FLAT_RECORDING)
    assert (
        f"{encoder_class.repository}/resolve/{encoder_class.revision}/{encoder_class.filename} "
        in str(caught.value)
    )


def test_pinned_revision_is_found_under_hf_home(tmp_path):
    encoder_class = ENCODERS["ecgfm"]
    file = (
        tmp_path
        / "hub/models--wanglab--ecg-fm/snapshots"
        / encoder_class.revision
        / encoder_class.filename
    )
    file.parent.mkdir(parents=True)
    file.write_bytes(b"abc")
    environment = {key: value for key, value in os.environ.items() if "HUB_CACHE" not in key}
    environment |= {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    script = (
        "from pytest_ecgen.encoders import get_encoder\n"
        "print(get_encoder('ecgfm').identity); get_encoder('ecgfounder').identity"
    )
    process = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert process.stdout.strip() == "ba7816bf8f01"  # the SHA-256 of "abc"
    assert "cannot download the weights of ecgfounder" in process.stderr


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("content", [b"", b"<html>Sign in</html>"])
def test_invalid_checkpoint_error_names_file(tmp_path, name, content):
    (tmp_path / "weights").write_bytes(content)
    with pytest.raises(EcgenError, match=f"weights is not a checkpoint of {name}"):
        get_encoder(name, weights=tmp_path / "weights").encode(FLAT_RECORDING)


@pytest.mark.parametrize("name", ["ecgfounder", "ecgfm"])
def test_checkpoint_cannot_execute_code(tmp_path, name):
    import torch

    class DirectoryCreator:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": {}, "state_dict": {}, "extra": DirectoryCreator()}, tmp_path / "weights")
    with pytest.raises(EcgenError, match="UnpicklingError"):
        get_encoder(name, weights=tmp_path / "weights").encode(FLAT_RECORDING)
    assert not (tmp_path / "ran").exists()


def test_ecgfounder_reads_numpy_1_scalar_and_loads_strictly(tmp_path):
    import torch

    tensors = {"first_conv.conv.weight": torch.zeros(64, 1, 16), "stray": torch.zeros(1)}
    torch.save({"state_dict": tensors, "val_auroc": np.float64(0.9)}, tmp_path / "new")
    with zipfile.ZipFile(tmp_path / "new") as new, zipfile.ZipFile(tmp_path / "old", "w") as old:
        for member in new.namelist():
            old.writestr(member, new.read(member).replace(b"numpy._core.", b"numpy.core."))
    assert b"numpy.core.multiarray\nscalar" in (tmp_path / "old").read_bytes()
    cause = "missing: .* more; unexpected: stray; wrong shape: first_conv.conv.weight"
    with pytest.raises(EcgenError, match=cause):
        get_encoder("ecgfounder", weights=tmp_path / "old").encode(FLAT_RECORDING)
