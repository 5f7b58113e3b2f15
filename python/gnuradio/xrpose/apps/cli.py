"""The options of `xrpose`. A command's module, and GNU Radio with it, loads once it is chosen."""

import argparse
import importlib
from collections.abc import Sequence
from pathlib import Path

from xrpose import InputError, __version__
from xrpose.command import Parser, add_cluster, add_grid, add_seed, execute, whole_number

RECEIVERS = "fast, resnet, ls, perfect, or an ONNX file"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="xrpose", description="Body motion over an OFDM link, in GNU Radio.")
    parser.add_argument("--version", action="version", version=f"gr-xrpose {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        added.set_defaults(action=lambda options: _start(name, options))
        return added

    _run(command("run", "send motion through the simulated link"))
    _ber(command("ber", "measure bit error rate against Eb/N0"))
    _reproduce(command("reproduce", "make the pose paper's figures, and check its claims"))
    grc = command("grc", "open GNU Radio Companion with these blocks")
    grc.add_argument("flowgraphs", nargs="*", metavar="FLOWGRAPH", help=".grc files to open")
    return execute(parser, arguments)


def _start(name: str, options: argparse.Namespace) -> int | None:
    try:
        module = importlib.import_module(f"gnuradio.xrpose.apps.{name}")
    except ImportError as error:
        if error.name not in ("gnuradio", "pmt"):
            raise
        raise InputError("this Python has no GNU Radio 3.10; `make setup` builds one") from None
    status: int | None = module.main(options)
    return status


def _link(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--channels", type=Path, metavar="FILE", help="a channel bank (default: the shipped one)"
    )
    parser.add_argument(
        "--provider", metavar="NAME", help="of ONNX Runtime, such as CUDA (default: CPU)"
    )
    add_seed(parser)


def _antennas(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--antennas", type=whole_number(1, 16), help="1 to 16 (default: all that the bank has)"
    )


def _out(parser: argparse.ArgumentParser, contents: str, default: Path | None) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=default,
        metavar="DIR",
        help=f"for {contents}; earlier ones move to DIR/earlier-N (default: {default or 'none'})",
    )


def _run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input",
        nargs="?",
        default="demo",
        help="a BVH file, or generated motion: demo (the default), jumping-jacks, walking, waving",
    )
    _out(parser, "the poses and the report", Path("out"))
    parser.add_argument("--profile", choices=("paper",), default="paper", help="the link")
    parser.add_argument("--receiver", help=f"{RECEIVERS} (default: fast; ls above 4-QAM)")
    add_grid(parser)
    parser.add_argument(
        "--bits", type=whole_number(4, 10), default=8, help="for each IMU value (default: 8)"
    )
    parser.add_argument(
        "--ebno", type=float, default=5.0, metavar="DB", help="Eb/N0 per antenna (default: 5)"
    )
    _antennas(parser)
    parser.add_argument("--pose-model", default="mlp", help="mlp (the default) or an ONNX file")
    parser.add_argument(
        "--users", type=whole_number(1, 24), default=1, help="people who take turns (default: 1)"
    )
    parser.add_argument("--gif", action="store_true", help="also write motion.gif")
    _link(parser)


def _ber(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--receiver", nargs="+", help=f"each of {RECEIVERS} (default: fast ls perfect)"
    )
    add_grid(parser, several=True)
    parser.add_argument(
        "--ebno",
        type=float,
        nargs="+",
        default=[-5, -3, -1, 1, 3, 5, 7, 10],
        metavar="DB",
        help="the points (default: -5 -3 -1 1 3 5 7 10)",
    )
    _antennas(parser)
    parser.add_argument(
        "--slots", type=whole_number(1, 10**4), default=1, help="for each channel (default: 1)"
    )
    parser.add_argument(
        "--count", type=whole_number(1, 10**9), help="use only the bank's first so many channels"
    )
    _out(parser, "ber.csv and ber.png", None)
    _link(parser)
    add_cluster(parser)


def _reproduce(parser: argparse.ArgumentParser) -> None:
    _out(parser, "index.html, the PNGs and the CSVs", Path("out/paper"))
    parser.add_argument(
        "--full",
        action="store_true",
        help="every channel and every dB, in about an hour; the same command resumes it",
    )
    parser.add_argument(
        "--receiver", nargs="+", default=[], metavar="ONNX", help="your own, on the same axes"
    )
    parser.add_argument(
        "--motion", default="demo", metavar="INPUT", help="as for run (default: demo)"
    )
    _link(parser)
    add_cluster(parser)
