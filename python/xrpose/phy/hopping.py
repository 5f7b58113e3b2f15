"""Time hopping: which time slot a user has in which frame."""

import functools
import hashlib

import numpy as np

HOP_PERIOD = 1024  # Frames. It divides the frame counter's range.
# One shuffle in about 20 is kept, so this many hold enough with a wide margin.
_SHUFFLES = 32 * HOP_PERIOD


def hopped_slot(user: int, number: int, time_slots: int) -> int:
    """The time slot of `user` in the frame `number`.

    Users whose numbers have the same quotient by `time_slots` never share one. User 0 stays in slot
    0, and everyone else moves by at least two slots from each frame to the next. The moves are
    pseudo-random, since in a linear pattern some pair of users keeps in step at some offset.

    >>> [hopped_slot(1, number, 24) for number in range(6)]
    [1, 11, 15, 4, 7, 12]
    """
    if user == 0:
        return 0
    group, first_slot = divmod(user, time_slots)
    return int(_pattern(group, time_slots)[number % HOP_PERIOD, first_slot])


@functools.cache
def _pattern(group: int, time_slots: int) -> np.ndarray:
    """The slots of one group of users, [frames, users]. Each frame shuffles those of the last."""
    seed = f"xrpose hops {time_slots} {group}".encode()
    words = np.frombuffer(hashlib.shake_128(seed).digest(2 * _SHUFFLES * time_slots), ">u2")
    words = words.reshape(_SHUFFLES, time_slots).astype(np.uint16)
    first_moving = 0 if group else 1
    words[:, :first_moving] = 0
    shuffles = words.argsort(axis=1, kind="stable")
    moves = (shuffles - np.arange(time_slots))[:, first_moving:] % time_slots
    shuffles = shuffles[((moves >= 2) & (moves <= time_slots - 2)).all(axis=1)]
    slots = [np.arange(time_slots)]
    for shuffle in shuffles[: HOP_PERIOD - 1]:
        slots.append(shuffle[slots[-1]])
    return np.array(slots, np.uint8)
