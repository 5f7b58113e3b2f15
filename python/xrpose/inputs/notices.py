"""What the inputs tell the person at the terminal."""

import sys


def say(text: str) -> None:
    # One write, so that lines from several threads do not mix.
    sys.stderr.write(f"xrpose: {text}\n")
