import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from xrpose import ChannelBank

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.register_profile("long", max_examples=2000, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if "XRPOSE_DATA" not in os.environ:
        pytest.skip("needs the public recordings; set XRPOSE_DATA")
    return Path(os.environ["XRPOSE_DATA"])


@pytest.fixture(scope="session")
def bank():
    return ChannelBank.load()


@pytest.fixture
def command(tmp_path):
    """Runs `xrpose` in an empty folder. The time limit turns a hang into a failure."""

    def run(*arguments):
        line = [Path(sys.executable).with_name("xrpose"), *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        flags = ["--enable-unsafe-swiftshader", "--disable-background-networking"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        page, errors = browser.new_page(viewport={"width": 900, "height": 560}), []
        page.on("pageerror", errors.append)
        page.set_default_timeout(120_000)
        yield page
        browser.close()
    assert not errors


@pytest.fixture
def usrp(tmp_path):
    """Runs a command beside UHD's simulated device, in a network namespace of its own.

    The device receives the given samples. Returns the command's result, and what it transmitted.
    """
    if "XRPOSE_USRP_SIM" not in os.environ:
        pytest.skip("needs a launcher for UHD's simulated device; set XRPOSE_USRP_SIM")

    def run(received, *line):
        parts = np.asarray(received, np.complex64).view(np.float32)
        np.rint(parts.clip(-1, 1) * 32767).astype("<i2").tofile(tmp_path / "rx.sc16")
        script = shlex.join(map(str, line)).replace("'$USRP_ARGS'", '"$USRP_ARGS"')
        launcher = Path(os.environ["XRPOSE_USRP_SIM"], "run")
        result = subprocess.run(
            [launcher, tmp_path / "rx.sc16", tmp_path / "tx.sc16", "sh", "-c", script],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
        )
        sent = np.fromfile(path, "<i2") if (path := tmp_path / "tx.sc16").exists() else np.zeros(0)
        return result, (sent / 32767).view(complex)

    return run
