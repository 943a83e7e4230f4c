import re
from html import unescape
from html.parser import HTMLParser

import numpy as np
import pytest

from pytest_ecgen.gates.result import GateResult
from pytest_ecgen.report.html.gauges import get_shade, make_gauge

FIGURES = ["Median beats", "Spectra", "Heart rate and intervals", "DTW distances", "Embeddings"]
SAMPLES = "Recordings drawn at random"


def find_headings(page):
    return [unescape(each).strip() for each in re.findall(r"<h3>([^<]*)", page)]


def strip(page, caption):
    """The width in mm of the strip with this caption, and its traces as (seconds, mV) points."""
    figure = re.search(rf"<figcaption>{caption}.*?</figure>", page, flags=re.DOTALL)[0]
    width, height = map(float, re.search(r'width="(.+?)mm" height="(.+?)mm"', figure).groups())
    steps = np.array(re.findall(r'viewBox="0 0 (\S+) (\S+)"', figure)[1], float)
    traces = {}
    for side, path in re.findall(r'class="trace (\w+)" d="(.*?)"', figure):
        runs = [np.array(re.findall(r"-?\d+", run), int) for run in path.split("M")[1:]]
        points = np.concatenate([run.reshape(-1, 2).cumsum(axis=0) for run in runs])
        traces[side] = points / steps * [width / 25, -height / 10]
    return width, traces


def subtract_median(values):
    return values - np.median(values)


def test_verdict_and_causes_precede_every_figure(report, synth):
    page = report(gen=3 * synth, metrics="mmd,fed,dtw").html
    assert find_headings(page) == ["Gates", SAMPLES, *FIGURES]
    opening = page[page.index("<header") : page.index("</header>")]
    assert "ecgen failed" in opening
    assert re.search(r"<li>mmd: \S+ is above the limit", opening)
    assert page.index("</header>") < page.index("<h3>")
    assert re.findall(r"(?:href|src)=|url\([^#]|<script|@import|https?:", page) == []


def test_strips_are_at_true_scale(report, real, synth):
    page = report(gen=synth, metrics="mmd").html
    row = int(re.search(r"<figcaption>real (\d+), lead II", page)[1])
    width, traces = strip(page, f"real {row}, lead II")
    seconds, millivolts = traces["real"].T
    assert width == 125
    np.testing.assert_allclose(seconds, np.arange(500) / 100)
    np.testing.assert_allclose(
        subtract_median(millivolts), subtract_median(real[row, 1]), atol=0.011
    )


def test_long_strip_keeps_one_sample_peak(report, real, synth):
    real, synth = (np.repeat(np.tile(each[:8], 3), 5, axis=-1) for each in (real, synth))
    synth[:, 1, 1001] = 2.9
    page = report(
        "--ecgen-fs=synth=500", "--ecgen-fs=real=500", real=real, gen=synth, metrics="mmd"
    ).html
    width, traces = strip(page, r"synthetic \d+, lead II")
    seconds, millivolts = traces["synthetic"].T
    assert width == 250
    assert seconds[millivolts.argmax()] == pytest.approx(2, abs=0.01)
    assert subtract_median(millivolts).max() == pytest.approx(2.9, abs=0.1)


def test_shifted_copy_is_aligned_with_its_source(report, real, synth):
    synth[3], synth[5] = real[7], np.roll(real[9], 40, axis=-1)
    page = report(gen=synth, metrics="copies").html
    for caption in ("synthetic 3 over training 7", "synthetic 5 over training 9"):
        _, traces = strip(page, caption)
        np.testing.assert_allclose(traces["synthetic"], traces["source"], atol=0.011)


def test_named_recording_is_shown_in_its_faulty_lead(report, synth):
    synth[2, 7, 100:150] = np.nan
    synth[10:20, 9] = 0
    synth[30] *= 1e6
    page = report(gen=synth).html
    _, traces = strip(page, "synthetic 2, lead V2: non finite")
    assert len(traces["synthetic"]) == 450
    assert np.ptp(strip(page, "synthetic 10, lead V4: flat lead")[1]["synthetic"][:, 1]) == 0
    assert re.search(r"synthetic 30, lead \w+: huge \(runs off the paper", page)
    assert not re.search(r"\b(nan|inf)\b", page)


@pytest.mark.parametrize("args", [[], ["-o", "ecgen_waveforms=true", "--ecgen-no-waveforms"]])
def test_report_has_no_strip_or_median_beat_by_default(report, real, synth, args):
    synth[3], synth[10:20, 9] = real[7], 0
    page = report(*args, waveforms=False, gen=synth).html
    assert find_headings(page) == ["Gates", *FIGURES[1:]]
    assert 'class="trace' not in page
    assert "holds no waveforms" in page


