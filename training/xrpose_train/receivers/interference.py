"""Slots under interference, as the runtime's whitening hands them to the network.

This imitates lib/whitening.cc and lib/disturbance.cc, so that training needs no kernels.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from xrpose.phy.grid import ResourceGrid
from xrpose_train.receivers.slots import Batch, CodedSlots

INTERFERENCE_DB = (3.0, 30.0)  # Over the noise.
SILENCE = 2048  # The samples from which steady interference is learned.
PREFIX_SAMPLES = 8  # Of each symbol, in which a burst is heard without the signal.
ABOVE_EARLIER = 4.0  # A symbol is hit if its noise is so many times that up to the pilot.
DROWNED = 2.0  # A symbol is faded out if its noise is so many times its signal.


@dataclass
class InterferedBatch(Batch):
    """`h` includes the whitening. `clean` holds the same slots and noise, without interference."""

    clean: Batch

    def ideal_llr(self, grid: ResourceGrid) -> Tensor:
        """`clean` tells all that `y` does of the bits, so its LLRs are unbiased soft labels."""
        return self.clean.ideal_llr(grid)


class InterferedSlots(CodedSlots):
    """Coded slots whose SNR is near the threshold after whitening. The noise has unit power."""

    antenna_counts = (16, 8, 4, 4, 4, 2, 2, 2, 1, 1)

    def interference_levels(self, count: int) -> Tensor:
        """Amplitudes [count, 1]."""
        return 10 ** (self.uniform(*INTERFERENCE_DB, count, 1) / 20)

    def sent(self, h: Tensor, noise: Tensor, snr: Tensor) -> tuple[Batch, Tensor]:
        """The slots without interference, and the factor that puts `snr` [n] near the threshold."""
        gain = (snr * self.noise_levels(h)).rsqrt()[:, None, None, None]
        bits = torch.randint(2, (len(h), self.grid.num_bits), dtype=torch.uint8, device=self.device)
        h = h * gain
        y = torch.addcmul(noise, h, self.grid.map(bits)[:, None])
        return Batch(torch.view_as_real(y), torch.ones_like(snr), bits, h), gain


class SteadySlots(InterferedSlots):
    """Under tones, narrowband signals or a jammer, which linear prediction has taken out.

    The filter makes the channel longer, notched and unequal between the antennas.
    """

    def draw(self, count: int) -> Batch:
        h = self.channels(count)
        antennas, symbols, size = h.shape[1:]
        noise = torch.randn(count, antennas, SILENCE, dtype=h.dtype, device=self.device)
        white, response = predicted_away(noise + self.interference(h), size)
        white, noise = (_as_slot(x, symbols, size) for x in (white, noise))
        filtered = torch.einsum("nabk,nbtk->natk", response, h)
        clean, gain = self.sent(h, noise, _power(filtered).mean(1))
        filtered = filtered * gain
        y = torch.addcmul(white, filtered, self.grid.map(clean.bits)[:, None])
        return InterferedBatch(torch.view_as_real(y), clean.noise_var, clean.bits, filtered, clean)

    def interference(self, h: Tensor) -> Tensor:
        """Samples [n, antennas, SILENCE] of up to three sources, on other slots' channels."""
        count, size = len(h), h.shape[3]
        taps = torch.fft.ifft(torch.fft.ifftshift(h[:, :, 0], 2)).roll(size // 2, 2)
        channels = torch.fft.fft(taps, SILENCE)
        bins = torch.arange(SILENCE, device=self.device)
        total = torch.zeros_like(channels)
        for source, (share, wide_share) in enumerate(((1.0, 0.5), (0.4, 0.0), (0.3, 0.0)), 1):
            width = (SILENCE / 4) ** self.sometimes(self.uniform(0.3, 1, count, 1), 0.4)
            width = torch.where(self.chance(wide_share, count), SILENCE, width)
            band = (bins + self.uniform(0, SILENCE, count, 1)) % SILENCE < width
            level = self.sometimes(self.interference_levels(count), share)
            spectrum = torch.randn_like(channels[:, 0]) * band * level * (SILENCE / width).sqrt()
            total += channels.roll(source, 0) * spectrum[:, None]
        samples: Tensor = torch.fft.ifft(total, norm="ortho")
        return samples


class DisturbedSlots(InterferedSlots):
    """Under another user's burst or one of Wi-Fi, on all or some of the symbols.

    One spatial whitening serves the whole slot, so some of the burst is left. Drowned symbols are
    faded out.
    """

    def draw(self, count: int) -> Batch:
        h = self.channels(count)
        noise = torch.randn_like(h)
        unwanted = noise + self.burst(h)
        spatial, hit = self.spatial_whitener(unwanted)
        white, filtered = ((spatial @ x.flatten(2)).view_as(h) for x in (unwanted, h))
        noises = _power(white)
        clean, gain = self.sent(h, noise, _power(filtered).mean(1) / noises.median(1).values)
        filtered = filtered * gain
        signal = _power(filtered).mean(1, keepdim=True)
        at_pilot = noises[:, self.grid.pilot_symbols[0], None]
        # Without a hit, only a symbol's power shows its noise, and the channel may have grown.
        noises = torch.where(hit, noises, noises - 2 * signal)
        drowned = noises > DROWNED * signal.maximum(at_pilot)
        noise_var = torch.where(drowned, 0, noises).amax(1, keepdim=True).maximum(at_pilot)
        weights = (noise_var / noises.maximum(noise_var))[:, None, :, None]
        y = torch.addcmul(white, filtered, self.grid.map(clean.bits)[:, None]) * weights
        return InterferedBatch(
            torch.view_as_real(y), noise_var[:, 0], clean.bits, filtered * weights, clean
        )

    def burst(self, h: Tensor) -> Tensor:
        """Shaped as `h`, on another slot's channel. It may begin or end within a symbol."""
        count, _, symbols, _ = h.shape
        # Half are as long as a mode's longest, and the rest as short as one symbol.
        length = 18 ** (1 - self.sometimes(self.uniform(0, 1, count, 1), 0.5))
        start = self.uniform(0, 1, count, 1) * (symbols + length) - length
        since = torch.arange(symbols, device=self.device) - start
        share = ((since + 1).minimum(length) - since.relu()).clamp(0, 1)
        amplitude = (share.sqrt() * self.interference_levels(count))[:, None, :, None]
        return h.roll(1, 0) * (torch.randn_like(h[:, :1]) * amplitude)

    def spatial_whitener(self, unwanted: Tensor) -> tuple[Tensor, Tensor]:
        """From the preamble, the pilot and the prefixes of the symbols [n, symbols] that are hit.

        The first symbol's noise stands in for the preamble's.
        """
        antennas, symbols, size = unwanted.shape[1:]
        pilot, noises = self.grid.pilot_symbols[0], _power(unwanted)
        at_pilot = noises[:, pilot, None]
        hit = noises > ABOVE_EARLIER * noises[:, : pilot + 1].mean(1, keepdim=True).maximum(
            at_pilot
        )
        prefixes = unwanted[..., :: size // PREFIX_SAMPLES] * hit[:, None, :, None]
        preamble = unwanted[:, :, 0] * (at_pilot / noises[:, :1]).clamp(max=1).sqrt()[..., None]
        vectors = [
            preamble / (2 * size) ** 0.5,
            unwanted[:, :, pilot] / (2 * size) ** 0.5,
            prefixes.flatten(2) / (symbols * PREFIX_SAMPLES) ** 0.5,
        ]
        return whitener(torch.cat(vectors, 2), antennas), hit


def whitener(vectors: Tensor, outputs: int) -> Tensor:
    """The last rows of L^-1, where L L^H = v v^H for `vectors` v [n, size, count]."""
    covariance = vectors @ vectors.mH
    identity = torch.eye(vectors.shape[1], dtype=vectors.dtype, device=vectors.device)
    factor = torch.linalg.cholesky(covariance + 3e-5 * covariance * identity)
    rows: Tensor = torch.linalg.solve_triangular(
        factor, identity[-outputs:], upper=False, left=False
    )
    return rows


def predicted_away(samples: Tensor, subcarriers: int) -> tuple[Tensor, Tensor]:
    """Whitens periodic samples [n, antennas, length] in space and time, by linear prediction.

    Returns:
        What is left, and the filter's response [n, antennas out, antennas in, subcarriers].
    """
    count, antennas, length = samples.shape
    order = min(max(48 // antennas, 3), 20)
    stacked = torch.cat([samples.roll(lag, 2) for lag in range(order, -1, -1)], 1)
    taps = whitener(stacked, antennas) * length**0.5
    by_lag = taps.reshape(count, antennas, order + 1, antennas).flip(2).mT
    return taps @ stacked, torch.fft.fftshift(torch.fft.fft(by_lag, subcarriers), 3)


def _as_slot(samples: Tensor, symbols: int, size: int) -> Tensor:
    windows = samples[:, :, : symbols * size].unflatten(2, (symbols, size))
    slot: Tensor = torch.fft.fftshift(torch.fft.fft(windows, norm="ortho"), 3)
    return slot


def _power(slots: Tensor) -> Tensor:
    """Of each symbol [n, symbols], as a mean over antennas and subcarriers."""
    return torch.view_as_real(slots).square().sum((1, 3, 4)) / (slots.shape[1] * slots.shape[3])
