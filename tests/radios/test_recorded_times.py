import numpy as np
import pmt
import pytest
import sigmf
from gnuradio import blocks, gr, xrpose

STAMPS = {0: 7.25, 40_000: 7.5, 40_001: 9.0}


@pytest.mark.parametrize("rate", [3.84e6, 7.68e6])
def test_a_recording_keeps_the_times_of_overflows(tmp_path, rate):
    stamps = [
        gr.python_to_tag((at, pmt.intern("rx_time"), pmt.to_pmt((int(time), time % 1))))
        for at, time in STAMPS.items()
    ]
    source, graph = blocks.vector_source_c(np.ones(90_000), False, 1, stamps), gr.top_block()
    graph.connect(source, sink := xrpose.sigmf_sink(tmp_path / "air", frequency=1e9, rate=rate))
    graph.run()
    recording = sigmf.fromfile(str(tmp_path / "air"))
    recording.validate()
    assert [x["core:global_index"] / rate for x in recording.get_captures()] == [*STAMPS.values()]
    graph = gr.top_block()
    graph.connect(source := xrpose.sigmf_source(tmp_path / "air"), sink := blocks.vector_sink_c())
    graph.run()
    assert {tag.offset: sum(pmt.to_python(tag.value)) for tag in sink.tags()} == STAMPS
