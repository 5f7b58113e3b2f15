"""A live run under faults, for 30 minutes or as many as the argument says. The radio is simulated.

A made-up MVN suit sends over UDP, across the robust link, into the avatar with gestures and sEMG.
Samples are dropped, the signal fades, sensors fall silent, and a browser comes and goes.
"""

import contextlib
import itertools
import os
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from gnuradio import gr, xrpose

from gnuradio.xrpose.runtime import ports, tags
from gnuradio.xrpose.runtime.base import Block, Converter, Piece
from xrpose.imu.frame import present
from xrpose.phy.numerology import DEFAULT_NUMEROLOGY

# In frames: each fault comes once in a cycle.
CYCLE, FADE, DROP, DROPOUT = 600, range(100, 130), 250, range(400, 460)
VISIT_SECONDS, ABSENCE_SECONDS = 10, 110
VISIT = """
import shutil, sys, time
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
    page = browser.new_page(viewport={"width": 640, "height": 360})
    page.goto(sys.argv[1], timeout=90_000)
    page.get_by_text("Power per beam pair").wait_for(state="attached", timeout=90_000)
    time.sleep(float(sys.argv[2]))
"""


class Suit(threading.Thread):
    """Sends 23 swaying segments. A dropout leaves out some of them, or every other time all."""

    def __init__(self, port: int) -> None:
        super().__init__(daemon=True)
        self._address, self.resumed = ("127.0.0.1", port), []

    def run(self) -> None:
        out, start = socket.socket(type=socket.SOCK_DGRAM), time.monotonic()
        for tick in itertools.count():
            time.sleep(max(start + tick / 60 - time.monotonic(), 0))
            count = tick // CYCLE % 2 * 9 if tick % CYCLE in DROPOUT else 23
            half = 0.2 * np.sin(tick / 30)
            items = (
                struct.pack(">i12x4f", n + 1, np.cos(half), 0, 0, np.sin(half))
                for n in range(count)
            )
            header = struct.pack(">6sIBBIB7x", b"MXTP02", tick, 0, count, 0, 0)
            if tick % CYCLE == DROPOUT.stop:
                self.resumed.append(time.monotonic())
            out.sendto(header + b"".join(items), self._address)


class Faults(Converter):
    """Fades bursts by 50 dB, and cuts out up to four bursts' worth of samples from mid-burst."""

    def __init__(self) -> None:
        super().__init__([ports.SAMPLES], [ports.SAMPLES], most=DEFAULT_NUMEROLOGY.burst_length)
        self._random, self._cut = np.random.default_rng(0), range(0)
        self.harmed: set[int] = set()

    def convert(self, inputs: list[np.ndarray]) -> Iterator[Piece]:
        first = self.nitems_read(0)
        places = first + np.arange(len(inputs[0]))
        frames = places // DEFAULT_NUMEROLOGY.burst_length
        if (
            frames[-1] % CYCLE == DROP
            and self._cut.stop <= first - 5 * DEFAULT_NUMEROLOGY.burst_length
        ):
            start = places[-1] + 1 + int(self._random.integers(DEFAULT_NUMEROLOGY.burst_length))
            self._cut = range(
                start, start + int(self._random.integers(1, 4 * DEFAULT_NUMEROLOGY.burst_length))
            )
        faded = (frames % CYCLE >= FADE.start) & (frames % CYCLE < FADE.stop)
        kept = (places < self._cut.start) | (places >= self._cut.stop)
        self.harmed.update(frames[faded | ~kept].tolist())
        labels = (
            {"user": [0], "frame": [int(frames[0])]}
            if first % DEFAULT_NUMEROLOGY.burst_length == 0
            else {}
        )
        if kept.any():
            yield Piece([(inputs[0] * np.where(faded, 0.003, 1))[kept]], labels)


