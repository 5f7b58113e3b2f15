import csv
import json
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from xrpose.body.generated import generate
from xrpose.body.track import Track
from xrpose.formats.pose_files import write_bvh
from xrpose.inputs.motion import load_poses
from xrpose.models import SHIPPED

XRPOSE = Path(sys.executable).with_name("xrpose")


@pytest.fixture
def clip(tmp_path):
    write_bvh(Track([generate()[60:120]]), tmp_path / "clip.bvh")
    return "clip.bvh"


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def test_the_demo_writes_every_output(command, tmp_path):
    result = command("run")
    assert (result.returncode, result.stderr) == (0, "")
    assert "bit error rate" in result.stdout
    report = report_in(tmp_path / "out")
    assert (report["frames"], report["frames_lost"], report["mean_payload_bits"]) == (1080, 0, 816)
    assert report["ber"] < 1e-4 and report["imu_mse"] < 1e-4 and report["angle_error_deg"] < 4
    assert report["settings"]["receiver"] == "fast" and report["realtime_factor"] > 0
    assert np.load(tmp_path / "out" / "poses.npz")["poses"].shape == (1080, 72)
    assert len(load_poses(tmp_path / "out" / "motion.bvh")) == 1080
    assert "http" not in (tmp_path / "out" / "report.html").read_text().split("<script>")[0]


def test_real_jumping_jacks_arrive(command, data, tmp_path):
    command("run", data / "mocap/samples/13_29.bvh", "--profile", "paper", "--ebno", 5)
    report = report_in(tmp_path / "out")
    assert report["frames"] == 2296 and report["ber"] < 1e-4
    assert report["link_angle_error_deg"] < 1 and report["angle_error_deg"] < 12


def test_a_seed_fixes_the_result_and_earlier_results_survive(command, clip, tmp_path):
    for seed in (1, 2, 1):
        command("run", clip, "--ebno", -8, "--seed", seed)
    folders = [tmp_path / "out" / name for name in ("earlier-1", "earlier-2", ".")]
    first, other, again = (report_in(folder)["ber"] for folder in folders)
    assert first == pytest.approx(again, rel=1e-3) and first != pytest.approx(other, rel=1e-3)
    assert all((folder / "poses.npz").exists() for folder in folders)


def test_users_get_a_folder_each_and_the_gif_moves(command, clip, tmp_path):
    result = command("run", clip, "--users", 3, "--qam", 16, "--antennas", 2, "--gif")
    assert result.stderr == "xrpose: no network is shipped for 2P 16-QAM; using the ls receiver\n"
    assert report_in(tmp_path / "out")["frames"] == 180
    for user in range(3):
        assert len(np.load(tmp_path / "out" / f"user-{user}" / "poses.npz")["poses"]) == 60
    assert Image.open(tmp_path / "out" / "motion.gif").n_frames == 20


def test_a_files_name_stays_text_in_the_report(command, clip, tmp_path):
    shutil.copy(tmp_path / clip, tmp_path / "<img src=x>.bvh")
    command("run", "<img src=x>.bvh")
    page = (tmp_path / "out" / "report.html").read_text()
    assert "&lt;img src=x&gt;.bvh" in page and "<img" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.bvh"], "missing.bvh: No such file"),
        (["run", "cut.bvh"], "cut.bvh: cut off"),
        (["run", "--receiver", SHIPPED / "pose-mlp.onnx"], "kind is pose"),
        (["run", "--pose-model", SHIPPED / "fast-2p-4qam.onnx"], "kind is receiver"),
        (["run", "--receiver", "fast", "--qam", 64], "no fast receiver is shipped"),
        (["run", "--channels", "nan.npz"], "nan.npz: gain holds NaN"),
        (["run", "--ebno", "nan"], "Eb/N0"),
        (["run", "--bits", 3], "--bits: must be from 4 to 10"),
        (["run", "--bits", 6], "--bits has no meaning with --profile robust"),
        (["run", "--receiver", "perfect"], "needs the paper profile"),
        (["run", "--smpl", "cut.bvh"], "not a pickle of arrays"),
        (["run", "--vmc", "127.0.0.1:port"], "must be HOST:PORT"),
        (["rx", "--sigmf", "missing"], "missing.sigmf-meta: No such file"),
        (["run", "--out", "cut.bvh"], "cannot be the output folder"),
        (["ber", "--receiver", "resnet", "--antennas", 4], "takes 16 antennas"),
    ],
)
def test_bad_input_gives_one_line(command, clip, tmp_path, arguments, message):
    (tmp_path / "cut.bvh").write_bytes((tmp_path / clip).read_bytes()[:9000])
    np.savez(tmp_path / "nan.npz", gain=[[[np.nan]]], delay=[[0.0]], doppler=[[0.0]])
    result = command(*arguments)
    assert result.returncode != 0
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert not list(tmp_path.glob("out/*"))


