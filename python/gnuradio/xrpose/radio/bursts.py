"""Blocks that send bursts in their time slots."""

import itertools
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Converter, Piece
from xrpose.phy.modes import is_shortened, mode_on
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology
from xrpose.phy.signal_field import apply_signal
from xrpose.phy.waveform import modulate


class BurstMaker(Converter):
    """A block that gives a burst for each item, in its user's time slot."""

    def __init__(self, port: ports.Port, numerology: Numerology, users: int, silence: bool) -> None:
        numerology.first_time_slot(0, users)
        super().__init__([port], [ports.SAMPLES], most=32)
        self.set_relative_rate(numerology.burst_length, 1)  # The input's buffer is sized by it.
        self.numerology, self._users, self._identity = numerology, users, tags.Identity()
        rest = numerology.frame_length - users * numerology.burst_length
        # A full round must pass for a whole frame, which those of the short modes are too far from.
        silence = silence or (users == numerology.time_slots and is_shortened(numerology))
        self._silence, self._lead = np.zeros(rest if silence else 0, np.complex64), 0

    def bursts(self, items: np.ndarray, users: list[int], frames: list[int]) -> np.ndarray:
        raise NotImplementedError

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        count, length = len(inputs[0]), self.numerology.burst_length
        users, frames = self._identity.read(self, count)
        bursts, times = self.bursts(inputs[0], users, frames), tags.raw(self, count, "tx_time")
        first = -self.nitems_read(0) % self._users
        rounds = range(first, count + 1, self._users) if len(self._silence) else ()
        for start, end in itertools.pairwise(sorted({0, *rounds, count})):
            if start in rounds:  # User N has the Nth time slot, also where it is alone.
                self._lead = self.numerology.first_time_slot(users[start], self._users) * length
                yield Piece([self._silence[: self._lead]])
            run = slice(start, end)
            labels = {"user": users[run], "frame": frames[run], "tx_time": times[run]}
            yield Piece([bursts[run].ravel()], labels, spacing=length)
            if end in rounds:
                yield Piece([self._silence[self._lead :]])


class burst_modulator(BurstMaker):
    """Slots to bursts of samples. A burst's first sample has `user`, `frame` and any `tx_time`.

    A slot that is tagged `signal` gets the pilots that state it.

    Args:
        users: how many bursts make one frame of 1/60 s.
        silence: fill the rest of each frame with zeros. Without, bursts are back to back.
    """

    def __init__(
        self, users: int = 1, silence: bool = True, numerology: Numerology = DEFAULT_NUMEROLOGY
    ) -> None:
        super().__init__(ports.slot(numerology), numerology, users, silence)
        self._signals, self._mode = tags.Follower("signal", 0), mode_on(numerology)

    def bursts(self, items: np.ndarray, users: list[int], frames: list[int]) -> np.ndarray:
        if any(signals := self._signals.read(self, len(items))) and self._mode:
            items = items.reshape(-1, 1, *self.numerology.slot_shape).copy()
            apply_signal(items, self._mode.grid.pilot_symbols, signals)
        return modulate(items, self.numerology)
