"""Labelled windows of sweeps: simulated, or the authors' 5GmmGesture files."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from xrpose.errors import InputError
from xrpose.sensing.beams.gestures import GESTURES, perform
from xrpose.sensing.beams.people import Person
from xrpose.sensing.beams.readings import repaired, unit_of
from xrpose.sensing.beams.simulator import Testbed, measured
from xrpose.sensing.beams.sweeps import BEAMS, SWEEP_RATE, WINDOW
from xrpose_train.loop import read_tensors

SESSION_SECONDS = 10
MAX_WINDOWS = 40_000  # 9 GB.
_STREAM = 0x61
_OTHER = {"left": "right", "right": "left"}


@dataclass(frozen=True)
class Windows:
    """`sweeps` [n, 20, 50, 56], and for each its gesture, user and session [n].

    Attributes:
        source: where they come from, in words.
        simulated: if not, nothing is known of the labels' names or of the beams' order.
    """

    sweeps: Tensor
    gestures: np.ndarray
    users: np.ndarray
    sessions: np.ndarray
    source: str
    simulated: bool

    @property
    def names(self) -> list[str]:
        return list(GESTURES.values()) if self.simulated else list(map(str, range(len(GESTURES))))

    @property
    def unit(self) -> str:
        """For the model's file; empty unless a sample of the windows agrees on one."""
        units = {unit_of(x.numpy()) for x in self.sweeps[:: len(self.sweeps) // 64 + 1]}
        return (units.pop() or "") if len(units) == 1 else ""

    @property
    def mirrored(self) -> Tensor | None:
        swapped = (re.sub("left|right", lambda side: _OTHER[side[0]], name) for name in GESTURES)
        return torch.tensor(list(map(list(GESTURES).index, swapped))) if self.simulated else None

    @property
    def last_session(self) -> np.ndarray:
        """The one that the paper holds out, as a mask."""
        return np.asarray(self.sessions == self.sessions.max())


def simulate(people: Sequence[int], sessions: int, count: int) -> Windows:
    """`count` windows, spread over each session of each gesture by each of `people`.

    A session depends on its person, number and gesture alone, and no seed changes it.
    """
    _require_within_limit(len(GESTURES) * len(people) * sessions * count)
    testbed, stride = Testbed(), SESSION_SECONDS / count
    takes = list(itertools.product(range(len(GESTURES)), people, range(sessions)))

    def take(gesture: int, number: int, session: int) -> Iterator[np.ndarray]:
        random = np.random.default_rng([_STREAM, number, session, gesture])
        person = Person.numbered(number).in_another_session(random)
        starts = np.arange(count) * stride + random.random(count) * (stride - WINDOW / SWEEP_RATE)
        time = (starts[:, None] + np.arange(WINDOW) / SWEEP_RATE).ravel()
        poses = perform(list(GESTURES)[gesture], time, person, int(random.integers(1 << 32)))
        for ends in np.split(person.limbs(poses), count):
            yield measured(testbed.power(ends, person.radii), random)

    sweeps = itertools.chain.from_iterable(itertools.starmap(take, takes))
    source = f"simulated people {people[0]} to {people[-1]}"
    return _gather(sweeps, np.repeat(takes, count, axis=0), source, True)


def read_5gmm(folder: Path, sessions: int, count: int) -> Windows:
    """Up to `count` windows from each session of `PPBP_data_userN.pth` and `labels_userN.pth`.

    The files mark no sessions, so each gesture's windows are cut into equal runs in file order.
    Missing readings are filled in, and windows that cannot be read are left out.
    """
    files = {path.name.lower(): path for path in folder.iterdir()}
    found = filter(None, (re.fullmatch(r"ppbp_data_user(\d+)\.pth", name) for name in files))
    users = sorted(int(match[1]) for match in found)
    if not users:
        raise InputError(f"{folder}: has no file named like PPBP_data_user1.pth")
    chosen, rows = [], []
    for user in users:
        names = f"ppbp_data_user{user}.pth", f"labels_user{user}.pth"
        if missing := [name for name in names if name not in files]:
            raise InputError(f"{folder}: has no {missing[0]}")
        sweeps, labels = _read_user(*(files[name] for name in names))
        readable = np.array([repaired(x.float().numpy()) is not None for x in sweeps])
        if not readable.any():
            raise InputError(f"{files[names[0]]}: every window lacks readings or never changes")
        for gesture in np.unique(labels):
            runs = np.array_split(np.flatnonzero((labels == gesture) & readable), sessions)
            for session, run in enumerate(runs):
                for at in run[np.linspace(0, len(run) - 1, min(count, len(run)), dtype=int)]:
                    chosen.append(sweeps[at])
                    rows.append((gesture, user, session))
    windows = _gather(chosen, np.array(rows), f"5GmmGesture, {len(users)} users", False)
    for window in windows.sweeps.numpy():
        window[:] = repaired(window)
    return windows


def _read_user(data: Path, names: Path) -> tuple[Tensor, np.ndarray]:
    sweeps, labels = read_tensors(data), read_tensors(names)
    if not (isinstance(sweeps, Tensor) and sweeps.shape[1:] == (WINDOW, *BEAMS) and len(sweeps)):
        raise InputError(f"{data}: cut off, or not one tensor [n, 20, 50, 56]")
    if not (isinstance(labels, Tensor) and labels.numel() == len(sweeps)):
        raise InputError(f"{names}: cut off, or not a tensor of {len(sweeps)} labels")
    if not set(labels.ravel().tolist()) <= set(range(len(GESTURES))):
        raise InputError(f"{names}: labels must be from 0 to {len(GESTURES) - 1}")
    return sweeps.detach(), labels.ravel().long().numpy()


def _require_within_limit(windows: int) -> None:
    if windows > MAX_WINDOWS:
        raise InputError(f"{windows:,} windows are past the limit of {MAX_WINDOWS:,}")


def _gather(
    sweeps: Iterable[np.ndarray | Tensor], rows: np.ndarray, source: str, simulated: bool
) -> Windows:
    _require_within_limit(len(rows))
    gathered = torch.empty(len(rows), WINDOW, *BEAMS)
    for at, window in enumerate(sweeps):
        gathered[at] = torch.as_tensor(window)
    gestures, users, sessions = rows.T
    return Windows(gathered, gestures, users, sessions, f"{source}, {len(rows)} windows", simulated)
