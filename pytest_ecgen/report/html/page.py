"""The HTML report: one file with no script, and nothing to fetch."""

from collections.abc import Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pytest_ecgen.gates.result import format_number
from pytest_ecgen.options import spell_option
from pytest_ecgen.report import formatting, notes, overview
from pytest_ecgen.report.html import charts, gauges
from pytest_ecgen.run.figures import strips
from pytest_ecgen.run.record import RunRecord
from pytest_ecgen.version import __version__

# These keep the file small, however many generators and gates there are.
_MAX_NAMED_STRIPS = 90
_MAX_SETS_IN_ALL_LEADS = 3


def format_html(record: RunRecord) -> str:
    figures = [candidate.figures for candidate in record.compared.values()]
    named_count = sum(len(filter_figures(each, "named")) for each in figures)
    return render_template(
        "page.html",
        record,
        has_waveforms=any("scale_info" in each for each in figures),
        max_named_count=max(1, _MAX_NAMED_STRIPS // max(1, named_count)),
        all_leads=len(figures) <= _MAX_SETS_IN_ALL_LEADS,
        seed=record.settings.get("seed"),
        version=__version__,
    )


def format_notebook_html(record: RunRecord) -> str:
    """Return the verdict, its causes and the table of gates, with no styles and no figures."""
    return render_template("notebook.html", record)


def render_template(name: str, record: RunRecord, **variables: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: formatting.escape_controls(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for module in (charts, formatting, gauges, notes, overview, strips):
        environment.globals[module.__name__.rpartition(".")[2]] = module
    environment.globals.update(
        format_number=format_number, filter_figures=filter_figures, spell_option=spell_option
    )
    return environment.get_template(name).render(
        record=record, names=record.generators, **variables
    )


def filter_figures(figures: Mapping[str, Any], kind: str) -> list[Any]:
    return [figures[key] for key in sorted(figures) if key.startswith(f"{kind}/")]
