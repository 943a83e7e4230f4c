"""The record of a set in a baseline, and whether a set is the recorded one."""

from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import sort_leads
from pytest_ecgen.features.identity import compute_fingerprint
from pytest_ecgen.features.sketch import Sketch, compute_sketch
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.gates.baseline import SetRecord, list_differences

_sketches: WeakKeyDictionary[FeatureTable, Sketch] = WeakKeyDictionary()


def get_layout(ecg_set: EcgSet) -> dict[str, Any]:
    fs = round(ecg_set.fs, 3)
    leads = list(sort_leads(ecg_set.lead_names))
    return {"leads": leads, "fs": int(fs) if fs.is_integer() else fs, "samples": ecg_set.shape[2]}


def describe_set(table: FeatureTable, recorded: object = None) -> SetRecord:
    """Return the set's record, whose fingerprint is "DIGEST:SKETCH".

    A matching `recorded` one with a sketch is kept, so that converting the set changes no byte.
    """
    has_sketch = isinstance(recorded, SetRecord) and ":" in recorded.fingerprint
    if isinstance(recorded, SetRecord) and has_sketch and not list_set_changes(recorded, table):
        return recorded
    record = describe_set_exactly(table)
    return replace(record, fingerprint=f"{record.fingerprint}:{_get_sketch(table).encode()}")


def describe_set_exactly(table: FeatureTable) -> SetRecord:
    """Return the set's record without a sketch, which takes another pass over the recordings."""
    return SetRecord(compute_fingerprint(table), len(table), **get_layout(table.ecg_set))


def remove_sketch[Record](record: Record) -> Record:
    if isinstance(record, SetRecord):
        return replace(record, fingerprint=record.fingerprint.partition(":")[0])
    return record


def list_set_changes(recorded: SetRecord, table: FeatureTable) -> list[str]:
    """Describe how `table` differs from the `recorded` set, by more than rounding."""
    digest, _, sketch = recorded.fingerprint.partition(":")
    current = describe_set_exactly(table)
    changes = list_differences(remove_sketch(recorded), current)
    may_be_rounded = sketch and len(changes) == 1 and digest != current.fingerprint
    return [] if may_be_rounded and _get_sketch(table).matches(sketch) else changes


def _get_sketch(table: FeatureTable) -> Sketch:
    if table not in _sketches:
        _sketches[table] = compute_sketch(table)
    return _sketches[table]
