"""The modes of air format 2. Each is a constellation and a length, which set the code rate."""

from dataclasses import dataclass

from xrpose.phy.grid import ResourceGrid
from xrpose.phy.numerology import Numerology


@dataclass(frozen=True)
class Mode:
    """One way to send a packet.

    Attributes:
        number: by which a burst states it.
        grid: its slot. The grid's numerology has the burst's length.
    """

    name: str
    number: int
    grid: ResourceGrid


def _short(qam: int, symbols: int, time_slots: int) -> ResourceGrid:
    return ResourceGrid("1P", qam, Numerology(symbols=symbols, periods=4, time_slots=time_slots))


MODES = {
    mode.name: mode
    for mode in (
        Mode("qpsk-14", 1, ResourceGrid()),
        Mode("qpsk-8", 2, _short(4, symbols=8, time_slots=42)),
        Mode("qam16-5", 3, _short(16, symbols=5, time_slots=61)),
        Mode("qam16-4", 4, _short(16, symbols=4, time_slots=72)),
        Mode("qam64-3", 5, _short(64, symbols=3, time_slots=86)),
    )
}
