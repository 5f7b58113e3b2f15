import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from xrpose import Receiver
from xrpose.phy.modes import MODES
from xrpose_train.receivers.interference import DisturbedSlots, SteadySlots, predicted_away

GRID = MODES["qpsk-8"].grid


def draw(kind, bank, antennas, count=32):
    torch.manual_seed(0)
    slots = kind(GRID, bank[:32])
    slots.antenna_counts = (antennas,)
    return slots.draw(count)


def unexplained(batch):
    """The power [n, antennas, symbols, subcarriers] of y - h x, over the stated noise."""
    rest = torch.view_as_complex(batch.y) - batch.h * GRID.map(batch.bits)[:, None]
    return rest.abs().square() / batch.noise_var[:, None, None, None]


def test_prediction_inverts_an_autoregressive_filter():
    torch.manual_seed(0)
    inverse = torch.tensor([1, -0.8j, -0.3])  # Of minimum phase, as any predictor is.
    noise = torch.randn(1, 1, 1 << 15, dtype=torch.complex64)
    coloured = torch.fft.ifft(torch.fft.fft(noise) / torch.fft.fft(inverse, noise.shape[2]))
    white, response = predicted_away(coloured, 128)
    assert (white - noise).abs().square().mean() < 0.003
    assert (response - torch.fft.fftshift(torch.fft.fft(inverse, 128))).abs().max() < 0.15


@pytest.mark.parametrize("antennas", [1, 2, 16])
def test_steady_interference_is_gone_and_has_notched_the_channel(bank, antennas):
    batch = draw(SteadySlots, bank, antennas, 8)
    assert unexplained(batch).mean((1, 2, 3)).numpy() == pytest.approx(1, abs=0.12)
    kept = (batch.h.abs() / batch.clean.h.abs()).flatten(1)
    assert kept.quantile(0.02, dim=1).median() < 0.7


@pytest.mark.parametrize("antennas", [1, 4])
def test_a_burst_fades_some_symbols_out(bank, antennas):
    batch = draw(DisturbedSlots, bank, antennas)
    assert unexplained(batch).mean((1, 2, 3)).median() == pytest.approx(1, abs=0.35)
    kept = batch.h.abs().sum((1, 3)) / batch.clean.h.abs().sum((1, 3))
    assert 0 < (kept.amin(1) < 0.2 * kept.amax(1)).float().mean() < 0.5


@pytest.mark.parametrize("kind", [SteadySlots, DisturbedSlots])
def test_the_soft_labels_score_a_receiver_as_the_bits_do(bank, kind):
    batch = draw(kind, bank, 2)
    y, labels = torch.view_as_complex(batch.y), GRID.data(batch.ideal_llr(GRID)).sigmoid()
    llr = torch.tensor(Receiver("fast", GRID)(y.numpy(), batch.noise_var.numpy()))
    soft, hard = (cross_entropy(llr, target).item() for target in (labels, batch.bits.float()))
    assert soft == pytest.approx(hard, rel=0.02) and 0.1 < hard < 0.5
