"""Every critical value of a run, and the formulas that turn spreads into margins.

The run has one false-alarm budget, which fixed weights divide. A test's share never depends on
which other gates were selected, so neither selection nor xdist changes a verdict.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

RUN_ALPHA = 0.01
ALPHA_WEIGHTS = {
    "validity": 0.2,
    "privacy": 0.25,
    "realism": 0.2,
    "tails": 0.2,
    "subgroups": 0.05,
    "calibrated": 0.1,
}
ALPHAS = {name: weight * RUN_ALPHA for name, weight in ALPHA_WEIGHTS.items()}

# Calibrated gates. Forty of them get 2.5e-5 each: 4.7 SDs, where 32 splits estimate the SD.
BOUND_SDS = 5.0
STEP_SDS = 4.0
MAX_SKEW_ALLOWANCE = 0.5
SD_INFLATION_SIZE = 16
RARE_KIND_SIZE = 25
LOW_POWER_SIZE = 50
MIN_RELATIVE_MARGIN = 1e-4
"""No limit is nearer than this share of the score, which other hardware may round differently."""
TYPED_LIMIT_SDS = 2.5
"""A typed limit that is nearer than this to the expected score is flagged as within the noise."""

# Outliers that a calibrated gate leaves out.
OUTLIER_MIN_Z_SCORE = 6.0
OUTLIER_MAX_SHARE = 0.02
OUTLIER_MAX_COUNT_IN_SMALL_SETS = 3

# The checks. Flat recordings get enough of validity's alpha to fail 6 in 250 against 0 in 500.
VALIDITY_FLAT_ALPHA = 0.7 * ALPHAS["validity"]
VALIDITY_ALPHA = (ALPHAS["validity"] - VALIDITY_FLAT_ALPHA) / 9
COPIES_ALPHA = MEMBERSHIP_ALPHA = 0.4 * ALPHAS["privacy"]
REIDENTIFICATION_ALPHA = 0.2 * ALPHAS["privacy"]
COPIES_NULL_RATE = 2e-4
"""The share of recordings that an archive may hold twice, once on each side of a split."""
REALISM_ALPHA = ALPHAS["realism"]
REALISM_PERMUTATION_COUNT = 999
REALISM_GAP_SDS = 3.5
REALISM_SHIFT_SDS = 5.0
MIN_COLUMN_SD = 0.2
TAIL_RANKS = (2, 7)
"""The ranks of the reference set's extremes, beyond each of which recordings are counted."""
TAIL_FAULT_WEIGHT = 0.85
"""The named faults' share of the tails' alpha. The column groups divide the rest."""
TAIL_REAL_ALPHA = 0.01
"""An excess over the accepted set counts only if it exceeds the real set's share too."""
MIN_ADHERENCE_SD = 0.2
"""Where nearly all recordings fit their labels, a few misfits still skew the mean."""
# In sampling variances. Lead orders far outnumber the other mismatches, so chance fits one sooner.
MISMATCH_MIN_VARIANCES = 3.0
LEAD_ORDER_MIN_VARIANCES = 12.0

