import io
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from pythonosc.osc_packet import OscPacket
from scipy.spatial.transform import Rotation

from xrpose.body import mannequin
from xrpose.body.generated import generate
from xrpose.body.skeleton import JOINT
from xrpose.body.skin import mannequin_skin
from xrpose.outputs.vmc import VmcSender


def test_vmc_is_in_unitys_left_handed_axes():
    pose = np.zeros(75, np.float32)
    pose[3 * JOINT["left_shoulder"] + 1], pose[72:] = -np.pi / 2, (1, 2, 3)  # The left arm forward.
    with socket.socket(type=socket.SOCK_DGRAM) as avatar:
        avatar.bind(("127.0.0.1", 0))
        avatar.settimeout(10)
        VmcSender(f":{avatar.getsockname()[1]}").send(pose)
        messages = [m.message for _ in range(2) for m in OscPacket(avatar.recv(1500)).messages]
    assert [m.address for m in messages[:3]] == ["/VMC/Ext/OK", "/VMC/Ext/T", "/VMC/Ext/Root/Pos"]
    bones = {m.params[0]: m.params[1:] for m in messages if m.address == "/VMC/Ext/Bone/Pos"}
    assert len(bones) == 22 and bones["Hips"] == [-1, 2, 3, 0, 0, 0, 1]
    # In Unity a humanoid faces +Z, and its left arm lies along -X.
    elbow = bones["LeftLowerArm"][:3]
    np.testing.assert_allclose(elbow, [-0.28, 0, 0], atol=1e-6)
    turned = Rotation.from_quat(bones["LeftUpperArm"][3:]).apply(elbow)
    np.testing.assert_allclose(turned, [0, 0, 0.28], atol=1e-6)


def test_the_mannequins_mesh_is_its_capsules_with_faces_outward():
    pose, skin = generate()[500], mannequin_skin()
    vertices = skin.posed(pose) - pose[72:]
    ends = mannequin.capsule_ends(pose[None])[0]
    reach = np.linalg.norm(vertices.reshape(len(ends), 2, -1, 3) - ends[:, :, None], axis=3)
    assert abs(reach - mannequin.RADII[..., None]).max() < 1e-5
    assert np.linalg.det(vertices[skin.faces]).sum() / 6 > 0.06  # Its volume, m³.


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, errors = browser.new_page(viewport={"width": 900, "height": 560}), []
        page.on("pageerror", errors.append)
        page.set_default_timeout(120_000)
        yield page
        browser.close()
    assert not errors


def orange(page):
    """Which pixels show a received body."""
    red, _, blue = np.array(Image.open(io.BytesIO(page.screenshot())), int).transpose(2, 0, 1)[:3]
    return red - blue > 70


@pytest.mark.parametrize("smpl", [False, True])
def test_the_reports_body_moves(page, command, tmp_path, smpl):
    skin = mannequin_skin()
    regressor = np.linalg.lstsq(skin.vertices.T, skin.joints.T, rcond=None)[0].T
    arrays = {"v_template": skin.vertices, "f": skin.faces, "weights": skin.weights}
    np.savez(
        tmp_path / "m.npz",
        **arrays,
        J_regressor=regressor,
        posedirs=np.zeros((*skin.vertices.shape, 207)),
    )
    command("run", "jumping-jacks", "--duration", 1, *["--smpl", "m.npz"] * smpl)
    page.goto((tmp_path / "out" / "report.html").as_uri())
    page.click("#play")
    widths = []
    for frame in (0, 8):
        page.fill("#seek", str(frame))
        page.evaluate("show(0)")
        widths.append(orange(page.locator("#received")).any(axis=0).sum())
    assert widths[1] > 2 * widths[0] > 100


def test_the_live_page_shows_the_body_and_its_slider_works(page, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    line = [Path(sys.executable).with_name("xrpose"), "run", "--view", "--view-at", port]
    line += ["--duration", "600", "--antennas", "2", "--ebno", "20"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            page.goto(re.search(r"http://127\.0\.0\.1:\d+", run.stderr.readline())[0])
            expect(page.get_by_text("frames lost:")).to_be_visible(timeout=120_000)
            deadline = time.monotonic() + 120
            while orange(page).sum() < 2000:
                assert time.monotonic() < deadline
            page.locator("input[inputmode]").first.fill("-3")
            expect(page.get_by_text(re.compile(r"frames lost: \d\d"))).to_be_visible(
                timeout=120_000
            )
        finally:
            run.send_signal(signal.SIGINT)
        assert run.wait(60) == 130
