"""The fast receiver: joint channel estimation and detection, unrolled into a small network.

1. The antennas are projected on the slot's strongest spatial directions, the beams.
2. A beam's channel is a few delay basis vectors times a polynomial in time.
3. Each stage fits those coefficients to the symbols known so far, shrinks each by its estimated
   share of signal, combines the beams, and hands soft symbols to the next stage.

ONNX has no complex type, so an axis of two holds real and imaginary parts, and the sums that make
up a complex product are folded into the matrix product that follows it.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from xrpose.phy.grid import ResourceGrid
from xrpose.phy.numerology import MAX_ANTENNAS, Numerology

BEAMS = 5
DELAYS = 26
DELAY_RANGE = (-0.4e-6, 5.8e-6)
TERMS = 3  # A constant, a slope and a curvature in time.
TERM_POWERS = (1.0, 0.03, 0.0005)  # Theirs at the paper's speeds.
# How far from a pilot each stage trusts the soft symbols. Trusting all of 1P at once slips phase.
REACH = {"2P": (0, 14, 14), "1P": (0, 1, 3, 6, 14, 14)}
# The model fits a channel to about -40 dB, so less noise than that is no help.
MODEL_ERROR = 1e-4

# CONJUGATE_PRODUCT[part of a conj(b), part of a, part of b]
CONJUGATE_PRODUCT = torch.tensor([[[1.0, 0], [0, 1]], [[0, -1], [1, 0]]])


def delay_basis(numerology: Numerology) -> np.ndarray:
    """Orthonormal columns [subcarriers, DELAYS] that span DELAY_RANGE, each near one delay."""
    delays = np.linspace(*DELAY_RANGE, 512)
    paths = np.zeros((numerology.subcarriers, len(delays)), complex)
    used = numerology.used_subcarriers
    paths[used] = np.exp(-2j * np.pi * np.outer(numerology.frequencies[used], delays))
    slepian, _, spread = np.linalg.svd(paths, full_matrices=False)
    _, localised = np.linalg.eigh((spread[:DELAYS] * delays) @ spread[:DELAYS].conj().T)
    return slepian[:, :DELAYS] @ localised


def time_basis(symbols: int) -> np.ndarray:
    """Orthonormal polynomials [symbols, TERMS] over the slot."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, symbols), TERMS, increasing=True))[0]


class Beams(nn.Module):
    """Projects the antennas on their strongest directions, and scales the noise to unit power."""

    identity: Tensor
    quarter_turn: Tensor
    starts: Tensor
    columns: Tensor

    def __init__(self) -> None:
        super().__init__()
        turn = torch.kron(torch.eye(MAX_ANTENNAS), torch.tensor([[0.0, -1], [1, 0]]))
        start = torch.randn(BEAMS, 2 * MAX_ANTENNAS, generator=torch.Generator().manual_seed(0))
        self.register_buffer("identity", torch.eye(2 * MAX_ANTENNAS))
        self.register_buffer("quarter_turn", turn)
        self.register_buffer("starts", torch.stack([start, start @ turn.T], -1))
        self.register_buffer("columns", torch.arange(2 * BEAMS), persistent=False)

    def forward(self, y: Tensor, noise_var: Tensor) -> Tensor:
        """y [n, antennas, 14, 128, 2] to [n, beams, 2, 1, 14 * 128]: BEAMS, or one an antenna."""
        size, elements = 2 * y.shape[1], y.shape[2] * y.shape[3]
        parts = y.flatten(2, 3).transpose(2, 3).flatten(1, 2)
        identity, turn = self.identity[:size, :size], self.quarter_turn[:size, :size]
        moments = parts @ parts.mT
        covariance = moments + turn @ moments @ turn.T  # The complex one, as a real matrix.
        power = (covariance * identity).sum((1, 2), keepdim=True) * (MODEL_ERROR / elements / 32)
        noise = noise_var[:, None, None] + power
        # Without most of the noise floor, the power method separates weak beams in few steps.
        # The factor keeps a fourth power's norm within float32.
        rest = covariance / (noise * (100 * elements)) - identity * (0.8 / 100)
        beams = []
        for start in self.starts[:, :size]:
            squared = rest @ rest
            beam = squared @ (squared @ start)
            beam = beam / torch.linalg.vector_norm(beam, dim=1, keepdim=True).clamp(min=1e-15)
            rest = rest - beam @ (beam.mT @ rest)
            beams.append(beam)
        weights = torch.cat(beams, 2).index_select(2, self.columns[:size]) / noise.sqrt()
        return (weights.mT @ parts).reshape(y.shape[0], -1, 2, 1, elements)


class Rotated(nn.Module):
    """Learns the delay basis as a rotation of the first one, so that its span stays exact."""

    first: Tensor

    def __init__(self, numerology: Numerology) -> None:
        super().__init__()
        self.register_buffer("first", torch.tensor(delay_basis(numerology), dtype=torch.complex64))

    def forward(self, angles: Tensor) -> Tensor:
        turn = torch.complex(angles - angles.T, angles + angles.T) * 0.1
        basis = self.first @ torch.linalg.matrix_exp(turn)
        re, im = basis.real, basis.imag
        return torch.cat([torch.cat([re, -im], 1), torch.cat([im, re], 1)])


class AsConjugateProduct(nn.Module):
    """Widens a fit over time [TERMS, 14], so that it also sums the four parts of z conj(x)."""

    def forward(self, fit: Tensor) -> Tensor:
        return torch.einsum("ct,pab->cpabt", fit, CONJUGATE_PRODUCT.to(fit.device)).reshape(
            2 * TERMS, -1
        )


