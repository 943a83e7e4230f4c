"""The download, lead handling and inference that the published foundation models share."""

import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

import numpy as np

from pytest_ecgen.arrays import Array
from pytest_ecgen.encoders.checkpoint import CheckpointEncoder
from pytest_ecgen.encoders.inputs import check_duration, get_missing_leads, to_standard_leads
from pytest_ecgen.errors import EcgenError, format_list
from pytest_ecgen.extras import require_extra
from pytest_ecgen.features.torch_threads import use_single_torch_thread
from pytest_ecgen.options import spell_option
from pytest_ecgen.parallel import map_in_threads
from pytest_ecgen.precision import disable_reduced_precision

FS = 500
EPSILON = 1e-8
WEIGHT_NORM_NAMES = {
    "weight_g$": "parametrizations.weight.original0",
    "weight_v$": "parametrizations.weight.original1",
}
"""Patterns from torch's legacy weight-norm keys to the current ones."""
# One call uses all cores. A concurrent one would reload the network and race on the thread count.
_INFERENCE_LOCK = Lock()


class PublishedEncoder(CheckpointEncoder):
    """A 12-lead torch network from the Hugging Face hub. It averages a recording's segments."""

    repository: ClassVar[str]
    revision: ClassVar[str]
    min_seconds: ClassVar[float]
    extra: ClassVar[str] = "transformers"
    """The extra that provides the network's libraries."""
    cpu_batch_size: ClassVar[int] = 2
    """The number of segments per forward pass on one core."""

    @abstractmethod
    def make_segments(self, signals: Array, fs: float) -> Array:
        """Return the network inputs for one float64 recording, (12, samples) in standard order."""

    @abstractmethod
    def make_network(self) -> Any:
        """Return the torch module that maps a batch of segments to embeddings."""

    def refuses(self, leads: Sequence[str], fs: float, samples: int) -> str | None:
        if missing := get_missing_leads(leads):
            return (
                f"{self.name} needs the 12 standard leads, or I, II and V1 to V6, and these "
                f"recordings lack {format_list(missing, 12)}; the builtin backbone takes any leads"
            )
        return check_duration(self.name, self.min_seconds, fs, samples)

    @cached_property
    def file(self) -> Path:
        # Check first, to avoid a useless download.
        for package in (self.extra, "torch"):
            require_extra(package, f"the {self.name} backbone", extra=self.extra)
        return super().file

    def get_default_file(self) -> Path:
        require_extra("huggingface_hub", f"downloading {self.name}", extra=self.extra)
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.repository, self.filename, revision=self.revision))
        except Exception as error:  # the hub's HTTP clients share no base class
            url = f"https://huggingface.co/{self.repository}/resolve/{self.revision}"
            raise EcgenError(
                f"cannot download the weights of {self.name} ({type(error).__name__}); fetch "
                f"{url}/{self.filename} and pass the file or its directory as "
                f"{spell_option('weights', ...)}"
            ) from error

    def build_network(self, tensors: dict[str, Any]) -> Any:
        import torch

        with torch.device("meta"):  # skips initialization, which would consume the global RNG
            network = self.make_network()
        self.require_shapes(tensors, {key: t.shape for key, t in network.state_dict().items()})
        # Copies, since a reader may have mapped the file, and the file may be overwritten.
        copies = {key: t.to(self.device, torch.float32, copy=True) for key, t in tensors.items()}
        network.load_state_dict(copies, assign=True)
        with use_single_torch_thread():
            network.requires_grad_(False).eval().optimize_for_inference()
        return network

    def embed(self, batch: Array, fs: float, leads: tuple[str, ...]) -> Array:
        def preprocess(recording: Array) -> Array:
            signals = to_standard_leads(recording.astype(np.float64), leads)
            return self.make_segments(signals, fs).astype(np.float32)

        with _INFERENCE_LOCK:
            run = partial(self._run_network, self.network)
            segments = np.concatenate(map_in_threads(preprocess, batch))
            if self.device == "cpu":
                embeddings = _run_fixed_batches(run, segments, self.cpu_batch_size)
            else:
                starts = range(self.batch_size, len(segments), self.batch_size)
                with disable_reduced_precision():
                    embeddings = np.concatenate(list(map(run, np.split(segments, starts))))
        return embeddings.reshape(len(batch), -1, embeddings.shape[-1]).mean(axis=1)

    def _run_network(self, network: Any, segments: Array) -> Array:
        import torch

        with torch.inference_mode():
            return network(torch.from_numpy(segments).to(self.device)).cpu().numpy()


def _run_fixed_batches(run: Callable[[Array], Array], segments: Array, batch_size: int) -> Array:
    """Run fixed-size batches on one thread each, so that results are bit-reproducible."""
    batch_count = -(-len(segments) // batch_size)
    padded = np.zeros((batch_count, batch_size, *segments.shape[1:]), np.float32)
    padded.reshape(-1, *segments.shape[1:])[: len(segments)] = segments
    with use_single_torch_thread():
        return np.concatenate(map_in_threads(run, padded))[: len(segments)]


def get_resampled_length(sample_count: int, fs: float) -> int:
    return int(sample_count * FS / fs + 1e-6)


def resample_linear(signals: Array, fs: float) -> Array:
    """Resample to `FS` by linear interpolation, keeping the first and last samples."""
    if fs == FS:
        return signals
    indices = np.arange(signals.shape[-1])
    coordinates = np.linspace(0, indices[-1], get_resampled_length(len(indices), fs))
    return np.stack([np.interp(coordinates, indices, lead) for lead in signals])


def split_segments(signals: Array, seconds: int) -> Array:
    """Split into (segments, 12, samples), dropping the remainder."""
    length = seconds * FS
    count = signals.shape[-1] // length
    return signals[:, : count * length].reshape(len(signals), count, length).swapaxes(0, 1)


def rename_tensors(
    tensors: Mapping[str, Any], unused: tuple[str, ...], names: Mapping[str, str]
) -> dict[str, Any]:
    """Drop the keys with an `unused` prefix, and apply each substitution in `names` to the rest."""
    renamed = {}
    for key, tensor in tensors.items():
        if not key.startswith(unused):
            for pattern, replacement in names.items():
                key = re.sub(pattern, replacement, key)
            renamed[key] = tensor
    return renamed
