import csv
import dataclasses

import numpy as np
import pytest

from xrpose import Channel, Receiver, ResourceGrid
from xrpose.body.generated import generate
from xrpose.imu.quantizer import Quantizer
from xrpose.imu.virtual import virtual_imus
from xrpose.inputs.motion import load_poses
from xrpose.jobs import Jobs
from xrpose.link.ber import measure
from xrpose.link.receiver import receivers_for, shipped_network
from xrpose.paper.distortion import damaged
from xrpose.paper.plan import QUICK, stratified
from xrpose.paper.reproduce import Study, reproduce


def test_the_weighted_sample_gives_the_whole_banks_error_rate(bank):
    receivers, (sample, weights) = [Receiver("perfect", ResourceGrid())], stratified(bank, 100, 0)
    with Jobs() as jobs:
        [whole] = measure(receivers, bank, [-4, -1], jobs, slots=2)
        [part] = measure(receivers, sample, [-4, -1], jobs, slots=8, weights=weights)
    assert len(sample) == 100 and weights.sum() == pytest.approx(len(bank), rel=0.03)
    np.testing.assert_allclose(part.ber, whole.ber, rtol=0.12)


def test_an_error_pattern_does_what_the_link_did(bank):
    grid, frames = ResourceGrid(), virtual_imus(generate()[:8])
    quantizer = Quantizer(6, grid.num_bits)
    bits = quantizer.encode(frames)
    llr = Receiver("ls", grid)(Channel(bank)(grid.map(bits), 2.0)[0], 2.0)
    assert ((llr > 0) != bits).any()
    np.testing.assert_array_equal(damaged(frames, (llr > 0) != bits, 6), quantizer.decode(llr))


def test_the_command_writes_every_figure_with_a_users_receiver(command, bank, tmp_path):
    bank[:4].save(tmp_path / "four.npz")
    (tmp_path / "=mine.onnx").write_bytes(shipped_network("fast", ResourceGrid("1P")).read_bytes())
    result = command(
        "reproduce", "--channels", "four.npz", "--receiver", "=mine.onnx", "--out", "o"
    )
    assert (result.returncode, result.stderr) == (0, "")
    page = (tmp_path / "o" / "index.html").read_text()
    assert page.count("data:image/png") == len(list(tmp_path.glob("o/*.png"))) == 7
    with (tmp_path / "o" / "fig07-imu-mse.csv").open() as file:
        mse = {(r["receiver"], r["pilots"], r["bits"]): r["imu_mse"] for r in csv.DictReader(file)}
    assert len(mse) == 9 * 7
    assert mse["'=mine.onnx", "1P", "8.0"] == mse["fast", "1P", "8.0"]
    assert float(mse["perfect", "2P", "6.0"]) == pytest.approx((2 / 63) ** 2 / 12, rel=0.6)


def test_an_interrupted_study_resumes_to_the_same_numbers(bank, tmp_path, monkeypatch):
    plan = dataclasses.replace(QUICK, ebno_db=(-4,), ber_slots=3, pose_slots=1)

    def run(name, progress=lambda slots: None):
        receivers = receivers_for(["perfect", "fast", "resnet", "ls"], ["2P", "1P"], 4, 16)
        study = Study(receivers, bank[:2], load_poses("waving"), "a test", plan, seed=0)
        with Jobs(resume=tmp_path / name / "kept") as jobs:
            reproduce(study, jobs, tmp_path / name, progress)
        return (tmp_path / name / "fig06-ber.csv").read_text()

    def interrupt(slots):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", interrupt)
    assert len(list(tmp_path.glob("broken/kept/*.npz"))) == 1
    assert run("broken") == run("whole")
