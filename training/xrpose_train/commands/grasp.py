"""`xrpose-train grasp`: calibrate a grasp classifier."""

from argparse import Namespace

from xrpose.errors import InputError, require_one_of
from xrpose.inputs.emg import read_emg
from xrpose.sensing.emg.grasp import SIMULATED
from xrpose.sensing.emg.simulated import RATE
from xrpose_train.commands.provenance import claim_model_file, provenance
from xrpose_train.grasp import calibrate, simulated_recording


def main(options: Namespace) -> None:
    claim_model_file(options.out)
    if options.recording.name == SIMULATED and not options.recording.exists():
        require_one_of("the simulated arm's rate", options.rate, (RATE,))
        recording = simulated_recording()
    else:
        recording = read_emg(options.recording, options.select)
    source = f"{options.recording.name}, {len(recording.samples) / options.rate:.0f} s"
    envelope = options.signal and options.signal == "envelope"
    try:
        setup, labels = calibrate(
            *(recording, options.rate, options.out, options.method, envelope, options.seed),
            metadata=provenance(options, source, "none"),
        )
    except InputError as error:
        raise InputError(f"{options.recording}: {error}") from None
    kind = "an envelope" if setup.envelope else "raw sEMG"
    print(f"wrote {options.out}: {setup.channels} channels of {kind}; labels {', '.join(labels)}")
    if dead := [str(at + 1) for at, level in enumerate(setup.silence) if level == float("inf")]:
        print(f"dead, and left out: channel {', '.join(dead)}")
