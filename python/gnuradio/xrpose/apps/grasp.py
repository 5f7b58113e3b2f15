"""`xrpose grasp`: label an sEMG recording."""

from argparse import Namespace

import numpy as np

from xrpose import InputError
from xrpose.formats.results import ResultFile
from xrpose.formats.rows import write_csv
from xrpose.inputs.emg import read_emg
from xrpose.sensing.emg.features import WINDOW_SECONDS
from xrpose.sensing.emg.grasp import GraspReader
from xrpose.sensing.emg.labels import label_key


def main(options: Namespace) -> None:
    out = ResultFile(options.out, [options.recording, options.model])
    reader = GraspReader(options.model, options.rate)
    recording = read_emg(options.recording, options.select, reader.columns)
    ends, probabilities, measured = reader.read(recording.samples)
    if not len(ends):
        raise InputError(f"{options.recording}: is shorter than one window, {WINDOW_SECONDS} s")
    times = ends - reader.setup.length / reader.rate / 2
    labels = np.where(measured, np.array(reader.labels, object)[probabilities.argmax(axis=1)], "")
    with out.writing() as path:
        write_csv(path, [("time", "label"), *zip(times.round(4).tolist(), labels, strict=True)])
    print(f"{len(labels)} labels in {options.out}")
    if recording.labels is not None:
        truth = recording.labels[reader.setup.middles][: len(labels)]
        agree = [label_key(a) == label_key(b) for a, b in zip(truth, labels, strict=True) if a]
        if agree:
            print(f"{np.mean(agree):.1%} agree with the recording's own")
