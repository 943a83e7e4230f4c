"""The header's note on the parts of a file that are not used."""

from collections.abc import Sequence

from pytest_ecgen.errors import format_list

_MAX_LISTED_PARTS = 50


def format_left_out(parts: Sequence[str], title: str = "left out") -> tuple[str, ...]:
    return (f"{title}: {format_list(parts, _MAX_LISTED_PARTS)}",) if parts else ()
