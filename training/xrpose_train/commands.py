"""What each `xrpose-train` command does with its options."""

import dataclasses
import hashlib
import math
import os
import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from xrpose import ChannelBank, InputError, Receiver, ResourceGrid
from xrpose.body.decoder import RECURRENT_OUTPUTS
from xrpose.formats.results import writable_folder
from xrpose.jobs import Jobs
from xrpose.link.ber import measure
from xrpose.report.curves import aligned
from xrpose_train.export import export, export_receiver
from xrpose_train.loop import Run
from xrpose_train.poses import data, geometric, scores
from xrpose_train.poses.mlp import PAPER_EPOCHS, train_mlp
from xrpose_train.receivers import recipes
from xrpose_train.sites import SITES, Site
from xrpose_train.trace import render_site, trace_sites

# The trainer, its steps and its batch.
RECIPES = {
    ("fast", "short"): (recipes.train_fast, 4000, 16),
    ("resnet", "short"): (recipes.train_resnet_short, 16_000, 16),
    ("resnet", "polish"): (recipes.train_resnet_polish, 10_000, 16),
    ("resnet", "paper"): (recipes.train_resnet_paper, 100_000, 100),
}
# Options that may change when a run resumes.
_FREE_OPTIONS = {"action", "arguments", "out", "device", "threads", "test", "channels", "motion"}


def trace(options: Namespace) -> None:
    sites = [_site(name, options) for name in options.scene]
    held_out = options.count // 5 if options.test else 0
    if options.test and not held_out:
        raise InputError("--test needs a --count of 5 or more")
    writable_folder(options.out.parent)
    with (
        Jobs(options.cluster, threads=1, resume=Path(f"{options.out}.checkpoint")) as jobs,
        tqdm(total=options.count, unit="channel", disable=None) as bar,
    ):
        bank = trace_sites(sites, options.count, options.rays, options.seed, jobs, bar.update)
        bank[: len(bank) - held_out].save(options.out)
        if held_out:
            bank[-held_out:].save(options.test)
    print(f"{len(bank) - held_out} channels in {options.out}")
    if held_out:
        print(f"{held_out} channels in {options.test}")
    if options.render:
        render_site(sites[0], options.rays, options.seed, options.render)


def receiver(options: Namespace) -> None:
    if (options.network, options.recipe) not in RECIPES:
        raise InputError(f"the {options.recipe} recipe is for the resnet alone")
    train, steps, batch = RECIPES[options.network, options.recipe]
    grid = ResourceGrid(options.pilots, options.qam)
    bank = ChannelBank.load(options.channels, options.antennas)
    steps, batch = options.steps or steps, options.batch or batch
    source = f"{options.channels.name}, {len(bank)} channels"
    with _run(options, bank.delay) as run:
        model = train(recipes.Task(grid, bank, steps, batch, options.dilation, options.start), run)
    export_receiver(
        model,
        options.out,
        grid,
        antennas=None if options.network == "fast" else bank.antennas,
        half=options.network == "resnet",
        recipe=options.recipe,
        batch=batch,
        **_provenance(options, source, steps),
    )
    print(f"wrote {options.out}; its output agrees with PyTorch's")


def pose(options: Namespace) -> None:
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
    with _run(options, poses) as run:
        model = train_mlp(imu, poses, steps, batch, run)
    example = {"imu": torch.tensor(imu[np.linspace(0, len(imu) - 1, 16, dtype=int)])}
    export(
        model,
        [example],
        ["pose"],
        options.out,
        {"kind": "pose", **_provenance(options, source, steps)},
    )


def _train_geometric(options: Namespace, clips: list[data.Clip], source: str) -> None:
    examples, steps = data.training_windows(clips, options.seed), options.steps or 4000
    with _run(options, examples.starts) as run:
        model = geometric.train_geometric(examples, steps, options.batch or 32, run)
    imu = torch.tensor(examples.imu[examples.starts[0] :][:20]).reshape(4, 5, -1)
    checks = [{"imu": x, "state": torch.zeros(len(x), geometric.STATE)} for x in (imu, imu[:1, :1])]
    metadata = {"kind": "pose", **_provenance(options, source, steps)}
    export(model, checks, RECURRENT_OUTPUTS, options.out, metadata, {"imu": {1: "time"}})


def import_keras(options: Namespace) -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
    if not (find_spec("tensorflow") and find_spec("tf2onnx")):
        raise InputError('this needs TensorFlow: pip install "./training[keras]" in the clone')
    from xrpose_train.keras_import.convert import convert

    grid = ResourceGrid(options.pilots, options.qam)
    metadata = _provenance(options, f"imported from {options.model.name}", "unknown")
    antennas = convert(options.model, grid, options.pilot_values, options.out, metadata)
    print(f"wrote {options.out}; its output agrees with TensorFlow's")
    # Agreement cannot show pilots other than those it trained with, but its error rate does.
    receivers = [Receiver(name, grid) for name in (options.out, "ls")]
    with Jobs() as jobs:
        new, ls = measure(receivers, ChannelBank.load(antennas=antennas)[:16], [5], jobs)
    print(f"BER at 5 dB on 16 shipped channels: {new.ber[0]:.2g} (ls: {ls.ber[0]:.2g})")


def _site(name: str, options: Namespace) -> Site:
    if name not in SITES and not options.station:
        raise InputError(f"{name} is not one of {', '.join(SITES)}, so it needs --station X Y Z")
    scene = str(Path(name).resolve()) if Path(name).suffix else name
    given = {key: tuple(v) for key in ("station", "facing") if (v := getattr(options, key))}
    return dataclasses.replace(SITES.get(name) or Site(scene, (0, 0, 0), (0, 0, 0)), **given)  # type: ignore[arg-type]


@contextmanager
def _run(options: Namespace, inputs: np.ndarray) -> Iterator[Run]:
    """A run with a progress bar, whose checkpoint fits only these options and this data."""
    device = options.device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError):
        raise InputError(f"PyTorch has no device {device} here") from None
    writable_folder(options.out.parent)
    torch.set_num_threads(options.threads or torch.get_num_threads())
    torch.set_flush_denormal(True)
    settings = {key: str(value) for key, value in vars(options).items() if key not in _FREE_OPTIONS}
    settings["data"] = hashlib.sha256(inputs.tobytes()).hexdigest()[:12]
    with tqdm(unit="step", disable=None) as bar:

        def progress(done: int, steps: int, loss: float) -> None:
            if not bar.total:
                bar.total, bar.n, bar.initial = steps, done - 1, done - 1
            bar.set_postfix(loss=loss, refresh=False)
            bar.update()

        yield Run(options.seed, device, Path(f"{options.out}.checkpoint"), settings, progress)


def _provenance(options: Namespace, source: str, steps: object) -> dict[str, object]:
    # Models get passed around, so their labels leave out the author's folders.
    words = [Path(word).name if "/" in word else word for word in options.arguments]
    return {"command": shlex.join(["xrpose-train", *words]), "data": source, "steps": steps}
