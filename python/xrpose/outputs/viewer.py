"""A live 3D page with every user's sent and received body, and the beam map."""

import contextlib
import io
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import viser

from xrpose.body import hands, mannequin
from xrpose.body.render import RECEIVED, SENT
from xrpose.body.skin import Skin, capsule_faces, capsule_vertices, mannequin_skin
from xrpose.errors import InputError
from xrpose.outputs.address import parse_address
from xrpose.outputs.beam_map import beam_map
from xrpose.sensing.beams.sweeps import WINDOW

PORT = 8080
_REFRESH_SECONDS = 1 / 30
# The page may take this share of a core, however many bodies there are.
_DUTY = 0.25
_SPACING = 1.2
# A body that travels reappears on its own spot once it is this far away.
_ROAMING = 2.5


class Viewer:
    """Serves the page, on loopback unless `address` names another host.

    Attributes:
        url: where to open it.
        figures: called for the text that the page shows.
        captions: what to write over the "sent" and the "received" body.
        curls: the received body's hands [10], once they are known.
        sweeps: the latest beam sweeps [50, 56].
    """

    def __init__(self, skin: Skin, address: str = "") -> None:
        host, port = parse_address(address, PORT)
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # Its banner.
                self.server = viser.ViserServer(host, port, "gr-xrpose", verbose=False)
        except (OSError, RuntimeError) as error:
            raise InputError(f"cannot serve the viewer at {host}:{port} ({error})") from None
        self.url = f"http://{host}:{self.server.get_port()}"
        self.figures: Callable[[], Mapping[str, str]] = dict
        self.captions = {"sent": "sent", "received": "received"}
        self.curls: np.ndarray | None = None
        self.sweeps = deque[np.ndarray](maxlen=WINDOW)
        self._beam_map: Any = None
        self.server.gui.configure_theme(show_logo=False, show_share_button=False)
        self.server.scene.set_up_direction("+y")
        self.server.scene.add_grid("/floor", 40, 40, plane="xz", cell_size=0.5)
        self.server.initial_camera.position = (0.4, 1.5, 2.6)
        self.server.initial_camera.look_at = (0.0, 0.95, 0.0)
        self._text = self.server.gui.add_markdown("")
        self._skin, self._closed = skin, threading.Event()
        self._poses: dict[tuple[int, str], np.ndarray] = {}
        self._bodies: dict[tuple[int, str], tuple[Any, Any, np.ndarray]] = {}
        self._painter = threading.Thread(target=self._paint, daemon=True)
        self._painter.start()

    def show(self, user: int, role: str, pose: np.ndarray) -> None:
        """Make `pose` the latest of a user's "sent" or "received" body."""
        self._poses[user, role] = pose

    def add_ebno_slider(self, ebno: float, on_change: Callable[[float], None]) -> None:
        slider = self.server.gui.add_slider("Eb/N0, dB", min(-20, ebno), max(20, ebno), 0.5, ebno)
        slider.on_update(lambda _: on_change(slider.value))

    def close(self) -> None:
        self._closed.set()
        self._painter.join()
        with contextlib.redirect_stdout(io.StringIO()):
            self.server.stop()

    def refresh(self) -> None:
        for key in list(self._poses):
            self._draw(*key, self._poses.pop(key))
        if self.sweeps:
            image = beam_map(np.array(self.sweeps.copy()))
            label = "Power per beam pair (TX down, RX across), and its flicker"
            self._beam_map = self._beam_map or self.server.gui.add_image(
                image, label=label, format="png"
            )
            self._beam_map.image = image
        self._text.content = "  \n".join(f"{k}: **{v}**" for k, v in self.figures().items())

    def _paint(self) -> None:
        pause = 0.0
        while not self._closed.wait(pause):
            started = time.monotonic()
            if self.server.get_clients():
                self.refresh()
            pause = max(_REFRESH_SECONDS, (time.monotonic() - started) / _DUTY)

    def _draw(self, user: int, role: str, pose: np.ndarray) -> None:
        pose = mannequin.grounded(pose[None])[0]
        (vertices, faces), scene = self._surface(role, pose), self.server.scene
        if (user, role) not in self._bodies:
            name, colour = f"/user{user}/{role}", SENT if role == "sent" else RECEIVED
            mesh = scene.add_mesh_simple(name, vertices, faces, color=colour)
            text = f"user {user}, " * (user > 0) + self.captions[role]
            label = scene.add_label(f"{name}-label", text, anchor="bottom-center")
            self._bodies[user, role] = mesh, label, pose[72:] * (1, 0, 1)
        mesh, label, origin = self._bodies[user, role]
        if math.dist(pose[[72, 74]], origin[::2]) > _ROAMING:
            origin[::2] = pose[[72, 74]]
        column = (user % 4 + 1) // 2 * (-1) ** user * 2 + (-0.5 if role == "sent" else 0.5)
        shift = _SPACING * np.array([column, 0, -2 * (user // 4)]) - origin
        with self.server.atomic():
            mesh.vertices = (vertices + shift).astype(np.float32)
            if len(mesh.faces) != len(faces):
                mesh.faces = faces.astype(np.uint32)
        label.position = pose[72:] + shift + (0, 0.9, 0)

    def _surface(self, role: str, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if role == "sent" or self.curls is None or self._skin is not mannequin_skin():
            return self._skin.posed(pose), self._skin.faces
        ends = hands.capsule_ends(pose, self.curls) + pose[72:]
        return capsule_vertices(ends, hands.RADII), capsule_faces(len(ends))
