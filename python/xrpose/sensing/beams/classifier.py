"""Reads gestures from windows of sweeps with an ONNX model."""

import numpy as np
from scipy.special import softmax

from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.models import SHIPPED, Model
from xrpose.sensing.beams.gestures import GESTURES
from xrpose.sensing.beams.readings import DECIBELS, repaired, unit_of
from xrpose.sensing.beams.sweeps import BEAMS, WINDOW

DEFAULT_GESTURE_MODEL = "compact"


class GestureClassifier:
    """A model takes `windows` [n, 20 or 19, 50, 56] and gives `logits` [n, 8].

    Args:
        model: "compact", which knows the simulated room alone, or an ONNX file.

    Attributes:
        sweeps: 20 if it reads raw windows, 19 if their frame differences.
        knows_simulated_room: whether it trained on simulated sweeps.
        unit: of the sweeps that it trained on; None if that is not known.
    """

    def __init__(
        self, model: StrPath = DEFAULT_GESTURE_MODEL, threads: int = 1, provider: str | None = None
    ) -> None:
        path = SHIPPED / "gesture-compact.onnx" if model == DEFAULT_GESTURE_MODEL else model
        self.model = Model(path, threads, provider)
        differences = self.model.shapes.get("windows", [])[1:2] == [WINDOW - 1]
        self.sweeps = WINDOW - 1 if differences else WINDOW
        self.model.require(
            {"windows": [None, self.sweeps, *BEAMS]},
            {"logits": [None, len(GESTURES)]},
            kind="gesture",
        )
        # Files that state no unit still name their data, and the simulator gives dB.
        self.knows_simulated_room = self.model.metadata.get("data", "").startswith("simulated")
        self.unit = (
            DECIBELS if self.knows_simulated_room else self.model.metadata.get("unit") or None
        )

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """The probability [n, 8] of each of GESTURES. The largest is the confidence.

        Missing readings are filled in. A window that cannot be read gets NaN.
        """
        if windows.shape[1:] != (self.sweeps, *BEAMS):
            raise InputError(f"windows must be [n, {self.sweeps}, 50, 56], not {windows.shape}")
        probabilities = np.full((len(windows), len(GESTURES)), np.nan, np.float32)
        readable = {at: x for at, x in enumerate(map(repaired, windows)) if x is not None}
        if readable:
            batch = np.stack(list(readable.values()))
            if self.sweeps == WINDOW:
                self.require_unit(batch)
            probabilities[list(readable)] = softmax(
                self.model.run(["logits"], {"windows": batch})[0], 1
            )
        return probabilities

    def require_unit(self, windows: np.ndarray) -> None:
        """Refuse raw windows [n, 20, 50, 56] that are clearly not in the model's unit.

        They are not converted, since power cannot be told from amplitude, nor mW from W.
        """
        first = next((x for x in map(repaired, windows) if x is not None), None)
        if self.unit and first is not None and (unit := unit_of(first)) not in (None, self.unit):
            fix = "10 log10 of the power" if self.unit == DECIBELS else "those that it trained on"
            raise InputError(
                f"the sweeps are in {unit}, but the gesture model reads {self.unit}; "
                f"save them as {fix}"
            )
