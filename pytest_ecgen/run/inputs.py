"""Opening the sets that the settings name."""

from typing import Any

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.label_join import attach_labels
from pytest_ecgen.data.load import load_ecg, require_no_columns, select_folds
from pytest_ecgen.data.simulator import simulate
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.options import spell_option
from pytest_ecgen.output_paths import get_report_paths, require_safe_output
from pytest_ecgen.settings import DEFAULT_GENERATOR, SetPath, Settings

_DEMO_SETS = {"real": (200, 1), "synth": (100, 2)}
"""Each simulated set's size and seed."""


class MissingSetError(EcgenError):
    """No set was given for a role."""


def list_generators(settings: Settings) -> list[str]:
    return list(settings.synth) or [DEFAULT_GENERATOR]


def open_configured_set(settings: Settings, role: str, generator: str = "") -> EcgSet:
    """Open the set that `settings` name for `role`: "real", "synth" or "train"."""
    if settings.demo and role in _DEMO_SETS:
        return simulate(*_DEMO_SETS[role]).replace(origin="simulated")
    source = settings.synth.get(generator) if role == "synth" else getattr(settings, role)
    if source is None:
        noun = "synthetic" if role == "synth" else role
        raise MissingSetError(f"no {noun} set: pass {spell_option(role, ...)}")
    return open_set(settings, source, role, generator)


def open_replicates(settings: Settings, generator: str) -> list[EcgSet]:
    """Open the other seeds' samples. Beside one generator, a name only selects set options."""
    named_sets = {name for values in settings.metadata.values() for name in values} - {""}
    return [
        open_set(settings, source, "synth", name if name in named_sets else generator)
        for name, source in settings.replicate
        if name == generator or len(settings.synth) <= 1
    ]


def open_set(
    settings: Settings, source: Any, role: str, generator: str = "", origin: str = "array"
) -> EcgSet:
    """Return a path, an array or a tensor as a set. Settings fill in what it does not state."""
    own, shared = _get_metadata(settings, role, generator)
    if (path := SetPath.from_source(source)) is None:
        return _open_in_memory(source, own, shared, origin)
    for name, report_path in get_report_paths(settings).items():
        require_safe_output(spell_option(name, str(report_path)), report_path, [path.resolve()])
    return load_ecg(path.resolve(), **own, defaults=shared).replace(origin=path.text)


def _open_in_memory(
    source: Any, own: dict[str, Any], shared: dict[str, Any], origin: str
) -> EcgSet:
    require_no_columns(own)
    given = shared | own
    if not isinstance(source, EcgSet):
        keywords = {name: given.get(name) for name in ("fs", "lead_names", "units", "labels")}
        source = EcgSet(source, **keywords, origin=origin)
    elif "labels" in own:
        id_column = given.get("id_column") and str(given["id_column"])
        labels, notes = attach_labels(own["labels"], source.labels, len(source), (), id_column)
        source = source.replace(labels=labels, notes=source.notes + notes)
    return select_folds(source, given.get("folds"), "folds" in own)


def _get_metadata(
    settings: Settings, role: str, generator: str
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the `load_ecg` keywords that were given for this set, and those for every set."""
    own, shared = {}, {}
    for option, values in settings.metadata.items():
        keyword = "lead_names" if option == "leads" else option
        for set_name in filter(None, (role, generator)):
            if set_name in values:
                own[keyword] = values[set_name]
        if "" in values and (option, role) != ("labels", "train"):
            shared[keyword] = values[""]
    return own, shared
