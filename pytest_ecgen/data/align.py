"""Alignment of sets to the same leads, unit, sampling rate and length."""

from dataclasses import dataclass

from pytest_ecgen.data.decode_cache import DecodeCache
from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.leads import STANDARD_LEADS, get_lead_key, sort_leads
from pytest_ecgen.data.sources import SourceView
from pytest_ecgen.data.transforms import (
    NORMALIZATIONS,
    PER_RECORDING_SUFFIX,
    Resampler,
    get_resampled_length,
    is_same_rate,
)
from pytest_ecgen.data.units import NORMALIZED_UNIT
from pytest_ecgen.errors import EcgenError, format_list, make_unknown_name_error
from pytest_ecgen.options import spell_option


@dataclass(frozen=True)
class AlignedSets:
    """Sets in one format, with a note for each assumption and conversion."""

    real: EcgSet
    synth: EcgSet
    train: EcgSet | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _TargetFormat:
    spellings: dict[str, str]
    fs: float
    sample_count: int
    normalize: str | None

    @property
    def requires_all_leads(self) -> bool:
        return (self.normalize or "").endswith(PER_RECORDING_SUFFIX)


def align_sets(
    real: EcgSet, synth: EcgSet, train: EcgSet | None = None, normalize: str | None = None
) -> AlignedSets:
    """Return lazy views on the leads, rate and length that `real` and `synth` share."""
    if normalize is not None and normalize not in NORMALIZATIONS:
        raise make_unknown_name_error("normalization", normalize, NORMALIZATIONS)
    sets = {"real": inherit_metadata(real, synth), "synthetic": inherit_metadata(synth, real)}
    fs = min(ecg_set.fs for ecg_set in sets.values())
    sample_count = min(_get_length_at_rate(ecg_set, fs) for ecg_set in sets.values())
    target = _TargetFormat(_get_shared_leads(*sets.values()), fs, sample_count, normalize)
    if train is not None:
        sets["training"] = inherit_metadata(train, sets["real"])
        _require_target_coverage(sets["training"], target)
    if not normalize:
        _require_same_scale(sets)

    views = {role: _make_view(ecg_set, target) for role, ecg_set in sets.items()}
    if synth is real:
        views["synthetic"] = views["real"]
    if train is real:
        views["training"] = views["real"]
    roles_by_note: dict[str, list[str]] = {}
    for role, ecg_set in sets.items():
        if role == "synthetic" and synth is real:
            continue
        for note in (
            *ecg_set.notes,
            *_list_assumptions(ecg_set, target),
            *_list_conversions(ecg_set, target),
        ):
            roles_by_note.setdefault(note, []).append(role)
    notes = tuple(f"{', '.join(roles)}: {note}" for note, roles in roles_by_note.items())
    return AlignedSets(views["real"], views["synthetic"], views.get("training"), notes)


def inherit_metadata(ecg_set: EcgSet, other: EcgSet) -> EcgSet:
    """Fill an unstated rate or lead names from `other`, if that axis has the same size."""
    inheritable = ecg_set.assumed - other.assumed
    if "fs" in inheritable and ecg_set.shape[2] == other.shape[2] and ecg_set.fs != other.fs:
        ecg_set = ecg_set.replace(fs=other.fs)
    if "leads" in inheritable and ecg_set.shape[1] == other.shape[1]:
        names, other_names = set(ecg_set.lead_names), set(other.lead_names)
        if names != other_names and not (names | other_names) <= set(STANDARD_LEADS):
            ecg_set = ecg_set.replace(lead_names=other.lead_names, spellings=other.spellings)
    return ecg_set


def _get_shared_leads(real: EcgSet, synth: EcgSet) -> dict[str, str]:
    """Map the canonical name of each shared lead to its original spelling."""
    synth_names = {get_lead_key(name): name for name in synth.lead_names}
    shared = [name for name in sort_leads(real.lead_names) if get_lead_key(name) in synth_names]
    is_positional = "leads" in real.assumed & synth.assumed and real.lead_names[0] == "ch1"
    if not shared or (is_positional and real.shape[1] != synth.shape[1]):
        raise EcgenError(
            f"the sets share no lead: {_describe_leads(real)}; {_describe_leads(synth)}. "
            f"Name them with {spell_option('leads', ..., 'real')} or "
            f"{spell_option('leads', ..., 'synth')}"
        )
    if "leads" in real.assumed:
        return {name: synth.spellings.get(synth_names[get_lead_key(name)], name) for name in shared}
    return {name: real.spellings.get(name, name) for name in shared}


