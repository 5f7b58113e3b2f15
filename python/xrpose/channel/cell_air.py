"""The air of a cell, on samples: a station, and headsets on people who walk through a place."""

from __future__ import annotations

import bisect
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xrpose.arrays import phasor
from xrpose.channel.bank import ChannelBank
from xrpose.channel.interferers import Interferer
from xrpose.channel.interpolation import REACH
from xrpose.channel.medium import Medium
from xrpose.channel.multipath import LONGEST_DELAY
from xrpose.channel.noise import check_db, complex_noise, noise_var_at
from xrpose.channel.places import Place
from xrpose.channel.routes import SPEED_OF_LIGHT
from xrpose.channel.walker import Walker
from xrpose.errors import InputError, require_one_of, require_within
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

MAX_PEOPLE = 128
_RATE = DEFAULT_NUMEROLOGY.sample_rate
THERMAL_DBM = -173.98 + 10 * math.log10(_RATE)  # kTB at 290 K.
# A burst at this SNR arrives at the amplitude that it was sent with.
UNIT_GAIN_SNR_DB = 50.0
_NOISE_AMPLITUDE = DEFAULT_NUMEROLOGY.amplitude * noise_var_at(UNIT_GAIN_SNR_DB) ** 0.5
_PIECE = 4096  # The most samples for which a channel is held.
_LONGEST_ECHO = math.ceil(LONGEST_DELAY * _RATE) + 2 * REACH
_BLOCK, _NOISE_BLOCK = 16, 128


