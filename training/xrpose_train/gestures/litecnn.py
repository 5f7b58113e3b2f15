"""The sensing paper's LiteCNN, and its recipe."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from xrpose.sensing.beams.gestures import GESTURES
from xrpose.sensing.beams.sweeps import BEAMS
from xrpose_train.gestures.network import Examples, Network, conv_block
from xrpose_train.loop import Run

EPOCHS, BATCH = 30, 32


class LiteCNN(Network):
    """5.6 M parameters. The paper names no scaling; this takes off each beam pair's mean."""

    mean: Tensor
    scale: Tensor

    def __init__(self, sweeps: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(BEAMS))
        self.register_buffer("scale", torch.ones(()))
        self.layers = nn.Sequential(
            *conv_block(sweeps, 32),
            *conv_block(32, 64),
            nn.MaxPool2d(2),
            *conv_block(64, 128),
            nn.MaxPool2d(2),
            nn.Dropout2d(0.3),
            nn.Flatten(),
            nn.Linear(128 * (BEAMS[0] // 4) * (BEAMS[1] // 4), 256),
            nn.ReLU(),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.head = nn.Sequential(nn.Dropout(0.5), nn.Linear(256, len(GESTURES)))

    def embed(self, prepared: Tensor) -> Tensor:
        return self.layers((prepared - self.mean) / self.scale)

    def fit(self, training: Examples, validation: Examples, steps: int | None, run: Run) -> int:
        """30 epochs of Adam, from 1e-3 down to zero. It keeps the epoch that validates best.

        Unlike `Compact`, it trains without augmentation.
        """
        sample = training.inputs[:: max(len(training.labels) // 512, 1)].to(run.device)
        self.mean.copy_(sample.mean(dim=(0, 1)))
        self.scale.copy_((sample - self.mean).std() + 1e-12)
        epoch, best = math.ceil(len(training.labels) / BATCH), _Best(self).to(run.device)
        steps = steps or EPOCHS * epoch

        def loss_at(step: int) -> Tensor:
            if step and step % epoch == 0:
                best.consider(validation, step)
            order = torch.Generator().manual_seed(run.seed << 16 | step // epoch)
            rows = torch.randperm(len(training.labels), generator=order).tensor_split(epoch)
            inputs, labels = (x[rows[step % epoch]].to(run.device) for x in training[:2])
            return cross_entropy(self.head(self.embed(inputs)), labels)

        optimizer = torch.optim.Adam(self.parameters(), 1e-3, fused=True)
        run.fit(best, loss_at, optimizer, steps, _late_linear_decay)
        best.consider(validation, steps)
        self.load_state_dict(best.kept.state_dict())
        self.eval()
        return int(best.step)


def _late_linear_decay(progress: float) -> float:
    """At the paper's constant rate, validation on few windows is still unsteady after 30 epochs."""
    return min(1.0, 2 * (1 - progress))


class _Best(nn.Module):
    """A network and its best weights so far, together so that a checkpoint holds both."""

    score: Tensor
    step: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.kept = network, copy.deepcopy(network)
        self.register_buffer("score", torch.tensor(math.inf))
        self.register_buffer("step", torch.tensor(0))

    def consider(self, validation: Examples, step: int) -> None:
        logits = self.network.predict(validation.inputs)[0]
        self.network.train()
        errors = (logits.argmax(dim=1) != validation.labels).sum()
        # The loss only breaks ties.
        if (score := errors + cross_entropy(logits, validation.labels).tanh() / 2) < self.score:
            self.kept.load_state_dict(self.network.state_dict())
            self.score.fill_(float(score))
            self.step.fill_(step)
