"""How much information a receiver's LLRs lose in each mode of the coded link, in dB.

python -m xrpose_train.receivers.scores CHANNELS.npz
"""

import sys

import numpy as np

from xrpose import ChannelBank, Receiver
from xrpose.channel.frequency_domain import response_of
from xrpose.channel.noise import complex_noise
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.modes import MODES
from xrpose_train.receivers.slots import CARRIER_ERROR

# Over all antennas, near where each mode's code begins to decode.
SNR_DB = {"qpsk-14": -1.5, "qpsk-8": 1.5, "qam16-5": 5.5, "qam16-4": 8.0, "qam64-3": 12.0}
SLOTS = 400
_LOSSES_DB = np.array([0, 0.3, 0.6, 1, 2, 4, 7, 11])


def information(llr: np.ndarray, bits: np.ndarray) -> float:
    """1 - E log2(1 + exp(-+LLR)): the mutual information of a bit, less any miscalibration."""
    return float(1 - np.logaddexp(0, np.where(bits, -llr, llr)).mean() / np.log(2))


def synchronised(bank: ChannelBank, grid: ResourceGrid, rng: np.random.Generator) -> ChannelBank:
    """`bank` as on samples: 0 to 2 samples late, with a carrier error about the mean Doppler."""
    numerology, shape, power = grid.numerology, (len(bank), 1), (abs(bank.gain) ** 2).mean(1)
    delay = bank.delay + rng.uniform(0, 2, shape) / numerology.sample_rate
    mean = np.average(bank.doppler, 1, power, keepdims=True)
    doppler = bank.doppler - mean + rng.normal(0, CARRIER_ERROR[grid.qam], shape)
    doppler *= numerology.symbol_length / numerology.subcarriers
    return ChannelBank(bank.gain, delay.astype(np.float32), doppler.astype(np.float32))


def information_gaps(receivers: list[Receiver], bank: ChannelBank, snr_db: float) -> list[float]:
    """For receivers of one grid, how many dB below `snr_db` perfect CSI has their information."""
    grid, rng = receivers[0].grid, np.random.default_rng(0)
    drawn = bank[rng.permutation(max(len(bank), SLOTS))[:SLOTS] % len(bank)].normalized("paths")
    h = response_of(synchronised(drawn, grid, rng), grid.numerology)
    bits = rng.integers(2, size=(SLOTS, grid.num_bits), dtype=np.uint8)
    clean, noise = h * grid.map(bits)[:, None], complex_noise(rng, h.shape)

    def at(receiver: Receiver, loss_db: float) -> float:
        noise_var = float(bank.antennas * 10 ** ((loss_db - snr_db) / 10))
        return information(receiver(clean + noise * noise_var**0.5, noise_var, h), bits)

    ideal = [-at(Receiver("perfect", grid), loss) for loss in _LOSSES_DB]
    return [float(np.interp(-at(each, 0), ideal, _LOSSES_DB, right=np.inf)) for each in receivers]


def main(path: str) -> None:
    print("mode     SNR, dB  antennas  fast     LS")
    for name, snr_db in SNR_DB.items():
        receivers = [Receiver(kind, MODES[name].grid) for kind in ("fast", "ls")]
        for antennas in sorted({1, 2, ChannelBank.load(path).antennas}):
            fast, ls = information_gaps(receivers, ChannelBank.load(path, antennas), snr_db)
            print(f"{name:8} {snr_db:7} {antennas:9} {fast:5.2f} {ls:6.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
