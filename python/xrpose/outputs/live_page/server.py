"""viser's server, closed to other web sites and without its public share link."""

import contextlib
import errno
import io
import ipaddress
import re
import socket
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from unittest import mock

import viser
import websockets.asyncio.server
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from xrpose.errors import InputError
from xrpose.outputs.address import parse_address

PORT = 8080
_PORTS_TRIED = 1000
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:]+)\]|([\w.-]+))(?::\d+)?", re.ASCII)
# The page takes its server from a URL parameter, and runs any script that this server sends.
_POLICY = (
    "default-src 'self' ws://{host} data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'none'"
)


class _Unshared(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a public tunnel for any client that asks, with or without a button."""

    def disconnect_share_url(self) -> None:
        pass


def start_server(address: str) -> tuple[viser.ViserServer, str]:
    """A server at `address`, or at the next free port, and its URL."""
    host, port = parse_address(address, PORT)
    listener = _listen(host, port)
    url = f"http://{host}:{listener.getsockname()[1]}"
    gate = _Gate(listener, address.partition(":")[0])
    # viser has no hook for requests, so its call to websockets is redirected. Only that call gets
    # the real socket: a viser that starts in another way has a spare port on loopback.
    with (
        mock.patch.object(websockets.asyncio.server, "serve", gate.serve),
        contextlib.redirect_stdout(io.StringIO()),  # Its banner.
    ):
        server = _Unshared("127.0.0.1", 0, "gr-xrpose", verbose=False)
    if not (gate.in_use and hasattr(viser.ViserServer, "request_share_url")):
        stop_server(server)
        listener.close()
        raise InputError(
            f"viser {viser.__version__} cannot be closed to other web sites; "
            'pip install "viser>=1.1,<1.2"'
        )
    return server, url


def stop_server(server: viser.ViserServer) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        server.stop()


def _listen(host: str, first_port: int) -> socket.socket:
    for port in range(first_port, min(first_port + _PORTS_TRIED, 1 << 16)):
        try:
            return socket.create_server((host, port))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(f"cannot serve the viewer at {host}:{port} ({error})") from None
    raise InputError(f"cannot serve the viewer at {host}:{first_port} (no port is free)")


class _Gate:
    """Lets a request through only if it names this server and comes from no other site's page."""

    def __init__(self, listener: socket.socket, given_name: str) -> None:
        self.in_use = False
        self._listener, self._plain_serve = listener, websockets.asyncio.server.serve
        self._on_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
        self._names = {"localhost", given_name.lower()}
        if not self._on_loopback:
            machine = socket.gethostname().lower()
            self._names |= {machine, f"{machine.partition('.')[0]}.local"}

    def serve(
        self,
        handler: Any,
        *_address: object,
        process_request: Callable[[ServerConnection, Request], Response | None],
        **options: Any,
    ) -> Any:
        def checked(connection: ServerConnection, request: Request) -> Response | None:
            if not self._admits(request):
                return connection.respond(
                    HTTPStatus.FORBIDDEN,
                    "Open this page directly, by localhost or the address that xrpose printed.\n",
                )
            if response := process_request(connection, request):
                policy = _POLICY.format(host=request.headers["Host"])
                response.headers["Content-Security-Policy"] = policy
            return response

        self.in_use = True
        return self._plain_serve(handler, sock=self._listener, process_request=checked, **options)

    def _admits(self, request: Request) -> bool:
        # Any port will do in Host, since ssh may forward another.
        host = ",".join(request.headers.get_all("Host")).lower()
        if not ((parts := _HOST_HEADER.fullmatch(host)) and self._is_own(parts[1] or parts[2])):
            return False
        own_origins = f"http://{host}", f"https://{host}"
        return all(origin.lower() in own_origins for origin in request.headers.get_all("Origin"))

    def _is_own(self, name: str) -> bool:
        """DNS rebinding needs a name. A number may be any that a router forwards to a LAN port."""
        try:
            return ipaddress.ip_address(name).is_loopback or not self._on_loopback
        except ValueError:
            return name in self._names
