"""Prints the playout's error over gaps against holding the last pose, and its cost.

It needs the public recordings in XRPOSE_DATA.
"""

import os
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np

from xrpose.body.forecast import HISTORY, Forecaster
from xrpose.body.skeleton import angle_errors
from xrpose.clock import FRAME_RATE
from xrpose.formats.rows import aligned
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.inputs.motion import read_motion
from xrpose.outputs.playout import Playout
from xrpose.payload.packets import Packetizer, unpack

LONGEST_GAP, PEOPLE = 6, 64


def gap_errors(imu: np.ndarray, stride: int) -> np.ndarray:
    """Degrees [gaps, 2, LONGEST_GAP] from the clean frames' poses: of holding, and of forecasts."""
    packets = Packetizer(2, 1)(imu, [0] * len(imu), range(len(imu)))
    received = PoseDecoder()(np.array([each.imu for each in unpack(packets)]))
    clean, last = PoseDecoder()(imu), np.arange(HISTORY, len(imu) - LONGEST_GAP, stride)
    history, errors = received[last[:, None] + np.arange(1 - HISTORY, 1)], []
    for lead in range(1, LONGEST_GAP + 1):
        guesses = received[last], Forecaster()(history, np.full(len(last), lead))
        errors.append([angle_errors(each, clean[last + lead]).mean(axis=1) for each in guesses])
    return np.transpose(errors)


def share_of_a_core(poses: np.ndarray, delay_ms: float, loss: float) -> float:
    playout, rng, frames = Playout(delay_ms), np.random.default_rng(0), 2 * FRAME_RATE
    started = time.process_time()
    for now in range(frames):
        heard = np.flatnonzero(rng.random(PEOPLE) >= (loss if now else 0))
        playout.add(heard, [now] * len(heard), poses[now + heard], [True] * len(heard))
        playout.at(range(PEOPLE), now)
    return (time.process_time() - started) * FRAME_RATE / frames


def main() -> None:
    data = Path(os.environ["XRPOSE_DATA"])
    with tempfile.TemporaryDirectory() as folder, tarfile.open(data / "mocap/test.tar.bz2") as tar:
        tar.extractall(folder)
        clips = [read_motion(file).imus() for file in sorted(Path(folder).rglob("*.bvh"))]
    sets = {
        "clips": np.concatenate([gap_errors(imu, 10) for imu in clips]),
        "suit": gap_errors(read_motion(data / "imu/awinda17", "npose@1:5").imus(), 1),
    }
    rows = [["frames in the gap", *map(str, range(1, LONGEST_GAP + 1))]]
    for name, errors in sets.items():
        held, forecast = errors.mean(axis=0).cumsum(axis=1) / np.arange(1, LONGEST_GAP + 1)
        for label, values in ("held", held), ("extrapolated", forecast), ("ratio", forecast / held):
            rows.append([f"{name}, {label}", *(f"{value:.2f}" for value in values)])
    print(aligned(rows))
    poses = PoseDecoder()(read_motion("demo").imus())
    for delay_ms, loss in (0, 0), (0, 0.01), (0, 0.1), (-33, 0):
        share = share_of_a_core(poses, delay_ms, loss)
        print(f"{PEOPLE} people at {delay_ms} ms, {loss:.0%} lost: {share:.1%} of a core")


if __name__ == "__main__":
    main()
