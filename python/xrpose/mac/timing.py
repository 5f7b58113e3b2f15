"""Keeps each member's first path at the start of its prefixes, as the person walks."""

import numpy as np

from xrpose.mac.beacon import LARGEST_ADVANCE
from xrpose.mac.joining import REQUEST_START
from xrpose.mac.schedule import CONTENTION_SLOT, MOST_MEMBERS
from xrpose.mac.slots import DELAYS

_AIM = 2  # Samples into the prefix, which leaves room for jitter.
_BURSTS = 20  # Over which a delay profile is averaged.
_LEAST_STEP, _LARGEST_STEP = 2, 3  # Samples.
_WEAKEST_PATH = 0.1


class TimingAdvance:
    """By how many samples each member must send early."""

    def __init__(self) -> None:
        self.advances = np.zeros(MOST_MEMBERS, int)
        self._profiles = np.zeros((MOST_MEMBERS, len(DELAYS)))
        self._counts = np.zeros(MOST_MEMBERS, int)

    def start(self, member: int, sample: int) -> None:
        """Take its request, which began so many samples after a contention slot's start."""
        # The synchronizer puts a start about a sample early.
        late = sample % CONTENTION_SLOT - REQUEST_START + 1
        self.advances[member] = min(late - _AIM, LARGEST_ADVANCE)
        self._profiles[member] = self._counts[member] = 0

    def learn(self, members: np.ndarray, profiles: np.ndarray) -> list[int]:
        """Take the delay profiles of whole packets. Returns the members whose advance changes."""
        self._profiles[members] += profiles / profiles.max(axis=1, keepdims=True).clip(1)
        self._counts[members] += 1
        due = members[self._counts[members] >= _BURSTS].tolist()
        return [member for member in due if self._correct(member)]

    def _correct(self, member: int) -> bool:
        profile = self._profiles[member]
        inner, beside = profile[1:-1], np.maximum(profile[:-2], profile[2:])
        paths = DELAYS[1:-1][(inner >= beside) & (inner > _WEAKEST_PATH * profile.max())]
        profile[:] = self._counts[member] = 0
        if not len(paths) or abs(late := paths[0] - _AIM) < _LEAST_STEP:
            return False
        advance = self.advances[member] + np.clip(late, -_LARGEST_STEP, _LARGEST_STEP)
        self.advances[member] = np.clip(advance, -LARGEST_ADVANCE, LARGEST_ADVANCE)
        return True
