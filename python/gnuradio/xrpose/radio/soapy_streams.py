"""A SoapySDR device's streams with their times, through the library's C interface.

gr-soapy's sink passes no time on, and its source only after a drop that the driver reports. The
library gives everyone who opens a device the same one, so gr-soapy's blocks still tune it.
"""

import ctypes
import functools
import itertools
import weakref
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_long, c_longlong, c_size_t, c_void_p
from typing import Any

import numpy as np
from gnuradio import soapy

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block
from xrpose.errors import InputError

_TX, _RX = 0, 1
_END_BURST, _HAS_TIME = 2, 4
_TIMEOUT, _OVERFLOW, _TIME_ERROR, _UNDERFLOW = -1, -4, -6, -7
_WAIT_MICROSECONDS = 100_000
_LATEST = 0.001  # Seconds before it is due at which a burst is still handed over.
_READ_SECONDS = 0.001  # At a time, since a driver may wait until it has all that is asked for.
_STREAM = c_void_p, c_void_p
_TRANSFER = *_STREAM, POINTER(c_void_p), c_size_t, POINTER(c_int)
_SIGNATURES: dict[str, tuple[Any, ...]] = {  # The result, and then the arguments.
    "lastError": (c_char_p,),
    "makeStrArgs": (c_void_p, c_char_p),
    "unmake": (c_int, c_void_p),
    "getFullDuplex": (c_bool, c_void_p, c_int, c_size_t),
    "hasHardwareTime": (c_bool, c_void_p, c_char_p),
    "getHardwareTime": (c_longlong, c_void_p, c_char_p),
    "setupStream": (c_void_p, c_void_p, c_int, c_char_p, POINTER(c_size_t), c_size_t, c_void_p),
    "activateStream": (c_int, *_STREAM, c_int, c_longlong, c_size_t),
    "deactivateStream": (c_int, *_STREAM, c_int, c_longlong),
    "closeStream": (c_int, *_STREAM),
    "readStream": (c_int, *_TRANSFER, POINTER(c_longlong), c_long),
    "writeStream": (c_int, *_TRANSFER, c_longlong, c_long),
}


@functools.cache
def _function(name: str) -> Any:
    # By way of gr-soapy's module, so that it is the very library which that has loaded.
    function = ctypes.CDLL(soapy.soapy_python.__file__)[f"SoapySDRDevice_{name}"]
    function.restype, *function.argtypes = _SIGNATURES[name]
    return function


class TimedDevice:
    """Refuses a device that cannot send at a given time while it receives."""

    def __init__(self, args: str) -> None:
        self._args, self._device = args, _function("makeStrArgs")(args.encode())
        if not self._device:
            raise self.failure()
        weakref.finalize(self, _function("unmake"), self._device)
        if not self.call("getFullDuplex", _TX, 0):
            raise InputError(f"the Soapy device {args!r} cannot send and receive at once")
        if not self.call("hasHardwareTime", b""):
            raise InputError(f"the Soapy device {args!r} has no clock by which to time its bursts")

    def call(self, name: str, *arguments: object) -> Any:
        return _function(name)(self._device, *arguments)

    def seconds(self) -> float:
        return float(self.call("getHardwareTime", b"") / 1e9)

    def failure(self) -> InputError:
        cause = _function("lastError")().decode(errors="replace") or "its stream does not start"
        return InputError(f"cannot use the Soapy device {self._args!r}: {cause}")


class _Stream:
    """Set up at once, since a driver may have to stop one direction to set up the other."""

    def __init__(self, device: TimedDevice, direction: int, channels: int) -> None:
        numbers = (c_size_t * channels)(*range(channels))
        self._device, self._active = device, False
        self._stream = device.call("setupStream", direction, b"CF32", numbers, channels, None)
        if not self._stream:
            raise device.failure()
        weakref.finalize(self, device.call, "closeStream", self._stream)

    def transfer(self, function: str, rows: list[np.ndarray], count: int, *others: object) -> int:
        """Read or write. Returns the number of samples, or a negative code."""
        if not self._active and self._device.call("activateStream", self._stream, 0, 0, 0):
            raise self._device.failure()
        self._active, pointers = True, (c_void_p * len(rows))(*(row.ctypes.data for row in rows))
        arguments = self._stream, pointers, count, *others, _WAIT_MICROSECONDS
        return int(self._device.call(function, *arguments))

    def stop(self) -> None:
        if self._active:
            self._device.call("deactivateStream", self._stream, 0, 0)
        self._active = False


class TimedSource(Block):
    """Tags the first sample, and the first after any drop, with `rx_time` and `rx_rate`."""

    def __init__(self, device: TimedDevice, channels: int, rate: float) -> None:
        super().__init__([], [ports.SAMPLES] * channels)
        self._stream, self._rate, self._due = _Stream(device, _RX, channels), rate, -1.0

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> int:
        flags, time = c_int(), c_longlong()
        room = min(len(outputs[0]), round(_READ_SECONDS * self._rate))
        count = self._stream.transfer("readStream", outputs, room, byref(flags), byref(time))
        if count in (0, _TIMEOUT, _OVERFLOW):
            return 0
        if count < 0:
            raise InputError(f"the radio no longer receives: SoapySDR's error {count}")
        if not flags.value & _HAS_TIME:
            raise InputError("the radio gives its samples without their time")
        if abs((seconds := time.value / 1e9) - self._due) * self._rate > 0.9:
            tags.write(self, rx_time=[seconds], rx_rate=[self._rate])
        self._due = seconds + count / self._rate
        return count

    def finish(self) -> None:
        self._stream.stop()


class TimedSink(Block):
    """Sends what lies between a `tx_time` and the next `tx_eob`, whole and at that time."""

    def __init__(self, device: TimedDevice) -> None:
        super().__init__([ports.SAMPLES], [])
        self._device, self._stream = device, _Stream(device, _TX, 1)
        self._parts = list[np.ndarray]()
        self._seconds: float | None = None
        self.late = 0

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        count = len(inputs[0])
        stamps = dict(tags.radio_times(self, count, "tx_time"))
        ends = {place + 1 for place in tags.places(self, count, "tx_eob")}
        for start, end in itertools.pairwise(sorted({0, *stamps, *ends, count})):
            self._seconds = stamps.get(start, self._seconds)
            if self._seconds is not None:
                self._parts.append(inputs[0][start:end].copy())
                if end in ends:
                    self.late += not self._write(np.concatenate(self._parts), self._seconds)
                    self._parts, self._seconds = [], None

    def finish(self) -> None:
        self._stream.stop()

    def _write(self, samples: np.ndarray, seconds: float) -> bool:
        """False if it was too late. SoapySDR does not promise that a driver drops such a burst."""
        if self._device.seconds() > seconds - _LATEST:
            return False
        flags, time = _HAS_TIME | _END_BURST, round(seconds * 1e9)
        while len(samples):
            arguments = [samples], len(samples), byref(c_int(flags)), time
            count = self._stream.transfer("writeStream", *arguments)
            if count in (0, _TIMEOUT, _TIME_ERROR, _UNDERFLOW):
                return False
            if count < 0:
                raise InputError(f"the radio no longer transmits: SoapySDR's error {count}")
            samples, flags = samples[count:], _END_BURST
        return True
