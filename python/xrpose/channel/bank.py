"""Channel banks: the propagation paths of many user positions, and their .npz file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from xrpose.channel import SCALINGS
from xrpose.errors import InputError, require_one_of
from xrpose.formats.files import StrPath, read_arrays, replacing
from xrpose.phy.numerology import MAX_ANTENNAS

SHIPPED_BANK = Path(__file__).parents[1] / "models" / "munich-etoile.npz"
# Past these a channel cannot be carried by the grid, and the units are almost surely wrong.
MAX_DELAY = 1e-3
MAX_DOPPLER = 30e3
# Between channels. Powers that lie further apart do not fit float32.
MAX_RANGE_DB = 260


@dataclass(frozen=True)
class ChannelBank:
    """Paths of `n` channels. Unused paths have zero gain.

    Attributes:
        gain: complex64 [n, antennas, paths]. Only the ratios matter, also between channels.
        delay: float32 [n, paths], seconds after the first path.
        doppler: float32 [n, paths], Hz.
    """

    gain: np.ndarray
    delay: np.ndarray
    doppler: np.ndarray

    @classmethod
    def load(cls, path: StrPath | None = None, antennas: int | None = None) -> ChannelBank:
        """Read and check a bank (by default the shipped one), keeping its first `antennas`."""
        path = path or SHIPPED_BANK
        gain, delay, doppler = read_arrays(path, ("gain", "delay", "doppler")).values()
        if fault := _fault(gain, delay, doppler):
            raise InputError(f"{path}: {fault}")
        most = min(gain.shape[1], MAX_ANTENNAS)
        antennas = most if antennas is None else antennas
        if not 1 <= antennas <= most:
            raise InputError(f"antennas must be from 1 to {most} with {path}, not {antennas}")
        gain = gain[:, :antennas]
        peak = np.abs(gain).max(axis=(1, 2))
        if not peak.all():
            raise InputError(f"{path}: channel {peak.argmin()} has no path with any gain")
        if peak.min() / peak.max() < 10 ** (-MAX_RANGE_DB / 20):
            raise InputError(
                f"{path}: channel {peak.argmin()} is over {MAX_RANGE_DB} dB below the strongest"
            )
        # One factor for all keeps the path loss, and brings any unit into float32's range.
        gain = (gain / peak.max()).astype(np.complex64, copy=False)
        return cls(gain, delay.astype(np.float32), doppler.astype(np.float32))

    @classmethod
    def join(cls, banks: Sequence[ChannelBank]) -> ChannelBank:
        """All channels of `banks` in one bank, padded to the longest list of paths."""
        paths = max(bank.delay.shape[1] for bank in banks)

        def stack(name: str) -> np.ndarray:
            parts = [getattr(bank, name) for bank in banks]
            return np.concatenate(
                [np.pad(a, [(0, 0)] * (a.ndim - 1) + [(0, paths - a.shape[-1])]) for a in parts]
            )

        return cls(stack("gain"), stack("delay"), stack("doppler"))

    def save(self, path: StrPath) -> None:
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, gain=self.gain, delay=self.delay, doppler=self.doppler)

    def normalized(self, normalize: str) -> ChannelBank:
        """The bank at a summed path power of 1, as a mean over its antennas.

        With "bank" that is also the mean over its channels. Otherwise it holds for each channel.
        What "slot" needs beyond that depends on the time, so it is left to the caller.
        """
        require_one_of("normalize", normalize, SCALINGS)
        power = np.square(np.abs(self.gain), dtype=float).sum(axis=2).mean(axis=1)
        if normalize == "bank":
            power[:] = power.mean()
        if not power.all():
            raise InputError(f"channel {power.argmin()} has no path with any gain")
        gain = self.gain * (power**-0.5).astype(np.float32)[:, None, None]
        return ChannelBank(gain.astype(np.complex64, copy=False), self.delay, self.doppler)

    @property
    def antennas(self) -> int:
        return self.gain.shape[1]

    def __len__(self) -> int:
        return len(self.gain)

    def __getitem__(self, channels: slice | np.ndarray) -> ChannelBank:
        return ChannelBank(self.gain[channels], self.delay[channels], self.doppler[channels])


def _fault(gain: np.ndarray, delay: np.ndarray, doppler: np.ndarray) -> str | None:
    if gain.ndim != 3 or not delay.shape == doppler.shape == gain.shape[::2]:
        return (
            "gain must be [n, antennas, paths] and delay and doppler [n, paths], "
            f"not {list(gain.shape)}, {list(delay.shape)} and {list(doppler.shape)}"
        )
    if gain.size == 0:
        return "the channel bank is empty"
    for name, values, kinds in (
        ("gain", gain, "cfi"),
        ("delay", delay, "fi"),
        ("doppler", doppler, "fi"),
    ):
        if values.dtype.kind not in kinds:
            return f"{name} cannot be of type {values.dtype}"
        if not np.isfinite(values).all():
            return f"{name} holds NaN or infinity"
    used = gain.any(axis=1)
    if (longest := np.abs(delay[used]).max(initial=0)) > MAX_DELAY:
        return f"delay reaches {longest:g}; it must be in seconds, up to {MAX_DELAY:g}"
    if (fastest := np.abs(doppler[used]).max(initial=0)) > MAX_DOPPLER:
        return f"doppler reaches {fastest:g}; it must be in Hz, up to {MAX_DOPPLER:g}"
    return None
