"""What the command lines share: one line for any fault of the input, and the common options."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from xrpose.errors import InputError

INTERRUPTED = 130


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def execute(parser: Parser, arguments: Sequence[str] | None) -> int:
    """Parse, call the chosen command's `action`, and return the exit status."""
    options = parser.parse_args(arguments)
    logging.basicConfig(format=f"{parser.prog}: %(message)s")
    try:
        return options.action(options) or 0
    except InputError as error:
        cause = str(error)
    except OSError as error:
        cause = ": ".join(filter(None, [str(error.filename or ""), error.strerror])) or str(error)
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted", file=sys.stderr)
        return INTERRUPTED
    print(f"{parser.prog}: {cause}", file=sys.stderr)
    return 1


def whole_number(least: int, most: int) -> Callable[[str], int]:
    """An argument type."""

    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be from {least} to {most:,}, not {text}")
        return int(text)

    return parse


def positive(text: str) -> float:
    """An argument type."""
    if not 0 < float(text) < 1e12:
        raise argparse.ArgumentTypeError(f"must be above 0 and below 1e12, not {text}")
    return float(text)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**32 - 1),
        default=0,
        help="the same seed gives the same numbers (default: 0)",
    )


def add_grid(parser: argparse.ArgumentParser, several: bool = False) -> None:
    parser.add_argument(
        "--pilots",
        type=str.upper,
        choices=("2P", "1P"),
        nargs="+" if several else None,
        default=["2P"] if several else "2P",
        help="pilot symbols in a slot (default: 2P)",
    )
    parser.add_argument(
        "--qam", type=int, choices=(4, 16, 64), default=4, help="constellation size (default: 4)"
    )


def add_cluster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cluster", metavar="ADDRESS", help="a Dask scheduler to run on (default: this machine)"
    )


def add_emg(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rate", type=positive, required=True, metavar="HZ", help="samples a second"
    )
    parser.add_argument(
        "--select", default="", metavar="FIRST-LAST", help="these channels alone, counted from 1"
    )
