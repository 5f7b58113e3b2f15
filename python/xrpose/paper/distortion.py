"""What quantization and bit errors do to IMU frames and to the poses decoded from them."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from xrpose.body.decoder import PoseDecoder
from xrpose.body.skeleton import angle_errors
from xrpose.body.track import Track
from xrpose.imu.quantizer import BIT_DEPTHS, Quantizer, squared_errors
from xrpose.imu.virtual import virtual_imus
from xrpose.jobs import Arrays, Jobs
from xrpose.link.bank import ChannelBank
from xrpose.link.ber import CHANNELS_PER_JOB, bootstrap, wrong_bits
from xrpose.link.receiver import Receiver
from xrpose.report.curves import Line

EBNO_DB = 5
METRICS = ("imu_mse", "link_angle_error_deg", "angle_error_deg", "authors_error_rad")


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
    """Each of METRICS against the bit depth, with a random frame of `motion` in every slot."""
    rng, size = np.random.default_rng(seed), CHANNELS_PER_JOB
    batches = [(at, turn) for turn in range(slots) for at in range(0, len(bank), size)]

    def job(at: int, turn: int) -> Callable[[], Arrays]:
        channels = bank[at : at + size]
        sample = Sample.of(motion, rng.integers(len(motion), size=len(channels)).tolist())
        return functools.partial(_errors, receivers, channels, sample, (seed, at, turn, 1))

    errors = np.zeros((len(METRICS), len(receivers), len(bank), len(BIT_DEPTHS)))
    for (at, _), result in zip(batches, jobs.map(job(*batch) for batch in batches), strict=True):
        errors[:, :, at : at + size] += result["errors"] / slots
        progress(result["errors"].shape[2])
    depths = np.array(BIT_DEPTHS)
    return {
        metric: [
            Line(rx.name, rx.grid.pilots, depths, np.average(e, 0, weights), bootstrap(e, weights))
            for rx, e in zip(receivers, per_receiver, strict=True)
        ]
        for metric, per_receiver in zip(METRICS, errors, strict=True)
    }


def _errors(
    receivers: Sequence[Receiver], bank: ChannelBank, sample: Sample, seed: Sequence[int]
) -> Arrays:
    decoder = PoseDecoder("mlp")
    unharmed = decoder(sample.frames)
    errors = np.empty((len(METRICS), len(receivers), len(bank), len(BIT_DEPTHS)))
    for index, wrong in enumerate(wrong_bits(receivers, bank, np.array([EBNO_DB]), seed)):
        for depth, bits in enumerate(BIT_DEPTHS):
            frames = damaged(sample.frames, wrong[:, 0], bits)
            poses = decoder(frames)
            errors[:, index, :, depth] = [
                np.nanmean(squared_errors(frames, sample.frames), axis=1),
                angle_errors(poses, unharmed).mean(axis=1),
                angle_errors(poses, sample.poses).mean(axis=1),
                np.linalg.norm((poses - unharmed)[:, :72].reshape(-1, 24, 3), axis=2).mean(axis=1),
            ]
    return {"errors": errors}
