"""A live 3D page with every person's sent and received body, and the beam map."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from xrpose.body.skin import Skin
from xrpose.channel.places import Place
from xrpose.mac.station import Station
from xrpose.outputs.live_page import panel
from xrpose.outputs.live_page.beam_map import beam_map
from xrpose.outputs.live_page.place_stage import PlaceStage, Position
from xrpose.outputs.live_page.roster import Roster, on_stage
from xrpose.outputs.live_page.schedule import Board
from xrpose.outputs.live_page.server import start_server, stop_server
from xrpose.outputs.live_page.stage import Stage
from xrpose.senders import Sender
from xrpose.sensing.beams.sweeps import WINDOW

_REFRESH_SECONDS = 1 / 30
# The page may take this share of a core, however many bodies there are.
_DUTY = 0.25
_RECEIPT_SECONDS = 5


class Viewer:
    """Serves the page, on loopback unless `address` names another host.

    Attributes:
        url: where to open it.
        figures: called for the labels and values that the page shows, as plain text.
        pictures: SVG to show under the people. It is not escaped.
        captions: what to write under the "sent" and the "received" body.
        curls: the received body's hands [10], once they are known.
        sweeps: the latest beam sweeps [50, 56].
        stays_open: whether the page outlasts the stream, until `announce_end` is called.
    """

    def __init__(self, skin: Skin, address: str = "") -> None:
        self.server, self.url = start_server(address)
        self.figures: Callable[[], Mapping[str, str]] = dict
        self.pictures = ""
        self.captions = {"sent": "sent", "received": "received"}
        self.curls: np.ndarray | None = None
        self.sweeps = deque[np.ndarray](maxlen=WINDOW)
        self.stays_open = False
        self._roster, self._stage = Roster(), Stage(self.server, skin)
        self._skin = skin
        self._board: Board | None = None
        self._place: PlaceStage | None = None
        self._expected = 0
        gui = self.server.gui
        gui.configure_theme(show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        gui.add_html(panel.STYLE, order=-4)
        self._offline = gui.add_html(panel.offline_notice(), order=-3)
        self._panel = gui.add_html("", order=-2)
        self._pictures = gui.add_html("", order=-1)
        gui.add_button("Show everybody").on_click(lambda _: (self._place or self._stage).reframe())
        self._beam_map: Any = None
        self._sliders: list[Any] = []
        self._notice = ""
        self._ended_at: float | None = None
        self._closed = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)
        self._painter.start()

    def show(self, sender: Sender, role: str, pose: np.ndarray, measured: bool = True) -> None:
        """Give every pose [75] of a "sent" or "received" body. The latest is drawn."""
        self._roster.update(sender, role, pose, measured, time.monotonic())

    def watch_station(self, station: Station) -> None:
        """From now on, show its schedule and events, and each member's mode and SNR."""
        self._board = Board(station)

    def show_place(self, place: Place, people: int, position: Position) -> None:
        """From now on, draw users 0 to `people` - 1 where they are in `place`."""
        self._place = PlaceStage(self.server, self._skin, place, people, position)
        self._expected = people
        width, depth = np.ptp(place.outline, axis=0)
        self.pictures = (
            f"The floor is {width:.0f} m by {depth:.0f} m. Bodies are drawn at "
            f"{self._place.scale:g} times life size, on a disc in their mode's colour."
        )

    def add_noise_slider(self, label: str, db: float, on_change: Callable[[float], None]) -> None:
        slider = self.server.gui.add_slider(label, min(-20, db), max(20, db), 0.5, db)
        slider.on_update(lambda _: on_change(slider.value))
        self._sliders.append(slider)

    def end_stream(self) -> None:
        """No more poses will come."""
        if self.stays_open:
            self._end("The run has ended. Its results are being written.")
        else:
            self.announce_end("The run has ended.")

    def announce_end(self, text: str) -> None:
        """Leave `text` and the final figures on every open page, and close the server."""
        if not self._stop_painting():
            return
        try:
            self._end(text)
            self._offline.visible = False
            self.refresh()
            self._await_receipts()
        finally:
            stop_server(self.server)

    def close(self) -> None:
        if self._stop_painting():
            stop_server(self.server)

    def refresh(self) -> None:
        # The clock stops with the stream, whose end is no outage.
        now = self._ended_at or time.monotonic()
        people = self._roster.people(now)
        board = self._board
        grants, schedule = (board.look(), board.html()) if board else ({}, "")
        figures = self.figures()
        self._panel.content = panel.panel(
            self._notice, figures, people, now, schedule, grants, self._expected
        )
        self._pictures.content = self.pictures and f'<div class="xr">{self.pictures}</div>'
        if self.sweeps:
            image = beam_map(np.array(self.sweeps.copy()))
            label = "Power per beam pair (TX down, RX across), and its flicker"
            self._beam_map = self._beam_map or self.server.gui.add_image(
                image, label=label, format="png"
            )
            self._beam_map.image = image
        with self.server.atomic():
            if self._place:
                self._place.draw(people, now, grants)
                return
            ended = self._ended_at is not None
            self._stage.draw(on_stage(people, now), now, self.captions, self.curls, settle=ended)

    def _paint(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            # Processor time, since waiting for a busy host is no reason to draw even less often.
            started = time.thread_time()
            if self.server.get_clients():
                self.refresh()
            pause = max(_REFRESH_SECONDS, (time.thread_time() - started) * (1 / _DUTY - 1))

    def _end(self, notice: str) -> None:
        self._notice, self._ended_at = notice, self._ended_at or time.monotonic()
        for slider in self._sliders:
            slider.disabled = True

    def _stop_painting(self) -> bool:
        """Returns whether it was still going on."""
        was_painting = not self._closed.is_set()
        self._closed.set()
        self._painter.join()
        return was_painting

    def _await_receipts(self) -> None:
        """A page answers a request for a picture only after all that was sent before it."""
        deadline = time.monotonic() + _RECEIPT_SECONDS
        for client in self.server.get_clients().values():
            # A hidden tab receives the update but draws nothing, and a closed one raises.
            with contextlib.suppress(TimeoutError, RuntimeError):
                client.get_render(16, 16, timeout=max(deadline - time.monotonic(), 0))
