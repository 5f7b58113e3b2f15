"""Each claim of the paper, beside what this project measures."""

from collections.abc import Mapping, Sequence

import numpy as np

from xrpose.link.ber import Curve
from xrpose.report.curves import Line, scientific

HEADER = ("The paper's claim", "Measured here", "Where and why they differ")


def claim_rows(
    curves: Sequence[Curve], lines: Mapping[str, Sequence[Line]], strips: Mapping[str, float]
) -> list[tuple[str, str, str]]:
    ber = {f"{curve.receiver}, {curve.grid.pilots}": curve for curve in curves}

    def gain(better: str, worse: str, target: float = 1e-4) -> str:
        low, high = ber[better].ebno_at(target), ber[worse].ebno_at(target)
        if low is None or high is None:
            absent = better if low is None else worse
            return f"none, as {absent} does not cross {scientific(target, 0)} in the sweep"
        return f"{high - low:.1f} dB"

    def ber_at_5(*names: str) -> str:
        rates = (np.interp(5, ber[name].ebno_db, ber[name].ber) for name in names)
        return "; ".join(f"{n}: {scientific(rate)}" for n, rate in zip(names, rates, strict=True))

    def at(metric: str, receiver: str, bits: int) -> float:
        line = next(x for x in lines[metric] if (x.receiver, x.pilots) == (receiver, "2P"))
        return float(np.interp(bits, line.x, line.y))

    def mse(receiver: str, bits: int) -> str:
        return scientific(at("imu_mse", receiver, bits))

    def saving(receiver: str) -> str:
        ours, baseline = (at("link_angle_error_deg", name, 9) for name in (receiver, "ls"))
        return f"{abs(1 - ours / baseline):.0%} {'below' if ours < baseline else 'above'}"

    return [
        (
            "With 2P the neural receiver gains 5 dB on LS-LMMSE at a BER of 1e-4 (Fig. 6).",
            f"resnet: {gain('resnet, 2P', 'ls, 2P')}. fast: {gain('fast, 2P', 'ls, 2P')}. "
            f"Perfect CSI: {gain('perfect, 2P', 'ls, 2P')}.",
            "At 1e-4 the few channels with deep fades set the curves, so the gain moves by a dB or "
            "more from bank to bank; perfect CSI bounds it. The shipped ResNet trained briefly.",
        ),
        (
            "1P shows a similar gap, with more errors for both receivers.",
            f"BER at 5 dB. {ber_at_5('ls, 1P', 'resnet, 1P', 'fast, 1P', 'ls, 2P', 'resnet, 2P')}.",
            "LS with one pilot has an error floor from Doppler, so there is no gap in dB to read. "
            "Table I's ten 3 x 3 convolutions reach 10 symbols and the last is 11 from the pilot; "
            "the shipped 1P ResNet dilates four of them in time, at the same size and cost.",
        ),
        (
            "Perfect CSI gives the same BER with 2P and 1P.",
            f"1P gains {gain('perfect, 1P', 'perfect, 2P', 1e-3)} at 1e-3.",
            "Eb/N0 counts the pilots' energy, and 10 log10(13/12) is 0.35 dB.",
        ),
        (
            "From 8 bits at 5 dB, the IMU MSE is 3e-5 with the neural receiver and 1.3e-4 with "
            "LS-LMMSE (Fig. 7). The abstract says 5e-4.",
            f"At 8 bits. resnet: {mse('resnet', 8)}. fast: {mse('fast', 8)}. ls: {mse('ls', 8)}.",
            "The MSE is 5e-6 of rounding plus about 4/3 of the BER, which bears out the text and "
            "not the abstract. The paper scales values by its test set's range; a live transmitter "
            "cannot, so here full scale is fixed.",
        ),
        (
            "6 bits at 5 dB give an MSE of 1.8e-4.",
            f"resnet: {mse('resnet', 6)}. fast: {mse('fast', 6)}.",
            "Rounding to the nearest level, as here, costs about 1e-4 at 6 bits.",
        ),
        (
            "8 bits are enough: more do not lower the error.",
            f"resnet's MSE at 7, 8 and 10 bits: "
            f"{', '.join(mse('resnet', bits) for bits in (7, 8, 10))}.",
            "The MSE levels off where bit errors outweigh rounding, so the BER sets the knee.",
        ),
        (
            "From 7 bits the angular error is under 0.01° (Fig. 10).",
            f"resnet at 7 bits. By the authors' code: {at('authors_error_rad', 'resnet', 7):.4f} "
            f"rad. From the link: {at('link_angle_error_deg', 'resnet', 7):.2f}°. "
            f"Against the true pose: {at('angle_error_deg', 'resnet', 7):.1f}°.",
            "The authors' code measures radians, not degrees, and compares the MLP's output on "
            "received frames with its output on clean ones. That leaves out the MLP's own error.",
        ),
        (
            "At 9 bits the neural receiver's angular error is 37% below LS-LMMSE's.",
            f"From the link. resnet: {saving('resnet')}. fast: {saving('fast')}.",
            "The share depends on the pose model and the motion; the paper's DIP-IMU may not be "
            "passed on. Against the true pose, the MLP's own error hides the difference.",
        ),
        (
            "With 1P, poses match the truth at 5 dB and show slight errors at -3 dB (Figs. 8, 9).",
            f"From the link, over the strip. resnet: {strips['resnet, 1P, 5 dB']:.1f}° at 5 dB, "
            f"{strips['resnet, 1P, -3 dB']:.1f}° at -3 dB. "
            f"ls: {strips['ls, 1P, -3 dB']:.1f}° at -3 dB.",
            "They match what the MLP makes of clean frames, which is not quite the sent pose.",
        ),
    ]
