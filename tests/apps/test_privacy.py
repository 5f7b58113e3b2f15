"""Nothing calls home, and the live page is for its own user. No test here can reach the network."""

import http.client
import os
import pickle
import socket
import subprocess
import sys
import threading
from pathlib import Path
from unittest import mock

import msgspec
import numpy as np
import pytest
import viser
import websockets.asyncio.server
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from xrpose import InputError
from xrpose.body.skin import mannequin_skin
from xrpose.models import SHIPPED, Model
from xrpose.outputs.live_page.server import start_server, stop_server
from xrpose.outputs.live_page.viewer import Viewer
from xrpose.senders import Sender


@pytest.fixture(autouse=True)
def tunnel():
    with mock.patch("viser._viser.ViserTunnel") as tunnel:
        tunnel.return_value.get_status.return_value = "failed"
        yield tunnel


@pytest.fixture
def isolated(tmp_path):
    """Runs a command with no network, and returns the files that it left in a new home folder."""
    script = 'ip link set lo up && ip address add 192.0.2.7/32 dev lo && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh"]
    if subprocess.run(["env", *prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs unshare, ip and the right to make a network namespace")
    (home := tmp_path / "home").mkdir()
    variables = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    variables |= {"HOME": home, "TMPDIR": home}

    def run(*line):
        subprocess.run([*prefix, *line], cwd=tmp_path, env=variables, check=True, timeout=600)
        files = (path.relative_to(home) for path in home.rglob("*") if path.is_file())
        # GNU Radio notes how it makes buffers, and Matplotlib which fonts there are.
        return [path for path in files if not any(x in str(path) for x in ("gnuradio", "font"))]

    return run


def test_a_run_leaves_no_identifier(isolated):
    command = Path(sys.executable).with_name("xrpose")
    assert isolated(command, "run", "--duration", "0.2", "--antennas", "2") == []


def test_a_worker_that_unpickles_a_model_leaves_no_identifier(isolated, tmp_path):
    (tmp_path / "job").write_bytes(pickle.dumps(Model(SHIPPED / "pose-mlp.onnx")))
    assert isolated(sys.executable, "-c", "import pickle; pickle.load(open('job', 'rb'))") == []


def test_a_runtime_that_was_imported_earlier_is_told_to_stop(isolated):
    script = """
import onnxruntime, os
from unittest import mock
from xrpose.models import SHIPPED, Model
assert "ORT_DISABLE_TELEMETRY" not in os.environ, "importing xrpose changed the process"
with mock.patch.object(onnxruntime, "disable_telemetry_events") as disable:
    Model(SHIPPED / "pose-mlp.onnx")
disable.assert_called()
"""
    isolated(sys.executable, "-c", script)


@pytest.fixture
def server():
    server, _ = start_server(":0")
    yield server
    stop_server(server)


def status(server, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.get_port())
    connection.request("GET", "/", headers=headers)
    return connection.getresponse().status


def websocket(server, host, origin):
    """Always to `server`, whatever `host` says."""
    wire = socket.create_connection(("127.0.0.1", server.get_port()))
    protocols = [f"viser-v{viser.__version__}"]
    return connect(f"ws://{host}", sock=wire, origin=origin, subprotocols=protocols)


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost:9000", "[::1]:9000", "localhost"])
def test_its_own_page_is_served_on_any_forwarded_port(server, host):
    assert status(server, Host=host) == 200
    with websocket(server, host, f"http://{host}") as connection:
        assert connection.recv(60)


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        ("127.0.0.1:8080", "https://site.invalid"),
        ("127.0.0.1:8080", "http://127.0.0.1:8081"),
        ("127.0.0.1:8080", "null"),
        ("site.invalid:8080", "http://site.invalid:8080"),  # DNS rebinding.
        ("localhost.site.invalid", "http://localhost.site.invalid"),
        ("192.0.2.7", "http://192.0.2.7"),
    ],
)
def test_other_sites_are_refused(server, host, origin):
    assert status(server, Host=host, Origin=origin) == 403
    with pytest.raises(InvalidStatus, match="403"):
        websocket(server, host, origin)


def test_a_lan_address_works_when_asked_for(isolated):
    script = """
import http.client
from xrpose.outputs.live_page.server import start_server
for address in "192.0.2.7:0", "0.0.0.0:0":
    server, _ = start_server(address)
    own = f"192.0.2.7:{server.get_port()}"
    for host, expected in (own, 200), ("site.invalid", 403):
        connection = http.client.HTTPConnection(own)
        connection.request("GET", "/", headers={"Host": host, "Origin": f"http://{host}"})
        assert connection.getresponse().status == expected
try:
    start_server("192.0.2.8:8080")
except ValueError as error:
    assert "cannot serve the viewer at 192.0.2.8:8080" in str(error)
else:
    raise AssertionError("served at another machine's address")
"""
    isolated(sys.executable, "-c", script)


def test_a_taken_port_gives_the_next(server):
    second, url = start_server(f":{server.get_port()}")
    assert second.get_port() > server.get_port() and url.endswith(f":{second.get_port()}")
    stop_server(second)


@pytest.mark.parametrize("guarded", [False, True])
def test_a_request_for_a_share_link_does_nothing(tunnel, guarded):
    """viser's own server shows that this request would open a tunnel."""
    server = start_server(":0")[0] if guarded else viser.ViserServer("127.0.0.1", 0)
    handled = threading.Event()
    request = viser._messages.ShareUrlRequest
    server._websock_server.register_handler(request, lambda *_: handled.set())
    with websocket(server, "localhost", "http://localhost") as connection:
        connection.send(msgspec.msgpack.encode({"type": request.__name__}))
        assert handled.wait(60)
    server._thread_executor.shutdown()
    stop_server(server)
    assert tunnel.called != guarded


def test_a_viser_that_starts_in_another_way_is_refused(monkeypatch):
    unpatched = mock.Mock(wraps=websockets, exceptions=websockets.exceptions)
    unpatched.asyncio.server.serve = websockets.asyncio.server.serve
    monkeypatch.setattr("viser.infra._infra.websockets", unpatched)
    with pytest.raises(InputError, match="cannot be closed to other web sites"):
        start_server(":0")


def test_the_page_asks_nothing_of_another_host_and_cannot_be_made_to(page, server):
    viewer, asked, complaints = Viewer(mannequin_skin(), ":0"), [], []
    viewer.show(Sender(), "received", np.zeros(75, np.float32))
    viewer.sweeps.extend(np.random.default_rng(0).normal(size=(8, 50, 56)))
    page.context.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    url = viewer.url.replace("127.0.0.1", "localhost")
    try:
        page.goto(url)
        expect(page.get_by_text("Power per beam pair")).to_be_visible(timeout=120_000)
        page.screenshot()
        assert asked and all(x.startswith((url, "data:", "blob:")) for x in asked)
        assert not any("Content Security Policy" in text for text in complaints)
        # A link can name another server for the page, which could then run scripts in it.
        other = f"ws://127.0.0.1:{server.get_port()}"
        with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
            page.evaluate("url => void new WebSocket(url)", other)
    finally:
        viewer.close()
