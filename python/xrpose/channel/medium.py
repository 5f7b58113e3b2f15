"""The air between any number of transmitters and one receiver's antennas."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from xrpose.arrays import keep_freed_memory
from xrpose.channel import interpolation
from xrpose.channel.bank import ChannelBank
from xrpose.channel.interferers import Interferer
from xrpose.channel.multipath import Paths, require_usable_paths
from xrpose.channel.noise import check_db, complex_noise, noise_var_at
from xrpose.channel.oscillator import Oscillator
from xrpose.errors import InputError, require_one_of, require_within
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology

# Long transmissions go through their channel in pieces of this size, once their time has come.
_PIECE = 4096
_Signal = Callable[[], np.ndarray]


class Medium:
    """Sums what its transmitters send, each through its own channel, and adds noise once.

    Transmitters `send` ahead of time, and `receive` moves the time on. The result does not depend
    on how either is cut into calls. Only samples on the air cost time: a silent transmitter is
    never visited. Everything arrives `multipath.LATENCY`, or 12, samples after its own delay.

    Args:
        bank: the channels that the transmitters choose from. It sets the number of antennas.
        normalize: "slot", "paths" or "bank" (see `xrpose.channel.SCALINGS`), or None to take the
            gains as they are.
        dc: the receiver's offset on every antenna, as a share of the signal's amplitude.
        int16: round and clip as a 16-bit converter does, with full scale at 1.

    Attributes:
        now: how many samples have been received.
    """

    def __init__(
        self,
        bank: ChannelBank,
        normalize: str | None = "paths",
        seed: int = 0,
        numerology: Numerology = DEFAULT_NUMEROLOGY,
        dc: float = 0.0,
        int16: bool = False,
    ) -> None:
        keep_freed_memory()
        self.bank = bank if normalize is None else bank.normalized(normalize)
        require_usable_paths(self.bank, numerology)
        require_within("dc", dc, -1e3, 1e3)
        self.normalize, self.numerology, self.now = normalize, numerology, 0
        self._dc, self._int16, self._seeds = dc, int16, np.random.SeedSequence(seed)
        self._noise_rng = np.random.default_rng(self._seeds.spawn(1)[0])
        self._noise = np.empty((bank.antennas, 0), np.complex64)
        self._waiting: list[tuple[int, int, _Signal]] = []  # A heap, by the first sample.
        self._order = itertools.count()
        self._on_air: list[tuple[int, np.ndarray]] = []
        self._interference: list[_Interference] = []

    def add(
        self,
        channel: int,
        level_db: float = 0.0,
        delay: float = 0.0,
        carrier_offset: float = 0.0,
        clock_ppm: float = 0.0,
        phase_noise: float = 0.0,
    ) -> Transmitter:
        """A new transmitter, which is silent until it sends.

        Args:
            channel: its index in the bank.
            level_db: how much stronger it arrives than the signal that the SNR refers to.
            delay: the medium's time, in samples, at which its own sample 0 arrives. It may have a
                fraction.
            carrier_offset: Hz.
            clock_ppm: how much faster its sample clock runs than the receiver's.
            phase_noise: its oscillator's linewidth, Hz.
        """
        require_within("clock_ppm", clock_ppm, -1e3, 1e3)
        rate = 1 + clock_ppm * 1e-6
        oscillator = Oscillator(
            self.numerology.sample_rate * rate, carrier_offset, phase_noise, *self._seeds.spawn(1)
        )
        return Transmitter(self, channel, level_db, delay, rate, oscillator)

    def add_interferer(self, interferer: Interferer | str, channel: int | None = None) -> None:
        """An interferer that stays in one place, and is on the air from now on.

        Its channel is scaled by its summed path power, whatever the medium's scaling.

        Args:
            interferer: one, or the text for `Interferer.parse`.
            channel: its index in the bank; by default a random one.
        """
        numerology = self.numerology
        if isinstance(interferer, str):
            interferer = Interferer.parse(interferer, numerology.sample_rate)
        # Seeds of its own leave the noise and the transmitters as they are without it.
        seeds = np.random.SeedSequence(self._seeds.entropy, spawn_key=(0, len(self._interference)))
        rng = np.random.default_rng(seeds)
        channel = int(rng.integers(len(self.bank))) if channel is None else channel
        require_one_of("channel", channel, range(len(self.bank)))
        place = self.bank[channel : channel + 1].normalized("paths")
        if not interferer.moving:
            place = replace(place, doppler=0 * place.doppler)
        carrier = Oscillator(numerology.sample_rate, interferer.frequency, 0, seeds)
        gain = numerology.amplitude * noise_var_at(-interferer.level_db, numerology) ** 0.5
        pieces = (
            carrier(x) * np.float32(gain) for x in interferer.pieces(rng, numerology.sample_rate)
        )
        self._interference.append(_Interference(pieces, Paths(place, 0, numerology, 0, 0)))

    def receive(self, count: int, snr_db: float | None = None) -> np.ndarray:
        """The next samples, complex64 [antennas, count].

        Args:
            snr_db: per antenna and over the sample band, of a burst at a level of 0 dB on a
                channel of unit power. None adds no noise.
        """
        require_within("count", count, 0, math.inf)
        count = int(count)
        y, end = self._next_noise(count, snr_db), self.now + count
        arriving, self._on_air = self._on_air, []
        for start, signal in arriving:
            self._mix(y, start, signal)
        while self._waiting and self._waiting[0][0] < end:
            start, _, render = heapq.heappop(self._waiting)
            self._mix(y, start, render())
        for interference in self._interference:
            interference.add_to(y)
        self.now = end
        if self._dc:
            y += self.numerology.amplitude * self._dc
        if self._int16:
            parts = y.view(np.float32)
            parts[:] = np.rint(parts.clip(-1, 1) * 32767) / 32767
        return y

    def schedule(self, start: int, signal: _Signal) -> None:
        """Add what `signal` returns, [antennas, n], from the sample `start` on."""
        heapq.heappush(self._waiting, (start, next(self._order), signal))

    def _mix(self, y: np.ndarray, start: int, signal: np.ndarray) -> None:
        """Add the part of `signal` that falls in `y`, and keep it if it goes on."""
        skipped, place = max(self.now - start, 0), max(start - self.now, 0)
        part = signal[:, skipped : skipped + y.shape[1] - place]
        y[:, place : place + part.shape[1]] += part
        if skipped + part.shape[1] < signal.shape[1]:
            self._on_air.append((start, signal))

    def _next_noise(self, count: int, snr_db: float | None) -> np.ndarray:
        """Drawn in fixed pieces, so that it does not depend on how the stream is cut."""
        numerology, antennas = self.numerology, self.bank.antennas
        if snr_db is None:
            return np.zeros((antennas, count), np.complex64)
        require_within("snr_db", snr_db, -300, 300)
        scale = np.float32(numerology.amplitude * noise_var_at(snr_db, numerology) ** 0.5)
        y, done = np.empty((antennas, count), np.complex64), 0
        while done < count:
            if not self._noise.size:
                self._noise = complex_noise(self._noise_rng, (antennas, numerology.burst_length))
            part, self._noise = self._noise[:, : count - done], self._noise[:, count - done :]
            target = y[:, done : done + part.shape[1]]
            np.multiply(part.view(np.float32), scale, out=target.view(np.float32))
            done += part.shape[1]
        return y


class _Interference:
    """An endless signal behind a channel. It is filtered in fixed pieces, however it is read."""

    def __init__(self, pieces: Iterator[np.ndarray], paths: Paths) -> None:
        self._pieces, self._paths = pieces, paths
        # The first piece only fills the channel with its echoes.
        first = next(pieces)
        self._ready, self._echoes = np.hsplit(paths(first, 0), [len(first)])
        self._ready, self._sent = self._ready[:, :0], len(first)

    def add_to(self, y: np.ndarray) -> None:
        done = 0
        while done < y.shape[1]:
            if not self._ready.size:
                x = next(self._pieces)
                filtered = self._paths(x, self._sent)
                filtered[:, : self._echoes.shape[1]] += self._echoes
                self._ready, self._echoes = np.hsplit(filtered, [len(x)])
                self._sent += len(x)
            part, self._ready = np.hsplit(self._ready, [y.shape[1] - done])
            y[:, done : done + part.shape[1]] += part
            done += part.shape[1]


class Transmitter:
    """One radio on a medium; `Medium.add` makes it. It counts samples on its own clock.

    Attributes:
        level_db, oscillator: either may be changed between two calls of `send`.
        delay: the medium's time at its sample 0, in whole samples.
        rate: its samples for each of the medium's.
        position: the number of the sample after the last that it sent.
        paths: its channel, with the origin at the first sample that went through it.
        slot_gain: what "slot" scaling multiplies the present burst by; otherwise 1.
    """

    def __init__(
        self,
        medium: Medium,
        channel: int,
        level_db: float,
        delay: float,
        rate: float,
        oscillator: Oscillator,
    ) -> None:
        require_within("delay", delay, 0, 1e15)
        self.level_db, self.oscillator = check_db("level_db", level_db), oscillator
        self.position, self.slot_gain = 0, 1.0
        self._medium, self.rate = medium, rate
        self.delay, self._fraction = int(delay), delay % 1
        self._origin: int | None = None
        self.set_channel(channel)

    def set_channel(self, channel: int, age: float = 0.0) -> None:
        """Use this channel of the bank from the next sample sent. It evolves from then on.

        Args:
            age: for how many seconds it has evolved already.
        """
        medium = self._medium
        require_one_of("channel", channel, range(len(medium.bank)))
        self.paths = Paths(medium.bank, channel, medium.numerology, self._fraction, age)
        self._origin = None

    @property
    def earliest(self) -> int:
        """The first of its samples that can still be sent."""
        if self._in_time(self.position):
            return self.position
        guess = math.floor((self._medium.now - 1 - self.delay) * self.rate)
        return next(filter(self._in_time, itertools.count(guess)))

    @property
    def settled(self) -> int:
        """The medium's time up to which nothing that it may yet send makes a difference."""
        return self._first_reached(self.position)

    def send(self, samples: np.ndarray, at: int | None = None) -> None:
        """Send `samples` from its sample number `at`, or by default straight after the last."""
        samples, at = np.asarray(samples, np.complex64), self.position if at is None else int(at)
        if samples.ndim != 1:
            raise InputError(f"a transmitter sends one row of samples, not {list(samples.shape)}")
        if at < self.earliest:
            raise InputError(f"it is too late to send at sample {at}; {self.earliest} is the first")
        begins = self._origin is None or at > self.position
        if self._origin is None:
            self._origin = self.delay + round(at / self.rate)
        if begins and self._medium.normalize == "slot":
            start = self.delay + round(at / self.rate) - self._origin
            self.slot_gain = (self.paths.slot_power(start) + 1e-30) ** -0.5
        gain = np.float32(self.slot_gain * 10 ** (self.level_db / 20))
        self.oscillator.skip(at - self.position)
        self.position = at + len(samples)
        for first in range(0, len(samples), _PIECE):
            x = self.oscillator(samples[first : first + _PIECE])
            if (live := x != 0).any():
                lead, tail = int(live.argmax()), int(live[::-1].argmax())
                self._schedule(x[lead : len(x) - tail] * gain, at + first + lead, self._origin)

    def _schedule(self, x: np.ndarray, at: int, origin: int) -> None:
        start, played = self._first_reached(at), interpolation.resample(x, at, self.rate)
        self._medium.schedule(start, partial(self.paths, played, start - origin))

    def _first_reached(self, at: int) -> int:
        return self.delay + interpolation.first_reached(at, self.rate)

    def _in_time(self, at: int) -> bool:
        return max(self._first_reached(at), 0) >= self._medium.now
