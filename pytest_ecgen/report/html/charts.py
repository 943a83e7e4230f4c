"""Figure data as charts: paths and ticks in pixels, for the template to put into SVG."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pytest_ecgen.gates.result import format_number

_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 12, 8, 34
FigureData = Mapping[str, Any]


@dataclass(frozen=True)
class Axis:
    """Maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def from_values(cls, values: Iterable[float], start: float, end: float, pad: float = 0) -> Axis:
        finite = [value for value in values if math.isfinite(value)]
        low, high = min(finite, default=0), max(finite, default=0)
        padding = pad * (high - low) if high > low else abs(low) / 2 or 1
        return cls(low - padding, high + padding, start, end)

    def __call__(self, value: float) -> float:
        share = (min(max(value, self.low), self.high) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def get_ticks(self) -> list[tuple[float, str]]:
        """A few round values, each with its pixel."""
        min_step = (self.high - self.low) / 6
        power = 10.0 ** math.floor(math.log10(min_step))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= min_step)
        counts = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self(count * step), f"{count * step:g}") for count in counts]


@dataclass
class Chart:
    title: str
    x_label: str
    width: int
    height: int
    x: Axis
    y: Axis
    x_ticks: list[tuple[float, str]]
    shapes: list[tuple[str, str]] = field(default_factory=list)
    """Each a CSS class and a path."""
    note: str = ""

    @classmethod
    def from_values(
        cls, title: str, x_label: str, xs: Any, ys: Any, size: tuple[int, int] = (245, 160)
    ) -> Chart:
        x = Axis.from_values(np.ravel(xs).tolist(), _LEFT, size[0] - _RIGHT)
        y = Axis.from_values(np.ravel(ys).tolist(), size[1] - _BOTTOM, _TOP, pad=0.03)
        return cls(title, x_label, *size, x, y, x.get_ticks())

    def draw(self, style: str, xs: Iterable[float], ys: Iterable[float]) -> None:
        points = (f"{self.x(x):g} {self.y(y):g}" for x, y in zip(xs, ys, strict=True))
        self.shapes.append((style, "M" + " ".join(points)))


def make_band_charts(figure: FigureData) -> list[Chart]:
    """A chart for each lead, on a scale of its own."""
    x, charts = figure["x"], []
    for lead, sides in figure["leads"].items():
        chart = Chart.from_values(lead, figure["axis"], x, list(sides.values()))
        for side, (low, _, high) in sides.items():
            chart.draw(f"area {side}", x + x[::-1], low + high[::-1])
        for side, (_, median, _) in sides.items():
            chart.draw(f"line {side}", x, median)
        charts.append(chart)
    return charts


def make_histogram(figure: FigureData) -> Chart:
    edges, shares = figure["x"], figure["shares"]
    chart = Chart.from_values(
        figure["title"], "", edges, [0, max(map(max, shares.values()))], (330, 170)
    )
    for side, heights in shares.items():
        outline = np.repeat(edges, 2).tolist(), [0, *np.repeat(heights, 2).tolist(), 0]
        chart.draw(f"area {side}", *outline)
        chart.draw(f"line {side}", *outline)
    medians = (f"{side} {format_number(median)}" for side, median in figure["medians"].items())
    chart.note = f"median: {', '.join(medians)}"
    return chart


def make_violin_chart(figure: FigureData) -> Chart:
    leads = figure["leads"]
    heights = [0, *(max(violin["y"]) for violin in leads.values())]
    size = max(240, 60 + 78 * len(leads)), 240
    chart = Chart.from_values(figure["title"], "lead", [-0.5, len(leads) - 0.5], heights, size)
    chart.x_ticks = [(chart.x(position), lead) for position, lead in enumerate(leads)]
    for position, violin in enumerate(leads.values()):
        half = 0.4 * np.array(violin["width"])
        outline = (position + np.append(half, -half[::-1])).tolist()
        chart.draw("area synthetic", outline, violin["y"] + violin["y"][::-1])
        chart.draw("line synthetic", [position - 0.3, position + 0.3], [violin["mean"]] * 2)
    return chart


def make_scatter_chart(figure: FigureData) -> Chart:
    xs, ys = np.concatenate(list(figure["points"].values())).T
    chart = Chart.from_values(figure["title"], "first component", xs, ys, (490, 400))
    for side, points in figure["points"].items():
        dots = "".join(f"M{chart.x(x):g} {chart.y(y):g}h0" for x, y in points)
        chart.shapes.append((f"dots {side}", dots))
    chart.note = f"{figure['variance']:.0%} of the variance"
    return chart
