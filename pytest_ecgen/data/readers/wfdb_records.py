"""WFDB records: a .hea header with .dat or .mat signals."""

import re
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pytest_ecgen.arrays import Array
from pytest_ecgen.data.file_errors import wrap_file_errors
from pytest_ecgen.data.limits import MAX_HEADER_BYTES, require_max_size
from pytest_ecgen.data.readers.channels import Channels
from pytest_ecgen.data.readers.file_info import FileInfo, ReadOptions
from pytest_ecgen.data.units import find_unit
from pytest_ecgen.errors import EcgenError

_FORMAT_BITS = {"310": 32 / 3, "311": 32 / 3}
_FORMAT_BITS |= {"8": 8, "80": 8, "212": 12, "16": 16, "61": 16, "160": 16, "24": 24, "32": 32}
_RECORD_PLACEHOLDER = "\0"
# Fields that vary between the records of an archive without changing their layout:
# comments, the start time, and each signal's gain, baseline, first value and checksum.
_COMMENTS = re.compile(r"\n#.*")
_START_TIME = re.compile(r" [-\w/]* ?\d\d:\d\d:[\d.]+( [\d/]+)?$")
_CALIBRATION = re.compile(r" \d+(?:\.\d+)?(?:\(-?\d+\))?(/\S+ \d+ -?\d+) -?\d+ -?\d+ ")
_MAX_CACHED_LAYOUTS = 1000


@dataclass(frozen=True)
class _RecordLayout:
    frame_rate: float
    frame_count: int | None
    signals: Sequence[Any]
    """The `wfdb.SignalHeader` of each channel."""
    file_layouts: dict[str, tuple[int, float]]
    """Each signal file's byte offset and bits per frame, which is 0 if it is compressed."""
    segments: Sequence[tuple[str, int]] = ()
    """The name and frame count of each segment."""


_layout_cache: dict[str, _RecordLayout] = {}
_warning_filter_lock = threading.Lock()


def list_segments(path: Path) -> list[Path]:
    """Return the headers that a multi-segment header includes."""
    with path.open("rb") as file:
        text = _COMMENTS.sub("", "\n" + file.read(MAX_HEADER_BYTES).decode("latin-1"))
    if not re.match(r"\s*\S+/\d", text):
        return []
    return [path.with_name(f"{x}.hea") for x in re.findall(r"^ *([^\s/]+) +\d+\s*$", text, re.M)]


def open_wfdb(path: Path, options: ReadOptions) -> FileInfo:
    path = (path if path.suffix == ".hea" else path.with_suffix(".hea")).absolute()
    layout, has_comments = _get_layout(path)
    frame_count = _count_frames(path, layout)
    names, units = ([getattr(x, key) or "" for x in layout.signals] for key in ("name", "units"))
    channels = Channels.select(names, units, options.signal_columns)
    unit_by_name = {names[index]: find_unit(units[index]) for index in channels.indices}
    for segment_path in (
        path.with_name(f"{name}.hea") for name, _ in layout.segments if name != "~"
    ):
        with wrap_file_errors(segment_path):
            segment, _ = _get_layout(segment_path)
            _count_frames(segment_path, segment)
            for signal in (x for x in segment.signals if x.name in unit_by_name):
                if (
                    find_unit(signal.units or "") != unit_by_name[signal.name]
                ):  # wfdb would mix them
                    raise EcgenError(f"lead {signal.name} is in another unit than in {path.name}")
    decode = partial(_decode_signals, path, channels, None if layout.frame_count else frame_count)
    sizes = [signal.samples_per_frame for signal in layout.signals]
    info = channels.make_file_info(frame_count, layout.frame_rate, sizes, decode)
    return replace(info, left_out=info.left_out + ("header comments",) * has_comments)


