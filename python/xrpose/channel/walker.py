"""One person on a route: where they are, and their channel at any instant."""

import bisect
import functools
import math

import numpy as np

from xrpose.arrays import phasor
from xrpose.channel import interpolation
from xrpose.channel.routes import SPEED_OF_LIGHT, Rays, Route
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

PACE = (0.8, 1.5)
BODY_LOSS_DB = 20.0
# The self-blocking region of 3GPP TR 38.901, 7.6.4.1, as half widths and a centre in degrees.
_BODY_AZIMUTH, _BODY_ELEVATION, _BODY_CENTRE = 60.0, 40.0, -10.0
_BODY_EDGE = 20.0
_SAMPLES_PER_METRE = DEFAULT_NUMEROLOGY.sample_rate / SPEED_OF_LIGHT


def body_loss_db(towards: np.ndarray, heading: float) -> np.ndarray:
    """What the wearer takes from paths whose sources lie along the vectors `towards` [n, 3].

    The antenna is worn in front, so the body covers a region behind it. Its edges are ramps.
    """
    x, y, z = towards.T
    azimuth = np.degrees((np.arctan2(y, x) - heading) % (2 * np.pi)) - 180
    elevation = np.degrees(np.arctan2(z, np.hypot(x, y))) - _BODY_CENTRE
    inside = np.minimum(_BODY_AZIMUTH - abs(azimuth), _BODY_ELEVATION - abs(elevation))
    return np.asarray(BODY_LOSS_DB * (inside / _BODY_EDGE + 0.5).clip(0, 1))


class Walker:
    """Walks a route for ever, from a random start and at a random, steady pace.

    Between two of the route's points, the rays of both go on as spherical waves, and the channel
    fades linearly from the first set to the second. A path that is in both keeps its power and
    phase, and any other fades in or out.

    Attributes:
        pace: metres a second.
    """

    def __init__(self, route: Route, carrier: float, rng: np.random.Generator) -> None:
        self._route, self._wavelength = route, SPEED_OF_LIGHT / carrier
        self._steps = np.roll(route.points, -1, axis=0) - route.points
        self._walked = [0.0, *np.linalg.norm(self._steps, axis=1).cumsum().tolist()]
        through = self._steps + np.roll(self._steps, 1, axis=0)
        self._headings = np.arctan2(through[:, 1], through[:, 0]).tolist()
        self.pace, self._start = rng.uniform(*PACE), rng.uniform(0, self._walked[-1])
        # Uplink and downlink ask for times a little apart, so the last stretch is kept too.
        self._stretch = functools.lru_cache(2)(self._new_stretch)
        self._rays = functools.lru_cache(2)(self._shadowed_rays)

    def position(self, seconds: float) -> tuple[float, float, float]:
        """x, y, and the heading in radians from X towards Y."""
        index, share = self._locate(seconds)
        x, y, _ = (self._route.points[index] + share * self._steps[index]).tolist()
        first, second = self._headings[index], self._headings[(index + 1) % len(self._headings)]
        heading = first + share * math.remainder(second - first, math.tau)
        return x, y, math.remainder(heading, math.tau)

    def taps(self, seconds: float, delay: float, antennas: int | None) -> tuple[int, np.ndarray]:
        """The first tap's lag, and the taps [antennas, n], with `delay` samples added.

        The lag is at least floor(delay) - `interpolation.REACH`.
        """
        index, share = self._locate(seconds)
        stretch, whole = self._stretch(index), math.floor(delay)
        shapes = interpolation.weights(stretch.distances - np.float32(delay - whole))
        return whole + stretch.lag, stretch.gains(share, antennas) @ shapes

    def power_gain(self, seconds: float) -> np.ndarray:
        """Received over sent power [antennas], as a mean over the subcarriers in use."""
        index, share = self._locate(seconds)
        stretch = self._stretch(index)
        response = stretch.gains(share, None) @ stretch.spectra
        return np.asarray(np.square(abs(response), dtype=float).mean(axis=1))

    def _locate(self, seconds: float) -> tuple[int, float]:
        """The last point passed, and the share of the way from there to the next."""
        walked = self._walked
        metres = (self._start + self.pace * seconds) % walked[-1]
        index = bisect.bisect(walked, metres, hi=len(walked) - 1) - 1
        return index, (metres - walked[index]) / (walked[index + 1] - walked[index])

    def _shadowed_rays(self, index: int) -> Rays:
        rays = self._route.rays(index)
        loss = body_loss_db(rays.source - rays.point, self._headings[index])
        return Rays(rays.point, rays.gain * 10 ** (-loss / 20), rays.length, rays.source)

    def _new_stretch(self, index: int) -> "_Stretch":
        ends = self._rays(index), self._rays((index + 1) % len(self._steps))
        return _Stretch(ends, self._route.points[index], self._steps[index], self._wavelength)


class _Stretch:
    """The rays of both ends of the straight way from `start` to `start + step`."""

    def __init__(
        self, ends: tuple[Rays, Rays], start: np.ndarray, step: np.ndarray, wavelength: float
    ) -> None:
        self._gain = np.hstack([rays.gain for rays in ends]).astype(np.complex64)
        self._first = len(ends[0].length)
        wavenumber = 2 * np.pi / wavelength
        radii = [np.linalg.norm(rays.source - rays.point, axis=1) for rays in ends]
        self._radii = np.concatenate(radii) * wavenumber
        # The squared distance from each source, in radians, is a quadratic in the share walked.
        offset = start - np.vstack([rays.source for rays in ends])
        terms = (offset**2).sum(axis=1), 2 * offset @ step, np.full(len(offset), step @ step)
        self._quadratic = np.stack(terms, axis=1) * wavenumber**2
        self._delays = np.concatenate([rays.length for rays in ends]) * _SAMPLES_PER_METRE
        self.lag = math.floor(self._delays.min()) - interpolation.REACH + 1
        lags = np.arange(self.lag, math.ceil(self._delays.max()) + interpolation.REACH + 1)
        self.distances = (lags - self._delays[:, None]).astype(np.float32)

    def gains(self, share: float, antennas: int | None) -> np.ndarray:
        """complex64 [antennas, paths], so far along the way."""
        radii = np.sqrt(abs(self._quadratic @ (1, share, share * share)))
        turned = np.exp(1j * (self._radii - radii)).astype(np.complex64)
        turned[: self._first] *= 1 - share
        turned[self._first :] *= share
        return np.asarray(self._gain[:antennas] * turned)

    @functools.cached_property
    def spectra(self) -> np.ndarray:
        """Each path's phase [paths, subcarriers in use] from its delay."""
        numerology = DEFAULT_NUMEROLOGY
        cycles = numerology.frequencies[numerology.used_subcarriers] / numerology.sample_rate
        return np.asarray(phasor(np.outer(self._delays, -cycles).astype(np.float32)))
