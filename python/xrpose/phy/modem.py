"""Packets to samples and samples to timed packets, as plain objects."""

import math
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.phy import estimation
from xrpose.phy.convolutional import SlotCode
from xrpose.phy.framing import PACKET_BITS, Header, read_headers
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.receiver import Receiver
from xrpose.phy.sync import Bursts, Synchronizer
from xrpose.phy.waveform import modulate

# Time slots times antennas that a thread takes at a time. Fewer cost more in handing over.
_PART_BURSTS = 384
_MOST_THREADS = 4


class Modulator:
    """Codes, maps and modulates packets. A packet is 896 bits, each a uint8 of 0 or 1."""

    def __init__(self, grid: ResourceGrid) -> None:
        self.grid, self.code = grid, SlotCode(grid.num_bits)

    def __call__(self, packets: np.ndarray) -> np.ndarray:
        """Packets [n, 896] to bursts, complex64 [n, burst_length]."""
        if np.shape(packets)[1:] != (PACKET_BITS,):
            raise InputError(f"packets must be [n, {PACKET_BITS}], not {list(np.shape(packets))}")
        return self.bursts(self.code.encode(packets))

    def bursts(self, bits: np.ndarray) -> np.ndarray:
        """Slots' bits [n, grid.num_bits], coded or not, to bursts."""
        return modulate(self.grid.map(bits), self.grid.numerology)


@dataclass
class ReceivedBurst:
    """One burst, whether or not its packet is whole.

    Attributes:
        packet: its 896 bits as decoded.
        header: the packet's version, user and frame number; None if it fails its CRC.
        sample: at which it began, counted from the demodulator's first.
        noise_var: per antenna and subcarrier, with the signal's power at 1.
        carrier_offset: Hz.
        y: its slot [antennas, symbols, subcarriers].
        llr: of the slot's bits.
    """

    _modulator: Modulator = field(repr=False)
    packet: np.ndarray = field(repr=False)
    header: Header | None
    sample: int
    noise_var: float
    carrier_offset: float
    y: np.ndarray = field(repr=False)
    llr: np.ndarray = field(repr=False)

    @property
    def user(self) -> int | None:
        return self.header.user if self.header else None

    @property
    def snr_db(self) -> float:
        """Per antenna and subcarrier, as measured in the preamble."""
        return -10 * math.log10(self.noise_var)

    @cached_property
    def channel(self) -> np.ndarray:
        """The channel, shaped and scaled as `y`. It is estimated only when asked for."""
        return estimation.estimate_channel(self._modulator.grid.numerology, self.y, self._symbols)

    @cached_property
    def sinr_db(self) -> float:
        """Of a resource element, with all antennas combined, as measured over the whole slot."""
        numerology = self._modulator.grid.numerology
        sinr = estimation.estimate_sinr(numerology, self.y, self._symbols, self.channel)
        return 10 * math.log10(sinr)

    @cached_property
    def _symbols(self) -> np.ndarray:
        """What is known to have been sent: all of it if the packet is whole, or else the pilots."""
        grid = self._modulator.grid
        if self.header is None:
            return grid.pilot_values
        return np.asarray(grid.map(self._modulator.code.encode(self.packet[None]))[0])


class Demodulator:
    """Finds, detects and decodes the bursts in each antenna's samples.

    Args:
        receiver, provider: a `Receiver`, or the arguments for one; but not "perfect".
        threads: how many may share a large piece; by default one for each core, up to four.

    Attributes:
        synchronizer: with the counts of samples, preambles and bursts.
    """

    def __init__(
        self,
        grid: ResourceGrid,
        antennas: int = 1,
        receiver: Receiver | StrPath | None = None,
        provider: str | None = None,
        threads: int | None = None,
    ) -> None:
        if not isinstance(receiver, Receiver):
            receiver = Receiver(receiver, grid, provider=provider)
        if receiver.name == "perfect":
            raise InputError(
                "the perfect receiver needs the paper profile, which knows the channel"
            )
        self.synchronizer = Synchronizer(antennas, grid.numerology)
        self.receiver = receiver
        self.receiver.require_antennas(antennas)
        self._modulator, self._antennas = Modulator(grid), antennas
        threads = threads or min(os.cpu_count() or 1, _MOST_THREADS)
        self._pool = ThreadPoolExecutor(threads) if threads > 1 else None
        self._step = _PART_BURSTS * grid.numerology.burst_length // antennas

    def __call__(self, samples: Sequence[np.ndarray] | np.ndarray) -> list[ReceivedBurst]:
        """Take more samples [antennas, any number], and give the bursts that they complete."""
        return list(self.submit(samples))

    def submit(self, samples: Sequence[np.ndarray] | np.ndarray) -> Iterable[ReceivedBurst]:
        """As a call, but a large piece may still be decoding, until the result is iterated."""
        if len(samples) != self._antennas or np.ndim(samples[0]) != 1:
            raise InputError(f"samples must be [{self._antennas}, n]: a row for each antenna")
        if len(samples[0]) < 2 * self._step or self._pool is None:
            return self._decode(self.synchronizer(samples))
        # Other threads decode one part while this one searches the next.
        pending = [
            self._pool.submit(
                self._decode, self.synchronizer([row[at : at + self._step] for row in samples])
            )
            for at in range(0, len(samples[0]), self._step)
        ]
        return (burst for part in pending for burst in part.result())

    def _decode(self, found: Bursts | None) -> list[ReceivedBurst]:
        if found is None:
            return []
        llr = self.receiver(found.y, found.noise_var)
        packets = self._modulator.code.decode(llr)
        columns = found.start.tolist(), found.noise_var.tolist(), found.carrier_offset.tolist()
        rows = zip(packets, read_headers(packets), *columns, found.y, llr, strict=True)
        return [ReceivedBurst(self._modulator, *row) for row in rows]
