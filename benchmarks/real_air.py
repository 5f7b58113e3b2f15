"""Frames lost on impaired recordings, beside release 0.2.0's, as a Markdown table.

docs/real-air.md gives the method. The temporary folder needs 1.5 GB; TMPDIR=/dev/shm is fastest.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from impairments import RATE
from real_air_scenes import BURST, FRAME, FRAMES, ROWS, Scene
from timing import XRPOSE

MOTIONS = ("jumping-jacks", "walking", "waving", "demo")  # Of users 0 to 3.
WRONG_DEGREES = 5
TIMEOUT_S = 300


class Program(NamedTuple):
    """One version's `xrpose`."""

    path: Path
    released: bool

    def __call__(self, folder: Path, *arguments: object) -> subprocess.CompletedProcess:
        environment = {**os.environ, "ORT_DISABLE_TELEMETRY": "1"}
        if self.released:  # Or it might import this tree.
            environment.pop("PYTHONPATH", None)
        line = [self.path, *map(str, arguments)]
        return subprocess.run(
            line, cwd=folder, env=environment, capture_output=True, text=True, timeout=TIMEOUT_S
        )


class Link(NamedTuple):
    transmitter: Program
    receiver: Program


class Body(NamedTuple):
    """What `rx` wrote for one person. Release 0.2.0 gives no `time`."""

    poses: np.ndarray
    lost: np.ndarray
    time: np.ndarray | None


class Reception(NamedTuple):
    bodies: dict[str, Body]  # By the name of their folder.
    packets: int
    speed: float  # Over real time.


class ReceiverError(Exception):
    """`rx` did not get through the recording. The message is what the table says."""


def write_sigmf(folder: Path, samples: np.ndarray, rate: float) -> None:
    with open(folder / "air.sigmf-data", "wb") as file:
        for start in range(0, samples.shape[1], 4096):
            file.write(samples[:, start : start + 4096].T.tobytes())
    header = {"datatype": "cf32_le", "num_channels": len(samples), "sample_rate": rate}
    meta = {
        "global": {"core:version": "1.2.6", **{f"core:{key}": header[key] for key in header}},
        "captures": [{"core:sample_start": 0}],
        "annotations": [],
    }
    (folder / "air.sigmf-meta").write_text(json.dumps(meta))


def receive(receiver: Program, folder: Path) -> Reception:
    out = folder / "out"
    shutil.rmtree(out, ignore_errors=True)
    try:
        run = receiver(folder, "rx", "--sigmf", "air")
    except subprocess.TimeoutExpired:
        raise ReceiverError("hangs") from None
    if not (out / "report.json").exists():
        print(f"{receiver.path}: {run.stderr.strip()[-300:]}", file=sys.stderr)
        raise ReceiverError(
            "crashes" if run.returncode < 0 or "Traceback" in run.stderr else "refused"
        )
    report, bodies = json.loads((out / "report.json").read_text()), {}
    for path in out.rglob("poses.npz"):
        name = f"user-{report['users'][0]}" if path.parent == out else path.parent.name
        with np.load(path) as arrays:
            bodies[name] = Body(arrays["poses"], arrays["lost"], arrays.get("time"))
    return Reception(bodies, report["counts"]["delivered"], report["realtime_factor"])


@cache
def bursts_of(transmitter: Program, user: int) -> np.ndarray:
    """The bursts [FRAMES, BURST] that `tx` sends for a user, scaled to a mean power of 1."""
    # Release 0.2.0 has no --user, but its last user has the last burst of each frame.
    who = ("--users", user + 1) if transmitter.released else ("--user", user, "--no-hop")
    with tempfile.TemporaryDirectory() as scratch:
        options = (*who, "--duration", FRAMES / 60, "--sigmf", "air")
        transmitter(Path(scratch), "tx", MOTIONS[user], *options).check_returncode()
        frames = np.fromfile(Path(scratch, "air.sigmf-data"), np.complex64).reshape(FRAMES, FRAME)
    ends = [np.flatnonzero(frame)[-1] + 1 for frame in frames]
    bursts = np.stack([frame[end - BURST : end] for frame, end in zip(frames, ends, strict=True)])
    return bursts / np.sqrt(np.mean(abs(bursts) ** 2))


