"""The HTML report's figures as separate SVG files."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.files import write_atomically
from pytest_ecgen.report.html import charts
from pytest_ecgen.report.html.page import filter_figures, render_template
from pytest_ecgen.run.record import RunRecord

_MARKER = b"<!-- ecgen figure -->"
_MAX_NAME_LENGTH = 80
_DECIBELS = "Share of the power in dB: median and 5 to 95% band"


def write_figures(record: RunRecord, directory: Path) -> None:
    """Write a file per generator and figure, in place of those that an earlier run wrote."""
    directory.mkdir(parents=True, exist_ok=True)
    # An earlier run's files may hold waveforms that this run does not ask for.
    for path in filter(_is_own_file, list(directory.glob("*.svg"))):
        path.unlink()
    for generator, candidate in record.compared.items():
        for name, content in _list_figures(candidate.figures):
            text = render_template("figure.svg", record, get_points=_get_points, **content)
            write_atomically(_get_unused_path(directory, f"{generator}-{name}"), text.encode())


def _is_own_file(path: Path) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    with path.open("rb") as file:
        return file.read(len(_MARKER)) == _MARKER


def _get_unused_path(directory: Path, name: str) -> Path:
    """Return a path in `directory`, whatever characters `name` has."""
    stem = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_-")[-_MAX_NAME_LENGTH:]
    path, number = directory / f"{stem}.svg", 1
    while path.exists(follow_symlinks=False):
        number += 1
        path = directory / f"{stem}-{number}.svg"
    return path


def _list_figures(figures: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each file's name and template variables. Waveforms are here only if requested."""
    keys = [(side, f"{count} {side}") for side, count in figures.get("sizes", {}).items()]

    def show_charts(caption: str, panels: Sequence[charts.Chart]) -> dict[str, Any]:
        return {"caption": caption, "keys": keys, "panels": panels, "traces": []}

    def show_strips(strips: Sequence[Any]) -> dict[str, Any]:
        caption = figures["scale_info"]["scale"]
        return {"caption": caption, "keys": [], "panels": [], "traces": strips}

    if spectra := figures.get("spectra"):
        yield "spectra", show_charts(_DECIBELS, charts.make_band_charts(spectra))
    if measures := figures.get("measures"):
        yield "intervals", show_charts("% of recordings", [*map(charts.make_histogram, measures)])
    for figure in filter_figures(figures, "embeddings"):
        content = show_charts("Embeddings", [charts.make_scatter_chart(figure)])
        yield f"embeddings-{figure['title']}", content
    for figure in filter_figures(figures, "violins"):
        content = show_charts("DTW distances", [charts.make_violin_chart(figure)])
        yield figure["title"], content | {"keys": []}
    if beats := figures.get("beats"):
        caption = f"Median beats in {figures['scale_info']['unit']}, with the 5 to 95% band"
        yield "beats", show_charts(caption, charts.make_band_charts(beats))
    if samples := figures.get("samples"):
        yield "strips", show_strips(samples)
    for side, strips in figures.get("all_leads", {}).items():
        yield f"leads-{side}", show_strips(strips)
    for figure in filter_figures(figures, "named"):
        if figure["strips"]:
            yield figure["title"], show_strips(figure["strips"])


def _get_points(strip: Mapping[str, Any], side: str) -> Iterator[str]:
    """Yield each unbroken run of a trace in millimetres; scaling a path distorts its stroke."""
    scale = np.array([strip["width"], strip["height"]]) / strip["steps"]
    for run in strip["traces"][side].split("M")[1:]:
        steps = np.array(re.findall(r"-?\d+", run), int).reshape(-1, 2)
        yield " ".join(f"{x:.2f},{y:.2f}" for x, y in (steps.cumsum(axis=0) * scale).tolist())
