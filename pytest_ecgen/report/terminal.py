"""Progress after the cursor, and output for terminals that are not UTF-8."""

import codecs
import io
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from pytest_ecgen.parallel import progress_callback

_REFRESH_SECONDS = 0.2
_SAVE, _RESTORE, _CLEAR, _NO_WRAP, _WRAP = "\0337", "\0338", "\033[K", "\033[?7l", "\033[?7h"
# One character each, so that tables stay aligned.
_ASCII = str.maketrans("─−–≤≥→±×µμ…", "---<>>~xuu.")


def _transliterate(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(_ASCII)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def enable_transliteration(stream: object) -> None:
    """Make `stream` write an ASCII substitute for each character that its encoding lacks."""
    if isinstance(stream, io.TextIOWrapper) and codecs.lookup(stream.encoding).name != "utf-8":
        codecs.register_error("ecgen_transliterate", _transliterate)
        stream.reconfigure(errors="ecgen_transliterate")


@contextmanager
def show_progress(
    stream: Any = None, suspend_capture: Callable[[], AbstractContextManager[Any]] = nullcontext
) -> Iterator[None]:
    """Show progress after the cursor, where pytest's own line of dots stays intact."""
    last_time, is_shown = time.monotonic(), False

    def write(text: str) -> None:
        with suspend_capture():
            print(
                _SAVE,
                _CLEAR,
                _NO_WRAP,
                text,
                _WRAP,
                _RESTORE,
                sep="",
                end="",
                file=stream,
                flush=True,
            )

    def show(label: str, finished_count: int, total: int) -> None:
        nonlocal last_time, is_shown
        if time.monotonic() - last_time >= _REFRESH_SECONDS:
            last_time, is_shown = time.monotonic(), True
            write(f" {label} {finished_count / total:.0%}")

    try:
        with progress_callback.set(None if os.environ.get("TERM") == "dumb" else show):
            yield
    finally:
        if is_shown:
            write("")
