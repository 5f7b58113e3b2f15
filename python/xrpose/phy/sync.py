"""From a stream of samples on each antenna to the slots that it holds. lib/ has the search."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from xrpose import _kernels
from xrpose.arrays import keep_freed_memory
from xrpose.errors import require_one_of
from xrpose.phy import signal_field
from xrpose.phy.estimation import delay_basis
from xrpose.phy.framing import PACKET_SIZES
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.modes import MODES, Mode, is_shortened
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, MAX_ANTENNAS, Numerology
from xrpose.phy.waveform import burst_format


class Bursts(NamedTuple):
    """Received bursts of one mode, in order."""

    mode: Mode | None  # None for format 1, which does not state its grid.
    # complex64 [n, antennas, symbols, subcarriers], with the signal at unit power, and with the
    # grid's own pilots in place of the users'.
    y: np.ndarray
    noise_var: np.ndarray
    carrier_offset: np.ndarray  # Hz.
    start: np.ndarray  # The index of each one's first sample.
    signal: list[int]
    mirrored: np.ndarray  # Whether each came with I and Q swapped.
    disturbed: np.ndarray  # Whether each had interference of its own, which an excerpt will hold.

    def take(self, rows: np.ndarray) -> "Bursts":
        """Those with these indices."""
        some = Bursts(self.mode, *(np.asarray(column)[rows] for column in self[1:]))
        return some._replace(signal=[self.signal[row] for row in rows])


class Excerpt(NamedTuple):
    """Samples [antennas, n] that may hold more bursts than were found in them.

    Steady interference has been taken out of them.
    """

    start: int
    samples: np.ndarray
    carriers: list[_kernels.Carrier]  # On which bursts have been heard.
    floor: float  # The power of the noise, summed over antennas.


class Synchronizer:
    """Takes samples in pieces of any size, and gives each burst as soon as its last one is in.

    Every burst is timed and tuned from its own preamble, so nothing has to be regained after a
    fade or lost samples, and each user may have another offset and mode.

    Args:
        numerology: with that of any mode, it finds all modes. Others carry format 1 alone.

    Attributes:
        samples: how many it has taken from each antenna.
        bursts: how many it has given.
        excerpts: those that the last call completed.
    """

    def __init__(self, antennas: int, numerology: Numerology = DEFAULT_NUMEROLOGY) -> None:
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        keep_freed_memory()
        self.samples, self.bursts, self.excerpts = 0, 0, list[Excerpt]()
        numerology = DEFAULT_NUMEROLOGY if is_shortened(numerology) else numerology
        modes, orders = list(MODES.values()), signal_field.CHIP_ORDERS
        if numerology != DEFAULT_NUMEROLOGY:
            modes, orders = [], np.arange(numerology.subcarriers)[None]
        self._modes, self._sample_rate = [None, *modes], numerology.sample_rate
        format_of = {
            signal_field.code_of(mode.number, size): index
            for index, mode in enumerate(modes, 1)
            for size in PACKET_SIZES
        }
        grid = ResourceGrid("1P", numerology=numerology)
        self._kernel = _kernels.Synchronizer(
            formats=list(map(burst_format, [numerology, *(mode.numerology for mode in modes)])),
            signal_symbol=grid.pilot_symbols[0],
            pilots=np.fft.ifftshift(grid.pilot_values[grid.pilot_symbols[0]]),
            chips=np.fft.ifftshift(orders, 1).tolist(),
            format_of={0: 0, **format_of},
            basis=delay_basis(numerology).T,
            antennas=antennas,
        )

    def copy(self) -> "Synchronizer":
        """One that goes on from here by itself."""
        twin = copy.copy(self)
        twin._kernel = copy.copy(self._kernel)
        return twin

    @property
    def preambles(self) -> int:
        """How many repetitions it has seen, this waveform's or not."""
        return self._kernel.repetitions

    def __call__(
        self, streams: Sequence[np.ndarray] | np.ndarray, last: bool = False
    ) -> list[Bursts]:
        """The bursts of each mode that equally many new samples for each antenna complete.

        Args:
            last: no more will come, so bursts under new interference are looked for at once.
        """
        found, excerpts = self._kernel.push(list(streams), last)
        self.excerpts, groups = list(map(Excerpt._make, excerpts)), self._groups(found)
        self.bursts += sum(len(group.y) for group in groups)
        self.samples += len(streams[0])
        return groups

    def sift(self, excerpt: Excerpt) -> list[Bursts]:
        """The bursts in an excerpt by a slower search, which tells overlapping preambles apart."""
        return self._groups(self._kernel.sift(list(excerpt.samples), excerpt.carriers))

    def whiten(self, samples: np.ndarray) -> np.ndarray:
        """Other samples [antennas, n], without the steady interference that it has met."""
        whitened = self._kernel.whiten(list(samples))
        return samples if whitened is None else whitened

    def _groups(self, found: list[tuple[Any, ...]]) -> list[Bursts]:
        groups = []
        for index, *columns in found:
            if not (finite := np.isfinite(columns[1])).all():  # As after NaN samples.
                columns = [values[finite] for values in columns]
            slots, noise_var, offsets, starts, users, codes, *flags = columns
            signals = list(map(signal_field.signal_of, codes.tolist(), users.tolist()))
            if mode := self._modes[index]:
                signal_field.apply_signal(slots, mode.grid.pilot_symbols, signals, undo=True)
            if len(slots):
                offsets *= self._sample_rate
                groups.append(Bursts(mode, slots, noise_var, offsets, starts, signals, *flags))
        return groups
