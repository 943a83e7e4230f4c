"""`run_gates`: the whole verdict for a notebook or a training script."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pytest_ecgen.errors import EcgenError
from pytest_ecgen.metrics.registry import register_extensions
from pytest_ecgen.options import use_interface
from pytest_ecgen.report.result import RunResult
from pytest_ecgen.run.lifecycle import execute_run
from pytest_ecgen.settings import (
    DEFAULT_GENERATOR,
    Settings,
    group_by_set,
    require_thresholds_directory,
    split_gate_keys,
)


@use_interface("run_gates")
def run_gates(
    real: Any,
    synth: Any = None,
    *,
    thresholds: str | PathLike[str] | None = None,
    update: bool = False,
    force: bool = False,
    replicate: Sequence[Any] | Mapping[str, Sequence[Any]] = (),
    strict: bool = False,
    train: Any = None,
    fs: float | Mapping[str, float] | None = None,
    leads: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    units: str | Mapping[str, str] | None = None,
    labels: Any = None,
    signal_columns: Any = None,
    label_columns: Any = None,
    id_column: Any = None,
    folds: Any = None,
    normalize: str | None = None,
    metrics: str | Iterable[str] | None = None,
    limits: Mapping[str, Any] | None = None,
    backbone: str | None = None,
    weights: str | PathLike[str] | None = None,
    device: str | None = None,
    batch_size: int | None = None,
    seed: int = 42,
    waveforms: bool = False,
    plant: str | None = None,
    audit: bool = False,
    custom_metrics: Any = (),
    custom_encoders: Any = (),
) -> RunResult:
    """Run the gates that pytest runs, with the same numbers, and return the result.

    Args:
        real, train: Each an `EcgSet`, a path, or an array or tensor of
            (recordings, leads, samples). `train` defaults to `real`.
        synth: One such set, or a mapping from generator name to set. With None, an update
            records floors only.
        thresholds: The directory of baseline.yaml and limits.yaml. With None no file is read.
        update, force: Accept the synthetic sets; also if they fail the current baseline.
        replicate: With an update, a list of sets from other training seeds, which the limits
            then cover; with several generators, a mapping from name to such a list.
        strict: Make a warning fail.
        fs, leads, units, labels: The rate in Hz, the lead names, the unit (default mV) and the
            labels of sets that do not state their own. A mapping with the keys "real", "synth",
            "train" or a generator's name gives each set its own value.
        signal_columns, label_columns, id_column, folds: As in `load_ecg`, or a mapping by set.
        metrics: The gate keys to run. The default is every gate that applies.
        limits: Entries in the form of limits.yaml, which override that file's.
        waveforms: Keep waveforms, real patients' too, for `RunResult.write_html`.
        custom_metrics, custom_encoders: What the `pytest_ecgen_metrics` and
            `pytest_ecgen_encoders` hooks would return.
        normalize, backbone, weights, device, batch_size, seed, plant, audit: As the options.

    Raises:
        EcgenError: If an argument, a set or a threshold file cannot be used. A failed gate does
            not raise: read `RunResult.passed`.
    """
    if isinstance(metrics, Mapping):
        raise EcgenError("metrics takes gate keys; give parameters as in 'mmd[n_subsample=500]'")
    if not isinstance(synth, Mapping):
        synth = {} if synth is None else {DEFAULT_GENERATOR: synth}
    synth = {str(name): source for name, source in synth.items()}
    replicates = replicate if isinstance(replicate, Mapping) else {"": replicate}
    if not all(isinstance(sources, list | tuple) for sources in replicates.values()):
        raise EcgenError("replicate takes a list of sets, or a mapping from name to such a list")
    keys = metrics if metrics is None or isinstance(metrics, str) else ",".join(metrics)
    settings = Settings(
        real=real,
        synth=synth,
        replicate=[(name, x) for name, sources in replicates.items() for x in sources],
        train=train,
        metadata=group_by_set(synth, fs=fs, leads=leads, units=units, labels=labels)
        | group_by_set(signal_columns=signal_columns, label_columns=label_columns)
        | group_by_set(id_column=id_column, folds=folds),
        normalize=normalize,
        metrics=() if keys is None else split_gate_keys(keys),
        backbone=backbone,
        weights=None if weights is None else Path(weights).expanduser().absolute(),
        device=device,
        batch_size=batch_size,
        thresholds=None if thresholds is None else Path(thresholds).expanduser().absolute(),
        limits=limits or {},
        update=update,
        force=force,
        strict=strict,
        seed=seed,
        waveforms=waveforms,
        plant=plant,
        audit=audit,
    )
    if settings.thresholds:
        require_thresholds_directory(settings.thresholds, update)
    with register_extensions([custom_metrics], [custom_encoders]):
        runner = execute_run(settings, with_figures=True)
    return RunResult.from_runner(runner)
