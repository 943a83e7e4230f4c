"""Whether the generator copies its training recordings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.beat_codes import BEAT_CODES
from pytest_ecgen.features.groups import get_group_ids
from pytest_ecgen.features.signature import SIGNATURE
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import MetricResult
from pytest_ecgen.metrics.check import Check, CheckResult, Groups
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.privacy.alignment import Alignment
from pytest_ecgen.metrics.privacy.code_search import Candidates, find_candidates, index_sources
from pytest_ecgen.metrics.privacy.matches import (
    GRADES,
    Match,
    Pair,
    align_candidates,
    calibrate_min_odds,
    screen_candidates,
    select_copies,
)
from pytest_ecgen.metrics.privacy.short_strips import find_short_copies
from pytest_ecgen.metrics.privacy.tables import (
    get_untruncated,
    list_linking_features,
    select_finite_training_set,
)
from pytest_ecgen.stats.counts import compute_binomial_limit, compute_fisher_limit, compute_share_sd
from pytest_ecgen.stats.decision import COPIES_ALPHA, COPIES_NULL_RATE
from pytest_ecgen.stats.resampling import Split

_NULL_SIZE, _CALIBRATION_SIZE = 2000, 48
_MIN_BEAT_S = 0.6
"""Fragments of a beat are too alike for their codes to indicate a copy."""
_MAX_FINDINGS = 4
_MAX_UNLIKELY_COUNT = 1500
_HIGH_STRENGTH = 1.5

type _Copies = dict[int, Match]


class CopiesMetric(Check):
    """The share of synthetic recordings that contain a training recording, or a part of one."""

    name = "copies"
    description = "The share of synthetic recordings that copy a training recording."
    min_size = 1
    uses_training_set = True
    features = (SIGNATURE, BEAT_CODES)

    def measure(self, comparison: Comparison, splits: Sequence[Split]) -> list[MetricResult]:
        features = [BEAT_CODES, *list_linking_features(comparison)]
        train, synth = select_finite_training_set(comparison, features), comparison.synth
        index = index_sources(get_untruncated(train).get_feature(BEAT_CODES)["codes"])
        search = _Search(synth, train, index)
        short_copies = find_short_copies(synth, train)
        found: _Copies = {}
        null_copies: _Copies = {}
        # Calibration only raises the threshold, so a set with no match at the default needs none.
        if short_copies or select_copies(search.matches, len(synth)):
            min_odds, null_copies = self._search_training_set(train, index)
            found = search.find_copies(min_odds) | _to_copies(short_copies)
        exact = _find_exact_matches(synth.get_feature(SIGNATURE), train.get_feature(SIGNATURE))
        found |= _to_copies({query: (np.inf, source, 1.0) for query, source in exact.items()})
        copies = [
            {
                "synthetic": int(synth.rows[query]),
                "source": int(train.rows[copy.source]),
                "correlation": round(copy.alignment.correlation, 4),
                "shift_s": round(copy.alignment.shift_s, 2) + 0.0,
                "stretch": copy.alignment.stretch,
                "exact": query in exact,
                "grade": GRADES[copy.is_strong],
            }
            for query, copy in sorted(
                found.items(), key=lambda item: (-item[1].odds, synth.rows[item[0]])
            )
        ]
        extra: dict[str, Any] = {
            "copies": copies,
            "real_matches": [len(null_copies), min(len(train), _NULL_SIZE)],
            "real_grades": dict(Counter(GRADES[copy.is_strong] for copy in null_copies.values())),
            "size": len(synth),
        }
        findings = _describe_copies(copies, len(synth))
        result = self.result(len(copies) / len(synth), extra=extra, findings=findings)
        result.recording_columns = _list_nearest_sources(synth, train, search.candidates, copies)
        return [result]

    def _search_training_set(self, train: FeatureTable, index: Array) -> tuple[float, _Copies]:
        """Return the threshold, and the copies that sampled recordings find in other patients."""
        sample = np.random.default_rng(self.seed).permutation(len(train))[:_NULL_SIZE]
        group_ids = get_group_ids(train)
        groups = group_ids[sample], group_ids
        search = _Search(train[sample], train, index, groups)
        has_neighbor = search.candidates.cosines[:, 0].any(axis=-1)
        pairs = [(query, 0) for query in np.flatnonzero(has_neighbor)[:_CALIBRATION_SIZE].tolist()]
        min_odds = calibrate_min_odds(search.align(pairs))
        short_copies = find_short_copies(train[sample], train, groups)
        return min_odds, search.find_copies(min_odds) | _to_copies(short_copies)

    def run_test(self, result: MetricResult, accepted: Groups | None) -> CheckResult:
        """Test against the training set only, since a baseline never permits copies."""
        copies, size = result.extra["copies"], result.extra["size"]
        null_count, null_size = result.extra["real_matches"]
        max_count = _compute_max_count(result.extra)
        has_exact = any(copy["exact"] for copy in copies)
        limit = 0.0 if has_exact else max_count / size
        source = "no exact copy is allowed" if has_exact else "chance matches in training data"
        passed = result.score <= limit
        return CheckResult(
            passed=passed,
            floor=null_count / null_size,
            noise=compute_share_sd(result.score, size),
            real_noise=compute_share_sd(null_count / null_size, size),
            bound=max_count / size,
            limit=limit,
            limit_source=source,
            # A tolerated match is a finding too, and then every one is listed.
            findings=result.findings[: 1 + _MAX_FINDINGS] if not passed else result.findings,
            groups={"copies": [len(copies), size]},
            refusal="" if passed else result.findings[0],
        )


def _compute_max_count(extra: Mapping[str, Any]) -> int:
    """Return how many copies pass, given that those from each grade up are tested on their own."""
    size, null_size, alpha = extra["size"], extra["real_matches"][1], COPIES_ALPHA / len(GRADES)
    counts, max_counts = Counter(copy["grade"] for copy in extra["copies"]), []
    for index in range(len(GRADES)):
        limit = compute_binomial_limit(size, COPIES_NULL_RATE, alpha)
        null_count = sum(extra["real_grades"].get(grade, 0) for grade in GRADES[index:])
        # Weak matches have no known rate, even where the training sample shows none.
        if null_count or index == 0:
            limit = max(limit, compute_fisher_limit(size, null_count, null_size, alpha))
        max_counts.append(limit + sum(counts[grade] for grade in GRADES[:index]))
    return min(max_counts)


class _Search:
    """The candidates for `queries`, with the likely ones aligned as `matches`."""

    def __init__(
        self,
        queries: FeatureTable,
        train: FeatureTable,
        index: Array,
        groups: tuple[Array, Array] | None = None,
    ) -> None:
        self.queries, self.train, whole = queries, train, get_untruncated(queries)
        self.candidates = find_candidates(whole.get_feature(BEAT_CODES), index, groups)
        has_beats = whole.ecg_set.shape[2] >= _MIN_BEAT_S * whole.ecg_set.fs
        likely, self.unlikely = screen_candidates(self.candidates) if has_beats else ([], [])
        self.matches = self.align(likely)

    def align(self, pairs: Sequence[Pair]) -> list[Match]:
        return align_candidates(self.queries, self.train, self.candidates, pairs)

    def find_copies(self, min_odds: float) -> _Copies:
        """Return the copies. A set with a strong one is worth the cost of a wider search."""
        found = select_copies(self.matches, len(self.queries), min_odds)
        if not any(copy.is_strong for copy in found.values()):
            return found
        pairs = [pair for pair in self.unlikely if pair[0] not in found][:_MAX_UNLIKELY_COUNT]
        return select_copies(self.matches + self.align(pairs), len(self.queries), min_odds)


def _to_copies(found: Mapping[int, tuple[float, int, float]]) -> _Copies:
    """Convert the strength, source and correlation of copies that need no alignment."""
    return {
        query: Match(strength, strength >= _HIGH_STRENGTH, query, source, Alignment(correlation))
        for query, (strength, source, correlation) in found.items()
    }


def _find_exact_matches(queries: Columns, sources: Columns) -> dict[int, int]:
    """Return the first equal source of each query that has one and is not flat."""
    digests, first = np.unique(sources["digest"], return_index=True)
    index = np.minimum(np.searchsorted(digests, queries["digest"]), len(digests) - 1)
    is_exact = (digests[index] == queries["digest"]) & ~queries["is_flat"]
    return {int(query): int(first[index[query]]) for query in np.flatnonzero(is_exact)}


def _list_nearest_sources(
    synth: FeatureTable,
    train: FeatureTable,
    candidates: Candidates,
    copies: Sequence[Mapping[str, Any]],
) -> dict[str, dict[int, Any]]:
    """Return the per-recording columns. The similarity is the mean cosine of the leads' codes."""
    similarity, rows = candidates.cosines.mean(axis=-1, dtype=float), synth.rows.tolist()
    sources = train.rows[candidates.source]
    named = {copy["synthetic"]: copy for copy in copies}
    columns: dict[str, dict[int, Any]] = {"nearest_source": {}, "similarity": {}}
    for row, view_sources, values in zip(rows, sources, similarity, strict=True):
        source = named[row]["source"] if row in named else int(view_sources[values.argmax()])
        columns["nearest_source"][row] = source
        value = max(values[view_sources == source], default=values.max())
        columns["similarity"][row] = round(min(float(value), 1.0), 4)
    return columns | {"finding": {row: _describe_copy(copy) for row, copy in named.items()}}


def describe_alignment(copy: Mapping[str, Any]) -> str:
    """Return how an entry of `extra["copies"]` relates to its source."""
    if copy["exact"]:
        return "identical"
    parts = [f"correlation {copy['correlation']:.3f}", f"shifted {copy['shift_s']:+.2f} s"]
    parts += ["reversed"] if copy["stretch"] < 0 else []
    parts += [f"stretched {abs(copy['stretch']) - 1:+.1%}"] if abs(copy["stretch"]) != 1 else []
    return ", ".join(parts)


def _describe_copy(copy: Mapping[str, Any]) -> str:
    return f"synthetic {copy['synthetic']} is training {copy['source']}: {describe_alignment(copy)}"


def _describe_copies(copies: Sequence[Mapping[str, Any]], size: int) -> list[str]:
    summary = f"{len(copies)} of {size} recordings copy a training recording"
    return [summary, *map(_describe_copy, copies)] if copies else []
