"""Ordering generators by their overall distance from real. A pure function."""

import math

from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.run.record import RankingEntry, RunRecord
from pytest_ecgen.stats.decision import CONFIDENCE_SDS

DISQUALIFYING_GATES = ("validity", *PRIVACY_CHECK_NAMES)


def list_disqualified(record: RunRecord) -> list[str]:
    """Return the generators that fail validity or privacy."""
    failed = (gate for gate in record.gates if gate.status == "failed")
    return [gate.generator for gate in failed if gate.name in DISQUALIFYING_GATES]


def rank_generators(record: RunRecord) -> list[RankingEntry]:
    """Return the best first. A generator that fails validity or privacy comes after all others."""
    distances = {name: each.distance for name, each in record.compared.items() if each.distance}
    disqualified = list_disqualified(record)
    names = sorted(distances, key=lambda name: (name in disqualified, distances[name], name))
    ranking = []
    for name in names:
        (distance, sd), (best, best_sd) = distances[name], distances[names[0]]
        is_tied = distance - best <= CONFIDENCE_SDS * math.hypot(sd, best_sd)
        low, high = distance - CONFIDENCE_SDS * sd, distance + CONFIDENCE_SDS * sd
        ranking.append(
            RankingEntry(name, distance, low, high, is_tied and name not in disqualified)
        )
    return ranking
