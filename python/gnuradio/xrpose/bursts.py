"""Blocks between slots and samples."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np

from gnuradio.xrpose import ports, tags
from gnuradio.xrpose.base import Converter, Piece
from xrpose.air.sync import Synchronizer
from xrpose.air.waveform import BURST, FRAME, MAX_USERS, PREAMBLE, modulate
from xrpose.errors import require_one_of
from xrpose.link.bank import MAX_ANTENNAS
from xrpose.link.grid import SLOT_SHAPE

# Samples of all antennas in one step: enough to spread the calls' cost, few enough for the cache.
_STEP_SAMPLES = 192 * BURST


class BurstMaker(Converter):
    """A block that ends by making bursts of the slots that `to_slots` gives for its items."""

    def __init__(
        self,
        port: ports.Port,
        to_slots: Callable[[np.ndarray], np.ndarray],
        users: int,
        silence: bool,
    ) -> None:
        require_one_of("users", users, range(1, MAX_USERS + 1))
        super().__init__([port], [ports.SAMPLES], most=32)
        self._to_slots, self._users, self._identity = to_slots, users, tags.Identity()
        self._rest = np.zeros((FRAME - users * BURST) * silence, np.complex64)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        bursts = modulate(self._to_slots(inputs[0]))
        users, frames = self._identity.read(self, len(bursts))
        first = self._users - self.nitems_read(0) % self._users
        pauses = range(first, len(bursts) + 1, self._users) if len(self._rest) else ()
        for start, end in itertools.pairwise(sorted({0, *pauses, len(bursts)})):
            labels = {"user": users[start:end], "frame": frames[start:end]}
            yield Piece([bursts[start:end].ravel()], labels, spacing=BURST)
            if end in pauses:
                yield Piece([self._rest])


class burst_modulator(BurstMaker):
    """Slots to bursts of samples at 3.84 MS/s. A burst's first sample has `user` and `frame`.

    Args:
        users: how many bursts make one frame of 1/60 s.
        silence: fill the rest of each frame with zeros. Without, bursts are back to back.
    """

    def __init__(self, users: int = 1, silence: bool = True) -> None:
        super().__init__(ports.slot(), lambda x: x.reshape(-1, *SLOT_SHAPE), users, silence)


class burst_sync(Converter):
    """Each antenna's samples to the slots in them, tagged `noise_var`, `snr` and `carrier_offset`.

    In a simulation the samples still have the modulator's `user` and `frame` tags. These go on to
    the slots, for error meters; the packet decoder ignores them.

    Attributes:
        synchronizer: with its counts.
        overflows: how often a USRP has dropped samples.
        level, snr, carrier_offset: the latest, in dB of full scale, dB and Hz; NaN before any.
    """

    def __init__(self, antennas: int = 1) -> None:
        require_one_of("antennas", antennas, range(1, MAX_ANTENNAS + 1))
        most = min(_STEP_SAMPLES // antennas, 32 * BURST)
        super().__init__([ports.SAMPLES] * antennas, [ports.slot(antennas)], most)
        self.synchronizer, self.overflows = Synchronizer(antennas), 0
        self.level = self.snr = self.carrier_offset = math.nan
        self._sent = deque[tuple[int, int, int]](maxlen=64)

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        first, count = self.nitems_read(0), len(inputs[0])
        self.overflows += len(tags.overflows(self, count))
        self._sent.extend(
            (first + at, user, frame) for at, user, frame in tags.burst_starts(self, count)
        )
        self.level = 10 * math.log10(
            np.vdot(last := inputs[0][-BURST:], last).real / len(last) + 1e-20
        )
        if (bursts := self.synchronizer(inputs)) is None:
            return
        slots, snr = bursts.y.reshape(len(bursts.y), -1), -10 * np.log10(bursts.noise_var)
        self.snr, self.carrier_offset = snr[-1], bursts.carrier_offset[-1]
        labels = {
            "noise_var": bursts.noise_var.tolist(),
            "snr": snr.tolist(),
            "carrier_offset": bursts.carrier_offset.tolist(),
        }
        if self._sent:
            places, users, frames = np.transpose(self._sent)
            nearest = (np.searchsorted(places, bursts.start + PREAMBLE) - 1).clip(0)
            labels |= {"user": users[nearest].tolist(), "frame": frames[nearest].tolist()}
        yield Piece([slots], labels)
