import csv

import numpy as np
import pytest
import torch

from xrpose.inputs.sweeps import read_sweeps
from xrpose.sensing.beams import room
from xrpose.sensing.beams.classifier import GestureClassifier
from xrpose_train.gestures.data import read_5gmm, simulate
from xrpose_train.gestures.litecnn import LiteCNN
from xrpose_train.gestures.study import Study
from xrpose_train.gestures.trials import Trial
from xrpose_train.loop import Run


def write_users(folder, count=2, each=3):
    """Made-up files in which gesture g lights up transmit beam 6g, in a unit far from dB."""
    torch.manual_seed(0)
    for user in range(1, count + 1):
        labels, sweeps = torch.arange(8).repeat_interleave(each), torch.rand(8 * each, 20, 50, 56)
        sweeps[torch.arange(len(labels)), :, 6 * labels] *= 5
        torch.save(sweeps * 1e-6, folder / f"PPBP_data_user{user}.pth")
        torch.save(labels, folder / f"labels_user{user}.pth")


def test_litecnn_has_the_papers_size():
    assert round(sum(weights.numel() for weights in LiteCNN(20).parameters()) / 1e6, 1) == 5.6


@pytest.mark.parametrize("name", ["plasterboard", "concrete"])
def test_the_walls_are_sionnas_itu_materials(name):
    from sionna.rt.radio_materials.itu import itu_material

    real, conductivity = (np.array(x).item() for x in itu_material(name, 60e9))
    expected = real - 1j * conductivity / (2 * np.pi * 60e9 * 8.854e-12)
    assert getattr(room, name.upper()) == pytest.approx(expected, rel=1e-3)


def test_a_session_is_the_same_whoever_else_is_simulated():
    both, alone = simulate([3, 4], 1, 1), simulate([4], 1, 1)
    assert torch.equal(both.sweeps[both.users == 4], alone.sweeps)


@pytest.mark.parametrize("unseen", [None, 2])
def test_test_windows_never_shape_the_weights(tmp_path, unseen):
    write_users(tmp_path)
    data, trial = read_5gmm(tmp_path, 3, 1), Trial("compact", unseen=unseen, steps=3)
    first = trial.train(data, Run())[0].state_dict()
    data.sweeps[trial.tested(data)] *= 5
    torch.testing.assert_close(trial.train(data, Run())[0].state_dict(), first, rtol=0, atol=0)


def test_the_study_runs_on_the_authors_layout_and_resumes(train, tmp_path):
    write_users(tmp_path)
    line = "gesture . --sessions 3 --steps 20 --out m.onnx --report study"
    assert train(line) == 0
    with open("study/summary.csv") as file:
        raw, difference = (float(row["unseen user"].split()[0]) for row in csv.DictReader(file))
    assert min(raw, difference) > 90
    trials = {path: path.stat().st_mtime_ns for path in (tmp_path / "study/trials").iterdir()}
    assert train(line) == 0 and all(path.stat().st_mtime_ns == at for path, at in trials.items())
    assert (tmp_path / "study/index.html").read_text().count("<img") == 3
    found = GestureClassifier("m.onnx")(np.array(read_sweeps("PPBP_data_user1.pth")))
    assert np.mean(found.argmax(axis=1) == np.arange(24) // 3) > 0.9


def test_a_study_of_both_networks_says_that_only_compact_has_augmentation():
    data = simulate([3], 1, 1)
    [caveat] = Study(data, ["compact", "litecnn"], ["raw"], None).caveats()
    assert "Only compact trains with augmentation" in caveat
    assert not Study(data, ["compact"], ["raw", "difference"], None).caveats()


def test_the_shipped_model_reads_the_studys_people_as_documented():
    data = simulate(range(8), 7, 1)  # A fifth of the documented windows, so within 2.5 points.
    found = GestureClassifier()(data.sweeps.numpy()).argmax(axis=1)
    assert np.mean(found == data.gestures) == pytest.approx(0.963, abs=0.025)


def test_missing_readings_are_filled_in_and_unreadable_windows_left_out(tmp_path):
    write_users(tmp_path, 1)
    sweeps = torch.load(path := tmp_path / "PPBP_data_user1.pth")
    sweeps[0], sweeps[1:, :, 3, 4] = torch.nan, -torch.inf
    torch.save(sweeps, path)
    data = read_5gmm(tmp_path, 3, 1)
    assert len(data.sweeps) == 23 and data.sweeps.isfinite().all()
    assert data.unit == "linear power" and simulate([3], 1, 1).unit == "dB"


def test_litecnn_trains_on_differences_and_exports(train):
    options = "--people 1 --sessions 3 --windows 1 --steps 2 --input difference"
    assert train(f"gesture --network litecnn {options} --out m.onnx") == 0
    assert GestureClassifier("m.onnx").sweeps == 19


@pytest.mark.parametrize("kind", [torch.float16, torch.float32, torch.float64])
def test_a_tensor_replays_without_pytorch(tmp_path, kind):
    tensor = torch.randn(9, 56, 50).to(kind)[2::3].transpose(1, 2)
    torch.save(tensor, tmp_path / "a.pth")
    np.testing.assert_array_equal(read_sweeps(tmp_path / "a.pth")[0], tensor.numpy())


def test_a_file_that_would_run_code_is_refused(train, tmp_path, capsys):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    write_users(tmp_path)
    torch.save(Trap(), "PPBP_data_user2.pth")
    assert train("gesture . --out m.onnx") == 1 and "user2.pth: cut off" in capsys.readouterr().err
    with pytest.raises(ValueError, match="it asks for"):
        read_sweeps("PPBP_data_user2.pth")
    assert not (tmp_path / "ran").exists()
