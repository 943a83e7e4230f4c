"""The one option table of pytest, the command and `run_gates`, and each one's spelling of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

type Interface = Literal["pytest", "command", "run_gates", "python"]

_ARGPARSE_KEYWORDS: dict[str, dict[str, Any]] = {
    "string": {},
    "linelist": {"action": "append"},
    "int": {"type": int},
    "bool": {"action": "store_true"},
}
_interface: ContextVar[Interface] = ContextVar("interface", default="python")


class Option(NamedTuple):
    name: str
    kind: Literal["string", "linelist", "int", "bool"]
    metavar: str
    help: str
    has_ini_key: bool = True

    def get_flag(self, prefix: str = "ecgen-") -> str:
        return f"--{prefix}{self.name.replace('_', '-')}"

    def get_argparse_keywords(self) -> dict[str, Any]:
        metavar = {"metavar": self.metavar} if self.metavar else {}
        return {"default": None, "help": self.help, **_ARGPARSE_KEYWORDS[self.kind], **metavar}


OPTIONS = (
    Option("real", "string", "PATH", "the real recordings: a file, a directory or a glob"),
    Option("synth", "linelist", "[NAME=]PATH", "a synthetic set; repeat it with names to compare"),
    Option("train", "string", "PATH", "the training set, for the copy check (default: real)"),
    Option("fs", "linelist", "[SET=]HZ", "the sampling rate; SET is real, synth, train or a name"),
    Option("leads", "linelist", "[SET=]I,II,...", "the lead names, in the file's order"),
    Option("units", "linelist", "[SET=]UNIT", "V, mV, uV, or NU for normalized"),
    Option(
        "labels", "linelist", "[SET=]PATH", "a CSV, .xlsx or .npy with a row for each recording"
    ),
    Option("signal_columns", "linelist", "[SET=]A,B", "the columns or channels that hold samples"),
    Option("label_columns", "linelist", "[SET=]A,B", "the signal files' columns that hold labels"),
    Option("id_column", "linelist", "[SET=]NAME", "the column that identifies recordings, or none"),
    Option("folds", "linelist", "[SET=]A,B", "keep the recordings in these folds or splits"),
    Option("normalize", "string", "MODE", "zscore_recording, minmax_recording, zscore or minmax"),
    Option("metrics", "linelist", "A,B", "the suite's gates (default: all that apply)"),
    Option("no_suite", "bool", "", "do not add the built-in suite"),
    Option("backbone", "string", "NAME", "the encoder behind fed (default: builtin)"),
    Option("weights", "string", "PATH", "the backbone's weights, instead of a download"),
    Option("device", "string", "DEVICE", "the torch device of the backbone (default: cpu)"),
    Option("batch_size", "int", "N", "recordings per call of the backbone (default: 32)"),
    Option("thresholds", "string", "DIR", "the threshold files' directory (default: thresholds)"),
    Option("update", "bool", "", "record the floors and accept the synthetic set", False),
    Option("force", "bool", "", "update although the current baseline fails or is stale", False),
    Option("replicate", "linelist", "[NAME=]PATH", "with an update: another seed's samples", False),
    Option("strict", "bool", "", "make a warning fail the run"),
    Option("seed", "int", "N", "the seed of every random draw (default: 42)"),
    Option("json", "string", "PATH", "write the result as JSON"),
    Option("markdown", "string", "PATH", "write the result as Markdown"),
    Option("html", "string", "PATH", "write a report with figures"),
    Option("recordings", "string", "PATH", "write a CSV with a row per synthetic recording"),
    Option("table", "string", "PATH", "write scores with confidence intervals as .csv or .tex"),
    Option("figures", "string", "DIR", "write the report's figures as SVG files"),
    Option("waveforms", "bool", "", "put waveforms, real patients' too, in the figures"),
    Option("no_waveforms", "bool", "", "leave waveforms out of the figures (the default)"),
    Option("demo", "bool", "", "run on simulated sets"),
    Option("plant", "string", "DEFECT", "plant a known defect in the synthetic set"),
    Option("audit", "bool", "", "plant each defect in turn, and show which gates catch it"),
)


@contextmanager
def use_interface(interface: Interface) -> Iterator[None]:
    """Make messages spell options as callers of `interface` type them. Also a decorator."""
    token = _interface.set(interface)
    try:
        yield
    finally:
        _interface.reset(token)


def spell_option(name: str, value: object = None, set_name: str = "") -> str:
    """Return an option as the current caller would type it, for use in a message.

    `spell_option("fs", 100, "real")` is `--ecgen-fs real=100` under pytest, `--fs real=100` in the
    command and `fs={'real': 100}` in Python. Pass True as the `value` of a flag, and `...` for a
    value that the user must fill in.
    """
    interface = _interface.get()
    if interface in ("pytest", "command"):
        flag = f"--{'ecgen-' * (interface == 'pytest')}{name.replace('_', '-')}"
        if value is None or value is True:
            return flag
        text = ",".join(value) if isinstance(value, list) else "..." if value is ... else value
        return f"{flag} {set_name}={text}" if set_name else f"{flag} {text}"
    keyword = "lead_names" if (name, interface) == ("leads", "python") else name
    literal = "" if value is None else "..." if value is ... else repr(value)
    return f"{keyword}={{{set_name!r}: {literal}}}" if set_name else f"{keyword}={literal}"
