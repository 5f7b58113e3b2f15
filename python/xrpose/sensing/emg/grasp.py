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
from xrpose.sensing.emg.labels import label_key, unified

SIMULATED = "simulated"
_RATE_TOLERANCE = 0.05
_CHUNK_VALUES = 1 << 17


@dataclass(frozen=True)
class Imputer:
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
        """Features [n, size] with those that are `missing` [size] replaced.

        They are rebuilt from the posterior mean of the scores, z = (W^T W + noise I)^-1 W^T x,
        where W and x have only the observed features' rows.
        """
        observed = self.components[~missing]
        weights = np.linalg.solve(
            observed.T @ observed + self.noise * np.eye(observed.shape[1]), observed.T
        )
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
            calibration = json.loads(self._model.metadata["calibration"])
            classes, self.columns = (
                unified(list(map(str, calibration["labels"]))),
                list(calibration["columns"]),
            )
            self.setup = Setup(**calibration["setup"])
            self._imputer = Imputer(
                **{k: np.array(v, float) for k, v in calibration["filler"].items()}
            )
            self._windows, self._features = Windows(self.setup), Features(self.setup)
            size = self._features.source_channels.shape[1]
            self._imputer.fill(np.zeros((1, size)), np.zeros(size, bool))  # Checks its shapes.
        except (LookupError, TypeError, ValueError, ArithmeticError):
            raise InputError(f"{model}: holds no calibration from xrpose-train grasp") from None
        inputs = {"features": [None, size]}
        self._model.require(inputs, {"probabilities": [None, len(classes)]})
        # A model from release 0.2.0 may have a class for each spelling of one label.
        self.labels: list[str] = list(dict.fromkeys(classes))
        self._to_labels = np.eye(len(self.labels))[list(map(self.labels.index, classes))]
        self.rate, self._done = rate or self.setup.rate, 0
        if not abs(self.rate / self.setup.rate - 1) <= _RATE_TOLERANCE:
            raise InputError(f"{model}: was calibrated at {self.setup.rate:g} Hz, not {rate:g}")

    def __call__(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The next samples [n, channels] to each new window's end in seconds, and [m, labels]."""
        return self.read(samples)[:2]

    def read(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As a call, and also whether any sensor gave a signal in each window [m]."""
        if samples.shape[1] != self.setup.channels:
            raise InputError(
                f"{self._model.path}: was calibrated on {self.setup.channels} channels, "
                f"not {samples.shape[1]}"
            )
        parts = [self._no_windows(), *map(self._read, chunks(samples))]
        probabilities, measured = map(np.concatenate, zip(*parts, strict=True))
        ends = (self._done + np.arange(len(probabilities))) * self.setup.hop + self.setup.length
        self._done += len(probabilities)
        return ends / self.rate, probabilities, measured

    def to_grasps(self, pinch: str = "pinch", fist: str = "fist") -> np.ndarray:
        """The matrix [labels, 3] that sums labels into GRASPS. Every other label is rest."""
        pinches, fists = self._labels_named(pinch), self._labels_named(fist)
        unknown = [
            name
            for name, matches in ((pinch, pinches), (fist, fists))
            if not matches and label_key(name) not in GRASPS
        ]
        if unknown or not (pinches or fists):
            raise InputError(
                f"{self._model.path}: its labels are {', '.join(self.labels)}; "
                "say which of them is the fist or the pinch"
            )
        grasps = np.zeros(len(self.labels), int)
        grasps[pinches], grasps[fists] = GRASPS.index("pinch"), GRASPS.index("fist")
        return np.eye(len(GRASPS))[grasps]

    def _labels_named(self, name: str) -> list[int]:
        """The labels of that name or, failing one, those that differ only in punctuation."""
        for key in (label_key, lambda text: plain(label_key(text))):
            if key(name) and (
                matches := [at for at, x in enumerate(self.labels) if key(x) == key(name)]
            ):
                return matches
        return []

    def _no_windows(self) -> tuple[np.ndarray, np.ndarray]:
        return np.zeros((0, len(self.labels))), np.zeros(0, bool)

    def _read(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        windows, dead = self._windows(samples)
        if not len(windows):
            return self._no_windows()
        features = self._features(windows)
        # If every channel is silent, there is nothing to estimate from.
        failed = dead & np.isfinite(self.setup.silence) & ~dead.all(axis=1, keepdims=True)
        for pattern in np.unique(failed[failed.any(axis=1)], axis=0):
            rows = (failed == pattern).all(axis=1)
            missing = pattern[self._features.source_channels].any(axis=0)
            features[rows] = self._imputer.fill(features[rows], missing)
        [probabilities] = self._model.run(
            ["probabilities"], {"features": features.astype(np.float32)}
        )
        # Raw sEMG is never silent, but an envelope sensor may give a flat zero at rest.
        return probabilities @ self._to_labels, np.logical_or(
            ~dead.all(axis=1), self.setup.envelope
        )