def wait_for_poses(run, folder, users):
    """The sink opens a nameless file in the output folder with each user's first pose."""
    listing = ["ls", "-l", f"/proc/{run.pid}/fd"]
    while subprocess.run(listing, capture_output=True).stdout.count(bytes(folder)) < users:
        assert run.poll() is None
        time.sleep(0.05)


def test_ctrl_c_keeps_what_was_received(tmp_path):
    line = [XRPOSE, "run", "walking", "--users", "24"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE) as run:
        wait_for_poses(run, tmp_path / "out", users=24)
        run.send_signal(signal.SIGINT)
        assert b"interrupted" in run.communicate(timeout=60)[1] and run.returncode == 130
    report = report_in(tmp_path / "out")
    kept = [len(np.load(path)["poses"]) for path in tmp_path.glob("out/user-*/poses.npz")]
    assert report["interrupted"] and 0 < report["frames"] == sum(kept) < 24 * 1500


def test_ber_prints_a_table_and_writes_its_curves(command, tmp_path):
    result = command("ber", "--count", 16, "--ebno", -3, -6, "--pilots", "1p", "2p", "--out", "o")
    assert "perfect, 1P" in result.stdout
    with (tmp_path / "o" / "ber.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 3 * 2 * 2
    assert all(float(row["low"]) <= float(row["ber"]) <= float(row["high"]) for row in rows)
    assert Image.open(tmp_path / "o" / "ber.png").width > 600


def test_the_doctor_passes_this_install_and_names_a_broken_one(command, tmp_path, monkeypatch):
    assert command("doctor").returncode == 0
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('a broken wheel')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = command("doctor")
    assert result.returncode == 1 and "BROKEN   models: a broken wheel" in result.stdout


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_killed_run_leaves_the_earlier_results_in_place(command, clip, tmp_path):
    command("run", clip)
    earlier = files_in(tmp_path / "out")
    with subprocess.Popen([XRPOSE, "run", "--duration", "600"], cwd=tmp_path) as run:
        wait_for_poses(run, tmp_path / "out", users=1)
        run.kill()
    assert files_in(tmp_path / "out") == earlier


@pytest.mark.parametrize("most_bytes", [30_000, 150_000])  # While it runs, and in the report.
def test_a_full_disk_is_named_and_the_earlier_results_survive(command, clip, tmp_path, most_bytes):
    """A limit on a file's size stands in for the disk, and fails the same writes."""
    command("run", clip)
    earlier = files_in(tmp_path / "out")
    script = (
        "import resource, sys; from gnuradio.xrpose.apps import cli, flowgraph as f\n"
        "limit = [int(sys.argv[1])] * 2\n"  # Its buffers are files too.
        "def limited(g): g.start(); resource.setrlimit(resource.RLIMIT_FSIZE, limit); g.wait()\n"
        "f.Flowgraph.run = limited; sys.exit(cli.main(sys.argv[2:]))"
    )
    line = [sys.executable, "-c", script, str(most_bytes), "run", clip, "--duration", "3"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1 and re.fullmatch(
        r"xrpose: out\S*: File too large\n", result.stderr
    )
    assert earlier in map(files_in, [tmp_path / "out", *tmp_path.glob("out/earlier-*")])
    assert not list(tmp_path.glob("out/.*"))
