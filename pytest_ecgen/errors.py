"""The errors that users see as one short message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class EcgenError(ValueError):
    """Input, options or threshold files that cannot be used. The message names the cause."""


class CannotMeasureError(EcgenError):
    """A metric has no value for these sets. It scores NaN, with this message as the reason."""


class UnsupportedError(CannotMeasureError):
    """The real set cannot support a metric, whatever the generator does."""


def make_unknown_name_error(kind: str, name: object, valid_names: Iterable[str]) -> EcgenError:
    """Return the error for a misspelled `name`, with the nearest of `valid_names`."""
    by_casefold = {choice.casefold(): choice for choice in valid_names}
    nearest = get_close_matches(str(name).casefold(), by_casefold, n=1, cutoff=0.5)
    if nearest:
        return EcgenError(f"unknown {kind} {name!r}; did you mean {by_casefold[nearest[0]]!r}?")
    choices = ", ".join(by_casefold.values())
    hint = f"choose from {choices}" if choices else "there are none"
    return EcgenError(f"unknown {kind} {name!r}; {hint}")


def format_list(items: Iterable[object], max_count: int = 8) -> str:
    """Return the first `max_count` items, and the count of the remaining ones."""
    names = [str(item) for item in items]
    remainder = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + remainder
