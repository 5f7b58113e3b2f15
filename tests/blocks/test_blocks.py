import time
from collections import Counter

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, xrpose

from xrpose import InputError
from xrpose.body.generated import generate
from xrpose.body.skeleton import angle_errors
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.imu.virtual import virtual_imus

GRID = xrpose.ResourceGrid()


def rows(sink, width):
    return np.reshape(sink.data(), (-1, width))


def tag_values(sink, key):
    return [pmt.to_python(tag.value) for tag in sink.tags() if str(tag.key) == key]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("receiver", "grid"),
    [("fast", GRID), ("ls", GRID), ("perfect", xrpose.ResourceGrid("1P", 64))],
)
def test_poses_and_tags_cross_a_good_link(receiver, grid):
    graph, sink = gr.top_block(), blocks.vector_sink_f(75)
    source, tx = xrpose.motion_source("waving", users=2), xrpose.pose_transmitter(grid, 10)
    head = blocks.head(816, 101)
    channel = xrpose.ray_traced_channel(grid, ebno=40, antennas=4)
    rx = xrpose.pose_receiver(grid, 4, receiver, 10, "mlp")
    graph.connect(source, head, tx, channel, rx, sink)
    if receiver == "perfect":
        graph.connect((channel, 1), (rx, 1))
    graph.run()
    expected = PoseDecoder("mlp")(virtual_imus(generate("waving")))
    assert np.median(angle_errors(rows(sink, 75)[0::2], expected[:51])) < 0.2
    assert np.median(angle_errors(rows(sink, 75)[1::2], expected[300:350])) < 0.2
    assert set(Counter(str(tag.key) for tag in sink.tags()).values()) == {101}
    assert tag_values(sink, "user")[:4] == [0, 1, 0, 1]
    assert tag_values(sink, "frame")[-3:] == [49, 49, 50]
    assert tag_values(sink, "noise_var")[0] == pytest.approx(grid.noise_var(40))
    assert not any(tag_values(sink, "lost"))


def test_ebno_changes_while_the_flowgraph_runs():
    graph, probe = gr.top_block(), blocks.probe_signal_f()
    source, tx = xrpose.motion_source(repeat=True), xrpose.pose_transmitter(GRID)
    channel, rx = xrpose.ray_traced_channel(GRID, ebno=-20), xrpose.ls_receiver(GRID)
    meter = xrpose.bit_error_meter(GRID, window=20)
    graph.connect(source, tx, channel, rx, (meter, 1))
    graph.connect((tx, 1), meter, probe)
    graph.start()
    wait_until(lambda: probe.level() > 0.3)
    channel.set_ebno(20)
    wait_until(lambda: probe.level() < 1e-3)
    graph.stop()
    graph.wait()
    assert 0 < meter.series.mean < 0.5


def test_a_paced_source_never_runs_ahead_of_the_clock():
    graph, sink = gr.top_block(), blocks.vector_sink_f(204)
    source = xrpose.motion_source(realtime=True)
    graph.connect(source, sink)
    started = time.monotonic()
    graph.start()
    wait_until(lambda: sink.nitems_read(0) > 20)
    graph.stop()
    graph.wait()
    assert len(rows(sink, 204)) <= 60 * (time.monotonic() - started) + 1


@pytest.mark.parametrize("true_channel", [False, True])
def test_the_equalizer_shows_the_constellation(true_channel):
    graph, sink = gr.top_block(), blocks.vector_sink_c(1392)
    source, head, tx = xrpose.motion_source(), blocks.head(816, 5), xrpose.pose_transmitter(GRID)
    channel, equalizer = xrpose.ray_traced_channel(GRID, ebno=30), xrpose.equalizer(GRID)
    graph.connect(source, head, tx, channel, equalizer, sink)
    if true_channel:
        graph.connect((channel, 1), (equalizer, 1))
    graph.run()
    error = np.median(abs(np.array(sink.data()) ** 4 + 1))
    assert error < (0.05 if true_channel else 0.6)


