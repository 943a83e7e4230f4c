"""The claims of builtin's model card, on real recordings that it was not trained on."""

import numpy as np
import pytest

from pytest_ecgen.encoders import get_encoder
from training import evaluate_builtin as card
from training.ptbxl import TEST_FOLDS, TRAINING_FOLDS, read_folds

pytestmark = pytest.mark.realdata


@pytest.fixture(scope="module", autouse=True)
def _reduce_split_count():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(card, "SPLIT_COUNT", 30)
        yield


@pytest.fixture(scope="module")
def files(real_ecgs, data_directory):
    return real_ecgs("ptbxl_100hz").filename, data_directory / "ptbxl_100hz_labels.csv"


@pytest.fixture(scope="module")
def unseen(files):
    return read_folds(*files, TEST_FOLDS)


@pytest.fixture(scope="module")
def seen(files):
    return read_folds(*files, TRAINING_FOLDS)


def embed_signals(signals):
    return card.embed_signals(get_encoder("builtin"), signals)


@pytest.fixture(scope="module")
def real(unseen):
    return embed_signals(unseen.signals)


@pytest.fixture(scope="module")
def seen_embeddings(seen):
    return embed_signals(seen.signals)


@pytest.fixture(scope="module")
def bound(real):
    return card.compute_bound(card.compute_split_distances(real, real))


def test_macro_auroc_reaches_090(seen, seen_embeddings, unseen, real):
    scores = card.compute_probe_aurocs(
        seen_embeddings, seen.superclasses, real, unseen.superclasses
    )
    assert np.mean(scores) >= 0.90


def test_seen_to_unseen_distance_is_below_bound(real, seen_embeddings, bound):
    assert np.quantile(card.compare_with_seen(real, seen_embeddings), 0.95) < bound


@pytest.mark.parametrize("curve", card.DEGRADATIONS)
def test_fed_increases_with_degradation(unseen, real, bound, curve):
    degrade, strengths = card.DEGRADATIONS[curve]
    embeddings = [real, *(embed_signals(degrade(unseen.signals, s)) for s in strengths[2::2])]
    scores = [card.compute_split_distances(real, degraded).mean() for degraded in embeddings]
    assert np.all(np.diff(scores) > 0)
    assert scores[-1] > 5 * bound


def test_fed_increases_with_class_loss(unseen, real):
    for is_member in unseen.superclasses.T > 0:
        scores = [card.score_class_loss(real, is_member, fraction) for fraction in (0, 0.5, 1)]
        assert np.all(np.diff(scores) > 0)


def test_single_10_mv_artifact_stays_below_bound(unseen, real, bound):
    steps = unseen.signals[0] + 10 * (np.arange(1000) // 200 % 2)
    noise = card.add_noise(unseen.signals[0], 10 / 3)
    for artifact in embed_signals(np.stack([steps, noise, 0 * noise])):
        scores = [
            card.frechet_distance(real[a], np.vstack([artifact, real[b[1:]]]))
            for a, b in card.draw_splits(len(real))
        ]
        assert np.mean(scores) < bound


def test_constant_ptbxl_tail_does_not_affect_fed(real_ecgs):
    encode, signals = get_encoder("builtin").encode, np.array(real_ecgs("ptbxl_500hz")[:200])
    untrimmed, trimmed = encode(signals), encode(signals[..., :-60])
    floors = card.compute_split_distances(untrimmed, untrimmed)
    assert (
        card.compute_split_distances(untrimmed, trimmed).mean() < floors.mean() + 0.5 * floors.std()
    )


def test_training_is_seeded_and_its_weights_load(seen, tmp_path):
    from training.train_builtin import main

    np.save(tmp_path / "few.npy", seen.signals[:70])
    header = "strat_fold,NORM,MI,STTC,CD,HYP,rhythm\n"
    (tmp_path / "few.csv").write_text(header + "1,1,0,0,0,0,SR\n8,0,1,0,0,0,\n" * 35)
    for name in "ab":
        inputs = [str(tmp_path / file) for file in ("few.npy", "few.csv")]
        main([*inputs, "--steps", "3", "--out", str(tmp_path / name)])
    first, second = (get_encoder("builtin", weights=tmp_path / name) for name in "ab")
    assert first.identity == second.identity != get_encoder("builtin").identity
    assert first.encode(seen.signals[:2], 100).shape == (2, 64)
