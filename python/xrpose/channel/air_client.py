"""A program's radio on the air that `AirServer` keeps."""

import secrets
from collections.abc import Sequence
from contextlib import suppress

import zmq

from xrpose.channel.air_messages import LONGEST_MESSAGE, Kind, Message, Part, unpack
from xrpose.errors import InputError

# Silence is counted in looks, so that a stall of this program is not taken for the air's.
_LOOK_MILLISECONDS, _REPEAT_LOOKS, _MOST_LOOKS = 100, 10, 100
_GOODBYE_MILLISECONDS = 200


class AirClient:
    """Call `ask`, and then `answer` until it gives samples. Both start from sample 0.

    Args:
        kind: Kind.STATION or Kind.HEADSET.
        antennas: by default all that the air has.
    """

    def __init__(self, address: str, kind: Kind, antennas: int | None = None) -> None:
        self._address, self._kind, self._identity = address, kind, secrets.randbits(64)
        self._next_sample = self._looks = 0
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.DEALER)
        self._socket.maxmsgsize, self._socket.hwm, self._socket.linger = LONGEST_MESSAGE, 4, 0
        self._socket.connect(address)
        try:
            self._send(Message(Kind.HELLO, self._identity))
            while not (hello := self._receive(Kind.HELLO)):
                pass
            self.antennas = antennas or hello.antennas
            self._require_antennas(hello)
        except BaseException:
            self._context.destroy()
            raise

    def ask(self, bursts: Sequence[Part]) -> None:
        """Hand over all bursts that begin within the next step, and perhaps later ones."""
        self._send(Message(self._kind, self._identity, self.antennas, self._next_sample, bursts))

    def answer(self) -> Sequence[Part] | None:
        """Each antenna's next samples; None if they have not come within a tenth of a second."""
        if not (message := self._receive(Kind.SAMPLES)):
            return None
        self._require_antennas(message)
        spans = {(at, at + len(samples)) for at, samples in message.parts}
        if len(message.parts) != self.antennas or len(spans) != 1:
            raise InputError(f"{self._address}: its samples do not fit {self.antennas} antennas")
        [(_, self._next_sample)] = spans
        return message.parts

    def close(self, bursts: Sequence[Part] = ()) -> None:
        """Leave the air, so that nobody waits for this program."""
        if not self._context.closed:
            self._send(Message(Kind.GOODBYE, self._identity, parts=bursts))
            self._context.destroy(_GOODBYE_MILLISECONDS)

    def _require_antennas(self, message: Message) -> None:
        if message.antennas < self.antennas:
            raise InputError(
                f"the air at {self._address} has {message.antennas} antennas, not {self.antennas}"
            )

    def _send(self, message: Message) -> None:
        self._request = message._replace(parts=())
        with suppress(zmq.Again):
            self._socket.send(message.pack(), zmq.NOBLOCK)

    def _receive(self, kind: Kind) -> Message | None:
        if self._socket.poll(_LOOK_MILLISECONDS):
            try:
                message = unpack(self._socket.recv())
            except InputError as error:
                raise InputError(f"{self._address}: {error}") from None
            if message.kind == kind:
                self._looks = 0
                return message
            # A station that was killed keeps its place until the air has missed it.
            if message.kind == Kind.REFUSAL and self._looks >= 2 * _REPEAT_LOOKS:
                taken = (
                    "a station" if self._kind == Kind.STATION else "as many headsets as it takes"
                )
                raise InputError(f"the air at {self._address} already has {taken}")
        self._looks += 1
        if self._looks == _MOST_LOOKS:
            raise InputError(f"no air answers at {self._address}; `xrpose air` starts one")
        if self._looks % _REPEAT_LOOKS == 0:  # The air may have been started anew.
            self._send(self._request)
        return None
