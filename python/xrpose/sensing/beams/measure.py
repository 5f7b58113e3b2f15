"""Power per beam pair from a front end's IQ samples."""

from dataclasses import dataclass

import numpy as np

from xrpose.errors import InputError, require_one_of
from xrpose.sensing.beams.sweeps import BEAMS, PAIRS

MAX_DWELL = 1 << 14
_FLOOR = 1e-20
_NO_SAMPLES = np.zeros(0, np.complex64)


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
        self._schedule, self._sample_index = schedule, -offset
        self._energies, self._partial_dwell = np.empty(PAIRS, np.float32), _NO_SAMPLES

    def restart(self, after: int = 0) -> None:
        """A sweep starts `after` so many more samples. An unfinished one is dropped."""
        self._sample_index, self._partial_dwell = -after, _NO_SAMPLES

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """The sweeps [n, 50, 56] that these samples complete, in dB against full scale."""
        samples = np.ascontiguousarray(samples, np.complex64)
        dwell, sweeps = self._schedule.dwell, []
        while len(samples):
            if self._sample_index < 0:
                count = min(len(samples), -self._sample_index)
            elif (
                len(self._partial_dwell) or len(samples) < dwell
            ):  # Only a dwell that is cut gets copied.
                count = min(len(samples), dwell - len(self._partial_dwell))
                self._partial_dwell = np.concatenate([self._partial_dwell, samples[:count]])
                if len(self._partial_dwell) == dwell:
                    self._measure(self._partial_dwell)
            else:
                count = min(len(samples) // dwell * dwell, PAIRS * dwell - self._sample_index)
                self._measure(samples[:count])
            samples, self._sample_index = samples[count:], self._sample_index + count
            if self._sample_index == PAIRS * dwell:
                sweeps.append(self._sweep())
                self.restart(self._schedule.gap)
        return np.array(sweeps, np.float32).reshape(-1, *BEAMS)

    def _measure(self, dwells: np.ndarray) -> None:
        dwell, settle = self._schedule.dwell, self._schedule.settle
        parts = dwells.view(np.float32).reshape(-1, 2 * dwell)[:, 2 * settle :]
        energies = self._energies[self._sample_index // dwell :][: len(parts)]
        np.matmul(parts[:, None], parts[..., None], out=energies[:, None, None])
        self._partial_dwell = _NO_SAMPLES

    def _sweep(self) -> np.ndarray:
        counted = self._schedule.dwell - self._schedule.settle
        levels = 10 * np.log10(self._energies / counted + _FLOOR)
        if self._schedule.fastest == "rx":
            return np.asarray(levels.reshape(BEAMS))
        return np.asarray(levels.reshape(BEAMS[::-1]).T)
