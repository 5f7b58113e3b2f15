"""Calibrates a grasp classifier on one labelled sEMG recording, with scikit-learn."""

import dataclasses
import itertools
import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from skl2onnx import to_onnx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from xrpose.body.hands import GRASPS
from xrpose.errors import InputError
from xrpose.formats.files import StrPath
from xrpose.inputs.emg import Recording
from xrpose.sensing.emg.features import WINDOW_SECONDS, Features, Setup, Windows
from xrpose.sensing.emg.filters import is_envelope, require_rate
from xrpose.sensing.emg.grasp import Imputer, chunks
from xrpose.sensing.emg.labels import unified
from xrpose.sensing.emg.simulated import CHANNELS, simulated_arm
from xrpose_train.onnx_file import save_checked

MAX_LABELS = 64
MIN_WINDOWS = 10  # Of each label: half a second.
# Each method's features, and its classifier given whether the signal is an envelope, and a seed.
METHODS: dict[str, tuple[str, Callable[[bool, int], Any]]] = {
    # An envelope's windows are so alike that the automatic shrinkage would trust them too much.
    "covariance": ("covariance", lambda envelope, _: _lda(0.3 if envelope else "auto")),
    "lda": ("classic", lambda *_: _lda(1e-6)),
    "forest": ("classic", lambda _, seed: RandomForestClassifier(100, random_state=seed)),
}
_IMPUTER_RANK = 24
_CALIBRATION_ARM = 1 << 32  # Past every seed that `xrpose sense` takes.


def _lda(shrinkage: float | str) -> LinearDiscriminantAnalysis:
    return LinearDiscriminantAnalysis("lsqr", shrinkage)


def simulated_recording() -> Recording:
    """Three minutes of a simulated arm."""
    holds, grasps = zip(*itertools.islice(simulated_arm(_CALIBRATION_ARM), 80), strict=True)
    labels = np.repeat(np.array(GRASPS, object)[list(grasps)], list(map(len, holds)))
    return Recording(np.vstack(holds), [f"channel{n + 1}" for n in range(CHANNELS)], labels)


def calibrate(
    recording: Recording,
    rate: float,
    path: StrPath,
    method: str = "covariance",
    envelope: bool | None = None,
    seed: int = 0,
    metadata: Mapping[str, object] = {},
) -> tuple[Setup, list[str]]:
    """Write the model to `path`. Returns what it found of the sensors, and the labels.

    Args:
        envelope: whether the sensors give one; by default judged from the signal.
    """
    if recording.labels is None:
        raise InputError("a calibration needs a column named label")
    kind, make = METHODS[method]
    setup = _measure_setup(recording.samples, rate, kind, envelope)
    windows, compute = Windows(setup), Features(setup)
    features = np.vstack([compute(windows(part)[0]) for part in chunks(recording.samples)])
    named = unified(recording.labels[setup.middles][: len(features)])
    features = features[named != ""].astype(np.float32)
    labels, classes, counts = np.unique(named[named != ""], return_inverse=True, return_counts=True)
    if not 2 <= len(labels) <= MAX_LABELS:
        raise InputError(f"a calibration needs 2 to {MAX_LABELS} labels, not {len(labels)}")
    if counts.min() < MIN_WINDOWS:
        raise InputError(f"the label {labels[counts.argmin()][:40]!r} lasts under half a second")
    classifier = make(setup.envelope, seed)
    pipeline = make_pipeline(StandardScaler(), classifier).fit(features, classes)
    proto = to_onnx(
        pipeline, features[:1], options={id(classifier): {"zipmap": False}}, target_opset=18
    )
    proto.graph.input[0].name = proto.graph.node[0].input[0] = "features"
    imputer = vars(_fit_imputer(pipeline[0], features))
    calibration = {
        "labels": labels.tolist(),
        "columns": recording.columns,
        "setup": dataclasses.asdict(setup),
        "filler": {name: np.asarray(value).tolist() for name, value in imputer.items()},
    }
    sample = features[:: max(len(features) // 500, 1)]
    check = {"features": sample}, {"probabilities": pipeline.predict_proba(sample)}
    all_metadata = {
        "kind": "grasp",
        "method": method,
        "calibration": json.dumps(calibration),
        **metadata,
    }
    # A forest's thresholds are rounded to float32, which now and then changes one tree's vote.
    save_checked(proto, [check], path, all_metadata, tolerance=0.02)
    return setup, labels.tolist()


def _measure_setup(samples: np.ndarray, rate: float, features: str, envelope: bool | None) -> Setup:
    require_rate(rate)
    if len(samples) < 6 * WINDOW_SECONDS * rate:
        raise InputError(f"{len(samples) / rate:.2g} s is too short for a calibration")
    if not (alive := np.ptp(samples, axis=0) > 0).any():
        raise InputError("every channel is dead")
    envelope = is_envelope(samples[:, alive], rate) if envelope is None else envelope
    levels = np.quantile(samples, [0.01, 1], axis=0).tolist()
    # An envelope's baseline needs a first estimate of the power, whatever the unit.
    guess = float(np.mean((samples - levels[0])[:, alive] ** 2))
    setup = Setup(rate, features, envelope, guess, (levels[0], levels[1]), [0.0] * len(alive))
    windows = Windows(setup)
    powers = guess * np.vstack([(windows(part)[0] ** 2).mean(axis=2) for part in chunks(samples)])
    # Muscles at rest are not silent, so a raw channel far under its quietest has failed.
    silence = 0.0 if envelope else np.quantile(powers, 0.02, axis=0) / 20
    return dataclasses.replace(
        setup,
        power=float(powers[:, alive].mean()),
        silence=np.where(alive, silence, np.inf).tolist(),
    )


def _fit_imputer(scaler: StandardScaler, features: np.ndarray) -> Imputer:
    variances, axes = np.linalg.eigh(np.cov(scaler.transform(features), rowvar=False))
    variances = np.maximum(variances, 0)
    noise = 0.05 + variances[:-_IMPUTER_RANK].sum() / len(variances)
    components = (axes * variances**0.5)[:, -_IMPUTER_RANK:].round(4)
    return Imputer(scaler.mean_, scaler.scale_, components, noise)