class Received(Block):
    """Notes the lost frames, and when all sensors came back."""

    def __init__(self) -> None:
        super().__init__([ports.IMU], [])
        self._identity, self._flags = tags.Identity(), tags.Follower("lost", False)
        self.lost: set[int] = set()
        self.restored, self._whole = [], True

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        count = len(inputs[0])
        frames, flags = self._identity.read(self, count)[1], self._flags.read(self, count)
        self.lost.update(itertools.compress(frames, flags))
        for whole in present(inputs[0]).all(axis=1):
            self.restored += [time.monotonic()] * int(whole and not self._whole)
            self._whole = whole


class Shown(Block):
    """Counts the avatar's frames, and notes the longest wait for one."""

    def __init__(self) -> None:
        super().__init__([ports.POSE], [])
        self.frames, self.longest, self._last = 0, 0.0, 0.0

    def process(self, inputs: list[np.ndarray], outputs: list[np.ndarray]) -> None:
        assert np.isfinite(inputs[0]).all()
        now, self.frames = time.monotonic(), self.frames + len(inputs[0])
        self.longest, self._last = max(self.longest, now - (self._last or now)), now


def megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def visit(url: str, visits: list[bool], ended: threading.Event) -> None:
    while not ended.wait(ABSENCE_SECONDS if visits else 5):
        line = ["nice", "-n", "19", sys.executable, "-c", VISIT, url, str(VISIT_SECONDS)]
        visits.append(subprocess.run(line, stderr=subprocess.DEVNULL).returncode == 0)


def soak(minutes: int, folder: str) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        suit = Suit(port := probe.getsockname()[1])
    graph, grid = gr.top_block(), xrpose.ResourceGrid()
    source, faults = xrpose.motion_source(f"mvn://127.0.0.1:{port}"), Faults()
    tx, rx = xrpose.radio_transmitter(grid, silence=False), xrpose.radio_receiver(grid, 2)
    channel = xrpose.multipath_channel(grid, 20, 2, carrier_offset=7e3)
    beams = xrpose.ppbp_source(repeat=True, realtime=True), xrpose.gesture_recognizer()
    arm = xrpose.emg_source(realtime=True), xrpose.grasp_classifier()
    fusion, view, sink = xrpose.avatar_fusion(), xrpose.web_view(":0"), xrpose.pose_sink(folder)
    received, shown = Received(), Shown()
    graph.connect(source, tx, faults, channel, rx, fusion, view)
    for chain in (
        ((channel, 1), (rx, 1), received),
        (*beams, (fusion, 1), (view, 2)),
        (*arm, (fusion, 3)),
        (beams[0], (view, 3)),
        (fusion, sink),
        (fusion, shown),
    ):
        graph.connect(*chain)
    visits, ended, memory = list[bool](), threading.Event(), []
    threading.Thread(target=visit, args=[view.viewer.url, visits, ended], daemon=True).start()
    graph.start()
    suit.start()
    with contextlib.suppress(KeyboardInterrupt):
        for _ in range(minutes):
            time.sleep(60)
            memory.append(round(megabytes()))
    ended.set()
    graph.stop()
    graph.wait()
    ends = [frame for frame in faults.harmed if frame + 1 not in faults.harmed]
    after = [next(n for n in itertools.count() if end + 1 + n not in received.lost) for end in ends]
    back = [min(at for at in [*received.restored, np.inf] if at > t) - t for t in suit.resumed]
    print(f"{shown.frames} frames; the longest wait for one was {shown.longest:.2f} s")
    print(f"MB, each minute: {' '.join(map(str, memory))}")
    print(f"{len(ends)} fades and drops: at most {max(after)} more frames were lost after one")
    print(f"{len(received.lost - faults.harmed)} frames were lost that no fault touched")
    median, worst = 60 * np.percentile(back, [50, 100])
    print(f"{len(back)} dropouts: sensors back in {median:.1f} frames, at worst {worst:.1f}")
    print(f"{sum(60 * delay > 3 for delay in back)} of them took over three frames")
    print(f"the page came up in {sum(visits)} of {len(visits)} visits")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        soak(int(sys.argv[1]) if sys.argv[1:] else 30, scratch)
