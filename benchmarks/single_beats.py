"""Single beats cut from real recordings: verdicts, rankings, FED under damage, and wave errors."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.signal import resample_poly

from benchmarks.data import get_data_directory, load_set
from pytest_ecgen import detect_beats, evaluate, measure_intervals, run_gates
from pytest_ecgen.data.transforms import scale_minmax

SIZE = 500
KAGGLE_FS, KAGGLE_LENGTH = 125, 187


def cut_centered(signals, peaks, index, fs, before, after):
    start = peaks[index] - round(before * fs)
    return signals[:, max(start, 0) : start + round((before + after) * fs)]


def cut_as_kaggle(signals, peaks, index, fs):
    """From an R peak for 1.2 median RR, at 125 Hz, min-max scaled and padded with zeros."""
    near = np.arange(-round(0.04 * fs), round(0.04 * fs) + 1) + peaks[index]
    start = near[np.abs(signals[0, near] - np.median(signals[0])).argmax()]
    beat = signals[:, start : start + round(1.2 * np.median(np.diff(peaks)))]
    beat = resample_poly(beat, KAGGLE_FS, fs, axis=1, padtype="edge")[:, :KAGGLE_LENGTH]
    return np.pad(scale_minmax(beat), ((0, 0), (0, KAGGLE_LENGTH - beat.shape[1])))


def cut_forms(recordings, fs):
    """Return each form's beats and rate, from (signals, peaks, index of the beat) triples."""

    def stack(cut, *args):
        return np.array([cut(*recording, fs, *args) for recording in recordings], np.float32)

    long_beats = stack(cut_centered, 0.3, 0.5)
    return {
        "0.4 s": (stack(cut_centered, 0.2, 0.2), fs),
        "0.8 s": (long_beats, fs),
        "0.8 s, min-max": (scale_minmax(long_beats.copy()), fs),
        "Kaggle": (stack(cut_as_kaggle), KAGGLE_FS),
    }


def locate_middle_beats(data, fs):
    """Return the rows that show five beats, and a triple for each."""
    peaks = {row: detect_beats(signals, fs) for row, signals in enumerate(data)}
    triples = {row: (data[row], x, len(x) // 2) for row, x in peaks.items() if len(x) >= 5}
    return list(triples), list(triples.values())


def load_beats(rng):
    """Yield a name, shuffled beats, their rate, and whether each is in the class to lose."""
    data, marks = load_set("mitdb"), pd.read_csv(get_data_directory() / "mitdb_beats.csv")
    peaks = [group["sample"].to_numpy() for _, group in marks.groupby("row")]
    beats = [(row, index) for row, x in enumerate(peaks) for index in range(2, len(x) - 3)]
    chosen = rng.permutation(beats)[: 4 * SIZE]
    triples = [(data[row], peaks[row], index) for row, index in chosen]
    for form, (signals, fs) in cut_forms(triples, 360).items():
        yield f"mitdb, {form}", signals, fs, chosen[:, 0] % 2 == 0
    labels = pd.read_csv(get_data_directory() / "ptbxl_holdout_labels.csv")
    labels = labels.drop_duplicates("patient_id").sample(4 * SIZE, random_state=0)
    rows, triples = locate_middle_beats(load_set("ptbxl_holdout")[labels.index], 100)
    for form, (signals, fs) in cut_forms(triples, 100).items():
        signals = signals[:, 1:2] if form == "Kaggle" else signals
        yield f"ptbxl_holdout, {form}", signals, fs, labels["NORM"].to_numpy()[rows] == 0


def sample_pca_gaussian(train, component_count, rng):
    flat = train.reshape(len(train), -1)
    _, scales, axes = np.linalg.svd(flat - flat.mean(axis=0), full_matrices=False)
    weights = rng.normal(size=(SIZE, component_count)) * scales[:component_count] / len(flat) ** 0.5
    samples = (flat.mean(axis=0) + weights @ axes[:component_count]).reshape(-1, *train.shape[1:])
    return samples.clip(0, 1) if train.min() == 0 else samples


def print_verdicts(real, other, fs, rng):
    synth = {f"PCA-{count}": sample_pca_gaussian(other, count, rng) for count in (1, 20)}
    result = run_gates(real, {"held-out": other[:SIZE], **synth}, fs=fs)
    failed = [x for x in result.gates if x.status == "failed"]
    print("  ranking:", ", ".join(f"{x.generator} {x.distance:.2f}" for x in result.ranking))
    print("  held-out fails:", [(x.name, x.reason) for x in failed if x.generator == "held-out"])
    print(
        "  invalid:", [(x.generator, x.reason) for x in failed if x.name in ("validity", "copies")]
    )


def print_fed(real, other, is_in_class, fs, rng):
    synth, scale = other[:SIZE], np.median(np.ptp(real, axis=-1))
    noise, draws = rng.normal(0, scale, synth.shape), rng.random(len(other))
    damaged = {
        "noise": [synth + share * noise for share in (0, 0.01, 0.02, 0.05, 0.1, 0.2)],
        "blur": [gaussian_filter1d(synth, ms * fs / 1000) for ms in (5, 10, 20, 40)],
        "class loss": [other[~is_in_class | (draws >= x)][:400] for x in (0, 0.5, 0.75, 1)],
    }
    for name, sets in damaged.items():
        scores = [evaluate(real, each, "fed", fs=fs)["fed"].score for each in sets]
        print(f"  FED with {name}:", " ".join(f"{score:.3f}" for score in scores))


def print_wave_errors():
    """Compare one beat of each LUDB recording with the cardiologists' median intervals."""
    rows, triples = locate_middle_beats(load_set("ludb"), 500)
    marked = pd.read_csv(get_data_directory() / "ludb_intervals.csv", index_col="row").loc[rows]
    for leads, selection in (("12 leads", slice(None)), ("II", slice(1, 2))):
        selected = [(signals[selection], *rest) for signals, *rest in triples]
        for form, (signals, fs) in cut_forms(selected, 500).items():
            errors = (measure_intervals(signals, fs).set_axis(rows)[marked.columns] - marked).abs()
            shares = errors.count() / marked.count()
            cells = [f"{x} {errors[x].mean():.0f} ({shares[x]:.0%} measured)" for x in marked]
            print(f"LUDB, {leads}, {form}: mean absolute error of", ", ".join(cells))


def main() -> None:
    rng = np.random.default_rng(0)
    print_wave_errors()
    for name, beats, fs, is_in_class in load_beats(rng):
        print(name)
        real, other = np.split(beats, [2 * SIZE])
        print_verdicts(real, other, fs, rng)
        print_fed(real, other, is_in_class[2 * SIZE :], fs, rng)
