"""Matches of recordings with training recordings, and how strongly each indicates a copy."""

from collections import Counter
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.features.beat_codes import compute_traces
from pytest_ecgen.features.block import Block
from pytest_ecgen.features.store import (
    BLOCK_SAMPLES,
    FeatureTable,
    read_block,
    zero_invalid_samples,
)
from pytest_ecgen.features.task_map import map_small_tasks
from pytest_ecgen.metrics.privacy.alignment import ALIGNMENT_FS, Alignment, align_windows
from pytest_ecgen.metrics.privacy.code_search import (
    Candidates,
    compute_beat_evidence,
    compute_lead_weights,
)
from pytest_ecgen.metrics.privacy.match_scorer import score_matches
from pytest_ecgen.metrics.privacy.residuals import describe_residuals
from pytest_ecgen.metrics.privacy.tables import get_untruncated

GRADES = ("weak", "strong")
"""Unrelated recordings and those of the same patient rarely reach the first, and hardly ever the
second."""

# The first is above all that 6,548 PTB-XL recordings reach among those of other patients.
_MIN_ODDS, _MIN_STRONG_ODDS = 3.0, 2.5
_NULL_MARGIN = 9.0
"""The threshold is at least this far above the median of unrelated neighbors, typically −9.5."""
_MAX_STRONG_MARGIN = 3.0
"""Above a raised threshold, chance matches have no known rate, so a strong one needs more."""
_SINGLE_LEAD_PENALTY = 2.0
"""On one lead, unrelated recordings reach odds that are this much higher."""
# A source that several recordings resemble is named at lower odds.
_MIN_REPEAT_COUNT, _MIN_REPEAT_SHARE, _REPEAT_ALLOWANCE = 3, 0.005, 5.0
# About a tenth of unrelated recordings have a source that stands out this far.
_MIN_RELATIVE_PROMINENCE = 0.45
_HIGH_EVIDENCE_OF_8_LEADS, _LEAD_COUNT_EXPONENT = 6.75, 0.7
_MAX_PAIRS_PER_TASK = 8
_DRIFT_HZ = 0.01

type Pair = tuple[int, int]
"""A query and one of its candidates."""


class Match(NamedTuple):
    """`query` and `source` are indices into their tables."""

    odds: float
    """The log odds of a copy against another patient's recording."""
    is_strong: bool
    """Whether it is also unlike another recording of the same patient."""
    query: int
    source: int
    alignment: Alignment


def calibrate_min_odds(unrelated: Sequence[Match]) -> float:
    """Return the threshold, raised where unrelated recordings are as alike as sine waves are."""
    odds = [match.odds for match in unrelated]
    return max(_MIN_ODDS, float(np.median(odds)) + _NULL_MARGIN) if odds else _MIN_ODDS


def select_copies(
    matches: Sequence[Match], query_count: int, min_odds: float = _MIN_ODDS
) -> dict[int, Match]:
    """Return the best match of each query that is a copy."""
    best = {match.query: match for match in sorted(matches)}
    excess = min_odds - _MIN_ODDS
    # Where the training recordings resemble each other, so do many queries and one source.
    allowance = 0 if excess else _REPEAT_ALLOWANCE
    likely = [match for match in best.values() if match.odds >= min_odds - allowance]
    counts = Counter(match.source for match in likely)
    min_count = max(_MIN_REPEAT_COUNT, _MIN_REPEAT_SHARE * query_count)
    min_strong = min_odds + min(excess, _MAX_STRONG_MARGIN)
    return {
        match.query: match._replace(is_strong=match.is_strong and match.odds >= min_strong)
        for match in likely
        if match.odds >= min_odds or counts[match.source] >= min_count
    }


def screen_candidates(candidates: Candidates) -> tuple[list[Pair], list[Pair]]:
    """Return the candidates that are worth aligning, and the others in order of priority."""
    lead_share = candidates.cosines.shape[-1] / 8
    evidence = compute_beat_evidence(candidates.cosines)
    prominence = candidates.prominence / (evidence + lead_share**0.5)
    # A source with many relatives in the archive does not stand out from them.
    is_high = evidence >= _HIGH_EVIDENCE_OF_8_LEADS * lead_share**_LEAD_COUNT_EXPONENT
    is_best = evidence == evidence.max(axis=1, keepdims=True)
    is_likely = (prominence >= _MIN_RELATIVE_PROMINENCE) | (is_best & is_high)
    is_forward = ~np.isnan(candidates.second)
    order = np.lexsort([prominence.ravel(), is_forward.ravel(), is_likely.ravel()])[::-1]
    queries, views = np.unravel_index(order[evidence.flat[order] > 0], evidence.shape)
    by_source: dict[tuple[int, int], Pair] = {}
    for pair in zip(queries.tolist(), views.tolist(), strict=True):
        by_source.setdefault((pair[0], candidates.source[pair]), pair)
    pairs = by_source.values()
    return [x for x in pairs if is_likely[x]], [x for x in pairs if not is_likely[x]]


def align_candidates(
    queries: FeatureTable,
    sources: FeatureTable,
    candidates: Candidates,
    pairs: Sequence[Pair],
) -> list[Match]:
    """Read and align the recordings of these `pairs`."""
    queries, sources = get_untruncated(queries), get_untruncated(sources)
    sample_count = max(np.prod(table.ecg_set.shape[1:]) for table in (queries, sources))
    size = int(np.clip(BLOCK_SAMPLES // sample_count, 1, _MAX_PAIRS_PER_TASK))
    tasks = (
        (
            read_block(queries.ecg_set, queries.rows[rows]),
            read_block(sources.ecg_set, sources.rows[candidates.source[rows, views]]),
            candidates.cosines[rows, views],
            candidates.second[rows, views],
        )
        for rows, views in (np.transpose(batch) for batch in batched(pairs, size, strict=False))
    )
    results = (each for batch in map_small_tasks(_score_pairs, tasks) for each in batch)
    return [
        Match(odds, strong_odds >= _MIN_STRONG_ODDS, pair[0], int(candidates.source[pair]), best)
        for pair, ((odds, strong_odds), best) in zip(pairs, results, strict=True)
    ]


def describe_pairs(
    queries: Block, sources: Block, cosines: Array, seconds: Array
) -> tuple[Array, list[Alignment]]:
    """Return the scorer's inputs and the alignment for each query and the source in its row."""
    inputs, alignments = [], []
    traces = (compute_traces(block, ALIGNMENT_FS, _DRIFT_HZ) for block in (queries, sources))
    for query, source, lead_cosines, second in zip(*traces, cosines, seconds, strict=True):
        weights, duration = compute_lead_weights(lead_cosines), query.shape[1] / ALIGNMENT_FS
        if np.isnan(second):
            windows = align_windows(query[:, ::-1], source, weights, duration)
            correlation, shift_s, stretch = windows.best
            alignments.append(Alignment(correlation, duration - 1 / queries.fs - shift_s, -stretch))
        else:
            windows = align_windows(query, source, weights, second)
            alignments.append(windows.best)
        inputs.append(describe_residuals(windows, lead_cosines))
    return np.stack(inputs), alignments


def _score_pairs(
    queries: Block, sources: Block, cosines: Array, seconds: Array
) -> list[tuple[tuple[float, float], Alignment]]:
    queries, sources = zero_invalid_samples(queries), zero_invalid_samples(sources)
    inputs, alignments = describe_pairs(queries, sources, cosines, seconds)
    odds = score_matches(inputs) - _SINGLE_LEAD_PENALTY * (inputs.shape[2] == 1)
    return list(zip(odds.tolist(), alignments, strict=True))
