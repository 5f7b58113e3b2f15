"""`xrpose tx`: motion or the test pattern, to a USRP or a recording."""

import os
from argparse import Namespace

from gnuradio import blocks, xrpose

from gnuradio.xrpose import ports
from gnuradio.xrpose.apps.flowgraph import Flowgraph
from gnuradio.xrpose.base import enlarge_buffers
from xrpose import ResourceGrid
from xrpose.body.skeleton import FRAME_RATE
from xrpose.command import INTERRUPTED

PATTERN_SECONDS = 10


def main(options: Namespace) -> int:
    os.environ.setdefault("UHD_LOG_CONSOLE_LEVEL", "warning")
    graph, grid = Flowgraph(options), ResourceGrid(options.pilots, options.qam)
    users, silence, seconds = options.users, not options.no_silence, options.duration
    if options.test_pattern:
        source, seconds = xrpose.pattern_source(grid), seconds or PATTERN_SECONDS
        head = blocks.head(grid.num_bits, round(seconds * FRAME_RATE) * users)
        enlarge_buffers(head, [ports.bits(grid)])
        chain = [head, xrpose.ofdm_mapper(grid), xrpose.burst_modulator(users, silence)]
    else:
        source = graph.motion_source(realtime=False)
        chain = [xrpose.radio_transmitter(grid, users, silence)]
    if options.usrp is None:
        sink = xrpose.sigmf_sink(options.sigmf, 1, options.datatype, options.freq)
    else:
        sink = xrpose.usrp_transmitter(options.usrp, options.freq, options.gain, options.port)
    graph.connect(source, *chain, sink)
    graph.run_to_end()
    if options.save_calibration and not options.test_pattern and source.calibration:
        source.calibration.save(options.save_calibration)
    where = sink.recording.path if options.usrp is None else "the USRP"
    sent = "part of it" if graph.interrupted else f"{seconds or source.frames / FRAME_RATE:.1f} s"
    print(f"sent {sent} to {where}")
    return INTERRUPTED * graph.interrupted
