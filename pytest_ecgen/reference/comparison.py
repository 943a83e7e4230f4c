"""A comparison whose real side is a reference."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.label_names import find_column
from pytest_ecgen.data.labels import select_rows
from pytest_ecgen.errors import UnsupportedError, format_list
from pytest_ecgen.features.store import FeatureTable
from pytest_ecgen.metrics.base import BaseMetric
from pytest_ecgen.metrics.comparison import Comparison, filter_rows, shuffle_rows
from pytest_ecgen.reference.features import (
    MOMENT_METRICS,
    NEEDS_RECORDINGS,
    MissingRecordings,
    SurrogateStore,
)
from pytest_ecgen.reference.file import Reference, select_arrays

_MAX_MOMENT_ROWS = 2000


def describe_method(metric: BaseMetric) -> dict[str, Any]:
    """Return what a metric's stored statistics depend on."""
    params = {name: x for name, x in metric.parameters().items() if name != "seed"}
    return {"version": metric.version, **params}


class ReferenceTables:
    """The surrogate tables of one of a reference's layouts."""

    def __init__(self, reference: Reference, layout_index: int) -> None:
        self.reference, self.layout_index = reference, layout_index
        self.record = reference.header.layouts[layout_index]
        self._tables: dict[tuple[int, int, bool], FeatureTable] = {}

    def make_set(self, row_count: int) -> EcgSet:
        layout, header = self.record.layout, self.reference.header
        source = MissingRecordings((row_count, len(layout["leads"]), layout["samples"]))
        ecg_set = EcgSet(source, layout["fs"], layout["leads"], self.record.units)
        return ecg_set.replace(
            origin=self.reference.origin, assumed=frozenset(header.assumed) - {"fs"}
        )

    def get_table(self, where: Mapping[str, Any], metric: BaseMetric | None = None) -> FeatureTable:
        """Return the rows that stand in for a class, or raise if `metric` cannot use them."""
        index = self._find_group(where)
        group, has_moments = self.record.groups[index], False
        row_count = group.sampled_patients
        if metric:
            self._require_support(metric, group.unsupported)
            has_moments = metric.name in MOMENT_METRICS
            row_count = min(row_count, metric.n_subsample or row_count)
            row_count = min(group.recordings, _MAX_MOMENT_ROWS) if has_moments else row_count
        if (key := (index, row_count, has_moments)) not in self._tables:
            arrays = select_arrays(self.reference.arrays, f"{self.layout_index}/{index}/")
            aggregates = {name: getattr(group, name) for name in group.__struct_fields__}
            aggregates |= {"set": self.reference.header.real, "arrays": arrays}
            store = SurrogateStore(self.make_set(row_count), arrays, aggregates, has_moments)
            self._tables[key] = store.get_table()
        return self._tables[key]

    def _require_support(self, metric: BaseMetric, unsupported: Mapping[str, str]) -> None:
        if (stored := self.reference.header.metrics.get(metric.name)) is None:
            raise UnsupportedError(NEEDS_RECORDINGS)
        if reason := unsupported.get(metric.name):
            raise UnsupportedError(reason)
        current = describe_method(metric)
        if changed := [x for x in stored | current if stored.get(x) != current.get(x)]:
            values = format_list(f"{name}={stored.get(name)}" for name in changed)
            raise UnsupportedError(f"the reference holds it only with {values}")

    def _find_group(self, where: Mapping[str, Any]) -> int:
        for index, group in enumerate(self.record.groups):
            labels = {name: np.array([value]) for name, value in group.where.items()}
            is_named = len(where) == len(labels) and all(find_column(labels, x) for x in where)
            is_single = not any(isinstance(value, list | tuple) for value in where.values())
            if is_named and is_single and (not where or select_rows(labels, where)[0]):
                return index
        names = [f"{k}={v}" for group in self.record.groups for k, v in group.where.items()]
        raise UnsupportedError(
            f"the reference holds only the classes: {format_list(names, 20) or '-'}"
        )


@dataclass(eq=False, kw_only=True)
class ReferenceComparison(Comparison):
    tables: ReferenceTables

    def select_subgroup(
        self, where: Mapping[str, Any], metric: BaseMetric | None = None
    ) -> Comparison:
        real = self.tables.get_table(where, metric)
        synth = filter_rows(self.synth, where, "synthetic") if where else self.synth
        return self.memoize((real, repr(where)), lambda: Comparison(real, synth, self.train))

    def shuffle(
        self, seed: int, where: Mapping[str, Any] | None = None, metric: BaseMetric | None = None
    ) -> Comparison:
        subgroup = self.select_subgroup(where or {}, metric)
        if not len(subgroup.synth):
            return subgroup
        return subgroup.memoize(
            seed, lambda: replace(subgroup, synth=shuffle_rows(subgroup.synth, seed))
        )