class Stage(nn.Module):
    """One refit of the coefficients [n * beams, TERMS, 2, DELAYS] to soft symbols."""

    def __init__(self, trusted: np.ndarray) -> None:
        super().__init__()
        seen = time_basis(len(trusted)).T * trusted
        fit = np.linalg.solve(seen @ seen.T + np.diag(2e-4 / np.array(TERM_POWERS)), seen)
        self.fit = nn.Parameter(torch.tensor(fit, dtype=torch.float32))
        parametrize.register_parametrization(self, "fit", AsConjugateProduct(), unsafe=True)
        # At first a coefficient passes by half where its power is twice that of its noise.
        threshold = np.log(2 * (fit**2).sum(1) + 1e-3).repeat(DELAYS)
        self.own_power = nn.Parameter(torch.full((TERMS * DELAYS,), 1.5))
        gather, decide = nn.Linear(TERMS * DELAYS, 48), nn.Linear(48, TERMS * DELAYS)
        self.context = nn.Sequential(gather, nn.ReLU(), decide)
        with torch.no_grad():
            gather.weight.mul_(0.3)
            decide.weight.zero_()
            decide.bias.copy_(torch.tensor(-1.5 * threshold))
        self.momentum = nn.Parameter(torch.zeros(TERMS, 1, 1))
        self.confidence = nn.Parameter(torch.full((len(trusted), 1), 1.0))

    def forward(self, products: Tensor, basis: Tensor, earlier: Tensor | None) -> Tensor:
        over_time = (self.fit @ products).reshape(-1, len(basis))
        raw = (over_time @ basis).reshape(-1, TERMS, 2, DELAYS)
        if earlier is not None:
            raw = raw + self.momentum * earlier
        power = ((raw * raw).sum(2).flatten(1) + 0.1).log()
        share = torch.sigmoid(self.own_power * power + self.context(power))
        return raw * share.reshape(-1, TERMS, 1, DELAYS)


class FastReceiver(nn.Module):
    """y [n, antennas, 14, 128, 2] and noise_var [n] to LLRs [n, 14, 128, bits per symbol]."""

    pilots: Tensor
    is_data: Tensor
    over_time: Tensor
    combine: Tensor
    levels: Tensor

    def __init__(self, grid: ResourceGrid) -> None:
        super().__init__()
        self.constellation, self.slot_shape = grid.constellation, grid.numerology.slot_shape
        symbols = grid.numerology.symbols
        self.beams = Beams()
        distance = np.abs(np.arange(symbols)[:, None] - grid.pilot_symbols).min(1)
        reaches = REACH[grid.pilots] + ((14,) if grid.qam > 4 else ())
        self.stages = nn.ModuleList(Stage(distance <= reach) for reach in reaches)
        self.basis = nn.Parameter(torch.zeros(DELAYS, DELAYS))
        parametrize.register_parametrization(self, "basis", Rotated(grid.numerology), unsafe=True)
        pilots = torch.view_as_real(torch.tensor(grid.pilot_values)).permute(2, 0, 1)
        over_time = torch.einsum(
            "tc,pq->ptcq", torch.tensor(time_basis(symbols)).float(), torch.eye(2)
        )
        self.register_buffer("pilots", pilots.contiguous())
        self.register_buffer("is_data", torch.tensor(grid.data_mask).float())
        self.register_buffer("over_time", over_time.reshape(2 * symbols, 2 * TERMS))
        self.register_buffer("combine", CONJUGATE_PRODUCT.flatten(1).repeat(1, BEAMS))
        self.register_buffer("levels", torch.tensor(grid.constellation.levels).reshape(-1, 1, 1, 1))

    def forward(self, y: Tensor, noise_var: Tensor) -> Tensor:
        rows, columns = self.slot_shape
        z = self.beams(y, noise_var)
        count, combine = y.shape[0], self.combine[:, : 4 * z.shape[1]]
        basis, symbols, coefficients = self.basis, self.pilots, None
        for stage in self.stages:
            products = z * symbols.reshape(-1, 1, 1, 2, rows * columns)
            coefficients = stage(
                products.reshape(-1, 4 * rows, columns),
                basis,
                coefficients,
            )
            spectra = coefficients.reshape(-1, 2 * DELAYS) @ basis.T
            h = self.over_time @ spectra.reshape(-1, 2 * TERMS, columns)
            products = (z * h.reshape(count, -1, 1, 2, rows * columns)).reshape(
                count, -1, rows * columns
            )
            matched = (combine @ products).reshape(-1, 2, rows, columns) * stage.confidence
            energy = None
            if len(self.levels) > 2:
                energy = (h * h).reshape(count, -1, rows, columns).sum(1) * stage.confidence
            symbols = self._soft_symbols(matched, energy) + self.pilots
        llr: Tensor = self.constellation.llr(matched.permute(0, 2, 3, 1), energy)
        return llr

    def _soft_symbols(self, matched: Tensor, energy: Tensor | None) -> Tensor:
        """The expected data symbols [n, 2, 14, 128], zero on pilots and guards."""
        if energy is None:
            return torch.tanh(matched * 2**0.5) * (self.is_data * 0.5**0.5)
        scores = 2 * self.levels * matched[:, None] - self.levels**2 * energy[:, None, None]
        odds = scores.softmax(1)
        mean, power = (odds * self.levels).sum(1), (odds * self.levels**2).sum((1, 2))
        # Weighted by 1 / |x|^2, so that the refit sees each element's channel at full size.
        return mean * (self.is_data / power)[:, None]
