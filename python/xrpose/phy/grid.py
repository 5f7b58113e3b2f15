"""The OFDM resource grid of one slot: where data, pilots and guards lie."""

import numpy as np

from xrpose.arrays import Array, library, like
from xrpose.errors import InputError, require_one_of
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY, Numerology
from xrpose.phy.qam import Qam

# The pilot symbols of each pattern. A negative one counts from the slot's end.
PILOT_SYMBOLS = {"2P": (2, -3), "1P": (2,)}


def golay_pair(length: int) -> np.ndarray:
    """Two QPSK rows [2, length] whose OFDM symbols have a low peak power."""
    first = second = np.ones(1)
    while len(first) < length:
        first, second = np.r_[first, second], np.r_[first, -second]
    return np.stack([first, second]) * (1 + 1j) / np.sqrt(2)


class ResourceGrid:
    """One slot's resource elements. By default there are 14 symbols of 128 subcarriers.

    Args:
        pilots: "2P" for pilots on the third symbol and the third from last, "1P" for the first of
            those alone.
        qam: 4, 16 or 64.
        numerology: the waveform's sizes. The shipped networks fit only the default.

    Attributes:
        num_bits: the bits that one slot carries.
        pilot_values: complex64 [symbols, subcarriers], zero where there is no pilot.
        data_mask: bool [symbols, subcarriers].

    >>> ResourceGrid("2P", qam=4).num_bits  # 12 symbols of 116 subcarriers, 2 bits each.
    2784
    """

    def __init__(
        self, pilots: str = "2P", qam: int = 4, numerology: Numerology = DEFAULT_NUMEROLOGY
    ) -> None:
        self.pilots, self.qam, self.numerology = str(pilots).upper(), qam, numerology
        require_one_of("pilots", self.pilots, PILOT_SYMBOLS)
        self.constellation = Qam(qam)
        self.bits_per_symbol = self.constellation.bits_per_symbol
        self.pilot_symbols = tuple(at % numerology.symbols for at in PILOT_SYMBOLS[self.pilots])
        if self.pilots == "2P" and numerology.symbols < 8:
            raise InputError(f"2P needs 8 symbols or more, not {numerology.symbols}")
        self.pilot_values = np.zeros(numerology.slot_shape, np.complex64)
        used, sequences = numerology.used_subcarriers, golay_pair(numerology.subcarriers)
        for symbol, values in zip(self.pilot_symbols, sequences, strict=False):
            self.pilot_values[symbol, used] = values[used]
        self.data_mask = np.zeros(numerology.slot_shape, bool)
        self.data_mask[:, used] = True
        self.data_mask[list(self.pilot_symbols)] = False
        self._data_index = np.flatnonzero(self.data_mask)
        self._places = np.argsort(np.r_[self._data_index, np.flatnonzero(~self.data_mask)])
        self._other_values = self.pilot_values[~self.data_mask]
        self.num_bits = len(self._data_index) * self.bits_per_symbol

    def map(self, bits: Array) -> Array:
        """Bits uint8 [n, num_bits] to complex64 [n, symbols, subcarriers], subcarriers first."""
        if bits.ndim != 2 or bits.shape[1] != self.num_bits:
            raise InputError(f"bits must be [n, {self.num_bits}], not {list(bits.shape)}")
        groups = bits.reshape(len(bits), len(self._data_index), self.bits_per_symbol)
        xp, symbols = library(bits), self.constellation.map(groups)
        others = xp.tile(like(bits, self._other_values), (len(bits), 1))
        slots = _take(xp.hstack([symbols, others]), self._places)
        return slots.reshape(-1, *self.numerology.slot_shape)

    def data(self, values: Array) -> Array:
        """The data elements of `values` [n, symbols, subcarriers, k] in the bits' order."""
        count, depth = len(values), values.shape[-1]
        flat = values.reshape(count, self.numerology.elements, depth)
        return _take(flat, self._data_index).reshape(count, len(self._data_index) * depth)

    def noise_var(self, ebno_db: Array) -> Array:
        """Noise power per antenna and element at this Eb/N0, counting the pilots' energy.

        N0 = (symbols / data symbols) / (bits per symbol * Eb/N0)
        """
        symbols = self.numerology.symbols
        overhead = symbols / (symbols - len(self.pilot_symbols))
        return overhead / (self.bits_per_symbol * 10 ** (ebno_db / 10))

    def __str__(self) -> str:
        """The label by which an ONNX model says which grid it is for."""
        name, numerology = f"{self.pilots} {self.qam}-QAM", self.numerology
        if not numerology.has_default_symbols:
            return f"{name} on {numerology}"
        shortened = numerology.symbols != DEFAULT_NUMEROLOGY.symbols
        return f"{name} in {numerology.symbols} symbols" if shortened else name

    def __repr__(self) -> str:
        other = "" if self.numerology == DEFAULT_NUMEROLOGY else f", numerology={self.numerology}"
        return f"ResourceGrid(pilots={self.pilots!r}, qam={self.qam}{other})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ResourceGrid) and self.__reduce__() == other.__reduce__()

    def __hash__(self) -> int:
        return hash(self.__reduce__())

    def __reduce__(self) -> tuple[type, tuple[str, int, Numerology]]:
        return ResourceGrid, (self.pilots, self.qam, self.numerology)


def _take(rows: Array, index: np.ndarray) -> Array:
    # NumPy's take is ten times faster than its indexing on rows this short.
    return rows.take(index, 1) if isinstance(rows, np.ndarray) else rows[:, like(rows, index)]
