"""What the checks found in each synthetic recording."""

from contextlib import suppress
from typing import Any

from pytest_ecgen.errors import EcgenError, UnsupportedError
from pytest_ecgen.gates.key import GateKey
from pytest_ecgen.gates.measurement import measure_gate
from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES
from pytest_ecgen.run.candidate import Candidate
from pytest_ecgen.run.runner import Runner


def record_recordings(runner: Runner) -> None:
    """Record a row for every synthetic recording, whichever gates were selected."""
    for name, (candidate, _) in runner.outputs.items():
        try:
            runner.record.get_candidate(name).recordings = _list_recordings(runner, candidate)
        except EcgenError as error:
            runner.record.problems.append(f"cannot score the recordings of {name}: {error}")


def _list_recordings(runner: Runner, candidate: Candidate) -> list[dict[str, Any]]:
    comparison, seed = candidate.comparison, runner.settings.seed
    rows = {row: dict[str, Any](row=row, findings=[]) for row in comparison.synth.rows.tolist()}
    keys = [*map(GateKey, ("validity", *PRIVACY_CHECK_NAMES))]
    for key in (*keys, GateKey("tails", params={"n_subsample": None})):
        spec = runner.suite.resolve_assertion(candidate.name, key)
        with suppress(UnsupportedError):  # its columns stay empty
            columns = measure_gate(spec, comparison, seed).result.recording_columns
            for name, values in columns.items():
                for row, value in values.items():
                    if name == "finding":
                        rows[row]["findings"].append(value)
                    else:
                        rows[row][name] = value
    return list(rows.values())
