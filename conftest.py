"""Lets `pytest --ecgen-real ... --ecgen-synth ...` run in this checkout as it does anywhere."""

pytest_plugins = ["pytester"]


def pytest_ignore_collect(config):
    """Leave the project's own tests out when sets are given."""
    given = (config.getoption(f"ecgen_{name}", None) for name in ("real", "synth", "demo"))
    return any(given) or None
