"""A radio on the simulated air of `xrpose air`, as a source and a sink in lock step."""

import threading
from collections.abc import Iterator

import numpy as np

from gnuradio.xrpose.radio.cell_node import SAMPLE_RATE, CellNode
from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block, Converter, Piece
from xrpose.channel.air_client import AirClient
from xrpose.channel.air_messages import Part


class AirSink(Block):
    """Collects timed bursts for the source to hand over."""

    def __init__(self) -> None:
        super().__init__([ports.SAMPLES], [])
        self._bursts, self._changed = list[Part](), threading.Condition()
        self._taken, self._ended = 0, False

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        stamps = tags.radio_times(self, len(inputs[0]), "tx_time")
        rest, *starts = np.split(inputs[0].copy(), [place for place, _ in stamps])
        with self._changed:
            if len(rest):
                at, samples = self._bursts.pop()
                self._bursts.append((at, np.concatenate([samples, rest])))
            for (_, seconds), samples in zip(stamps, starts, strict=True):
                self._bursts.append((round((seconds or 0) * SAMPLE_RATE), samples))
            self._taken += len(inputs[0])
            self._changed.notify_all()

    def finish(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def collect(self, samples: int) -> list[Part]:
        """The new bursts, once so many samples have come in all."""
        with self._changed:
            self._changed.wait_for(lambda: self._ended or self._taken >= samples)
            bursts, self._bursts = self._bursts, []
        return bursts


class AirSource(Converter):
    """Gives the air's samples, with `rx_time` tags as a USRP does.

    It asks for more only once `node` has taken the last, and its bursts have reached `sink`.
    """

    def __init__(self, client: AirClient, node: CellNode) -> None:
        super().__init__([], [ports.SAMPLES] * client.antennas, most=0)
        self.sink, self._client, self._node = AirSink(), client, node
        self._asked, self._next_sample = False, -1

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        if not self._asked:
            bursts = self.sink.collect(self._node.given_for(self.nitems_written(0)))
            if self._node.ended.is_set():
                self._client.close(bursts)
                self.ended = True
                return
            self._client.ask(bursts)
        parts = self._client.answer()
        self._asked = parts is None
        if parts:
            start, rows = parts[0][0], [samples for _, samples in parts]
            stamp = None if start == self._next_sample else start / SAMPLE_RATE
            self._next_sample = start + len(rows[0])
            yield Piece(rows, {"rx_time": [stamp]})

    def finish(self) -> None:
        self._client.close()
