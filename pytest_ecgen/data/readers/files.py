"""File discovery and reader dispatch."""

import glob
import os
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import batched, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pytest_ecgen.data.decode_cache import Spool
from pytest_ecgen.data.file_errors import FileError, wrap_file_errors
from pytest_ecgen.data.limits import MAX_FILES, require_max_size
from pytest_ecgen.data.ptbxl import RECORD_DIRECTORIES
from pytest_ecgen.data.readers.arrow_files import open_arrow
from pytest_ecgen.data.readers.concatenation import concatenate_files
from pytest_ecgen.data.readers.edf import open_edf
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions, make_full_fetch
from pytest_ecgen.data.readers.hdf5 import open_hdf5
from pytest_ecgen.data.readers.matlab import open_mat
from pytest_ecgen.data.readers.numpy_files import find_paired_labels, open_npy, open_npz
from pytest_ecgen.data.readers.sidecar import SIDECAR_NAME, is_sample_file, open_samples
from pytest_ecgen.data.readers.text import open_text
from pytest_ecgen.data.readers.torch_files import open_pt, open_safetensors
from pytest_ecgen.data.readers.wfdb_records import list_segments, open_wfdb
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.parallel import get_thread_count, map_in_threads, track_progress

READERS: dict[str, Callable[[Path, ReadOptions], FileInfo]] = {
    ".npy": open_npy,
    ".npz": open_npz,
    ".hea": open_wfdb,
    **dict.fromkeys((".csv", ".tsv", ".txt", ".asc"), open_text),
    **dict.fromkeys((".h5", ".hdf5"), open_hdf5),
    ".mat": open_mat,
    ".edf": open_edf,
    **dict.fromkeys((".pt", ".pth"), open_pt),
    ".safetensors": open_safetensors,
    **dict.fromkeys((".parquet", ".arrow", ".feather"), open_arrow),
}
_KEYED_READERS = (open_npz, open_hdf5, open_mat, open_pt, open_safetensors, open_arrow)
_WFDB_SIGNAL_SUFFIXES = (".dat", ".mat")
_NON_SIGNAL_NAME = re.compile(
    r"(readme|licen[cs]e|changelog|sha\d+sums|metadata).*|(.*[-_])?labels?\.\w+"
    r"|reference(-v\d)?\.csv|cache-[\da-f]{16}.*\.arrow",
    re.IGNORECASE,
)


class FileList(NamedTuple):
    paths: list[Path]
    """The signal files, in natural order."""
    is_single_file: bool = False
    skipped_paths: Collection[Path] = ()
    """Files in a signal format whose names state that they hold something else."""


def split_key(pattern: str) -> tuple[str, str | None]:
    """Split "file.npz:key" into path and key. An existing path has no key."""
    path, colon, key = pattern.rpartition(":")
    has_key = colon and READERS.get(Path(path).suffix.lower()) in _KEYED_READERS
    return (path, key) if has_key and not os.path.lexists(pattern) else (pattern, None)


def find_files(pattern: str, excluded_paths: Collection[Path] = ()) -> FileList:
    """Return the files that a path or a glob names."""
    path = Path(pattern).expanduser()
    if path.name == SIDECAR_NAME and path.is_file():
        files = [str(file) for file in path.parent.iterdir() if is_sample_file(file)]
        return _filter_signal_files(files)
    if path.is_file():
        return FileList([_resolve_file(path)], True)
    if path.is_dir():
        roots = [str(path)]
    elif path.exists():
        raise EcgenError("is neither a file nor a directory")
    elif Path(f"{path}.hea").is_file():
        return FileList([Path(f"{path}.hea")], True)
    elif not (roots := glob.glob(str(path), recursive=True)):  # noqa: PTH207
        raise EcgenError(
            "matches no file" if glob.has_magic(pattern) else "no such file or directory"
        )
    visited: set[str] = set()
    paths = list(
        islice((file for root in roots for file in _walk_files(root, visited)), MAX_FILES + 1)
    )
    require_max_size(len(paths), MAX_FILES, "files")
    return _filter_signal_files(list(dict.fromkeys(paths)), excluded_paths)


def _resolve_file(path: Path) -> Path:
    if path.suffix in _WFDB_SIGNAL_SUFFIXES and path.with_suffix(".hea").is_file():
        return path.with_suffix(".hea")
    if path.suffix == ".dat":
        raise EcgenError(f"its WFDB header {path.stem}.hea is missing")
    if path.suffix.lower() not in READERS:
        raise EcgenError(
            f"is of no known format for signals; use {format_list(READERS, len(READERS))}"
        )
    return path


def _walk_files(root: str, visited: set[str]) -> Iterator[str]:
    """Yield the non-hidden files under `root`. Follow links, and visit each directory once."""
    if not Path(root).is_dir():
        yield root
    elif (real_path := os.path.realpath(root)) not in visited:
        visited.add(real_path)
        with os.scandir(root) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        for entry in entries:
            if not entry.name.startswith((".", "~$", "__MACOSX")):
                yield from _walk_files(entry.path, visited) if entry.is_dir() else [entry.path]


