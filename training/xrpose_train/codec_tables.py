"""Fits the IMU codec's tables, and prints them as python/xrpose/payload/codec_tables.py.

    python -m xrpose_train.codec_tables mocap/train

It is a coordinate descent on the bits that the codec itself writes.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from xrpose.body.skeleton import to_matrices
from xrpose.imu import frame
from xrpose.inputs.motion import read_motion
from xrpose.payload import codec

BLOCKS = ("rotation", "rotation change", "acceleration", "acceleration change")
_AGES = (1, 1, 1, 1, 2, 2, 3, 6)
# Degrees about each axis by which a real sensor is off a CMU segment. Real forearms twist and real
# shoulders shrug, and a model without this would count on hinges that are exact.
_PLAY = {"shoulder": (7, 7, 7), "forearm": (20, 5, 5), "hand": (20, 10, 10)}
_MOUNTING = (5, 5, 5)
_USUAL_SIX = ("pelvis", "head", "forearm", "shin")
# Each round tries steps of this share of a value, and of at least so many units.
_ROUNDS = ((0.5, 8), (0.25, 4), (0.12, 2), (0.06, 1))

Entry = tuple[np.ndarray, tuple[int, ...], int]
"""A table, an index into it, and the least value that it may have there."""


def sample_pairs(clips: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Frames and earlier ones, [2, n, 204]. Long clips count for less than their length."""
    pairs = []
    for clip in clips:
        now = rng.integers(max(_AGES), len(clip), int(len(clip) ** 0.5))
        pairs.append(clip[np.stack([now, now - rng.choice(_AGES, len(now))])])
    return np.concatenate(pairs, axis=1)


def as_worn(pairs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ideal pairs as real sensors might give them: askew, shaking, facing any way, some absent."""
    count = pairs.shape[1]
    play = [_PLAY.get(name.split("_")[-1], _MOUNTING) for name in frame.SENSORS]
    mountings = to_matrices(rng.normal(0, np.radians(play), (count, 17, 3)))
    headings = to_matrices(rng.uniform(-np.pi, np.pi, (count, 1, 1)) * (0, 1, 0))
    kind = rng.random((count, 1))
    present = np.where(kind < 0.1, rng.random((count, 17)) < 0.7, True)
    present &= (kind < 0.9) | [name.endswith(_USUAL_SIX) for name in frame.SENSORS]
    noise = rng.uniform(0, 1, (count, 1, 1))
    worn = []
    for frames in pairs:
        orientations, accelerations = frame.split(frames)
        size = np.linalg.norm(accelerations, axis=2, keepdims=True)
        shaking = to_matrices(rng.normal(0, np.radians(noise * 0.06 * size), (count, 17, 3)))
        felt = rng.normal(accelerations, noise * (0.2 + 0.2 * size))
        felt = (headings @ felt[..., None])[..., 0]
        joined = frame.join(headings @ orientations @ mountings @ shaking, felt)
        worn.append(np.where(present[:, frame.SENSOR_OF_VALUE], joined, np.float32(np.nan)))
    return np.array(worn)


def descend(entries: Sequence[Entry], cost: Callable[[], float]) -> None:
    """Move each entry in turn for as long as that lowers `cost`."""
    best = cost()
    for share, units in _ROUNDS:
        for table, index, least in entries:
            for direction in (1, -1):
                start = kept = table[index]
                while True:
                    step = max(round(share * abs(kept)), units)
                    table[index] = max(kept + direction * step, least)
                    if table[index] == kept or (tried := cost()) >= best:
                        break
                    best, kept = tried, table[index]
                table[index] = kept
                if kept != start:
                    break
        print(f"{best:.1f} bits", file=sys.stderr)


def fit(frames: np.ndarray, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The arguments of `codec.make_kernel` that code these in the fewest bits."""
    means = np.zeros((len(codec.PARTS), 3), int)
    models = np.full((len(BLOCKS), len(codec.PARTS) + 1, 4), 32)
    models[..., 0] = 12
    models[0, :, 0] = models[:, 0, 0] = 0  # These have nothing to inherit.
    contexts = np.array([[80, 48, 24, 32, 24, 0, 2]] * len(BLOCKS))
    contexts[0, [0, -1]] = 3000, 30

    def entries(*blocks: int) -> Iterator[Entry]:
        for block in blocks:
            for column in range(contexts.shape[1]):
                if column != 5 or "acceleration" in BLOCKS[block]:
                    yield contexts, (block, column), 0
            for row, column in np.ndindex(models.shape[1:]):
                if column or (block and row):
                    yield models, (block, row, column), 4 if column else 0

    def mean_bits(coded: np.ndarray, references: np.ndarray) -> float:
        kernel = codec.make_kernel(means, models, contexts)
        return float(kernel.encode_against(coded, references)[1].mean())

    nothing = np.full_like(frames, np.nan)
    # The pelvis has no mean, since people face any way.
    mean_entries = [(means, index, -256) for index in np.ndindex(means.shape) if index[0]]
    descend([*mean_entries, *entries(0, 2)], lambda: mean_bits(frames, nothing))
    kernel = codec.make_kernel(means, models, contexts)
    references = kernel.decode(kernel.encode_against(earlier, nothing)[0])[0]
    descend(list(entries(1, 3)), lambda: mean_bits(frames, references))
    return means, models, contexts


def source_of(means: np.ndarray, models: np.ndarray, contexts: np.ndarray) -> str:
    def rows(table: np.ndarray, names: Sequence[str], indent: int) -> str:
        named = zip(table.tolist(), names, strict=True)
        return "".join(f"{' ' * indent}{tuple(row)},  # {name}\n" for row, name in named)

    parts = [*codec.PARTS, "orphan"]
    blocks = "".join(
        f"    (  # {name}\n{rows(block, parts, 8)}    ),\n"
        for block, name in zip(models, BLOCKS, strict=True)
    )
    return (
        '"""The IMU codec\'s fitted tables, written by xrpose_train.codec_tables."""\n'
        f"\n# x, y, z\nMEANS = (\n{rows(means, list(codec.PARTS), 4)})\n"
        f"# weight, gains of x, y, z\nMODELS = (\n{blocks})\n"
        "# constant, own, parent, neighbour, earlier, rotation, start\n"
        f"CONTEXTS = (\n{rows(contexts, BLOCKS, 4)})\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Fit the IMU codec's tables.")
    parser.add_argument("clips", type=Path, help="a folder of BVH files")
    files = sorted(parser.parse_args().clips.glob("*.bvh"))
    if not files:
        parser.error("the folder holds no BVH file")
    rng = np.random.default_rng(0)
    frames, earlier = as_worn(sample_pairs([read_motion(file).imus() for file in files], rng), rng)
    print(source_of(*fit(frames, earlier)), end="")


if __name__ == "__main__":
    main()
