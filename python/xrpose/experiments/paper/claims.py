"""Each claim of the paper, judged by a stated criterion against what one run measured."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from xrpose.experiments.paper.measurements import Measurements
from xrpose.experiments.paper.pictures import STRIP_FRAMES, VISIBLE_DEG
from xrpose.report.curves import scientific

HEADER = ("The paper's claim", "Measured here", "Where and why they differ", "Verdict", "Criterion")
HOLDS, IN_PART, FAILS = "holds", "holds in part", "does not hold"
NOT_MEASURED = "not measured in this run"

_RESNET, _FAST, _LS, _PERFECT = "resnet, 2P", "fast, 2P", "ls, 2P", "perfect, 2P"
_RESNET_1P, _FAST_1P, _LS_1P, _PERFECT_1P = "resnet, 1P", "fast, 1P", "ls, 1P", "perfect, 1P"
_LINK_ERROR = "link_angle_error_deg"


class Claim(NamedTuple):
    """The columns of HEADER."""

    text: str
    measured: str
    explanation: str
    verdict: str
    criterion: str


def judge(run: Measurements) -> list[Claim]:
    claims = (
        _gain_with_two_pilots,
        _gap_with_one_pilot,
        _perfect_csi,
        _mse_from_8_bits,
        _mse_at_6_bits,
        _enough_bits,
        _angle_error,
        _angle_error_saved,
        _poses_with_one_pilot,
    )
    return [claim(run) for claim in claims]


def tally(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    verdicts = (HOLDS, IN_PART, FAILS, NOT_MEASURED)
    parts = [f"{verdict}: {counts[verdict]}" for verdict in verdicts if counts[verdict]]
    return f"Verdicts on {len(claims)} claims. {'; '.join(parts).capitalize()}."


def _gain_with_two_pilots(run: Measurements) -> Claim:
    resnet, fast, perfect = (run.gain(link, _LS, 1e-4) for link in (_RESNET, _FAST, _PERFECT))
    explanation = "Perfect CSI bounds the gain. The shipped ResNet trained briefly."
    if math.isnan(resnet):
        explanation = "A gain can be read only if both curves fall through 1e-4 within the sweep."
    if not math.isnan(deciding := run.deciding_channels(_LS, 1e-4)):
        explanation += (
            f" Near 1e-4, half of ls's errors come from {deciding:.0f} of the "
            f"{len(run.curves[0].errors)} channels; the fewer, the more the gain is down to luck."
        )
    return Claim(
        "With 2P the neural receiver gains 5 dB on LS-LMMSE at a BER of 1e-4 (Fig. 6).",
        f"resnet: {_db(resnet)}. fast: {_db(fast)}. Perfect CSI: {_db(perfect)}.",
        explanation,
        _verdict(_within(resnet, low=4), _within(resnet, low=1)),
        "The gain is at least 4 dB. In part: at least 1 dB.",
    )


def _gap_with_one_pilot(run: Measurements) -> Claim:
    ber = {link: run.slot_ber(link) for link in (_LS_1P, _RESNET_1P, _FAST_1P, _LS, _RESNET)}
    gap_1p, gap_2p = _ratio(ber[_LS_1P], ber[_RESNET_1P]), _ratio(ber[_LS], ber[_RESNET])
    worsening = np.min([_ratio(ber[_LS_1P], ber[_LS]), _ratio(ber[_RESNET_1P], ber[_RESNET])])
    near, far = (_rate(run.at("symbol_ber", _LS_1P, symbol)) for symbol in (3, 13))
    return Claim(
        "1P shows a similar gap, with more errors for both receivers.",
        f"BER at 5 dB. {'; '.join(f'{link}: {_rate(rate)}' for link, rate in ber.items())}.",
        "A curve with an error floor has no gap in dB, so this compares error rates. With 1P, "
        f"ls's BER is {near} just after the pilot and {far} in the last symbol; any rise comes "
        "from Doppler. Table I's ten 3 x 3 convolutions reach 10 symbols and the last is 11 from "
        "the pilot; the shipped 1P ResNet dilates four of them in time, at the same size and cost.",
        _verdict(_within(_ratio(gap_1p, gap_2p), low=0.5), _within(worsening, low=1.2)),
        "At 5 dB, ls's BER over resnet's is at least half as large with 1P as with 2P, and both "
        "make at least 20% more errors with 1P. In part: one of the two.",
    )


def _perfect_csi(run: Measurements) -> Claim:
    gain = run.gain(_PERFECT_1P, _PERFECT, 1e-3)
    return Claim(
        "Perfect CSI gives the same BER with 2P and 1P.",
        f"1P's gain at 1e-3: {_db(gain)}.",
        "Eb/N0 counts the pilots' energy, so in theory 1P gains 10 log10(13/12) = 0.35 dB.",
        _verdict(_within(gain, -1, 1)),
        "The curves fall through 1e-3 within 1 dB of each other.",
    )


def _mse_from_8_bits(run: Measurements) -> Claim:
    resnet, fast, ls = (run.at("imu_mse", link, 8) for link in (_RESNET, _FAST, _LS))
    return Claim(
        "From 8 bits at 5 dB, the IMU MSE is 3e-5 with the neural receiver and 1.3e-4 with "
        "LS-LMMSE (Fig. 7). The abstract says 5e-4.",
        f"At 8 bits with 2P. resnet: {_rate(resnet)}. fast: {_rate(fast)}. ls: {_rate(ls)}.",
        "Quantization plus 4/3 of the BER of the frame's bits predicts "
        f"{_rate(run.predicted_mse('frame_ber', _RESNET, 8))} for resnet and "
        f"{_rate(run.predicted_mse('frame_ber', _LS, 8))} for ls. The paper scales values by its "
        "test set's range; a live transmitter cannot, so here full scale is fixed.",
        _verdict(_within(resnet, high=2 * 3e-5), _within(ls, 1.3e-4 / 2, 2 * 1.3e-4)),
        "resnet's MSE is at most twice 3e-5, and ls's is within a factor of two of 1.3e-4. "
        "In part: one of the two.",
    )


def _mse_at_6_bits(run: Measurements) -> Claim:
    resnet, fast = (run.at("imu_mse", link, 6) for link in (_RESNET, _FAST))
    return Claim(
        "6 bits at 5 dB give an MSE of 1.8e-4.",
        f"With 2P. resnet: {_rate(resnet)}. fast: {_rate(fast)}.",
        f"Quantization alone costs {_rate(run.at('rounding_mse', run.links[0], 6))} here, where "
        "values are rounded to the nearest level. The authors' code rounds down.",
        _verdict(_within(resnet, high=2 * 1.8e-4)),
        "resnet's MSE is at most twice 1.8e-4.",
    )


def _enough_bits(run: Measurements) -> Claim:
    mse, link, true = (
        [run.at(metric, _RESNET, bits) for bits in (8, 10)]
        for metric in ("imu_mse", _LINK_ERROR, "angle_error_deg")
    )
    return Claim(
        "8 bits are enough: more do not lower the error.",
        f"resnet, 2P at 8 and 10 bits. MSE: {' and '.join(map(_rate, mse))}. Angle error from the "
        f"link: {' and '.join(map(_degrees, link))}. Against the true pose: "
        f"{' and '.join(map(_degrees, true))}.",
        "An error levels off where bit errors outweigh quantization, so the BER sets the knee. "
        "A rare wrong bit weighs more in a mean square than in a mean angle.",
        _verdict(_within(_ratio(*mse), high=2), _within(_ratio(*link), high=2)),
        "Going from 8 to 10 bits halves neither the MSE nor the angle error from the link. "
        "In part: it halves only one.",
    )


def _angle_error(run: Measurements) -> Claim:
    authors, link, true = (
        float(np.max([run.at(metric, _RESNET, bits) for bits in range(7, 11)]))
        for metric in ("authors_error_rad", _LINK_ERROR, "angle_error_deg")
    )
    return Claim(
        "From 7 bits the angular error is under 0.01° (Fig. 10).",
        f"resnet, 2P at its worst from 7 to 10 bits. From the link: {_degrees(link)}. Against the "
        f"true pose: {_degrees(true)}. By the authors' code: {_shown(authors, '{:.4f} rad')}.",
        "The authors' code measures radians, not degrees, and compares the MLP's output on "
        "received frames with its output on clean ones. That leaves out the MLP's own error.",
        _verdict(_within(link, high=0.01)),
        "The angle error from the link is at most 0.01° at every depth from 7 bits.",
    )


def _angle_error_saved(run: Measurements) -> Claim:
    def saving(metric: str, link: str) -> float:
        return 1 - _ratio(run.at(metric, link, 9), run.at(metric, _LS, 9))

    resnet = saving(_LINK_ERROR, _RESNET)
    return Claim(
        "At 9 bits the neural receiver's angular error is 37% below LS-LMMSE's.",
        f"From the link, with 2P. resnet: {_below(resnet)}. "
        f"fast: {_below(saving(_LINK_ERROR, _FAST))}.",
        "The share depends on the channels, the pose model and the motion; the paper's DIP-IMU may "
        "not be passed on. Against the true pose, which counts the MLP's own error, resnet is "
        f"{_below(saving('angle_error_deg', _RESNET))}.",
        _verdict(_within(resnet, low=0.3), _within(resnet, low=0.1)),
        "resnet's error from the link is at least 30% below ls's. In part: at least 10%.",
    )


def _poses_with_one_pilot(run: Measurements) -> Claim:
    strong, weak = run.at(_LINK_ERROR, _RESNET_1P, 8), run.strip(_RESNET_1P, -3)
    return Claim(
        "With 1P, poses match the truth at 5 dB and show slight errors at -3 dB (Figs. 8, 9).",
        f"From the link, at 8 bits. resnet: {_degrees(strong)} at 5 dB, {_degrees(weak)} at -3 dB. "
        f"ls: {_degrees(run.strip(_LS_1P, -3))} at -3 dB.",
        f"The figure at 5 dB is Fig. 10's. Those at -3 dB rest on the strip's {STRIP_FRAMES} "
        "frames. Against the true pose, which counts the MLP's own error, resnet at 5 dB is "
        f"{_degrees(run.at('angle_error_deg', _RESNET_1P, 8))} off.",
        _verdict(_within(strong, high=VISIBLE_DEG), _within(weak, high=5)),
        f"With resnet the link adds at most {VISIBLE_DEG}° at 5 dB, and at most 5° at -3 dB. "
        "In part: one of the two.",
    )


def _verdict(*conditions: bool | None) -> str:
    if None in conditions:
        return NOT_MEASURED
    if all(conditions):
        return HOLDS
    return IN_PART if any(conditions) else FAILS


def _within(value: float, low: float = -math.inf, high: float = math.inf) -> bool | None:
    return None if math.isnan(value) else bool(low <= value <= high)


def _ratio(numerator: float, denominator: float) -> float:
    """NaN over zero, since a rate of zero means only that too few bits were sent."""
    return numerator / denominator if denominator else math.nan


def _shown(value: float, form: str) -> str:
    return "not measured" if math.isnan(value) else form.format(value)


def _rate(value: float) -> str:
    return _shown(value, scientific(value))


def _db(value: float) -> str:
    return _shown(value, "{:.1f} dB")


def _degrees(value: float) -> str:
    return _shown(value, "{:.2f}°")


def _below(share: float) -> str:
    return _shown(abs(share), "{:.0%} below" if share >= 0 else "{:.0%} above")
