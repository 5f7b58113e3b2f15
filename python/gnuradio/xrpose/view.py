"""The Qt block that shows the moving body."""

import numpy as np
from PyQt5 import QtCore, QtGui, QtWidgets

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Block
from xrpose.body.render import BACKGROUND, RECEIVED, SENT, render

_REFRESH_MS = 33
_TALLEST = 600


class body_view(Block):
    """Draws one user's latest pose, and beside it the sent one if the second input is connected.

    Attributes:
        widget: the QWidget to put in a layout.
    """

    def __init__(self, user: int = 0) -> None:
        super().__init__([ports.POSE] * 2, [], optional_inputs=1)
        self._user, self._users = user, tags.Follower("user", 0)
        self._latest: list[np.ndarray] = []
        self.widget = QtWidgets.QLabel()
        self.widget.setMinimumSize(580, 360)
        self.widget.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Ignored)
        self.widget.setAlignment(QtCore.Qt.AlignCenter)
        self.widget.setStyleSheet(f"background: rgb{BACKGROUND}")
        # Widgets belong to Qt's thread, which therefore fetches the pose at its own pace.
        self._timer = QtCore.QTimer(self.widget)
        self._timer.timeout.connect(self._draw)
        self._timer.start(_REFRESH_MS)

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        rows = np.flatnonzero(np.equal(self._users.read(self, len(inputs[0])), self._user))
        if len(rows):
            self._latest = [poses[rows[-1]].copy() for poses in inputs]

    def _draw(self) -> None:
        if not (poses := self._latest):
            return
        height = min(self.widget.height(), int(self.widget.width() * 1.25 / len(poses)), _TALLEST)
        shown = list(zip(poses, (RECEIVED, SENT), ("received", "sent"), strict=False))[::-1]
        pixels = np.hstack([render(pose, height, colour) for pose, colour, _ in shown])
        width = pixels.shape[1]
        image = QtGui.QImage(pixels.data, width, height, 3 * width, QtGui.QImage.Format_RGB888)
        pixmap = QtGui.QPixmap.fromImage(image)
        with QtGui.QPainter(pixmap) as painter:
            painter.setPen(QtCore.Qt.black)
            for index, (_, _, label) in enumerate(shown):
                box = QtCore.QRect(index * width // len(shown), 0, width // len(shown), 24)
                painter.drawText(box, QtCore.Qt.AlignCenter, label)
        self.widget.setPixmap(pixmap)
