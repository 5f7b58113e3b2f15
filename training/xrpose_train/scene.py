"""One site in Sionna RT: where its users can stand, and the paths that reach them."""

import ctypes.util
import os
from pathlib import Path
from typing import Any

import numpy as np

from xrpose.channel.bank import ChannelBank
from xrpose.channel.routes import SPEED_OF_LIGHT
from xrpose.errors import InputError, one_line
from xrpose_train.sites import Site

CARRIER = 3.5e9
MAX_PATHS = 75
ROUTE_PATHS = 16
USER_HEIGHT = 1.5
USER_DISTANCE = (10.0, 400.0)
USER_SPEED = (13.6, 18.8)
WEAKEST_GAIN_DB = -130.0
PROPAGATION = {"max_depth": 5, "diffraction": True, "refraction": False}


def _sionna_rt() -> Any:
    # Dr.Jit aborts on LLVM 14 and 15, which it would otherwise pick on Debian 12.
    if llvm := ctypes.util.find_library("LLVM-19"):
        os.environ.setdefault("DRJIT_LIBLLVM_PATH", llvm)
    import sionna.rt

    return sionna.rt


def _strongest(gain: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The indices of each user's strongest paths, and which of them exist."""
    power = (np.abs(gain.astype(np.complex128)) ** 2).sum(axis=1)
    strongest = np.argsort(-power, axis=1, kind="stable")[:, :count]
    return strongest, np.take_along_axis(power, strongest, 1) > 0


class Scene:
    """A site with the paper's base station: 1 x 8 cross-polarized TR 38.901 elements.

    Rays leave the base station, so that one launch serves many users; paths are reciprocal.
    """

    def __init__(self, site: Site, rays: int) -> None:
        rt = self._rt = _sionna_rt()
        self._site, self._rays = site, rays
        file = site.scene if Path(site.scene).suffix else getattr(rt.scene, site.scene, site.scene)
        Path(file).stat()
        try:
            self._scene = rt.load_scene(file)
        except (RuntimeError, SyntaxError, ValueError) as error:
            cause = one_line(error)
            raise InputError(f"{site.scene}: not a scene that Sionna reads ({cause})") from None
        self._scene.frequency = CARRIER
        self._scene.tx_array = rt.PlanarArray(
            num_rows=1, num_cols=8, pattern="tr38901", polarization="cross"
        )
        self._scene.rx_array = rt.PlanarArray(
            num_rows=1, num_cols=1, pattern="iso", polarization="V"
        )
        self._scene.add(rt.Transmitter("station", list(site.station), look_at=list(site.facing)))

    def covered_positions(self, rng: np.random.Generator) -> np.ndarray:
        """Centres [n, 3] of the square metres in range with enough signal, in random order."""
        box, station = self._scene.mi_scene.bbox(), np.array(self._site.station)
        low = np.maximum(box.min, station - USER_DISTANCE[1])[:2]
        high = np.minimum(box.max, station + USER_DISTANCE[1])[:2]
        positions = np.empty((0, 3))
        if (high > low).all():
            coverage = self._rt.RadioMapSolver()(
                self._scene,
                center=[*((low + high) / 2).tolist(), USER_HEIGHT],
                orientation=[0, 0, 0],
                size=(high - low).tolist(),
                cell_size=[1, 1],
                samples_per_tx=10 * self._rays,
                **PROPAGATION,
            )
            strong = coverage.path_gain.numpy().ravel() > 10 ** (WEAKEST_GAIN_DB / 10)
            # Shuffled before the cut, so that one borderline cell cannot change the whole order.
            order = rng.permutation(len(strong))
            positions = coverage.cell_centers.numpy().reshape(-1, 3)[order[strong[order]]]
        distance = np.linalg.norm(positions - station, axis=-1)
        positions = positions[(distance >= USER_DISTANCE[0]) & (distance <= USER_DISTANCE[1])]
        if not len(positions):
            raise InputError(
                f"{self._site.scene}: a station at {self._site.station} reaches no place "
                f"{USER_DISTANCE[0]:g} to {USER_DISTANCE[1]:g} m away"
            )
        return positions

    def trace(self, positions: np.ndarray, rng: np.random.Generator) -> ChannelBank:
        """The strongest paths to a moving user at each position. Users with none are left out."""
        velocities = np.pad(rng.uniform(*USER_SPEED, (len(positions), 2)), [(0, 0), (0, 1)])
        paths = self._solve(positions, velocities, int(rng.integers(1 << 31)))
        gain, delay = paths.cir(normalize_delays=True, out_type="numpy")
        gain = gain[:, 0, 0, :, :, 0]
        strongest, used = _strongest(gain, MAX_PATHS)
        delay, doppler = (
            np.take_along_axis(values[:, 0], strongest, 1) * used
            for values in (delay, paths.doppler.numpy())
        )
        gain = np.take_along_axis(gain, strongest[:, None], 2)
        return ChannelBank(gain, delay, doppler)[np.flatnonzero(used.any(axis=1))]

    def trace_points(self, points: np.ndarray, seed: int) -> dict[str, np.ndarray]:
        """The strongest paths to each point: `gain`, `length` and `direction` of `TracedRoutes`."""
        paths = self._solve(points, np.zeros_like(points), seed)
        gain, delay = paths.cir(normalize_delays=False, out_type="numpy")

        def padded(values: np.ndarray) -> np.ndarray:
            return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, ROUTE_PATHS)])

        gain = padded(gain[:, 0, 0, :, :, 0])
        strongest, used = _strongest(gain, ROUTE_PATHS)
        delay, zenith, azimuth = (
            np.take_along_axis(padded(values[:, 0]), strongest, 1) * used
            for values in (delay, paths.theta_r.numpy(), paths.phi_r.numpy())
        )
        direct = np.linalg.norm(points - self._site.station, axis=1, keepdims=True)
        level = np.sin(zenith)
        direction = level * np.cos(azimuth), level * np.sin(azimuth), np.cos(zenith)
        return {
            "gain": np.take_along_axis(gain, strongest[:, None], 2),
            "length": np.where(used, delay * SPEED_OF_LIGHT, direct).astype(np.float32),
            "direction": np.stack(direction, axis=-1).astype(np.float16),
        }

    def render(self, position: np.ndarray, png: Path) -> None:
        """Draw the scene from above and aside, with the paths to a user at `position`."""
        paths = self._solve(position[None], np.zeros((1, 3)), 0)
        station = np.array(self._site.station, float)
        line, middle = position - station, (position + station) / 2
        aside = np.array([line[1], -line[0], np.linalg.norm(line)])
        camera = self._rt.Camera((middle + 1.2 * aside).tolist(), look_at=middle.tolist())
        self._scene.render_to_file(
            camera=camera, filename=str(png), paths=paths, resolution=(960, 600), num_samples=32
        )

    def _solve(self, positions: np.ndarray, velocities: np.ndarray, seed: int) -> Any:
        for name in list(self._scene.receivers):
            self._scene.remove(name)
        for index, position in enumerate(positions):
            velocity = velocities[index].tolist()
            self._scene.add(self._rt.Receiver(f"user{index}", position.tolist(), velocity=velocity))
        return self._rt.PathSolver(deterministic=True)(
            self._scene, samples_per_src=self._rays, seed=seed, **PROPAGATION
        )
