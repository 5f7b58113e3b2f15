"""This tree's receiver beside an earlier release's, taking turns on the same inputs.

The first argument is that release's `bin` folder. Further ones choose `crowd`, `one` or `latency`.
The 24 users' recording takes 15 GB of the temporary folder, and as much free memory to cache it.
"""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from timing import XRPOSE, report_of, shared_file, timed
from xrpose import Numerology

SECONDS, ROUNDS = 30, 3
PROGRAMS = {"release": Path(sys.argv[1], "xrpose").absolute(), "this tree": XRPOSE}


def compare_rx(folder: Path, title: str, mode: str) -> None:
    """The median speed of the flowgraph, and of the whole command with its start and its files."""
    programs = PROGRAMS if mode == "convolutional" else {"this tree": XRPOSE}
    reports: dict[str, list[dict]] = {name: [] for name in programs}
    for _ in range(ROUNDS):
        for name, program in programs.items():
            shutil.rmtree(folder / "out", ignore_errors=True)
            reports[name].append(report_of(folder, "rx", "--sigmf", "air", program=program))
    print(f"rx, {title}, {mode}, {SECONDS} s")
    for name, runs in reports.items():
        speed, seconds, megabytes = (
            statistics.median(run[key] for run in runs)
            for key in ("realtime_factor", "seconds", "megabytes")
        )
        lost = f"{runs[0]['frames_lost']} of {runs[0]['frames']} frames lost"
        whole = f"{SECONDS / seconds:.2f} x for the whole command"
        print(f"  {name}: {speed:.2f} x real time, {whole}, {megabytes:.0f} MB, {lost}")


def crowd(folder: Path, mode: str) -> None:
    bank = shared_file("channels/munich-etoile-test.npz")
    options = ["--users", 24, "--duration", SECONDS, "--hold", 1, "--record", "air"]
    timed(folder, "run", "--mode", mode, *options, *(["--channels", bank] if bank else []))
    compare_rx(folder, "24 users on 16 antennas", mode)


def one(folder: Path, mode: str) -> None:
    timed(folder, "tx", "--mode", mode, "--duration", SECONDS, "--sigmf", "air")
    samples, rng = np.memmap(folder / "air.sigmf-data", np.float32, "r+"), np.random.default_rng(0)
    for second in np.split(samples, SECONDS):
        second += 0.03 * rng.standard_normal(len(second), np.float32)
    samples.flush()
    compare_rx(folder, "one user on one antenna, with the silence", mode)


def latency() -> None:
    numerology, script = Numerology(), Path(__file__).with_name("latency.py").resolve()
    airtime = 1e3 * numerology.occupied_length / numerology.sample_rate
    for antennas, title in ((1, "one antenna, no channel"), (16, "16 simulated antennas")):
        delays: dict[str, list[float]] = {name: [] for name in PROGRAMS}
        for _ in range(ROUNDS):
            for name, program in PROGRAMS.items():
                line = [program.with_name("python"), script, str(antennas)]
                delays[name] += json.loads(subprocess.check_output(line).splitlines()[-1])
        print(f"IMU frame to pose, {title}; a radio adds {airtime:.2f} ms of airtime")
        for name, values in delays.items():
            median, worst = np.percentile(values, [50, 99])
            print(f"  {name}: {median:.2f} ms median, {worst:.2f} ms at the 99th percentile")


if __name__ == "__main__":
    chosen = sys.argv[2:] or ["latency", "one", "crowd"]
    if "latency" in chosen:
        latency()
    for part, mode in itertools.product((one, crowd), ("convolutional", "qpsk-14")):
        if part.__name__ in chosen:
            with tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch), mode)
