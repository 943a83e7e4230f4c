"""Reading threshold files as people type them, strictly and within limits."""

import math
import re
from collections.abc import Hashable, Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
import yaml

from pytest_ecgen.errors import EcgenError, make_unknown_name_error

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 16
MAX_VALUES = 500_000

# What the parser's own message does not name.
_SYNTAX_HINTS = {
    b"```": "remove the Markdown fence",
    b"\n<<<<<<< ": "resolve the merge conflict",
    b"\n\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}".encode(): "replace its no-break spaces with plain ones",
}
_TEXT_SUFFIX = re.compile(r"([ya]{1,2}[ml]{1,2}\.?)*(txt|json|toml)?")
_EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")


class _Loader(yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader):  # type: ignore[misc]
    def construct_number(self, node: yaml.ScalarNode) -> Any:
        """Plain decimals only: YAML 1.1 would read 010 as 8 and 1:30 as 90."""
        if ":" in node.value or re.match(r"[-+]?0\d", node.value):
            return node.value
        is_integer = node.tag.endswith(":int")
        return self.construct_yaml_int(node) if is_integer else self.construct_yaml_float(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"{key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                if not key.tag.endswith(":merge"):
                    key.tag = "tag:yaml.org,2002:str"  # a generator may be called 2024 or "no"
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Writes what `parse_yaml` reads back unchanged."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # Only double quotes preserve a line separator such as U+0085.
        return super().represent_scalar(tag, value, style if value.isprintable() else '"')

    def ignore_aliases(self, data: Any) -> bool:
        return True


# YAML 1.1 reads 1e-6 as text.
for _cls in (_Loader, _Dumper):
    _cls.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT_FORM, list("-+.0123456789"))
for _kind in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", _Loader.construct_number)


def parse_yaml(text: str | bytes, typed: bool = True) -> Any:
    """Parse `text`. Unless `typed`, every scalar stays a string."""
    _require_bounded(yaml.parse(text, _Loader))
    return yaml.load(text, _Loader if typed else yaml.BaseLoader)


def dump_yaml(content: Any) -> str:
    style: dict[str, Any] = {"default_flow_style": None, "width": 200, "allow_unicode": True}
    return yaml.dump(content, Dumper=_Dumper, sort_keys=False, **style)


def _require_bounded(events: Iterable[Any]) -> None:
    """Count nesting and values, aliases expanded, before anything is built."""
    total = 0
    open_collections: list[tuple[Hashable, int]] = []
    sizes: dict[Hashable, float] = {}
    for event in events:
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, total))
            sizes[event.anchor] = math.inf  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = total - start
        size = sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        total += int(min(size, MAX_VALUES))
        if len(open_collections) > MAX_DEPTH or total > MAX_VALUES:
            problem = f"over the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def read_threshold_file(path: Path) -> dict[str, Any] | None:
    """Return the file's top-level mapping, or None if there is no file."""
    _reject_misnamed_files(path)
    if not path.exists():
        return None
    try:
        if path.stat().st_size > MAX_BYTES:
            raise EcgenError(f"{path}: over the limit of {MAX_BYTES // 2**20} MiB")
        data = path.read_bytes()
        content = parse_yaml(data)
    except OSError as error:
        raise EcgenError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        line = f", line {mark.line + 1}" if mark else ""
        hint = next((f"; {fix}" for pattern, fix in _SYNTAX_HINTS.items() if pattern in data), "")
        raise EcgenError(f"{path}{line}: invalid YAML: {error.problem}{hint}") from None
    except yaml.reader.ReaderError:
        raise EcgenError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except EcgenError:
        raise
    except ValueError as error:  # such as a date that does not exist
        raise EcgenError(f"{path}: invalid YAML: {error}") from None
    return convert(content, dict, str(path))


def _reject_misnamed_files(path: Path) -> None:
    """Raise for a sibling that is meant to be `path`. Backups such as limits.yaml.bak are not."""
    for sibling in sorted(path.parent.glob("*")):
        stem, _, suffix = sibling.name.casefold().partition(".")
        is_similar = get_close_matches(stem.strip(), [path.stem], cutoff=0.8)
        is_similar_file = is_similar and _TEXT_SUFFIX.fullmatch(suffix) and sibling.is_file()
        if is_similar_file and sibling.name != path.name:
            raise EcgenError(f"{sibling} would be ignored; rename it to {path.name}")


def unquote_numbers(value: Any) -> Any:
    """Return `value` with each number that was typed in quotes as a number."""
    if isinstance(value, list):
        return list(map(unquote_numbers, value))
    is_number = isinstance(value, str) and re.fullmatch(r"-?[\d.]+([eE][-+]?\d+)?", value)
    return parse_yaml(value) if is_number else value


def convert(value: Any, schema: Any, location: str) -> Any:
    """Validate a mapping against `schema`, a struct or `dict`. Errors start with `location`."""
    if value is not None and not isinstance(value, dict):
        raise EcgenError(f"{location}: expected 'name: value' pairs, found {str(value)[:40]!r}")
    field_names = getattr(schema, "__struct_encode_fields__", ())
    for key, item in (value or {}).items() if field_names else ():
        if key not in field_names:
            if item is None and str(key)[:1].isdigit():  # {max: 0,05} has the key 05
                raise EcgenError(f"{location}: write decimals with a point, not a comma")
            raise EcgenError(f"{location}: {make_unknown_name_error('key', key, field_names)}")
    try:
        return msgspec.convert(value or {}, schema)
    except msgspec.ValidationError as error:
        raise EcgenError(f"{location}: {error}") from None
