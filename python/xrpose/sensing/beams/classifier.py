"""Reads gestures from windows of sweeps with an ONNX model."""

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.models import SHIPPED, Model
from xrpose.sensing.beams.gestures import GESTURES
from xrpose.sensing.beams.sweeps import BEAMS, WINDOW

DEFAULT_GESTURE_MODEL = "compact"


class GestureClassifier:
    """A model takes `windows` [n, 20 or 19, 50, 56] and gives `logits` [n, 8].

    Args:
        model: "compact", which knows the simulated room alone, or an ONNX file.

    Attributes:
        sweeps: 20 if it reads raw windows, 19 if their frame differences.
    """

    def __init__(
        self, model: StrPath = DEFAULT_GESTURE_MODEL, threads: int = 1, provider: str | None = None
    ) -> None:
        path = SHIPPED / "gesture-compact.onnx" if model == DEFAULT_GESTURE_MODEL else model
        self.model = Model(path, threads, provider)
        differences = self.model.shapes.get("windows", [])[1:2] == [WINDOW - 1]
        self.sweeps = WINDOW - differences
        self.model.require(
            {"windows": [None, self.sweeps, *BEAMS]},
            {"logits": [None, len(GESTURES)]},
            kind="gesture",
        )

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """The probability [n, 8] of each of GESTURES. The largest is the confidence.

        A window with a power that is not finite tells nothing, and gets equal probabilities.
        """
        if windows.shape[1:] != (self.sweeps, *BEAMS):
            raise InputError(f"windows must be [n, {self.sweeps}, 50, 56], not {windows.shape}")
        [logits] = self.model.run(["logits"], {"windows": np.asarray(windows, np.float32)})
        usable = np.isfinite(windows.sum(axis=(1, 2, 3))) & np.isfinite(logits).all(axis=1)
        logits = np.where(usable[:, None], logits, 0)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
