"""The sending end of the coded link, as one block around the modulator."""

import numpy as np

from gnuradio.xrpose.radio.bursts import BurstMaker
from gnuradio.xrpose.runtime import ports
from gnuradio.xrpose.runtime.base import Hierarchy, Piece
from gnuradio.xrpose.runtime.relay import Relay
from xrpose.payload.packets import Packetizer
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.modem import Modulator
from xrpose.phy.modes import DEFAULT_MODE, Mode, find_mode


class _Modulation(BurstMaker):
    def __init__(
        self, packetizer: Packetizer, mode: Mode, users: int, silence: bool, bits: Relay
    ) -> None:
        super().__init__(ports.IMU, mode.numerology, users, silence)
        self._packetizer, self._modulator, self._bits = packetizer, Modulator(mode), bits

    def bursts(self, items: np.ndarray, users: list[int], frames: list[int]) -> np.ndarray:
        bits, signals = self._modulator.coding.encode(self._packetizer(items, users, frames))
        if self._bits.running:
            self._bits.put(Piece([bits], {"user": users, "frame": frames}))
        return self._modulator.bursts(bits, signals)

    def finish(self) -> None:
        self._bits.finish()


class radio_transmitter(Hierarchy):
    """IMU frames to samples. The second output, which may stay unconnected, has the slots' bits.

    Args:
        grid, mode: as for `xrpose.find_mode`. The default grid gives air format 2's default mode.
        users, silence: as for `burst_modulator`.
        stream: as for `xrpose.Packetizer`.
    """

    def __init__(
        self,
        grid: ResourceGrid = DEFAULT_MODE.grid,
        users: int = 1,
        silence: bool = True,
        mode: str | None = None,
        stream: int | None = None,
    ) -> None:
        self.mode = find_mode(mode, grid)
        self.packetizer, bits = Packetizer(self.mode.air_format, stream), ports.bits(self.mode.grid)
        super().__init__([ports.IMU], [ports.SAMPLES, bits])
        self._bits = Relay([bits])
        self.modulator = _Modulation(self.packetizer, self.mode, users, silence, self._bits)
        self.connect(self, self.modulator, self)
        self.connect(self._bits, (self, 1))
