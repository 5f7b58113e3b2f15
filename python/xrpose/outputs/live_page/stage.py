"""The live page's scene: everybody's figure, and each open page's camera."""

import math
from collections.abc import Mapping

import numpy as np
import viser

from xrpose.body.skin import Skin
from xrpose.outputs.live_page import layout
from xrpose.outputs.live_page.figure import Figure
from xrpose.outputs.live_page.roster import Person
from xrpose.senders import Sender

_FONT_SHARE = 0.03  # Of the window's height.
_LARGEST_FONT = 0.2  # In metres; a label in larger type would run into the next.


class Stage:
    """Cameras move only when the group or the window changes, so the user can orbit and zoom."""

    def __init__(self, server: viser.ViserServer, skin: Skin) -> None:
        self._server, self._skin = server, skin
        self._figures: dict[Sender, Figure] = {}
        self._framed: dict[int, tuple[object, float]] = {}
        self._drawn_at, self._font_height = -math.inf, _LARGEST_FONT
        server.scene.set_up_direction("+y")
        server.initial_camera.fov = layout.FIELD_OF_VIEW
        server.initial_camera.near = 0.5
        server.initial_camera.look_at = (0, 1, 0)
        server.initial_camera.position = (0, 1, 0) + 16 * layout.TOWARDS_CAMERA

    def reframe(self) -> None:
        """Bring everybody back into view at the next `draw`."""
        self._framed = {}

    def draw(
        self,
        people: list[Person],
        now: float,
        captions: Mapping[str, str],
        curls: np.ndarray | None,
        settle: bool = False,
    ) -> None:
        """`settle` puts everybody in their place at once, for the last picture."""
        cameras = {
            number: client.camera
            for number, client in self._server.get_clients().items()
            if client.camera.image_width and client.camera.image_height
        }
        if not (people and cameras):
            return
        for sender in self._figures.keys() - {person.sender for person in people}:
            self._figures.pop(sender).remove()
        bodies = 2 if any(person.sent for person in people) else 1
        # All pages share the scene, so the newest one's shape decides the rows.
        positions = layout.arrange(len(people), bodies, cameras[max(cameras)].aspect)
        for (sender, *_), position in zip(people, positions, strict=True):
            if sender not in self._figures:
                scene = self._server.scene
                self._figures[sender] = Figure(scene, self._skin, f"/{sender.folder}", position)
            self._figures[sender].glide(position, math.inf if settle else now - self._drawn_at)
        self._drawn_at = now
        self._frame_all(cameras, bodies)
        for person in people:
            self._figures[person.sender].draw(person, now, captions, curls, self._font_height)

    def _frame_all(self, cameras: Mapping[int, viser.CameraHandle], bodies: int) -> None:
        points = layout.corners(np.array([x.position for x in self._figures.values()]), bodies)
        bounds = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        for number in self._framed.keys() - cameras.keys():
            self._framed.pop(number, None)
        for number, camera in sorted(cameras.items()):
            # Only the window's shape counts, since viser changes its resolution with the load.
            last_bounds, last_aspect = self._framed.get(number, (None, 0.0))
            if bounds == last_bounds and math.isclose(camera.aspect, last_aspect, rel_tol=0.02):
                continue
            self._framed[number] = bounds, camera.aspect
            centre, distance = layout.frame(points, camera.aspect)
            with camera.client.atomic():
                camera.position = centre + distance * layout.TOWARDS_CAMERA
                camera.look_at = centre
            height = 2 * distance * math.tan(layout.FIELD_OF_VIEW / 2)
            self._font_height = min(_FONT_SHARE * height, _LARGEST_FONT)
