"""ECGFounder's network, under its checkpoint's names. Frames are (batch, time, channels)."""

from collections import OrderedDict

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear, pad, silu

STEM_CHANNELS = 64
STAGES = ((64, 2), (160, 2), (160, 2), (400, 3), (400, 3), (1024, 4), (1024, 4))
"""Each stage's channel count and block count."""
KERNEL_SIZE = 16
GROUP_CHANNELS = 16


class Convolution(nn.Module):
    """Outputs ceil(length / stride) frames. Odd padding has its extra zero on the right."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel: int, stride: int = 1, groups: int = 1
    ):
        super().__init__()
        self.conv = nn.Conv1d(in_channels, out_channels, kernel, stride, groups=groups)

    def forward(self, frames: Tensor) -> Tensor:
        conv = self.conv
        (kernel,), (stride,) = conv.kernel_size, conv.stride
        if kernel == 1:
            return linear(frames, conv.weight[..., 0], conv.bias)
        padding = kernel - 1 - (frames.shape[1] - 1) % stride
        frames = pad(frames, (0, 0, padding // 2, padding - padding // 2))
        # As an image of height 1, the frames are already in channels-last order, which is faster.
        image = frames[:, None].permute(0, 3, 1, 2)
        image = conv2d(image, conv.weight[:, :, None], conv.bias, (1, stride), groups=conv.groups)
        return image[:, :, 0].transpose(1, 2)


class Block(nn.Module):
    def __init__(
        self, in_channels: int, channels: int, downsamples: bool, activates_input: bool
    ) -> None:
        super().__init__()
        self.downsamples, self.activates_input = downsamples, activates_input
        self.conv1 = Convolution(in_channels, channels, 1)
        self.conv2 = Convolution(
            channels, channels, KERNEL_SIZE, 2 if downsamples else 1, channels // GROUP_CHANNELS
        )
        self.conv3 = Convolution(channels, channels, 1)
        self.se_fc1 = nn.Linear(channels, channels // 2)
        self.se_fc2 = nn.Linear(channels // 2, channels)

    def forward(self, frames: Tensor) -> Tensor:
        branch = self.conv1(silu(frames) if self.activates_input else frames)
        branch = self.conv3(silu(self.conv2(silu(branch, inplace=True)), inplace=True))
        gate = self.se_fc2(silu(self.se_fc1(branch.mean(1, keepdim=True)))).sigmoid()
        if self.downsamples:
            # An odd last frame is pooled with a zero, which is not what ceil mode would do.
            frames = pad(frames, (0, 0, 0, frames.shape[1] % 2))
            frames = torch.maximum(frames[:, 0::2], frames[:, 1::2])
        if extra_channels := branch.shape[-1] - frames.shape[-1]:
            frames = pad(frames, (extra_channels // 2, extra_channels - extra_channels // 2))
        return torch.addcmul(frames, branch, gate)


class Network(nn.Module):
    """Maps (batch, 12, samples) to the last block's mean over time."""

    def __init__(self) -> None:
        super().__init__()
        self.first_conv = Convolution(12, STEM_CHANNELS, KERNEL_SIZE, 2)
        self.stage_list = nn.Sequential()
        in_channels = STEM_CHANNELS
        for channels, block_count in STAGES:
            is_first = not len(self.stage_list)
            block_list = nn.Sequential(
                Block(in_channels, channels, downsamples=True, activates_input=not is_first),
                *(Block(channels, channels, False, True) for _ in range(block_count - 1)),
            )
            self.stage_list.append(nn.Sequential(OrderedDict(block_list=block_list)))
            in_channels = channels

    def optimize_for_inference(self) -> None:
        """Convert the kernels to channels-last once instead of at every call."""
        for module in self.modules():
            if isinstance(module, nn.Conv1d):
                module.weight.data = module.weight.transpose(1, 2).contiguous().transpose(1, 2)

    def forward(self, signals: Tensor) -> Tensor:
        return self.stage_list(silu(self.first_conv(signals.transpose(1, 2)))).mean(1)
