"""The receivers' speed and accuracy, beside the paper's ResNet and Sionna's chains."""

import argparse
import functools

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from sionna_chain import SionnaReceiver
from timing import seconds_each, shared_file
from xrpose import Channel, ChannelBank, Receiver, ResourceGrid
from xrpose.experiments.ber import Decoder, measure
from xrpose.experiments.ber_report import ber_table
from xrpose.experiments.jobs import Jobs
from xrpose.experiments.paper.plan import stratified
from xrpose.formats.rows import aligned

BATCH = 8
SAMPLE = 32


def slow_peers(grid: ResourceGrid, train: ChannelBank) -> list[Decoder]:
    return [Receiver("resnet", grid), SionnaReceiver("lmmse", grid, train)]


def speed(grid: ResourceGrid, bank: ChannelBank, train: ChannelBank) -> list[list[str]]:
    bits = np.random.default_rng(0).integers(2, size=(BATCH, grid.num_bits), dtype=np.uint8)
    y, _ = Channel(bank)(grid.map(bits), 0.5)
    receivers = [Receiver("fast", grid), Receiver("ls", grid), SionnaReceiver("ls", grid)]
    receivers += slow_peers(grid, train)
    single, batched = (
        seconds_each({rx.name: functools.partial(rx, y[:n], 0.5) for rx in receivers}, rounds)
        for n, rounds in ((1, 4), (BATCH, 1))
    )
    return [
        [
            f"{name}, {grid.pilots}",
            *(f"{x:.2f}" for x in (single[name] * 1e3, single[name] / single["fast"])),
            *(f"{x:.2f}" for x in (batched[name] * 1e3 / BATCH, batched[name] / batched["fast"])),
        ]
        for name in single
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", help="to measure on (default: XRPOSE_DATA's, or shipped)")
    parser.add_argument("--train", help="for Sionna's covariances (default: the shipped bank)")
    parser.add_argument("--sample", type=int, default=SAMPLE, help="channels for the slow peers")
    options = parser.parse_args()
    options.channels = options.channels or shared_file("channels/munich-etoile-test.npz")
    bank, train = ChannelBank.load(options.channels), ChannelBank.load(options.train)
    if not (options.channels or options.train):
        bank, train = bank[::2], train[1::2]
    grids = [ResourceGrid("2P"), ResourceGrid("1P")]
    torch.set_num_threads(1)

    print("Speed on one thread, 16 antennas")
    rows = [["", "ms, 1 slot a call", "x fast", f"ms a slot, {BATCH} a call", "x fast"]]
    with threadpool_limits(1):
        print(aligned(rows + [row for grid in grids for row in speed(grid, bank, train)]))

    print(f"\nSimulated BER on {len(bank)} channels")
    quick = [Receiver(name, grid) for grid in grids for name in ("perfect", "fast", "ls")]
    with Jobs() as jobs:
        print(aligned(ber_table(measure(quick, bank, [-5, -3, -1, 1, 3, 5, 7, 16], jobs))))
        sample, weights = stratified(bank, options.sample, seed=0)
        print(f"\nSimulated BER on a weighted sample of {len(sample)} of them")
        everyone = quick + [peer for grid in grids for peer in slow_peers(grid, train)]
        everyone.sort(key=lambda receiver: receiver.grid.pilots, reverse=True)
        curves = measure(everyone, sample, [-5, -3, -1, 1, 3], jobs, weights=weights)
        print(aligned(ber_table(curves)))


if __name__ == "__main__":
    main()
