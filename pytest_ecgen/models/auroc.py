"""The area under the ROC curve."""

import math

import numpy as np

from pytest_ecgen.arrays import Array


def compute_placements(positives: Array, negatives: Array) -> Array:
    """Return the share of `negatives` below each positive, with ties as half; 0 if it is empty."""
    negatives = np.sort(negatives)
    below = np.searchsorted(negatives, positives)
    not_above = np.searchsorted(negatives, positives, side="right")
    return (below + not_above) / max(2 * len(negatives), 1)


def compute_auroc(scores: Array, is_positive: Array) -> float:
    """Return P(positive score > negative score), with ties as half; NaN if a class is empty."""
    positives, negatives = scores[is_positive], scores[~is_positive]
    if not len(positives) or not len(negatives):
        return math.nan
    return float(compute_placements(positives, negatives).mean())


def compute_class_aurocs(logits: Array, targets: Array) -> Array:
    """Return the AUROC of each column of (recordings, classes)."""
    return np.array([compute_auroc(*pair) for pair in zip(logits.T, targets.T, strict=True)])
