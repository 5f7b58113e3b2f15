"""For every block: what to feed it, the same work in Python, and its peer where it has one."""

import functools
import itertools
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pmt
from gnuradio import blocks, channels, digital, gr, xrpose

from xrpose import Channel, ChannelBank, Modulator, Packetizer, Receiver, ResourceGrid, unpack
from xrpose.body.generated import generate
from xrpose.formats.recordings import RecordingWriter
from xrpose.imu.pose_decoder import PoseDecoder
from xrpose.imu.virtual import virtual_imus
from xrpose.mac.station import Station
from xrpose.payload.quantizer import Quantizer
from xrpose.phy.waveform import modulate
from xrpose.sensing.beams.classifier import GestureClassifier
from xrpose.sensing.beams.simulator import SweepSimulator
from xrpose.sensing.emg.simulated import simulated_arm

GRID = ResourceGrid()
FRAMES, SAMPLES, SWEEPS, WINDOWS, EMG = 60, GRID.numerology.sample_rate, 154, 154 / 5, 500
DWELL = 1748
SAMPLE_SECONDS = 2  # Of signal in the small input of a block on samples.


@dataclass(frozen=True)
class Case:
    """`make` gives a block or a chain. Its `inputs` repeat, at `rate` items a second of signal.

    A source has no inputs, and `rate` is of its output. `python` takes some of the first input.
    """

    make: Callable[[], Any]
    inputs: Sequence[np.ndarray] = ()
    rate: float = FRAMES
    python: Callable[[np.ndarray], object] | None = None
    peer: "tuple[str, Case] | None" = None
    signals: Sequence[int] = ()  # A tag for each item of the first input.


def output_of(chain: Sequence[Any], items: np.ndarray, kind: type = np.complex64) -> np.ndarray:
    width = chain[-1].output_signature().sizeof_stream_item(0) // np.dtype(kind).itemsize
    graph, sink = gr.top_block(), getattr(blocks, f"vector_sink_{_suffix(kind)}")(width)
    graph.connect(feed(items, repeat=False), *chain, sink)
    graph.run()
    return np.array(sink.data(), kind)


def feed(items: np.ndarray, repeat: bool = True, signals: Sequence[int] = ()) -> Any:
    source = getattr(blocks, f"vector_source_{_suffix(items.dtype)}")
    key = pmt.intern("signal")
    tags = [gr.python_to_tag((at, key, pmt.from_long(each))) for at, each in enumerate(signals)]
    return source(items.ravel(), repeat, items[0].size, tags)


def _suffix(kind: Any) -> str:
    return np.dtype(kind).kind.replace("u", "b")


def on_the_air(bursts: np.ndarray) -> np.ndarray:
    """One burst in every 1/60 s, 30 dB above noise that never stops, as a radio hears them."""
    frames = np.pad(bursts / bursts.std() / 5, ((0, 0), (1000, 0)))
    frames = np.pad(frames, ((0, 0), (0, GRID.numerology.frame_length - frames.shape[1])))
    noise = np.random.default_rng(0).normal(0, 0.2 * 10**-1.5 / 2**0.5, (frames.size, 2))
    return (frames.ravel() + noise @ [1, 1j]).astype(np.complex64)


class OneStream(gr.hier_block2):
    """A cell's block with samples as its one input, and its bursts as its one output."""

    def __init__(self, block: Any) -> None:
        super().__init__("cell", gr.io_signature(1, 1, 8), gr.io_signature(1, 1, 8))
        self.block = block
        if isinstance(block, xrpose.cell_station):
            self.connect(self, block, blocks.null_sink(75 * 4))
            self.connect((block, 1), self)
        else:
            self.motion = xrpose.motion_source(repeat=True)
            self.connect(self.motion, block, self)
            self.connect(self, (block, 1))


