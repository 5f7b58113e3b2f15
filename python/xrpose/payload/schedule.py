"""When a transmitter's packets are due, which tells it from another with the same user number.

A transmitter sends frame n at `origin + n` frame periods. So two packets are from one transmitter
if their counters differ by as many frames as lie between their arrivals. That holds for one that
hops too, once its hops are undone.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrpose.imu import frame
from xrpose.phy.framing import FRAME_NUMBERS
from xrpose.phy.hopping import hopped_slot
from xrpose.phy.numerology import Numerology

JITTER_SAMPLES = 200
MOST_DRIFT = 3e-4
# A limb's fastest turn from frame to frame, and what coding and noise may add.
_DEGREES_A_FRAME, _DEGREES_OF_SLACK = 15, 10
# Beyond this a body might as well be another, however long it has had to move.
_MOST_DEGREES = 40


class Arrival(NamedTuple):
    """A packet that passed its CRC, or without `imu` a simulation's word that one was sent."""

    user: int
    number: int
    sample: int | None  # At which its burst began, if that is known.
    imu: np.ndarray | None = None
    snr: float | None = None
    previous: np.ndarray | None = None  # The frame before, if the packet restates it.
    stream: int | None = None  # From its header. Format 1 has 0.
    numerology: Numerology | None = None  # Of its burst, if that is known.
    radio_time: float | None = None  # Of `sample`, by the radio's own clock.
    hopping: bool = False  # From its header.


def without_hop(arrival: Arrival, numerology: Numerology) -> Arrival:
    """`arrival` with the times of its frame's start, if its sender hops.

    Args:
        numerology: of its burst, unless it has its own.
    """
    if not arrival.hopping or arrival.sample is None:
        return arrival
    numerology, seconds = arrival.numerology or numerology, arrival.radio_time
    delay = (
        hopped_slot(arrival.user, arrival.number, numerology.time_slots) * numerology.burst_length
    )
    return arrival._replace(
        sample=arrival.sample - delay,
        radio_time=None if seconds is None else seconds - delay / numerology.sample_rate,
    )


def frames_between(first: int, second: int) -> int:
    """The signed difference of two frame numbers, which wrap."""
    return (second - first + FRAME_NUMBERS // 2) % FRAME_NUMBERS - FRAME_NUMBERS // 2


def tolerance(frames: float, period: int) -> float:
    """By how many frames an arrival may miss its time, so many `frames` after the last."""
    return JITTER_SAMPLES / period + MOST_DRIFT * abs(frames)


def find_period(arrivals: Sequence[Arrival], numerology: Numerology) -> tuple[int, int]:
    """The samples in a frame that fit the most pairs of one user's `arrivals`, and how many fit."""
    # Recordings without the silence have a frame for each round of bursts. A round of all time
    # slots is so nearly a whole frame that it passes for one, as the tolerance for drift allows.
    numerology = next((each.numerology for each in arrivals if each.numerology), numerology)
    rounds = (users * numerology.burst_length for users in range(1, numerology.time_slots))
    votes = dict.fromkeys([numerology.frame_length, *rounds], 0)
    for first, second in itertools.combinations(arrivals, 2):
        frames = frames_between(first.number, second.number)
        if frames > 0 and first.sample is not None and second.sample is not None:
            for period in votes:
                elapsed = (second.sample - first.sample) / period
                votes[period] += abs(elapsed - frames) <= tolerance(elapsed, period)
    return max(votes.items(), key=lambda vote: vote[1])


def largest_turn(first: np.ndarray | None, second: np.ndarray | None) -> float:
    """The most degrees by which a sensor that two IMU frames share differs between them."""
    if first is None or second is None:
        return 0.0
    change = frame.split((first - second)[None])[0]
    chord = np.nan_to_num(np.linalg.norm(change, axis=(2, 3))).max()
    return float(np.degrees(2 * np.arcsin(min(chord / 8**0.5, 1))))


def within_reach(first: np.ndarray | None, second: np.ndarray | None, frames: int) -> bool:
    """Whether two IMU frames, so many `frames` apart, look like one body's."""
    allowed = min(_DEGREES_OF_SLACK + _DEGREES_A_FRAME * frames, _MOST_DEGREES)
    return largest_turn(first, second) <= allowed
