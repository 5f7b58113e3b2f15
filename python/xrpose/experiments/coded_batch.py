"""One stretch of motion through the modem and the medium, in several modes and receivers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from xrpose.arrays import phasor
from xrpose.body.skeleton import angle_errors
from xrpose.channel.bank import ChannelBank
from xrpose.channel.medium import Medium, Transmitter
from xrpose.channel.multipath import LATENCY
from xrpose.channel.noise import noise_var_at
from xrpose.channel.oscillator import OFFSET_SPREAD
from xrpose.experiments.jobs import Arrays
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.payload.packets import Packetizer, unpack
from xrpose.payload.schedule import JITTER_SAMPLES, Arrival
from xrpose.payload.timeline import Timeline
from xrpose.phy.modem import Demodulator, Modulator
from xrpose.phy.modes import Mode
from xrpose.phy.numerology import Numerology
from xrpose.phy.receiver import Receiver

_BURSTS_A_STEP = 8
MARGIN = 256  # Samples by which the latest path may make a burst overrun its time slot.
# The ideal FFT window ends this early, so that the first path's leading edge stays out of it.
_EARLY = 2


class Link(NamedTuple):
    mode: Mode
    receiver: Receiver


class _Heard(NamedTuple):
    sample: int
    packet: np.ndarray


def simulate(
    links: Sequence[Link],
    bank: ChannelBank,
    each_slot: bool,
    frames: np.ndarray,
    snr_db: float,
    seed: Sequence[int],
) -> Arrays:
    """Send a frame over each of the n channels of `bank`. Returns `coded.Point`'s arrays.

    They are [links, n - 1], since the last burst only gives the frame before it its second chance.

    Args:
        each_slot: scale each slot to unit power. Otherwise the gains are used as they are.
        frames: [n + 1, 204]. The first stands for the motion so far: it arrives, and is not scored.
    """
    clean, scores = PoseDecoder()(frames), {}
    for mode in dict.fromkeys(link.mode for link in links):
        packets = Packetizer(mode.air_format, 1)(frames, [0] * len(frames), range(len(frames)))
        alike = {row: link.receiver for row, link in enumerate(links) if link.mode == mode}
        found = _transmit(mode, list(alike.values()), bank, each_slot, packets[1:], snr_db, seed)
        for row, heard in zip(alike, found, strict=True):
            scores[row] = _score(heard, packets[0], clean, mode.numerology)
    return {name: np.stack([scores[x][name][1:-1] for x in sorted(scores)]) for name in scores[0]}


def _transmit(
    mode: Mode,
    receivers: Sequence[Receiver],
    bank: ChannelBank,
    each_slot: bool,
    packets: np.ndarray,
    snr_db: float,
    seed: Sequence[int],
) -> list[list[_Heard]]:
    """What each receiver decodes."""
    numerology, modulator, length = mode.numerology, Modulator(mode), mode.numerology.burst_length
    bits, signals = modulator.coding.encode(packets)
    medium, senders = send_apart(modulator.bursts(bits, signals), bank, each_slot, numerology, seed)
    demodulators = [_demodulator(each, bank.antennas) for each in receivers]
    heard: list[list[_Heard]] = [[] for _ in receivers]
    for rows, samples in receive_in_steps(medium, len(senders), snr_db):
        for receiver, demodulator, found in zip(receivers, demodulators, heard, strict=True):
            if demodulator:
                fresh = samples[:, MARGIN if rows.start else 0 :]
                found += [_Heard(burst.sample, burst.packet) for burst in demodulator(fresh)]
            else:
                y, h = ideal_slots(samples, senders[rows], numerology)
                llr = receiver(y, noise_var_at(snr_db, numerology), h)
                decoded = modulator.coding.decode(llr, signals[rows])
                found += [_Heard(i * length, each) for i, each in enumerate(decoded, rows.start)]
    return heard


def send_apart(
    bursts: np.ndarray,
    bank: ChannelBank,
    each_slot: bool,
    numerology: Numerology,
    seed: Sequence[int],
) -> tuple[Medium, list[Transmitter]]:
    """A medium with `bursts` back to back, each with its own channel, offset and timing."""
    rng, senders = np.random.default_rng([*seed, 1]), []
    medium = Medium(bank, "slot" if each_slot else None, int(rng.integers(1 << 62)), numerology)
    for index, burst in enumerate(bursts):
        delay = index * numerology.burst_length + rng.random()
        offset = rng.uniform(-OFFSET_SPREAD, OFFSET_SPREAD)
        senders.append(medium.add(index, delay=delay, carrier_offset=offset))
        senders[-1].send(burst)
    return medium, senders


def receive_in_steps(
    medium: Medium, bursts: int, snr_db: float
) -> Iterator[tuple[slice, np.ndarray]]:
    """A few bursts at a time: which they are, and their samples, which overlap the next step's."""
    samples = medium.receive(MARGIN, snr_db)
    for first in range(0, bursts, _BURSTS_A_STEP):
        count = min(_BURSTS_A_STEP, bursts - first)
        fresh = medium.receive(count * medium.numerology.burst_length, snr_db)
        samples = np.hstack([samples[:, -MARGIN:], fresh])
        yield slice(first, first + count), samples


