"""`xrpose-train pose`: train a pose decoder."""

import math
from argparse import Namespace

import numpy as np
import torch
from tqdm import tqdm

from xrpose import InputError
from xrpose.formats.rows import aligned
from xrpose.imu.pose_decoder import RECURRENT_OUTPUTS
from xrpose_train.commands.provenance import provenance
from xrpose_train.commands.runs import training_run
from xrpose_train.export import export
from xrpose_train.poses import data, geometric, scores
from xrpose_train.poses.mlp import PAPER_EPOCHS, train_mlp


def main(options: Namespace) -> None:
    files = data.motion_files(options.motion)
    test_files = data.motion_files(options.test) + list(filter(data.is_dip_test, files))
    files = [file for file in files if not any(map(file.samefile, test_files))]
    clips, tests = (
        data.load_clips(tqdm(f, unit="clip", disable=None)) for f in (files, test_files)
    )
    if not clips:
        raise InputError("no clip with true poses is left to train on")
    source = f"{len(clips)} clips, {sum(len(clip.poses) for clip in clips)} frames"
    (_train_mlp if options.network == "mlp" else _train_geometric)(options, clips, source)
    print(f"wrote {options.out}; its output agrees with PyTorch's")
    if tests:
        print(aligned([scores.HEADER, *scores.score(options.out, tests)]))


def _train_mlp(options: Namespace, clips: list[data.Clip], source: str) -> None:
    imu, poses = data.training_pairs(clips, options.seed)
    batch = options.batch or 1024
    steps = options.steps or math.ceil(PAPER_EPOCHS * len(imu) / batch)
    with training_run(options, poses) as run:
        model = train_mlp(imu, poses, steps, batch, run)
    example = {"imu": torch.tensor(imu[np.linspace(0, len(imu) - 1, 16, dtype=int)])}
    export(
        model,
        [example],
        ["pose"],
        options.out,
        {"kind": "pose", **provenance(options, source, steps)},
    )


def _train_geometric(options: Namespace, clips: list[data.Clip], source: str) -> None:
    examples, steps = data.training_windows(clips, options.seed), options.steps or 4000
    with training_run(options, examples.starts) as run:
        model = geometric.train_geometric(examples, steps, options.batch or 32, run)
    imu = torch.tensor(examples.imu[examples.starts[0] :][:20]).reshape(4, 5, -1)
    checks = [{"imu": x, "state": torch.zeros(len(x), geometric.STATE)} for x in (imu, imu[:1, :1])]
    metadata = {"kind": "pose", **provenance(options, source, steps)}
    export(model, checks, RECURRENT_OUTPUTS, options.out, metadata, {"imu": {1: "time"}})
