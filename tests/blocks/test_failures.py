"""A block's error stops its own flowgraph and no other, and is raised there once."""

import gc
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gr

from gnuradio.xrpose.runtime.base import Block, Hierarchy
from xrpose.errors import InputError

FLOATS = (np.float32, 1)
PATIENCE = 60  # Seconds. It only turns a hang into a failure.


class Fuse(Block):
    """A sink that fails once `blow` is set, or at the end if `at_finish`."""

    def __init__(self, blown=True, at_finish=False):
        super().__init__([FLOATS], [])
        self.at_finish = at_finish
        self.blow, self.worked, self.finished = (threading.Event() for _ in range(3))
        if blown:
            self.blow.set()

    def process(self, inputs, outputs):
        self.worked.set()
        if self.blow.is_set():
            raise InputError("blown")

    def finish(self):
        self.finished.set()
        if self.at_finish:
            raise OSError("disk full")


class Box(Hierarchy):
    def __init__(self, inner):
        super().__init__([FLOATS], [])
        self.inner = inner
        self.connect(self, inner)


def endless(sink):
    """A flowgraph with a second branch, which only `stop` ends."""
    graph = gr.top_block()
    for end in (sink, blocks.null_sink(4)):
        graph.connect(blocks.null_source(4), blocks.throttle(4, 1e5), end)
    return graph


def in_background(call):
    future = Future()

    def target():
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=target, daemon=True).start()
    return future


def error_of(call):
    return str(in_background(call).exception(PATIENCE))


@pytest.fixture(autouse=True)
def free_the_aliases():
    yield
    gc.collect()


@pytest.mark.parametrize("alias", ["before", "my (rx) [1]+", "a->b", "rx:1", "Empfänger"])
def test_an_alias_set_before_connecting(alias, caplog):
    fuse = Fuse()
    fuse.set_block_alias(alias)
    assert error_of(endless(fuse).run) == "blown"
    assert not caplog.records


def test_an_alias_set_after_connecting():
    graph = endless(fuse := Fuse())
    fuse.set_block_alias("after")
    assert error_of(graph.run) == "blown"


def test_an_alias_set_while_running():
    running = in_background(endless(fuse := Fuse(blown=False)).run)
    assert fuse.worked.wait(PATIENCE)
    fuse.set_block_alias("meanwhile")
    fuse.blow.set()
    assert str(running.exception(PATIENCE)) == "blown"


def test_aliases_on_and_in_hierarchical_blocks():
    outer = Box(inner := Box(fuse := Fuse()))
    for block, alias in ((outer, "outer"), (inner, "inner"), (fuse, "innermost")):
        block.set_block_alias(alias)
    assert error_of(endless(outer).run) == "blown"


@pytest.mark.parametrize("form", ["my_{}", "{}_0", "{}:0", "x->{}"])
@pytest.mark.parametrize("aliased", [True, False])
def test_a_flowgraph_with_a_similar_name_runs_on(form, aliased):
    failing, sound = Fuse(), Fuse(blown=False)
    if aliased:
        failing.set_block_alias(f"rx{failing.unique_id()}")
    sound.set_block_alias(form.format(failing.alias()))
    running = in_background((other := endless(sound)).run)
    assert sound.worked.wait(PATIENCE)
    assert error_of(endless(failing).run) == "blown"
    sound.worked.clear()
    assert sound.worked.wait(PATIENCE) and not running.done()
    other.stop()
    assert running.exception(PATIENCE) is None


def test_two_flowgraphs_each_raise_their_own_error():
    fuses = Fuse(), Fuse(blown=False, at_finish=True)
    first, second = map(endless, fuses)
    first.start()
    second.start()
    assert fuses[0].finished.wait(PATIENCE) and fuses[1].worked.wait(PATIENCE)
    second.stop()
    assert (error_of(second.wait), error_of(first.wait)) == ("disk full", "blown")


@pytest.mark.parametrize("stop_first", [False, True])
def test_an_error_before_wait_is_logged_at_once_and_raised_once(stop_first, caplog):
    graph = endless(fuse := Fuse())
    fuse.set_block_alias(f"early_{stop_first}")
    graph.start()
    assert fuse.finished.wait(PATIENCE)
    assert caplog.messages == [f"early_{stop_first}: blown"]
    if stop_first:
        graph.stop()
    assert error_of(graph.wait) == "blown"
    assert in_background(graph.wait).exception(PATIENCE) is None


def test_a_flowgraph_runs_again_after_an_error():
    graph = endless(fuse := Fuse())
    assert error_of(graph.run) == "blown"
    fuse.blow.clear()
    fuse.worked.clear()
    graph.start()
    assert fuse.worked.wait(PATIENCE)
    graph.stop()
    assert in_background(graph.wait).exception(PATIENCE) is None


WINDOW = """
from PyQt5 import Qt
from tests.blocks.test_failures import Fuse, blocks, gr

class Window(gr.top_block, Qt.QWidget):
    def __init__(self):
        gr.top_block.__init__(self)
        Qt.QWidget.__init__(self)
        self.fuse = Fuse()
        self.connect(blocks.null_source(4), self.fuse)

    def closeEvent(self, event):
        self.stop()
        self.wait()
        event.accept()

application = Qt.QApplication([])
window = Window()
window.start()
window.show()
window.fuse.finished.wait()
Qt.QTimer.singleShot(0, window.close)
application.exec_()
"""


def test_a_window_like_grcs_closes_with_one_line_and_a_failing_status():
    pytest.importorskip("PyQt5")
    result = subprocess.run(
        [sys.executable, "-c", WINDOW],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 1
    assert result.stderr.count("blown") == 1 and "Traceback" not in result.stderr
