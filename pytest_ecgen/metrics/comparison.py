"""The real, synthetic and training recordings that metrics score."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.ecg_set import to_ecg_set
from pytest_ecgen.data.labels import require_label_values, select_rows
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import Feature
from pytest_ecgen.features.identity import IDENTITY, sort_by_content
from pytest_ecgen.features.store import FINITE, FeatureStore, FeatureTable
from pytest_ecgen.stats.resampling import Split


@dataclass(eq=False)
class Comparison:
    """Aligned recordings under one range of positions: the real ones, then the synthetic ones.

    `synth` is empty where only floors are recorded. `train` is the generator's whole training set,
    which is the whole real set unless the user named one.
    """

    real: FeatureTable
    synth: FeatureTable
    train: FeatureTable
    unaligned_real: FeatureTable | None = None
    """The rows of `real` before alignment, so that every generator meets the same real sample."""
    null_cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)
    """Results that do not depend on `synth`. A copy with another `synth` shares them."""
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_data(
        cls,
        real: Any,
        synth: Any,
        fs: float | None = None,
        lead_names: Sequence[str] | None = None,
        train: Any = None,
    ) -> Comparison:
        """Align sets, arrays or tensors, each (recordings, leads, samples)."""
        train_set = None if train is None else to_ecg_set(train, fs, lead_names)
        sets = align_sets(
            to_ecg_set(real, fs, lead_names), to_ecg_set(synth, fs, lead_names), train_set
        )
        real_table, synth_table = (FeatureStore(x).get_table() for x in (sets.real, sets.synth))
        train_table = FeatureStore(sets.train).get_table() if sets.train else real_table
        return cls(real_table, synth_table, train_table)

    def __len__(self) -> int:
        return len(self.real) + len(self.synth)

    @property
    def leads(self) -> list[str]:
        return self.real.ecg_set.lead_names

    @property
    def fs(self) -> float:
        return self.real.ecg_set.fs

    @property
    def samples(self) -> int:
        return self.real.ecg_set.shape[2]

    @property
    def sides(self) -> list[FeatureTable]:
        """The real table, and the synthetic one unless it is empty."""
        return [side for side in (self.real, self.synth) if len(side)]

    @property
    def full_split(self) -> Split:
        """All real positions against all synthetic ones."""
        return Split(np.arange(len(self.real)), np.arange(len(self.real), len(self)))

    def map_leads(self, values: Iterable[Any]) -> dict[str, float]:
        """Return one value per lead, keyed by the lead's name."""
        return dict(zip(self.leads, map(float, values), strict=True))

    def get_feature(self, feature: Feature) -> Columns:
        """Return a feature's columns, each (positions, ...)."""
        parts = [side.get_feature(feature) for side in self.sides]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def read(self, positions: Index, leads: Sequence[int] | None = None) -> Array:
        """Return a new float32 array, (positions, leads, samples)."""
        is_real = positions < len(self.real)
        if is_real.all():
            return self.real[positions].read(leads)
        synthetic = self.synth[positions[~is_real] - len(self.real)].read(leads)
        if not is_real.any():
            return synthetic
        signals = np.empty((len(positions), *synthetic.shape[1:]), np.float32)
        signals[~is_real] = synthetic
        signals[is_real] = self.real[positions[is_real]].read(leads)
        return signals

    def memoize[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return `compute()`, which runs once per `key`. Keep the results small."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def select(self, real: FeatureTable, synth: FeatureTable) -> Comparison:
        """Return the one comparison of these rows, so that metrics share their work on it."""
        key = ("rows", real.rows.tobytes(), synth.rows.tobytes())
        return self.memoize(key, lambda: Comparison(real, synth, self.train))

    def select_subgroup(self, where: Mapping[str, Any], metric: Any = None) -> Comparison:
        """Return the recordings of both sides whose labels meet the conditions in `where`.

        A reference chooses its real side for the `metric`, here and in `shuffle`.
        """
        if not where:
            return self
        require_label_values(self.real.labels, where)
        real = filter_rows(self.real, where, "real")
        return self.select(real, filter_rows(self.synth, where, "synthetic"))

    def shuffle(
        self, seed: int, where: Mapping[str, Any] | None = None, metric: Any = None
    ) -> Comparison:
        """Return a subgroup in a seeded order that does not depend on the files' order.

        Real recordings with non-finite samples are left out.
        """

        def shuffle_real() -> FeatureTable:
            table = self.unaligned_real or self.real
            table.compute([IDENTITY])
            finite = table[table.get_feature(FINITE)["finite"]]
            if not len(finite):
                raise EcgenError(f"{table.ecg_set.origin}: every recording has non-finite samples")
            return replace(self.real, rows=shuffle_rows(finite, seed).rows)

        def shuffle_subgroup() -> Comparison:
            synth = self.select_subgroup(where or {}).synth
            real = self.memoize(("shuffled real", seed), shuffle_real)
            real = filter_rows(real, where, "real") if where else real
            return self.select(real, shuffle_rows(synth, seed) if len(synth) else synth)

        return self.memoize(("shuffled", seed, repr(where or {})), shuffle_subgroup)

    def get_pairing_error(self) -> str | None:
        """Return why synthetic recording i cannot be paired with real recording i, if so."""
        if not len(self.synth) or np.array_equal(self.real.rows, self.synth.rows):
            return None
        return f"needs paired sets, got {len(self.real)} real and {len(self.synth)} synthetic"


def filter_rows(table: FeatureTable, where: Mapping[str, Any], role: str) -> FeatureTable:
    try:
        return table[select_rows(table.labels, where)] if len(table) else table
    except EcgenError as error:
        raise EcgenError(f"the {role} set: {error}") from None


def shuffle_rows(table: FeatureTable, seed: int) -> FeatureTable:
    return table[sort_by_content(table)[np.random.default_rng(seed).permutation(len(table))]]
