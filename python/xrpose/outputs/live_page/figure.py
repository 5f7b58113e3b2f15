"""One person in the live page's scene: a name, and each body on its own patch of floor."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import viser

from xrpose.body import hands, mannequin
from xrpose.body.render import SENT, Colour
from xrpose.body.skin import Skin, capsule_faces, capsule_vertices, mannequin_skin
from xrpose.outputs.live_page.layout import BODY_WIDTH, NAME_HEIGHT
from xrpose.outputs.live_page.roster import Person
from xrpose.outputs.streams import Signal

_FLOOR, _WEAK_FLOOR, _LOST_FLOOR = (232, 234, 238), (255, 214, 110), (235, 60, 60)
_FLOOR_RADIUS, _TILE = 0.68, 0.34
_LOST_OPACITY = 0.3
# A body may be this many metres off its floor's centre. The floor follows with this time constant.
_MAX_LEAD, _FOLLOW_SECONDS = 0.2, 0.4
_GLIDE_SECONDS = 0.25
_HIGHEST_ROOT = 1.3


class Figure:
    """A person's bodies and name. `position` [3] is where they stand now."""

    def __init__(self, scene: viser.SceneApi, skin: Skin, name: str, position: np.ndarray) -> None:
        self.position = position
        self._scene, self._skin, self._name = scene, skin, name
        self._frame = scene.add_frame(name, show_axes=False, position=position)
        self._label = _Label(scene, f"{name}/name", (0, NAME_HEIGHT, 0), "bottom-center")
        self._bodies: dict[str, _Body] = {}

    def glide(self, target: np.ndarray, seconds: float) -> None:
        """Move towards `target`, as far as it gets in `seconds`."""
        remaining = (self.position - target) * math.exp(-seconds / _GLIDE_SECONDS)
        self.position = target + remaining if abs(remaining).max() > 0.01 else target
        self._frame.position = self.position

    def draw(
        self,
        person: Person,
        now: float,
        captions: Mapping[str, str],
        curls: np.ndarray | None,
        font_height: float,
    ) -> None:
        self._label.write(person.sender.name, font_height)
        small_font = 0.85 * font_height
        received = self._body("received", person.sender.colour)
        received.draw(person.received, now, curls, small_font)
        if person.sent:
            sent = self._body("sent", SENT)
            sent.draw(person.sent, now, None, small_font)
            sent.stand_at(-BODY_WIDTH / 2, captions["sent"], small_font)
            received.stand_at(BODY_WIDTH / 2, captions["received"], small_font)

    def remove(self) -> None:
        self._frame.remove()

    def _body(self, role: str, colour: Colour) -> "_Body":
        if role not in self._bodies:
            self._bodies[role] = _Body(self._scene, self._skin, f"{self._name}/{role}", colour)
        return self._bodies[role]


class _Label:
    def __init__(
        self, scene: viser.SceneApi, name: str, position: tuple[float, float, float], anchor: Any
    ) -> None:
        self._handle = scene.add_label(
            name, "", position=position, visible=False, font_size_mode="scene", anchor=anchor
        )

    def write(self, text: str, font_height: float) -> None:
        self._handle.text, self._handle.font_scene_height = text, font_height
        self._handle.visible = bool(text)


class _Body:
    """It walks as on a treadmill: the floor's lines pass beneath it."""

    def __init__(self, scene: viser.SceneApi, skin: Skin, name: str, colour: Colour) -> None:
        self._skin = skin
        self._frame = scene.add_frame(name, show_axes=False)
        self._floor = scene.add_cylinder(
            f"{name}/floor",
            _FLOOR_RADIUS,
            0.02,
            _FLOOR,
            radial_segments=48,
            wxyz=(0.5**0.5, 0.5**0.5, 0, 0),
            position=(0, -0.015, 0),
        )
        self._lines = scene.add_line_segments(
            f"{name}/lines", _floor_lines(np.zeros(3)), (176, 180, 188), thickness=0.008
        )
        self._mesh = scene.add_mesh_simple(
            f"{name}/body", skin.vertices, skin.faces, color=colour, visible=False
        )
        self._caption = _Label(scene, f"{name}/caption", (0, -0.03, _FLOOR_RADIUS), "top-center")
        self._warning = _Label(scene, f"{name}/warning", (0, NAME_HEIGHT - 0.04, 0), "top-center")
        self._middle, self._drawn_at = np.zeros(3), -math.inf

    def stand_at(self, across: float, caption: str, font_height: float) -> None:
        self._frame.position = (across, 0, 0)
        self._caption.write(caption, font_height)

    def draw(
        self, signal: Signal, now: float, curls: np.ndarray | None, font_height: float
    ) -> None:
        warning = signal.warning(now)
        self._warning.write(warning, font_height)
        if signal.outage(now):
            self._floor.color, self._mesh.opacity = _LOST_FLOOR, _LOST_OPACITY
        else:
            self._floor.color = _WEAK_FLOOR if warning else _FLOOR
            self._mesh.opacity = None
        if signal.pose is None:
            return
        pose = mannequin.grounded(signal.pose[None])[0]
        self._follow(pose[72:] * (1, 0, 1), now)
        pose[72:] -= self._middle
        pose[73] = min(pose[73], _HIGHEST_ROOT)
        vertices, faces = self._surface(pose, curls)
        self._mesh.vertices = vertices.astype(np.float32)
        if len(self._mesh.faces) != len(faces):
            self._mesh.faces = faces.astype(np.uint32)
        self._mesh.visible = True
        self._lines.points = _floor_lines(self._middle)

    def _follow(self, position: np.ndarray, now: float) -> None:
        lead = (position - self._middle) * math.exp((self._drawn_at - now) / _FOLLOW_SECONDS)
        self._middle = position - lead * _MAX_LEAD / max(math.hypot(*lead), _MAX_LEAD)
        self._drawn_at = now

    def _surface(self, pose: np.ndarray, curls: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        if curls is None or self._skin is not mannequin_skin():
            return self._skin.posed(pose), self._skin.faces
        ends = hands.capsule_ends(pose, curls) + pose[72:]
        return capsule_vertices(ends, hands.RADII), capsule_faces(len(ends))


def _floor_lines(middle: np.ndarray) -> np.ndarray:
    """The world's grid lines [n, 2, 3] within a round patch about `middle`, relative to it."""
    steps = np.arange(-_FLOOR_RADIUS, _FLOOR_RADIUS - _TILE / 2, _TILE)
    offsets = steps + -middle[[0, 2], None] % _TILE
    lines = np.zeros((2, len(steps), 2, 3), np.float32)
    lines[..., 0] = offsets[..., None]
    lines[..., 2] = np.sqrt(np.maximum(_FLOOR_RADIUS**2 - offsets**2, 0))[..., None] * (-1, 1)
    return np.concatenate([lines[0], lines[1, ..., ::-1]])