def _filter_signal_files(paths: list[str], excluded_paths: Collection[Path] = ()) -> FileList:
    # Strings, since making a Path for each of 40,000 files takes longer than reading their headers.
    by_suffix: dict[str, list[str]] = {}
    for file in paths:
        by_suffix.setdefault(file[file.rfind(".") :].lower(), []).append(file)
    headers = set(by_suffix.get(".hea", ()))
    for file in (file for suffix in _WFDB_SIGNAL_SUFFIXES for file in by_suffix.get(suffix, ())):
        header = f"{file[:-4]}.hea"
        if header not in headers and Path(header).is_file():
            headers.add(header)
    files = list(map(Path, _sort_naturally(headers)))
    if headers:
        _require_headers(by_suffix, headers)
        other_files = map(
            Path, _sort_naturally([*by_suffix.get(".npy", ()), *by_suffix.get(".csv", ())])
        )
        segments = {segment for file in files for segment in list_segments(file)}
        files = [file for file in files if file not in segments]
        return FileList(files + [file for file in other_files if _has_sidecar(file)])
    names = (file for suffix in READERS for file in by_suffix.get(suffix, ()))
    excluded_names = {file.name for file in excluded_paths}
    files = [
        file
        for file in map(Path, _sort_naturally(list(names)))
        if not (file.name in excluded_names and file.resolve() in excluded_paths)
    ]
    skipped = {file for file in files if _NON_SIGNAL_NAME.fullmatch(file.name)}
    files = [file for file in files if file not in skipped]
    skipped.difference_update(map(find_paired_labels, files))
    if sidecar_directories := {file.parent for file in files if _has_sidecar(file)}:
        files = [
            file for file in files if is_sample_file(file) or file.parent not in sidecar_directories
        ]
    if not files:
        raise EcgenError(f"holds no signal files ({format_list(READERS, len(READERS))})")
    file_by_reader = {
        READERS[file.suffix.lower()]: file
        for file in files
        if file.parent not in sidecar_directories
    }
    if len(file_by_reader) > 1:
        examples = [file.name for file in file_by_reader.values()]
        raise EcgenError(
            f"mixes formats ({format_list(examples)}); select one with a glob, "
            f"such as '**/*{Path(examples[0]).suffix}'"
        )
    return FileList(files, False, sorted(skipped))


def _sort_naturally(files: Collection[str]) -> list[str]:
    from natsort import natsort_keygen, ns

    # Without their suffixes, so that "a.csv" comes before "a_2.csv"; the full path breaks ties.
    key = natsort_keygen(alg=ns.IGNORECASE)
    return sorted(files, key=lambda file: (key(file[: file.rfind(".")]), file))


def _require_headers(by_suffix: dict[str, list[str]], headers: set[str]) -> None:
    """Raise for a signal file without a header, which would otherwise be skipped silently."""
    directories = {header.rpartition(os.sep)[0] for header in headers}
    if RECORD_DIRECTORIES.issubset(part for path in directories for part in Path(path).parts):
        raise EcgenError("holds each recording at two rates; pass records500 or records100")
    suffixes = [
        suffix
        for suffix in _WFDB_SIGNAL_SUFFIXES
        if any(f"{file[:-4]}.hea" in headers for file in by_suffix.get(suffix, ()))
    ]
    for file in (file for suffix in suffixes for file in by_suffix[suffix]):
        if f"{file[:-4]}.hea" in headers:
            continue
        name = Path(file).name.encode()
        if not any(name in header.read_bytes() for header in Path(file).parent.glob("*.hea")):
            raise FileError(f"{file}: its WFDB header is missing")


def _has_sidecar(file: Path) -> bool:
    return is_sample_file(file) and file.with_name(SIDECAR_NAME).is_file()


def open_files(files: list[Path], options: ReadOptions) -> FileInfo:
    """Open `files` as one set, applying the sidecar of each directory that has one."""
    if options.is_single_file and _has_sidecar(files[0]) and files[0].suffix != ".npy":
        return _open_without_sidecar(files, options)  # one recording of the sidecar's many
    groups: dict[Path | None, list[Path]] = {}
    for directory, group in groupby(
        files, lambda file: file.parent if _has_sidecar(file) else None
    ):
        groups.setdefault(directory, []).extend(group)
    infos = [
        open_samples(group, options, _open_without_sidecar)
        if directory
        else _open_without_sidecar(group, options)
        for directory, group in groups.items()
    ]
    return (
        infos[0]
        if len(infos) == 1
        else concatenate_files([group[0] for group in groups.values()], infos)
    )


def _open_without_sidecar(files: list[Path], options: ReadOptions) -> FileInfo:
    spool = Spool()

    def open_file(file: Path) -> FileInfo:
        with wrap_file_errors(file):
            if file.stat().st_size == 0:  # also a pipe, which would block
                raise EcgenError("is empty")
            info = READERS[file.suffix.lower()](file, options)
        if not is_text:
            return info
        # Text is parsed as it is opened, and a directory of it need not fit in memory.
        values = np.concatenate([values for _, values in info.fetch(np.arange(info.shape[0]))])
        return replace(info, fetch=make_full_fetch(spool.store(values)))

    is_text = len(files) > 1 and READERS[files[0].suffix.lower()] is open_text
    batches = batched(files, 16 * get_thread_count(), strict=False)
    infos = (x for batch in batches for x in (map_in_threads if is_text else map)(open_file, batch))
    return concatenate_files(files, list(track_progress("opening files", infos, len(files))))
