"""The paths through an empty box of a room, by the method of images."""

import itertools
from dataclasses import dataclass

import numpy as np

from xrpose.sensing.beams.sweeps import CARRIER

_MAX_BOUNCES = 2


def _permittivity(real: float, conductivity: float, exponent: float) -> complex:
    """A building material of ITU-R P.2040, Table 3, at the carrier."""
    gigahertz = CARRIER / 1e9
    return real - 17.98j * conductivity * gigahertz**exponent / gigahertz


PLASTERBOARD = _permittivity(2.73, 0.0085, 0.9395)
CONCRETE = _permittivity(5.24, 0.0462, 0.7822)


def reflection(permittivity: complex, cosine: np.ndarray, in_plane: bool = False) -> np.ndarray:
    """Fresnel's reflection coefficient, (a cos - root) / (a cos + root).

    Here root = sqrt(permittivity - sin^2). a is 1 for TE polarization, and the permittivity for TM,
    whose electric field is `in_plane` of incidence.
    """
    root = np.sqrt(permittivity - 1 + cosine**2)
    outside = cosine * (permittivity if in_plane else 1)
    return (outside - root) / (outside + root)


@dataclass(frozen=True)
class Path:
    """Its corners [2 + bounces, 3] from transmitter to receiver, and the walls' total factor."""

    corners: np.ndarray
    reflection: complex


@dataclass(frozen=True)
class Room:
    """Metres, Y up, with the person's mark at the origin. The arrays face each other across it."""

    low: tuple[float, float, float] = (-1.9, 0.0, -3.2)
    high: tuple[float, float, float] = (2.6, 2.8, 3.0)
    transmitter: tuple[float, float, float] = (0.0, 1.3, 2.0)
    receiver: tuple[float, float, float] = (0.0, 1.3, -2.0)

    def paths(self) -> list[Path]:
        """The line of sight first, then every path of one or two bounces."""
        walls = [(axis, side[axis]) for axis in range(3) for side in (self.low, self.high)]
        orders = (itertools.permutations(walls, count) for count in range(_MAX_BOUNCES + 1))
        found = (self._trace(order) for order in itertools.chain.from_iterable(orders))
        # A path into the very edge of two walls is found in both orders.
        return list({(p.corners.round(6) + 0.0).tobytes(): p for p in found if p}.values())

    def _trace(self, walls: tuple[tuple[int, float], ...]) -> Path | None:
        images = [np.array(self.receiver)]
        for axis, position in reversed(walls):
            images.insert(0, images[0] + np.eye(3)[axis] * 2 * (position - images[0][axis]))
        corners, coefficient = [np.array(self.transmitter)], 1 + 0j
        for (axis, position), image in zip(walls, images, strict=False):
            ray = image - corners[-1]
            if not 0 <= (share := (position - corners[-1][axis]) / (ray[axis] or np.nan)) <= 1:
                return None
            corners.append(corners[-1] + share * ray)
            if ((corners[-1] - self.low) * (self.high - corners[-1]) < -1e-9).any():
                return None
            # The arrays are polarized vertically.
            material, cosine = (PLASTERBOARD, CONCRETE)[axis == 1], ray[axis] / np.linalg.norm(ray)
            coefficient *= complex(reflection(material, abs(cosine), in_plane=axis == 1))
        return Path(np.array([*corners, self.receiver]), coefficient)
