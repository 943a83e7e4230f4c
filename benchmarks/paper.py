"""The figures in docs/paper.md and those of the classifier metrics in docs/metrics.md."""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.data import add_limb_leads, load_set
from benchmarks.releases import CLASSES, load_labelled
from pytest_ecgen import EcgSet, evaluate
from pytest_ecgen.features.groups import get_patient_ids
from pytest_ecgen.features.store import FeatureStore
from pytest_ecgen.gates.accept import make_entry
from pytest_ecgen.gates.intervals import make_cell, score_for_intervals
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.levels import LOWER, Levels
from pytest_ecgen.gates.measurement import get_sampler, measure_gate
from pytest_ecgen.gates.spec import GateSpec
from pytest_ecgen.metrics.comparison import Comparison
from pytest_ecgen.metrics.conditional import ClassifierMetric
from pytest_ecgen.metrics.registry import make_metric
from pytest_ecgen.metrics.scoring import score_splits
from pytest_ecgen.stats.resampling import Split

LITERATURE = ("mse", "rmse", "euclidean", "pearson", "cosine", "curve_frechet", "js_div", "ks_test")
COVERED = (
    *("fed", "kid", "density", "coverage", "mmd", "fd", "swd", "pr_dist", "nn_dist", "psd"),
    *("feature_mmd", "heart_rate", "qt_interval", "st_level", "mae", "dtw", "snr", "pearson"),
    *("js_div", "ks_test", "tstr", "label_adherence"),
)
SIZE = 200
SEED = 42


def make_spec(name):
    return GateSpec(GateKey(name), make_metric(name, {}, {}))


def load_holdout(leads=slice(None), sample_count=480):
    """Return the PTB-XL recordings, by default in the flow models' layout, with five classes."""
    whole = load_labelled("ptbxl_holdout")
    labels = {name: whole.labels[name] for name in (*CLASSES, "patient_id")}
    names = np.array(whole.lead_names)[leads].tolist()
    return EcgSet(np.array(whole.data[:, leads, :sample_count]), 100, names, labels=labels)


def draw_disjoint_rows(table, rng):
    """Return two shuffled halves of the table's rows, with no patient in both."""
    is_first = rng.random(len(table))[get_patient_ids(table)] < 0.5
    return [rng.permutation(np.flatnonzero(mask)) for mask in (is_first, ~is_first)]


def compute_coverage(values, lows, highs):
    """Return the share of intervals that hold the mean over the trials, which are axis 0."""
    mean = np.nanmean(values, axis=0)
    return np.mean(((lows <= mean) & (mean <= highs))[np.isfinite(values)])


def print_literature_time():
    real, synth = np.array(load_set("chapman")), add_limb_leads(load_set("pulse2pulse"))
    start, cpu_start = time.perf_counter(), time.process_time()
    evaluate(real, synth, LITERATURE)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    print(f"the eight metrics: {seconds:.1f} s, {cpu_seconds:.1f} CPU s")


def print_coverage(trial_count=200, names=COVERED):
    """Print how often an interval holds the mean score over independent draws of both sets."""
    rng, real = np.random.default_rng(0), load_holdout([1, 3], 400)
    noisy = 1.25 * real.data + rng.normal(0, 0.03, real.shape)
    pool = Comparison.from_data(real, EcgSet(noisy, 100, real.lead_names, labels=real.labels))
    estimates = defaultdict(lambda: defaultdict(list))
    for _ in range(trial_count):
        real_rows, synth_rows = draw_disjoint_rows(pool.real, rng)
        for column, table in (("held-out", pool.real), ("distorted", pool.synth)):
            sample = Comparison(
                pool.real[real_rows[: 2 * SIZE]], table[synth_rows[:SIZE]], pool.real
            )
            for name, spec in zip(names, map(make_spec, names), strict=True):
                scores, rows = score_for_intervals(spec, sample, SEED), {name: [""]}
                if isinstance(spec.metric, ClassifierMetric):
                    rows[f"{name} by class"] = CLASSES
                for row, class_names in rows.items():
                    cells = [make_cell(spec, scores, "lower", each) for each in class_names]
                    estimates[row][column].append([cell.score for cell in cells])
                    if column == "held-out":
                        estimates[row]["real vs real"].append([cell.floor for cell in cells])
    for row, columns in estimates.items():
        shares = []
        for column in ("held-out", "distorted", "real vs real"):
            values, _, lows, highs = np.moveaxis(columns[column], -1, 0)
            shares.append(f"{column} {compute_coverage(values, lows, highs):.1%}")
        print(f"{row:26}", ", ".join(shares), flush=True)


