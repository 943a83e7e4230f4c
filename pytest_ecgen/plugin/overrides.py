"""Which fixtures a test's sets come from, and what its generator is called."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import pytest

SET_FIXTURES = ("ecgen_real", "ecgen_synth")
_ARGUMENTS_BY_IDS = pytest.StashKey[dict[tuple[str, ...], set[str]]]()
type Definitions = Mapping[str, Sequence[pytest.FixtureDef[Any]]]


def get_definitions(node: Any) -> Definitions:
    """Return the fixtures that a test uses, each after the ones that it overrides."""
    return node._fixtureinfo.name2fixturedefs


def is_override(definition: pytest.FixtureDef[Any]) -> bool:
    return definition.func.__module__ != "pytest_ecgen.plugin.fixtures"


def is_overridden(node: Any, fixture: str) -> bool:
    return any(map(is_override, get_definitions(node).get(fixture, ())))


def uses_configured_synth(node: Any) -> bool:
    """Return whether `ecgen_synth` is the plugin's own, or only overrides that request it."""
    overrides = filter(is_override, get_definitions(node)["ecgen_synth"])
    return all("ecgen_synth" in each.argnames and each.params is None for each in overrides)


def defines_real_set(config: pytest.Config, items: Sequence[pytest.Item]) -> bool:
    """Return whether a conftest or a collected test overrides `ecgen_real`."""
    return any(name == "ecgen_real" for name, _ in _list_overrides(config, items))


def list_hidden_overrides(gate: pytest.Item, items: Sequence[pytest.Item]) -> list[str]:
    """Describe each set override that `gate` cannot see."""
    hidden = _list_overrides(gate.config, items) - _list_used_overrides(gate)
    return sorted(f"{inspect.getfile(function)} overrides {name}" for name, function in hidden)


def get_generator_name(item: pytest.Item, default: str) -> str:
    """Return the ids of the parameters that the test's `ecgen_synth` depends on."""
    callspec = getattr(item, "callspec", None)
    if callspec is None:
        return default
    dependencies = _collect_dependencies("ecgen_synth", get_definitions(item), set())
    ids = _get_parameter_ids(item)
    # The plugin's own parameter is the name itself, which pytest's id may have escaped.
    names = [
        value if name == "ecgen_synth" and uses_configured_synth(item) else ids[name]
        for name, value in callspec.params.items()
        if name in dependencies and name in ids
    ]
    return "-".join(dict.fromkeys(map(str, names))) or default


def record_parameter_ids(metafunc: pytest.Metafunc) -> None:
    """Record which arguments each id belongs to. pytest keeps one id per `parametrize` call."""
    parametrize = metafunc.parametrize
    arguments_by_ids = metafunc.config.stash.setdefault(_ARGUMENTS_BY_IDS, {})

    def parametrize_and_record(*args: Any, **kwargs: Any) -> None:
        earlier_arguments = {name for call in metafunc._calls[:1] for name in call.params}
        parametrize(*args, **kwargs)
        for call in metafunc._calls:
            key = metafunc.definition.nodeid, *call._idlist
            arguments_by_ids.setdefault(key, call.params.keys() - earlier_arguments)

    metafunc.parametrize = parametrize_and_record  # type: ignore[method-assign]


def _get_parameter_ids(item: Any) -> dict[str, str]:
    node_id, ids = f"{item.parent.nodeid}::{item.originalname}", item.callspec._idlist
    arguments_by_ids = item.config.stash.get(_ARGUMENTS_BY_IDS, {})
    return {
        name: ids[count - 1]
        for count in range(1, len(ids) + 1)
        for name in arguments_by_ids.get((node_id, *ids[:count]), ())
    }


def _list_used_overrides(item: pytest.Item) -> set[tuple[str, Any]]:
    definitions = get_definitions(item) if isinstance(item, pytest.Function) else {}
    used = ((name, each) for name in SET_FIXTURES for each in definitions.get(name, ()))
    return {(name, definition.func) for name, definition in used if is_override(definition)}


def _list_overrides(config: pytest.Config, items: Sequence[pytest.Item]) -> set[tuple[str, Any]]:
    overrides = set().union(*map(_list_used_overrides, items))
    fixture_type = type(pytest.fixture(is_override))
    for module in filter(inspect.ismodule, config.pluginmanager.get_plugins()):
        for value in vars(module).values() if module.__name__ != __package__ else ():
            if type(value) is fixture_type and value.name in SET_FIXTURES:
                overrides.add((value.name, getattr(value, "__wrapped__")))  # noqa: B009
    return overrides


def _collect_dependencies(name: str, definitions: Definitions, found: set[str]) -> set[str]:
    found.add(name)
    for definition in definitions.get(name, ()):
        for argument in set(definition.argnames) - found:
            _collect_dependencies(argument, definitions, found)
    return found