class CellAir:
    """Carries samples both ways between a station and the headsets of `people`.

    The station's sample clock is the air's time. Each headset has one crystal, which sets both
    its sample clock and its carrier. The channel is reciprocal and has the true delay. It and the
    clocks' offset are held for each transmission, or each 4,096 samples of a longer one.

    Samples at the amplitude that `Modulator` gives are sent at full power. They must be sent 13
    samples before the receiver's time reaches them, since the interpolation begins so early.
    What is received does not depend on how it is cut into calls.

    Args:
        headset_dbm, station_dbm: the full powers; by default the place's.
        noise_figure_db: of every receiver.
        clock_ppm: each crystal is off by up to this.
        interferers: as for `Medium.add_interferer`, but with levels over the noise. Each stands
            somewhere on a route, and only the station hears it.

    Attributes:
        late: how many transmissions came too late, and were dropped. One from the station still
            reaches the headsets that have not listened so far.
    """

    def __init__(
        self,
        place: Place,
        people: int,
        seed: int = 0,
        headset_dbm: float | None = None,
        station_dbm: float | None = None,
        noise_figure_db: float = 7.0,
        clock_ppm: float = 20.0,
        interferers: Sequence[Interferer | str] = (),
    ) -> None:
        require_one_of("people", people, range(1, MAX_PEOPLE + 1))
        require_within("seed", seed, 0, math.inf)
        require_within("noise_figure_db", noise_figure_db, 0, 100)
        require_within("clock_ppm", clock_ppm, 0, 100)
        self.place, self.people, self.late = place, people, 0
        self.headset_dbm = place.headset_dbm if headset_dbm is None else headset_dbm
        self.station_dbm = place.station_dbm if station_dbm is None else station_dbm
        self.noise_dbm = THERMAL_DBM + noise_figure_db
        self._up_gain, self._down_gain = (
            10 ** ((check_db(name, dbm) - self.noise_dbm - UNIT_GAIN_SNR_DB) / 20)
            for name, dbm in (
                ("a headset's power", self.headset_dbm),
                ("the station's power", self.station_dbm),
            )
        )
        self._radios = [
            _Radio(place, person, np.random.default_rng([seed, 1, person]), clock_ppm)
            for person in range(people)
        ]
        self._downlink: list[_Piece] = []  # By their first sample.
        self._listened = -math.inf  # The air's time that the foremost headset has reached.
        rng = np.random.default_rng([seed, 2])
        spots = [_standing(place, rng) for _ in range(max(len(interferers), 1))]
        self._medium = Medium(ChannelBank.join(spots), None, seed)
        for spot, given in enumerate(interferers):
            source = Interferer.parse(given, _RATE) if isinstance(given, str) else given
            level_db = source.level_db - UNIT_GAIN_SNR_DB
            self._medium.add_interferer(replace(source, level_db=level_db), spot)

    @property
    def now(self) -> int:
        """How many samples the station has received."""
        return self._medium.now

    def send_up(self, person: int, at: int, samples: np.ndarray) -> None:
        """Send from a headset, from sample `at` of its own clock."""
        radio, pieces = self._radio(person), list(_pieces(at, samples))
        if max(math.floor(radio.air_time(at)) - REACH, 0) < self.now:
            self.late += 1
            return
        for first, x in pieces:
            self._send_piece_up(radio, first, x)

    def send_down(self, at: int, samples: np.ndarray) -> None:
        """Send from the station's first antenna, from its sample `at`."""
        pieces, reached, missed = list(_pieces(at, samples)), max(at - REACH - 1, 0), set()
        if reached < self._listened:
            missed = {radio for radio in self._radios if reached < radio.listened}
            self.late += 1
        for first, x in pieces:
            bisect.insort(self._downlink, _Piece(first, x, missed), key=_first_sample)
        del self._downlink[: bisect.bisect(self._downlink, self.now - _RATE, key=_first_sample)]

    def receive_station(self, count: int) -> np.ndarray:
        """The station's next samples, complex64 [antennas, count]."""
        return self._medium.receive(count, UNIT_GAIN_SNR_DB)

    def receive_headset(self, person: int, start: int, count: int) -> np.ndarray:
        """complex64 [count] from sample `start` of a headset's clock: the station, and noise.

        Each window must begin at or after the end of the last. The station's signal is kept until
        it is a second behind `now`.
        """
        radio = self._radio(person)
        require_within("start", start, radio.position, math.inf)
        require_within("count", count, 0, math.inf)
        start, count = int(start), int(count)
        y, end = radio.noise(start, count), start + count
        radio.position, radio.listened = end, radio.air_time(end)
        self._listened = max(self._listened, radio.listened)
        low, high = (
            bisect.bisect(self._downlink, time, key=_first_sample)
            for time in (radio.air_time(start) - _PIECE - _LONGEST_ECHO, radio.listened + REACH + 1)
        )
        known, radio.arriving = radio.arriving, {}
        for piece in self._downlink[low:high]:
            over = piece.at + len(piece.x) + _LONGEST_ECHO < radio.air_time(start)
            if over or radio in piece.missed:
                continue
            first, signal = known.get(piece) or self._arrival(radio, piece)
            if first + len(signal) > end:
                radio.arriving[piece] = first, signal
            part = signal[max(start - first, 0) : max(end - first, 0)]
            y[max(first - start, 0) :][: len(part)] += part
        return y

    def headset_time(self, person: int, station_sample: float) -> int:
        """What a headset's clock shows at the instant of this sample of the station's."""
        return round(self._radio(person).own_time(station_sample))

    def clock_ppm(self, person: int) -> float:
        """How much faster a headset's crystal runs than the station's."""
        return (self._radio(person).rate - 1) * 1e6

    def position(self, person: int, seconds: float) -> tuple[float, float, float]:
        """x and y in metres, and the heading in radians from X towards Y."""
        return self._radio(person).walker.position(seconds)

    def snr_db(self, person: int, seconds: float) -> float:
        """The uplink's SNR at full power and at this instant, as a mean over the antennas."""
        gain = self._radio(person).walker.power_gain(seconds).mean()
        return self.headset_dbm - self.noise_dbm + 10 * math.log10(gain + 1e-30)

    def downlink_snr_db(self, person: int, seconds: float) -> float:
        """The same for the station's first antenna at a headset."""
        gain = self._radio(person).walker.power_gain(seconds)[0]
        return self.station_dbm - self.noise_dbm + 10 * math.log10(gain + 1e-30)

    def _radio(self, person: int) -> _Radio:
        require_one_of("person", person, range(self.people))
        return self._radios[person]

    def _send_piece_up(self, radio: _Radio, at: int, x: np.ndarray) -> None:
        # The clocks are matched at the middle, which halves the drift at the ends.
        middle = radio.air_time(at + len(x) / 2)
        first, taps = radio.walker.taps(middle / _RATE, middle - len(x) / 2, None)
        taps *= self._up_gain * radio.carrier(middle - len(x) / 2)
        self._medium.schedule(first, lambda: _convolve(x * radio.tone[: len(x)], taps))

    def _arrival(self, radio: _Radio, piece: _Piece) -> tuple[int, np.ndarray]:
        """A piece of the downlink as a headset hears it, and its first sample on that clock."""
        half = len(piece.x) / 2
        middle = piece.at + half
        first, taps = radio.walker.taps(middle / _RATE, radio.own_time(middle) - half, 1)
        taps *= self._down_gain * radio.carrier(radio.air_time(first)).conjugate()
        [y] = _convolve(piece.x, taps)
        y *= radio.tone[: len(y)].conj()
        return first, y


