"""What every gesture classifier offers to training and to the study."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from xrpose_train.loop import Run


class Examples(NamedTuple):
    """What `Network.prepare` made of some windows, and their gestures.

    Attributes:
        mirrored: each gesture's mirror image [8], where reversing both sides' beams shows that.
    """

    inputs: Tensor
    labels: Tensor
    mirrored: Tensor | None = None


def conv_block(inputs: int, outputs: int, stride: int = 1, bias: bool = True) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=bias)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(True)]


class Network(nn.Module):
    """Windows [n, sweeps, 50, 56] to logits [n, 8], as `head(embed(prepare(windows)))`."""

    head: nn.Module

    def prepare(self, windows: Tensor) -> Tensor:
        """The part that learns nothing, which training therefore runs only once."""
        return windows

    def embed(self, prepared: Tensor) -> Tensor:
        raise NotImplementedError

    def fit(self, training: Examples, validation: Examples, steps: int | None, run: Run) -> int:
        """Train by the network's own recipe. Returns the steps behind the weights that it keeps."""
        raise NotImplementedError

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.embed(self.prepare(windows)))

    @torch.no_grad()
    def predict(self, prepared: Tensor) -> tuple[Tensor, Tensor]:
        """The logits and the embeddings, on the CPU."""
        self.eval()
        device = next(self.parameters()).device
        embeddings = torch.cat([self.embed(part.to(device)) for part in prepared.split(32)])
        return self.head(embeddings).cpu(), embeddings.cpu()