@cache
def true_poses(link: Link, user: int) -> np.ndarray:
    """What the receiver makes of a user's bursts when nothing impairs them."""
    frames = np.pad(0.1 * bursts_of(link.transmitter, user), ((0, 0), (0, FRAME - BURST)))
    with tempfile.TemporaryDirectory() as scratch:
        write_sigmf(Path(scratch), frames.reshape(1, -1), RATE)
        body = receive(link.receiver, Path(scratch)).bodies[f"user-{user}"]
    assert len(body.poses) == FRAMES and not body.lost.any()
    return body.poses


def angle_errors(poses: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The mean over the joints of each frame, in degrees."""
    one, other = (Rotation.from_rotvec(each.reshape(-1, 3)) for each in (poses, truth))
    return np.degrees((one * other.inv()).magnitude()).reshape(len(poses), -1).mean(axis=1)


def count_poses(body: Body, truth: np.ndarray) -> tuple[int, int]:
    """How many of the poses that are not flagged as lost are right, and how many wrong."""
    rows = np.flatnonzero(~body.lost)
    if not len(rows):
        return 0, 0
    if body.time is None:  # It starts at its first good packet, whichever that was.
        placings = [rows + first for first in range(max(len(truth) - rows[-1], 1))]
    else:
        placings = [np.round(60 * body.time[rows]).astype(int)]
    right = 0
    for frames in placings:
        errors = angle_errors(body.poses[rows], truth.take(frames, axis=0, mode="clip"))
        right = max(right, len(set(frames[(errors < WRONG_DEGREES) & (frames < len(truth))])))
    return right, len(rows) - right


def percent(count: int, total: int) -> str:
    return f"{100 * count / total:.1f}%" if 0 < count < total else f"{100 * count // total}%"


def losses(link: Link, scene: Scene, folder: Path) -> tuple[str, str, str]:
    """The cells for frames lost, bursts lost and speed, of the recording in `folder`."""
    try:
        bodies, packets, speed = receive(link.receiver, folder)
    except ReceiverError as error:
        return str(error), str(error), ""
    sent, right, wrong = scene.frames * len(scene.senders), 0, 0
    for user in range(len(scene.senders)):
        if body := bodies.pop(f"user-{user}", None):
            counts = count_poses(body, true_poses(link, user)[: scene.frames])
            right, wrong = right + counts[0], wrong + counts[1]
    faults = {"wrong poses": wrong, "extra bodies": len(bodies)}
    notes = "".join(f", {fault}: {count}" for fault, count in faults.items() if count)
    return percent(sent - right, sent) + notes, percent(sent - packets, sent), f"{speed:.1f}"


@cache
def measure(scene: Scene, links: tuple[Link, ...], seed: int) -> list[tuple[str, str, str]]:
    background, results, recorded = scene.background(seed), [], None
    with tempfile.TemporaryDirectory() as scratch:
        for link in links:
            if link.transmitter != recorded:
                recorded = link.transmitter
                bursts = [bursts_of(recorded, user) for user in range(len(scene.senders))]
                write_sigmf(Path(scratch), scene.recording(bursts, background, seed), scene.rate)
            results.append(losses(link, scene, Path(scratch)))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Rows: {', '.join(ROWS)}.")
    parser.add_argument("rows", nargs="*", help="names, or their beginnings (default: all)")
    parser.add_argument("--release", type=Path, help="0.2.0's bin folder, for its two columns")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chosen = set() if options.rows else set(ROWS)
    for start in options.rows:
        if not (names := [name for name in ROWS if name.startswith(start)]):
            parser.error(f"no row's name begins with {start}")
        chosen.update([start] if start in ROWS else names)

    tree = Program(XRPOSE, released=False)
    columns = {"frames lost": Link(tree, tree)}
    if options.release:
        release = Program((options.release / "xrpose").absolute(), released=True)
        columns = {"0.2.0": Link(release, release), "air format 1": Link(release, tree), **columns}
    print(f"| impairment | antennas | {' | '.join(columns)} | bursts lost | speed |")
    print("|---" * (len(columns) + 4) + "|")
    skipped = []
    for name, (title, scene) in ROWS.items():
        if name not in chosen:
            continue
        if scene.missing_files:
            skipped.append(f"Skipped {name}: XRPOSE_DATA lacks {', '.join(scene.missing_files)}.")
            continue
        cells = measure(scene, tuple(columns.values()), options.seed)
        antennas = scene.antennas + bool(scene.bad_antenna)
        row = title, str(antennas), *(frames for frames, *_ in cells), *cells[-1][1:]
        print(f"| {' | '.join(row)} |", flush=True)
    print("", *skipped, sep="\n")


if __name__ == "__main__":
    main()
