"""Conversion of read failures to errors that name the file."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from pytest_ecgen.errors import EcgenError


class FileError(EcgenError):
    """An error whose message already names its file."""


@contextmanager
def wrap_file_errors(name: object) -> Iterator[None]:
    """Convert any exception to a one-line FileError prefixed with `name`."""
    try:
        yield
    except FileError:
        raise
    except EcgenError as error:
        raise FileError(f"{name}: {error}") from None
    except Exception as error:  # parsers raise arbitrary exception types on corrupt files
        if isinstance(error, OSError) and error.strerror and error.errno != errno.EINVAL:
            raise FileError(f"{name}: {error.strerror}") from error
        cause = (str(error).strip() or type(error).__name__).splitlines()[0][:160]
        raise FileError(f"{name}: is not readable ({cause})") from error
