"""Writing a synthetic set without the recordings that `copies` names."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from pytest_ecgen.data.ecg_set import EcgSet
from pytest_ecgen.data.sources import iter_chunks
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.store import FINITE
from pytest_ecgen.metrics.privacy.copies import CopiesMetric
from pytest_ecgen.metrics.scoring import score_whole_sets
from pytest_ecgen.options import spell_option
from pytest_ecgen.output_paths import list_input_paths, require_safe_output
from pytest_ecgen.run.candidate import CandidateFactory
from pytest_ecgen.run.inputs import list_generators, open_configured_set
from pytest_ecgen.settings import Settings


class FilterResult(NamedTuple):
    kept: EcgSet
    removed: dict[int, str]
    """Why each removed row of the input was removed."""
    labels_path: Path | None


def filter_copies(settings: Settings, output_path: Path) -> FilterResult:
    """Write the synthetic set, and its labels next to it, without copies or non-finite rows."""
    option = spell_option("output", str(output_path))
    labels_path = output_path.with_name(f"{output_path.stem}_labels.csv")
    if output_path.suffix not in (".npy", ".npz"):
        raise EcgenError(f"{option}: expected a .npy or .npz file")
    generator, *others = list_generators(settings)
    if others:
        raise EcgenError(f"expected one {spell_option('synth')}, got {len(others) + 1}")
    synth = open_configured_set(settings, "synth", generator)
    for path in (output_path, labels_path) if synth.labels else (output_path,):
        if path.exists():
            raise EcgenError(f"{option}: {path} exists; choose a new path")
        require_safe_output(option, path, list(list_input_paths(settings)))

    removed = _find_flagged_rows(settings, synth)
    if len(removed) == len(synth):
        raise EcgenError(f"all {len(synth)} recordings are flagged, so nothing was written")
    kept = synth.take(np.setdiff1d(np.arange(len(synth)), list(removed)))
    with ExitStack() as stack:
        write_set = _write_npz if output_path.suffix == ".npz" else _write_npy
        write_set(stack.enter_context(_create_file(output_path)), kept)
        if kept.labels:
            import pandas as pd

            labels_file = stack.enter_context(_create_file(labels_path))
            pd.DataFrame(kept.labels).to_csv(labels_file, index=False)
    return FilterResult(kept, removed, labels_path if kept.labels else None)


def _find_flagged_rows(settings: Settings, synth: EcgSet) -> dict[int, str]:
    if settings.real is None and settings.train is None:
        raise EcgenError(f"no training set: pass {spell_option('train', ...)}")
    roles = [role for role in ("real", "train") if getattr(settings, role) is not None]
    real, *train = (open_configured_set(settings, role) for role in roles)
    factory = CandidateFactory(real, train[0] if train else None, settings.normalize)
    comparison = factory.make_candidate("synthetic", synth).comparison
    metric = CopiesMetric(seed=settings.seed)
    comparison.synth.compute(metric.get_features())
    is_finite = comparison.synth.get_feature(FINITE)["finite"]
    flagged = {
        row: f"synthetic {row} has non-finite samples"
        for row in np.flatnonzero(~is_finite).tolist()
    }
    if is_finite.any():
        finite = comparison.select(comparison.real, comparison.synth[is_finite])
        result = score_whole_sets(metric, finite)
        if result.reason:
            raise EcgenError(f"cannot search for copies: {result.reason}")
        flagged |= result.recording_columns["finding"]
    return dict(sorted(flagged.items()))


@contextmanager
def _create_file(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that must not exist, and delete it if anything fails."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            with path.open("xb") as file:
                cleanup.callback(path.unlink)
                yield file
            cleanup.pop_all()
    except OSError as error:
        raise EcgenError(f"cannot write {path}: {error.strerror}") from None


def _write_npy(file: IO[bytes], ecg_set: EcgSet) -> None:
    """Stream the recordings, since a set may not fit in memory."""
    shape = tuple(map(int, ecg_set.shape))
    header = {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    for chunk in iter_chunks(len(ecg_set), ecg_set.shape):
        file.write(ecg_set.read(np.arange(chunk.start, chunk.stop)).tobytes())


def _write_npz(file: IO[bytes], ecg_set: EcgSet) -> None:
    """Write the recordings with the metadata that was stated for them."""
    metadata = {"fs": ecg_set.fs, "leads": ecg_set.lead_names, "units": ecg_set.units}
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open("data.npy", "w", force_zip64=True) as member:
            _write_npy(member, ecg_set)
        for name in sorted(metadata.keys() - ecg_set.assumed):
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, np.array(metadata[name]))
