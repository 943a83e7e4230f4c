"""The architecture that HuBERT-ECG and ECG-FM share, from transformers' HuBERT modules."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn.utils.parametrize import remove_parametrizations
from transformers import HubertConfig
from transformers.models.hubert.modeling_hubert import (
    HubertEncoder,
    HubertFeatureEncoder,
    HubertFeatureProjection,
)


class Network(nn.Module):
    """Maps (batch, leads, samples) to the last layer's mean over time."""

    def __init__(
        self, lead_count: int, channels: int, kernels: Sequence[int], strides: Sequence[int]
    ) -> None:
        super().__init__()
        config = HubertConfig(
            conv_dim=(channels,) * len(kernels),
            conv_kernel=tuple(kernels),
            conv_stride=tuple(strides),
        )
        config._attn_implementation = "sdpa"
        self.feature_extractor = HubertFeatureEncoder(config)
        # The default layer takes one audio channel.
        first_layer = self.feature_extractor.conv_layers[0]
        first_layer.conv = nn.Conv1d(lead_count, channels, kernels[0], strides[0], bias=False)
        self.feature_projection = HubertFeatureProjection(config)
        self.encoder = HubertEncoder(config)

    def optimize_for_inference(self) -> None:
        """Fold the weight norm into the positional kernel once instead of at every call."""
        remove_parametrizations(self.encoder.pos_conv_embed.conv, "weight")

    def forward(self, signals: Tensor) -> Tensor:
        for layer in self.feature_extractor.conv_layers:
            signals = layer(signals)
        frames = self.feature_projection(signals.transpose(1, 2))
        return self.encoder(frames).last_hidden_state.mean(1)
