"""The default label classifier: ridge regression on fixed embeddings, solved in closed form."""

import numpy as np

from pytest_ecgen.arrays import Array

# In total variances of the real embeddings. A penalty chosen per fit would add noise to a score.
RIDGE_PENALTY = 10.0


def compute_ridge_penalty(real_embeddings: Array, relative_penalty: float) -> float:
    """Return the penalty for these (recordings, d) embeddings, whatever their scale."""
    return relative_penalty * (float(real_embeddings.var(axis=0).sum()) or 1)


def fit_ridge(embeddings: Array, targets: Array, penalty: float) -> Array:
    """Return the weights, (d, classes). There is no intercept, since AUROC ignores it."""
    centered = embeddings - embeddings.mean(axis=0)
    gram = centered.T @ centered + penalty * np.eye(centered.shape[1])
    return np.linalg.solve(gram, centered.T @ targets)
