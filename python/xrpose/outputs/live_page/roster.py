"""Who is on the live page."""

from typing import NamedTuple

import numpy as np

from xrpose.outputs.streams import Signal
from xrpose.senders import Sender

_LINGER_SECONDS = 60


class Person(NamedTuple):
    """`sent` is None where the sent poses are unknown."""

    sender: Sender
    received: Signal
    sent: Signal | None


class Roster:
    """Every stream's signal. Blocks call `update` from their threads while the page reads."""

    def __init__(self) -> None:
        self._signals: dict[str, dict[Sender, Signal]] = {"sent": {}, "received": {}}

    def update(
        self, sender: Sender, role: str, pose: np.ndarray, measured: bool, now: float
    ) -> None:
        signal = self._signals[role].get(sender) or Signal(now)
        signal.update(pose, measured, now)
        self._signals[role][sender] = signal

    def people(self, now: float) -> list[Person]:
        """All in order, except silent streams that a restart has replaced."""
        sent, received = self._signals["sent"].copy(), self._signals["received"].copy()
        last_start: dict[int, float] = {}
        for sender, signal in received.items():
            last_start[sender.user] = max(signal.began, last_start.get(sender.user, signal.began))
        for sender, signal in sent.items():
            if sender.user not in last_start:  # Sent, but never heard.
                received[sender] = Signal(signal.began)
        sent_by_user = {sender.user: signal for sender, signal in sent.items()}
        return [
            Person(sender, signal, sent.get(sender) or sent_by_user.get(sender.user))
            for sender, signal in sorted(received.items())
            if not (
                signal.outage(now)
                and last_start.get(sender.user, signal.began) > signal.last_measured
            )
        ]


def on_stage(people: list[Person], now: float) -> list[Person]:
    """Those who are drawn. After a long silence, a body makes room for any that are still heard."""
    heard = [person for person in people if person.received.outage(now) < _LINGER_SECONDS]
    return heard or people
