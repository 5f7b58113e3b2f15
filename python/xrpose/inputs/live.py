"""Suits that stream over UDP, sampled at 60 Hz."""

import itertools
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

import numpy as np

from xrpose.clock import FRAME_RATE
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.formats.tables import read_json
from xrpose.imu import frame, gaps
from xrpose.imu.anatomy import BodyCheck
from xrpose.imu.calibration import Calibration, HeldPose
from xrpose.inputs.mvn import Mvn
from xrpose.inputs.notices import name_uncalibrated, say
from xrpose.inputs.sampler import Sampler
from xrpose.inputs.slimevr import SlimeVr
from xrpose.inputs.suit import Suit
from xrpose.inputs.udp import Port

# A caller that falls further behind than this gets empty frames in place of the oldest.
BACKLOG_SECONDS = 120
# Joint ranges are checked once a second, starting after this long.
_FIRST_CHECK_SECONDS = 10


def _mvn(query: str, names: StrPath | None) -> Suit:
    if names:
        raise InputError(f"{names}: an MVN stream names its own segments, so it takes no --map")
    if not (chosen := re.fullmatch(r"(?:character=([0-9]{1,3}))?", query)):
        raise InputError(f"an MVN address may end with ?character=N, but not ?{query}")
    return Mvn(int(chosen[1]) if chosen[1] else None)


def _slimevr(query: str, names: StrPath | None) -> Suit:
    if query:
        raise InputError(f"a SlimeVR address cannot end with ?{query}")
    return SlimeVr(read_json(names) if names else {})


PROTOCOLS: dict[str, Callable[[str, StrPath | None], Suit]] = {"mvn": _mvn, "slimevr": _slimevr}


def is_live(source: object) -> bool:
    return "://" in str(source)


class LiveInput:
    """Listens at `mvn://HOST:PORT` or `slimevr://HOST:PORT`, on loopback if HOST is left out.

    Until `close`, a thread serves the suit and counts down by the clock, whatever the caller does.

    Args:
        calibrate, names: as for `load_motion`. A held pose's seconds count from the first reading.
    """

    def __init__(
        self, url: str, calibrate: str | None = None, names: StrPath | None = None
    ) -> None:
        try:
            address = urlsplit(url)
            kind, host, port = PROTOCOLS[address.scheme], address.hostname, address.port
        except (KeyError, ValueError):
            raise InputError(f"{url}: must be mvn://HOST:PORT or slimevr://HOST:PORT") from None
        suit, held = kind(address.query, names), HeldPose.parse(calibrate) if calibrate else None
        if bool(calibrate) == bool(suit.calibration):
            needs = "is calibrated in its own software" if calibrate else "needs --calibrate npose"
            raise InputError(f"{url}: this suit {needs}")
        pose_or_calibration = held or suit.calibration or Calibration.load(str(calibrate))
        # A suit that calibrates itself has its own body model, and no map to get wrong.
        self._check = None if suit.calibration else BodyCheck(url, held)
        local = host or "127.0.0.1", suit.port if port is None else port
        try:
            self._port = Port(local, suit.broadcasts)
        except OSError as error:
            raise InputError(f"{url}: cannot listen there ({error.strerror})") from None
        self.address = self._port.address
        say("waiting for the suit at {}:{}".format(*self.address))
        if suit.broadcasts and self._port.is_loopback:
            say(
                "trackers on Wi-Fi cannot reach that address: give this computer's address on "
                f"their network as {address.scheme}://ADDRESS, or 0.0.0.0 for every network"
            )
        self._sampler = Sampler(suit, self._port, pose_or_calibration)
        # Frames given so far, and those with each sensor; replaced as a whole for other threads.
        self._counts = 0, np.zeros(len(frame.SENSORS), int)
        self._backlog = deque[tuple[int, np.ndarray]](maxlen=BACKLOG_SECONDS * FRAME_RATE)
        self._changed, self._closed = threading.Condition(), False
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._listen, name=url, daemon=True)
        self._thread.start()

    @property
    def calibration(self) -> Calibration | None:
        """Known from the start, or once the pose has been held."""
        return self._sampler.calibration

    @property
    def missing_shares(self) -> dict[str, float]:
        """For each sensor found, the share of the frames so far in which it had no reading."""
        total, counts = self._counts
        return gaps.missing_shares(counts, total, self._sampler.found | (counts > 0))

    def frames(self) -> Iterator[np.ndarray | None]:
        """None while it waits or calibrates, and then an IMU frame [204] for every 1/60 s.

        A frame is all NaN while the suit is silent. Frames count from the first request for one.
        """
        bridge = gaps.LiveBridge()
        for values in self._collect():
            if values is None:
                yield None
                continue
            total, counts = self._counts
            self._counts = total + 1, counts + frame.present(values[None])[0]
            if total == FRAME_RATE and self.calibration:
                name_uncalibrated(self.calibration, self._sampler.found)
            if self._check:
                self._check.add(values[None])
                if total >= _FIRST_CHECK_SECONDS * FRAME_RATE and total % FRAME_RATE == 0:
                    self._check.require_possible()
            yield bridge(values)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._thread.join()
        self._port.close()

    def _listen(self) -> None:
        try:
            for tick, values in enumerate(self._sampler.frames()):
                with self._changed:
                    if self._closed:
                        return
                    if values is not None:
                        self._backlog.append((tick, values))
                        self._changed.notify_all()
        except Exception as error:  # Raised again in the caller's thread.
            with self._changed:
                self._error = error
                self._changed.notify_all()

    def _collect(self) -> Iterator[np.ndarray | None]:
        """The listening thread's frames, with an empty one for each that the backlog dropped."""
        with self._changed:
            self._backlog.clear()
        start, last = time.monotonic(), None
        for request in itertools.count(1):
            # The Nones keep time too, so that waiting for this suit does not hold up another.
            remaining = start + request / FRAME_RATE - time.monotonic()
            with self._changed:
                self._changed.wait_for(
                    lambda: self._backlog or self._error or self._closed,
                    min(remaining, 1 / FRAME_RATE) if last is None else None,
                )
                if self._closed:
                    return
                if self._error and not self._backlog:
                    raise self._error
                tick, values = self._backlog.popleft() if self._backlog else (None, None)
            if last is not None and tick is not None:
                for _ in range(last + 1, tick):
                    yield np.full(frame.FRAME_SIZE, np.nan, np.float32)
            last = tick
            yield values
