"""`xrpose-train trace`: ray-trace a channel bank, or the routes of a place."""

import dataclasses
from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from xrpose import InputError
from xrpose.experiments.jobs import Jobs
from xrpose.formats.results import ResultFile
from xrpose_train.sites import PAPER_SITES, SITES, Site
from xrpose_train.trace import render_point, render_site, route_points, trace_routes, trace_sites

PAPER_COUNT = 12_000


def main(options: Namespace) -> None:
    (_place if options.route else _bank)(options)


def _place(options: Namespace) -> None:
    if len(options.scene or ()) != 1:
        raise InputError("--route needs one --scene")
    if options.test or options.count:
        raise InputError("--test and --count are for channel banks, and do not go with --route")
    site, routes = _site(options.scene[0], options), [route_points(x) for x in options.route]
    out, render = (x and ResultFile(x) for x in (options.out, options.render))
    with (
        Jobs(options.cluster, threads=1, resume=Path(f"{options.out}.checkpoint")) as jobs,
        tqdm(total=sum(map(len, routes)), unit="point", disable=None) as bar,
    ):
        traced = trace_routes(site, routes, options.rays, options.seed, jobs, bar.update)
        with out.writing() as path:
            traced.save(path)
    print(f"{len(traced.points)} points in {options.out}")
    reached = traced.gain.any(axis=(1, 2))
    if not reached.all():
        x, y, _ = traced.points[reached.argmin()]
        print(f"no path reaches {(~reached).sum()} of them, the first at ({x:.1f}, {y:.1f})")
    if render:
        with render.writing() as path:
            render_point(site, options.rays, traced.points[reached.argmax()], path)


def _bank(options: Namespace) -> None:
    sites = [_site(name, options) for name in options.scene or PAPER_SITES]
    count = options.count or PAPER_COUNT
    held_out = count // 5 if options.test else 0
    if options.test and not held_out:
        raise InputError("--test needs a --count of 5 or more")
    if options.test and options.test.resolve() == options.out.resolve():
        raise InputError("--test and --out must be two files")
    out, test, render = (x and ResultFile(x) for x in (options.out, options.test, options.render))
    with (
        Jobs(options.cluster, threads=1, resume=Path(f"{options.out}.checkpoint")) as jobs,
        tqdm(total=count, unit="channel", disable=None) as bar,
    ):
        bank = trace_sites(sites, count, options.rays, options.seed, jobs, bar.update)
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