@dataclass(eq=False)
class _Piece:
    """Samples from the station, and the headsets for which they came too late."""

    at: int
    x: np.ndarray
    missed: set[_Radio]


class _Radio:
    """A headset's wearer, crystal and noise, and how far it has listened."""

    def __init__(self, place: Place, person: int, rng: np.random.Generator, ppm: float) -> None:
        self.walker = Walker(place.route(person, rng), place.carrier, rng)
        self.rate, self._origin = 1 + rng.uniform(-ppm, ppm) * 1e-6, rng.uniform(0, 1 << 24)
        self._offset, self._phase = (self.rate - 1) * place.carrier / _RATE, rng.random()
        self.tone = phasor(np.arange(_PIECE + _LONGEST_ECHO) * self._offset).astype(np.complex64)
        self.position, self.listened = 0, -math.inf  # On its own clock, and on the air's.
        self.arriving: dict[_Piece, tuple[int, np.ndarray]] = {}
        self._rng, self._drawn = rng, 0

    def own_time(self, air_time: float) -> float:
        return self._origin + air_time * self.rate

    def air_time(self, own_time: float) -> float:
        return (own_time - self._origin) / self.rate

    def carrier(self, air_time: float) -> complex:
        """Its oscillator against the station's."""
        angle = math.tau * ((self._phase + air_time * self._offset) % 1)
        return complex(math.cos(angle), math.sin(angle))

    def noise(self, start: int, count: int) -> np.ndarray:
        """Each sample's noise depends only on its number, since the generator can jump."""
        first, skipped = divmod(start, _NOISE_BLOCK)
        blocks = (skipped + count) // _NOISE_BLOCK + 1
        self._rng.bit_generator.advance((first - self._drawn) * _NOISE_BLOCK)  # type: ignore[attr-defined]
        self._drawn = first + blocks
        y = complex_noise(self._rng, (blocks, _NOISE_BLOCK)).ravel()[skipped : skipped + count]
        parts = y.view(np.float32)
        parts *= _NOISE_AMPLITUDE
        return y


def _first_sample(piece: _Piece) -> int:
    return piece.at


def _pieces(at: int, samples: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Copies, since the sender may reuse its array before they arrive."""
    samples = np.array(samples, np.complex64)
    if samples.ndim != 1:
        raise InputError(f"a transmitter sends one row of samples, not {list(samples.shape)}")
    for first in range(0, len(samples), _PIECE):
        yield int(at) + first, samples[first : first + _PIECE]


def _standing(place: Place, rng: np.random.Generator) -> ChannelBank:
    """The channel of a radio that stands at a random point of a route."""
    route = place.route(int(rng.integers(MAX_PEOPLE)), rng)
    anywhere = map(route.rays, rng.permutation(len(route.points)))
    rays = next(rays for rays in anywhere if rays.gain.any())
    delay = (rays.length[None] / SPEED_OF_LIGHT).astype(np.float32)
    return ChannelBank(rays.gain[None].astype(np.complex64), delay, 0 * delay)


def _convolve(x: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """[antennas, len(x) + length - 1], as blocks of `x` times a Toeplitz matrix of the taps."""
    antennas, length = taps.shape
    count, size = len(x) + length - 1, x.itemsize
    blocks = -(-count // _BLOCK)
    padded = np.zeros(blocks * _BLOCK + length - 1, np.complex64)
    padded[length - 1 : count] = x
    shape = blocks, _BLOCK + length - 1
    windows = np.ndarray(shape, np.complex64, padded, 0, (_BLOCK * size, size)).copy()
    bordered = np.zeros((antennas, length + 2 * _BLOCK), np.complex64)
    bordered[:, _BLOCK:-_BLOCK] = taps
    y = windows @ bordered.take(_toeplitz(length), axis=1)
    return np.asarray(y.reshape(antennas, -1)[:, :count])


@functools.cache
def _toeplitz(length: int) -> np.ndarray:
    """Which bordered tap takes each sample of a window to each sample of its block."""
    return np.arange(_BLOCK) - np.arange(_BLOCK + length - 1)[:, None] + (_BLOCK + length - 1)
