"""Draws the mannequin into an image by casting rays at its capsules, with no graphics driver.

The colours, camera, light and shadow are defined here for the report's player too.
"""

import numpy as np

from xrpose.body import mannequin, skeleton

SENT = (150, 160, 175)
RECEIVED = (235, 140, 60)
LOST = (225, 205, 205)
BACKGROUND = (250, 250, 250)
# The part of the camera's plane that is shown, in metres: left, right, bottom and top.
WINDOW = (-0.95, 0.95, -0.2, 2.2)
LIGHT = (-0.35, 0.55, 0.76)
# Brightness = AMBIENT + (1 - AMBIENT) normal . LIGHT, in the camera's axes.
AMBIENT = 0.62
YAW_DEG, PITCH_DEG = -25.0, 10.0

Colour = tuple[int, int, int]


def render(
    pose: np.ndarray, height: int = 360, colour: Colour = RECEIVED, yaw_deg: float = YAW_DEG
) -> np.ndarray:
    """One pose [75] as an RGB image, uint8 [height, width, 3]."""
    x, y = _pixel_centres(height)
    pitch, yaw = skeleton.to_matrices(np.radians([[PITCH_DEG, 0, 0], [0, yaw_deg, 0]]))
    lift = -mannequin.lowest(skeleton.global_rotations(pose[None]))[0]
    capsules = (mannequin.capsule_ends(pose[None])[0] + (0, lift, 0)) @ (pitch @ yaw).T
    depth = np.full((len(y), len(x)), -np.inf, np.float32)
    shade = np.zeros_like(depth)
    for ends, radii in zip(capsules, mannequin.RADII, strict=True):
        low, high = (ends.T - radii).min(axis=1), (ends.T + radii).max(axis=1)
        columns = slice(*np.searchsorted(x, [low[0], high[0]]))
        rows = slice(*np.searchsorted(-y, [-high[1], -low[1]]))
        surface, lit = _capsule(x[columns], y[rows, None], *ends.tolist(), *radii.tolist())
        nearer = surface > depth[rows, columns]
        np.copyto(depth[rows, columns], surface, where=nearer)
        np.copyto(shade[rows, columns], lit, where=nearer)
    floor = 1 - np.outer(*floor_shadow(height))
    image = (floor[..., None] * np.array(BACKGROUND, np.float32)).astype(np.uint8)
    body = depth > -np.inf
    image[body] = shade[body, None] * colour
    return image


def floor_shadow(height: int) -> tuple[np.ndarray, np.ndarray]:
    """The shadow under the body darkens a pixel by its row's factor times its column's."""
    x, y = _pixel_centres(height)
    return np.exp(-((y / 0.09) ** 2)), 0.16 * np.exp(-((x / 0.45) ** 2))


def _pixel_centres(height: int) -> tuple[np.ndarray, np.ndarray]:
    """Each column's x and each row's y in the camera's plane, in metres."""
    left, right, bottom, top = WINDOW
    scale = height / (top - bottom)
    x = left + (np.arange(round((right - left) * scale)) + 0.5) / scale
    y = top - (np.arange(height) + 0.5) / scale
    return x.astype(np.float32), y.astype(np.float32)


def _capsule(
    x: np.ndarray, y: np.ndarray, start: list[float], end: list[float], near: float, far: float
) -> tuple[np.ndarray, np.ndarray]:
    """The depth (-inf where missed) and brightness of a capsule at each pixel."""
    dx, dy, dz = (b - a for a, b in zip(start, end, strict=True))
    x, y = x - start[0], y - start[1]
    flat = dx * dx + dy * dy + 1e-9
    along = (x * dx + y * dy) / flat
    across = (x - along * dx) ** 2 + (y - along * dy) ** 2
    # The sphere that shows at a pixel lies further up an axis that leans towards the camera.
    half_chord = np.sqrt(np.maximum(min(near, far) ** 2 - across, 0))
    along = (along + half_chord * (dz / (flat * (flat + dz * dz)) ** 0.5)).clip(0, 1)
    x, y, radius = x - along * dx, y - along * dy, near + (far - near) * along
    squared = radius**2 - x**2 - y**2
    z = np.sqrt(np.maximum(squared, 0))
    light = (x * LIGHT[0] + y * LIGHT[1] + z * LIGHT[2]) / radius
    depth = np.where(squared > 0, start[2] + along * dz + z, -np.inf)
    return depth, AMBIENT + (1 - AMBIENT) * light
