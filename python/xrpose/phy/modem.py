"""Packets to samples and samples to timed packets, as plain objects."""

import math
import os
from collections.abc import Sequence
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
from xrpose.phy.sync import Synchronizer
from xrpose.phy.waveform import modulate

# Slots times antennas. Less work than this is not worth handing to another thread.
_LEAST_SHARE = 32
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
        """What was sent: exactly if the packet is whole, and otherwise its expectation."""
        grid = self._modulator.grid
        if self.header is None:
            return estimation.soft_symbols(grid, self.llr)
        return np.asarray(grid.map(self._modulator.code.encode(self.packet[None]))[0])


class Demodulator:
    """Finds, detects and decodes the bursts in each antenna's samples.

    Args:
        receiver, provider: as for `Receiver`, but not "perfect".
        threads: how many may share a large piece; by default one for each core, up to four.

    Attributes:
        synchronizer: with the counts of samples, preambles and bursts.
    """

    def __init__(
        self,
        grid: ResourceGrid,
        antennas: int = 1,
        receiver: StrPath | None = None,
        provider: str | None = None,
        threads: int | None = None,
    ) -> None:
        if receiver == "perfect":
            raise InputError(
                "the perfect receiver needs the paper profile, which knows the channel"
            )
        self.synchronizer = Synchronizer(antennas, grid.numerology)
        self.receiver = Receiver(receiver, grid, provider=provider)
        self.receiver.require_antennas(antennas)
        self._modulator, self._antennas = Modulator(grid), antennas
        self._threads = threads or min(os.cpu_count() or 1, _MOST_THREADS)
        self._pool = ThreadPoolExecutor(max(self._threads - 1, 1))

    def __call__(self, samples: Sequence[np.ndarray] | np.ndarray) -> list[ReceivedBurst]:
        """Take more samples [antennas, any number], and give the bursts that they complete."""
        if len(samples) != self._antennas or np.ndim(samples[0]) != 1:
            raise InputError(f"samples must be [{self._antennas}, n]: a row for each antenna")
        if (found := self.synchronizer(samples)) is None:
            return []
        llr, packets = self._decode_all(found.y, found.noise_var)
        columns = found.start.tolist(), found.noise_var.tolist(), found.carrier_offset.tolist()
        rows = zip(packets, read_headers(packets), *columns, found.y, llr, strict=True)
        return [ReceivedBurst(self._modulator, *row) for row in rows]

    def _decode_all(self, y: np.ndarray, noise_var: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        shares = min(self._threads, len(y) * self._antennas // _LEAST_SHARE)
        if shares < 2:
            return self._decode(y, noise_var)
        own, *others = zip(
            np.array_split(y, shares), np.array_split(noise_var, shares), strict=True
        )
        pending = [self._pool.submit(self._decode, *share) for share in others]
        llr, packets = zip(self._decode(*own), *(each.result() for each in pending), strict=True)
        return np.concatenate(llr), np.concatenate(packets)

    def _decode(self, y: np.ndarray, noise_var: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        llr = self.receiver(y, noise_var)
        return llr, self._modulator.code.decode(llr)
