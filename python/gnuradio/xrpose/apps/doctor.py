"""`xrpose doctor`: checks an install, and suggests a fix for each problem."""

import importlib
import shutil
import subprocess
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gnuradio.xrpose.apps.grc import BLOCKS
from xrpose import Receiver, ResourceGrid
from xrpose.errors import one_line


class Check(NamedTuple):
    """`run` returns what it found, or raises an error. `fix` is then shown to the user."""

    name: str
    run: Callable[[], object]
    fix: str
    needed: bool = True


def _gnu_radio() -> str:
    # In a process of its own, since the wrong NumPy can crash it.
    script = (
        "from gnuradio import blocks, fec, gr; import numpy; "
        "blocks.vector_source_f(numpy.zeros(1)); print(gr.version())"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    if result.returncode or "compiled using NumPy" in result.stderr:
        raise ImportError((result.stderr.splitlines() or ["it crashed"])[-1])
    if not result.stdout.lstrip("v").startswith("3.10"):
        raise ImportError(f"its version is {result.stdout}")
    return f"{result.stdout.strip()} with NumPy {np.__version__}"


def _models() -> str:
    from xrpose.imu.pose_decoder import POSE_MODELS, PoseDecoder
    from xrpose.sensing.beams.classifier import GestureClassifier
    from xrpose.sensing.emg.grasp import GraspReader

    for pilots in ("2P", "1P"):
        Receiver("fast", ResourceGrid(pilots))(np.zeros((1, 1, 14, 128)), 1.0)
    GestureClassifier(), GraspReader()
    return ", ".join(
        ["fast", *(PoseDecoder(name).name for name in POSE_MODELS), "gesture", "grasp"]
    )


def _blas() -> str:
    from threadpoolctl import threadpool_info

    found = [pool["internal_api"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    if not found:
        raise ImportError("none is optimised, so simulated channels run many times slower")
    return str(found[0])


def _companion() -> str:
    if not (shutil.which("gnuradio-companion") and any(BLOCKS.glob("*.block.yml"))):
        raise FileNotFoundError("gnuradio-companion or the block definitions are missing")
    importlib.import_module("gi").require_version("Gtk", "3.0")
    return f"`xrpose grc` adds {BLOCKS}"


def _viewer() -> str:
    from xrpose.outputs.live_page.server import start_server, stop_server

    stop_server(start_server(":0")[0])
    return "viser, closed to other web sites"


def _imports(*modules: str) -> Callable[[], str]:
    return lambda: ", ".join(importlib.import_module(name).__name__ for name in modules)


_REINSTALL = "run `pip install .` in the clone again"
CHECKS = (
    Check(
        "GNU Radio",
        _gnu_radio,
        "use the Python that GNU Radio 3.10 was built for, with the NumPy major version that it "
        'came with (on Debian 12: pip install "numpy<2"); `make setup` does both',
    ),
    Check("kernels", _imports("xrpose._kernels"), _REINSTALL),
    Check(
        "libraries", _imports("scipy.fft", "matplotlib", "sigmf", "pythonosc", "tqdm"), _REINSTALL
    ),
    Check("models", _models, _REINSTALL),
    Check("BLAS", _blas, "install OpenBLAS (Debian: libopenblas0)", needed=False),
    Check("GRC", _companion, "install it and GTK 3 (Debian: gir1.2-gtk-3.0)", needed=False),
    Check("Qt", _imports("PyQt5.QtWidgets"), "install PyQt5 for the Qt examples", needed=False),
    Check("UHD", _imports("gnuradio.uhd"), "install gr-uhd for --usrp", needed=False),
    Check("Soapy", _imports("gnuradio.soapy"), "install gr-soapy for --soapy", needed=False),
    Check("viewer", _viewer, f"for --view, {_REINSTALL}", needed=False),
)


def main(options: Namespace) -> int:
    broken = False
    for check in CHECKS:
        try:
            print(f"ok       {check.name}: {check.run()}")
        except Exception as error:
            broken |= check.needed
            verdict = "BROKEN" if check.needed else "missing"
            print(f"{verdict:<9}{check.name}: {one_line(error)}\n{'':9}Fix: {check.fix}")
    return int(broken)
