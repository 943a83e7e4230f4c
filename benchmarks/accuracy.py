"""Beat detection and intervals against annotations: `python -m benchmarks.accuracy`."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import get_data_directory, load_set
from pytest_ecgen.features.beats import detect_beats
from pytest_ecgen.features.intervals import measure_intervals

MITDB_FS = 360
MATCH_S = 0.1


def count_matches(detected: np.ndarray, annotated: np.ndarray, tolerance: float) -> int:
    """Count one-to-one matches of detected and annotated beats within `tolerance` samples."""
    match_count = index = 0
    for annotation in annotated:
        while index < len(detected) and detected[index] < annotation - tolerance:
            index += 1
        if index < len(detected) and detected[index] <= annotation + tolerance:
            match_count, index = match_count + 1, index + 1
    return match_count


def score_beats(mitdb: np.ndarray, directory: Path) -> dict[str, float]:
    """Return sensitivity, precision and F1, pooled over all recordings."""
    annotations = pd.read_csv(directory / "mitdb_beats.csv")
    match_count = detected_count = 0
    for row, annotated in annotations.groupby("row")["sample"]:
        beats = detect_beats(mitdb[row, 0], MITDB_FS)
        match_count += count_matches(beats, annotated.to_numpy(), MATCH_S * MITDB_FS)
        detected_count += len(beats)
    return {
        "sensitivity": match_count / len(annotations),
        "precision": match_count / detected_count,
        "F1": 2 * match_count / (detected_count + len(annotations)),
    }


def compute_interval_errors(measured: pd.DataFrame, directory: Path) -> pd.DataFrame:
    """Return the error and the fraction of annotations measured, for the rows in `measured`."""
    annotated = pd.read_csv(directory / "ludb_intervals.csv", index_col="row").loc[measured.index]
    error = measured[annotated.columns] - annotated
    return pd.DataFrame(
        {
            "MAE": error.abs().mean(),
            "bias": error.mean(),
            "measured": error.count() / annotated.count(),
        }
    )


def main() -> None:
    scores = score_beats(load_set("mitdb"), get_data_directory())
    print(f"MIT-BIH beats within {1000 * MATCH_S:g} ms")
    print(", ".join(f"{name} {value:.4f}" for name, value in scores.items()))

    ludb = load_set("ludb")
    twelve_leads = measure_intervals(ludb)
    at_100_hz = np.fft.irfft(np.fft.rfft(ludb), ludb.shape[-1] // 5) / 5
    for title, measured in {
        "even rows (tuned on)": twelve_leads[::2],
        "odd rows": twelve_leads[1::2],
        "odd rows at 100 Hz": measure_intervals(at_100_hz, fs=100)[1::2],
        "odd rows, lead II alone": measure_intervals(ludb[:, 1:2])[1::2],
    }.items():
        print(
            f"\nLUDB, {title}\n{compute_interval_errors(measured, get_data_directory()).round(2)}"
        )

    rhythm = pd.read_csv(get_data_directory() / "chapman_labels.csv")["dx"].str.split(";").str[0]
    has_pr = measure_intervals(load_set("chapman"))["pr_ms"].notna().groupby(rhythm)
    print(f"\nChapman recordings with a PR interval\n{has_pr.agg(['sum', 'count'])}")


if __name__ == "__main__":
    main()
