"""Full-size checkpoints in the published layouts, filled with reproducible random weights."""

import zlib

import numpy as np
import safetensors.torch
import torch

GAINS = {"ecgfounder": 1.2, "hubert_ecg": 1.5, "ecgfm": 1.5}


def make_tensor(key, shape, gain):
    """Return the tensor that the reference vectors were computed with under `key`."""
    if key.endswith("num_batches_tracked"):
        return torch.tensor(0)
    z = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    if key.endswith("running_var"):
        values = 1 + 0.1 * np.abs(z)
    elif key.endswith(("weight_g", "original0")) or (z.ndim == 1 and key.endswith("weight")):
        values = 1 + 0.1 * z
    elif z.ndim == 1:
        values = 0.02 * z
    else:
        ends_branch = key.endswith(("out_proj.weight", "fc2.weight", "output_dense.weight"))
        scale = 0.5 if key.startswith("encoder.layers.") and ends_branch else gain
        values = scale * z / np.sqrt(np.prod(shape[1:]))
    return torch.from_numpy(values.astype(np.float32))


def save_checkpoint(name, tensors, path):
    """Write tensors in the file format that this backbone is published in."""
    if name == "hubert_ecg":
        safetensors.torch.save_file(tensors, path, {"format": "pt"})
    elif name == "ecgfm":
        torch.save({"model": tensors, "cfg": {"model": {"encoder_layers": 12}}, "args": None}, path)
    else:
        torch.save({"state_dict": tensors, "epoch": 1, "val_auroc": np.float64(0.9)}, path)


def write_checkpoint(name, shapes, path):
    save_checkpoint(
        name, {key: make_tensor(key, shape, GAINS[name]) for key, shape in shapes.items()}, path
    )
