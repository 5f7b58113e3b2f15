"""A cell's frame loss against its number of people, and the most people that it carries."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from xrpose.body.skeleton import angle_errors
from xrpose.clock import FRAME_RATE
from xrpose.experiments.cell_run import CellRun, Scenario
from xrpose.experiments.jobs import Arrays, Jobs
from xrpose.mac.schedule import FRAME, JOINING_SECONDS, MOST_MEMBERS, ROOM

MOST_LOSS = 0.01
FIRST_SIZE = 8  # Enough people to estimate from, and cheap.
_TOLERANCE = 0.03
_ESTIMATES = 3  # After so many, the search bisects.


def trial(scenario: Scenario) -> Arrays:
    """One run's figures, as arrays over the people.

    A person's frames count from their joining, or from JOINING_SECONDS if that is earlier. Those
    who never join lose every frame. Only the link's losses count, not a suit's silence.
    """
    run, people = CellRun(scenario), scenario.people
    received, silences, errors, samples, bursts = np.zeros((5, people))
    for frame in range(scenario.frames + 1):
        frames, poses, clean, silent = run.step() if frame < scenario.frames else run.finish()
        if users := [each.sender.user for each in frames]:
            np.add.at(received, users, [not each.lost for each in frames])
            np.add.at(silences, users, silent)
            np.add.at(errors, users, np.where(silent, 0, angle_errors(poses, clean).mean(axis=1)))
        for user, grant in run.grants.items() if frame < scenario.frames else ():
            samples[user] += grant.length
            bursts[user] += grant.length > 0
    joined = np.array([run.joined.get(user, np.nan) for user in range(people)])
    since_joining = scenario.frames - np.nan_to_num(joined)
    due = np.maximum(since_joining, scenario.frames - JOINING_SECONDS * FRAME_RATE)
    compared = np.where(
        np.isnan(joined) | (silences == since_joining), np.nan, since_joining - silences
    )
    return {
        "frames": due,
        "frames_lost": due - received,
        "joined_s": joined / FRAME_RATE,
        "link_angle_error_deg": errors / compared,
        "suit_silent": silences / since_joining,
        "airtime": samples / since_joining / FRAME,
        "granted_samples": samples,
        "bursts": bursts,
        **{name: np.array([value], float) for name, value in run.figures().items()},
    }


@dataclass(frozen=True)
class Point:
    """The `trials` of one size, one for each seed."""

    people: int
    trials: Sequence[Arrays]

    def values(self, name: str) -> np.ndarray:
        """[seeds, people or 1]."""
        return np.array([each[name] for each in self.trials])

    @property
    def losses(self) -> np.ndarray:
        """[seeds, people]."""
        return np.asarray(self.values("frames_lost") / self.values("frames"))

    @property
    def carried(self) -> bool:
        return bool(self.losses.mean() < MOST_LOSS)

    @property
    def room_for(self) -> int:
        """How many people's bursts would fit in a frame, if they were as long as these."""
        samples, bursts = (self.values(name).sum() for name in ("granted_samples", "bursts"))
        return min(int(ROOM * bursts / samples), MOST_MEMBERS) if samples else 0


@dataclass
class Curve:
    """The points of one array and mode, in the order in which they were run."""

    antennas: int
    mode: str
    points: list[Point] = field(default_factory=list)

    @property
    def capacity(self) -> int:
        """The most people that were tried and lost under MOST_LOSS on average."""
        return max((point.people for point in self.points if point.carried), default=0)

    @property
    def too_many(self) -> int | None:
        """The fewest people beyond the capacity that were tried."""
        return min((x.people for x in self.points if x.people > self.capacity), default=None)

    def next_size(self) -> int | None:
        """What the search should try next; None once it knows the capacity within 3%."""
        low, high = self.capacity, self.too_many or MOST_MEMBERS + 1
        estimate = self.points[-1].room_for
        # A few people may lose too much by chance, so what the airtime allows is always tried.
        if len(self.points) == 1 and estimate > self.points[0].people:
            return estimate
        step = math.ceil(_TOLERANCE * low) or 1
        if low >= MOST_MEMBERS or (self.too_many and high - low <= step):
            return None
        # A cell that fails with room to spare lacks reach, of which the airtime tells nothing.
        if len(self.points) <= _ESTIMATES and estimate <= high:
            return min(max(min(estimate, high - step), low + step), MOST_MEMBERS)
        return (low + high + 1) // 2


def sweep(
    scenario: Scenario,
    curves: Sequence[Curve],
    sizes: Sequence[int],
    seeds: int,
    jobs: Jobs,
    search: bool,
) -> Iterator[tuple[Curve, Point]]:
    """Add `sizes` to each of `curves`, and then those that a `search` for its capacity needs.

    Each point is given as it is added. Its seeds count on from the scenario's.
    """
    wanted = list(itertools.product(curves, sizes))
    while wanted:
        scenarios = (
            replace(scenario, antennas=x.antennas, mode=x.mode, people=people, seed=seed)
            for x, people in wanted
            for seed in range(scenario.seed, scenario.seed + seeds)
        )
        results = jobs.map(partial(trial, each) for each in scenarios)
        for curve, people in wanted:
            curve.points.append(Point(people, list(itertools.islice(results, seeds))))
            yield curve, curve.points[-1]
        wanted = [(curve, size) for curve in curves if search and (size := curve.next_size())]
