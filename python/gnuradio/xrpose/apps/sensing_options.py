"""The options of `xrpose sense` and `xrpose grasp`."""

import argparse
from pathlib import Path

from gnuradio.xrpose.apps.options import add_avatar, add_suit
from xrpose.command import add_emg, add_seed, positive, whole_number


def add_sense(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        nargs="?",
        help="recorded sweeps (.npy, .pth, .f32), or what to simulate sweeps of: gestures (all "
        "eight in turn), one such as arms-up, or motion as for run. The default is gestures, "
        "or no sweeps beside real sEMG or a suit",
    )
    parser.add_argument(
        "--person",
        type=whole_number(0, 2**32 - 1),
        default=0,
        help="which simulated one; the shipped model knows none under 1000 (default: 0)",
    )
    parser.add_argument(
        "--gesture-model", default="compact", help="compact (the default), or an ONNX file"
    )
    for side in ("left", "right"):
        parser.add_argument(
            f"--{side}", metavar="CSV[@FIRST-LAST]", help=f"the {side} arm's sEMG, and its channels"
        )
    parser.add_argument(
        "--grasp-model",
        nargs="+",
        default=[],
        metavar="ONNX",
        help="one, or the left's and right's",
    )
    parser.add_argument("--rate", type=positive, metavar="HZ", help="of the sEMG")
    for grasp in ("pinch", "fist"):
        parser.add_argument(
            f"--{grasp}",
            default=grasp,
            metavar="LABEL",
            help="if the calibration calls it otherwise",
        )
    parser.add_argument(
        "--imu", metavar="INPUT", help="a suit, as for run; it leads while it lasts"
    )
    add_suit(parser)
    add_avatar(parser)
    add_seed(parser)


def add_grasp(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="a CSV file with a column for each channel")
    parser.add_argument("--model", required=True, metavar="ONNX", help="from xrpose-train grasp")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="CSV", help="for the columns time and label"
    )
    add_emg(parser)
