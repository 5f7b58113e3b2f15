"""The sensing paper's study of some networks: its trials, and its tables."""

import dataclasses
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path

import numpy as np

from xrpose.sensing.beams.gestures import GESTURES
from xrpose_train.gestures.data import Windows
from xrpose_train.gestures.trials import Trial
from xrpose_train.loop import Run

# Sensing gets one of this many sweep periods, and data the rest.
AIRTIME = (1, 2, 4, 10, 20)

_UNEQUAL_TRAINING = (
    "Only compact trains with augmentation, so the comparison is of recipes, not of networks alone."
)

Rows = list[list[str]]


class Study:
    """Every network on every input, in-domain and with each user left out in turn.

    The first of each also runs with less airtime.
    """

    def __init__(
        self, data: Windows, networks: Sequence[str], inputs: Sequence[str], steps: int | None
    ) -> None:
        self.data, self.users = data, np.unique(data.users).tolist()
        self.arms = [Trial(*arm, steps=steps) for arm in dict.fromkeys(product(networks, inputs))]
        self.airtime = [dataclasses.replace(self.arms[0], every=every) for every in AIRTIME]
        self.results: dict[Trial, dict[str, np.ndarray]] = {}

    def run(self, run: Run, folder: Path) -> Iterator[str]:
        """Do the trials that `folder` does not hold yet, and give a line for each."""
        folds = [fold for arm in self.arms for fold in (arm, *self.folds(arm))]
        for trial in dict.fromkeys(folds + self.airtime):
            self.results[trial] = trial.results(self.data, run, folder)
            test = "in-domain" if trial.unseen is None else f"user {trial.unseen} unseen"
            airtime = f"{1 / trial.every:.0%} airtime"
            yield f"{name_of(trial)}, {test}, {airtime}: {self.accuracy(trial):.1f}%"

    def folds(self, arm: Trial) -> list[Trial]:
        return [dataclasses.replace(arm, unseen=user) for user in self.users]

    def confusion(self, *trials: Trial) -> np.ndarray:
        """Counts [true, predicted] on the trials' test windows."""
        counts = np.zeros((len(GESTURES),) * 2, int)
        for trial in trials:
            tested = trial.tested(self.data)
            pairs = self.data.gestures[tested], self.results[trial]["predicted"][tested]
            np.add.at(counts, pairs, 1)
        return counts

    def accuracy(self, trial: Trial) -> float:
        """In per cent."""
        counts = self.confusion(trial)
        return float(100 * counts.trace() / counts.sum())

    def caveats(self) -> list[str]:
        """What a reader of the tables must know."""
        compared = len({arm.network for arm in self.arms}) > 1
        return [_UNEQUAL_TRAINING] if compared else []

    def tables(self) -> dict[str, Rows]:
        """Accuracy in per cent, each with a header. ± is the standard deviation over users."""
        summary = [["", "in-domain", "unseen user", "steps kept"]]
        users, gestures = [["unseen user", *map(str, self.users)]], [["unseen", *self.data.names]]
        for arm in self.arms:
            name, folds = name_of(arm), self.folds(arm)
            each = np.array(list(map(self.accuracy, folds)))
            steps = [int(self.results[fold]["steps"]) for fold in folds]
            kept = " to ".join(map(str, sorted({min(steps), max(steps)})))
            summary.append([name, f"{self.accuracy(arm):.1f}", _spread(each), kept])
            users.append([name, *(f"{value:.1f}" for value in each)])
            counts = np.stack(list(map(self.confusion, folds)), axis=2)
            by_class = zip(counts.diagonal().T, counts.sum(axis=1), strict=True)
            gestures.append([name, *(_spread(100 * a[b > 0] / b[b > 0], 0) for a, b in by_class)])
        airtime = [
            ["airtime, in-domain", *(f"{1 / every:.0%}" for every in AIRTIME)],
            [name_of(self.arms[0]), *(f"{self.accuracy(trial):.1f}" for trial in self.airtime)],
        ]
        return {"summary": summary, "users": users, "gestures": gestures, "airtime": airtime}


def name_of(trial: Trial) -> str:
    return f"{trial.network}, {trial.input}"


def _spread(values: np.ndarray, decimals: int = 1) -> str:
    return f"{values.mean():.{decimals}f} ± {values.std():.{decimals}f}" if len(values) else "-"
