"""Fills a channel bank from one or more sites, in jobs that can run anywhere."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from xrpose.channel.bank import ChannelBank
from xrpose.errors import InputError
from xrpose.experiments.jobs import Arrays, Jobs
from xrpose.formats.files import replacing
from xrpose_train.scene import Scene
from xrpose_train.sites import Site

# Sionna's deterministic solver takes about 200 MB a user at a million rays.
USERS_PER_JOB = 16

_load = functools.lru_cache(maxsize=1)(Scene)
# A scene holds its users, and Dr.Jit takes every core by itself: one job at a time.
_scene_lock = threading.Lock()


def trace_sites(
    sites: Sequence[Site],
    count: int,
    rays: int,
    seed: int,
    jobs: Jobs,
    progress: Callable[[int], object] = lambda channels: None,
) -> ChannelBank:
    """`count` channels, shared equally among `sites` and shuffled."""
    found: list[ChannelBank] = []
    for index, site in enumerate(sites):
        share = len(range(index, count, len(sites)))
        found += _trace_site(site, share, rays, (seed, index), jobs, progress)
    return ChannelBank.join(found)[np.random.default_rng(seed).permutation(count)]


def render_site(site: Site, rays: int, seed: int, png: Path) -> None:
    """Draw `site` with the paths to its first user."""
    positions = _cover(site, rays, (seed, 0))["positions"]
    with replacing(png) as partial:
        _load(site, rays).render(positions[0], partial)


def _trace_site(
    site: Site,
    count: int,
    rays: int,
    seed: tuple[int, ...],
    jobs: Jobs,
    progress: Callable[[int], object],
) -> list[ChannelBank]:
    [coverage] = jobs.map([functools.partial(_cover, site, rays, seed)])
    positions, used, found = coverage["positions"], 0, []
    while count:  # A few users turn out to have no path, so this can take a second round.
        size = min(count, USERS_PER_JOB)
        starts = range(used, len(positions), size)[: math.ceil(count / size)]
        if not starts:
            raise InputError(f"{site.scene}: its covered area is {count} channels too small")
        used = starts[-1] + size
        batches = (
            functools.partial(_trace, site, rays, positions[at : at + size], (*seed, at))
            for at in starts
        )
        for arrays in jobs.map(batches):
            found.append(ChannelBank(**arrays)[:count])
            count -= len(found[-1])
            progress(len(found[-1]))
    return found


def _cover(site: Site, rays: int, seed: tuple[int, ...]) -> Arrays:
    with _scene_lock:
        return {"positions": _load(site, rays).covered_positions(np.random.default_rng(seed))}


def _trace(site: Site, rays: int, positions: np.ndarray, seed: tuple[int, ...]) -> Arrays:
    with _scene_lock:
        return vars(_load(site, rays).trace(positions, np.random.default_rng(seed)))
