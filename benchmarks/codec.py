"""The bits, errors and speed of the IMU codec beside format 1, as the tables of docs/codec.md.

XRPOSE_DATA=... python benchmarks/codec.py
"""

import itertools
import sys
import tarfile
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from timing import shared_file
from xrpose.body import skeleton
from xrpose.clock import FRAME_RATE
from xrpose.imu import frame
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.inputs.motion import read_motion
from xrpose.payload import codec, fixed_length

AGES = (1, 2, 6)
USUAL_SIX = np.array(
    [name.endswith(("pelvis", "head", "forearm", "shin")) for name in frame.SENSORS]
)
# One short recording's root path is mostly the luck of its rounding, so it is turned many ways.
HEADINGS = 12

Clips = list[np.ndarray]


def read_sets(data: Path) -> dict[str, Clips]:
    with tempfile.TemporaryDirectory() as folder, tarfile.open(data / "mocap/test.tar.bz2") as tar:
        tar.extractall(folder)
        cmu = [read_motion(file).imus() for file in sorted(Path(folder).rglob("*.bvh"))]
    suit = facing_every_way(read_motion(data / "imu/awinda17", "npose@1:5").imus())
    upper = read_motion(data / "imu/mvnx-upper-body/test_mocap.mvnx").imus()
    return {
        "CMU test, 17": cmu,
        "real suit, 17": suit,
        "real upper body, 11": facing_every_way(upper),
        "CMU test, 6": only_six(cmu),
        "real suit, 6": only_six(suit),
    }


def facing_every_way(frames: np.ndarray) -> Clips:
    orientations, accelerations = frame.split(frames)
    turns = skeleton.to_matrices(np.outer(np.arange(HEADINGS), (0, 2 * np.pi / HEADINGS, 0)))
    return [frame.join(turn @ orientations, accelerations @ turn.T) for turn in turns]


def only_six(clips: Clips) -> Clips:
    kept = USUAL_SIX[frame.SENSOR_OF_VALUE]
    return [np.where(kept, clip, np.float32(np.nan)) for clip in clips]


def hard_sets(suit: Clips) -> dict[str, Clips]:
    """Far from anything that the tables were fitted to."""
    rng = np.random.default_rng(0)

    def random_rotations(*shape: int) -> np.ndarray:
        return skeleton.from_quaternions(rng.normal(size=(*shape, 4)))

    lying = skeleton.to_matrices(np.array([-np.pi / 2, 0, 0]))
    parts = [frame.split(clip) for clip in suit]
    return {
        "real suit, lying": [frame.join(lying @ turned, felt @ lying.T) for turned, felt in parts],
        "real suit, mounted at random": [
            frame.join(turned @ random_rotations(17), felt) for turned, felt in parts
        ],
        "all values random": [
            frame.join(random_rotations(5000, 17), rng.uniform(-160, 160, (5000, 17, 3)))
        ],
    }


def pairs(clips: Clips, age: int) -> tuple[np.ndarray, np.ndarray]:
    """Frames, and those so many before them."""
    return np.vstack([clip[age:] for clip in clips]), np.vstack([clip[:-age] for clip in clips])


def format_1(frames: np.ndarray) -> np.ndarray:
    zeros = [0] * len(frames)
    return fixed_length.decode(fixed_length.encode(frames, zeros, zeros)[0])


def alone(frames: np.ndarray) -> np.ndarray:
    return codec.decode(codec.encode(frames, frames, np.zeros(len(frames), bool)).bits)[0]


def restated(frames: np.ndarray) -> np.ndarray:
    """Each frame from the next one's payload, or from its own where that left it out."""
    following = np.vstack([frames[1:], frames[-1:]])
    bits = codec.encode(following, frames, np.ones(len(frames), bool)).bits
    _, previous, has_previous = codec.decode(bits)
    return np.where(has_previous[:, None], previous, alone(frames))


CODECS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "format 1": format_1,
    "alone": alone,
    "restated": restated,
}


