"""The data behind each figure, as small plain values.

Any process gives the same value under the same key, whichever gates it ran.
"""

import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.beats import MIN_DURATION_S
from pytest_ecgen.features.cache import compute_digest
from pytest_ecgen.features.intervals import INTERVALS, check_has_waves
from pytest_ecgen.features.median_beat import MEDIAN_BEAT, MEDIAN_BEAT_SECONDS
from pytest_ecgen.features.spectrum import DEFAULT_SEGMENT, make_spectrum_feature
from pytest_ecgen.features.store import FINITE, FeatureTable
from pytest_ecgen.metrics.embedding import EmbeddingMetric
from pytest_ecgen.parallel import limit_blas_threads
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.figures.strips import MAX_LEADS, StripRenderer
from pytest_ecgen.run.runner import GateOutput

RECORDINGS = 200
"""How many of each set the figures summarise."""
_BAND = (5, 50, 95)
_MAX_BAND_POINTS = 250
_BINS = 24
_MEASURES = {
    "heart_rate": "Heart rate (bpm)",
    "pr_ms": "PR interval (ms)",
    "qrs_ms": "QRS duration (ms)",
    "qt_ms": "QT interval (ms)",
    "qtc_ms": "QTc (ms)",
    "p_duration_ms": "P duration (ms)",
}
_FIGURE_NAMES = {
    "spectra": "Spectra",
    "measures": "Heart rate and intervals",
    "beats": "Median beats",
    "samples": "Strips",
    "all_leads": "Strips in all leads",
}
Sides = Mapping[str, FeatureTable]


def compute_figures(
    candidate: Candidate, outputs: Sequence[GateOutput], seed: int, waveforms: bool
) -> dict[str, Any]:
    """Return figures by kind. Where a kind has several, "/" and a suffix follow it in the key."""
    try:
        sides = _select_sides(candidate, seed)
        renderer = StripRenderer.from_real_set(candidate.comparison, sides["real"])
    except EcgenError as error:
        return {"missing/all": f"No figures: {error}"}
    figures: dict[str, Any] = {"sizes": {side: len(table) for side, table in sides.items()}}
    functions: dict[str, Callable[[Sides], Any]] = {
        "spectra": _compute_spectra,
        "measures": _compute_histograms,
    }
    # A synthetic strip can be an undetected copy, and a collapsed set's median is one patient's.
    if waveforms:
        figures["scale_info"] = {"scale": renderer.scale, "unit": renderer.unit}
        functions |= {"samples": renderer.render_samples, "all_leads": renderer.render_all_leads}
        functions["beats"] = _compute_beats
    for kind, compute in functions.items():
        try:
            figures[kind] = compute(sides)
        except EcgenError as error:
            figures[f"missing/{kind}"] = f"{_FIGURE_NAMES[kind]} not drawn: {error}"
    for output in outputs:
        # A gate that cannot read its recordings or load its backbone has reported that itself.
        with suppress(EcgenError):
            for kind, value in _compute_gate_figures(
                output, sides, renderer if waveforms else None
            ):
                # One gate may be asserted twice, on other recordings, so the content is in the key.
                digest = compute_digest(np.frombuffer(json.dumps(value).encode(), np.uint8))
                figures[f"{kind}/{value['title']}/{digest}"] = value
    return figures


def _select_sides(candidate: Candidate, seed: int) -> Sides:
    sides = {}
    for side, table in zip(
        ("real", "synthetic"), candidate.comparison.shuffle(seed).sides, strict=False
    ):
        sample = table[:RECORDINGS]
        if len(finite := sample[sample.get_feature(FINITE)["finite"]]):
            sides[side] = finite
    if "real" not in sides:
        raise EcgenError("the real recordings have non-finite samples")
    return sides


