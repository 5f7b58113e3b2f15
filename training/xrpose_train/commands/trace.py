"""`xrpose-train trace`: ray-trace a channel bank."""

import dataclasses
from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from xrpose import InputError
from xrpose.experiments.jobs import Jobs
from xrpose.formats.results import ResultFile
from xrpose_train.sites import SITES, Site
from xrpose_train.trace import render_site, trace_sites


def main(options: Namespace) -> None:
    sites = [_site(name, options) for name in options.scene]
    held_out = options.count // 5 if options.test else 0
    if options.test and not held_out:
        raise InputError("--test needs a --count of 5 or more")
    if options.test and options.test.resolve() == options.out.resolve():
        raise InputError("--test and --out must be two files")
    out, test, render = (x and ResultFile(x) for x in (options.out, options.test, options.render))
    with (
        Jobs(options.cluster, threads=1, resume=Path(f"{options.out}.checkpoint")) as jobs,
        tqdm(total=options.count, unit="channel", disable=None) as bar,
    ):
        bank = trace_sites(sites, options.count, options.rays, options.seed, jobs, bar.update)
        with out.writing() as path:
            bank[: len(bank) - held_out].save(path)
        if held_out:
            with test.writing() as path:
                bank[-held_out:].save(path)
    print(f"{len(bank) - held_out} channels in {options.out}")
    if held_out:
        print(f"{held_out} channels in {options.test}")
    if render:
        with render.writing() as path:
            render_site(sites[0], options.rays, options.seed, path)


def _site(name: str, options: Namespace) -> Site:
    if name not in SITES and not options.station:
        raise InputError(f"{name} is not one of {', '.join(SITES)}, so it needs --station X Y Z")
    scene = str(Path(name).resolve()) if Path(name).suffix else name
    given = {key: tuple(v) for key in ("station", "facing") if (v := getattr(options, key))}
    return dataclasses.replace(SITES.get(name) or Site(scene, (0, 0, 0), (0, 0, 0)), **given)  # type: ignore[arg-type]
