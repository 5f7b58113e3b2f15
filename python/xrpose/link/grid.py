"""The OFDM resource grid of one slot: where data, pilots and guards lie."""

import numpy as np

from xrpose.arrays import Array, beside, library
from xrpose.errors import InputError, require_one_of
from xrpose.link.qam import Qam

SYMBOLS = 14
SUBCARRIERS = 128
SLOT_SHAPE = (SYMBOLS, SUBCARRIERS)
SPACING = 30e3
DC = 64
USED_SUBCARRIERS = np.r_[5:DC, DC + 1 : SUBCARRIERS - 6]
PILOT_SYMBOLS = {"2P": (2, 11), "1P": (2,)}


def golay_pair() -> np.ndarray:
    """Two QPSK rows [2, 128] whose OFDM symbols have a low peak power."""
    first = second = np.ones(1)
    while len(first) < SUBCARRIERS:
        first, second = np.r_[first, second], np.r_[first, -second]
    return np.stack([first, second]) * (1 + 1j) / np.sqrt(2)


class ResourceGrid:
    """14 symbols by 128 subcarriers at 30 kHz, of which 116 are used. Subcarrier 64 is DC.

    Args:
        pilots: "2P" for pilots on symbols 2 and 11, "1P" for symbol 2 alone.
        qam: 4, 16 or 64.

    Attributes:
        num_bits: the bits that one slot carries.
        pilot_values: complex64 [14, 128], zero where there is no pilot.
        data_mask: bool [14, 128].
    """

    def __init__(self, pilots: str = "2P", qam: int = 4) -> None:
        self.pilots, self.qam = str(pilots).upper(), qam
        require_one_of("pilots", self.pilots, PILOT_SYMBOLS)
        self.constellation = Qam(qam)
        self.bits_per_symbol = self.constellation.bits_per_symbol
        self.pilot_symbols = PILOT_SYMBOLS[self.pilots]
        self.pilot_values = np.zeros(SLOT_SHAPE, np.complex64)
        for symbol, values in zip(self.pilot_symbols, golay_pair(), strict=False):
            self.pilot_values[symbol, USED_SUBCARRIERS] = values[USED_SUBCARRIERS]
        self.data_mask = np.zeros(SLOT_SHAPE, bool)
        self.data_mask[:, USED_SUBCARRIERS] = True
        self.data_mask[list(self.pilot_symbols)] = False
        self._data_index = np.flatnonzero(self.data_mask)
        self._places = np.argsort(np.r_[self._data_index, np.flatnonzero(~self.data_mask)])
        self.num_bits = len(self._data_index) * self.bits_per_symbol

    def map(self, bits: Array) -> Array:
        """Bits uint8 [n, num_bits] to slots complex64 [n, 14, 128], subcarriers first."""
        if bits.ndim != 2 or bits.shape[1] != self.num_bits:
            raise InputError(f"bits must be [n, {self.num_bits}], not {list(bits.shape)}")
        groups = bits.reshape(len(bits), len(self._data_index), self.bits_per_symbol)
        xp, symbols = library(bits), self.constellation.map(groups)
        others = xp.tile(beside(bits, self.pilot_values[~self.data_mask]), (len(bits), 1))
        return _take(xp.hstack([symbols, others]), self._places).reshape(-1, *SLOT_SHAPE)

    def data(self, values: Array) -> Array:
        """The data elements of `values` [n, 14, 128, k], in the bits' order: [n, data * k]."""
        count, depth = len(values), values.shape[-1]
        flat = values.reshape(count, SYMBOLS * SUBCARRIERS, depth)
        return _take(flat, self._data_index).reshape(count, len(self._data_index) * depth)

    def noise_var(self, ebno_db: Array) -> Array:
        """Noise power per antenna and element at this Eb/N0, counting the pilots' energy."""
        overhead = SYMBOLS / (SYMBOLS - len(self.pilot_symbols))
        return overhead / (self.bits_per_symbol * 10 ** (ebno_db / 10))

    def __str__(self) -> str:
        return f"{self.pilots} {self.qam}-QAM"

    def __repr__(self) -> str:
        return f"ResourceGrid(pilots={self.pilots!r}, qam={self.qam})"

    def __reduce__(self) -> tuple[type, tuple[str, int]]:
        return ResourceGrid, (self.pilots, self.qam)


def _take(rows: Array, index: np.ndarray) -> Array:
    # NumPy's take is ten times faster than its indexing on rows this short.
    return rows.take(index, 1) if isinstance(rows, np.ndarray) else rows[:, beside(rows, index)]
