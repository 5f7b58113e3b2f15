"""The LDPC codes of 5G NR with their rate matching, as 3GPP TS 38.212 defines them."""

from functools import cache
from pathlib import Path

import numpy as np

from xrpose import _kernels
from xrpose.errors import InputError

BITS_PER_SYMBOL = (1, 2, 4, 6, 8)
SYSTEMATIC_COLUMNS = {1: 22, 2: 10}
MIN_K, MAX_N = 12, 1 << 20
# Table 5.3.2-1: each lifting size, and the index of its set of shifts.
LIFTING_SETS = {
    base << doublings: index
    for index, base in enumerate((2, 3, 5, 7, 9, 11, 13, 15))
    for doublings in range(8)
    if base << doublings <= 384
}


class LdpcCode:
    """One code block of `k` bits, sent as `n` in symbols of `bits_per_symbol`.

    The base graph is chosen as in clause 7.2.2, and the lifting size and filler bits as in 5.2.2.
    Rate matching (5.4.2) reads the circular buffer from redundancy version 0, more than once if the
    rate is below the mother code's, and interleaves the bits. Any CRC is part of the `k` bits.

    The decoder is layered belief propagation, which stops when it has a code word or makes no more
    progress. It tries LLRs that fail as they are at a second scale, so they need no calibration.
    """

    def __init__(self, k: int, n: int, bits_per_symbol: int) -> None:
        if not MIN_K <= k < n <= MAX_N:
            raise InputError(f"an LDPC code needs {MIN_K} <= k < n <= {MAX_N}, not k={k} and n={n}")
        if bits_per_symbol not in BITS_PER_SYMBOL:
            raise InputError(f"a symbol has one of {BITS_PER_SYMBOL} bits, not {bits_per_symbol}")
        if n % bits_per_symbol:
            raise InputError(f"{n} bits do not fill symbols of {bits_per_symbol}")
        self.k, self.n, self.bits_per_symbol = k, n, bits_per_symbol
        self.base_graph = _select_base_graph(k, k / n)
        self.lifting = _select_lifting(k, self.base_graph)
        entries = _base_graphs()[self.base_graph][:, [0, 1, 2 + LIFTING_SETS[self.lifting]]]
        columns = SYSTEMATIC_COLUMNS[self.base_graph]
        self._code = _kernels.LdpcCode(
            k, n, bits_per_symbol, self.lifting, columns, entries.tolist()
        )

    def __reduce__(self) -> tuple[type, tuple[int, int, int]]:
        return type(self), (self.k, self.n, self.bits_per_symbol)

    def encode(self, bits: np.ndarray) -> np.ndarray:
        """Bits [rows, k] to uint8 [rows, n]."""
        _check_rows(bits, self.k, "bits")
        return self._code.encode(bits)

    def decode(self, llr: np.ndarray) -> np.ndarray:
        """LLRs [rows, n] to uint8 [rows, k]. Positive means 1, and NaN unknown.

        A word that cannot be decoded gives a guess, and one with no information gives zeros.
        """
        _check_rows(llr, self.n, "LLRs")
        return self._code.decode(llr)


def _check_rows(array: np.ndarray, width: int, name: str) -> None:
    if array.shape[1:] != (width,):
        raise InputError(f"the {name} must have the shape [rows, {width}], not {list(array.shape)}")


def _select_base_graph(k: int, rate: float) -> int:
    return 2 if k <= 292 or (k <= 3824 and rate <= 0.67) or rate <= 0.25 else 1


def _select_lifting(k: int, base_graph: int) -> int:
    """The smallest lifting size that fits `k` bits into the columns that the standard allows."""
    columns = SYSTEMATIC_COLUMNS[base_graph]
    if base_graph == 2 and k <= 640:
        columns = 9 if k > 560 else 8 if k > 192 else 6
    most = columns * max(LIFTING_SETS)
    if k > most:
        raise InputError(f"one LDPC code block at this rate holds {most} bits, not {k}")
    return min(size for size in LIFTING_SETS if columns * size >= k)


@cache
def _base_graphs() -> dict[int, np.ndarray]:
    """Each graph's entries [count, 10]: a row, a column and the shift in each of the eight sets."""
    graphs = {}
    for section in Path(__file__).with_name("ldpc_graphs.txt").read_text().split("\ngraph ")[1:]:
        number, *rows = section.splitlines()
        entries = [
            [row, *map(int, entry.replace(":", ",").split(","))]
            for row, line in enumerate(rows)
            for entry in line.split()
        ]
        graphs[int(number)] = np.array(entries)
    return graphs
