"""The baseline as a contract: what was checked at acceptance is checked again, or the run fails."""

from pytest_ecgen.data.label_names import find_column, get_class_columns
from pytest_ecgen.data.transforms import PER_RECORDING_SUFFIX
from pytest_ecgen.errors import CannotMeasureError, EcgenError, format_list
from pytest_ecgen.gates.baseline import Baseline, BaselineEntry, Layout, SetRecord, list_differences
from pytest_ecgen.gates.measurement import get_label_columns, get_sampler
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.registry import get_legacy_params
from pytest_ecgen.options import spell_option
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.set_identity import describe_set_exactly, list_set_changes, remove_sketch


class SetupError(EcgenError):
    """The baseline holds for no gate of a candidate."""


class StaleEntryError(CannotMeasureError):
    """A gate's entry was measured in another way."""


def advise_forced_update() -> str:
    return f"record it again with {spell_option('update', True)} {spell_option('force', True)}"


def require_same_sets(candidate: Candidate, baseline: Baseline) -> None:
    """Raise if the real set or the layout is not the recorded one."""
    if baseline.real and (changes := list_set_changes(baseline.real, candidate.unaligned_real)):
        raise SetupError(
            f"the baseline was recorded with another real set ({'; '.join(changes)}); restore that "
            'set, or follow "Changing the real set" in docs/guide.md: record again with the '
            "released generator's samples, never the candidate's, and then gate the candidate"
        )
    recorded_layout = baseline.compared.get(candidate.name, candidate.layout)
    if changes := list_differences(recorded_layout, candidate.layout):
        raise SetupError(
            f"the baseline was recorded with another layout ({'; '.join(changes)}); "
            f"{advise_forced_update()}"
        )


def require_accepted_layout(candidate: Candidate, baseline: Baseline) -> None:
    """Raise if the sets are compared on less than was accepted, under any name for a new one."""
    names = [candidate.name] if candidate.name in baseline.accepted else baseline.accepted
    layouts = {name: baseline.compared[name] for name in names if name in baseline.compared}
    losses = {name: _list_losses(layout, candidate.layout) for name, layout in layouts.items()}
    if losses and all(losses.values()):
        name = min(losses, key=lambda name: len(losses[name]))
        advice = f"accept this layout with {spell_option('update', True)}"
        raise SetupError(
            f"the sets are compared on less than generator {name!r} was accepted on "
            f"({'; '.join(losses[name])}); "
            + (advise_forced_update() if name == candidate.name else advice)
        )


def require_same_training_set(candidate: Candidate, baseline: Baseline) -> None:
    """Raise if copies would be searched in another set than at acceptance."""
    searched = candidate.unaligned_train or candidate.unaligned_real
    if acceptance := baseline.accepted.get(candidate.name):
        recorded = acceptance.train
        expected = baseline.real if recorded == "real" else recorded
        if recorded == "unknown" or (recorded == "real" and candidate.unaligned_train is None):
            return
        if isinstance(expected, SetRecord) and not list_set_changes(expected, searched):
            return
    else:  # a new generator may have its own training set, but must not omit it
        trains = (each.train for each in baseline.accepted.values())
        recorded = next((train for train in trains if isinstance(train, SetRecord)), "unknown")
        if recorded == "unknown" or candidate.unaligned_train:
            return
    current = describe_set_exactly(searched) if candidate.unaligned_train else "real"
    raise SetupError(
        f"the baseline was accepted with copies searched in {_describe_train(recorded)}, and this "
        f"run would search {_describe_train(current)}; pass the same training set "
        f"with {spell_option('train', ...)}, or {advise_forced_update()}"
    )


def require_same_params(spec: GateSpec, entry: BaselineEntry) -> None:
    current = {"version": spec.metric.version, **spec.params}
    recorded = {"version": entry.version, **get_legacy_params(spec.key.metric), **entry.params}
    if changes := list_differences(recorded, current):
        raise StaleEntryError(
            f"its baseline differs: {'; '.join(changes)}; {advise_forced_update()}"
        )


def require_same_labels(spec: GateSpec, candidate: Candidate, entry: BaselineEntry) -> None:
    """Raise if an accepted gate would use other label columns, or none."""
    columns = get_label_columns(spec, candidate.comparison)
    if columns is None or entry.score is None or not candidate.has_synth:
        return
    sides = dict(zip(("real", "synthetic"), candidate.comparison.sides, strict=True))
    # Format 1 did not record the columns, so there only the loss of all of them shows.
    respelled = sorted(find_column(columns, name) or name for name in entry.label_columns)
    if columns and respelled in ([], sorted(columns)):
        return
    recorded = entry.label_columns or get_class_columns(sides["real"].ecg_set.labels)
    causes = [
        f"the {role} set lacks the label columns {format_list(missing)}"
        for role, side in sides.items()
        if (missing := [name for name in recorded if not find_column(side.ecg_set.labels, name)])
    ]
    cause = (
        " and ".join(causes) or f"the sets share the label columns {format_list(columns) or '-'}"
    )
    raise StaleEntryError(
        f"it was accepted with the labels {format_list(recorded) or 'of both sets'}, but {cause}; "
        f"pass them with {spell_option('labels', ...)}, or {advise_forced_update()}"
    )


def require_recorded_sizes(
    spec: GateSpec, candidate: Candidate, entry: BaselineEntry, seed: int
) -> None:
    sampler = get_sampler(spec, candidate.comparison, seed)
    real_count, synth_count = sampler.get_needed_counts((entry.sizes[0], entry.sizes[1]))
    if candidate.has_synth and (available := len(sampler.shuffled.synth)) < synth_count:
        raise StaleEntryError(
            f"its baseline needs {synth_count} synthetic recordings, and there are {available}"
        )
    if len(sampler.shuffled.real) < real_count:
        raise StaleEntryError(f"its baseline had more real recordings; {advise_forced_update()}")


def _list_losses(accepted: Layout, current: Layout) -> list[str]:
    """Describe each way in which `current` shows less of a generator than `accepted`."""

    def count_hidden_scales(mode: str | None) -> int:
        return 0 if mode is None else 1 if mode.endswith(PER_RECORDING_SUFFIX) else 2

    missing_leads = [lead for lead in accepted.leads if lead not in current.leads]
    seconds, accepted_seconds = (each.samples / each.fs for each in (current, accepted))
    hides_more = count_hidden_scales(current.normalize) > count_hidden_scales(accepted.normalize)
    losses = {
        f"leads {format_list(missing_leads, 12)} are missing": bool(missing_leads),
        f"{seconds:g} s instead of {accepted_seconds:g} s": seconds + 1 / current.fs
        < accepted_seconds,
        f"{current.fs:g} Hz instead of {accepted.fs:g} Hz": current.fs < accepted.fs,
        f"normalized with {current.normalize}": hides_more,
    }
    return [text for text, applies in losses.items() if applies]


def _describe_train(train: SetRecord | str) -> str:
    if isinstance(train, str):
        return "the real set"
    digest = remove_sketch(train).fingerprint
    return f"a training set of {train.recordings} recordings (fingerprint {digest})"
