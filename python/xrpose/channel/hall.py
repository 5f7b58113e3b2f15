"""A sports hall of concrete: mirror images of the station, diffuse scatterers and shadowing."""

import itertools

import numpy as np

from xrpose.channel.routes import SPEED_OF_LIGHT, Rays, Route, along

SIZE = np.array([60.0, 40.0, 10.0])
STATION = np.array([0.3, 20.0, 6.0])  # On a short wall, facing along X.
CARRIER = 3.5e9
HEADSET_DBM, STATION_DBM = -20.0, 10.0
WAVELENGTH = SPEED_OF_LIGHT / CARRIER
HEAD_HEIGHT = (1.5, 1.8)
PERMITTIVITY = 5.24 - 0.632j  # Concrete at the carrier, from ITU-R P.2040.
DIFFUSE_SHARE = 0.4  # Of the power that a surface reflects.
SHADOWING_DB, SHADOWING_DISTANCE = 4.0, 10.0
_REFLECTIONS, _TILE = 2, 13.0
_WAYPOINTS, _WALL_DISTANCE, _SPACING = 8, 1.0, 0.5


class Hall:
    """The paths to any point of the hall, from a level row of antennas half a wavelength apart.

    All antennas are vertically polarized, which is taken as TE at the walls and as TM at the floor
    and the ceiling. The scatterers and the shadowing are part of the building, so no seed of a
    simulation changes them.
    """

    def __init__(self, antennas: int) -> None:
        self._antennas, rng = antennas, np.random.default_rng(0)
        orders = itertools.product(range(-_REFLECTIONS, _REFLECTIONS + 1), repeat=3)
        order = np.array(sorted(orders, key=lambda order: sum(map(abs, order))))
        order = order[abs(order).sum(axis=1) <= _REFLECTIONS]
        self._bounces, self._mirrored = abs(order), 1 - 2 * (order % 2)
        self._images = (order + order % 2) * SIZE + self._mirrored * STATION
        self._scatterers, self._normals, self._areas = _tiles(rng)
        self._lit_distance, towards = _unit(self._scatterers - STATION)
        cosines = abs(towards)
        intercepted = self._areas * (cosines * self._normals).sum(axis=1)
        # As a disc does, a tile beside the station intercepts no more than half of the sphere.
        solid_angle = intercepted / (self._lit_distance**2 + intercepted / (2 * np.pi))
        reflected = (abs(fresnel(cosines)) ** 2 * self._normals).sum(axis=1)
        phases = np.exp(2j * np.pi * rng.random(len(towards)))
        self._lit = self._array(towards) * phases * np.sqrt(DIFFUSE_SHARE * reflected * solid_angle)
        # Waves with these wavenumbers add up to a field whose correlation is exp(-r / distance).
        wavenumbers = np.sqrt(rng.random(64) ** -2.0 - 1) / SHADOWING_DISTANCE
        waves = wavenumbers * np.exp(2j * np.pi * rng.random(64))
        self._shadow_waves = np.stack([waves.real, waves.imag], axis=1)
        self._shadow_phases = 2 * np.pi * rng.random(64)

    def route(self, person: int, rng: np.random.Generator) -> Route:
        """A loop past random waypoints, with its corners rounded by Chaikin's method."""
        corners = rng.uniform(_WALL_DISTANCE, SIZE[:2] - _WALL_DISTANCE, (_WAYPOINTS, 2))
        for _ in range(4):
            step = np.roll(corners, -1, axis=0) - corners
            corners = np.stack([corners + step / 4, corners + 3 * step / 4], axis=1).reshape(-1, 2)
        floor = along(np.r_[corners, corners[:1]], _SPACING)[:-1]
        points = np.c_[floor, np.full(len(floor), rng.uniform(*HEAD_HEIGHT))]
        return Route(points, lambda index: self.rays(points[index]))

    def rays(self, point: np.ndarray) -> Rays:
        """The direct path first, then the reflections, then the scatterers."""
        distance, travel = _unit(point - self._images)
        reflection = (fresnel(abs(travel)) * (1 - DIFFUSE_SHARE) ** 0.5) ** self._bounces
        specular = self._array(travel * self._mirrored) * (reflection.prod(axis=1) / distance)
        # A tile scatters by Lambert's law. Close to it, the power levels off as a disc's does.
        onward, away = _unit(point - self._scatterers)
        cosine = (abs(away) * self._normals).sum(axis=1)
        diffuse = self._lit * np.sqrt(cosine / (np.pi * onward**2 + self._areas))
        length = np.r_[distance, self._lit_distance + onward]
        scale = WAVELENGTH / (4 * np.pi) * 10 ** (self.shadowing_db(point) / 20)
        gain = np.c_[specular, diffuse] * (scale * np.exp(-2j * np.pi * length / WAVELENGTH))
        return Rays(point, gain, length, np.r_[self._images, self._scatterers])

    def shadowing_db(self, point: np.ndarray) -> float:
        """What obstacles and other people add to every path: Gudmundson's log-normal model."""
        waves = np.cos(self._shadow_waves @ point[:2] + self._shadow_phases)
        return float(SHADOWING_DB * (2 / len(waves)) ** 0.5 * waves.sum())

    def _array(self, direction: np.ndarray) -> np.ndarray:
        """The antennas' amplitudes [antennas, n] towards unit vectors [n, 3]."""
        steering = np.exp(1j * np.pi * np.arange(self._antennas)[:, None] * direction[:, 1])
        return np.asarray(steering * 10 ** (element_gain_db(direction) / 20))


def element_gain_db(direction: np.ndarray) -> np.ndarray:
    """The antenna of 3GPP TR 38.901, Table 7.3-1, facing along X: 8 dBi, and 65 degrees wide."""
    azimuth, elevation = np.arctan2(direction[:, 1], direction[:, 0]), np.arcsin(direction[:, 2])
    return np.asarray(8 - np.minimum(12 * (azimuth**2 + elevation**2) / np.radians(65) ** 2, 30))


def fresnel(cosines: np.ndarray) -> np.ndarray:
    """Reflection coefficients [n, 3] at these cosines of incidence on planes across X, Y and Z."""
    root = np.sqrt(PERMITTIVITY - 1 + cosines**2)
    scaled = cosines * np.array([1, 1, PERMITTIVITY])
    return np.asarray((scaled - root) / (scaled + root))


def _tiles(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A random point on each tile of the six surfaces, the axis across the tile, and its area."""
    points, normals, areas = [], [], []
    for axis, side in itertools.product(range(3), (0, 1)):
        counts = np.rint(SIZE / _TILE).astype(int)
        counts[axis] = 1
        for tile in np.ndindex(*counts):
            points.append((tile + rng.uniform(0.2, 0.8, 3)) * SIZE / counts)
            points[-1][axis] = side * SIZE[axis]
            normals.append(np.eye(3)[axis])
            areas.append(SIZE.prod() / SIZE[axis] / counts.prod())
    return np.array(points), np.array(normals), np.array(areas)


def _unit(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    norm = np.linalg.norm(vectors, axis=1)
    return norm, vectors / norm[:, None]