def _describe_leads(ecg_set: EcgSet) -> str:
    if ecg_set.lead_names[0] == "ch1" and "leads" in ecg_set.assumed:
        return f"{ecg_set.origin} has {ecg_set.shape[1]} unnamed"
    return f"{ecg_set.origin} has {format_list(ecg_set.lead_names, 12)}"


def _get_length_at_rate(ecg_set: EcgSet, fs: float) -> int:
    return get_resampled_length(ecg_set.shape[2], ecg_set.fs, fs)


def _require_target_coverage(train: EcgSet, target: _TargetFormat) -> None:
    train_keys = set(map(get_lead_key, train.lead_names))
    if missing := [name for name in target.spellings if get_lead_key(name) not in train_keys]:
        raise EcgenError(
            f"the training set {train.origin} lacks the compared leads {format_list(missing, 12)}; "
            f"name its leads with {spell_option('leads', ..., 'train')}"
        )
    if _get_length_at_rate(train, target.fs) < target.sample_count:
        raise EcgenError(
            f"the training set {train.origin} lasts {train.shape[2] / train.fs:g} s at "
            f"{train.fs:g} Hz, under the {target.sample_count / target.fs:g} s compared; "
            f"pass longer recordings, or its rate with {spell_option('fs', ..., 'train')}"
        )


def _require_same_scale(sets: dict[str, EcgSet]) -> None:
    role_by_unit = {ecg_set.units: role for role, ecg_set in sets.items()}
    if NORMALIZED_UNIT in role_by_unit and "mV" in role_by_unit:
        raise EcgenError(
            f"the {role_by_unit[NORMALIZED_UNIT]} set is normalized (NU) and the "
            f"{role_by_unit['mV']} "
            f"set is in mV; pass {spell_option('normalize', 'zscore_recording')} "
            "to normalize both"
        )


def _make_view(ecg_set: EcgSet, target: _TargetFormat) -> EcgSet:
    keys = [get_lead_key(name) for name in ecg_set.lead_names]
    lead_indices = tuple(keys.index(get_lead_key(name)) for name in target.spellings)
    source = ecg_set.source
    if lead_indices != tuple(range(len(keys))):
        source = SourceView(source, leads=lead_indices)
    if not is_same_rate(ecg_set.fs, target.fs):
        shape = (len(ecg_set), len(lead_indices), _get_length_at_rate(ecg_set, target.fs))
        source = DecodeCache(shape, Resampler(source, ecg_set.fs, target.fs))
    if source.shape[2] != target.sample_count or target.normalize:
        transform = NORMALIZATIONS[target.normalize] if target.normalize else None
        source = SourceView(
            source,
            sample_count=target.sample_count,
            transform=transform,
            requires_all_leads=target.requires_all_leads,
        )
    names = list(target.spellings)
    if source is ecg_set.source and (names, target.fs) == (ecg_set.lead_names, ecg_set.fs):
        return ecg_set
    return ecg_set.replace(
        source=source,
        fs=target.fs,
        lead_names=names,
        spellings=target.spellings,
        units=NORMALIZED_UNIT if target.normalize else ecg_set.units,
    )


def _list_assumptions(ecg_set: EcgSet, target: _TargetFormat) -> list[str]:
    notes = {"fs": f"{ecg_set.fs:g} Hz assumed"}
    if tuple(ecg_set.lead_names) == STANDARD_LEADS:
        notes["leads"] = "standard 12-lead order assumed"
    elif ecg_set.lead_names[0] == "ch1":
        notes["leads"] = "unnamed leads matched by position"
    else:
        notes["leads"] = f"leads {format_list(ecg_set.lead_names, 12)} assumed"
    if not target.normalize:
        notes["units"] = "mV assumed"
    return [f"{notes[name]} ({spell_option(name)})" for name in notes if name in ecg_set.assumed]


def _list_conversions(ecg_set: EcgSet, target: _TargetFormat) -> list[str]:
    notes = []
    shared = set(map(get_lead_key, target.spellings))
    if excluded := [name for name in ecg_set.lead_names if get_lead_key(name) not in shared]:
        notes.append(f"leads {format_list(excluded, 12)} excluded: not in both sets")
    if not is_same_rate(ecg_set.fs, target.fs):
        notes.append(f"resampled from {ecg_set.fs:g} Hz to {target.fs:g} Hz")
    if _get_length_at_rate(ecg_set, target.fs) != target.sample_count:
        seconds = ecg_set.shape[2] / ecg_set.fs
        notes.append(
            f"truncated from {seconds:g} s to the first {target.sample_count / target.fs:g} s"
        )
    if target.normalize:
        scope = "each recording" if target.requires_all_leads else "each lead of each recording"
        notes.append(f"{scope} normalized ({target.normalize})")
    return notes
