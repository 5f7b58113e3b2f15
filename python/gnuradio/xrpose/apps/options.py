"""Options that the link's commands and the sensing commands share."""

import argparse
from pathlib import Path

from xrpose.command import positive


def add_out(parser: argparse.ArgumentParser, contents: str, default: Path | None) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=default,
        metavar="DIR",
        help=f"for {contents}; earlier ones move to DIR/earlier-N (default: {default or 'none'})",
    )


def add_suit(parser: argparse.ArgumentParser, several: bool = False) -> None:
    action, each = (
        ("append", "; once, or once for each input with '' for none") if several else ("store", "")
    )
    parser.add_argument(
        "--calibrate",
        action=action,
        metavar="HOW",
        help=f"raw sensors: tpose or npose[@START:END], or a saved file{each}",
    )
    parser.add_argument(
        "--map", action=action, metavar="JSON", help=f"a BVH's joint map, or a sensor map{each}"
    )
    parser.add_argument(
        "--duration", type=positive, metavar="SECONDS", help="repeat or cut the motion to this"
    )


def add_avatar(parser: argparse.ArgumentParser) -> None:
    add_out(parser, "the poses and the report", Path("out"))
    parser.add_argument(
        "--pose-model", default="geometric", help="geometric (the default), mlp, or an ONNX file"
    )
    parser.add_argument("--view", action="store_true", help="watch in a browser, in real time")
    parser.add_argument(
        "--view-at", default="", metavar="HOST:PORT", help="for --view (default: 127.0.0.1:8080)"
    )
    parser.add_argument("--vmc", metavar="HOST:PORT", help="send to avatar software, in real time")
    parser.add_argument("--smpl", type=Path, metavar="FILE", help="your SMPL model, for its mesh")
    parser.add_argument("--gif", action="store_true", help="also write motion.gif")
