"""Network addresses as users write them."""

import socket

from xrpose.errors import InputError


def parse_address(text: str, default_port: int) -> tuple[str, int]:
    """`HOST:PORT`, `HOST`, `:PORT` or `PORT`. Without a host it is loopback."""
    host, _, port = ("", "", text) if text.isdecimal() else text.partition(":")
    if port and not (port.isdecimal() and int(port) < 1 << 16):
        raise InputError(f"{text}: must be HOST:PORT")
    try:
        return socket.gethostbyname(host or "127.0.0.1"), int(port or default_port)
    except (OSError, UnicodeError):
        raise InputError(f"{text}: there is no host {host}") from None
