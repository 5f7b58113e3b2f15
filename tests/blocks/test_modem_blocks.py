import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, xrpose

from tests.blocks.test_blocks import GRID, rows, tag_values
from tests.phy.test_modem import WIDE
from xrpose.body.generated import generate
from xrpose.body.skeleton import angle_errors
from xrpose.imu.virtual import virtual_imus

POSES = generate("waving")[:20]


def stamp(offset, key, seconds):
    value = pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(seconds % 1))
    return gr.python_to_tag((offset, pmt.intern(key), value))


def run(*chain):
    graph = gr.top_block()
    graph.connect(*chain)
    graph.run()
    return chain[-1]


def frames(**options):
    return blocks.vector_source_f(virtual_imus(POSES).ravel(), vlen=204, **options)


def transmitter(grid, whole, air_format=1):
    if whole:
        return [xrpose.radio_transmitter(grid, mode=None if air_format == 2 else "convolutional")]
    return [
        xrpose.packet_encoder(air_format),
        xrpose.fec_encoder(grid, air_format),
        xrpose.ofdm_mapper(grid),
        xrpose.burst_modulator(numerology=grid.numerology),
    ]


def receiver(grid, whole):
    if whole:
        return [xrpose.radio_receiver(grid, receiver="ls")]
    return [
        xrpose.burst_sync(numerology=grid.numerology),
        xrpose.ls_receiver(grid, 1),
        xrpose.fec_decoder(grid),
        xrpose.packet_decoder(grid.numerology),
        xrpose.pose_decoder(),
    ]


@pytest.mark.parametrize(
    ("grid", "air_format"),
    [
        (GRID, 1),
        (xrpose.ResourceGrid(numerology=WIDE), 1),
        (GRID, 2),
        (xrpose.MODES["qam16-4"].grid, 2),
    ],
    ids=["default", "wide", "qpsk-14", "qam16-4"],
)
def test_the_whole_blocks_and_their_stages_agree(grid, air_format):
    poses = [
        rows(
            run(
                frames(),
                *transmitter(grid, tx, air_format),
                *receiver(grid, rx),
                blocks.vector_sink_f(75),
            ),
            75,
        )
        for tx, rx in ((True, False), (False, True))
    ]
    np.testing.assert_allclose(*poses, atol=1e-4)
    assert angle_errors(poses[0], POSES).mean() < 4


@pytest.mark.parametrize("whole", [True, False])
def test_the_radios_time_is_passed_on_in_both_directions(whole):
    source = frames(tags=[stamp(2, "tx_time", 5.25)])
    sent = run(source, *transmitter(GRID, whole), blocks.vector_sink_c())
    [tag] = [tag for tag in sent.tags() if str(tag.key) == "tx_time"]
    assert (tag.offset, pmt.to_python(tag.value)) == (2 * 64_000, (5, 0.25))
    stamps = [stamp(0, "rx_time", 1_700_000_000.5), stamp(630_000, "rx_time", 1_699_999_000.5)]
    radio = blocks.vector_source_c(np.pad(sent.data(), (20_000, 0)), tags=stamps)
    poses = run(radio, *receiver(GRID, whole), blocks.vector_sink_f(75))
    times = [seconds - 1_700_000_000 + part for seconds, part in tag_values(poses, "rx_time")]
    starts = 20_000 + 64_000 * np.arange(20)
    expected = 0.5 + np.where(starts < 630_000, starts, starts - 630_000 - 3.84e9) / 3.84e6
    np.testing.assert_allclose(times, expected, atol=1e-5)
