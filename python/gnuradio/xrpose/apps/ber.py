"""`xrpose ber`: receivers side by side on one bank."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

from tqdm import tqdm

from xrpose import ChannelBank, InputError, Receiver
from xrpose.channel import DEFAULT_SCALING
from xrpose.channel.noise import reference_grid, snr_at
from xrpose.experiments.ber import measure
from xrpose.experiments.ber_report import ber_table, write_ber
from xrpose.experiments.coded import ENOUGH_LOST, default_snrs, measure_loss
from xrpose.experiments.coded_report import loss_tables, write_loss
from xrpose.experiments.jobs import Jobs
from xrpose.formats.results import ResultFolder
from xrpose.formats.rows import aligned
from xrpose.inputs.motion import load_motion
from xrpose.phy.receiver import receivers_for
from xrpose.report.wording import scaling

_PAPER_EBNO_DB = (-5, -3, -1, 1, 3, 5, 7, 10)
_MOST_FRAMES = 12_000

_Writer = Callable[[Path], None]


def main(options: Namespace) -> None:
    if options.max_frames and options.profile == "paper":
        raise InputError("--max-frames has no meaning with --profile paper")
    bank = ChannelBank.load(options.channels, options.antennas)[: options.count]
    receivers = receivers_for(
        options.receiver, options.pilots, options.qam, bank.antennas, options.provider
    )
    normalize = options.normalize or DEFAULT_SCALING[options.profile]
    results = options.out and ResultFolder(options.out, ("ber.csv", "ber.png"))
    sweep = _paper if options.profile == "paper" else _robust
    with Jobs(options.cluster) as jobs:
        write = sweep(options, receivers, bank, normalize, jobs)
    if results:
        with results.writing() as folder:
            write(folder / "ber")


def _paper(
    options: Namespace, receivers: Sequence[Receiver], bank: ChannelBank, normalize: str, jobs: Jobs
) -> _Writer:
    slots, points = options.slots or 1, options.snr or options.ebno or _PAPER_EBNO_DB
    with tqdm(total=len(bank) * slots, unit="slot", disable=None, leave=False) as bar:
        curves = measure(
            *(receivers, bank, points, jobs, slots, options.seed),
            progress=bar.update,
            normalize=normalize,
            axis="snr" if options.snr else "ebno",
        )
    title = _title(options, bank, normalize, f" x {slots} slots a point")
    print(title, aligned(ber_table(curves)), sep="\n")
    return lambda stem: write_ber(stem, curves, title)


def _robust(
    options: Namespace, receivers: Sequence[Receiver], bank: ChannelBank, normalize: str, jobs: Jobs
) -> _Writer:
    points = options.snr or default_snrs(bank.antennas)
    if options.ebno:
        points = [snr_at(ebno, reference_grid()) for ebno in options.ebno]
    if options.slots:
        most, extent = options.slots * len(bank), f" x {options.slots} bursts a point"
    else:
        most = options.max_frames or _MOST_FRAMES
        extent = f"; a point ends at {ENOUGH_LOST} lost frames or {most:,} sent"
    frames = load_motion().imus()
    with tqdm(total=most * len(set(points)), unit="frame", disable=None, leave=False) as bar:
        curves = measure_loss(
            *(receivers, bank, points, frames, jobs, most),
            stop_early=not options.slots,
            normalize=normalize,
            seed=options.seed,
            progress=bar.update,
        )
    title = _title(options, bank, normalize, extent)
    print(title, loss_tables(curves), sep="\n")
    return lambda stem: write_loss(stem, curves, bank.antennas, normalize, title)


def _title(options: Namespace, bank: ChannelBank, normalize: str, extent: str) -> str:
    link = "the coded link, " if options.profile == "robust" else ""
    antennas = "1 antenna" if bank.antennas == 1 else f"{bank.antennas} antennas"
    return (
        f"Simulated: {link}{options.qam}-QAM, {antennas}, "
        f"{len(bank)} channels{extent}\nScaling: {scaling(normalize)}"
    )