# What makes a significant change material. A smaller one is a warning.
MATERIAL_EXCESS_SHARES = {"fed": 0.25} | dict.fromkeys(
    (
        *("mmd", "fd", "swd", "kid", "feature_fd", "feature_mmd", "psd", "spectral_entropy"),
        *("heart_rate", "hrv", "lead_correlation", "st_level", "t_amplitude", "js_div", "ks_test"),
        *("pr_interval", "qrs_duration", "qt_interval", "qtc", "p_duration"),
    ),
    0.75,
)
"""For distances, of the accepted score's excess over the floor. Retrains move most by half."""
MATERIAL_FLOOR_SHARES = dict.fromkeys(
    (
        *("pr_dist", "nn_dist", "density", "coverage", "feature_precision", "feature_recall"),
        *("prd", "mae", "psnr", "ssim", "dtw", "sqi", "c2st", "mode_coverage"),
        *("diversity", "class_diversity", "snr", "baseline_wander"),
        *("mse", "rmse", "euclidean", "curve_frechet"),
    ),
    0.1,
)
"""For scores whose floor is not near 0, of the floor. Other gates have no immaterial change."""
MATERIAL_SAMPLE_SIZE = 250
"""With no baseline, a difference is material if a sample of this size would show it."""
MATERIAL_EFFECT_SIZE = 0.25
"""With no baseline, the smallest material difference in a feature column, in SDs."""
MATERIAL_TAIL_SHARE = 0.02
MATERIAL_ADHERENCE_SHARE = 0.3
"""Of a class's adherence above chance."""
MIN_MATERIAL_CLASS_DISTANCE = 0.1
IMPERCEPTIBLE_MV = 0.0025
IMPERCEPTIBLE_RMS_SHARE = 0.02
"""The same amplitude for normalized sets."""
MICROVOLT_SENSITIVE_METRICS = frozenset(
    (
        *("c2st", "fd", "swd", "pr_dist", "nn_dist", "feature_fd", "feature_mmd"),
        *("snr", "powerline", "einthoven"),
    )
)
"""Gates that an imperceptible change can fail. They only warn where `realism` finds no other."""
MATERIAL_OVERALL_SHARE = 0.1
MATERIAL_GAP_SHARE = 0.6
MATERIAL_GAP_RANGE = (0.15, 0.5)
"""A realism group's gap must grow by that share of itself, clipped to this range in real IQRs."""
# A clear overall improvement outweighs a moderate regression, up to these factors.
TRADE_OFF_ALLOWANCE_FACTOR = 2.0
TRADE_OFF_GAP_FACTOR = 2.5
CONFIDENCE_SDS = 1.96


class Floor(NamedTuple):
    """What real recordings score against other real ones."""

    mean: float
    margin: float
    """The distance from the floor to the bound."""
    noise: float


def compute_sd(values: Iterable[float]) -> float:
    """Return the sample SD of the finite values, or 0 if there are fewer than two."""
    finite = [value for value in values if math.isfinite(value)]
    return float(np.std(finite, ddof=1)) if len(finite) > 1 else 0.0


def compute_sd_inflation(sample_size: int | None) -> float:
    """Return the SD multiplier for `sample_size`, since small samples understate the tails.

    A few dozen real recordings can lack a whole kind of patient, hence the second term.
    """
    if not sample_size:
        return 1.0
    return 1 + SD_INFLATION_SIZE / sample_size + min((RARE_KIND_SIZE / sample_size) ** 2, 1)


def scale_tolerance(tolerance: float, sample_size: int) -> float:
    """Return `tolerance`, enlarged for small samples, whose splits can agree by chance."""
    return tolerance * max(1, LOW_POWER_SIZE / max(sample_size, 1))


def estimate_floor(
    split_scores: Sequence[float],
    subsample_scores: Sequence[float],
    sample_size: int,
    tolerance: float,
    *,
    is_average: bool = False,
    is_distance: bool = False,
) -> Floor | None:
    """Return the floor of real-against-real scores, or None if most of them are not finite."""
    finite = [score for score in split_scores if math.isfinite(score)]
    if 2 * len(finite) <= len(split_scores):
        return None
    mean, noise = float(np.mean(finite)), compute_sd(subsample_scores)
    # What one side of a fixed set gains, the other loses, so an average barely varies between
    # splits. A new set and the floor each deviate by the noise.
    sd = max(compute_sd(finite), math.sqrt(2) * noise if is_average else 0)
    margin = BOUND_SDS * sd * compute_sd_inflation(sample_size)
    if is_distance and mean > 0:
        # A distance has a long upper tail, and its square root is nearer to normal.
        margin *= 1 + min(margin / (4 * mean), MAX_SKEW_ALLOWANCE)
    return Floor(mean, max(margin, tolerance, MIN_RELATIVE_MARGIN * abs(mean), 1e-9), noise)