def _compute_gate_figures(
    output: GateOutput, sides: Sides, renderer: StripRenderer | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    metric, extra = output.spec.metric, output.measurement.result.extra
    title = {"title": output.result.name}
    if isinstance(metric, EmbeddingMetric) and not math.isnan(output.measurement.result.score):
        yield from _project_embeddings(metric, sides)
    if not output.measurement.has_synth:
        return
    if metric.name == "dtw" and (distances := extra.get("per_lead_all_distances")):
        yield "violins", title | _compute_violins(distances)
    if renderer and metric.name == "validity" and output.result.findings:
        yield "named", title | renderer.render_faults(extra["recordings"])
    if renderer and metric.name == "copies" and extra.get("copies"):
        yield "named", title | renderer.render_copies(extra["copies"])


def _round_values(values: Any) -> Any:
    """Nested lists with four significant digits."""
    return np.vectorize(lambda value: float(f"{value:.4g}"), otypes=[float])(values).tolist()


def _compute_bands(
    sides: Sides, x: Array, curves: Callable[[FeatureTable], Array]
) -> dict[str, Any]:
    """The 5th, 50th and 95th percentiles of (recordings, leads, x) curves, by lead and side."""
    leads = sides["real"].ecg_set.lead_names[:MAX_LEADS]
    by_lead: dict[str, dict[str, Any]] = {lead: {} for lead in leads}
    for side, sample in sides.items():
        values = curves(sample)[:, :MAX_LEADS]
        if len(values := values[np.isfinite(values).all(axis=(1, 2))]):
            for position, lead in enumerate(leads):
                by_lead[lead][side] = _round_values(
                    np.percentile(values[:, position], _BAND, axis=0)
                )
    return {"x": _round_values(x), "leads": by_lead}


def _compute_beats(sides: Sides) -> dict[str, Any]:
    ecg_set = sides["real"].ecg_set
    samples = ecg_set.shape[2]
    if samples / ecg_set.fs < MIN_DURATION_S:  # each recording is a beat already
        kept = slice(None, None, math.ceil(samples / _MAX_BAND_POINTS))
        seconds = np.arange(samples)[kept] / ecg_set.fs
        return _compute_bands(sides, seconds, lambda each: each.read()[..., kept]) | {"axis": "s"}
    _measure_beats(sides)
    beats = _compute_bands(
        sides, MEDIAN_BEAT_SECONDS, lambda each: each.get_feature(MEDIAN_BEAT)["beat"]
    )
    return beats | {"axis": "s from R"}


def _measure_beats(sides: Sides) -> None:
    if reason := check_has_waves(sides["real"]):
        raise EcgenError(f"this {reason}")
    for sample in sides.values():
        sample.compute([INTERVALS, MEDIAN_BEAT])


def _compute_spectra(sides: Sides) -> dict[str, Any]:
    def to_decibels(sample: FeatureTable) -> Array:
        shares = sample.get_feature(make_spectrum_feature())["spectrum"]
        return 10 * np.log10(np.maximum(shares, 1e-10))

    ecg_set = sides["real"].ecg_set
    hertz = np.fft.rfftfreq(min(DEFAULT_SEGMENT, ecg_set.shape[2]), 1 / ecg_set.fs)
    return _compute_bands(sides, hertz, to_decibels) | {"axis": "Hz"}


def _compute_histograms(sides: Sides) -> list[dict[str, Any]]:
    _measure_beats(sides)
    found = []
    for column, title in _MEASURES.items():
        columns = {side: sample.get_feature(INTERVALS)[column] for side, sample in sides.items()}
        finite = {side: v[np.isfinite(v)] for side, v in columns.items() if np.isfinite(v).any()}
        if finite:
            all_values = np.concatenate(list(finite.values()))
            edges = np.linspace(
                all_values.min() - 2, all_values.max() + 2, _BINS + 1
            )  # they may all be equal
            shares = {
                s: _round_values(100 * np.histogram(v, edges)[0] / len(v))
                for s, v in finite.items()
            }
            medians = {side: _round_values(np.median(values)) for side, values in finite.items()}
            found.append(
                {"title": title, "x": _round_values(edges), "shares": shares, "medians": medians}
            )
    return found


def _compute_violins(distances: Mapping[str, Sequence[float]]) -> dict[str, Any]:
    def get_outline(values: Array) -> dict[str, Any]:
        heights = np.linspace(values.min(), values.max(), 40)
        bandwidth = 1.06 * values.std() * len(values) ** -0.2 or 1.0  # Silverman's rule
        density = np.exp(-0.5 * ((heights[:, None] - values) / bandwidth) ** 2).sum(axis=1)
        widths = (density / density.max()).round(2).tolist()
        return {"y": _round_values(heights), "width": widths, "mean": _round_values(values.mean())}

    shown = [(lead, np.asarray(values)) for lead, values in distances.items()][:MAX_LEADS]
    return {"leads": {lead: get_outline(v) for lead, v in shown if np.isfinite(v).all()}}


def _project_embeddings(
    metric: EmbeddingMetric, sides: Sides
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the first two principal components, from the encoder that the gate used."""
    points = {side: s.get_feature(metric.encoder.feature)["embedding"] for side, s in sides.items()}
    combined = np.concatenate(list(points.values()), dtype=np.float64)
    center = combined.mean(axis=0)
    with limit_blas_threads():
        _, sizes, axes = np.linalg.svd(combined - center, full_matrices=False)
        if len(axes) < 2 or not sizes[0]:
            return
        axes = axes[:2] * np.sign(axes[[0, 1], np.abs(axes[:2]).argmax(axis=1)])[:, None]
        # In units of the first component's SD, and coarse, since batching moves the last digits.
        unit = sizes[0] / math.sqrt(len(combined))
        flat = {
            s: (((p - center) @ axes.T / unit).round(2) + 0.0).tolist() for s, p in points.items()
        }
    variance = round(float(np.sum(sizes[:2] ** 2) / np.sum(sizes**2)), 2)
    yield "embeddings", {"title": metric.backbone, "points": flat, "variance": variance}