def _count_frames(path: Path, layout: _RecordLayout) -> int:
    """Return the stated length, or else that of the signal files. Raise if one is incomplete."""
    counts = [sum(count for _, count in layout.segments)] if layout.segments else []
    for pattern, (offset, frame_bits) in layout.file_layouts.items():
        signal_path = path.with_name(pattern.replace(_RECORD_PLACEHOLDER, path.stem))
        try:
            size = signal_path.stat().st_size
        except FileNotFoundError:
            raise EcgenError(f"its signal file {signal_path.name} is missing") from None
        if size < (expected_size := offset + int(frame_bits * (layout.frame_count or 0)) // 8):
            raise EcgenError(
                f"{signal_path.name} is truncated: {size:,} bytes "
                f"where the header needs {expected_size:,}"
            )
        counts += [int(8 * (size - offset) / frame_bits + 1e-6)] if frame_bits else []
    if not (layout.frame_count or counts):
        raise EcgenError("states no number of samples, which a compressed signal file needs")
    return layout.frame_count or min(counts)


def _get_layout(path: Path) -> tuple[_RecordLayout, bool]:
    """Return the layout, which is parsed once for all records, and whether there are comments."""
    require_max_size(path.stat().st_size, MAX_HEADER_BYTES, "bytes of header")
    text, comment_count = _COMMENTS.subn("", "\n" + path.read_text(encoding="latin-1"))
    record_line, _, signal_lines = text[1:].partition("\n")
    # A corrupt header has its own cache key.
    text = f"\n{_START_TIME.sub('', record_line)}\n" + "".join(_CALIBRATION.split(signal_lines))
    if "/" not in record_line.partition(" ")[0]:  # segments are named in full
        text = text.replace(f"\n{path.stem}", f"\n{_RECORD_PLACEHOLDER}")
        layout = _layout_cache.get(text) or _parse_header(path)
        if len(_layout_cache) < _MAX_CACHED_LAYOUTS:
            _layout_cache[text] = layout
    else:
        layout = _parse_header(path)
    return layout, comment_count > 0


def _parse_header(path: Path) -> _RecordLayout:
    import wfdb

    with _prepare_path(path) as wfdb_path:
        header = wfdb.read_header(wfdb_path)
        if isinstance(header, wfdb.MultiSegmentHeader):
            signals = wfdb.read_multi_segment_headers(wfdb_path).signal_header.signals
            segments = [(x.name, x.n_frames) for x in header.segments if x.n_frames]
            return _RecordLayout(header.fs, header.n_frames, signals, {}, segments)
    signals = header.signals
    if not signals or len(signals) != header.n_signals:
        raise EcgenError(f"declares {header.n_signals} signals and describes {len(signals)}")
    file_layouts: dict[str, tuple[int, float]] = {}
    for signal in signals:
        name = re.sub(f"^{re.escape(path.stem)}", _RECORD_PLACEHOLDER, signal.file_name)
        offset, bits = file_layouts.get(name, (signal.byte_offset or 0, 0))
        file_layouts[name] = (
            offset,
            bits + _FORMAT_BITS.get(signal.format, 0) * signal.samples_per_frame,
        )
    return _RecordLayout(header.fs, header.n_frames, signals, file_layouts)


@contextmanager
def _prepare_path(path: Path, frame_count: int | None = None) -> Iterator[Path]:
    """Yield a path at which wfdb can read the record, with `frame_count` as its length."""
    with ExitStack() as stack:
        stack.enter_context(_warning_filter_lock)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "The base (time|date)")  # Challenge headers swap them
        # wfdb opens files through fsspec, which takes "::" for a chain of URLs and "[" for a glob.
        if frame_count is None and not re.search(r"::|[*?\[]", str(path)):
            yield path
            return
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ecgen-")))
        text = _COMMENTS.sub("", "\n" + path.read_text(encoding="latin-1")).strip()
        record_line, *lines = text.splitlines()
        fields = record_line.split()
        if frame_count is not None:
            fields = [*[*fields, "250"][:3], str(frame_count)]  # WFDB's default rate
        header_path = directory / "ecgen-record.hea"
        header_path.write_text("\n".join([" ".join(fields), *lines, ""]), "latin-1")
        _link_dependencies(path, directory)
        yield header_path


def _link_dependencies(path: Path, directory: Path) -> None:
    """Link the signal files and segments of the header at `path` into `directory`."""
    segments = [x for x in list_segments(path) if x.is_file()]
    texts = (header.read_text(encoding="latin-1") for header in (path, *segments))
    names = {name for text in texts for name in re.findall(r"^ *(\w[^\s/]*)", text, re.MULTILINE)}
    for source in {*segments, *filter(Path.is_file, map(path.with_name, names))}:
        (directory / source.name).symlink_to(source)


def _decode_signals(path: Path, channels: Channels, frame_count: int | None) -> list[Array]:
    import wfdb

    with _prepare_path(path, frame_count) as wfdb_path:
        record = wfdb.read_record(wfdb_path, layout="expanded", channels=channels.indices)
    return list(record.signals.values)