def compute_step(accepted_noise: float, real_noise: float, sample_size: int | None) -> float:
    """Return how far an unchanged generator's score may deviate from its accepted score.

    The candidate's own noise is not an input, so an erratic candidate cannot widen its limit.
    """
    sd = math.hypot(accepted_noise, max(accepted_noise, real_noise))
    return STEP_SDS * sd * compute_sd_inflation(sample_size)


def compute_gap_step(noise: float, size_ratio: float, sample_size: int) -> float:
    """Return how far a realism group's gap may grow, in real IQRs.

    `noise` is the gap's SD at `sample_size`, which is `size_ratio` times the accepted size.
    """
    # A small sample can lack a rare value altogether, and then shows no noise.
    min_noise = max(0.01, 2 / sample_size)
    sd = math.hypot(noise, noise * math.sqrt(size_ratio), min_noise)
    return REALISM_GAP_SDS * (1 + 3 / sample_size) * sd


def compute_shift_step(accepted_sd: float, size_ratio: float, sample_size: int) -> float:
    """Return how far one column's shift may grow, in real IQRs, given its SD over recordings."""
    # The minimum covers a value that is too rare to show in the accepted set.
    sd = max(accepted_sd, MIN_COLUMN_SD) * math.sqrt((1 + size_ratio) / sample_size)
    return REALISM_SHIFT_SDS * sd * compute_sd_inflation(sample_size)


def compute_distance_step(accepted_sd: float, size_ratio: float, sample_size: int) -> float:
    """Return how far an unchanged generator's overall distance may deviate, in real IQRs."""
    sd = accepted_sd * math.sqrt(1 + 1 / size_ratio)
    return REALISM_GAP_SDS * sd * compute_sd_inflation(sample_size)


def has_immaterial_range(metric: str) -> bool:
    return metric in MATERIAL_EXCESS_SHARES or metric in MATERIAL_FLOOR_SHARES


def compute_material_change(metric: str, level: float, floor: float) -> float:
    """Return how far beyond the noise a score may move from `level` and only cause a warning."""
    if metric in MATERIAL_EXCESS_SHARES:
        return MATERIAL_EXCESS_SHARES[metric] * max(level - floor, 0)
    return MATERIAL_FLOOR_SHARES[metric] * abs(floor)


def compute_adherence_step(sd: float, counts: Sequence[float], class_count: int) -> float:
    """Return how far one class's adherence may fall between two samples.

    `sd` is over recordings, and `counts` are each sample's recordings in and outside the class.
    """
    sds = NormalDist().inv_cdf(1 - ALPHAS["subgroups"] / class_count)
    return sds * max(sd, MIN_ADHERENCE_SD) * math.sqrt(sum(1 / count for count in counts))


def compute_class_distance_step(accepted_sd: float, size_ratio: float, size: int) -> float:
    """Return how far the overall distance of a class of `size` may grow, in real IQRs."""
    return BOUND_SDS / REALISM_GAP_SDS * compute_distance_step(accepted_sd, size_ratio, size)


def compute_material_class_change(distance: float) -> float:
    return max(2 * MATERIAL_OVERALL_SHARE * distance, MIN_MATERIAL_CLASS_DISTANCE)


def compute_material_margin(margin: float, sample_size: int) -> float:
    """Return how far a score may lie from the floor and only cause a warning, with no baseline."""
    return margin * math.sqrt(max(sample_size / MATERIAL_SAMPLE_SIZE, 1))


def compute_material_gap_change(gap: float, is_trade_off: bool) -> float:
    """Return how far a realism group's `gap` may grow and only cause a warning, in real IQRs."""
    change = float(np.clip(MATERIAL_GAP_SHARE * gap, *MATERIAL_GAP_RANGE))
    return max(change, (TRADE_OFF_GAP_FACTOR - 1) * gap) if is_trade_off else change
