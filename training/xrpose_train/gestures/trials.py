"""One training run of the sensing paper's study, and what it predicts."""

import dataclasses
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from xrpose.errors import InputError
from xrpose.formats.files import read_arrays, replacing
from xrpose.sensing.beams.sweeps import WINDOW, frame_difference
from xrpose_train.gestures.compact import Compact
from xrpose_train.gestures.data import Windows
from xrpose_train.gestures.litecnn import LiteCNN
from xrpose_train.gestures.network import Examples, Network
from xrpose_train.loop import Run

NETWORKS = {"compact": Compact, "litecnn": LiteCNN}
NOBODY = -1
_RESULTS = ("predicted", "embeddings", "steps")


@dataclass(frozen=True)
class Trial:
    """Trains on all sessions but the last.

    Attributes:
        input: "raw" windows, or their frame "difference".
        unseen: a user who is left out and tested; None tests everyone's last session, and
            NOBODY tests nothing.
        every: only each such sweep is measured, and stands for those skipped after it.
        steps: None for the network's own recipe.
    """

    network: str
    input: str = "raw"
    unseen: int | None = None
    every: int = 1
    steps: int | None = None

    def tested(self, data: Windows) -> np.ndarray:
        return data.last_session if self.unseen is None else data.users == self.unseen

    def build(self) -> Network:
        return NETWORKS[self.network](WINDOW - 1 if self.input == "difference" else WINDOW)

    def network_input(self, sweeps: Tensor) -> Tensor:
        """The windows with skipped sweeps repeated, and as differences if the trial uses them."""
        held = sweeps[:, torch.arange(WINDOW) // self.every * self.every]
        return frame_difference(held) if self.input == "difference" else held

    def train(self, data: Windows, run: Run) -> tuple[Network, dict[str, np.ndarray]]:
        """The network, and for all of `data` what it `predicted`, with the `embeddings`."""
        network = run.build(self.build)
        inputs = torch.cat(
            [network.prepare(self.network_input(part)) for part in data.sweeps.split(64)]
        )
        known, labels = data.users != self.unseen, torch.tensor(data.gestures)
        training, validation = known & ~data.last_session, known & data.last_session
        if self.unseen is None:  # The last session is the test, so the one before validates.
            validation = data.sessions == data.sessions.max() - 1
            training &= ~validation
        if training.sum() < 2 or not validation.any():
            raise InputError("too few windows: it needs three sessions, and a study two users")
        examples = (Examples(inputs[x], labels[x], data.mirrored) for x in (training, validation))
        steps = network.fit(next(examples), next(examples), self.steps, run)
        logits, embeddings = network.predict(inputs)
        results = logits.argmax(dim=1).numpy(), embeddings.half().numpy(), np.array(steps)
        return network, dict(zip(_RESULTS, results, strict=True))

    def results(self, data: Windows, run: Run, folder: Path) -> dict[str, np.ndarray]:
        """As `train`, but kept in `folder`, so that a stopped study goes on where it was."""
        key = hashlib.sha256(repr((self, run.seed, run.settings["data"])).encode()).hexdigest()
        kept = folder / f"{self.network}-{self.input}-{key[:12]}.npz"
        if not kept.exists():
            _, results = self.train(data, dataclasses.replace(run, checkpoint=None))
            with replacing(kept) as partial:
                np.savez(partial, **results)  # type: ignore[arg-type]
        return read_arrays(kept, _RESULTS)
