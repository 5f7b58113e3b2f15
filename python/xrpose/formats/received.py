"""The poses that a run receives, and the folder that they end up in."""

from collections.abc import Callable, Sequence

import numpy as np

from xrpose.body.skeleton import POSE_SIZE
from xrpose.body.track import CHUNK_FRAMES, Track
from xrpose.formats.files import StrPath
from xrpose.formats.pose_files import write_amass, write_bvh
from xrpose.formats.results import RUN_RESULTS, keep_earlier, writable_folder


class ReceivedPoses:
    """Each user's poses, and which of them stand in for lost frames.

    A receiver cannot know of frames lost before the first or after the last that it decodes. A
    simulation can, and sets `sent` to a function that gives the number of users and of frames each.
    """

    def __init__(self, folder: StrPath) -> None:
        self.folder = writable_folder(folder)
        self.tracks: dict[int, Track] = {}
        self.lost: dict[int, bytearray] = {}
        self.sent: Callable[[], tuple[int, int]] | None = None
        self._written: int | None = None

    @property
    def frames(self) -> int:
        return sum(map(len, self.tracks.values()))

    @property
    def frames_lost(self) -> int:
        return sum(flags.count(1) for flags in self.lost.values())

    def add(
        self, poses: np.ndarray, users: Sequence[int], frames: Sequence[int], lost: Sequence[bool]
    ) -> None:
        for user in dict.fromkeys(users):
            rows = [row for row, owner in enumerate(users) if owner == user]
            if user not in self.tracks:
                self._hold(user, poses[rows[0]], frames[rows[0]] if self.sent else 0)
            self.tracks[user].append(poses[rows])
            self.lost[user].extend(lost[row] for row in rows)

    def write(self) -> None:
        """Write `poses.npz` and `motion.bvh`, unless they are up to date."""
        users, frames = self.sent() if self.sent else (0, 0)
        for user in range(users):
            track = self.tracks.get(user)
            last = track[-1:][0] if track else np.zeros(POSE_SIZE)
            self._hold(user, last, frames - len(track or ()))
        if self._written is None:  # Otherwise the files are this run's own.
            keep_earlier(self.folder, RUN_RESULTS)
        for user, track in self.tracks.items() if self.frames != self._written else ():
            folder = self.folder / f"user-{user}" if len(self.tracks) > 1 else self.folder
            write_amass(track, folder / "poses.npz", np.frombuffer(bytes(self.lost[user]), bool))
            write_bvh(track, folder / "motion.bvh")
        self._written = self.frames

    def _hold(self, user: int, pose: np.ndarray, count: int) -> None:
        if user not in self.tracks:
            self.tracks[user], self.lost[user] = Track(folder=self.folder), bytearray()
        for done in range(0, count, CHUNK_FRAMES):
            self.tracks[user].append(np.tile(pose, (min(count - done, CHUNK_FRAMES), 1)))
        self.lost[user] += b"\1" * count
