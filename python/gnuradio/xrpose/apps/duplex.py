"""The radio, real or simulated, on which `station` and `headset` send and receive at once."""

import os
import time
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from gnuradio import xrpose

from gnuradio.xrpose.apps.air import air_address
from gnuradio.xrpose.apps.flowgraph import TICK_SECONDS, print_status
from gnuradio.xrpose.apps.options import refuse
from gnuradio.xrpose.apps.radios import device_arguments, device_name
from gnuradio.xrpose.apps.rx import STALL_SECONDS
from gnuradio.xrpose.radio.air import AirSource
from gnuradio.xrpose.radio.cell_node import LEAD, SAMPLE_RATE, CellNode
from xrpose.channel.air_client import AirClient
from xrpose.channel.air_messages import Kind
from xrpose.errors import InputError

_OF_DEVICES = "freq", "gain", "rx_gain", "port", "rx_port", "rate", "lo_offset", "lead"


class Duplex:
    """It has a `source` and a `sink` once `serve` has been given the block that they serve."""

    source: Any
    sink: Any

    def __init__(self, options: Namespace, kind: Kind, antennas: int | None) -> None:
        self._options, self.lead = options, options.lead or LEAD
        self._client: AirClient | None = None
        self._heard, self._printed = (0, 0), 0.0
        if options.zmq is None:
            self.name = f"{device_name(options)} {device_arguments(options)}"
            self.antennas = antennas or 1
        else:
            refuse(options, "--zmq", *_OF_DEVICES)
            self._client = AirClient(address := air_address(options.zmq), kind, antennas)
            self.name, self.antennas = f"the simulated air at {address}", self._client.antennas

    def serve(self, node: CellNode) -> None:
        self._node, options = node, self._options
        if self._client:
            self.source = AirSource(self._client, node)
            self.sink = self.source.sink
            return
        os.environ.setdefault("UHD_LOG_CONSOLE_LEVEL", "warning")
        # Both drivers give the same device to all who name it alike, and so the same clock.
        device = device_arguments(options), options.freq
        sending = *device, options.gain, options.port or ""
        receiving = *device, options.rx_gain, options.rx_port or "", self.antennas
        tuning = {"rate": options.rate, "lo_offset": options.lo_offset}
        if options.soapy is None:
            self.sink = xrpose.usrp_transmitter(*sending, **tuning, timed=True)
            self.source = xrpose.usrp_receiver(*receiving, **tuning)
        else:
            self.sink = xrpose.soapy_transmitter(*sending, **tuning, timed=True)
            self.source = xrpose.soapy_receiver(*receiving, **tuning, timed=True)

    @property
    def seconds(self) -> float:
        return self._node.clock.now / SAMPLE_RATE

    def counts(self) -> dict[str, int]:
        late = self._node.late + (0 if self._client else self.sink.late)
        return {"overflows": self._node.clock.overflows, "late_bursts": late}

    def status(self, parts: list[str]) -> str:
        faults = [f"{name.replace('_', ' ')} {n}" for name, n in self.counts().items() if n]
        return ", ".join([f"{self.seconds:.0f} s", *parts, *faults])

    def tick(self, status: Callable[[], str]) -> None:
        """Print the status every second, and fail if a device has stalled."""
        if (now := time.monotonic()) - self._printed >= 1:
            self._printed = now
            print_status(status())
        (before, ticks), samples = self._heard, self._node.clock.now
        self._heard = samples, ticks + 1 if samples == before else 0
        if self._heard[1] * TICK_SECONDS > STALL_SECONDS and not (
            self._client or self._node.ended.is_set()
        ):
            raise InputError(f"the radio's samples stopped coming after {self.seconds:.1f} s")
