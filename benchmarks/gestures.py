"""The gesture classifiers' and the simulator's speed, and the shipped model on unseen people."""

import functools
import tempfile
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from timing import seconds_each
from xrpose.sensing.beams.classifier import GestureClassifier
from xrpose.sensing.beams.gestures import perform
from xrpose.sensing.beams.simulator import SweepSimulator
from xrpose.sensing.beams.sweeps import WINDOW
from xrpose_train.export import export
from xrpose_train.gestures import data
from xrpose_train.gestures.litecnn import LiteCNN

if __name__ == "__main__":
    second, simulate = perform("arms-open", np.arange(60) / 60), SweepSimulator()
    windows = simulate(second)[: 4 * WINDOW].reshape(4, WINDOW, 50, 56)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        # Its weights make no difference to its time.
        lite = Path(scratch, "litecnn.onnx")
        export(LiteCNN(WINDOW), [{"windows": torch.tensor(windows)}], ["logits"], lite, {})
        models = {"compact": GestureClassifier(), "LiteCNN": GestureClassifier(lite)}
        calls = {name: functools.partial(model, windows[:1]) for name, model in models.items()}
        times = seconds_each({**calls, "simulator": functools.partial(simulate, second)})
    for name in models:
        print(
            f"{name}: {times[name] * 1e3:.2f} ms a window, {times[name] / times['compact']:.1f} x"
        )
    print(f"beam-sweep simulator: {1 / times['simulator']:.1f} x real time on one core")
    study = data.simulate(range(8), sessions=7, count=5)
    found = np.vstack([models["compact"](part.numpy()) for part in study.sweeps.split(32)])
    right = found.argmax(axis=1) == study.gestures
    by_user = (f"{right[study.users == user].mean():.1%}" for user in range(8))
    print(f"the shipped model on {study.source}: {right.mean():.1%}; by user", *by_user)
