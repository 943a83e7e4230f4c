"""A user's callable or torch module as a per-recording feature."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from pytest_ecgen.arrays import Columns
from pytest_ecgen.data.tensors import to_array
from pytest_ecgen.errors import EcgenError
from pytest_ecgen.features.block import Block, Feature
from pytest_ecgen.models.inference_context import (
    get_cuda_devices,
    get_owning_module,
    get_state_tensors,
    preserve_model_state,
    to_model_input,
)
from pytest_ecgen.precision import disable_reduced_precision


def make_extractor_feature(extractor: Callable[..., Any]) -> Feature:
    """Return a feature whose column "vector" is `extractor` applied to batches of recordings.

    Each call returns a distinct feature, because a model can be trained between two calls.
    """
    compute = partial(_run_extractor, extractor)
    return Feature("extractor", compute, (uuid4(),), manages_threads=True, cached=False)


def _run_extractor(extractor: Callable[..., Any], block: Block) -> Columns:
    signals = block.signals.copy()  # the extractor may mutate a block that other features read
    batch = signals if get_owning_module(extractor) is None else to_model_input(signals, extractor)
    devices = get_cuda_devices(get_state_tensors(extractor))
    with (
        preserve_model_state(extractor, devices),
        disable_reduced_precision() if devices else nullcontext(),
    ):
        vectors = to_array(extractor(batch)).astype(np.float64)
    if vectors.shape[:1] != signals.shape[:1]:
        raise EcgenError(f"the extractor turned {len(signals)} recordings into {vectors.shape}")
    return {"vector": vectors.reshape(len(vectors), -1)}
