"""What synchronisation costs: the SNR for 10% of lost bursts, beside ideal timing and carrier.

Each slot is scaled to unit power, so that every burst is at the code's limit.
"""

import sys

import numpy as np

from timing import shared_file
from xrpose import MODES, ChannelBank, Demodulator, Modulator, Packetizer, Receiver
from xrpose.channel.noise import noise_var_at
from xrpose.experiments.coded import default_snrs
from xrpose.experiments.coded_batch import MARGIN, ideal_slots, receive_in_steps, send_apart
from xrpose.experiments.intervals import crossing
from xrpose.formats.rows import aligned
from xrpose.imu import frame
from xrpose.inputs.motion import load_motion
from xrpose.phy.framing import read_headers
from xrpose.phy.modes import Mode
from xrpose.phy.signal_field import apply_signal

BURSTS, TARGET = 600, 0.1
SIX = "head", "pelvis", "left_forearm", "right_forearm", "left_shin", "right_shin"


def losses(mode: Mode, packets: np.ndarray, bank: ChannelBank, snr_db: float) -> list[float]:
    """With ideal and with real synchronisation, on the same samples."""
    modulator, receiver = Modulator(mode), Receiver("fast", mode.grid)
    bits, signals = modulator.coding.encode(packets)
    medium, senders = send_apart(modulator.bursts(bits, signals), bank, True, mode.numerology, [0])
    demodulator, ideal, real = Demodulator(mode.grid, bank.antennas, receiver, threads=1), [], []
    for rows, samples in receive_in_steps(medium, len(packets), snr_db):
        real += [burst.header for burst in demodulator(samples[:, MARGIN if rows.start else 0 :])]
        y, _ = ideal_slots(samples, senders[rows], mode.numerology)
        apply_signal(y, mode.grid.pilot_symbols, signals[rows], undo=True)
        llr = receiver(y, noise_var_at(snr_db))
        ideal += read_headers(modulator.coding.decode(llr, signals[rows]))
    return [1 - len(set(headers) - {None}) / len(packets) for headers in (ideal, real)]


def row(mode: Mode, frames: np.ndarray, antennas: int) -> list[str]:
    packets = Packetizer(stream=1)(frames, [0] * BURSTS, range(BURSTS))
    bank = ChannelBank.load(shared_file("channels/munich-etoile-test.npz"), antennas)
    bank = bank[np.random.default_rng(0).permutation(len(bank))[:BURSTS]]
    snr, measured = default_snrs([mode], antennas)[0] + 5.0, {}
    while not (measured and min(measured[min(measured)]) > TARGET > max(measured[max(measured)])):
        measured[snr] = losses(mode, packets, bank, snr)
        too_good = min(measured[min(measured)]) <= TARGET
        snr = min(measured) - 0.75 if too_good else max(measured) + 0.75
    points = np.array(sorted(measured))
    ideal, real = (
        crossing(points, each.clip(1e-4), TARGET)
        for each in np.transpose([measured[x] for x in points])
    )
    size = np.mean([header.size for header in read_headers(packets)])
    return [
        mode.name,
        f"{size:.0f}",
        str(antennas),
        f"{ideal:.2f}",
        f"{real:.2f}",
        f"{real - ideal:.2f}",
    ]


if __name__ == "__main__":
    whole = load_motion(shared_file("mocap/samples/13_29.bvh") or "demo").imus(300, 300 + BURSTS)
    six = np.where(np.isin(frame.SENSORS, SIX)[frame.SENSOR_OF_VALUE], whole, np.float32(np.nan))
    cases = [(MODES[name], whole) for name in sys.argv[1:] or MODES] + [(MODES["qpsk-14"], six)]
    header = ["mode", "packet bits", "antennas", "ideal, dB", "real, dB", "cost, dB"]
    print(aligned([header, *(row(*case, antennas) for case in cases for antennas in (1, 2, 16))]))
