"""Routes whose paths were traced in advance, and their .npz file."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

import numpy as np

from xrpose.channel.multipath import LONGEST_DELAY
from xrpose.channel.routes import SPEED_OF_LIGHT, Rays, Route
from xrpose.errors import InputError
from xrpose.formats.files import StrPath, read_arrays, replacing

VERSION = 1
MAX_POINTS, MAX_PATHS, MAX_STEP, MAX_COORDINATE = 100_000, 256, 2.0, 1e5
MAX_LENGTH = LONGEST_DELAY * SPEED_OF_LIGHT
CARRIERS = (1e8, 1e10)  # Above this, a channel can no longer be held for a burst.
HEADSET_DBM, STATION_DBM = 23.0, 43.0  # A phone's, and a macro cell's.
_ASIDE = (0.05, 0.3)
_DROPPED_BITS = 16


@dataclass(frozen=True)
class TracedRoutes:
    """The paths to `n` points along some routes, in metres with Z up. Unused paths have no gain.

    Attributes:
        carrier: Hz.
        station: [3].
        counts: [routes], how many of the points each route has, in their order.
        points: [n, 3].
        gain: complex [n, antennas, paths], as in `Rays`.
        length: [n, paths].
        direction: [n, paths, 3], unit vectors from the point to where each path comes from.
    """

    carrier: np.ndarray
    station: np.ndarray
    counts: np.ndarray
    points: np.ndarray
    gain: np.ndarray
    length: np.ndarray
    direction: np.ndarray

    @classmethod
    def load(cls, path: StrPath, antennas: int) -> TracedRoutes:
        """Read and check a file, keeping its first `antennas`."""
        version = read_arrays(path, (), ["place_version"]).get("place_version")
        if version is None:
            raise InputError(f"{path}: not a place; `xrpose-train trace --route` makes one")
        if version.tolist() != VERSION:
            raise InputError(f"{path}: not a place of version {VERSION}, which this release reads")
        routes = cls(**read_arrays(path, [field.name for field in fields(cls)]))
        if fault := routes.fault():
            raise InputError(f"{path}: {fault}")
        if antennas > (most := routes.gain.shape[1]):
            raise InputError(f"antennas must be from 1 to {most} with {path}, not {antennas}")
        routes = replace(routes, gain=routes.gain[:, :antennas].astype(np.complex64))
        if fault := routes.fault():
            raise InputError(f"{path}: on the first {antennas} antennas, {fault}")
        return routes

    def save(self, path: StrPath) -> None:
        """Gains are rounded to 8 bits of mantissa, an error below -48 dB, to compress well."""
        words = np.ascontiguousarray(self.gain, np.complex64).view(np.uint32)
        rounded = (words + np.uint32(1 << (_DROPPED_BITS - 1))) >> _DROPPED_BITS << _DROPPED_BITS
        arrays = {**vars(self), "gain": rounded.view(np.complex64), "place_version": VERSION}
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)

    def route(self, person: int, rng: np.random.Generator) -> Route:
        """There and back, keeping right by a distance of the person's own.

        People take the routes in turn. That distance gives those who share one different fades.
        """
        number = person % len(self.counts)
        there = int(self.counts[:number].sum()) + np.arange(int(self.counts[number]))
        dx, dy, _ = np.gradient(self.points[there].astype(float), axis=0).T
        heading = np.arctan2(dy, dx)
        right = rng.uniform(*_ASIDE) * np.c_[np.sin(heading), -np.cos(heading), 0 * heading]
        loop = np.r_[there, there[::-1]]
        return Route(self.points[loop] + np.r_[right, -right[::-1]], lambda i: self.rays(loop[i]))

    def rays(self, index: int) -> Rays:
        """Each wave is centred its path's length away, which is exact for plane mirrors."""
        point, length = self.points[index].astype(float), self.length[index].astype(float)
        source = point + self.direction[index] * length[:, None]
        return Rays(point, self.gain[index], length, source)

    def fault(self) -> str | None:
        """What makes it unusable, if anything does."""
        if self.gain.ndim != 3 or not self.gain.size:
            return f"gain must be [points, antennas, paths], not {list(self.gain.shape)}"
        n, _, paths = self.gain.shape
        if n > MAX_POINTS or paths > MAX_PATHS:
            return f"a place has at most {MAX_POINTS} points, each with {MAX_PATHS} paths"
        for name, shape, kinds, least, most in (
            ("carrier", (), "fiu", *CARRIERS),
            ("station", (3,), "fiu", -MAX_COORDINATE, MAX_COORDINATE),
            ("counts", (max(self.counts.size, 1),), "iu", 2, MAX_POINTS),
            ("points", (n, 3), "fiu", -MAX_COORDINATE, MAX_COORDINATE),
            ("gain", self.gain.shape, "cf", 0, 1),
            ("length", (n, paths), "fiu", 0.1, MAX_LENGTH),
            ("direction", (n, paths, 3), "fi", -1, 1),
        ):
            values = getattr(self, name)
            if values.shape != shape or values.dtype.kind not in kinds:
                found = f"{values.dtype} {list(values.shape)}"
                return (
                    f"{name} must be numbers of the right kind, shaped {list(shape)}, not {found}"
                )
            values = abs(values) if name == "gain" else values
            if not least <= float(values.min()) <= float(values.max()) <= most:
                return f"{name} must be from {least:g} to {most:g} throughout"
        if abs(np.linalg.norm(self.direction.astype(float), axis=2) - 1).max() > 2e-3:
            return "direction must hold unit vectors"
        if self.counts.sum() != n:
            return f"counts add up to {self.counts.sum()}, but there are {n} points"
        for number, part in enumerate(
            np.split(np.arange(n), self.counts.astype(int).cumsum()[:-1])
        ):
            steps = np.linalg.norm(np.diff(self.points[part].astype(float), axis=0), axis=1)
            if not 0 < steps.max() <= MAX_STEP:
                return f"route {number + 1} must move in steps of at most {MAX_STEP:g} m"
            if not self.gain[part].any():
                return f"no path reaches route {number + 1}"
        return None
