"""What quantization and bit errors do to IMU frames and to the poses decoded from them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xrpose.body.skeleton import angle_errors
from xrpose.body.track import Track
from xrpose.channel.bank import ChannelBank
from xrpose.experiments.ber import CHANNELS_PER_JOB, wrong_bits
from xrpose.experiments.intervals import bootstrap
from xrpose.experiments.jobs import Arrays, Jobs
from xrpose.imu.frame import FRAME_SIZE
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.imu.virtual import virtual_imus
from xrpose.payload.quantizer import BIT_DEPTHS, Quantizer, squared_errors
from xrpose.phy.grid import ResourceGrid
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY
from xrpose.phy.receiver import Receiver
from xrpose.report.curves import Line

EBNO_DB = 5
# The authors send frames back to back, so any part of a slot may carry one. Where it lies matters,
# because errors grow with the distance from a pilot. Each frame is tried at this many places.
PLACES = 4
METRICS = (
    "imu_mse",
    "link_angle_error_deg",
    "angle_error_deg",
    "authors_error_rad",
    "frame_ber",  # Of the bits that carry the frame's values.
    "rounding_mse",  # With no bit errors.
    "leading_mse",  # With the frame at the start of the slot, where the paper profile sends it.
    "leading_ber",
)


@dataclass(frozen=True)
class Sample:
    """IMU frames [n, 204] with their true poses [n, 75]."""

    frames: np.ndarray
    poses: np.ndarray

    @classmethod
    def of(cls, motion: Track, numbers: Sequence[int]) -> "Sample":
        frames = np.vstack([virtual_imus(motion, at, at + 1) for at in numbers])
        return cls(frames, np.vstack([motion[at : at + 1] for at in numbers]))


def damaged(frames: np.ndarray, wrong: np.ndarray, bits: int) -> np.ndarray:
    """`frames` as received if the slots' bits marked in `wrong` [n, slot bits] are flipped.

    Whitened frames are random bits to the link, so one measured error pattern serves every depth.
    """
    quantizer = Quantizer(bits, wrong.shape[1])
    return quantizer.decode(quantizer.encode(frames) ^ wrong)


def seen_from(wrong: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The errors [n, slot bits] that frames meet if they begin at the bits `starts` [n].

    A frame that runs past the end goes on at the beginning, as in a next slot on the same channel.
    """
    return np.stack([np.roll(row, -start) for row, start in zip(wrong, starts, strict=True)])


def mse_per_ber(bits: int) -> float:
    """What bit errors add to the MSE, over their rate: about 4/3.

    Bit k moves a value by 2^k steps of 2 / (2^bits - 1), whatever the value is, and the squares sum
    to this. It neglects values with several wrong bits, whose shifts may cancel or add.
    """
    return 4 / 3 * ((1 << bits) + 1) / ((1 << bits) - 1)


def measure_distortion(
    receivers: Sequence[Receiver],
    bank: ChannelBank,
    weights: np.ndarray,
    motion: Track,
    jobs: Jobs,
    slots: int,
    seed: int,
    progress: Callable[[int], object],
) -> dict[str, list[Line]]:
    """Each of METRICS against the bit depth, with a random frame of `motion` in every slot.

    The further key "symbol_ber" holds the BER against the number of the OFDM symbol.
    """
    rng, size = np.random.default_rng(seed), CHANNELS_PER_JOB
    batches = [(at, turn) for turn in range(slots) for at in range(0, len(bank), size)]

    def job(at: int, turn: int) -> Callable[[], Arrays]:
        channels = bank[at : at + size]
        sample = Sample.of(motion, rng.integers(len(motion), size=len(channels)).tolist())
        return functools.partial(_measure_batch, receivers, channels, sample, (seed, at, turn, 1))

    errors = np.zeros((len(METRICS), len(receivers), len(bank), len(BIT_DEPTHS)))
    symbol_ber = np.zeros((len(receivers), len(bank), DEFAULT_NUMEROLOGY.symbols))
    for (at, _), result in zip(batches, jobs.map(job(*batch) for batch in batches), strict=True):
        errors[:, :, at : at + size] += result["errors"] / slots
        symbol_ber[:, at : at + size] += result["symbol_ber"] / slots
        progress(result["errors"].shape[2])

    def line(rx: Receiver, x: np.ndarray, values: np.ndarray) -> Line:
        mean = np.average(values, 0, weights)
        return Line(rx.name, rx.grid.pilots, x, mean, bootstrap(values, weights))

    lines: dict[str, list[Line]] = {metric: [] for metric in (*METRICS, "symbol_ber")}
    for index, rx in enumerate(receivers):
        for metric, values in zip(METRICS, errors[:, index], strict=True):
            lines[metric].append(line(rx, np.array(BIT_DEPTHS), values))
        symbols = _data_symbols(rx.grid)
        lines["symbol_ber"].append(line(rx, symbols, symbol_ber[index][:, symbols]))
    return lines


def _data_symbols(grid: ResourceGrid) -> np.ndarray:
    return np.flatnonzero(grid.data_mask.any(axis=1))


def _measure_batch(
    receivers: Sequence[Receiver], bank: ChannelBank, sample: Sample, seed: Sequence[int]
) -> Arrays:
    decoder, count = PoseDecoder("mlp"), len(bank)
    sent, truth = (np.tile(each, (PLACES, 1)) for each in (sample.frames, sample.poses))
    clean_poses = decoder(sent)
    # Evenly spaced from a random first, so that every bit of a slot is as likely to be used.
    first = np.random.default_rng([*seed, 1]).random(count)
    places = (np.arange(PLACES)[:, None] + first).ravel() / PLACES
    errors = np.empty((len(METRICS), len(receivers), count, len(BIT_DEPTHS)))
    symbol_ber = np.zeros((len(receivers), count, DEFAULT_NUMEROLOGY.symbols))
    for index, at_points in enumerate(wrong_bits(receivers, bank, np.array([EBNO_DB]), seed)):
        wrong, symbols = at_points[:, 0], _data_symbols(receivers[index].grid)
        symbol_ber[index][:, symbols] = wrong.reshape(count, len(symbols), -1).mean(axis=2)
        placed = seen_from(np.tile(wrong, (PLACES, 1)), (places * wrong.shape[1]).astype(int))
        for depth, bits in enumerate(BIT_DEPTHS):
            frames = damaged(sent, placed, bits)
            poses = decoder(frames)
            axis_angle_errors = (poses - clean_poses)[:, :72].reshape(-1, 24, 3)
            rounded = damaged(sample.frames, np.zeros_like(wrong), bits)
            measured = {
                "imu_mse": squared_errors(frames, sent),
                "link_angle_error_deg": angle_errors(poses, clean_poses),
                "angle_error_deg": angle_errors(poses, truth),
                "authors_error_rad": np.linalg.norm(axis_angle_errors, axis=2),
                "frame_ber": placed[:, : bits * FRAME_SIZE],
                "rounding_mse": squared_errors(rounded, sample.frames),
                "leading_mse": squared_errors(damaged(sample.frames, wrong, bits), sample.frames),
                "leading_ber": wrong[:, : bits * FRAME_SIZE],
            }
            errors[:, index, :, depth] = [
                np.nanmean(measured[metric], axis=1).reshape(-1, count).mean(axis=0)
                for metric in METRICS
            ]
    return {"errors": errors, "symbol_ber": symbol_ber}
