"""The rows of the real-air table, and how each turns clean bursts into a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

import impairments
from impairments import DIRECT, ECHOES, RATE, amplitude
from timing import shared_file

FRAME, BURST = 64_000, 2640  # Samples; the burst without its guard.
FRAMES = 300  # Of one user. Several send half as many each.
SNR_DB, LEVEL_DBFS = 20, -40  # The level leaves room for the strongest interferers.
_FIRST_START = 20_000
_RAYLEIGH_HOLD, _BANK_HOLD = 30, 6  # Frames until a channel is drawn anew.
_COLLIDERS_OFFSET, _COLLIDERS_SPREAD_DB = 12e3, 10
_BANK = "channels/munich-etoile-test.npz"


@dataclass(frozen=True)
class Sender:
    offset: float = 0
    swapped: bool = False


@dataclass(frozen=True)
class Interferer:
    """White noise, a tone at `hertz`, or the capture in `file` centred there."""

    level_db: float
    hertz: float | None = None
    file: str | None = None
    rate: float = RATE
    taps: tuple[float, ...] = ECHOES

    def signal(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.hertz is None:
            return impairments.noise((count,), self.level_db, rng)
        if self.file:
            signal = impairments.capture(shared_file(self.file), self.rate, self.hertz, count)
        else:
            signal = impairments.tone(self.hertz, count)
        signal *= amplitude(self.level_db)
        return signal


@dataclass(frozen=True)
class Scene:
    """Everything between the transmitters and the file.

    Attributes:
        slide: None gives each sender a time slot. Otherwise they collide through the reference
            bank: all start together, and the last has fallen so many samples behind by the end.
        dc_db: the level of the receiver's own offset.
        bad_antenna: what one more antenna gives: "noise", "nan" or "zeros".
    """

    antennas: int = 1
    senders: tuple[Sender, ...] = (Sender(),)
    interferers: tuple[Interferer, ...] = ()
    slide: int | None = None
    dc_db: float | None = None
    bad_antenna: str | None = None
    rate: float = RATE

    @property
    def frames(self) -> int:
        """Of each sender."""
        return FRAMES if len(self.senders) == 1 else FRAMES // 2

    @property
    def missing_files(self) -> list[str]:
        files = [each.file for each in self.interferers if each.file]
        files += [] if self.slide is None else [_BANK]
        return [name for name in files if not ((path := shared_file(name)) and path.exists())]

    def background(self, seed: int) -> np.ndarray:
        """Noise, interference and DC, which are the same for every transmitter under test."""
        rng, count = np.random.default_rng([seed, 0]), self.frames * FRAME
        received = impairments.noise((self.antennas, count), -SNR_DB, rng)
        for each in self.interferers:
            signal = each.signal(count, rng)
            impairments.add_interferer(received, signal, _RAYLEIGH_HOLD * FRAME, rng, each.taps)
        if self.dc_db is not None:
            received += amplitude(self.dc_db) * np.exp(2j * np.pi * rng.random((self.antennas, 1)))
        return received

    def recording(
        self, bursts: Sequence[np.ndarray], background: np.ndarray, seed: int
    ) -> np.ndarray:
        """The file's samples [antennas, samples], from each sender's bursts [frames, BURST]."""
        received = background.copy()
        for user, own in enumerate(bursts):
            self._add_sender(received, user, own, np.random.default_rng([seed, 1, user]))
        if self.bad_antenna == "noise":
            rng = np.random.default_rng([seed, 2])
            received = np.vstack([received, impairments.noise(received.shape[1:], 20, rng)])
        elif self.bad_antenna:
            value = {"nan": complex(np.nan, np.nan), "zeros": 0}[self.bad_antenna]
            received = np.vstack([received, np.full_like(received[0], value)])
        received *= amplitude(LEVEL_DBFS)
        return received if self.rate == RATE else impairments.resample(received, RATE, self.rate)

    def _add_sender(
        self, received: np.ndarray, user: int, bursts: np.ndarray, rng: np.random.Generator
    ) -> None:
        sender = self.senders[user]
        if self.slide is None:
            offset, hold = sender.offset, _RAYLEIGH_HOLD
            starts = np.full(self.frames, 4 * BURST * user + rng.random())
        else:
            offset, hold = rng.uniform(-_COLLIDERS_OFFSET, _COLLIDERS_OFFSET), _BANK_HOLD
            # A steady slide is within the 300 ppm that air format 1 allows a sender's clock.
            starts = np.linspace(0, self.slide * user / (len(self.senders) - 1), self.frames)
        for frame, burst in enumerate(bursts[: self.frames]):
            if frame % hold == 0:
                paths = self._channel(user, frame // hold, rng)
            at = frame * FRAME + _FIRST_START + starts[frame]
            sent = impairments.swap_iq(burst) if sender.swapped else burst
            paths.add(received, sent * impairments.tone(offset, len(sent), int(at)), at)

    def _channel(self, user: int, draw: int, rng: np.random.Generator) -> impairments.Paths:
        if self.slide is None:
            return impairments.rayleigh(self.antennas, rng)
        # The users take turns at being the weakest, who has the stated SNR.
        weakest = user == draw % len(self.senders)
        level_db = 0 if weakest else rng.uniform(0, _COLLIDERS_SPREAD_DB)
        paths = _bank().draw(self.antennas, rng)
        return paths._replace(gain=paths.gain * amplitude(level_db))


@cache
def _bank() -> impairments.Bank:
    return impairments.Bank(shared_file(_BANK))


def _one(offset: float, swapped: bool = False) -> Scene:
    return Scene(senders=(Sender(offset, swapped),))


def _beside(antennas: int, *interferers: Interferer) -> Scene:
    return Scene(antennas, (Sender(5e3),), interferers)


def _colliding(users: int, antennas: int, slide: int = BURST - 10) -> Scene:
    return Scene(antennas, (Sender(),) * users, slide=slide)


_JAMMER = Interferer(20)
_TONES = tuple(Interferer(20, hertz) for hertz in (-1_203_400, 310_700, 945_000))
_WIFI = Interferer(20, 2e6, "iq/wifi/dot11n_6.5mbps.dat", 20e6)
_NBIOT = Interferer(20, 500e3, "iq/nbiot/V16-beacon-NB-IoT-uplink.sigmf-data", 640e3)

# Each row's name on the command line, its title and its scene.
# fmt: off
ROWS = {
    "clean": ("multipath and noise alone", Scene()),
    "offset-47": ("carrier 47 kHz high", _one(47e3)),
    "offset-high": ("carrier 150 kHz high", _one(150e3)),
    "offset-low": ("carrier 150 kHz low", _one(-150e3)),
    "offset-30": ("carrier 30 kHz high: one subcarrier", _one(30e3)),
    "offset-60": ("carrier 60 kHz low: one turn in a preamble period", _one(-60e3)),
    "offset-dc": ("carrier 100 kHz high, and DC at +10 dB", replace(_one(100e3), dc_db=10)),
    "swapped": ("I and Q swapped", _one(0, swapped=True)),
    "swapped-offset": ("I and Q swapped, carrier 110 kHz low", _one(-110e3, swapped=True)),
    "two-radios": ("two users: one 83 kHz high, one swapped and 131 kHz low",
                   Scene(senders=(Sender(83e3), Sender(-131e3, swapped=True)))),
    "tone": ("a tone at -3 dB", _beside(1, Interferer(-3, 412_300))),
    "tone-guard": ("a tone at -3 dB in the guard band", _beside(1, Interferer(-3, 1_852_000))),
    "tones": ("three tones at +20 dB each", _beside(1, *_TONES)),
    "jammer-direct": ("jammer at +20 dB, with no echoes", _beside(2, Interferer(20, taps=DIRECT))),
    "jammer-2": ("jammer at +20 dB", _beside(2, _JAMMER)),
    "jammer-4": ("jammer at +20 dB", _beside(4, _JAMMER)),
    "jammer-16": ("jammer at +20 dB, two users",
                  Scene(16, (Sender(5e3), Sender(-8e3)), (_JAMMER,))),
    "wifi-weak": ("Wi-Fi at -3 dB", _beside(1, replace(_WIFI, level_db=-3))),
    "wifi-1": ("Wi-Fi at +20 dB", _beside(1, _WIFI)),
    "wifi-2": ("Wi-Fi at +20 dB", _beside(2, _WIFI)),
    "nbiot-1": ("NB-IoT at +20 dB", _beside(1, _NBIOT)),
    "nbiot-2": ("NB-IoT at +20 dB", _beside(2, _NBIOT)),
    "antenna-alone": ("the first antenna of the next three rows, alone", Scene()),
    "antenna-noise": ("the second antenna has only noise, at +20 dB", Scene(bad_antenna="noise")),
    "antenna-nan": ("the second antenna gives NaNs", Scene(bad_antenna="nan")),
    "antenna-zeros": ("the second antenna gives zeros", Scene(bad_antenna="zeros")),
    "collide-1": ("two users collide", _colliding(2, 1)),
    "collide-2": ("two users collide", _colliding(2, 2)),
    "collide-4": ("two users collide", _colliding(2, 4)),
    "collide-8": ("four users collide", _colliding(4, 8)),
    "collide-16": ("four users collide", _colliding(4, 16)),
    "aligned-4": ("two users collide, exactly aligned", _colliding(2, 4, slide=0)),
    "aligned-8": ("four users collide, exactly aligned", _colliding(4, 8, slide=0)),
    "both": ("two users collide, and a jammer at +20 dB",
             replace(_colliding(2, 4), interferers=(_JAMMER,))),
    "rate": ("recorded at 5 MS/s", Scene(rate=5e6)),
    "rate-offset": ("recorded at 5 MS/s, carrier 150 kHz low", replace(_one(-150e3), rate=5e6)),
}
# fmt: on
