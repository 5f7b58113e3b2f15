"""A small classifier on each beam pair's mean, and its power in bands of temporal frequency.

A moving limb's reflection beats against the line of sight with a random phase, which LiteCNN has to
learn to ignore. Here the band powers of a DCT-II over time discard the phase before any weight.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, cross_entropy

from xrpose.sensing.beams.gestures import GESTURES
from xrpose.sensing.beams.sweeps import RX_BEAMS, TX_BEAMS
from xrpose_train.gestures.network import Examples, Network, conv_block
from xrpose_train.loop import Run, warm_cosine
from xrpose_train.soap import Soap

STEPS, BATCH = 800, 48
# Neighbouring beams overlap, so each 2 x 2 of them are averaged.
_MAP = TX_BEAMS // 2, RX_BEAMS // 2
# The cosine terms over time at which each band starts: about 4, 8, 12, 19 and 35 Hz.
_BANDS = 1, 2, 3, 5, 9
_MAPS = 1 + len(_BANDS)


class Compact(Network):
    """170,000 parameters on six maps: the window's mean, and its power in five bands."""

    cosines: Tensor
    bands: Tensor
    floor: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, sweeps: int) -> None:
        super().__init__()
        terms = torch.arange(sweeps)
        cosines = torch.cos(torch.pi / sweeps * (terms + 0.5) * terms[:, None]) / sweeps
        edges = itertools.pairwise((*_BANDS, sweeps))
        bands = torch.stack(
            [((low <= terms) & (terms < high)).float() / (high - low) for low, high in edges]
        )
        self.register_buffer("cosines", cosines)
        self.register_buffer("bands", bands)
        self.register_buffer("floor", torch.ones(()))
        self.register_buffer("centre", torch.zeros(_MAPS, *_MAP))
        self.register_buffer("scale", torch.ones(_MAPS, 1, 1))
        self.layers = nn.Sequential(
            *conv_block(_MAPS, 16, bias=False),
            *conv_block(16, 32, 2, bias=False),
            *conv_block(32, 48, 2, bias=False),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(48 * 7 * 7, 64),
            nn.ReLU(),
        )
        self.head = nn.Linear(64, len(GESTURES))

    def prepare(self, windows: Tensor) -> Tensor:
        terms = self.cosines.to(windows.device) @ avg_pool2d(windows, 2).flatten(2)
        # What all beam pairs do together is the receiver's gain, not the person.
        terms = terms - terms.mean(dim=2, keepdim=True)
        powers = self.bands.to(windows.device) @ (terms * terms)
        return torch.cat([terms[:, :1], powers], dim=1).unflatten(2, _MAP)

    def embed(self, prepared: Tensor) -> Tensor:
        return self.layers((self._compressed(prepared) - self.centre) / self.scale)

    def fit(self, training: Examples, validation: Examples, steps: int | None, run: Run) -> int:
        """A fixed number of steps, with no use for the validation set."""
        inputs, labels = training.inputs.to(run.device), training.labels.to(run.device)
        # Most beam pairs see only noise, whose ups and downs a plain logarithm would magnify.
        self.floor.copy_(2 * inputs[:, 1:].median() + 1e-6 * inputs[:, 0].var() + 1e-30)
        maps = self._compressed(inputs)
        self.centre.copy_(maps.mean(dim=0))
        self.scale.copy_(maps.sub_(self.centre).std(dim=(0, 2, 3))[:, None, None] + 1e-12)
        draw = _Augmenter(maps.div_(self.scale), labels, training.mirrored)

        def loss_at(step: int) -> Tensor:
            varied, gestures = draw()
            return cross_entropy(self.head(self.layers(varied)), gestures, label_smoothing=0.02)

        steps = steps or max(STEPS, len(labels) // 3)
        run.fit(self, loss_at, Soap(self.parameters(), 3e-3, 0.05), steps, warm_cosine)
        return steps

    def _compressed(self, prepared: Tensor) -> Tensor:
        return torch.cat([prepared[:, :1], (prepared[:, 1:] / self.floor + 1).log()], dim=1)


class _Augmenter:
    """Draws augmented batches of standardised maps: mixup within a class, mirroring and gain."""

    def __init__(self, maps: Tensor, labels: Tensor, mirrored: Tensor | None) -> None:
        self._maps, self._labels, self._mirrored = maps, labels, mirrored
        self._by_gesture, self._counts = labels.argsort(stable=True), labels.bincount()

    def __call__(self) -> tuple[Tensor, Tensor]:
        rows = torch.randint(len(self._maps), (BATCH,), device=self._maps.device)
        labels, own = self._labels[rows], self._maps[rows]
        among = 1 + torch.randint_like(rows, 1 << 30) % self._counts[labels]
        partner = self._maps[self._by_gesture[self._counts.cumsum(0)[labels] - among]]
        # Mixed with another example of the same gesture. A third also take its band powers.
        maps = own.lerp(partner, 0.6 * torch.randn_like(own[:, :1, :1, :1]))
        maps[: BATCH // 3, 1:] = partner[: BATCH // 3, 1:]
        if self._mirrored is not None:
            maps[::2] = maps[::2].flip(2, 3)
            labels[::2] = self._mirrored.to(labels.device)[labels[::2]]
        # Add some of another example's mean map, and vary each map's gain.
        maps[:, 0] += 0.3 * torch.randn_like(maps[:, 0, :1, :1]) * maps[:, 0].roll(1, 0)
        maps *= (0.3 * torch.randn_like(maps[..., :1, :1])).exp()
        return maps.contiguous(memory_format=torch.channels_last), labels
