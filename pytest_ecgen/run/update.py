"""The baseline that results from accepting a run. Pure functions."""

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.gates.baseline import Acceptance, Baseline, BaselineEntry
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.metrics.registry import AVAILABLE_METRICS
from pytest_ecgen.options import spell_option
from pytest_ecgen.run.record import BaselineChange, RunRecord, Setup
from pytest_ecgen.run.set_identity import remove_sketch
from pytest_ecgen.version import __version__

type Entries = dict[tuple[str, str], BaselineEntry]
"""Entries by generator and key."""


def update_baseline(baseline: Baseline, record: RunRecord, force: bool = False) -> Baseline:
    """Return `baseline` with the run's proposed entries.

    Other entries stay, unless `force` replaces the sets that they were measured on.
    """
    proposed, setups = _get_proposed_entries(record), _get_setups(record)
    real = next((setup.real for setup in setups.values()), baseline.real)
    is_other_real_set = remove_sketch(baseline.real) not in (None, remove_sketch(real))
    stale_generators = {
        name
        for name, layout in baseline.compared.items()
        if is_other_real_set or (name in setups and setups[name].layout != layout)
    }
    newly_accepted = {name for (name, _), x in proposed.items() if x.score is not None and x.sizes}
    retrained = {
        name
        for name in newly_accepted & baseline.accepted.keys()
        if remove_sketch(baseline.accepted[name].train)
        not in ("unknown", remove_sketch(setups[name].train))
    }
    if (stale_generators or retrained) and not force:
        raise EcgenError(
            f"the baseline has other sets; replace it with {spell_option('force', True)}"
        )

    def is_obsolete(name: str, key: str, entry: BaselineEntry) -> bool:
        metric = AVAILABLE_METRICS.get(GateKey.parse(key).metric) if name in retrained else None
        return (
            (name in stale_generators and bool(entry.sizes))
            or (metric is not None and metric.uses_training_set)
            or (name in record.compared and key in record.compared[name].obsolete_keys)
        )

    entries = {k: x for k, x in _flatten(baseline).items() if not is_obsolete(*k, x)}
    for key, entry in proposed.items():
        # Recording floors alone never reverts an acceptance.
        if entry.score is not None or key not in entries or entries[key].score is None:
            entries[key] = entry
    generators: dict[str, dict[str, BaselineEntry]] = {}
    for (name, key_text), entry in entries.items():
        generators.setdefault(name, {})[key_text] = entry
    compared = {name: x for name, x in baseline.compared.items() if name not in stale_generators}
    accepted = {name: x for name, x in baseline.accepted.items() if name not in stale_generators}
    return Baseline(
        real,
        compared | {name: setup.layout for name, setup in setups.items()},
        accepted | {name: Acceptance(__version__, setups[name].train) for name in newly_accepted},
        generators,
    )


def list_changes(old: Baseline, new: Baseline) -> tuple[list[BaselineChange], int]:
    """Return the entries that differ between two baselines, and the count of the others."""
    before, after = _flatten(old), _flatten(new)
    keys = [key for key in sorted(before | after) if before.get(key) != after.get(key)]
    changes = [BaselineChange(*key, before.get(key), after.get(key)) for key in keys]
    return changes, len(after.keys() - keys)


def _flatten(baseline: Baseline) -> Entries:
    generators = baseline.generators.items()
    return {(name, key): entry for name, entries in generators for key, entry in entries.items()}


def _get_proposed_entries(record: RunRecord) -> Entries:
    entries: Entries = {}
    for gate in record.gates:
        entry = gate.proposed_entry
        if entry and entries.setdefault((gate.generator, gate.name), entry) != entry:
            raise EcgenError(
                f"{gate.name} of {gate.generator!r} was measured twice with different results; "
                "give each synthetic set or model its own name"
            )
    return entries


def _get_setups(record: RunRecord) -> dict[str, Setup]:
    pairs = [(name, setup) for name, each in record.compared.items() for setup in each.setups]
    if any(setup.real != pairs[0][1].real for _, setup in pairs):
        raise EcgenError(
            "the gates ran on several real sets; give each its own thresholds directory"
        )
    setups = dict(pairs)
    for name, setup in pairs:
        if setup != setups[name]:
            raise EcgenError(f"{name!r} was compared in several layouts; give each its own name")
    return setups
