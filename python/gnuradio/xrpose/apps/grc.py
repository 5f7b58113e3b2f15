"""`xrpose grc`: GNU Radio Companion, told where the blocks are."""

import os
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from xrpose import InputError

BLOCKS = Path(__file__).parents[1] / "grc"


def main(options: Namespace) -> None:
    companion = shutil.which("gnuradio-companion")
    if not companion:
        raise InputError("gnuradio-companion is not on the PATH")
    paths = filter(None, [str(BLOCKS), os.environ.get("GRC_BLOCKS_PATH")])
    os.environ["GRC_BLOCKS_PATH"] = os.pathsep.join(paths)
    # Under this interpreter, so that GRC and the flowgraphs that it starts can import the module.
    os.execv(sys.executable, [sys.executable, companion, *options.flowgraphs])
