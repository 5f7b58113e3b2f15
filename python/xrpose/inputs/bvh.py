"""BVH motion capture, retargeted to SMPL's skeleton."""

from xrpose.body.resample import resample
from xrpose.body.track import Track
from xrpose.inputs.bvh_parser import BvhParser
from xrpose.inputs.reader import Motion, Reader, Source
from xrpose.inputs.retarget import retarget


def _read(source: Source) -> Motion:
    with open(source.name, encoding="utf-8-sig", errors="replace") as file:
        parser = BvhParser(file, source.name)
        return Motion(Track(resample(retarget(parser, source.name, source.mapping), parser.rate)))


READER = Reader(_read, lambda source: b"hierarchy" in source.head.lower(), ".bvh", takes_map=True)
