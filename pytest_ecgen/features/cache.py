"""A disk cache of arrays, keyed by content, parameters and code version."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
import xxhash

from pytest_ecgen.arrays import Array, Columns
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.files import write_atomically

MAX_BYTES = 2**30
_CHECKSUM_BYTES = 16


def compute_digest(*arrays: Array) -> str:
    """Hash the arrays' exact values, dtypes and shapes."""
    digest = xxhash.xxh3_128()
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


@cache
def _get_code_version() -> str:
    """Hash the package's source, so that any edit invalidates the cache."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return xxhash.xxh3_128_hexdigest(b"".join(path.read_bytes() for path in sources))


@dataclass(frozen=True)
class ArrayCache:
    """A directory of checksummed safetensors entries, safe to share between processes."""

    directory: Path
    max_bytes: int = MAX_BYTES

    def _get_path(self, key: object) -> Path:
        key_digest = xxhash.xxh3_128_hexdigest(repr(key).encode())
        return self.directory / f"{_get_code_version()}-{key_digest}"

    def load(self, key: object) -> Columns | None:
        """Return the entry for `repr(key)`, or None if it is missing or corrupt."""
        path = self._get_path(key)
        try:
            content = path.read_bytes()
            os.utime(path)
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if xxhash.xxh3_128_digest(payload) != checksum:
            return None
        return safetensors.numpy.load(payload)

    def save(self, key: object, columns: Columns) -> None:
        """Store an entry, ignoring write errors such as a full or read-only disk."""
        arrays = {name: np.ascontiguousarray(values) for name, values in columns.items()}
        payload = safetensors.numpy.save(arrays)
        with suppress(OSError):
            write_atomically(self._get_path(key), xxhash.xxh3_128_digest(payload) + payload)

    def trim(self) -> None:
        """Delete other code versions' entries, then the least recently used above `max_bytes`."""
        entries = []
        for path in self.directory.glob("*"):
            with suppress(OSError):  # another run may be trimming too
                if not path.name.startswith(_get_code_version()):
                    path.unlink()
                    continue
                stat = path.stat()
                entries.append((stat.st_mtime, stat.st_size, path))
        total_bytes = 0
        for _, size, path in sorted(entries, reverse=True):
            total_bytes += size
            if total_bytes > self.max_bytes:
                with suppress(OSError):
                    path.unlink()


class BlockEntry:
    """The cached features of one block, in one file, since a write costs as much as a feature."""

    def __init__(self, cache: ArrayCache, block: Block, features: Iterable[Feature]) -> None:
        self._features = {_get_prefix(feature): feature for feature in features}
        # A network has its own file, so that those of earlier weights expire.
        networks = [prefix for prefix, each in self._features.items() if each.manages_threads]
        self._key = compute_digest(block.signals), block.fs, block.leads, networks
        self._cache, self._arrays = cache, cache.load(self._key) or {}

    def get_features(self) -> dict[Feature, Columns]:
        """Return those of the requested features that the entry holds."""
        found: dict[Feature, Columns] = {}
        for key, values in self._arrays.items():
            prefix, _, name = key.partition("/")
            if prefix in self._features:
                found.setdefault(self._features[prefix], {})[name] = values
        return found

    def save(self, measured: Mapping[Feature, Columns]) -> None:
        for feature, columns in measured.items():
            self._arrays |= {f"{_get_prefix(feature)}/{name}": x for name, x in columns.items()}
        if measured:
            self._cache.save(self._key, self._arrays)


def _get_prefix(feature: Feature) -> str:
    return xxhash.xxh3_128_hexdigest(repr((feature.name, feature.params)).encode())
