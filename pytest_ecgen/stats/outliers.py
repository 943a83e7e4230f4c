"""The few recordings that would decide an outlier-sensitive score by themselves."""

import math

import numpy as np

from pytest_ecgen.arrays import Array, Index
from pytest_ecgen.stats import decision
from pytest_ecgen.stats.distances import compute_scale

_SD_PER_MEDIAN_DEVIATION = 1.4826


def find_outliers(real: Array, synth: Array) -> Index:
    """Return the rows of `synth` that are more extreme than any row of `real`, worst first.

    Both are (recordings, values). Splits of the real set cannot show what such a row does to a
    score, yet real archives contain them. At most `OUTLIER_MAX_SHARE` of the rows are returned,
    so further outliers still affect the score.
    """
    real, synth = np.nan_to_num(real), np.nan_to_num(synth)
    real_sd = compute_scale(real)
    threshold = max(
        decision.OUTLIER_MIN_Z_SCORE, (np.abs(real - np.median(real, axis=0)) / real_sd).max()
    )
    # Relative to the set's own median and spread, since a change in every recording is no outlier.
    deviations = np.abs(synth - np.median(synth, axis=0))
    scale = np.maximum(real_sd, _SD_PER_MEDIAN_DEVIATION * np.median(deviations, axis=0))
    severity = (deviations / scale).max(axis=1)
    max_count = max(
        math.ceil(decision.OUTLIER_MAX_SHARE * len(synth)),
        min(decision.OUTLIER_MAX_COUNT_IN_SMALL_SETS, len(synth) // 4),
    )
    worst = np.argsort(-severity, kind="stable")[:max_count]
    return worst[severity[worst] > threshold]
