"""Grasp classifiers on real sEMG: calibrated on one round or arm posture, tested on another."""

import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import loadmat

from timing import shared_file
from xrpose.formats.rows import aligned
from xrpose.inputs.emg import Recording
from xrpose.sensing.emg.grasp import GraspReader
from xrpose_train.grasp import METHODS, calibrate

# The default method was designed on these people, so the table leaves them out.
DESIGNED_ON = {"Female0", *(f"Male{n}" for n in range(7)), "user_1", "user_2", "user_3"}

Case = tuple[Recording, list[Recording], float]
"""A calibration, its tests, and their rate."""


def recording(samples: np.ndarray, labels: np.ndarray) -> Recording:
    return Recording(samples.astype(float), [], labels.astype(int).astype(str).astype(object))


def myo(folder: Path) -> Iterator[Case]:
    with tarfile.open(folder / "myo" / "evaluation.tar.bz2") as archive:
        files = {
            Path(member.name).parts[-3:]: np.frombuffer(file.read(), "<i2").reshape(-1, 8)
            for member in archive
            if member.name.endswith(".dat") and (file := archive.extractfile(member))
        }

    def one_round(person: str, name: str) -> Recording:
        holds = [files[person, name, f"classe_{hold}.dat"] for hold in range(28)]
        return recording(np.vstack(holds), np.repeat(np.arange(28) % 7, list(map(len, holds))))

    for person in sorted({key[0] for key in files} - DESIGNED_ON):
        first, *later = (one_round(person, name) for name in ("training0", "Test0", "Test1"))
        yield first, later, 200


def unibo(folder: Path, classes: int = 6) -> Iterator[Case]:
    for person in sorted({f"user_{n}" for n in range(1, 8)} - DESIGNED_ON):
        postures = []
        for path in sorted((folder / "unibo").glob(f"{person}_*.mat")):
            kept = (arrays := loadmat(path))["relabel"].ravel() <= classes
            postures.append(recording(arrays["emg"][kept], arrays["relabel"].ravel()[kept]))
        yield postures[0], postures[1:], 500
        yield postures[1], postures[:1], 500


def errors(case: Case, method: str, model: Path) -> np.ndarray:
    """Per cent: in all windows, in those within one hold, with a dead channel, with an offset."""
    calibration, tests, rate = case
    calibrate(calibration, rate, model, method)
    shares = []
    for number, test in enumerate(tests):
        setup, channels = GraspReader(model).setup, test.samples.shape[1]
        spans = sliding_window_view(test.labels.astype(int), setup.length)[:: setup.hop]
        alive = np.arange(channels) != (len(test.samples) + number) % channels
        wrong = []
        for samples in (test.samples, np.where(alive, test.samples, 0), test.samples + 50_000):
            found = (reader := GraspReader(model))(samples)[1].argmax(axis=1)
            wrong.append(np.array(reader.labels, int)[found] != spans[:, setup.length // 2])
        steady = wrong[0][np.ptp(spans, axis=1) == 0]
        shares.append([each.mean() for each in (wrong[0], steady, *wrong[1:])])
    return 100 * np.mean(shares, axis=0)


if __name__ == "__main__":
    if not (folder := shared_file("emg")):
        print("The grasp table needs the public recordings; set XRPOSE_DATA.")
        sys.exit()
    sets = {"Myo, 7": myo(folder), "UniBo, 6": unibo(folder), "UniBo, 3": unibo(folder, 3)}
    rows = [["errors, %", "method", "all", "within a hold", "a dead channel", "offset"]]
    with tempfile.TemporaryDirectory() as scratch:
        for name, cases in ((name, list(cases)) for name, cases in sets.items()):
            for method in METHODS:
                means = np.mean([errors(x, method, Path(scratch, "m.onnx")) for x in cases], axis=0)
                rows.append([f"{name} classes", method, *(f"{mean:.2f}" for mean in means)])
    print(aligned(rows))
