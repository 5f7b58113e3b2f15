"""Power per beam pair from a front end's IQ samples."""

from dataclasses import dataclass

import numpy as np

from xrpose.errors import InputError, require_one_of
from xrpose.sensing.beams.sweeps import BEAMS, PAIRS

MAX_DWELL = 1 << 14
_FLOOR = 1e-20
_NOTHING = np.zeros(0, np.complex64)


@dataclass(frozen=True)
class Schedule:
    """When the front end holds which pair of beams. All lengths are in samples.

    Attributes:
        dwell: on each pair.
        settle: left out at the start of each, while the beams switch.
        gap: between one sweep's end and the next one's start, such as airtime for data.
        fastest: which side steps through its beams while the other holds one: "rx" or "tx".
    """

    dwell: int = 1748
    settle: int = 0
    gap: int = 0
    fastest: str = "rx"

    def __post_init__(self) -> None:
        require_one_of("dwell", self.dwell, range(1, MAX_DWELL + 1))
        require_one_of("settle", self.settle, range(self.dwell))
        require_one_of("fastest", self.fastest, ("rx", "tx"))
        if self.gap < 0:
            raise InputError(f"gap must be 0 or more, not {self.gap}")


class SweepMeter:
    """Follows a schedule through a stream, whose first sweep starts at sample `offset`."""

    def __init__(self, schedule: Schedule, offset: int = 0) -> None:
        if offset < 0:
            raise InputError(f"offset must be 0 or more, not {offset}")
        self._schedule, self._place = schedule, -offset
        self._energies, self._held = np.empty(PAIRS, np.float32), _NOTHING

    def restart(self, after: int = 0) -> None:
        """A sweep starts `after` so many more samples. An unfinished one is dropped."""
        self._place, self._held = -after, _NOTHING

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """The sweeps [n, 50, 56] that these samples complete, in dB against full scale."""
        samples = np.ascontiguousarray(samples, np.complex64)
        dwell, sweeps = self._schedule.dwell, []
        while len(samples):
            if self._place < 0:
                count = min(len(samples), -self._place)
            elif len(self._held) or len(samples) < dwell:  # Only a dwell that is cut gets copied.
                count = min(len(samples), dwell - len(self._held))
                self._held = np.concatenate([self._held, samples[:count]])
                if len(self._held) == dwell:
                    self._measure(self._held)
            else:
                count = min(len(samples) // dwell * dwell, PAIRS * dwell - self._place)
                self._measure(samples[:count])
            samples, self._place = samples[count:], self._place + count
            if self._place == PAIRS * dwell:
                sweeps.append(self._sweep())
                self.restart(self._schedule.gap)
        return np.array(sweeps, np.float32).reshape(-1, *BEAMS)

    def _measure(self, dwells: np.ndarray) -> None:
        dwell, settle = self._schedule.dwell, self._schedule.settle
        parts = dwells.view(np.float32).reshape(-1, 2 * dwell)[:, 2 * settle :]
        energies = self._energies[self._place // dwell :][: len(parts)]
        np.matmul(parts[:, None], parts[..., None], out=energies[:, None, None])
        self._held = _NOTHING

    def _sweep(self) -> np.ndarray:
        counted = self._schedule.dwell - self._schedule.settle
        levels = 10 * np.log10(self._energies / counted + _FLOOR)
        if self._schedule.fastest == "rx":
            return np.asarray(levels.reshape(BEAMS))
        return np.asarray(levels.reshape(BEAMS[::-1]).T)
