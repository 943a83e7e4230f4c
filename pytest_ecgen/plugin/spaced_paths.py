"""Making `--ecgen-real PATH` act as `--ecgen-real=PATH` does.

pytest looks for its root before plugins add their options. It takes the PATH after a space for a
test location, and may then settle on another root and drop the user's ini file.
"""

import os
import shlex
from collections.abc import Generator, Sequence

import pytest
from _pytest.config.findpaths import determine_setup

from pytest_ecgen.options import OPTIONS

_FLAGS_WITH_VALUE = {option.get_flag() for option in OPTIONS if option.kind != "bool"}
_HAS_WRONG_ROOT = pytest.StashKey[bool]()
_ADDOPTS = "PYTEST_ADDOPTS"


def join_option_values(args: Sequence[str]) -> list[str]:
    joined: list[str] = []
    for arg in map(str, args):
        if joined and joined[-1] in _FLAGS_WITH_VALUE and not arg.startswith("-"):
            joined[-1] += f"={arg}"
        else:
            joined.append(arg)
    return joined


def _root_would_differ(config: pytest.Config, parser: pytest.Parser) -> bool:
    args = [*shlex.split(os.environ.get(_ADDOPTS, "")), *map(str, config.invocation_params.args)]
    if join_option_values(args) == args:
        return False
    namespace = parser.parse_known_args(join_option_values(args))
    root, ini, *_ = determine_setup(
        inifile=namespace.inifilename,
        override_ini=namespace.override_ini,
        args=namespace.file_or_dir,
        rootdir_cmd_arg=namespace.rootdir or None,
        invocation_dir=config.invocation_params.dir,
    )
    return (root, ini) != (config.rootpath, config.inipath)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, object, object]:
    if _root_would_differ(early_config, parser):
        early_config.stash[_HAS_WRONG_ROOT] = True
        early_config.known_args_namespace.noconftest = True
        args.clear()  # some may belong to the conftests that are not loaded
    return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> int | None:
    if not config.stash.get(_HAS_WRONG_ROOT, False):
        return None
    if capture := config.pluginmanager.get_plugin("capturemanager"):
        capture.stop_global_capturing()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(
            _ADDOPTS, shlex.join(join_option_values(shlex.split(os.environ.get(_ADDOPTS, ""))))
        )
        plugins = list(config.invocation_params.plugins or ())
        return pytest.main(join_option_values(config.invocation_params.args), plugins)
