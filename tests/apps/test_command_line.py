import csv
import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from xrpose import MODES
from xrpose.body.generated import generate
from xrpose.body.skeleton import angle_errors
from xrpose.body.track import Track
from xrpose.inputs.motion import load_poses
from xrpose.models import SHIPPED
from xrpose.outputs.bvh import write_bvh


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
    assert (report["frames"], report["frames_lost"]) == (1080, 0)
    assert report["settings"]["mode"] == "qpsk-14" and report["airtime"] == 2666 / 64_000
    assert 300 < report["mean_frame_bits"] < 500 < report["mean_payload_bits"] < 700
    assert report["ber"] < 4e-4 and report["imu_mse"] < 1e-4 and report["angle_error_deg"] < 4
    assert report["settings"]["receiver"] == "fast" and report["realtime_factor"] > 0
    assert np.load(tmp_path / "out" / "poses.npz")["poses"].shape == (1080, 72)
    assert len(load_poses(tmp_path / "out" / "motion.bvh")) == 1080
    assert "http" not in (tmp_path / "out" / "report.html").read_text().split("<script>")[0]


def test_real_jumping_jacks_arrive(command, data, tmp_path):
    command("run", data / "mocap/samples/13_29.bvh", "--profile", "paper", "--ebno", 5)
    report = report_in(tmp_path / "out")
    assert report["frames"] == 2296 and report["ber"] < 1e-4
    assert report["link_angle_error_deg"] < 1 and report["angle_error_deg"] < 12


def test_the_help_names_every_mode(command):
    assert all(name in re.sub(r"-\n *", "-", command("tx", "--help").stdout) for name in MODES)


def test_a_repeated_input_is_named_in_the_report(command, clip, tmp_path):
    command("run", clip, "waving", "--duration", 1.5, "--antennas", 2)
    repeats = [note for note in report_in(tmp_path / "out")["notes"] if "repeated" in note]
    assert repeats == ["clip.bvh lasts 1.0 s, and was repeated from its start."]


def test_a_seed_fixes_the_result_and_earlier_results_survive(command, clip, tmp_path):
    for seed in (1, 2, 1):
        command("run", clip, "--ebno", -8, "--seed", seed)
    folders = [tmp_path / "out" / name for name in ("earlier-1", "earlier-2", ".")]
    first, other, again = (report_in(folder)["ber"] for folder in folders)
    assert first == pytest.approx(again, rel=1e-3) and first != pytest.approx(other, rel=1e-3)
    assert all((folder / "poses.npz").exists() for folder in folders)


def test_users_get_a_folder_each_and_the_gif_moves(command, clip, tmp_path):
    result = command("run", clip, "--users", 3, "--qam", 16, "--antennas", 2, "--gif")
    assert result.stderr == "" and report_in(tmp_path / "out")["settings"]["receiver"] == "fast"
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
        (["run", "--receiver", "resnet", "--qam", 64], "no resnet receiver is shipped"),
        (["run", "--channels", "nan.npz"], "nan.npz: gain holds NaN"),
        (["run", "--ebno", "nan"], "Eb/N0"),
        (["run", "--bits", 3], "--bits: must be from 4 to 10"),
        (["run", "--bits", 6], "--bits has no meaning with --profile robust"),
        (["run", "--receiver", "perfect"], "needs the paper profile"),
        (["run", "--smpl", "cut.bvh"], "not a pickle of arrays"),
        (["run", "--vmc", "127.0.0.1:port"], "must be HOST:PORT"),
        (["rx", "--sigmf", "missing"], "missing.sigmf-meta: No such file"),
        (["rx", "--sigmf", ""], "'' is not the name of a file"),
        (["tx", "--sigmf", "."], "'.' is not the name of a file"),
        (["tx", "--sigmf", "air", "--user", 256], "--user: must be from 0 to 255"),
        (["tx", "--sigmf", "air", "--user", 254, "--users", 3], "must be from 0 to 253, not 254"),
        (["tx", "--usrp", "", "--no-silence"], "--no-silence is for recordings"),
        (["run", "--user", 2], "unrecognized arguments: --user"),
        (["run", "demo", "demo", "demo", "--users", 2], "3 inputs need 3 users"),
        (["recover", "."], "holds no unfinished run"),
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


def test_a_name_that_is_not_utf_8_is_read_and_shown(command, clip, tmp_path):
    name = os.fsdecode(b"sch\xf6n")
    shutil.copy(tmp_path / clip, tmp_path / f"{name}.bvh")
    (tmp_path / name).mkdir()
    model = shutil.copy(SHIPPED / "fast-2p-4qam.onnx", tmp_path / name / f"{name}.onnx")
    for arguments in (
        ["run", f"{name}.bvh", "--out", name, "--record", name, "--antennas", 1],
        ["rx", "--sigmf", name],
        ["ber", "--receiver", model, "--count", 2, "--ebno", 0, "--out", name],
    ):
        result = command(*arguments)
        assert (result.returncode, result.stderr) == (0, "")
    assert "n.bvh over the link" in (tmp_path / name / "report.html").read_text()


@pytest.mark.parametrize("loading", ["numpy", "pmt", "scipy", "onnxruntime"])
def test_ctrl_c_during_start_up_gives_one_line(tmp_path, loading):
    script = (
        "import signal, sys\n"
        "def press(event, details):\n"
        "    if event == 'import' and details[0] == sys.argv[1]: signal.raise_signal(2)\n"
        "sys.addaudithook(press)\n"
        "from gnuradio.xrpose.apps.cli import main; sys.exit(main(['run']))"
    )
    line = [sys.executable, "-c", script, loading]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (130, "xrpose: interrupted\n")


def test_several_inputs_are_several_people(command, clip, tmp_path):
    command("run", "waving", clip, "--antennas", 2, "--ebno", 20)
    people = report_in(tmp_path / "out")["people"]
    assert [(person["name"], person["frames"]) for person in people] == [
        ("user 0", 600),
        ("user 1", 600),
    ]
    for user, sent in enumerate([load_poses("waving"), load_poses(tmp_path / clip)]):
        received = load_poses(tmp_path / "out" / f"user-{user}" / "poses.npz")
        assert angle_errors(received[: len(sent)], sent[:]).mean() < 4


@pytest.mark.parametrize("ebno", [-3.6, -1, -40])
def test_every_frame_that_is_written_is_scored(command, tmp_path, ebno):
    result = command("run", "--antennas", 1, "--ebno", ebno)
    report, written = report_in(tmp_path / "out"), load_poses(tmp_path / "out" / "poses.npz")[:]
    error = angle_errors(written, generate()).mean()
    assert report["angle_error_deg"] == pytest.approx(error, rel=1e-3)
    assert (
        report["link_angle_error_deg"] > error - 3
        and report["counts"]["concealed"] == report["frames_lost"] > 0
    )
    assert result.stdout.startswith(report["verdict"]) and " were lost (" in report["verdict"]
