"""What a grasp classifier reads of each window of sEMG."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from xrpose.errors import InputError
from xrpose.sensing.emg.baseline import Baseline
from xrpose.sensing.emg.filters import BandPass

WINDOW_SECONDS, HOP_SECONDS = 0.3, 0.05
_MEMORY = 0.9  # From one window to the next: half a second.
# Past 16 channels only near neighbours are paired, so that features stay near this many pairs.
_MAX_PAIRS = 256


@dataclass(frozen=True)
class Setup:
    """What calibration found out about the sensors. The lists have a value for each channel.

    Attributes:
        features: "covariance" or "classic".
        envelope: whether the sensors give an envelope, which is then not filtered.
        power: the mean square of the conditioned signal, which features are scaled by.
        levels: an envelope's lowest and highest.
        silence: a window's power under which a channel is dead; infinite if dead at calibration.
    """

    rate: float
    features: str
    envelope: bool
    power: float
    levels: tuple[list[float], list[float]]
    silence: list[float]

    def __post_init__(self) -> None:
        shape = np.array([*self.levels, self.silence], float).shape
        if not (self.power > 0 and len(shape) == 2 and shape[0] == 3):
            raise InputError("the sensors give no signal")

    @property
    def channels(self) -> int:
        return len(self.silence)

    @property
    def length(self) -> int:
        return round(WINDOW_SECONDS * self.rate)

    @property
    def hop(self) -> int:
        return round(HOP_SECONDS * self.rate)

    @property
    def middles(self) -> slice:
        """The sample in the middle of each window, which the window's label is about."""
        return slice(self.length // 2, None, self.hop)


class Windows:
    """Cuts a stream into conditioned windows, scaled to the calibration's power."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._filter = setup, BandPass(setup.rate, setup.channels)
        self._pending = np.zeros((2, 0, setup.channels))
        lowest, highest = np.array(setup.levels, float)
        self._baseline = Baseline(lowest, highest, setup.power**0.5)

    def __call__(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The windows [n, channels, length] that these samples complete, and which are dead."""
        setup = self._setup
        finite = np.nan_to_num(samples, posinf=0, neginf=0)
        marked = np.where(np.isfinite(samples), samples, np.nan)
        both = np.stack([finite, marked if setup.envelope else self._filter(samples)])
        both = np.concatenate([self._pending, both], axis=1)
        count = max((both.shape[1] - setup.length) // setup.hop + 1, 0)
        self._pending = both[:, count * setup.hop :]
        if not count:
            return np.zeros((0, setup.channels, setup.length)), np.zeros((0, setup.channels), bool)
        both = np.ascontiguousarray(both.swapaxes(1, 2))
        raw, windows = sliding_window_view(both, setup.length, 2)[:, :, :: setup.hop].swapaxes(1, 2)
        if setup.envelope:
            # A window with a missing sample becomes silent, and so counts as dead.
            windows = windows - self._baseline(windows)[..., None]
            windows[np.isnan(windows).any(axis=2)] = 0
            raw = windows
        power = np.einsum("nct,nct->nc", windows, windows) / setup.length
        dead = (raw == raw[..., :1]).all(axis=2) | (power < setup.silence)
        return windows * np.where(dead, 0.0, 1 / setup.power**0.5)[..., None], dead


class Features:
    """Windows [n, channels, length] to features [n, size].

    Attributes:
        source_channels: [2, size], the two channels that each feature comes from.
    """

    def __init__(self, setup: Setup) -> None:
        channels = np.arange(setup.channels)
        apart = channels - channels[:, None]
        self._pairs = np.array(np.nonzero((apart >= 0) & (apart <= _MAX_PAIRS // len(channels))))
        self._taper = signal.windows.hann(setup.length + 2)[1:-1]
        self._taper /= self._taper.sum()
        self._recent = np.zeros((1, len(channels), len(channels)))
        singles = np.stack([channels, channels])
        self._compute: Callable[[np.ndarray], list[np.ndarray]]
        if setup.features == "classic":
            self._compute, source_channels = _classic, [singles] * 6
        elif setup.envelope:
            self._compute, source_channels = (
                self._envelope_features,
                [self._pairs] * 2 + [singles] * 2,
            )
        else:
            self._compute, source_channels = self._raw_features, [self._pairs] * 2
        self.source_channels = np.hstack(source_channels)

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        if not len(windows):
            return np.zeros((0, self.source_channels.shape[1]))
        return np.hstack(self._compute(windows))

    def _raw_features(self, windows: np.ndarray) -> list[np.ndarray]:
        """Log-Euclidean features: the upper triangles of log(C) and C^(1/4), for covariance C.

        The logarithm shows which muscles work, and the root separates rest from light effort.
        """
        return self._matrix_functions(self._covariances(windows), np.log, _fourth_root)

    def _envelope_features(self, windows: np.ndarray) -> list[np.ndarray]:
        """An envelope decays slowly and holds little detail, so its trend and its past count."""
        now = self._covariances(windows)
        past, self._recent = signal.lfilter([1 - _MEMORY], [1, -_MEMORY], now, 0, self._recent)
        early, late = (half.mean(axis=2) for half in np.array_split(windows, 2, axis=2))
        trend = (late - early) / (np.linalg.norm(early + late, axis=1, keepdims=True) + 0.05)
        return [
            *(self._matrix_functions(x, _fourth_root)[0] for x in (now, past)),
            trend,
            abs(trend),
        ]

    def _covariances(self, windows: np.ndarray) -> np.ndarray:
        return np.asarray((windows * self._taper) @ windows.swapaxes(1, 2))

    def _matrix_functions(self, matrices: np.ndarray, *functions: Callable) -> list[np.ndarray]:
        """Matrix functions by eigendecomposition: f(C) = V f(eigenvalues) V^T."""
        values, vectors = np.linalg.eigh(matrices)
        values = np.maximum(values, 0)[:, None] + 1e-4
        rows, columns = self._pairs
        return [
            ((vectors * f(values)) @ vectors.swapaxes(1, 2))[:, rows, columns] for f in functions
        ]


def _fourth_root(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.sqrt(values))


def _classic(windows: np.ndarray) -> list[np.ndarray]:
    """Mean absolute value, RMS, waveform length, zero crossings, slope changes, mean frequency."""
    steps, spectrum = np.diff(windows), abs(np.fft.rfft(windows)) ** 2
    return [
        abs(windows).mean(axis=2),
        np.sqrt((windows**2).mean(axis=2)),
        abs(steps).mean(axis=2),
        *((x[..., 1:] * x[..., :-1] < 0).mean(axis=2) for x in (windows, steps)),
        spectrum @ np.linspace(0, 1, spectrum.shape[2]) / (spectrum.sum(axis=2) + 1e-20),
    ]
