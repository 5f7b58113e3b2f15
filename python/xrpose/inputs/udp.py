"""A UDP port that knows when each datagram arrived, even if the process was stalled then."""

import contextlib
import ipaddress
import select
import socket
import struct
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

Address = tuple[str, int]

_SO_TIMESTAMP = 29 if sys.platform == "linux" else 0x400  # Python does not name it.
_TIMEVAL = struct.Struct("@ll")
_BUFFER_BYTES = 4 << 20  # Linux grants at most net.core.rmem_max.


class Datagram(NamedTuple):
    arrival: float
    data: bytes
    sender: Address


class Port:
    """Listens at `address`. Times are those of `time.monotonic`.

    Args:
        broadcasts: also take broadcasts from the network that `address` is on. A socket that is
            bound to one address does not get them.
    """

    def __init__(self, address: Address, broadcasts: bool = False) -> None:
        self._sockets: list[socket.socket] = []
        self._waiting: dict[socket.socket, Datagram] = {}
        try:
            self.address: Address = self._listen(address).getsockname()
            host = ipaddress.ip_address(self.address[0])
            self.is_loopback = host.is_loopback
            if broadcasts and not (host.is_loopback or host.is_unspecified):
                self._listen(("255.255.255.255", self.address[1]), shared=True)
        except OSError:
            self.close()
            raise

    def now(self) -> float:
        return time.monotonic()

    def until(self, due: float) -> Iterator[Datagram]:
        """The datagrams that arrive before `due`, in order. Ends when `due` has passed."""
        while True:
            remaining = 0.0 if self._waiting else due - self.now()
            unread = [each for each in self._sockets if each not in self._waiting]
            ready = select.select(unread, [], [], max(remaining, 0))[0]
            for each in ready:
                self._read(each)
            if self._waiting:
                first = min(self._waiting, key=self._waiting.__getitem__)
                if self._waiting[first].arrival > due:
                    return
                datagram = self._waiting.pop(first)
                if first is self._sockets[0] or self._is_neighbour(datagram.sender):
                    yield datagram
            elif remaining <= 0 and not ready:
                return

    def send(self, data: bytes, receiver: Address) -> None:
        with contextlib.suppress(OSError):  # The receiver has left the network.
            self._sockets[0].sendto(data, receiver)

    def close(self) -> None:
        for each in self._sockets:
            each.close()

    def _listen(self, address: Address, shared: bool = False) -> socket.socket:
        self._sockets.append(opened := socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, shared)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER_BYTES)
        opened.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        opened.setblocking(False)
        opened.bind(address)
        return opened

    def _read(self, ready: socket.socket) -> None:
        with contextlib.suppress(BlockingIOError):  # It had a bad checksum.
            data, [(_, _, stamp)], _, sender = ready.recvmsg(65536, 64)
            seconds, microseconds = _TIMEVAL.unpack(stamp)
            age = max(time.time() - seconds - microseconds / 1e6, 0)
            self._waiting[ready] = Datagram(self.now() - age, data, sender)

    def _is_neighbour(self, sender: Address) -> bool:
        """Whether the route to `sender` starts at our address. Connecting sends nothing."""
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            return not probe.connect_ex(sender) and probe.getsockname()[0] == self.address[0]
