"""From the sample rate of a radio or a recording to the waveform's, and back."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xrpose.errors import InputError

# Rates that differ by less count as one, since the receiver follows such a clock offset anyway.
RATE_TOLERANCE = 50e-6
MOST_OVERSAMPLING = 16

# The filter, in samples and shares of the lower rate. It is flat up to 0.464, which is just past
# the outermost subcarrier, and 75 dB down from 0.5 on, so that nothing aliases.
_REACH, _CUTOFF, _KAISER_BETA = 64, 0.482, 7.3
_BLOCK = 2048
_STEP_SAMPLES = 1 << 16  # Transformed at a time, within the CPU's cache.


def same_rate(first: float, second: float) -> bool:
    return abs(first / second - 1) <= RATE_TOLERANCE


def band(sample_rate: float, lo_offset: float) -> float:
    """The width, around an oscillator `lo_offset` from the carrier, that holds the waveform."""
    farthest = (MOST_OVERSAMPLING - 1) * sample_rate / 2
    if lo_offset and not sample_rate / 2 <= abs(lo_offset) <= farthest:
        raise InputError(
            f"the oscillator's offset must be 0, or {sample_rate / 2e6:g} to "
            f"{farthest / 1e6:g} MHz to either side, not {lo_offset:g} Hz"
        )
    return sample_rate + 2 * abs(lo_offset)


def require_rate(what: str, rate: float, sample_rate: float, lo_offset: float = 0.0) -> None:
    """Refuse a `rate` that cannot be resampled to the waveform's `sample_rate`."""
    least, most = band(sample_rate, lo_offset), MOST_OVERSAMPLING * sample_rate
    if not least * (1 - RATE_TOLERANCE) <= rate <= most * (1 + RATE_TOLERANCE):
        raise InputError(
            f"{what} is {rate / 1e6:g} MS/s, but {least / 1e6:g} to {most / 1e6:g} MS/s is needed"
            + (" with that offset of the oscillator" if lo_offset else "")
        )


class Resampler:
    """SciPy's Fourier resampler on a stream, by overlap-save with a Kaiser-windowed low-pass.

    The filter has zero phase: output m is the signal at the time of input m / `ratio`. So times
    need no correction. A block's worth of output waits for more input, or for `flush`.

    Args:
        lo_offset: at the higher rate, the signal lies so many Hz below the centre.

    Attributes:
        ratio: outputs for each input. If it is 1, the samples pass unchanged.
    """

    def __init__(
        self, rate_in: float, rate_out: float, channels: int = 1, lo_offset: float = 0.0
    ) -> None:
        self.ratio, self.channels = _ratio(rate_in, rate_out), channels
        self.idle = self.ratio == 1
        self._cycles, self._mixed = lo_offset / (rate_in if self.ratio < 1 else -rate_out), 0
        if not self.idle:
            self._design()
            self._restart()

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The next samples, complex64 [channels, n], to those that are settled by them."""
        if self.idle:
            return x
        self._taken += x.shape[1]
        return self._convert(self._mix(x)) if self.ratio < 1 else self._mix(self._convert(x))

    def flush(self) -> np.ndarray:
        """The rest, as if zeros followed. The next sample then begins a new stream."""
        if self.idle:
            return np.empty((self.channels, 0), np.complex64)
        missing = math.ceil(self._taken * self.ratio) - max(self._given, 0)
        rest = self._convert(np.zeros((self.channels, self._length), np.complex64))
        self._restart()
        return rest[:, :missing] if self.ratio < 1 else self._mix(rest[:, :missing])

    @cached_property
    def _carrier(self) -> np.ndarray:
        return np.exp(2j * np.pi * self._cycles * np.arange(_STEP_SAMPLES)).astype(np.complex64)

    def _mix(self, x: np.ndarray) -> np.ndarray:
        if not self._cycles:
            return x
        y = np.empty(x.shape, np.complex64)
        for at in range(0, x.shape[1], _STEP_SAMPLES):
            part = x[:, at : at + _STEP_SAMPLES]
            phase = np.complex64(np.exp(2j * np.pi * (self._cycles * (self._mixed + at) % 1)))
            y[:, at : at + _STEP_SAMPLES] = part * (self._carrier[: part.shape[1]] * phase)
        self._mixed += x.shape[1]
        return y

    def _design(self) -> None:
        from scipy import signal  # It takes half a second to load, and most runs do without.

        down, up = self.ratio.denominator, self.ratio.numerator
        # A block is whole periods of `down` inputs and `up` outputs. Lengths are in inputs.
        lower = min(up, down)
        overlap = math.ceil(2 * _REACH / lower)
        periods = 1 << math.ceil(math.log2(max(_BLOCK / lower, 2 * overlap)))
        self._length, self._hop = periods * down, (periods - overlap) * down
        self._margin, reach = _REACH * up // lower, _REACH * down // lower
        self._kept = slice(overlap * up - self._margin, periods * up - self._margin)
        taps = signal.firwin(
            2 * reach + 1, _CUTOFF * lower / down, window=("kaiser", _KAISER_BETA), fs=1
        )
        centred = np.roll(np.pad(taps, (0, self._length - len(taps))), -reach)
        response = np.fft.fft(centred).real.astype(np.float32)
        self._resample = lambda blocks: signal.resample(
            blocks, periods * up, axis=-1, window=response
        )

    def _restart(self) -> None:
        self._held = np.zeros((self.channels, self._length - self._hop), np.complex64)
        self._taken, self._given = 0, -self._margin

    def _convert(self, x: np.ndarray) -> np.ndarray:
        x = np.concatenate([self._held, x], axis=1)
        count = (x.shape[1] - self._length) // self._hop + 1
        self._held = x[:, count * self._hop :]
        y = np.empty((self.channels, count, self._kept.stop - self._kept.start), np.complex64)
        step = math.ceil(_STEP_SAMPLES / self.channels / max(self._length, self._kept.stop))
        for at in range(0, count, step):
            blocks = sliding_window_view(x, self._length, axis=1)[:, :: self._hop][
                :, at : at + step
            ]
            with np.errstate(all="ignore"):  # Damaged samples spoil their own block only.
                y[:, at : at + step] = self._resample(blocks)[..., self._kept]
        early = max(-self._given, 0)
        self._given += y[0].size
        return y.reshape(self.channels, -1)[:, early:]


def _ratio(rate_in: float, rate_out: float) -> Fraction:
    """A short fraction for `rate_out` / `rate_in`. It is exact for the usual rates.

    Others are met within 1 ppm, or 8 ppm at worst, by one whose larger term suits the FFT.
    """
    if same_rate(rate_in, rate_out):
        return Fraction(1)
    wanted = min(rate_in, rate_out) / max(rate_in, rate_out)
    near = Fraction(wanted).limit_denominator(4096)
    if abs(near / wanted - 1) > 1e-9:
        from scipy.fft import next_fast_len

        terms = np.unique([next_fast_len(term) for term in range(1, 1 << 17, 16)])
        errors = abs(np.rint(terms * wanted) / terms / wanted - 1)
        term = int(terms[errors.clip(1e-6).argmin()])
        near = Fraction(round(term * wanted), term)
    return near if rate_out < rate_in else 1 / near