def link_cases(folder: Path) -> dict[str, Case]:
    grid, bind = GRID, functools.partial
    poses = generate()[:FRAMES]
    frames, quantizer = virtual_imus(poses), Quantizer(8, grid.num_bits)
    bits = quantizer.encode(frames)
    channel = bind(Channel(ChannelBank.load()), noise_var=0.2)
    y, h = channel(grid.map(bits[:16]))
    fast, ls = (bind(Receiver(name, grid), noise_var=0.2) for name in ("fast", "ls"))

    packetizer, numbers = Packetizer(), itertools.count()

    def encode(frames: np.ndarray) -> np.ndarray:
        return packetizer(frames, [0] * len(frames), [next(numbers) for _ in frames])

    def stock_transmitter() -> list[Any]:
        """With as many bytes in each packet as one of our slots carries."""
        framing = blocks.stream_to_tagged_stream(1, 1, grid.num_bits // 8, "length")
        return [framing, digital.ofdm_tx(packet_length_tag_key="length", bps_payload=2)]

    def fading() -> Any:
        return channels.dynamic_channel_model(
            *(SAMPLES, 0, 0, 0, 0, 8, 200, False, 0, [0, 1.3, 4.7], [1, 0.5, 0.3], 8, 0.1, 0)
        )

    def stock_receiver() -> Any:
        return digital.ofdm_rx(bps_payload=2)

    modulator = Modulator()
    coded, signals = modulator.coding.encode(encode(frames))
    air, llr = on_the_air(modulator.bursts(coded, signals)), coded.astype(np.float32) * 8 - 4
    data = np.frombuffer(np.random.default_rng(0).bytes(FRAMES * grid.num_bits // 8), np.uint8)
    stock_air = on_the_air(output_of(stock_transmitter(), data).reshape(FRAMES, -1))
    # A receiver that finds nothing would be fast.
    assert output_of([stock_receiver()], stock_air, np.uint8).tobytes() == data.tobytes()
    assert len(output_of([xrpose.radio_receiver(grid)], air, np.float32)) == FRAMES * 75
    recording = RecordingWriter(folder / "air", SAMPLES, 1)
    for _ in range(10 * SAMPLE_SECONDS):
        recording.write(air[:, None])
    recording.close()
    beacons = Station().transmit(FRAMES * GRID.numerology.frame_length)
    downlink = on_the_air(np.array([each.samples for each in beacons]))
    resnet = Case(bind(xrpose.neural_receiver, grid, 16, "resnet", 0.2), [y])
    ofdm_tx = Case(stock_transmitter, [data], len(data))
    ofdm_rx = Case(stock_receiver, [stock_air], SAMPLES)
    file_source = Case(bind(blocks.file_source, 8, str(recording.path)), rate=SAMPLES)
    file_sink = Case(bind(blocks.file_sink, 8, str(folder / "raw")), [air], SAMPLES)
    return {
        "motion_source": Case(bind(xrpose.motion_source, repeat=True)),
        "pattern_source": Case(bind(xrpose.pattern_source, grid)),
        "imu_quantizer": Case(bind(xrpose.imu_quantizer, grid), [frames], python=quantizer.encode),
        "ofdm_mapper": Case(bind(xrpose.ofdm_mapper, grid), [bits], python=grid.map),
        "pose_transmitter": Case(bind(xrpose.pose_transmitter, grid), [frames]),
        "ray_traced_channel": Case(
            bind(xrpose.ray_traced_channel, grid), [grid.map(bits)], python=channel
        ),
        "neural_receiver": Case(
            bind(xrpose.neural_receiver, grid, noise_var=0.2), [y], FRAMES, fast, ("ResNet", resnet)
        ),
        "ls_receiver": Case(bind(xrpose.ls_receiver, grid, noise_var=0.2), [y], python=ls),
        "perfect_csi_receiver": Case(bind(xrpose.perfect_csi_receiver, grid, 16, 0.2), [y, h]),
        "equalizer": Case(bind(xrpose.equalizer, grid), [y]),
        "imu_dequantizer": Case(
            bind(xrpose.imu_dequantizer, grid), [fast(y)], FRAMES, quantizer.decode
        ),
        "pose_receiver": Case(
            lambda: [xrpose.ray_traced_channel(grid), xrpose.pose_receiver(grid)], [grid.map(bits)]
        ),
        "packet_encoder": Case(bind(xrpose.packet_encoder, 2), [frames], python=encode),
        "fec_encoder": Case(bind(xrpose.fec_encoder, grid, 2), [encode(frames)]),
        "burst_modulator": Case(
            bind(xrpose.burst_modulator, 1, False), [grid.map(bits)], FRAMES, modulate
        ),
        "radio_transmitter": Case(
            bind(xrpose.radio_transmitter, grid, 1, False), [frames], peer=("ofdm_tx", ofdm_tx)
        ),
        "multipath_channel": Case(
            # With a clock and a carrier offset, since the peer always resamples and mixes.
            bind(xrpose.multipath_channel, grid, antennas=1, carrier_offset=5e3, clock_ppm=20),
            [air],
            SAMPLES,
            peer=("dynamic_channel_model", Case(fading, [air], SAMPLES)),
        ),
        "burst_sync": Case(xrpose.burst_sync, [air], SAMPLES),
        "fec_decoder": Case(bind(xrpose.fec_decoder, grid), [llr], signals=signals),
        "packet_decoder": Case(
            xrpose.packet_decoder, [encode(np.tile(frames, (180, 1)))], python=unpack
        ),
        "radio_receiver": Case(
            bind(xrpose.radio_receiver, grid), [air], SAMPLES, peer=("ofdm_rx", ofdm_rx)
        ),
        # A recording cannot answer, so these have no members; `xrpose cell` times a full station.
        "cell_station": Case(lambda: OneStream(xrpose.cell_station()), [downlink], SAMPLES),
        "cell_headset": Case(lambda: OneStream(xrpose.cell_headset()), [downlink], SAMPLES),
        "sigmf_source": Case(
            bind(xrpose.sigmf_source, folder / "air"),
            rate=SAMPLES,
            peer=("file_source", file_source),
        ),
        "sigmf_sink": Case(
            bind(xrpose.sigmf_sink, folder / "copy"), [air], SAMPLES, peer=("file_sink", file_sink)
        ),
        "raw_source": Case(
            bind(xrpose.raw_source, recording.path, SAMPLES, "cf32_le"),
            rate=SAMPLES,
            peer=("file_source", file_source),
        ),
        "raw_sink": Case(
            bind(xrpose.raw_sink, folder / "bare"), [air], SAMPLES, peer=("file_sink", file_sink)
        ),
        "pose_decoder": Case(xrpose.pose_decoder, [frames], python=PoseDecoder()),
        "bit_error_meter": Case(bind(xrpose.bit_error_meter, grid), [coded, llr]),
        "imu_error_meter": Case(xrpose.imu_error_meter, [frames, frames]),
        "pose_error_meter": Case(xrpose.pose_error_meter, [poses, poses]),
        "pattern_meter": Case(bind(xrpose.pattern_meter, grid), [llr]),
    }


def avatar_cases(folder: Path) -> dict[str, Case]:
    poses, bind = generate()[:FRAMES], functools.partial
    sweeps = SweepSimulator()(poses)[:140]
    windows = np.tile(sweeps.reshape(7, 20, 50, 56), (3, 1, 1, 1))[:16]
    emg = np.vstack([samples for samples, _ in itertools.islice(simulated_arm(), 4)])
    noise = np.exp(1j * np.arange(1 << 16)).astype(np.complex64)
    listener = socket.socket(type=socket.SOCK_DGRAM)
    listener.bind(("127.0.0.1", 0))

    def stock_meter() -> list[Any]:
        return [blocks.complex_to_mag_squared(), blocks.integrate_ff(DWELL), blocks.nlog10_ff(10)]

    def body_view() -> Any:
        from PyQt5.QtWidgets import QApplication

        body_view.application = QApplication(["", "-platform", "offscreen"])
        return xrpose.body_view()

    dwelling = [noise], 2800 * DWELL  # One sweep for each second: the real rate is 154 times this.
    return {
        "ppbp_source": Case(bind(xrpose.ppbp_source, repeat=True), rate=SWEEPS),
        "ppbp_simulator": Case(xrpose.ppbp_simulator, [poses], python=SweepSimulator()),
        "ppbp_meter": Case(
            bind(xrpose.ppbp_meter, DWELL),
            *dwelling,
            peer=("three stock blocks", Case(stock_meter, *dwelling)),
        ),
        "sweep_windows": Case(xrpose.sweep_windows, [sweeps], SWEEPS),
        "sweep_difference": Case(xrpose.sweep_difference, [windows], WINDOWS),
        "gesture_classifier": Case(
            xrpose.gesture_classifier, [windows], WINDOWS, GestureClassifier()
        ),
        "gesture_recognizer": Case(xrpose.gesture_recognizer, [sweeps], SWEEPS),
        "emg_source": Case(xrpose.emg_source, rate=EMG),
        "emg_filter": Case(xrpose.emg_filter, [emg], EMG),
        "grasp_classifier": Case(xrpose.grasp_classifier, [emg], EMG),
        "avatar_fusion": Case(xrpose.avatar_fusion, [poses]),
        "pose_sink": Case(bind(xrpose.pose_sink, folder / "poses"), [poses]),
        "vmc_sink": Case(lambda: xrpose.vmc_sink(f":{listener.getsockname()[1]}"), [poses]),
        "web_view": Case(bind(xrpose.web_view, ":0"), [poses]),
        "body_view": Case(body_view, [poses]),
    }
