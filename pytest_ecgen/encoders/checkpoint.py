"""Encoders that locate, hash and strictly load a single checkpoint file."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from pytest_ecgen.encoders.base import Encoder
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.options import spell_option


class CheckpointEncoder(Encoder):
    """Loads its checkpoint on first use, from `weights` if that is set."""

    name: ClassVar[str]
    filename: ClassVar[str]
    _provenance = ()  # `identity` already covers the weights, and the cache key the package's code

    @abstractmethod
    def get_default_file(self) -> Path:
        """Return the checkpoint to use if `weights` is None."""

    @abstractmethod
    def read_tensors(self) -> dict[str, Any]:
        """Return the tensors in `file` that the network uses, under the network's keys."""

    @abstractmethod
    def build_network(self, tensors: dict[str, Any]) -> Any:
        """Validate `tensors` with `require_shapes` and return the network on `device`."""

    @cached_property
    def file(self) -> Path:
        if self.weights is None:
            return self.get_default_file()
        path = self.weights / self.filename if self.weights.is_dir() else self.weights
        if not path.is_file():
            raise EcgenError(f"{self.weights} contains no {self.filename}, which {self.name} needs")
        return path

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        """The start of the checkpoint's SHA-256."""
        return self._hash_file()

    @cached_property
    def network(self) -> Any:
        # Otherwise the new weights' embeddings would be cached under the old weights' identity.
        if "identity" in vars(self) and self.identity != self._hash_file():
            raise EcgenError(f"{self.file} changed while in use; run again")
        self.identity  # noqa: B018  (cache the hash of the file that is loaded)
        try:
            tensors = self.read_tensors()
        except Exception as error:  # a corrupt file can fail anywhere in its reader
            raise self._make_checkpoint_error(
                f"reading it raised {type(error).__name__}"
            ) from error
        return self.build_network(tensors)

    def require_shapes(
        self, tensors: Mapping[str, Any], shapes: Mapping[str, tuple[int, ...]]
    ) -> None:
        """Raise unless `tensors` has exactly the keys and shapes in `shapes`."""
        actual = {key: getattr(tensor, "shape", None) for key, tensor in tensors.items()}
        mismatches = {
            "missing": [key for key in shapes if key not in actual],
            "unexpected": [key for key in actual if key not in shapes],
            "wrong shape": [key for key in actual if actual[key] != shapes.get(key, actual[key])],
        }
        if causes := [
            f"{kind}: {format_list(keys, 2)}" for kind, keys in mismatches.items() if keys
        ]:
            raise self._make_checkpoint_error("; ".join(causes))

    def _make_checkpoint_error(self, cause: str) -> EcgenError:
        return EcgenError(
            f"{self.file} is not a checkpoint of {self.name} ({cause}); "
            f"pass an intact {self.filename} as {spell_option('weights', ...)}, "
            f"or select another with {spell_option('backbone', ...)}"
        )

    def _hash_file(self) -> str:
        try:
            with self.file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()[:12]
        except OSError as error:
            raise EcgenError(f"cannot read {self.file}: {error.strerror}") from error
