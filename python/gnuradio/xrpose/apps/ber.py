"""`xrpose ber`: receivers side by side on one bank."""

from argparse import Namespace

from tqdm import tqdm

from xrpose import ChannelBank
from xrpose.experiments.ber import measure
from xrpose.experiments.ber_report import ber_table, write_ber
from xrpose.experiments.jobs import Jobs
from xrpose.formats.results import ResultFolder
from xrpose.formats.rows import aligned
from xrpose.phy.receiver import receivers_for


def main(options: Namespace) -> None:
    bank = ChannelBank.load(options.channels, options.antennas)[: options.count]
    receivers = receivers_for(
        options.receiver, options.pilots, options.qam, bank.antennas, options.provider
    )
    results = options.out and ResultFolder(options.out, ("ber.csv", "ber.png"))
    with (
        Jobs(options.cluster) as jobs,
        tqdm(total=len(bank) * options.slots, unit="slot", disable=None, leave=False) as bar,
    ):
        curves = measure(
            receivers, bank, options.ebno, jobs, options.slots, options.seed, progress=bar.update
        )
    print(
        f"Simulated: {options.qam}-QAM, {bank.antennas} antennas, "
        f"{len(bank)} channels x {options.slots} slots a point"
    )
    print(aligned(ber_table(curves)))
    if results:
        with results.writing() as folder:
            write_ber(folder / "ber", curves)
