"""Output folders. Earlier results are kept, and a file that xrpose did not write is never touched.

A hidden ledger in the folder holds the checksum of each result, so a file that someone has put
there, or has edited since, is known not to be xrpose's.
"""

import fcntl
import glob
import hashlib
import itertools
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from xrpose.errors import InputError
from xrpose.formats.files import StrPath, write_text

LEDGER = ".xrpose-results.json"
# Beside the report of a release that kept no ledger.
_UNLISTED_RESULTS = (
    *("poses.npz", "motion.bvh", "motion.gif", "calibration.json", "states.csv"),
    *("report.json", "report.html", "test-pattern.csv", "test-pattern.png"),
    *("user-*/poses.npz", "user-*/motion.bvh"),
)
_WRITING_SECONDS = 600


class ResultFolder:
    """A folder that is made and checked now, not after a long run.

    Args:
        names: the files that the run is going to write.
        earlier: patterns for the other results of an earlier run, which move away with those.
        inputs: what the run reads, which stays where it is.
    """

    def __init__(
        self,
        path: StrPath,
        names: Iterable[str] = (),
        earlier: Sequence[str] = (),
        inputs: Iterable[StrPath | None] = (),
    ) -> None:
        self.path, self._earlier = writable_folder(path), earlier
        self._inputs = [each for each in inputs if each and os.path.exists(each)]
        with locked(self.path):
            self._require_replaceable(names, self._ledger())

    @contextmanager
    def writing(self, scratch: Path | None = None) -> Iterator[Path]:
        """Yield an empty folder. Once all files in it are whole, they take their places here.

        Args:
            scratch: a sub-folder to make it in.
        """
        with tempfile.TemporaryDirectory(prefix=".writing-", dir=scratch or self.path) as name:
            try:
                yield (stage := Path(name))
            except OSError as error:  # It should name the file's place, not the temporary one.
                error.filename = str(error.filename or name).replace(name, str(self.path))
                raise
            fresh = {
                path.relative_to(stage).as_posix(): _checksum(path)
                for path in stage.rglob("*")
                if path.is_file()
            }
            with locked(self.path):
                self._publish(stage, fresh)

    def _publish(self, stage: Path, fresh: dict[str, str]) -> None:
        ledger = self._ledger()
        self._require_replaceable(fresh, ledger)
        candidates = {*fresh, *self._matching(self._earlier)}
        old = [name for name in sorted(candidates) if self._is_replaceable(name, ledger)]
        # With the old checksums too, since a kill may come between any two of these steps.
        ledger |= {name: [checksum, *ledger.get(name, [])[:1]] for name, checksum in fresh.items()}
        write_text(self.path / LEDGER, json.dumps(ledger, indent=1) + "\n")
        keep_earlier(self.path, old)
        for name in fresh:
            _move(stage / name, self.path / name)

    def _require_replaceable(self, names: Iterable[str], ledger: dict[str, list[str]]) -> None:
        for name in names:
            if os.path.lexists(path := self.path / name) and not self._is_replaceable(name, ledger):
                raise in_the_way(path, is_input=self._is_input(path))

    def _is_replaceable(self, name: str, ledger: dict[str, list[str]]) -> bool:
        path = self.path / name
        if name not in ledger or not path.is_file() or path.is_symlink() or self._is_input(path):
            return False
        return _checksum(path) in ledger[name]

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(map(path.samefile, self._inputs))

    def _matching(self, patterns: Iterable[str]) -> list[str]:
        return [name for each in patterns for name in glob.glob(each, root_dir=self.path)]

    def _ledger(self) -> dict[str, list[str]]:
        """Each result's name, and the checksums that xrpose has written under it."""
        listed = {}
        with suppress(OSError, ValueError, AttributeError, TypeError):  # Then none is known.
            entries = json.loads((self.path / LEDGER).read_bytes()).items()
            listed = {name: list(checksums) for name, checksums in entries}
        with suppress(OSError, ValueError, AttributeError):
            report = self.path / "report.json"
            keys, written = json.loads(report.read_bytes()).keys(), report.stat().st_mtime
            if {"frames_lost", "interrupted", "settings"} <= keys and "verdict" not in keys:
                for name in self._matching(_UNLISTED_RESULTS):
                    if abs((self.path / name).stat().st_mtime - written) < _WRITING_SECONDS:
                        listed[name] = [_checksum(self.path / name)]
        return listed


class ResultFile(ResultFolder):
    """One file, under the same rules."""

    def __init__(self, path: StrPath, inputs: Iterable[StrPath | None] = ()) -> None:
        self._name = require_file_name(path).name
        super().__init__(Path(path).parent, [self._name], inputs=inputs)

    @contextmanager
    def writing(self, scratch: Path | None = None) -> Iterator[Path]:
        """Yield a name to write to."""
        with super().writing(scratch) as stage:
            yield stage / self._name


def in_the_way(path: StrPath, is_input: bool = False) -> InputError:
    """The refusal to replace `path`."""
    cause = "is an input too" if is_input else "is in the way, and is not as xrpose wrote it"
    return InputError(f"{path}: {cause}; move it, or choose another place for the output")


def require_file_name(path: StrPath) -> Path:
    if Path(path).name in ("", "..", LEDGER) or os.fspath(path).endswith("/"):
        raise InputError(f"{os.fspath(path)!r} is not the name of a file")
    return Path(path)


def writable_folder(path: StrPath) -> Path:
    """Make the folder and try it now, not after a long run."""
    folder = Path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{folder}: cannot be the output folder ({error.strerror})") from None
    return folder


def keep_earlier(folder: Path, names: Sequence[str]) -> None:
    """Move the files `names` into the next free `earlier-N` sub-folder."""
    places = (folder / f"earlier-{number}" for number in itertools.count(1))
    earlier = next(place for place in places if not os.path.lexists(place))
    for name in names:
        _move(folder / name, earlier / name)
        if (parent := (folder / name).parent) != folder:
            with suppress(OSError):  # It goes only once it is empty.
                parent.rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other runs from changing `folder`'s results meanwhile."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)


def _checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()
