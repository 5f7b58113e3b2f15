import csv
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from grasps import errors, myo, unibo
from xrpose.inputs.emg import Recording
from xrpose.sensing.emg.grasp import GraspReader
from xrpose_train.grasp import METHODS, calibrate, simulated_recording

XRPOSE = Path(__file__).parents[2] / ".venv" / "bin" / "xrpose"
ARM = simulated_recording()
FIRST, SECOND = (Recording(ARM.samples[x], [], ARM.labels[x]) for x in np.s_[:20_000, -20_000:])


def save(path, recording):
    header = [*(f"emg {n}" for n in range(recording.samples.shape[1])), "label"]
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *np.c_[recording.samples, recording.labels]])


def accuracy(model, samples, labels):
    reader = GraspReader(model)
    found = np.array(reader.labels)[reader(samples)[1].argmax(axis=1)]
    return np.mean(found == labels[reader.setup.middles][: len(found)])


@pytest.mark.parametrize("method", METHODS)
def test_each_method_calibrates_with_a_dead_channel_that_later_wakes(train, method, capsys):
    save("a.csv", Recording(np.where(np.arange(8) == 2, 0, FIRST.samples), [], FIRST.labels))
    assert train(f"grasp a.csv --rate 500 --method {method} --out m.onnx") == 0
    assert "raw sEMG" in (printed := capsys.readouterr().out) and "channel 3" in printed
    assert accuracy("m.onnx", SECOND.samples, SECOND.labels) > 0.88


@pytest.mark.parametrize(("channels", "stride"), [(1, 1), (3, 4), (40, 1)])
def test_any_channel_count_and_rate_calibrates(tmp_path, channels, stride):
    mix = np.random.default_rng(0).random((8, channels)) ** 4
    first, second = ((x.samples @ mix)[::stride] for x in (FIRST, SECOND))
    calibrate(Recording(first, [], FIRST.labels[::stride]), 500 / stride, tmp_path / "m.onnx")
    assert accuracy(tmp_path / "m.onnx", second, SECOND.labels[::stride]) > 0.8


def test_an_envelope_is_recognised_and_read_through_an_offset_or_from_mid_grasp(tmp_path):
    smooth = signal.butter(2, 8, fs=500)
    first, second = (
        signal.lfilter(*smooth, abs(np.diff(x.samples, axis=0)), 0) for x in (FIRST, SECOND)
    )
    model = tmp_path / "m.onnx"
    assert calibrate(Recording(first, [], FIRST.labels[1:]), 500, model)[0].envelope
    assert accuracy(model, second[500:] + 40_000, SECOND.labels[501:]) > 0.8
    start = np.flatnonzero(SECOND.labels[500:] == "fist")[0] + 600
    assert accuracy(model, second[start:][:600], SECOND.labels[start:]) > 0.8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, y: (x, np.full(len(y), "rest")), "2 to 64 labels, not 1"),
        (lambda x, y: (x, np.r_[["odd"] * 200, y[200:]]), "'odd' lasts under half a second"),
        (lambda x, y: (0 * x, y), "every channel is dead"),
        (lambda x, y: (x[:300], y[:300]), "too short"),
    ],
)
def test_an_unusable_calibration_is_refused(train, capsys, change, cause):
    samples, labels = change(FIRST.samples[:4000], FIRST.labels[:4000])
    save("a.csv", Recording(samples, [], labels))
    assert train("grasp a.csv --rate 500 --out m.onnx") == 1 and cause in capsys.readouterr().err


def test_spellings_of_one_label_calibrate_as_one_class(tmp_path):
    labels = FIRST.labels.copy()
    fist = np.flatnonzero(labels == "fist")
    labels[fist[: len(fist) // 2]], labels[fist[len(fist) // 2 :]] = "ferme\u0301", "FERM\u00c9"
    _, found = calibrate(Recording(FIRST.samples, [], labels), 500, tmp_path / "m.onnx")
    assert found == ["ferm\u00e9", "pinch", "rest"]


def test_a_real_envelopes_grip_lasts_for_ten_minutes(data, tmp_path):
    calibration, [test], rate = next(unibo(data / "emg", 3))
    calibrate(calibration, rate, tmp_path / "m.onnx")
    start = np.flatnonzero(test.labels == "2")[0]
    end = start + np.flatnonzero(test.labels[start:] != "2")[0]
    grip = test.samples[start + 300 : end - 300]
    held = np.pad(grip, [(0, 600 * rate), (0, 0)], "reflect")
    samples = np.vstack([test.samples[start - rate : start + 300], held]) + 3000
    assert accuracy(tmp_path / "m.onnx", samples, np.full(len(samples), "2")) > 0.99


def test_on_real_envelopes_the_default_beats_lda(data, tmp_path):
    cases = list(unibo(data / "emg", 3))[::2]
    default, lda = (
        np.mean([errors(case, method, tmp_path / "m.onnx")[0] for case in cases])
        for method in ("covariance", "lda")
    )
    assert default < lda


def test_on_real_raw_semg_the_default_makes_under_half_the_errors_of_lda(data, tmp_path):
    cases = list(myo(data / "emg"))
    default, lda = (
        np.mean([errors(case, method, tmp_path / "m.onnx")[0] for case in cases])
        for method in ("covariance", "lda")
    )
    assert default < 3.2 and default < lda / 2


def test_a_real_recording_closes_the_avatars_hand(data, train):
    first, [second, _], _ = next(myo(data / "emg"))
    (
        save("first.csv", first),
        save("second.csv", Recording(second.samples[:7000], [], second.labels[:7000])),
    )
    assert train("grasp first.csv --rate 200 --out m.onnx") == 0
    options = "--right second.csv --grasp-model m.onnx --rate 200 --fist 5"
    subprocess.run([XRPOSE, "sense", *options.split()], check=True, timeout=600)
    knuckle = np.degrees(np.load("out/poses.npz")["poses"][:, 71])
    fist = second.labels[np.minimum(np.arange(len(knuckle)) * 200 // 60, 6999)] == "5"
    assert np.median(knuckle[fist]) > 75 and np.median(knuckle[~fist]) < 15