def degrees_between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    chords = np.linalg.norm(first - second, axis=(-2, -1))
    return np.degrees(2 * np.arcsin(np.minimum(chords / 8**0.5, 1)))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_head(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" * len(names) + "|")


def print_bits(sets: dict[str, Clips]) -> None:
    print_head(
        "sensors", "alone", *(f"{age} back" for age in AGES), "payload", "coarser", "left out"
    )
    for name, clips in sets.items():
        frames, previous = pairs(clips, 1)
        whole = codec.encode(frames, previous, np.ones(len(frames), bool))
        lengths = [whole.frame_length]
        # A restatement that had all the room that it wanted is as long as one sent by itself.
        wanted = codec.encode_against(previous, alone(frames)).length
        coarser = (whole.frame_length + 2 + wanted > whole.length) & (
            whole.length > whole.frame_length
        )
        for age in AGES:
            frames, earlier = pairs(clips, age)
            lengths.append(codec.encode_against(frames, alone(earlier)).length)
        cells = (
            f"{each.mean():.0f} / {np.percentile(each, 99):.0f} / {each.max()}"
            for each in (*lengths, whole.length)
        )
        left_out = whole.length == whole.frame_length
        print_row(name, *cells, f"{coarser.mean():.1%}", f"{left_out.mean():.2%}")


def pose_errors(poses: Sequence[np.ndarray], uncoded: Sequence[np.ndarray]) -> list[str]:
    """The mean error of the joints' rotations, of the root's place, and of its move in a second."""
    rotations = (skeleton.global_rotations(np.vstack(each)) for each in (poses, uncoded))
    offsets = [1000 * (a - b)[:, 72:] for a, b in zip(poses, uncoded, strict=True)]
    moves = [offset[FRAME_RATE:] - offset[:-FRAME_RATE] for offset in offsets]
    distances = (np.linalg.norm(np.vstack(each), axis=1).mean() for each in (offsets, moves))
    return [f"{degrees_between(*rotations).mean():.3f}°", *(f"{mm:.1f} mm" for mm in distances)]


def print_errors(sets: dict[str, Clips]) -> None:
    print_head("sensors", "frame", "orientation", "acceleration", "pose", "root", "root in 1 s")
    decoder, person = PoseDecoder(), itertools.count()
    for name, clips in sets.items():
        uncoded = [decoder(clip, next(person)) for clip in clips]
        turned, felt = frame.split(np.vstack(clips))
        for index, (label, through) in enumerate(CODECS.items()):
            received = [through(clip) for clip in clips]
            orientations, accelerations = frame.split(np.vstack(received))
            angles = degrees_between(orientations, turned)
            print_row(
                "" if index else name,
                label,
                f"{np.nanmean(angles):.3f}° / {np.nanmax(angles):.2f}°",
                f"{np.nanmean((accelerations - felt.clip(-160, 160)) ** 2) ** 0.5:.2f} m/s²",
                *pose_errors([decoder(clip, next(person)) for clip in received], uncoded),
            )


def print_speed(clips: Clips) -> None:
    frames, previous = (each[:: len(each) // 1000][:1000] for each in pairs(clips, 1))
    ones, zeros = np.ones(len(frames), bool), [0] * len(frames)
    bits = codec.encode(frames, previous, ones).bits
    packets = fixed_length.encode(frames, zeros, zeros)[0]
    calls = {
        "encode": lambda: codec.encode(frames, previous, ones),
        "decode": lambda: codec.decode(bits),
        "format 1, encode": lambda: fixed_length.encode(frames, zeros, zeros),
        "format 1, decode": lambda: fixed_length.decode(packets),
    }
    print_head("call", "CPU µs a payload")
    for name, call in calls.items():
        seconds = np.median(timeit.repeat(call, timer=time.process_time, number=1, repeat=31))
        print_row(name, f"{1e6 * seconds / len(frames):.1f}")


def main() -> None:
    if not (data := shared_file("")):
        sys.exit("Set XRPOSE_DATA to the folder of public recordings.")
    sets = read_sets(data)
    print_bits(sets | hard_sets(sets["real suit, 17"]))
    print_errors(sets)
    print_speed(sets["CMU test, 17"])


if __name__ == "__main__":
    main()
