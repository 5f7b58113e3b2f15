"""Generated motion, chosen by name in place of a file."""

from xrpose.body.generated import ROUTINES, generate
from xrpose.body.track import Track
from xrpose.inputs.reader import Motion, Reader, Source


def _read(source: Source) -> Motion:
    return Motion(Track([generate(source.name)]))


READER = Reader(_read, lambda source: source.name in ROUTINES)