def _demodulator(receiver: Receiver, antennas: int) -> Demodulator | None:
    if receiver.name == "perfect":
        return None
    return Demodulator(receiver.grid, antennas, receiver, threads=1)


def ideal_slots(
    samples: np.ndarray, senders: Sequence[Transmitter], numerology: Numerology
) -> tuple[np.ndarray, np.ndarray]:
    """The slots and their true channels, as a receiver that knows timing and carrier has them.

    Args:
        samples: [antennas, n], with one burst of each of `senders`, back to back from the start.
            It is the first that each has sent.

    Returns:
        y and h, both complex64 [senders, antennas, symbols, subcarriers].
    """
    size, rate = numerology.subcarriers, numerology.sample_rate
    first = numerology.preamble_length + numerology.prefix
    starts = first + numerology.symbol_length * np.arange(numerology.symbols)
    # The samples taken early, from the prefix, go to the end that they are a copy of.
    windows = starts[:, None] + np.roll(np.arange(size) - _EARLY, -_EARLY)
    y, h = np.empty((2, len(senders), len(samples), *numerology.slot_shape), np.complex64)
    for index, sender in enumerate(senders):
        offset, late = sender.oscillator.offset, sender.paths.best_timing()
        # Half a turn a sample more moves DC to the middle of the spectrum.
        turns = (np.arange(size) / 2 - windows * offset / rate) % 1
        y[index] = samples.take(index * numerology.burst_length + LATENCY + late + windows, axis=1)
        y[index] *= phasor(turns.astype(np.float32)) / np.float32(numerology.amplitude)
        middles = starts + LATENCY + late + size / 2 - _EARLY
        response = sender.paths.response(middles, numerology.frequencies + offset)
        response *= phasor(((numerology.frequencies + offset) * late / rate).astype(np.float32))
        h[index] = response.swapaxes(0, 1) * np.float32(sender.slot_gain)
    return fft.fft(y, norm="ortho", overwrite_x=True), h


def _score(
    heard: Sequence[_Heard], lead_in: np.ndarray, clean: np.ndarray, numerology: Numerology
) -> Arrays:
    """Each frame's fate, the lead-in's too."""
    count, length, period = len(clean), numerology.burst_length, numerology.frame_length
    samples = np.array([0] + [each.sample + length for each in heard])
    packets = np.array([lead_in] + [each.packet for each in heard])
    time_slots = np.rint(samples / length).astype(int)
    lateness = samples - time_slots * length
    missed = ~np.isin(np.arange(count), time_slots[np.abs(lateness) <= JITTER_SAMPLES])
    # The silence between bursts was not simulated, so it goes back into their times here.
    rows = zip(unpack(packets), time_slots * period + lateness, strict=True)
    arrivals = [arrival._replace(sample=int(at)) for arrival, at in rows if arrival]
    burst_lost = ~np.isin(np.arange(count), [arrival.number for arrival in arrivals])
    sent = [Arrival(0, number, number * period) for number in range(count)]
    timeline = Timeline(numerology)
    frames = timeline(sorted(sent + arrivals, key=lambda each: each.number)) + timeline.finish()
    lost = [frame.lost for frame in frames]
    poses = PoseDecoder()(np.array([frame.imu for frame in frames]), 0, lost)
    return {
        "frame_lost": np.array(lost),
        "burst_lost": burst_lost,
        "missed": missed,
        "angle_error": angle_errors(poses, clean).mean(axis=1),
    }
