"""Blocks that read gestures from beam sweeps."""

from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Block, Converter, Hierarchy, Piece
from xrpose.errors import InputError, require_one_of
from xrpose.formats.files import StrPath
from xrpose.sensing.beams.classifier import DEFAULT_GESTURE_MODEL, GestureClassifier
from xrpose.sensing.beams.sweeps import BEAMS, SWEEP_RATE, WINDOW, frame_difference

HOP = 5
_OUTPUTS = ports.GESTURE, ports.NUMBER, ports.NUMBER


class sweep_windows(Converter):
    """Sweeps to windows of 20, one every `hop` sweeps, tagged with their last sweep's `time`.

    Args:
        rate: sweeps a second.
    """

    def __init__(self, hop: int = HOP, rate: float = SWEEP_RATE) -> None:
        require_one_of("hop", hop, range(1, 10_001))
        if not rate > 0:
            raise InputError(f"rate must be above 0, not {rate}")
        super().__init__([ports.SWEEP], [ports.window(WINDOW)], most=64)
        self._hop, self._rate, self._next = hop, rate, WINDOW
        self._history = np.zeros((0, ports.SWEEP[1]), np.float32)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        sweeps, total = (
            np.concatenate([self._history, inputs[0]]),
            self.nitems_read(0) + len(inputs[0]),
        )
        self._history = sweeps[1 - WINDOW :]
        while self._next <= total:
            window = sweeps[: len(sweeps) - (total - self._next)][-WINDOW:]
            yield Piece([window.reshape(1, -1)], {"time": [(self._next - 1) / self._rate]})
            self._next += self._hop


class sweep_difference(Block):
    """A window of 20 sweeps to the paper's frame difference, its 19 changes."""

    def __init__(self) -> None:
        super().__init__([ports.window(WINDOW)], [ports.window(WINDOW - 1)])

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        count = len(inputs[0])
        with np.errstate(invalid="ignore"):  # Missing readings stay missing.
            changes = frame_difference(inputs[0].reshape(count, WINDOW, -1))
        outputs[0][:] = changes.reshape(count, -1)


class _CheckedDifference(sweep_difference):
    """Differences no longer show their unit, so it is checked before they are taken."""

    def __init__(self, classifier: GestureClassifier) -> None:
        super().__init__()
        self._classifier = classifier

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        self._classifier.require_unit(inputs[0].reshape(-1, WINDOW, *BEAMS))
        super().process(inputs, outputs)


class gesture_classifier(Block):
    """A window to each gesture's probability; optionally the likeliest's index, and its confidence.

    All three are NaN for a window that cannot be read.

    Args:
        model: "compact" or an ONNX file. It decides whether windows are raw or differences.
    """

    def __init__(
        self, model: StrPath = DEFAULT_GESTURE_MODEL, threads: int = 1, provider: str | None = None
    ) -> None:
        self.classifier = GestureClassifier(model, threads, provider)
        super().__init__([ports.window(self.classifier.sweeps)], _OUTPUTS, optional_outputs=2)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        probabilities = self.classifier(inputs[0].reshape(len(inputs[0]), -1, *BEAMS))
        confidence = probabilities.max(axis=1)
        index = np.where(np.isnan(confidence), np.nan, probabilities.argmax(axis=1))
        for output, values in zip(outputs, (probabilities, index, confidence), strict=False):
            output[:] = values


class gesture_recognizer(Hierarchy):
    """Sweeps to the outputs of `gesture_classifier`, by way of whatever its model reads."""

    def __init__(
        self, model: StrPath = DEFAULT_GESTURE_MODEL, hop: int = HOP, rate: float = SWEEP_RATE
    ) -> None:
        self.classifier = gesture_classifier(model)
        reader = self.classifier.classifier
        differences = [_CheckedDifference(reader)] if reader.sweeps < WINDOW else []
        super().__init__([ports.SWEEP], _OUTPUTS)
        self._stages = [sweep_windows(hop, rate), *differences]
        self.connect(self, *self._stages, self.classifier)
        self.expose_outputs(self.classifier, _OUTPUTS)
