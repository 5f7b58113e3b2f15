"""What limbs do to a 60 GHz wave: blockage, and specular reflection.

Limbs are given by `ends` [n, limbs, 2, 3] and `radii` [limbs], in metres.
"""

import numpy as np

from xrpose.sensing.beams.room import reflection
from xrpose.sensing.beams.sweeps import WAVELENGTH

SKIN = 7.98 - 10.9j  # Dry skin's permittivity at 60 GHz (Gabriel et al., 1996).
# A reflection fades out over this last part of the cosine, before its point passes into shadow.
_GRAZING = 0.05


def blockage(
    rays: np.ndarray, ends: np.ndarray, radii: np.ndarray, beyond: np.ndarray | None = None
) -> np.ndarray:
    """The factor [n, rays, limbs] by which each limb attenuates each ray's field.

    This is blockage model B of 3GPP TR 38.901 (7.6.4.2): knife-edge diffraction at the four edges
    of a screen that faces the ray. Each screen is one limb's outline as the ray sees it.

    factor = 1 - (F_h1 + F_h2) (F_w1 + F_w2),
    F = arctan(±(pi / 2) sqrt((pi / wavelength) (D1 + D2 - r))) / pi,

    where D1 + D2 is the path by way of an edge, and r the direct one.

    Args:
        rays: their starts and ends, [n or 1, rays, 2, 3].
        beyond: [rays, 2], how much of a reflected path lies before and after each ray.
    """
    ends, radii, rays = (np.asarray(x, np.float32) for x in (ends, radii, rays))
    heading, length = _unit(rays[:, :, 1] - rays[:, :, 0])
    heading, length = _components_first(heading[:, :, None]), length[..., None]
    centre = _components_first(ends.mean(axis=2)[:, None]) - _components_first(rays[:, :, None, 0])
    axis = _components_first((ends[:, :, 1] - ends[:, :, 0])[:, None])
    along = (centre * heading).sum(axis=0)
    axis = axis - (axis * heading).sum(axis=0) * heading
    projected_length = np.sqrt((axis**2).sum(axis=0)) + 1e-9
    lengthwise = (centre * axis).sum(axis=0) / projected_length
    crosswise = np.sqrt(np.maximum((centre**2).sum(axis=0) - along**2 - lengthwise**2, 0))
    before, after = along, length - along
    # Fading a limb in as it passes a ray's end keeps the power continuous.
    between = (np.minimum(before, after) / radii).clip(0, 1)
    if beyond is not None:
        before, after = before + beyond[:, :1], after + beyond[:, 1:]
    before, after = np.maximum(before, 1e-3), np.maximum(after, 1e-3)

    def edge(offset: np.ndarray) -> np.ndarray:
        # D1 + D2 - r, in a form that avoids cancellation.
        excess_path = sum(1 / (np.sqrt(side**2 + offset**2) + side) for side in (before, after))
        return np.arctan(np.pi / 2 * offset * np.sqrt(np.pi / WAVELENGTH * excess_path)) / np.pi

    half = np.maximum(projected_length / 2, radii)
    height = edge(lengthwise + half) - edge(lengthwise - half)
    width = edge(crosswise + radii) - edge(crosswise - radii)
    return 1 - between * height * width


def specular_reflections(
    transmitter: np.ndarray, receiver: np.ndarray, ends: np.ndarray, radii: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each limb's specular point [n, limbs, 3], and its complex sqrt(cross-section) in metres.

    A limb is a spheroid of skin in geometrical optics: the cross-section is pi R1 R2 |Γ|², with
    the radii of curvature at the point whose normal halves the angle between the two arrays.
    """
    centre = ends.mean(axis=2)
    axis, length = _unit(ends[:, :, 1] - ends[:, :, 0])
    long, short = np.maximum(length / 2, radii) ** 2, radii**2

    def bisector(points: np.ndarray) -> np.ndarray:
        return (_unit(transmitter - points)[0] + _unit(receiver - points)[0]) / 2

    normal = _unit(bisector(centre))[0]
    tilt = (normal * axis).sum(axis=-1)
    extent = short + (long - short) * tilt**2
    outwards = short[:, None] * normal + ((long - short) * tilt)[..., None] * axis
    points = centre + outwards / np.sqrt(extent)[..., None]
    cosine = (normal * bisector(points)).sum(axis=-1).clip(0, 1)
    lit = np.minimum(cosine / _GRAZING, 1)
    return points, np.sqrt(np.pi * long) * short / extent * reflection(SKIN, cosine) * lit


def _unit(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    length = np.linalg.norm(vectors, axis=-1)
    return vectors / (length[..., None] + 1e-12), length


def _components_first(vectors: np.ndarray) -> np.ndarray:
    """x, y and z first, since NumPy is slow along a last axis of three."""
    return np.ascontiguousarray(np.moveaxis(vectors, -1, 0))
