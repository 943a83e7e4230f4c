"""Print the model card's tables: python -m training.evaluate_builtin ARRAY LABELS"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.leads import CHEST_LEADS, INDEPENDENT_LEADS, LIMB_LEADS, STANDARD_LEADS
from pytest_ecgen.encoders import Encoder, get_encoder
from pytest_ecgen.encoders.builtin import FS
from pytest_ecgen.stats.distances import frechet_distance
from training.ptbxl import (
    SUPERCLASSES,
    TEST_FOLDS,
    TRAINING_FOLDS,
    make_parser,
    read_folds,
)

SPLIT_COUNT = 100
InputVariant = tuple[Callable[[Array], Array], Sequence[str]]
"""A transform of the signals, and the leads to keep."""

INPUT_VARIANTS: dict[str, InputVariant] = {
    "12 leads, 10 s, mV": (lambda x: x, STANDARD_LEADS),
    "in µV": (lambda x: x * 1000, STANDARD_LEADS),
    "in V": (lambda x: x / 1000, STANDARD_LEADS),
    "each lead z-scored": (lambda x: x / x.std(axis=-1, keepdims=True), STANDARD_LEADS),
    "I, II, V1 to V6": (lambda x: x, INDEPENDENT_LEADS),
    "limb leads": (lambda x: x, LIMB_LEADS),
    "chest leads": (lambda x: x, CHEST_LEADS),
    "II": (lambda x: x, ["II"]),
    "I": (lambda x: x, ["I"]),
    "V5": (lambda x: x, ["V5"]),
    "2.5 s": (lambda x: x[..., 400:650], STANDARD_LEADS),
    "1 s": (lambda x: x[..., 400:500], STANDARD_LEADS),
}


def add_noise(signals: Array, millivolts: float) -> Array:
    return signals + millivolts * np.random.default_rng(0).standard_normal(signals.shape)


def apply_blur(signals: Array, milliseconds: float) -> Array:
    return gaussian_filter1d(signals, milliseconds * FS / 1000) if milliseconds else signals


DEGRADATIONS: dict[str, tuple[Callable[[Array, float], Array], Sequence[float]]] = {
    "White noise, SD in mV": (add_noise, (0, 0.01, 0.02, 0.05, 0.1, 0.2)),
    "Gaussian blur, SD in ms": (apply_blur, (0, 5, 7.5, 10, 20, 40)),
    "Gain too high": (np.multiply, (1, 1.1, 1.25, 1.5, 2, 1000)),
    "Gain too low": (np.multiply, (1, 0.9, 0.8, 0.67, 0.5, 0.001)),
}


def embed_signals(
    encoder: Encoder, signals: Array, variant: InputVariant = INPUT_VARIANTS["12 leads, 10 s, mV"]
) -> Array:
    transform, leads = variant
    return encoder.encode(transform(signals)[:, [*map(STANDARD_LEADS.index, leads)]], FS, leads)


def compute_probe_aurocs(
    train: Array, train_labels: Array, test: Array, test_labels: Array
) -> list[float]:
    """Return the per-superclass AUROC of a logistic regression fitted on `train`."""
    mean = train.mean(axis=0)
    return [
        roc_auc_score(
            expected,
            LogisticRegression().fit(train - mean, labels).decision_function(test - mean),
        )
        for labels, expected in zip(train_labels.T, test_labels.T, strict=True)
    ]


def draw_splits(row_count: int) -> Iterable[tuple[Array, Array]]:
    rng = np.random.default_rng(0)
    for _ in range(SPLIT_COUNT):
        order = rng.permutation(row_count)
        yield order[: row_count // 2], order[row_count // 2 :]


def compute_split_distances(real: Array, degraded: Array) -> Array:
    """Return, per split, the FED between one half of `real` and the other half of `degraded`."""
    return np.array([frechet_distance(real[a], degraded[b]) for a, b in draw_splits(len(real))])


def compute_bound(floors: Array) -> float:
    return floors.mean() + 5 * floors.std(ddof=1)


def compare_with_seen(unseen: Array, seen: Array) -> Array:
    """Return, per split, the FED between half of `unseen` and as many of `seen`."""
    rng = np.random.default_rng(1)
    return np.array(
        [
            frechet_distance(unseen[a], rng.choice(seen, len(b), replace=False))
            for a, b in draw_splits(len(unseen))
        ]
    )


def compare_at_full_size(unseen: Array, seen: Array) -> tuple[Array, Array]:
    """Return the FEDs from `seen` subsets to `unseen`, and to disjoint `seen` subsets."""
    size = len(unseen)
    pairs = [(seen[a[:size]], seen[b[:size]]) for a, b in draw_splits(len(seen))]
    scores = [frechet_distance(first, unseen) for first, _ in pairs]
    return np.array(scores), np.array([frechet_distance(*pair) for pair in pairs])


def score_class_loss(real: Array, is_member: Array, drop_fraction: float) -> float:
    """Return the mean FED after dropping `drop_fraction` of a class, at a constant sample size."""
    rng = np.random.default_rng(2)
    size = np.count_nonzero(~is_member) * 2 // 5
    scores = []
    for a, b in draw_splits(len(real)):
        indices = b[~is_member[b] | (rng.random(len(b)) >= drop_fraction)]
        scores.append(frechet_distance(real[a], real[indices[:size]]))
    return float(np.mean(scores))


def print_row(*cells: object) -> None:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|")


def print_header(*cells: object) -> None:
    print()
    print_row(*map(str, cells))
    print("|---" * len(cells) + "|")


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--weights", type=Path)
    options = parser.parse_args(arguments)
    encoder = get_encoder("builtin", weights=options.weights)
    seen = read_folds(options.array, options.labels, TRAINING_FOLDS)
    unseen = read_folds(options.array, options.labels, TEST_FOLDS)
    real, seen_embeddings = (
        embed_signals(encoder, unseen.signals),
        embed_signals(encoder, seen.signals),
    )
    print(f"weights {encoder.identity}; {len(seen.signals)} seen, {len(real)} unseen recordings")

    print_header("", *SUPERCLASSES, "Macro")
    scores = compute_probe_aurocs(seen_embeddings, seen.superclasses, real, unseen.superclasses)
    print_row("AUROC", *scores, np.mean(scores))

    print_header("Both sets", "AUROC", "Floor", "Bound", "Seen", "Noise 0.05 mV", "Blur 20 ms")
    for name, variant in INPUT_VARIANTS.items():
        clean, clean_seen = (
            embed_signals(encoder, subset.signals, variant) for subset in (unseen, seen)
        )
        floors = compute_split_distances(clean, clean)
        degraded_sets = add_noise(unseen.signals, 0.05), apply_blur(unseen.signals, 20)
        print_row(
            name,
            np.mean(
                compute_probe_aurocs(clean_seen, seen.superclasses, clean, unseen.superclasses)
            ),
            floors.mean(),
            compute_bound(floors),
            compare_with_seen(clean, clean_seen).mean(),
            *(
                compute_split_distances(clean, embed_signals(encoder, signals, variant)).mean()
                for signals in degraded_sets
            ),
        )

    print_header("Recordings a side", "Floor", "Bound", "Seen against unseen", "Splits over")
    by_size = {
        len(real) // 2: (
            compare_with_seen(real, seen_embeddings),
            compute_split_distances(real, real),
        ),
        len(real): compare_at_full_size(real, seen_embeddings),
    }
    for size, (mixed, floors) in by_size.items():
        exceeded = f"{np.count_nonzero(mixed > compute_bound(floors))} of {SPLIT_COUNT}"
        print_row(size, floors.mean(), compute_bound(floors), mixed.mean(), exceeded)

    for name, (degrade, strengths) in DEGRADATIONS.items():
        print_header(name, *strengths)
        embeddings = (
            embed_signals(encoder, degrade(unseen.signals, strength)) for strength in strengths
        )
        print_row(
            "FED", *(compute_split_distances(real, degraded).mean() for degraded in embeddings)
        )

    fractions = (0, 0.25, 0.5, 0.75, 1)
    print_header("Share of the class lost", *fractions)
    for name, is_member in zip(SUPERCLASSES, unseen.superclasses.T > 0, strict=True):
        print_row(name, *(score_class_loss(real, is_member, fraction) for fraction in fractions))


if __name__ == "__main__":
    main()
