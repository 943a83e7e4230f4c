"""A set of equal-length recordings and their metadata."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns, Index
from pytest_ecgen.data.decode_cache import DecodeCache
from pytest_ecgen.data.file_errors import wrap_file_errors
from pytest_ecgen.data.labels import to_labels
from pytest_ecgen.data.layout import infer_array_layout, require_real_dtype
from pytest_ecgen.data.leads import canonicalize_leads, get_default_leads, split_leads
from pytest_ecgen.data.limits import MAX_FS
from pytest_ecgen.data.sources import ArraySource, MappedSource, Source, SourceView
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.data.units import NANOVOLTS_PER_UNIT, canonicalize_unit, to_millivolts
from pytest_ecgen.errors import EcgenError, format_list

DEFAULT_FS = 500.0


def validate_fs(fs: Any) -> float:
    try:
        rate = float(fs)
    except TypeError, ValueError:
        rate = np.nan
    if not 1 <= rate <= MAX_FS:
        raise EcgenError(f"the sampling rate fs must be from 1 to {MAX_FS:,.0f} Hz, got {fs!r}")
    return rate


class EcgSet:
    """N recordings of L leads and T samples, with their metadata.

    Args:
        data: An array, a tensor or a list of either, shaped (N, L, T), (N, T, L), or (N, T) for
            one lead.
        fs: The sampling rate in Hz. Default: 500.
        lead_names: L names, in the order of `data`. Default: the standard order for 12 leads,
            I, II and V1 to V6 for 8, and otherwise ch1, ch2, ...
        units: "V", "mV", "uV", "nV" or "NU" (normalized). Voltages are converted to mV, so the
            attribute is "mV", "NU", or None if unstated.
        labels: N rows, as a path, an array, a mapping or a DataFrame.
        origin: The name of the set in messages.
    """

    assumed: frozenset[str]
    """The subset of "fs", "leads" and "units" that was not stated."""
    spellings: dict[str, str]
    """Each of `lead_names` as the caller or the file spelled it."""
    notes: tuple[str, ...]
    """One line for each conversion applied while reading."""

    def __init__(
        self,
        data: Any,
        fs: float | None = None,
        lead_names: Sequence[str] | None = None,
        units: str | None = None,
        labels: Any = None,
        *,
        origin: str = "array",
    ) -> None:
        metadata = {"fs": fs, "leads": lead_names, "units": units}
        self.assumed = frozenset(name for name, value in metadata.items() if value is None)
        self.origin = origin
        self.notes = ()
        with wrap_file_errors(origin):
            spellings = None if lead_names is None else split_leads(lead_names)
            self.source = data if isinstance(data, Source) else _make_array_source(data, spellings)
            self.fs = DEFAULT_FS if fs is None else validate_fs(fs)
            spellings = list(get_default_leads(self.shape[1])) if spellings is None else spellings
            if len(spellings) != self.shape[1]:
                raise EcgenError(
                    f"has {self.shape[1]} leads, but {len(spellings)} are named "
                    f"({format_list(spellings, 12)})"
                )
            self.lead_names = canonicalize_leads(spellings)
            self.spellings = dict(zip(self.lead_names, spellings, strict=True))
            self.units = None if units is None else canonicalize_unit(units)
            self.labels: Columns = to_labels(labels, len(self))
        if self.units in NANOVOLTS_PER_UNIT and self.units != "mV":
            self.source = SourceView(self.source, transform=partial(to_millivolts, unit=self.units))
            self.notes = (f"{self.units} converted to mV",)
            self.units = "mV"

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        metadata = {
            "leads": f"leads {format_list(self.lead_names, 12)}",
            "fs": f"{self.fs:g} Hz",
            "units": self.units or "mV",
        }
        parts = [" × ".join(map(str, self.shape))]
        parts += [text + " (assumed)" * (name in self.assumed) for name, text in metadata.items()]
        parts += [f"labels {format_list(self.labels)}"] if self.labels else []
        return f"<EcgSet {self.origin}: {'; '.join(parts)}>"

    @property
    def shape(self) -> tuple[int, int, int]:
        """The size (N, L, T) in recordings, leads and samples."""
        return self.source.shape

    @property
    def data(self) -> Array:
        """All samples as an (N, L, T) array in `units`. Use `read` to load only some."""
        if isinstance(self.source, ArraySource):
            return self.source.array
        if isinstance(self.source, MappedSource) and self.source.dtype == np.float32:
            return self.source.open_memmap()
        return self.read(np.arange(len(self)))

    @property
    def in_memory(self) -> bool:
        """Whether the set is backed by an array, so that pickling it copies the samples."""
        source: Any = self.source
        while isinstance(source, SourceView | DecodeCache):
            source = (
                source.source
                if isinstance(source, SourceView)
                else getattr(source.fetch, "source", None)
            )
        return isinstance(source, ArraySource)

    @property
    def is_mapped(self) -> bool:
        """Whether the samples are read from an uncompressed file, as any process can."""
        source = self.source
        while isinstance(source, SourceView):
            source = source.source
        return isinstance(source, MappedSource)

    def read(self, rows: Index, leads: Sequence[int] | None = None) -> Array:
        """Return a new float32 array of shape (len(rows), len(leads), T), in `units`.

        `rows` are recording indices, and `leads` are indices into `lead_names` (default: all).
        """
        return self.source.read(np.asarray(rows, dtype=np.intp), leads)

    def take(self, rows: Any) -> EcgSet:
        """Return a lazy subset with its labels. `rows` is indices, an (N,) mask or a slice."""
        indices = np.atleast_1d(np.arange(len(self))[rows])
        labels = {name: values[indices] for name, values in self.labels.items()}
        return self.replace(source=SourceView(self.source, rows=indices), labels=labels)

    def replace(self, **attributes: Any) -> EcgSet:
        """Return a shallow copy with `attributes` set, without validation."""
        result = copy(self)
        vars(result).update(attributes)
        return result


def _make_array_source(data: Any, lead_names: list[str] | None) -> Source:
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        raise EcgenError(f"expected recordings, got the path {str(data)!r}; use load_ecg")
    array = to_array(data)
    require_real_dtype(array.dtype)
    layout = infer_array_layout(array.shape, len(lead_names) if lead_names else None)
    return ArraySource(array if layout.axes == "nlt" else layout.to_standard_axes(array))


def to_ecg_set(
    data: Any, fs: float | None = None, lead_names: Sequence[str] | None = None
) -> EcgSet:
    """Wrap an array or tensor in an EcgSet. Return an EcgSet unchanged."""
    return data if isinstance(data, EcgSet) else EcgSet(data, fs, lead_names)
