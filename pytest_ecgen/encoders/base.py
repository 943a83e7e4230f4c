"""The base class of backbones, and the per-process cache of their instances."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.data.ecg_set import to_ecg_set
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import CannotMeasureError, EcgenError, format_list
from pytest_ecgen.extras import require_extra
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.features.store import FINITE, FeatureStore
from pytest_ecgen.options import spell_option

_Settings = tuple[str, int, Path | None]


class Encoder(ABC):
    """Maps recordings to embeddings. A subclass implements `embed`.

    Args:
        device: A torch device, such as "cpu" or "cuda:0".
        batch_size: The maximum number of recordings per call of `embed`.
        weights: An existing file or directory, stored as an absolute `Path`, or None.
    """

    identity: str = ""
    """A version that changes whenever the embeddings do. If empty, they are not cached on disk."""

    _factory_args: tuple[Callable[..., Encoder], *_Settings] | None = None

    def __init__(
        self, device: str = "cpu", batch_size: int = 32, weights: str | Path | None = None
    ) -> None:
        self.device, self.batch_size, self.weights = _validate_settings(device, batch_size, weights)

    @abstractmethod
    def embed(self, batch: Array, fs: float, leads: tuple[str, ...]) -> Any:
        """Return an (n, d) array or tensor for a finite float32 `batch`, (n, leads, samples).

        `fs` is the sampling rate in Hz, and `leads` names the second axis.
        """

    def refuses(self, leads: Sequence[str], fs: float, samples: int) -> str | None:
        """Return why input with these `leads`, `fs` (Hz) and `samples` is unsupported, or None."""
        return None

    def encode(
        self, data: Any, fs: float | None = None, lead_names: Sequence[str] | None = None
    ) -> Array:
        """Return the float32 embeddings, (recordings, d).

        Args:
            data: An `EcgSet`, or an array or tensor of shape (recordings, leads, samples).
            fs: The sampling rate of an array or tensor in Hz. The default is 500.
            lead_names: The lead names of an array or tensor.
        """
        ecgs = to_ecg_set(data, fs, lead_names)
        if not len(ecgs):
            raise EcgenError("data has no recordings to encode")
        # Checked first, since naming the feature may download the weights.
        if reason := self.refuses(ecgs.lead_names, ecgs.fs, ecgs.shape[2]):
            raise CannotMeasureError(reason)
        table = FeatureStore(ecgs).get_table()
        if len(invalid_rows := table.rows[~table.get_feature(FINITE)["finite"]]):
            raise EcgenError(
                f"recordings {format_list(invalid_rows)} contain NaN, infinite or "
                "out-of-range samples; remove or repair them"
            )
        return table.get_feature(self.feature)["embedding"]

    @property
    def feature(self) -> Feature:
        """The embedding as a per-recording feature, in the column "embedding"."""
        class_name = f"{type(self).__module__}.{type(self).__qualname__}"
        # Without an identity, two instances cannot be assumed to give the same values.
        params = (class_name, self.identity or id(self), self.device, self._provenance)
        return Feature(
            "embedding", self._embed_block, params, manages_threads=True, cached=bool(self.identity)
        )

    @cached_property
    def _provenance(self) -> tuple[object, ...]:
        """Cache key parts that track the weights and source file, in case `identity` does not."""
        source = getattr(sys.modules.get(type(self).__module__), "__file__", None)
        return _get_file_stamps(self.weights) + _get_file_stamps(Path(source) if source else None)

    def _embed_block(self, block: Block) -> Columns:
        if reason := self.refuses(block.leads, block.fs, block.signals.shape[-1]):
            raise CannotMeasureError(reason)
        batches = []
        for start in range(0, len(block.signals), self.batch_size):
            # Copy, because `embed` may mutate a block that other features read later.
            batch = block.signals[start : start + self.batch_size].copy()
            result = self.embed(batch, block.fs, block.leads)
            batches.append(self._validate_embeddings(result, len(batch)))
        return {"embedding": np.concatenate(batches)}

    def _validate_embeddings(self, result: Any, row_count: int) -> Array:
        embeddings = to_array(result).astype(np.float32)
        method = f"{type(self).__name__}.embed"
        if embeddings.ndim != 2 or len(embeddings) != row_count or not embeddings.size:
            raise EcgenError(f"{method} must return shape ({row_count}, d), got {embeddings.shape}")
        if not np.isfinite(embeddings).all():
            raise CannotMeasureError(f"{method} returned NaN or infinite values")
        return embeddings

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the settings, so that a worker loads the network once for all tasks."""
        default_args = (type(self), self.device, self.batch_size, self.weights)
        return get_shared_encoder, self._factory_args or default_args


def get_shared_encoder(
    factory: Callable[..., Encoder], device: str, batch_size: int, weights: str | Path | None
) -> Encoder:
    """Return this process's instance for these settings and the current weights."""
    settings = _validate_settings(device, batch_size, weights)
    return _build_encoder(factory, settings, _get_file_stamps(settings[-1]))


@lru_cache(maxsize=4)  # a loaded network can hold 400 MB
def _build_encoder(factory: Callable[..., Encoder], settings: _Settings, stamps: object) -> Encoder:
    device, batch_size, weights = settings
    encoder = factory(device=device, batch_size=batch_size, weights=weights)
    encoder._factory_args = (factory, *settings)
    return encoder


def _get_file_stamps(location: Path | None) -> tuple[object, ...]:
    """Return stamps that change on any write under `location`; ctime cannot be reset."""
    paths = [location, *sorted(location.glob("*"))] if location else []
    stats = [path.stat() for path in paths if path.is_file()]
    return tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)


def _validate_settings(device: str, batch_size: int, weights: str | Path | None) -> _Settings:
    if not isinstance(batch_size, Integral) or batch_size < 1:
        option = spell_option("batch_size").removesuffix("=")
        raise EcgenError(f"{option} must be an integer >= 1, got {batch_size!r}")
    path = None if weights is None else Path(weights).expanduser().absolute()
    if path and not path.exists():
        raise EcgenError(
            f"no weights at {path}; pass a file or its directory as {spell_option('weights', ...)}"
        )
    return _validate_device(str(device)), int(batch_size), path


def _validate_device(device: str) -> str:
    if device != "cpu":
        require_extra("torch", f"device {device!r}")
        import torch

        try:
            torch.zeros(1, device=device).cpu()
        except Exception as error:  # each torch backend raises a different type
            cause = str(error).partition("\n")[0].partition(". ")[0]
            raise EcgenError(
                f"device {device!r} is not available ({cause}); use {spell_option('device', 'cpu')}"
            ) from error
    return device
