"""Suits that stream over UDP, sampled at 60 Hz."""

import itertools
import socket
import struct
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Protocol
from urllib.parse import urlsplit

import numpy as np

from xrpose.body.skeleton import FRAME_RATE
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import read_json
from xrpose.imu.calibration import Calibration, HeldPose, Readings, calibrate
from xrpose.inputs.latest import Address, Latest
from xrpose.inputs.mvn import Mvn
from xrpose.inputs.slimevr import SlimeVr

COUNTDOWN_SECONDS = (5.0, 7.0)


class Suit(Protocol):
    """A network protocol. `calibration` is None if its readings are raw."""

    port: int
    calibration: Calibration | None
    facings: Mapping[int, str] | None
    latest: Latest

    def receive(self, datagram: bytes, sender: Address, now: float) -> list[bytes]:
        """Take in a datagram, and give the replies to its sender."""


PROTOCOLS: dict[str, Callable[[Mapping[str, object]], Suit]] = {"mvn": Mvn, "slimevr": SlimeVr}


def is_live(source: object) -> bool:
    return "://" in str(source)


class LiveInput:
    """Listens at `mvn://HOST:PORT` or `slimevr://HOST:PORT`, on loopback if HOST is left out.

    Args:
        calibrate, names: as for `load_motion`. A held pose's seconds count from the first reading.

    Attributes:
        calibration: known from the start, or once the pose has been held.
    """

    def __init__(
        self, url: str, calibrate: str | None = None, names: StrPath | None = None
    ) -> None:
        try:
            address = urlsplit(url)
            kind, host, port = PROTOCOLS[address.scheme], address.hostname, address.port
        except (KeyError, ValueError):
            raise InputError(f"{url}: must be mvn://HOST:PORT or slimevr://HOST:PORT") from None
        self._suit: Suit = kind(read_json(names) if names else {})
        self._held = HeldPose.parse(calibrate) if calibrate else None
        if bool(calibrate) == bool(self._suit.calibration):
            needs = "is calibrated in its own software" if calibrate else "needs --calibrate npose"
            raise InputError(f"{url}: this suit {needs}")
        saved = calibrate and not self._held
        self.calibration = Calibration.load(str(calibrate)) if saved else self._suit.calibration
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((host or "127.0.0.1", self._suit.port if port is None else port))
        except OSError as error:
            self.close()
            raise InputError(f"{url}: cannot listen there ({error.strerror})") from None
        self.address: Address = self._socket.getsockname()

    def frames(self) -> Iterator[np.ndarray | None]:
        """An IMU frame [204] every 1/60 s, for ever; None while it waits or calibrates."""
        ticks = self._ticks()
        _say("waiting for the suit at {}:{}".format(*self.address))
        while not np.isfinite(next(ticks).quaternions).any():
            yield None
        if self._held:
            start, end = (round(s * FRAME_RATE) for s in self._held.seconds or COUNTDOWN_SECONDS)
            held = []
            for tick, readings in enumerate(itertools.islice(ticks, max(end, start + 1))):
                if tick <= start and (start - tick) % FRAME_RATE == 0:
                    left = (start - tick) // FRAME_RATE
                    _say(f"{self._held.name} in {left} s" if left else "hold still")
                held += [readings] * (tick >= start)
                yield None
            joined = Readings(*map(np.concatenate, zip(*held, strict=True)))
            self.calibration = calibrate(joined, self._held, self._suit.facings)
            _say("calibrated")
        assert self.calibration is not None
        for readings in ticks:
            yield self.calibration(readings)[0]

    def close(self) -> None:
        self._socket.close()

    def _ticks(self) -> Iterator[Readings]:
        due = time.monotonic()
        while True:
            # After a stall, go on from now and do not rush to catch up.
            due = max(due + 1 / FRAME_RATE, time.monotonic() + 0.001)
            while (left := due - time.monotonic()) > 0:
                self._socket.settimeout(left)
                try:
                    datagram, sender = self._socket.recvfrom(65536)
                    for reply in self._suit.receive(datagram, sender, time.monotonic()):
                        self._socket.sendto(reply, sender)
                except (OSError, struct.error):  # A timeout, a peer that left, or a stray datagram.
                    continue
            yield self._suit.latest.at(due)


def _say(text: str) -> None:
    print(f"xrpose: {text}", file=sys.stderr)