def test_parallel_runs_write_same_files(report, real, synth):
    copier = 2 * synth
    copier[3], copier[10:20, 9] = real[7], 0
    serial = report(good=synth, copier=copier)
    assert "Recordings that copies named" in serial.html
    assert 'class="heat"' in serial.html
    assert report("--cache-clear", good=synth, copier=copier, parallel=True) == serial


def test_one_lead(report, real, synth):
    page = report(real=real[:, 1], gen=synth[:, 1]).html
    assert find_headings(page) == ["Gates", SAMPLES, *FIGURES]


def test_single_beats_are_summarized_as_they_are(report, real, synth):
    page = report(real=real[..., :80], gen=synth[..., :80], metrics="mmd").html
    assert find_headings(page) == [
        "Gates",
        SAMPLES,
        "Median beats",
        "Spectra",
        "Heart rate and intervals",
    ]
    assert "QRS duration (ms)" in page


def test_floors_alone_show_no_synthetic_set(report):
    page = report("--ecgen-update").html
    assert find_headings(page) == ["Gates", SAMPLES, *FIGURES[:3], "Embeddings"]
    assert not re.search(r'class="\w+ synthetic"', page)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_constant_or_non_finite_set_renders(report, synth, value):
    page = report(gen=np.full_like(synth, value)).html
    assert {"Recordings that validity named", "Spectra"} <= set(find_headings(page))
    assert not re.search(r"\b(nan|inf)\b", page)


def test_normalized_sets_claim_no_millivolts(report, synth):
    page = report("--ecgen-normalize=zscore", gen=synth, metrics="mmd").html
    assert "mm/normalized unit" in page
    assert "mm/mV" not in page


def test_backbone_load_error_omits_only_its_figure(report, pytester, synth):
    pytester.makefile(".safetensors", broken="no weights")
    page = report("--ecgen-weights=broken.safetensors", gen=synth).html
    assert find_headings(page) == ["Gates", SAMPLES, *FIGURES[:-1]]
    assert "ecgen failed" in page


def test_setup_error_is_cause(report):
    files = report("--ecgen-synth=absent.npy")
    assert re.search(r'class="alarm">[^<]*absent\.npy', files.html)
    assert "absent.npy" in files.markdown
    assert find_headings(files.html) == []


def test_model_gates_alone(report, pytester):
    path = pytester.makepyfile(
        """
        def test_speed(ecgen_model, assert_metric):
            ecgen_model(abs, 1, recordings=1)
            assert_metric("latency_ms", above=1e9)
        """
    )
    page = report(path).html
    assert find_headings(page) == ["Gates"]
    assert "is below the limit 1e+09" in page


def test_audit_lists_undetected_defects(report, synth):
    files = report("--ecgen-audit", gen=synth, metrics="validity")
    assert '<td>time reversed</td><td class="alarm">NOT DETECTED' in files.html
    assert "<td>collapse to 20 recordings</td><td>validity" in files.html
    assert "| time reversed | **NOT DETECTED** |" in files.markdown


def test_names_are_escaped(report, real, synth):
    name, lead = '<i>$x$ & "y" {{ 7*7 }}\x1b', '"><blink>'
    sets = {name: 3 * synth[:, :2], "other": synth[:, :2]}
    page = report(f"--ecgen-leads=I,{lead}", real=real[:, :2], metrics="mmd,dtw", **sets).html
    tags, texts, parser = set(), set(), HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.add
    parser.feed(page)
    assert not tags & {"i", "blink"}
    assert {name.replace("\x1b", r"\x1b"), lead} <= texts


@pytest.mark.parametrize(
    ("direction", "score", "expected"),
    [
        ("lower", 0, 0),
        ("lower", 12, 1),
        ("lower", 14, 2),
        ("lower", 40, 4),
        ("higher", 40, 0),
        ("higher", 0, 3),
        ("close", 0, 3),
        ("close", 20, 3),
        ("lower", np.nan, None),
    ],
)
def test_heat_map_follows_direction(direction, score, expected):
    numbers = {"score": score, "floor": 10, "bound": 8 if direction == "higher" else 12}
    gate = GateResult(name="m", generator="g", status="passed", direction=direction, **numbers)
    assert get_shade(gate) == expected


def test_gauge_puts_its_marks_on_one_scale():
    numbers = {"floor": 1, "bound": 2, "baseline": 3, "max": 4, "score": 5, "noise": 0.5}
    marks = {
        m.name: m
        for m in make_gauge(GateResult(name="m", generator="g", status="failed", **numbers))
    }
    band_end = marks["band"].start + marks["band"].length
    ends = [
        marks["floor"].start,
        band_end,
        *(marks[n].start for n in ("baseline", "limit", "score")),
    ]
    np.testing.assert_allclose(np.diff(ends), marks["noise"].length, atol=0.2)
    assert marks["beyond"].start == marks["limit"].start
    assert "limit low" not in marks
