import csv
import json
import re
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

from xrpose.body.generated import generate
from xrpose.body.skin import mannequin_skin
from xrpose.channel.places import Place
from xrpose.mac.members import Person
from xrpose.mac.schedule import Schedule
from xrpose.mac.station import Granted
from xrpose.outputs.live_page.viewer import Viewer
from xrpose.report.cell import cell_report
from xrpose.report.wording import formatted
from xrpose.senders import Sender


def report_of(folder):
    return json.loads((folder / "report.json").read_text(), parse_constant=pytest.fail)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_each_person_gets_their_own_motion_and_figures(command, tmp_path):
    options = "--users 3 --duration 1 --snr 20 --antennas 2 --mode qpsk-8 --gif"
    result = command("cell", "walking", "waving", *options.split())
    assert result.returncode == 0 and "All 3 people joined the simulated cell" in result.stdout
    report = report_of(out := tmp_path / "out")
    assert report["simulated"] and report["station_realtime_factor"] > report["realtime_factor"]
    truths = np.array(
        [generate("walking")[:60], generate("waving")[:60], generate("walking")[750:810]]
    )
    assert len(report["users"]) == 3
    for user in report["users"]:
        first, folder = round(60 * user["joined_s"]), out / f"user-{user['user']}"
        assert (user["frames"], user["frames_lost"]) == (60 - first, 0)
        assert user["modes"]["qpsk-8"] == 1 and user["airtime"] == pytest.approx(1240 / 64_000)
        assert 0 < user["link_angle_error_deg"] < 1
        poses = np.load(folder / "poses.npz")["poses"]
        assert len(poses) == len(rows_of(folder / "link.csv")) == user["frames"]
        distances = abs(poses[:, 3:66] - truths[:, first:, 3:66]).mean(axis=(1, 2))
        assert distances.argmin() == user["user"]
    page = (out / "report.html").read_text()
    assert all(text in page for text in ("user 2", "<polyline", "Mode over time"))
    starts = re.findall(r'"start": ?([\d.]+), ?"colour": ?"#', page)  # Of the plotted errors.
    joined = [user["joined_s"] for user in report["users"]]
    assert list(map(float, starts)) == pytest.approx(joined, abs=1e-3)
    assert (out / "motion.gif").stat().st_size


def test_someone_who_never_joins_has_lost_everything(command, tmp_path):
    result = command("cell", "waving", *["--users", "2", "--duration", "0.5", "--snr", "-40"])
    assert "Nobody joined" in result.stdout and " 0%" not in result.stdout
    for user in report_of(tmp_path / "out")["users"]:
        assert (user["frames"], user["frames_lost"], user["joined_s"]) == (30, 30, None)


def test_a_killed_cell_is_recovered(command, tmp_path):
    line = [Path(sys.executable).with_name("xrpose"), "cell", "waving"]
    line += ["--users", "2", "--duration", "600", "--snr", "20", "--antennas", "1"]
    with subprocess.Popen(line, cwd=tmp_path) as run:
        try:
            deadline, files = time.monotonic() + 120, []
            while len(files) < 2 or "positions" not in (files[0].parent / "run.json").read_text():
                assert time.monotonic() < deadline
                time.sleep(0.1)
                files = [x for x in tmp_path.glob("out/*/*.clean") if x.stat().st_size]
        finally:
            run.kill()
    assert command("recover", "out").returncode == 0
    report = report_of(tmp_path / "out")
    assert report["recovered"] and all(user["joined_s"] for user in report["users"])
    assert rows_of(tmp_path / "out/user-1/link.csv")


def test_late_joiners_are_named_and_the_absent_lose_all_that_was_recovered():
    row = {"name": "user 0", "user": 0, "frames": 30, "frames_lost": 0, "start_s": 2.5, "end_s": 3}
    cell = {"frames": 160, "positions": [(0, 0, 0)] * 2, "events": []}  # As last described.
    links = {Sender(): SimpleNamespace(figures=dict)}
    report = cell_report({"people": [row], "full_share": 0}, cell, links)
    assert report["users"][1]["frames_lost"] == 180 and report["joined_late"] == [0]
    assert re.search("Took over 2 s to join.*: user 0[.]", report["verdict"])


def test_zero_has_no_sign():
    shown = [formatted("{:.1f} dB", value) for value in (-0.04, -0.5, -10.0)]
    assert shown == ["0.0 dB", "-0.5 dB", "-10.0 dB"]


def test_a_sweep_gives_a_table_and_the_capacity(command, tmp_path):
    options = "--users 1 2 --antennas 1 2 --duration 0.6 --snr 20 --mode qpsk-14"
    assert command("cell", "waving", *options.split()).returncode == 0
    rows = rows_of(tmp_path / "out/capacity.csv")
    assert [row["antennas"] + row["users"] for row in rows] == ["11", "12", "21", "22"]
    capacity = json.loads((tmp_path / "out/capacity.json").read_text())["capacity"]
    assert [(each["users"], each["too_many"]) for each in capacity] == [(2, None)] * 2


@pytest.mark.parametrize(
    "arguments",
    ["--mode convolutional", "--place nowhere", "--seeds 2 --view", "--playout 17", "mvn://:9763"],
)
def test_bad_settings_are_refused_in_a_line(command, tmp_path, arguments):
    result = command("cell", *arguments.split())
    assert result.returncode == 1 and result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_the_page_shows_the_schedule_and_each_mode(page):
    people = [Person(user, Sender(user), 0) for user in range(2)]
    granted = Granted(9, Schedule(np.array([0, 4]), np.array([0, 1])), people, np.zeros(2))
    granted.sinr_db[:] = 5, 30  # Of ten antennas together, and at full power.
    viewer = Viewer(mannequin_skin(), ":0")
    try:
        viewer.watch_station(SimpleNamespace(latest=granted, antennas=10, events=["It is <full>."]))
        viewer.show_place(Place.load(), 3, lambda user: (10 + 20 * user, 20, 0))
        for user in range(2):
            viewer.show(Sender(user), "received", generate("waving")[0])
        viewer.stays_open = True
        viewer.end_stream()  # The clock stops, so that nobody counts as silent.
        page.goto(viewer.url)
        for text in (
            "qpsk-14, -5 dB",
            "qam64-3, 13 dB",
            "It is <full>.",
            "times life size",
            "user 2: not joined",
        ):
            expect(page.get_by_text(text)).to_be_visible(timeout=120_000)
        assert page.locator(".xr-schedule rect").count() == 1 + 2 + 8
    finally:
        viewer.close()
