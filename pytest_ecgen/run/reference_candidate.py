"""Candidates whose real side is a reference file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_ecgen.data.align import align_sets
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import sort_leads
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.gates.baseline import Baseline
from pytest_ecgen.options import spell_option
from pytest_ecgen.reference.comparison import ReferenceComparison, ReferenceTables
from pytest_ecgen.reference.features import MissingRecordings
from pytest_ecgen.reference.file import Reference, read_reference
from pytest_ecgen.run.candidate import Candidate, CandidateFactory
from pytest_ecgen.run.record import Setup
from pytest_ecgen.run.set_identity import describe_set_exactly, get_layout, remove_sketch


class ReferenceSource(MissingRecordings):
    """The source of the set that stands for a reference where a real set is expected."""

    def __init__(self, reference: Reference) -> None:
        real = reference.header.real
        super().__init__((real["recordings"], len(real["leads"]), real["samples"]))
        self.reference = reference


def open_reference(source: str | Path) -> EcgSet:
    reference = read_reference(source)
    real = reference.header.real
    return EcgSet(ReferenceSource(reference), real["fs"], real["leads"], origin=reference.origin)


@dataclass(eq=False)
class ReferenceCandidate(Candidate):
    def get_setup(self, baseline: Baseline) -> Setup:
        real = describe_set_exactly(self.comparison.real)
        if baseline.real and remove_sketch(baseline.real) == real:
            real = baseline.real
        acceptance = baseline.accepted.get(self.name)
        return Setup(real, self.layout, acceptance.train if acceptance else "unknown")

    def describe_real_set(self) -> str:
        count = self.comparison.real.store.aggregates["recordings"]
        return f"the reference {self.comparison.real.ecg_set.origin} ({count} real)"

    def describe_copy_search(self) -> str:
        return "PRIVACY IS NOT CHECKED: that needs the training recordings, and not a reference"


class ReferenceFactory(CandidateFactory):
    """Aligns synthetic sets with the longest of a reference's layouts that they cover."""

    @cached_property
    def _layouts(self) -> list[ReferenceTables]:
        assert isinstance(self.real.source, ReferenceSource)
        reference = self.real.source.reference
        layouts = [ReferenceTables(reference, x) for x in range(len(reference.header.layouts))]
        return sorted(layouts, key=lambda x: -x.record.layout["samples"] / x.record.layout["fs"])

    def make_candidate(self, name: str, synth: EcgSet | None) -> Candidate:
        if synth is None:
            raise EcgenError(
                f"a reference needs a synthetic set: pass {spell_option('synth', ...)}"
            )
        return self.align_candidate(name, synth)

    def align_candidate(self, name: str, synth: EcgSet, has_synth: bool = True) -> Candidate:
        for tables in self._layouts:
            layout = dict(tables.record.layout)
            normalize = layout.pop("normalize", None)
            if self.normalize not in (None, normalize):
                continue
            real = tables.get_table({})
            sets = align_sets(real.ecg_set, synth, None, normalize)
            if get_layout(sets.synth) == layout | {"leads": list(sort_leads(layout["leads"]))}:
                table = FeatureStore(sets.synth, self.cache).get_table()
                comparison = ReferenceComparison(real, table, real, tables=tables)
                credit = tables.reference.header.credit
                notes = [*sets.notes, *([f"the reference summarizes {credit}"] if credit else [])]
                return ReferenceCandidate(name, comparison, None, normalize, notes)
        stored = "; ".join(describe_layout(**each.record.layout) for each in self._layouts)
        assumed = f" (assumed; see {spell_option('fs')})" if "fs" in synth.assumed else ""
        raise EcgenError(
            f"the reference {self.real.origin} holds {stored}, which {synth.origin} does not cover "
            f"with {describe_layout(**get_layout(synth), normalize=self.normalize)}{assumed}; "
            "write one for it with `ecgen-gate reference --real ... --synth ...`"
        )


def describe_layout(leads: list[str], fs: float, samples: int, normalize: str | None = None) -> str:
    scaling = f", normalized ({normalize})" if normalize else ""
    return f"leads {format_list(leads, 12)} for {samples / fs:g} s at {fs:g} Hz{scaling}"
