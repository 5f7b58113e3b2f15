"""The Qt block that shows the moving body."""

import time

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets

from gnuradio.xrpose.body.live import LiveSink
from gnuradio.xrpose.runtime import ports
from xrpose.body.render import BACKGROUND, LOST, SENT, render
from xrpose.outputs.deadlines import Shown
from xrpose.outputs.streams import Signal
from xrpose.senders import Sender

_REFRESH_MS = 33
_TALLEST = 600
_WARNING = QtGui.QColor(180, 35, 24)


class body_view(LiveSink):
    """Draws one user's latest pose, and beside it the sent one if the second input is connected.

    A body without a signal is pale, under a red label.

    Args:
        playout: the received pose's delay in milliseconds; below zero it predicts.

    Attributes:
        widget: the QWidget to put in a layout.
    """

    def __init__(self, user: int = 0, playout: float = 0) -> None:
        super().__init__(playout, [ports.POSE])
        self._sender = Sender(user)
        self._signal = Signal(time.monotonic())
        self._sent: np.ndarray | None = None
        self._ended_at: float | None = None
        self.widget = QtWidgets.QLabel()
        self.widget.setMinimumSize(580, 360)
        self.widget.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Ignored)
        self.widget.setAlignment(QtCore.Qt.AlignCenter)
        self.widget.setStyleSheet(f"background: rgb{BACKGROUND}")
        # Widgets belong to Qt's thread, which therefore fetches the pose at its own pace.
        self._timer = QtCore.QTimer(self.widget)
        self._timer.timeout.connect(self._draw)
        self._timer.start(_REFRESH_MS)

    def show(self, shown: Shown) -> None:
        if shown.sender == self.followed.get(self._sender.user):
            self._sender, self._sent = shown.sender, self.extras.get(shown.sender)
            for measured in shown.measured:
                self._signal.update(shown.pose, measured, time.monotonic())

    def begin(self) -> None:
        super().begin()
        self._ended_at = None

    def finish(self) -> None:
        super().finish()
        self._ended_at = time.monotonic()

    def _draw(self) -> None:
        if self._signal.pose is None:
            self.widget.setText(f"{self._sender.name} has not been heard yet")
            return
        now = self._ended_at or time.monotonic()
        warning = self._signal.warning(now)
        label = f"{self._sender.name}: {warning or ('ended' if self._ended_at else 'received')}"
        colour = LOST if self._signal.outage(now) else self._sender.colour
        shown = [(self._signal.pose, colour, label, bool(warning))]
        if self._sent is not None:
            shown.insert(0, (self._sent, SENT, "sent", False))
        height = min(self.widget.height(), int(self.widget.width() * 1.25 / len(shown)), _TALLEST)
        pixels = np.hstack([render(pose, height, colour) for pose, colour, *_ in shown])
        width = pixels.shape[1]
        image = QtGui.QImage(pixels.data, width, height, 3 * width, QtGui.QImage.Format_RGB888)
        pixmap = QtGui.QPixmap.fromImage(image)
        with QtGui.QPainter(pixmap) as painter:
            for index, (*_, label, warns) in enumerate(shown):
                box = QtCore.QRect(index * width // len(shown), 0, width // len(shown), 24)
                if warns:
                    painter.fillRect(box, _WARNING)
                painter.setPen(QtCore.Qt.white if warns else QtCore.Qt.black)
                painter.drawText(box, QtCore.Qt.AlignCenter, label)
        self.widget.setPixmap(pixmap)
