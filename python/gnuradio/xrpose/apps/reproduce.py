"""`xrpose reproduce`: the paper's figures on one page."""

from argparse import Namespace

from tqdm import tqdm

from xrpose import ChannelBank, ResourceGrid
from xrpose.experiments.jobs import Jobs
from xrpose.experiments.paper.claims import tally
from xrpose.experiments.paper.plan import FULL, QUICK
from xrpose.experiments.paper.reproduce import RESULTS, Study, reproduce
from xrpose.formats.results import ResultFolder
from xrpose.inputs.motion import load_poses
from xrpose.phy.receiver import receivers_for


def main(options: Namespace) -> None:
    bank = ChannelBank.load(options.channels)
    names = ["perfect", "fast", "resnet", "ls", *options.receiver]
    grids = ResourceGrid("2P"), ResourceGrid("1P")
    receivers = receivers_for(names, grids, bank.antennas, options.provider)
    sources = f"the {options.channels or 'shipped'} bank and the motion “{options.motion}”"
    plan = FULL if options.full else QUICK
    study = Study(receivers, bank, load_poses(options.motion), sources, plan, options.seed)
    results = ResultFolder(options.out, RESULTS)
    with (
        Jobs(options.cluster, resume=results.path / "reproduce.checkpoint") as jobs,
        tqdm(total=study.work, unit="slot", disable=None, leave=False) as bar,
    ):
        claims = reproduce(study, jobs, results, bar.update)
    for claim in claims:
        print(f"{claim.text}\n    {claim.verdict.upper()}. {claim.measured}")
        print(f"    Criterion: {claim.criterion}")
    print(tally(claims))
    print(f"All figures: {results.path / 'index.html'}")