def test_a_meter_averages_over_its_window():
    received = np.zeros((6, 75), np.float32)
    received[:, 1] = np.radians([10, 20, 30, 40, 50, 60])
    graph, meter, sink = gr.top_block(), xrpose.pose_error_meter(window=2), blocks.vector_sink_f()
    for port, poses in enumerate((0 * received, received)):
        graph.connect(blocks.vector_source_f(poses.ravel(), vlen=75), (meter, port))
    graph.connect(meter, sink)
    graph.run(max_noutput_items=4)
    np.testing.assert_allclose(sink.data(), [10, 15, 25, 35, 45, 55], rtol=1e-5)
    assert meter.series.mean == pytest.approx(35)


def test_a_failing_block_stops_the_whole_graph_and_raises():
    graph, rx = gr.top_block(), xrpose.neural_receiver(GRID, antennas=1)
    graph.connect(blocks.null_source(8 * 1792), rx, blocks.null_sink(4 * GRID.num_bits))
    graph.connect(blocks.null_source(4), blocks.throttle(4, 1e5), blocks.null_sink(4))
    with pytest.raises(InputError, match="needs a noise_var tag"):
        graph.run()


def test_a_failure_while_writing_results_is_raised(tmp_path):
    graph, source, sink = gr.top_block(), xrpose.motion_source(users=2), xrpose.pose_sink(tmp_path)
    graph.connect(source, blocks.null_sink(816))
    graph.connect((source, 1), sink)
    sink.finish = lambda: open(tmp_path / "gone" / "poses.npz", "w")  # noqa: SIM115
    with pytest.raises(FileNotFoundError):
        graph.run()


def test_samples_that_the_radio_dropped_count_on_the_clock():
    graph, samples = gr.top_block(), blocks.vector_sink_c()
    source, tx = xrpose.motion_source(seconds=0.2), xrpose.radio_transmitter(GRID)
    graph.connect(source, tx, samples)
    graph.run()
    stamps = [
        gr.python_to_tag(
            (at, pmt.intern("rx_time"), pmt.make_tuple(pmt.from_uint64(7), pmt.from_double(part)))
        )
        for at, part in ((0, 0.0), (12 * 64_000, 0.7))
    ]
    graph, rx, sink = gr.top_block(), xrpose.radio_receiver(GRID), blocks.vector_sink_f(75)
    graph.connect(blocks.vector_source_c([*samples.data(), *[0] * 64_000], tags=stamps), rx, sink)
    graph.run()
    assert tag_values(sink, "lost") == [False] * 12 + [True] * 31
    assert tag_values(sink, "time") == pytest.approx(np.arange(43) / 60)


def test_the_body_holds_still_through_an_outage_and_without_sensors():
    frames = virtual_imus(generate("walking"))[:60]
    frames[20:30], frames[40:50] = frames[19], np.nan
    poses = PoseDecoder()(frames, 0, [20 <= row < 30 for row in range(60)])
    assert (poses[20:30] == poses[19]).all() and (poses[40:50] == poses[39]).all()
    assert (np.diff(poses[30:40], axis=0) != 0).any(axis=1).all()


def test_an_overflow_is_counted_and_costs_only_the_frames_in_it():
    graph, samples = gr.top_block(), blocks.vector_sink_c()
    source, tx = xrpose.motion_source(seconds=0.5), xrpose.radio_transmitter(GRID, silence=False)
    graph.connect(source, tx, samples)
    graph.run()
    kept = np.delete(samples.data(), slice(27_000, 33_000))
    stamps = [gr.python_to_tag((at, pmt.intern("rx_time"), pmt.PMT_T)) for at in (0, 27_000)]
    graph, rx, sink = gr.top_block(), xrpose.radio_receiver(GRID), blocks.vector_sink_f(75)
    graph.connect(blocks.vector_source_c(kept, tags=stamps), rx, sink)
    graph.run()
    assert tag_values(sink, "frame") == list(range(30))
    assert np.flatnonzero(tag_values(sink, "lost")).tolist() == [10, 11]  # 13 restates 12.
    assert len(tag_values(sink, "snr")) == 27 and rx.counts()["overflows"] == 1
