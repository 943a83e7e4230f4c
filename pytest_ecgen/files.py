"""Replacing a file so that no reader and no failure sees it half written."""

import os
from pathlib import Path
from uuid import uuid4


def write_atomically(path: Path, content: bytes, *, sync: bool = False) -> None:
    """Replace `path` with `content`, or raise OSError and leave the directory unchanged.

    With `sync`, the content reaches the disk before the file is replaced.
    """
    temporary_path = path.with_name(f"{path.name}.{uuid4().hex}.partial")
    try:
        with temporary_path.open("wb") as file:
            file.write(content)
            if sync:
                file.flush()
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
