"""From pytest's command line and ini file to a run's settings."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from pytest_ecgen.errors import make_unknown_name_error
from pytest_ecgen.options import OPTIONS

if TYPE_CHECKING:
    from pytest_ecgen.settings import Settings

_INI_KEYS = {f"ecgen_{option.name}": option for option in OPTIONS if option.has_ini_key}
_LISTING_OPTIONS = (
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
)


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("ecgen", "gates for ECG generators")
    for option in OPTIONS:
        group.addoption(option.get_flag(), **option.get_argparse_keywords())
    for key, option in _INI_KEYS.items():
        parser.addini(key, option.help, option.kind, default=None)


def get_cli_values(config: pytest.Config) -> dict[str, Any]:
    """Return each option's value on the command line, or None."""
    return {option.name: config.getoption(f"ecgen_{option.name}") for option in OPTIONS}


def get_ini_values(config: pytest.Config) -> dict[str, Any]:
    """Return each option's value in the ini file, or None. A misspelled key is a usage error."""
    for key in config._get_unknown_ini_keys():
        if key.lower().startswith(("ecgen", "ecggen")):
            error = make_unknown_name_error("ini key", key, _INI_KEYS)
            raise pytest.UsageError(f"{config.inipath}: {error}")
    values = {}
    for key, option in _INI_KEYS.items():
        try:
            value = config.getini(key)
        except (TypeError, ValueError) as error:
            raise pytest.UsageError(f"{key} in {config.inipath}: {error}") from None
        values[option.name] = None if value in ("", []) else value
    return values


def is_configured(config: pytest.Config) -> bool:
    values = [*get_cli_values(config).values(), *get_ini_values(config).values()]
    return any(value not in (None, False) for value in values)


def is_listing_only(config: pytest.Config) -> bool:
    """Return whether pytest was asked to list things, and runs no test."""
    return any(config.getoption(name, False) for name in _LISTING_OPTIONS)


def read_settings(config: pytest.Config) -> Settings:
    """Return the settings, after checking the output paths and deleting earlier reports."""
    from pytest_ecgen.output_paths import delete_earlier_reports, require_safe_outputs
    from pytest_ecgen.settings import RawOptions, parse_settings

    directory = config.invocation_params.dir
    ini_directory = config.inipath.parent if config.inipath else None
    options = RawOptions(get_cli_values(config), directory, get_ini_values(config), ini_directory)
    if not is_listing_only(config) and not hasattr(config, "workerinput"):
        delete_earlier_reports(options)
    settings = parse_settings(options, config.rootpath)
    junit_path = config.getoption("xmlpath", None)
    junit_output = {f"--junitxml {junit_path}": directory / Path(junit_path)} if junit_path else {}
    require_safe_outputs(settings, junit_output)
    return settings
