"""Calling a user's model or callable without changing its state."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any


def get_loaded_torch() -> Any:
    """Return torch if it is already imported, else None, in which case no tensors exist."""
    return sys.modules.get("torch")


def get_owning_module(model: object) -> Any:
    """Return the torch module that `model` is or is bound to; None for a plain callable."""
    torch, owner = get_loaded_torch(), getattr(model, "__self__", model)
    return owner if torch and isinstance(owner, torch.nn.Module) else None


def to_model_input(signals: Any, model: object) -> Any:
    """Convert `signals` to a tensor with the model's device and dtype."""
    import torch

    reference = next((t for t in get_state_tensors(model) if t.is_floating_point()), None)
    batch = torch.from_numpy(signals)
    return batch if reference is None else batch.to(reference.device, reference.dtype)


def get_state_tensors(model: object) -> list[Any]:
    """Return the model's parameters, then its buffers."""
    module = get_owning_module(model)
    return [] if module is None else [*module.parameters(), *module.buffers()]


def collect_arrays(value: object) -> list[Any]:
    """Return the arrays and tensors in nested tuples, lists and mappings, in order."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return [array for item in value for array in collect_arrays(item)]
    return [value] if hasattr(value, "shape") and hasattr(value, "dtype") else []


def get_cuda_devices(arrays: Iterable[Any]) -> list[Any]:
    """Return the distinct CUDA devices of `arrays`."""
    return sorted({array.device for array in arrays if getattr(array, "is_cuda", False)}, key=str)


@contextmanager
def preserve_model_state(model: object, devices: Iterable[Any] = ()) -> Iterator[None]:
    """Enter eval mode without gradients; restore modes, buffers and torch's RNG state on exit."""
    with ExitStack() as stack:
        if torch := get_loaded_torch():
            stack.enter_context(torch.random.fork_rng(list(devices), device_type="cuda"))
            stack.enter_context(torch.no_grad())
        if (module := get_owning_module(model)) is not None:
            stack.enter_context(_preserve_buffers(module))
            stack.enter_context(_use_eval_mode(module))
        yield


@contextmanager
def _use_eval_mode(module: Any) -> Iterator[None]:
    modes = [(submodule, submodule.training) for submodule in module.modules()]
    with suppress(NotImplementedError):  # an exported program cannot change its mode
        module.eval()
    try:
        yield
    finally:
        # Call `train`, which may be overridden, then fix the flags that it set on children.
        for submodule, training in modes:
            if submodule.training != training:
                submodule.train(training)
        for submodule, training in modes:
            submodule.training = training


@contextmanager
def _preserve_buffers(module: Any) -> Iterator[None]:
    torch = get_loaded_torch()
    snapshots = [
        (submodule, name, buffer, buffer.clone())
        for submodule in module.modules()
        for name, buffer in submodule.named_buffers(recurse=False)
        if not torch.nn.parameter.is_lazy(buffer)
    ]
    try:
        yield
    finally:
        for submodule, name, buffer, values in snapshots:
            setattr(submodule, name, buffer)
            # An unnecessary in-place write would invalidate a pending backward pass.
            if buffer.layout != torch.strided or not torch.equal(buffer, values):
                buffer.copy_(values)