def print_adherence_margins(trial_count=40, redraw_count=250):
    """Accept held-out recordings, and score further draws against the limit that results."""
    rng, spec = np.random.default_rng(0), make_spec("label_adherence")
    pool = FeatureStore(load_holdout()).get_table()
    for size in (300, 600, 1200):
        trials = []
        for _ in range(trial_count):
            real_rows, synth_rows = draw_disjoint_rows(pool, rng)
            real = pool[real_rows[: max(1000, 2 * size)]]
            # With replacement, since the pool is too small to be a population.
            accepted, *redraws = rng.integers(len(synth_rows), size=(1 + redraw_count, size))
            sample = Comparison(real, pool[synth_rows[accepted]], pool)
            measurement = measure_gate(spec, sample, SEED)
            levels = Levels.resolve(measurement, make_entry(spec, measurement, None))
            margin = measurement.score - levels.get_failure_limit(spec, LOWER)
            sampler = get_sampler(spec, sample, SEED)
            shuffled = sampler.select(measurement.sizes)
            fitted = sampler.draw_real_splits(shuffled, size, 1)[0].real_indices
            splits = [Split(fitted, len(real) + rows) for rows in redraws]
            results = score_splits(spec.metric, replace(shuffled, synth=pool[synth_rows]), splits)
            drops = measurement.score - np.array([result.score for result in results])
            alarms = np.mean(drops > margin), np.mean(drops > margin / 2)
            trials.append([measurement.score, measurement.noise, drops.std(), margin, *alarms])
        print(
            "label_adherence on {}: score {:.3f}, noise {:.4f}, SD of redraws {:.4f}, margin "
            "{:.3f}; redraws that fail {:.2%}, and at half the margin {:.2%}".format(
                size, *np.mean(trials, axis=0)
            ),
            flush=True,
        )


def print_augmentation_gains(trial_count=40):
    """Print the gain from 300 recordings beside 1,000 real ones, and how its interval behaves."""
    rng, metric = np.random.default_rng(0), make_spec("augmentation_gain").metric
    real = load_holdout()
    pool = FeatureStore(real).get_table()
    shuffled = real.replace(labels=real.take(rng.permutation(len(real))).labels)
    tables = {"held-out": pool, "shuffled labels": FeatureStore(shuffled).get_table()}
    for name in ("flow_seed0", "flow_seed0_at30", "flow_seed0_unconditional"):
        tables[name] = FeatureStore(load_labelled(name)).get_table()
    for name, table in tables.items():
        trials, is_redrawn = [], len(table) == len(pool)
        for _ in range(trial_count if is_redrawn else trial_count // 4):
            real_rows, synth_rows = draw_disjoint_rows(pool, rng)
            synth = table[synth_rows[:300]] if is_redrawn else table
            sample = Comparison(pool[real_rows[:1000]], synth, pool)
            (result,) = score_splits(metric, sample, [sample.full_split])
            extra = result.extra
            by_class = [list(extra[f"per_class{x}"].values()) for x in ("", "_low", "_high")]
            overall = result.score, extra["low"], extra["high"]
            trials.append((np.column_stack([overall, by_class]), extra["real_gain"]))
        intervals = np.array([interval for interval, _ in trials]).swapaxes(0, 1)
        gains, lows, highs = intervals[:, :, 0]
        print(
            f"augmentation_gain of {name}: {gains.mean():+.3f} ± {(highs - gains).mean():.3f}, "
            f"real_gain {np.mean([gain for _, gain in trials]):+.3f}; above 0 in "
            f"{np.mean(lows > 0):.0%}, below 0 in {np.mean(highs < 0):.0%}; coverage "
            f"{compute_coverage(gains, lows, highs):.0%}, by class "
            f"{compute_coverage(*intervals[:, :, 1:]):.0%}",
            flush=True,
        )


def main() -> None:
    print_literature_time()
    print_adherence_margins()
    print_augmentation_gains()
    print_coverage()
