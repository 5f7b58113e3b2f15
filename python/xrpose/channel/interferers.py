"""Other signals in the band: tones, noise jammers and recordings, and the text that names one."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from xrpose.channel.noise import check_db, complex_noise
from xrpose.errors import InputError, require_one_of, require_within
from xrpose.formats.raw import RawReader
from xrpose.formats.recordings import RecordingReader
from xrpose.formats.samples import SampleReader
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

LONGEST_RECORDING = 5.0  # Seconds that are played of one.
_PIECE = 4096
_ENVELOPE_SAMPLES = 64  # Over which a recording's power is taken, to find its bursts.
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SYNTAX = re.compile(rf"(.+?)(?::({_NUMBER}))?:({_NUMBER})((?:,[^,:]*)*)")
_OPTIONS = {"tone": (), "noise": ("bandwidth",), "recording": ("rate", "datatype")}
_COMMON_OPTIONS = "duty", "period", "moving"


@dataclass(frozen=True)
class Interferer:
    """A signal for `Medium.add_interferer`. `parse` makes one.

    Attributes:
        name: the text that it was made from.
        level_db: its power while it is on, over that of a burst at a level of 0 dB.
        frequency: of its centre, in Hz from the carrier.
        loop: the samples that it repeats, or None for Gaussian noise.
        bandwidth: of the noise in Hz, or None for the whole sample band.
        duty, period: it is on for this share of every so many seconds.
        moving: whether its paths keep their Doppler shifts.
    """

    name: str
    level_db: float
    frequency: float = 0.0
    loop: np.ndarray | None = field(default=None, repr=False, compare=False)
    bandwidth: float | None = None
    duty: float = 1.0
    period: float = 1e-3
    moving: bool = False

    @classmethod
    def parse(cls, text: str, sample_rate: float = DEFAULT_NUMEROLOGY.sample_rate) -> Interferer:
        """From SOURCE[:HZ]:DB[,OPTION=VALUE...], where SOURCE is tone, noise or a recording.

        >>> jammer = Interferer.parse("noise:-500e3:+20,bandwidth=1e6,duty=0.1")
        >>> jammer.frequency, jammer.level_db, jammer.duty
        (-500000.0, 20.0, 0.1)
        """
        try:
            return cls._parse(text, sample_rate)
        except InputError as error:
            raise InputError(f"the interferer {text!r}: {error}") from None

    @classmethod
    def _parse(cls, text: str, sample_rate: float) -> Interferer:
        if not (match := _SYNTAX.fullmatch(text)):
            raise InputError("write it as tone:HZ:DB, noise:DB or FILE:DB, such as tone:300e3:+20")
        source, frequency, level = match[1], float(match[2] or 0), float(match[3])
        if source == "tone" and match[2] is None:
            raise InputError("a tone needs a frequency and a level, such as tone:300e3:+20")
        options = dict(each.partition("=")[::2] for each in match[4].split(",")[1:])
        for name in options:
            own = _OPTIONS.get(source, _OPTIONS["recording"])
            require_one_of("an option", name, own + _COMMON_OPTIONS)
        if options.get("moving"):
            raise InputError("moving takes no value")
        require_within("its frequency", frequency, -sample_rate / 2, sample_rate / 2)
        loop, widest = None, sample_rate - 2 * abs(frequency)
        if source == "tone":
            loop = np.ones(1, np.complex64)
        elif source != "noise":
            loop = _played(_open(source, options, sample_rate), sample_rate)
        elif frequency and "bandwidth" not in options:
            raise InputError("noise with a frequency needs a bandwidth, such as bandwidth=1e6")
        limits = {"bandwidth": (1e3, widest), "duty": (1e-3, 1), "period": (1e-5, 10)}
        numbers = {x: _number(x, options[x], *limits[x]) for x in limits if x in options}
        level, moving = check_db("its level", level), "moving" in options
        return cls(text, level, frequency, loop, **numbers, moving=moving)

    def excerpt(self, rng: np.random.Generator, count: int) -> Interferer:
        """The same with only `count` samples of a longer loop, to send to another machine."""
        if self.loop is None or len(self.loop) <= count:
            return self
        first = rng.integers(len(self.loop))
        return replace(self, loop=self.loop.take(first + np.arange(count), mode="wrap"))

    def pieces(self, rng: np.random.Generator, sample_rate: float) -> Iterator[np.ndarray]:
        """Its samples without end, around 0 Hz, and with unit power while it is on."""
        period = round(self.period * sample_rate)
        phase = int(rng.integers(period))
        noise = _noise(rng, (self.bandwidth or sample_rate) / sample_rate)
        for first in itertools.count(0, _PIECE):
            times = first + np.arange(_PIECE)
            piece = next(noise) if self.loop is None else self.loop[times % len(self.loop)]
            yield piece * ((times + phase) % period < self.duty * period)


def _noise(rng: np.random.Generator, share: float) -> Iterator[np.ndarray]:
    """Stationary noise in this share of the band: random spectra, overlapped under sine windows."""
    inside = abs(np.fft.fftfreq(2 * _PIECE)) <= share / 2
    window = np.sin(np.pi * (np.arange(2 * _PIECE) + 0.5) / (2 * _PIECE)) / inside.mean() ** 0.5
    blocks = (
        np.fft.ifft(complex_noise(rng, (1, 2 * _PIECE))[0] * inside, norm="ortho") * window
        for _ in itertools.count()
    )
    for earlier, later in itertools.pairwise(blocks):
        yield (earlier[_PIECE:] + later[:_PIECE]).astype(np.complex64)


def _number(name: str, text: str, least: float, most: float) -> float:
    if not re.fullmatch(_NUMBER, text):
        raise InputError(f"{name} must be a number, not {text!r}")
    require_within(name, float(text), least, most)
    return float(text)


def _open(name: str, options: dict[str, str], sample_rate: float) -> SampleReader:
    if ("rate" in options) != ("datatype" in options):
        raise InputError("bare samples need both a rate and a datatype")
    try:
        if "rate" in options:
            rate = _number("rate", options["rate"], 0, math.inf)
            return RawReader(name, sample_rate, rate, options["datatype"])
        return RecordingReader(name, sample_rate, narrow=True)
    except FileNotFoundError as error:
        raise InputError(
            f"it is not tone or noise, and there is no file {error.filename}"
        ) from None


def _played(reader: SampleReader, sample_rate: float) -> np.ndarray:
    """The first channel's beginning, scaled to unit power where it has half its mean or more."""
    parts, left = [np.empty(0, np.complex64)], round(LONGEST_RECORDING * sample_rate)
    while left and len(part := reader.read(min(left, 1 << 18))):
        parts.append(np.where(np.isfinite(part[:, 0]), part[:, 0], 0))
        left -= len(part)
    samples = np.concatenate(parts)
    if not samples.any():
        raise InputError("the recording is silent")
    samples /= abs(samples).max()
    starts = np.arange(0, len(samples), _ENVELOPE_SAMPLES)
    power = np.add.reduceat(abs(samples) ** 2, starts) / np.diff(starts, append=len(samples))
    samples /= power[power >= power.mean() / 2].mean() ** 0.5
    return samples
