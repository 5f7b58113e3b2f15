import base64
import io

import numpy as np
import pytest
from PIL import Image

from xrpose.body import mannequin
from xrpose.body.generated import generate
from xrpose.body.render import render
from xrpose.body.skin import mannequin_skin
from xrpose.inputs.motion import load_poses
from xrpose.senders import Sender


def test_the_mannequins_mesh_is_its_capsules_with_faces_outward():
    pose, skin = generate()[500], mannequin_skin()
    vertices = skin.posed(pose) - pose[72:]
    ends = mannequin.capsule_ends(pose[None])[0]
    reach = np.linalg.norm(vertices.reshape(len(ends), 2, -1, 3) - ends[:, :, None], axis=3)
    assert abs(reach - mannequin.RADII[..., None]).max() < 1e-5
    assert np.linalg.det(vertices[skin.faces]).sum() / 6 > 0.06  # Its volume, m³.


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
    command("run", "jumping-jacks", "--duration", 1, *(["--smpl", "m.npz"] if smpl else []))
    page.goto((tmp_path / "out" / "report.html").as_uri())
    page.click("#play")
    widths = []
    for frame in (0, 8):
        page.fill("#seek", str(frame))
        page.evaluate("show(0)")
        widths.append(orange(page.locator("#received")).any(axis=0).sum())
    assert widths[1] > 2 * widths[0] > 100


def test_the_report_draws_the_same_picture_as_the_gif_renderer(page, command, tmp_path):
    command("run", "jumping-jacks", "--duration", 1)
    page.goto((tmp_path / "out" / "report.html").as_uri())
    page.click("#play")
    page.fill("#seek", "8")
    url = page.evaluate("show(0), document.getElementById('received').toDataURL()")
    drawn = np.array(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))), int)[..., :3]
    pose = load_poses(tmp_path / "out" / "poses.npz")[16:17][0]
    expected = render(pose, len(drawn), Sender().colour).astype(int)
    in_report, in_gif = (image[..., 0] - image[..., 2] > 30 for image in (drawn, expected))
    assert (in_report & in_gif).sum() > 0.9 * (in_report | in_gif).sum()
    assert np.median(abs(drawn - expected)[in_report & in_gif]) < 5
    assert np.percentile(abs(drawn - expected)[~in_report & ~in_gif], 98) <= 1
