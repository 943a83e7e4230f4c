"""Backbones that turn recordings into embeddings."""

from collections.abc import Callable
from pathlib import Path

from pytest_ecgen.encoders.base import Encoder, get_shared_encoder
from pytest_ecgen.encoders.builtin import Builtin
from pytest_ecgen.encoders.ecgfm import EcgFm
from pytest_ecgen.encoders.ecgfounder import EcgFounder
from pytest_ecgen.encoders.hubert_ecg import HubertEcg
from pytest_ecgen.errors import make_unknown_name_error

__all__ = ["ENCODERS", "Encoder", "get_encoder"]

ENCODERS: dict[str, Callable[..., Encoder]] = {
    backbone.name: backbone for backbone in (Builtin, EcgFounder, HubertEcg, EcgFm)
}
"""Each backbone's factory, which is called with `device`, `batch_size` and `weights`."""


def get_encoder(
    name: str, device: str = "cpu", batch_size: int = 32, weights: str | Path | None = None
) -> Encoder:
    """Return the named backbone. Equal calls share an instance until its weights change.

    Args:
        name: A key of `ENCODERS`: "builtin", "ecgfounder", "hubert_ecg" or "ecgfm".
        device: A torch device, such as "cpu" or "cuda:0".
        batch_size: The maximum number of recordings per call of the network.
        weights: A checkpoint file or its directory. None selects the default weights.
    """
    if name not in ENCODERS:
        raise make_unknown_name_error("backbone", name, ENCODERS)
    return get_shared_encoder(ENCODERS[name], device, batch_size, weights)
