import itertools
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr
from scipy import signal

from gnuradio.xrpose.radio import timed

OWN, FRAME, EDGE = 3.84e6, 64_000, 24
BURST = (np.hanning(1002)[1:-1] * np.exp(0.5j * np.arange(1000)) / 2).astype(np.complex64)
XRPOSE = Path(sys.executable).with_name("xrpose")


def frames(count):
    return np.tile(np.pad(BURST, (500, FRAME - 1500)), count)


@pytest.fixture
def bursts_of(monkeypatch):
    """Each burst's time and samples, with a clock of `readings` and no real sleep."""

    def run(samples, readings, rate=OWN, stamps=()):
        timer = timed.BurstTimer(OWN, rate, 0, iter(readings).__next__)
        labels = [gr.python_to_tag((at, pmt.intern("tx_time"), pmt.to_pmt(t))) for at, t in stamps]
        graph, sink = gr.top_block(), blocks.vector_sink_c()
        size = 1 if len(samples) % FRAME else FRAME  # Then the clock is read once for each frame.
        source = blocks.vector_source_c(samples, False, size, labels)
        graph.connect(source, blocks.vector_to_stream(8, size), timer)
        graph.connect(timer.output, sink)
        graph.run()
        found = {
            key: [tag for tag in sink.tags() if str(tag.key) == key]
            for key in ("tx_sob", "tx_time", "tx_eob")
        }
        starts, stamped, ends = ([tag.offset for tag in each] for each in found.values())
        assert starts == stamped == [end + 1 for end in ends[1:-1]]
        assert ends[-1] == len(sink.data()) - 1
        times = np.array([sum(pmt.to_python(tag.value)) for tag in found["tx_time"]])
        return times, np.split(np.array(sink.data()), starts)[1:], timer.late

    run.slept = []
    monkeypatch.setattr(timed, "time", SimpleNamespace(sleep=run.slept.append))
    return run


@pytest.mark.parametrize("rate", [OWN, 7.68e6])
def test_only_the_bursts_leave_each_with_its_time(bursts_of, rate):
    times, bursts, late = bursts_of(frames(20), itertools.repeat(100.0), rate)
    np.testing.assert_allclose(times, 100.05 + np.arange(20) / 60, rtol=0, atol=1e-9)
    expected = signal.resample(np.pad(BURST, EDGE), round((1000 + 2 * EDGE) * rate / OWN))
    np.testing.assert_allclose(bursts, [expected] * 20, atol=1e-3)
    assert late == 0 and sum(bursts_of.slept[:-1]) == pytest.approx(19 / 60 + 0.05 - 0.2)


def test_a_stall_drops_what_is_late_and_leaves_no_delay(bursts_of):
    readings = itertools.chain(np.arange(5) / 60, itertools.repeat(0.34))
    times, _, late = bursts_of(frames(24), readings)
    np.testing.assert_allclose((times - 0.05) * 60, [*range(5), *range(18, 24)], atol=1e-6)
    assert late == 13


def test_a_source_that_stays_behind_is_sent_whole_frames_later(bursts_of):
    readings = (n / 60 + 0.34 * (n >= 5) for n in itertools.count())
    times, _, late = bursts_of(frames(15), readings)
    np.testing.assert_allclose((times - 0.05) * 60, [*range(5), *range(32, 36)], atol=1e-6)
    assert late == 6


def test_bursts_without_silence_go_at_the_times_of_their_tags(bursts_of):
    stamps = [(1026 * n, (7 + n, 0.25)) for n in range(3)]
    times, bursts, _ = bursts_of(
        np.tile(np.pad(BURST, (0, 26)), 3), itertools.repeat(0), OWN, stamps
    )
    np.testing.assert_allclose(times, [7.25, 8.25, 9.25], rtol=0, atol=1e-9)
    np.testing.assert_array_equal(bursts, [np.pad(BURST, (0, EDGE))] * 3)


def test_a_stream_without_gaps_leaves_whole_as_one_burst(bursts_of):
    samples = np.tile(np.pad(BURST, (0, 26)), 300)
    _, (burst,), _ = bursts_of(samples, itertools.repeat(0), 7.68e6)
    np.testing.assert_allclose(burst[::2], np.pad(samples[:-26], EDGE), atol=1e-3)


def test_resampled_bursts_cross_the_simulated_usrp(usrp, tmp_path):
    radio = "--usrp", "$USRP_ARGS", "--freq", 2.45e9, "--rate", 10e6, "--lo-offset", 2.5e6
    result, sent = usrp(
        [], XRPOSE, "tx", *radio, "--gain", 10, "--duration", 0.1, "--mode", "qam64-3", "--timed"
    )
    assert result.returncode == 0, result.stderr
    bursts = sent[2:-1].reshape(6, -1)
    assert bursts.shape[1] == pytest.approx((712 + 2 * EDGE) * 10e6 / OWN, abs=1)
    air = np.pad(bursts, ((0, 1), (0, 166_667 - bursts.shape[1]))).ravel()
    result, _ = usrp(air, XRPOSE, "rx", *radio, "--duration", 0.1)
    assert result.returncode == 0 and "delivered 6" in result.stdout, result.stderr
