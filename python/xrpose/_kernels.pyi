from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

class BurstFormat:
    def __init__(
        self,
        subcarriers: int,
        used_subcarriers: int,
        symbols: int,
        prefix: int,
        periods: int,
        length: int,
        amplitude: float,
        period: np.ndarray,
        tapered_period: np.ndarray,
    ) -> None: ...

class Carrier: ...

class Synchronizer:
    repetitions: int
    def __init__(
        self,
        formats: Sequence[BurstFormat],
        signal_symbol: int,
        pilots: np.ndarray,
        chips: Sequence[Sequence[int]],
        format_of: dict[int, int],
        basis: np.ndarray,
        antennas: int,
    ) -> None: ...
    def push(
        self, streams: list[np.ndarray], last: bool, /
    ) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]: ...
    def whiten(self, streams: list[np.ndarray], /) -> np.ndarray | None: ...
    def sift(
        self, streams: list[np.ndarray], carriers: list[Carrier], /
    ) -> list[tuple[Any, ...]]: ...

class ConvolutionalCode:
    def __init__(self, polynomials: tuple[int, int], /) -> None: ...
    def encode(self, bits: np.ndarray, /) -> np.ndarray: ...
    def decode(self, llr: np.ndarray, /) -> np.ndarray: ...

class LdpcCode:
    def __init__(
        self,
        k: int,
        n: int,
        bits_per_symbol: int,
        lifting: int,
        systematic_columns: int,
        entries: Sequence[Sequence[int]],
        /,
    ) -> None: ...
    def encode(self, bits: np.ndarray, /) -> np.ndarray: ...
    def decode(self, llr: np.ndarray, /) -> np.ndarray: ...

class RootTracker:
    def __init__(self, feet: np.ndarray, spheres: np.ndarray, radii: np.ndarray, /) -> None: ...
    def follow(self, rotations: np.ndarray, cues: np.ndarray, /) -> np.ndarray: ...

def encode_packets(
    frames: np.ndarray, version: int, users: ArrayLike, numbers: ArrayLike, /
) -> tuple[np.ndarray, int]: ...
def decode_packets(bits: np.ndarray, /) -> np.ndarray: ...

class ImuCodec:
    def __init__(
        self,
        sensors: ArrayLike,
        models: ArrayLike,
        contexts: ArrayLike,
        levels: ArrayLike,
        payload_bits: int,
        /,
    ) -> None: ...
    def encode(
        self, frames: np.ndarray, previous: np.ndarray, has_previous: np.ndarray, /
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]: ...
    def decode(self, bits: np.ndarray, /) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
    def encode_against(
        self, frames: np.ndarray, references: np.ndarray, /
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]: ...
    def decode_against(self, bits: np.ndarray, references: np.ndarray, /) -> np.ndarray: ...

def modulate(format: BurstFormat, slots: np.ndarray, /) -> np.ndarray: ...
def deinterleave(samples: np.ndarray, streams: list[np.ndarray]) -> None: ...
def gaussian(words: np.ndarray, /) -> np.ndarray: ...
def to_poses(
    rotations: np.ndarray, parents: Sequence[int], translation: np.ndarray, /
) -> np.ndarray: ...
