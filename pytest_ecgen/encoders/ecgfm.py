"""ECG-FM: a wav2vec 2.0 transformer on 5 s at 500 Hz."""

from typing import Any

from pytest_ecgen.arrays import Array
from pytest_ecgen.encoders.published import (
    EPSILON,
    WEIGHT_NORM_NAMES,
    PublishedEncoder,
    rename_tensors,
    resample_linear,
    split_segments,
)

SECONDS = 5
_UNUSED = ("mask_emb", "quantizer.", "project_q.", "final_proj.")
_FAIRSEQ_NAMES = {
    r"(conv_layers\.\d)\.0\.": r"\1.conv.",
    r"(conv_layers\.0)\.2\.": r"\1.layer_norm.",
    r"^layer_norm\.": "feature_projection.layer_norm.",
    r"^post_extract_proj\.": "feature_projection.projection.",
    r"^conv_pos\.pos_conv\.0\.": "encoder.pos_conv_embed.conv.",
    r"\.self_attn\.": ".attention.",
    r"\.self_attn_layer_norm\.": ".layer_norm.",
    r"\.fc1\.": ".feed_forward.intermediate_dense.",
    r"\.fc2\.": ".feed_forward.output_dense.",
}


class EcgFm(PublishedEncoder):
    name = "ecgfm"
    repository = "wanglab/ecg-fm"
    revision = "584219ea492cdeef2e19ffbdf9c6ecc874ba427e"
    filename = "mimic_iv_ecg_physionet_pretrained.pt"
    min_seconds = SECONDS

    def read_tensors(self) -> dict[str, Any]:
        import torch

        tensors = torch.load(self.file, map_location="cpu", weights_only=True)["model"]
        return rename_tensors(tensors, _UNUSED, _FAIRSEQ_NAMES | WEIGHT_NORM_NAMES)

    def make_network(self) -> Any:
        from pytest_ecgen.encoders.transformer_network import Network

        return Network(lead_count=12, channels=256, kernels=(2, 2, 2, 2), strides=(2, 2, 2, 2))

    def make_segments(self, signals: Array, fs: float) -> Array:
        signals = resample_linear(signals, fs)
        centered = signals - signals.mean(axis=-1, keepdims=True)
        return split_segments(centered / (centered.std(axis=-1, keepdims=True) + EPSILON), SECONDS)
