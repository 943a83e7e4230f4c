"""One generator's synthetic set, aligned with the real and training sets."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.input_checks import check_inputs
from pytest_ecgen.data.label_names import find_column
from pytest_ecgen.errors import format_list
from pytest_ecgen.features.cache import ArrayCache
from pytest_ecgen.features.store import FINITE, FeatureStore, FeatureTable
from pytest_ecgen.gates.baseline import Baseline, Layout
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.run.defects import plant
from pytest_ecgen.run.record import Setup
from pytest_ecgen.run.set_identity import describe_set, get_layout, list_set_changes
from pytest_ecgen.settings import DEFAULT_GENERATOR


@dataclass(eq=False)
class Candidate:
    name: str
    comparison: Comparison
    """Its synthetic side is empty where only floors are recorded."""
    unaligned_train: FeatureTable | None = None
    """The training set as it was given, if one was."""
    normalize: str | None = None
    notes: list[str] = field(default_factory=list)
    """Each assumption and alignment step."""
    replicates: Sequence[Candidate] = ()
    """Samples of the same recipe from other training seeds."""

    @property
    def has_synth(self) -> bool:
        return bool(len(self.comparison.synth))

    @property
    def unaligned_real(self) -> FeatureTable:
        return self.comparison.unaligned_real or self.comparison.real

    @cached_property
    def layout(self) -> Layout:
        return Layout(**get_layout(self.comparison.real.ecg_set), normalize=self.normalize)

    def get_setup(self, baseline: Baseline) -> Setup:
        """Return what `baseline` is to record. This reads every real and training recording."""
        real = describe_set(self.unaligned_real, baseline.real)
        if self.unaligned_train is None or not list_set_changes(real, self.unaligned_train):
            return Setup(real, self.layout, "real")
        acceptance = baseline.accepted.get(self.name)
        train = describe_set(self.unaligned_train, acceptance and acceptance.train)
        return Setup(real, self.layout, train)

    def plant_defect(self, defect: str, seed: int, strength: float = 1.0) -> Candidate:
        """Return a copy whose synthetic set has this defect. The two share their floors."""
        synth = self.comparison.synth
        planted = plant(synth.ecg_set.take(synth.rows), defect, strength, seed)
        table = FeatureStore(planted.replace(origin=synth.ecg_set.origin)).get_table()
        return replace(self, comparison=replace(self.comparison, synth=table))

    def get_header(self) -> list[str]:
        """Return what is compared, with each assumption and alignment step."""
        layout, real, synth = self.layout, self.comparison.real, self.comparison.synth
        sets = f"{real.ecg_set.origin} ({len(real)} real)"
        lines = [f"{layout.samples / layout.fs:g} s at {layout.fs:g} Hz; leads "]
        lines[0] += format_list(layout.leads, 12)
        if self.has_synth:
            sets = f"{synth.ecg_set.origin} ({len(synth)} synthetic) against {sets}"
            train = self.comparison.train
            role = "training" if self.unaligned_train else "real; no training set was given"
            lines.append(f"copies are searched in {train.ecg_set.origin} ({len(train)} {role})")
        prefix = "" if self.name == DEFAULT_GENERATOR else f"{self.name}: "
        return [prefix + sets, *lines, *self.notes]

    def list_non_finite_real_rows(self) -> list[int]:
        """Return the non-finite real recordings among those that were read."""
        rows: set[int] = set()
        for store in (self.comparison.real.store, self.unaligned_real.store):
            if len(table := store.get_measured_table(FINITE)):
                rows.update(
                    table.rows[np.logical_not(table.get_feature(FINITE)["finite"])].tolist()
                )
        return sorted(rows)


class CandidateFactory:
    """Aligns synthetic sets with one real and training set, whose features they all share."""

    def __init__(
        self,
        real: EcgSet,
        train: EcgSet | None = None,
        normalize: str | None = None,
        cache: ArrayCache | None = None,
    ) -> None:
        self.real, self.train, self.normalize, self.cache = real, train, normalize, cache
        self._tables: dict[Hashable, FeatureTable] = {}

    def make_candidate(self, name: str, synth: EcgSet | None) -> Candidate:
        """Check and align `synth`. Pass None to record floors only."""
        other = self.real if synth is None else self._match_label_names(synth)
        notes = check_inputs(self.real, other, self.normalize)
        sets = align_sets(self.real, other, self.train, self.normalize)
        real = self._get_table("real", sets.real, self.normalize)
        comparison = Comparison(
            real,
            FeatureStore(sets.synth, self.cache).get_table()[: 0 if synth is None else None],
            self._get_table("train", sets.train, self.normalize) if sets.train else real,
            self._get_table("real", self.real),
        )
        train = self._get_table("train", self.train) if self.train else None
        return Candidate(name, comparison, train, self.normalize, [*sets.notes, *notes])

    def _match_label_names(self, synth: EcgSet) -> EcgSet:
        """Spell the label columns of `synth` as the real set does."""
        names = [find_column(self.real.labels, name) or name for name in synth.labels]
        if names == list(synth.labels) or len(set(names)) < len(names):
            return synth
        return synth.replace(labels=dict(zip(names, synth.labels.values(), strict=True)))

    def _get_table(self, role: str, ecg_set: EcgSet, normalize: str | None = None) -> FeatureTable:
        key = role, tuple(ecg_set.lead_names), ecg_set.fs, ecg_set.shape[2], normalize
        return self._tables.setdefault(key, FeatureStore(ecg_set, self.cache).get_table())
