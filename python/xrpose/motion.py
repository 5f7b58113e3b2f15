"""Opens motion to send: a file, or one of the generated routines."""

import os

from xrpose.body.generated import ROUTINES, generate
from xrpose.body.resample import resample
from xrpose.body.retarget import retarget
from xrpose.body.track import Track
from xrpose.formats.bvh import BvhReader
from xrpose.formats.files import StrPath


def load_motion(source: StrPath | None = None) -> Track:
    """The poses of a BVH file, or of a routine by name ("demo" by default), at 60 Hz.

    The whole file is checked here, so a fault near its end shows before anything is sent.
    """
    source = os.fspath(source or "demo")
    if source in ROUTINES:
        return Track([generate(source)])
    with open(source, encoding="utf-8-sig", errors="replace") as file:
        reader = BvhReader(file, source)
        return Track(resample(retarget(reader, source), reader.rate))
