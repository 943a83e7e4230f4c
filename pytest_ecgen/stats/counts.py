"""Exact tests on counts of recordings."""

import math
from bisect import bisect_left


def _log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def compute_fisher_p_value(count: int, size: int, other_count: int, other_size: int) -> float:
    """Return Fisher's one-sided p-value for `count` or more in `size`."""
    total_count = count + other_count
    log_combinations = _log_choose(size + other_size, total_count)
    return sum(
        math.exp(_log_choose(size, k) + _log_choose(other_size, total_count - k) - log_combinations)
        for k in range(count, min(size, total_count) + 1)
    )


def compute_fisher_limit(size: int, other_count: int, other_size: int, alpha: float) -> int:
    """Return the largest count in `size` that does not significantly exceed the other share."""

    def is_significant(count: int) -> bool:
        return compute_fisher_p_value(count, size, other_count, other_size) <= alpha

    return bisect_left(range(size + 1), True, key=is_significant) - 1


def compute_binomial_limit(size: int, rate: float, alpha: float) -> int:
    """Return the largest count in `size` that does not significantly exceed `rate`."""
    from scipy.special import bdtrc

    return bisect_left(range(size), True, key=lambda count: bdtrc(count, size, rate) <= alpha)


def compute_share_sd(share: float, size: int) -> float:
    """Return the binomial SD of a share of `size` recordings."""
    return math.sqrt(share * (1 - share) / size)
