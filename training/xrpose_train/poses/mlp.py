"""The paper's pose decoder (its Table I): an MLP from one IMU frame to SMPL's 72 values."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn

from xrpose.imu.frame import FRAME_SIZE
from xrpose.payload.quantizer import FULL_SCALE
from xrpose_train.loop import Run, warm_cosine

LAYERS = (FRAME_SIZE, 512, 256, 128, 72)
PAPER_EPOCHS = 50


class Mlp(nn.Module):
    """imu [n, 204] to pose [n, 72]. It scales its input as the quantizer does."""

    full_scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("full_scale", torch.tensor(FULL_SCALE))
        pairs = [(nn.Linear(*sizes), nn.ReLU()) for sizes in itertools.pairwise(LAYERS)]
        self.layers = nn.Sequential(*itertools.chain(*pairs))[:-1]

    def forward(self, imu: Tensor) -> Tensor:
        pose: Tensor = self.layers((imu / self.full_scale).clamp(-1, 1))
        return pose


def train_mlp(imu: np.ndarray, poses: np.ndarray, steps: int, batch: int, run: Run) -> Mlp:
    """The paper's Algorithm 2 on frames [n, 204] and poses [n, 72], with a decaying rate."""
    model = run.build(Mlp)
    inputs, targets = (torch.as_tensor(values, device=run.device) for values in (imu, poses))

    def loss_at(step: int) -> Tensor:
        rows = torch.randint(len(inputs), (batch,), device=run.device)
        return nn.functional.mse_loss(model(inputs[rows]), targets[rows])

    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    run.fit(model, loss_at, optimizer, steps, warm_cosine)
    return model
