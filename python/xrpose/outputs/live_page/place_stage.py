"""The live page's scene for a simulated cell: its floor and station, and people where they are."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from xrpose.body import crowd, mannequin, skeleton
from xrpose.body.render import LOST
from xrpose.body.skin import Skin, capsule_faces, capsule_vertices
from xrpose.channel.places import Place
from xrpose.outputs.grants import MODE_COLOURS, Grant
from xrpose.outputs.live_page import layout
from xrpose.outputs.live_page.roster import Person
from xrpose.senders import Sender

Position = Callable[[int], tuple[float, float, float]]
"""From a person's number to their x, y and heading now."""

_FIELD_OF_VIEW, _PITCH = math.radians(25), math.radians(33)
_FLOOR, _INK = (226, 229, 235), (50, 50, 50)
_NAME_HEIGHT, _DISC_RADIUS = 1.9, 0.45
_UP = np.array([0.0, 1, 0])
_CAPTION_SHARES = 0.1, 0.065  # Of the floor's longer side, while all of it is in view.


class PlaceStage:
    """Each joint's part of the body is one mesh with an instance for each person.

    So a picture sends each part's place and rotation, and no vertices.

    Attributes:
        scale: how many times life size the bodies are.
    """

    def __init__(
        self, server: viser.ViserServer, skin: Skin, place: Place, people: int, position: Position
    ) -> None:
        self._server, self._skin, self._position = server, skin, position
        self._senders = list(map(Sender, range(people)))
        self.scale = crowd.enlargement(place.outline, people)
        self._framed: dict[int, float] = {}
        floor = _in_scene(np.c_[place.outline, np.zeros(len(place.outline))])
        station = _in_scene(np.array(place.station))
        self._corners = np.vstack([floor, floor + 1.2 * _NAME_HEIGHT * self.scale * _UP, station])
        self._add_place(floor, station)
        self._parts, owners = {}, skin.weights.argmax(axis=1)[skin.faces[:, 0]]
        for joint in np.unique(owners).tolist():
            used, faces = np.unique(skin.faces[owners == joint], return_inverse=True)
            self._parts[joint] = self._add_instances(f"joint-{joint}", skin.vertices[used], faces)
        ball = capsule_vertices(np.array([[(0, 0, 0), (0, 1e-3, 0)]]), np.ones((1, 2)))
        disc = ball * (_DISC_RADIUS, 0.03, _DISC_RADIUS)
        self._discs = self._add_instances("discs", disc, capsule_faces(1))
        self._labels = [self._add_label(sender.folder, "", station) for sender in self._senders]
        # Above the list of people, which may be long.
        self._in_full = server.gui.add_checkbox("All labels", False, order=-2.5)
        self._caption_size = tuple(np.ptp(floor, axis=0).max() * np.array(_CAPTION_SHARES))

    def reframe(self) -> None:
        """Bring the whole floor back into view at the next `draw`."""
        self._framed = {}

    def draw(self, people: list[Person], now: float, grants: Mapping[Sender, Grant]) -> None:
        self._frame_all()
        signals = {person.sender: person.received for person in people}
        poses = np.tile(mannequin.t_pose(), (len(self._senders), 1))
        colours = np.full((len(poses), 3), LOST, np.uint8)
        for user, sender in enumerate(self._senders):
            if (signal := signals.get(sender)) and signal.pose is not None:
                poses[user] = signal.pose
                colours[user] = LOST if signal.outage(now) else sender.colour
        x, y, headings = np.transpose([self._position(user) for user in range(len(poses))])
        feet = _in_scene(np.c_[x, y, 0 * x])
        self._draw_bodies(crowd.facing(poses, headings), feet, _linear(colours))
        own = [grants.get(sender, Grant()) for sender in self._senders]
        self._discs.batched_positions = feet.astype(np.float32)
        self._discs.batched_colors = _linear(np.array([MODE_COLOURS[x.mode] for x in own]))
        self._discs.visible = True
        in_full = crowd.captioned(np.c_[x, y], self._caption_size) | self._in_full.value
        for sender, label, grant, place in zip(self._senders, self._labels, own, feet, strict=True):
            warning = signals[sender].warning(now) if sender in signals else ""
            caption = f"{sender.name}\n{warning or grant.in_words()}"
            label.text = caption if in_full[sender.user] else str(sender.user)
            label.position = place + _NAME_HEIGHT * self.scale * _UP

    def _draw_bodies(self, poses: np.ndarray, feet: np.ndarray, colours: np.ndarray) -> None:
        transforms = self._skin.transforms(poses)
        places = feet[:, None] + self.scale * (transforms[..., 3] + poses[:, None, 72:])
        turns = Rotation.from_matrix(transforms[..., :3].reshape(-1, 3, 3)).as_quat()
        turns = np.roll(turns, 1, axis=1).reshape(len(poses), -1, 4)
        for joint, part in self._parts.items():
            part.batched_positions = places[:, joint].astype(np.float32)
            part.batched_wxyzs = turns[:, joint].astype(np.float32)
            part.batched_colors, part.visible = colours, True

    def _add_place(self, floor: np.ndarray, station: np.ndarray) -> None:
        scene, size = self._server.scene, np.ptp(floor, axis=0)
        self._server.initial_camera.fov = _FIELD_OF_VIEW
        self._server.initial_camera.near = size.max() / 100
        self._server.initial_camera.far = size.max() * 100
        slab = self.scale / 10 * _UP
        scene.add_box("/place/floor", _FLOOR, size + slab, position=floor.mean(axis=0) - slab / 2)
        mast = self.scale / 12, station[1], self.scale / 12
        scene.add_box("/place/mast", _INK, mast, position=station * (1, 0.5, 1))
        scene.add_icosphere("/place/array", self.scale / 5, _INK, position=station)
        self._add_label("station", "station", station + self.scale / 4 * _UP)

    def _add_instances(self, name: str, vertices: np.ndarray, faces: np.ndarray) -> Any:
        count = len(self._senders)
        return self._server.scene.add_batched_meshes_simple(
            f"/place/{name}",
            self.scale * vertices,
            faces.reshape(-1, 3),
            np.tile([1.0, 0, 0, 0], (count, 1)),
            np.zeros((count, 3)),
            batched_colors=np.full((count, 3), LOST, np.uint8),
            lod="off",
            cast_shadow=False,
            receive_shadow=False,
            visible=False,
        )

    def _add_label(self, name: str, text: str, position: np.ndarray) -> Any:
        return self._server.scene.add_label(
            f"/place/{name}", text, position=position, font_screen_scale=0.8, anchor="bottom-center"
        )

    def _frame_all(self) -> None:
        """A camera moves only when its window changes, so the user can orbit and zoom."""
        cameras = {number: client.camera for number, client in self._server.get_clients().items()}
        self._framed = {number: x for number, x in self._framed.items() if number in cameras}
        for number, camera in cameras.items():
            if not (camera.image_width and camera.image_height):
                continue
            if not math.isclose(camera.aspect, self._framed.get(number, 0), rel_tol=0.02):
                self._framed[number] = camera.aspect
                centre, distance = layout.frame(
                    self._corners, camera.aspect, _FIELD_OF_VIEW, _PITCH
                )
                with camera.client.atomic():
                    camera.position = centre + 1.04 * distance * layout.towards_camera(_PITCH)
                    camera.look_at = centre


def _linear(colours: np.ndarray) -> np.ndarray:
    """viser takes an instance's colour as linear light, unlike any other."""
    return np.asarray(np.rint(255 * (colours / 255) ** 2.2), np.uint8)


def _in_scene(points: np.ndarray) -> np.ndarray:
    return np.asarray(points @ skeleton.Z_UP_TO_Y_UP.T)
