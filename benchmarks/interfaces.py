"""The same work through Python, the blocks and the command line, on small and large inputs."""

import functools
import tempfile
import time
from pathlib import Path

import numpy as np
from gnuradio import blocks, gr, xrpose
from threadpoolctl import threadpool_limits

from gnuradio.xrpose.base import enlarge_buffers
from timing import report_of, seconds_each, shared_file, timed
from xrpose import Channel, ChannelBank, Receiver, ResourceGrid
from xrpose.air import packet
from xrpose.body.decoder import PoseDecoder
from xrpose.body.generated import generate
from xrpose.body.track import Track
from xrpose.formats.pose_files import write_bvh
from xrpose.formats.rows import aligned
from xrpose.imu.quantizer import Quantizer
from xrpose.imu.virtual import virtual_imus

BATCH = 16
BLOCK_ITEMS = 4000


def seconds_as_block(block: gr.sync_block, items: np.ndarray) -> float:
    """CPU seconds an item, with the scheduler's share, fed by a repeating vector source."""
    source = {"f": blocks.vector_source_f, "c": blocks.vector_source_c, "u": blocks.vector_source_b}
    feed = source[items.dtype.kind](items[:2].ravel(), True, items[0].size)
    head = blocks.head(items[0].nbytes, BLOCK_ITEMS)
    for stock in (feed, head):
        enlarge_buffers(stock, [(items.dtype.type, items[0].size)])
    graph, size = gr.top_block(), block.output_signature().sizeof_stream_item(0)
    graph.connect(feed, head, block, blocks.null_sink(size))
    start = time.process_time()
    graph.run()
    return (time.process_time() - start) / BLOCK_ITEMS


def stages() -> list[list[str]]:
    grid = ResourceGrid()
    quantizer, frames = Quantizer(8, grid.num_bits), virtual_imus(generate()[:BATCH])
    channel = functools.partial(Channel(ChannelBank.load()), noise_var=0.2)
    fast, ls = (functools.partial(Receiver(name, grid), noise_var=0.2) for name in ("fast", "ls"))

    def encode(frames: np.ndarray) -> np.ndarray:
        return packet.encode(frames, np.zeros(len(frames), int), np.arange(len(frames)))[0]

    bits = quantizer.encode(frames)
    y = channel(grid.map(bits))[0]
    work = {
        "quantizer": (quantizer.encode, xrpose.imu_quantizer(grid), frames),
        "mapper": (grid.map, xrpose.ofdm_mapper(grid), bits),
        "channel": (channel, xrpose.ray_traced_channel(grid), grid.map(bits)),
        "fast receiver": (fast, xrpose.neural_receiver(grid, noise_var=0.2), y),
        "ls receiver": (ls, xrpose.ls_receiver(grid, noise_var=0.2), y),
        "dequantizer": (quantizer.decode, xrpose.imu_dequantizer(grid), fast(y)),
        "packet encoder": (encode, xrpose.packet_encoder(), frames),
        "packet decoder": (packet.decode, xrpose.packet_decoder(), encode(frames)),
        "pose decoder": (PoseDecoder(), xrpose.pose_decoder(), frames),
        "pose decoder, mlp": (PoseDecoder("mlp"), xrpose.pose_decoder("mlp"), frames),
    }
    rows = [["µs a frame", "Python, 1", f"Python, {BATCH}", "block", "block / Python"]]
    for name, (function, block, items) in work.items():
        sizes = {"one": items[:1], "many": items}
        times = seconds_each({key: functools.partial(function, x) for key, x in sizes.items()}, 3)
        each = times["one"], times["many"] / BATCH, seconds_as_block(block, items)
        rows.append([name, *(f"{t * 1e6:.0f}" for t in each), f"{each[2] / each[1]:.1f}"])
    return rows


def commands(folder: Path) -> list[list[str]]:
    inputs = {}
    for repeats in (1, 10):
        track = Track([generate()] * repeats)
        write_bvh(track, path := folder / f"{repeats}.bvh")
        inputs[f"{track.seconds:.0f} s of motion"] = path
    if clip := shared_file("mocap/samples/13_29.bvh"):
        inputs["13_29.bvh, 38 s"] = clip
    rows = [["xrpose", "seconds", "peak MB", "x real time: flowgraph", "whole command"]]
    for profile in ("paper", "robust"):
        for name, path in inputs.items():
            report = report_of(folder, "run", path, "--profile", profile)
            figures = [report[key] for key in ("seconds", "megabytes", "realtime_factor")]
            figures.append(report["frames"] / 60 / report["seconds"])
            rows.append([f"run, {profile}, {name}", *(f"{x:.1f}" for x in figures)])
    for arguments in ("ber --count 80", "ber", "--help"):
        rows.append([arguments, *(f"{x:.1f}" for x in timed(folder, *arguments.split())), "", ""])
    return rows


if __name__ == "__main__":
    with threadpool_limits(1):
        print(aligned(stages()), end="\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        print(aligned(commands(Path(scratch))))
