"""Reads grasps from a stream of sEMG with a calibrated ONNX model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from xrpose.body.hands import GRASPS
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import plain
from xrpose.models import SHIPPED, Model
from xrpose.sensing.emg.features import Features, Setup, Windows

SIMULATED = "simulated"
_RATE_TOLERANCE = 0.05
_CHUNK_VALUES = 1 << 17


@dataclass(frozen=True)
class Filler:
    """Estimates a dead channel's features from the others, by probabilistic PCA.

    Attributes:
        mean, deviation: of each feature in the calibration.
        components: [size, rank], of the standardised features.
        noise: the variance that they leave.
    """

    mean: np.ndarray
    deviation: np.ndarray
    components: np.ndarray
    noise: np.ndarray

    def fill(self, features: np.ndarray, missing: np.ndarray) -> np.ndarray:
        """Features [n, size] with those that are `missing` [size] replaced."""
        seen = self.components[~missing]
        weights = np.linalg.solve(seen.T @ seen + self.noise * np.eye(seen.shape[1]), seen.T)
        scores = ((features - self.mean) / self.deviation)[:, ~missing] @ weights.T
        return np.where(missing, self.mean + scores @ self.components.T * self.deviation, features)


def chunks(samples: np.ndarray) -> Iterator[np.ndarray]:
    """Samples [n, channels] in pieces whose overlapping windows take little memory."""
    step = _CHUNK_VALUES // samples.shape[1]
    return (samples[start : start + step] for start in range(0, len(samples), step))


class GraspReader:
    """One arm's sEMG to the probability of each of the model's labels, 20 times a second.

    Args:
        model: a file from `xrpose-train grasp`, or "simulated" for the simulated arm's.
        rate: of the samples, in Hz; by default the model's.

    Attributes:
        labels: as the calibration named them.
        columns: the calibration's names for the channels.
        setup: the channels, the window's length and its hop.
    """

    def __init__(self, model: StrPath = SIMULATED, rate: float | None = None) -> None:
        self._model = Model(SHIPPED / "grasp-simulated.onnx" if model == SIMULATED else model)
        self._model.require({"features": [None, None]}, {}, kind="grasp")
        try:
            stated = json.loads(self._model.metadata["calibration"])
            self.labels, self.columns = list(map(str, stated["labels"])), list(stated["columns"])
            self.setup = Setup(**stated["setup"])
            self._filler = Filler(**{k: np.array(v, float) for k, v in stated["filler"].items()})
            self._windows, self._features = Windows(self.setup), Features(self.setup)
            size = self._features.needs.shape[1]
            self._filler.fill(np.zeros((1, size)), np.zeros(size, bool))  # Checks its shapes.
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise InputError(f"{model}: holds no calibration from xrpose-train grasp") from None
        inputs = {"features": [None, size]}
        self._model.require(inputs, {"probabilities": [None, len(self.labels)]})
        self.rate, self._done = rate or self.setup.rate, 0
        if not abs(self.rate / self.setup.rate - 1) <= _RATE_TOLERANCE:
            raise InputError(f"{model}: was calibrated at {self.setup.rate:g} Hz, not {rate:g}")

    def __call__(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The next samples [n, channels] to each new window's end in seconds, and [m, labels]."""
        if samples.shape[1] != self.setup.channels:
            raise InputError(
                f"{self._model.path}: was calibrated on {self.setup.channels} channels, "
                f"not {samples.shape[1]}"
            )
        found = np.concatenate([np.zeros((0, len(self.labels))), *map(self._read, chunks(samples))])
        ends = (self._done + np.arange(len(found))) * self.setup.hop + self.setup.length
        self._done += len(found)
        return ends / self.rate, found

    def to_grasps(self, pinch: str = "pinch", fist: str = "fist") -> np.ndarray:
        """The matrix [labels, 3] that sums labels into GRASPS. Every other label is rest."""
        wanted = {plain(pinch): 1, plain(fist): 2}
        grasps = [wanted.get(plain(label), 0) for label in self.labels]
        named = {plain(name) for name in (pinch, fist)} - set(GRASPS)
        if not any(grasps) or not named <= set(map(plain, self.labels)):
            raise InputError(
                f"{self._model.path}: its labels are {', '.join(self.labels)}; "
                "say which of them is the fist or the pinch"
            )
        return np.eye(len(GRASPS))[grasps]

    def _read(self, samples: np.ndarray) -> np.ndarray:
        windows, dead = self._windows(samples)
        if not len(windows):
            return np.zeros((0, len(self.labels)))
        features = self._features(windows)
        # Silence on every channel is no fault of one, and leaves nothing to estimate from.
        died = dead & np.isfinite(self.setup.silence) & ~dead.all(axis=1, keepdims=True)
        for pattern in np.unique(died[died.any(axis=1)], axis=0):
            rows = (died == pattern).all(axis=1)
            missing = pattern[self._features.needs].any(axis=0)
            features[rows] = self._filler.fill(features[rows], missing)
        return self._model.run(["probabilities"], {"features": features.astype(np.float32)})[0]
