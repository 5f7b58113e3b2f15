"""`xrpose-train gesture`: train a gesture classifier, and perhaps run the paper's study."""

from argparse import Namespace

import numpy as np
from tqdm import tqdm

from xrpose.formats.rows import aligned
from xrpose_train.commands.provenance import claim_model_file, provenance
from xrpose_train.commands.runs import training_run
from xrpose_train.export import export
from xrpose_train.gestures.data import read_5gmm, simulate
from xrpose_train.gestures.report import report_folder, write_report
from xrpose_train.gestures.study import Study
from xrpose_train.gestures.trials import NOBODY, Trial


def main(options: Namespace) -> None:
    claim_model_file(options.out)
    report = options.report and report_folder(options.report)
    if options.folder:
        data = read_5gmm(options.folder, options.sessions, options.windows)
    else:
        people = range(options.first_person, options.first_person + options.people)
        data = simulate(people, options.sessions, options.windows)
    print(f"Data: {data.source}")
    trial = Trial(options.network[0], options.input[0], NOBODY, steps=options.steps)
    with training_run(options, data.sweeps[::16, 0].numpy()) as run:
        network, results = trial.train(data, run)
        examples = [{"windows": trial.network_input(data.sweeps[:: len(data.sweeps) // 4][:4])}]
        metadata: dict[str, object] = {"kind": "gesture", "unit": data.unit}
        metadata |= provenance(options, data.source, int(results["steps"]))
        export(network, examples, ["logits"], options.out, metadata, half=True)
        accuracy = np.mean((results["predicted"] == data.gestures)[data.last_session])
        tqdm.write(f"wrote {options.out}; {accuracy:.1%} right on the held-out last session")
        if not options.report:
            return
        study = Study(data, options.network, options.input, options.steps)
        for line in study.run(run, options.report / "trials"):
            tqdm.write(line)
    with report.writing() as folder:
        write_report(study, folder)
    tables = map(aligned, study.tables().values())
    print(*tables, *study.caveats(), options.report / "index.html", sep="\n\n")
