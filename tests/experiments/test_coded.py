import csv
import json

import numpy as np
import pytest
from scipy import stats

from xrpose import ChannelBank, Numerology, Receiver, ResourceGrid, find_mode
from xrpose.experiments.coded import measure_loss
from xrpose.experiments.coded_batch import Link
from xrpose.experiments.intervals import proportion_interval
from xrpose.experiments.jobs import Jobs
from xrpose.inputs.motion import load_motion

FRAMES = load_motion().imus()
FORMAT_1 = find_mode("convolutional")


def flat(gains):
    gain = np.array(gains, np.complex64).reshape(-1, 1, 1)
    return ChannelBank(gain, *np.zeros((2, len(gain), 1), np.float32))


def sweep(names, bank, snr_db, most, mode=FORMAT_1, threads=None, **settings):
    links = [Link(mode, Receiver(name, mode.grid)) for name in names]
    with Jobs(threads=threads) as jobs:
        return measure_loss(links, bank, snr_db, FRAMES, jobs, most, **settings)


def test_independent_frames_get_clopper_and_pearsons_interval():
    events = np.arange(400) < 7
    exact = stats.binomtest(7, 400).proportion_ci()
    assert proportion_interval(events, np.arange(400)) == pytest.approx(exact, rel=0.01)
    assert proportion_interval(events, np.zeros(400, int)) == pytest.approx(exact)


def test_the_interval_covers_the_truth_although_a_few_channels_make_all_losses():
    rng, channels = np.random.default_rng(0), np.arange(3000) % 300
    draws = (rng.beta(0.02, 0.98, 300)[channels] > rng.random(3000) for _ in range(500))
    low, high = np.transpose([proportion_interval(lost, channels) for lost in draws])
    assert 0.93 < np.mean((low < 0.02) & (high > 0.02)) < 0.99
    for lost in (0, 1):  # None of 300 channels being bad allows for 1.2% that are.
        assert proportion_interval(np.arange(3000) < lost, channels)[1] == pytest.approx(
            0.0122, 0.01
        )


@pytest.mark.parametrize("numerology", [Numerology(), Numerology(spacing=60e3, symbols=20)])
def test_exactly_the_frames_on_dead_channels_are_lost(numerology):
    bank, mode = (
        flat([1, 1, 1e-3, 1]),
        find_mode("convolutional", ResourceGrid(numerology=numerology)),
    )
    for curve in sweep(["ls", "perfect"], bank, [20], 200, mode, normalize="bank"):
        [point] = curve.points
        assert point.frames_lost == 50 and not point.rough
        np.testing.assert_array_equal(point.frame_lost, point.channels == 2)
        np.testing.assert_array_equal(point.burst_lost, point.frame_lost)
        assert point.missed.sum() == (50 if curve.link.receiver.name == "ls" else 0)
        assert 0.2 < point.angle_error.mean() < 0.5


@pytest.mark.parametrize("mode", ["qpsk-14", "qam64-3"])
def test_in_format_2_a_frame_needs_two_dead_channels_in_a_row_to_be_lost(mode):
    bank = flat([1, 1, 1e-3, 1e-3])
    for curve in sweep(["fast", "perfect"], bank, [25], 240, find_mode(mode), normalize="bank"):
        [point] = curve.points
        dead = point.channels >= 2
        np.testing.assert_array_equal(point.burst_lost, dead)
        np.testing.assert_array_equal(point.frame_lost[:-1], dead[:-1] & dead[1:])
        assert point.angle_error.mean() < 0.5


@pytest.mark.parametrize("delays", [(0, 10e-6), (20e-6, 20e-6)])
def test_the_bound_times_its_window_by_the_strong_path(delays):
    gain, delay = np.array([[[0.1, 1]]], np.complex64), np.array([delays], np.float32)
    [curve] = sweep(["perfect"], ChannelBank(gain, delay, 0 * delay), [3], 40)
    assert curve.points[0].frames_lost == 0


def test_a_crossing_between_all_and_nothing_is_given_as_a_range(command, tmp_path):
    flat([1]).save(tmp_path / "wire.npz")
    line = "ber --profile robust --channels wire.npz --receiver ls --snr -9 20 --slots 60"
    printed = command(*line.split(), "--mode", "qpsk-8", "convolutional").stdout
    assert printed.count("-9 to 20 dB") == 4 and "ls, qpsk-8" in printed


def test_the_loss_under_rayleigh_fading_is_the_outage_below_the_codes_threshold():
    """The code loses half its packets where a steady channel has an SNR of about -0.3 dB."""
    [steady] = sweep(["perfect"], flat([1]), [-1.5, -0.5, 0.5], 120)
    threshold, *_ = steady.snr_at(0.5)
    assert -1.5 < threshold < 0
    bank = flat(stats.expon.ppf((np.arange(480) + 0.5) / 480) ** 0.5)
    perfect, fast, ls = sweep(["perfect", "fast", "ls"], bank, [6], 480, normalize="bank")
    outage = stats.expon.cdf(10 ** ((threshold - 6) / 10))
    assert perfect.points[0].frame_lost.mean() == pytest.approx(outage, rel=0.1)
    assert perfect.points[0].frames_lost < fast.points[0].frames_lost < ls.points[0].frames_lost


def test_a_point_goes_on_until_it_has_50_losses_or_reaches_the_cap():
    bank = flat([1] * 39 + [1e-3])
    [curve] = sweep(["perfect"], bank, [-20, 20, 80], 2500, normalize="bank")
    sent = [len(point.frame_lost) for point in curve.points]
    assert sent[0] == 1200 and 2000 <= sent[1] < 2500 and sent[2] == 2500
    assert [point.rough for point in curve.points] == [False, False, True]


def test_the_numbers_depend_on_the_seed_but_not_on_threads_or_other_receivers():
    bank = ChannelBank.load(antennas=1)
    [alone] = sweep(["ls"], bank, [5], 150, threads=1)
    _, together = sweep(["perfect", "ls"], bank, [5], 150, threads=2)
    [other] = sweep(["ls"], bank, [5], 150, seed=1)
    np.testing.assert_equal(vars(alone.points[0]), vars(together.points[0]))
    assert (other.points[0].frame_lost != alone.points[0].frame_lost).any()


def test_the_command_marks_rough_points_and_names_the_scaling(command, tmp_path):
    line = "ber --profile robust --antennas 1 --ebno 25 -3 --max-frames 120 --receiver ls --out o"
    printed = command(*line.split()).stdout
    with (tmp_path / "o/ber.csv").open() as file:
        low, high = rows = list(csv.DictReader(file))
    assert ",".join(low).startswith("receiver,snr_db,frame_loss,low,high,burst_loss,link_angle_err")
    assert float(low["snr_db"]) == pytest.approx(-3 + 10 * np.log10(2 * 12 / 14 * 116 / 128))
    assert [(row["rough"], row["normalize"]) for row in rows] == [("0", "paths"), ("1", "paths")]
    assert all(float(x["low"]) <= float(x["frame_loss"]) <= float(x["high"]) for x in rows)
    assert float(low["link_angle_error_deg"]) > 3 * float(high["link_angle_error_deg"])
    assert "Scaling: paths" in printed and "%*" in printed and "fewer than 50" in printed
    assert (tmp_path / "o/ber.png").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run --snr 3 --ebno 5", "not allowed with"),
        ("ber --snr 3 --ebno 5", "not allowed with"),
        ("ber --profile robust --snr nan", "SNR must be within"),
        ("run --mode fastest", "the mode must be one of qpsk-14, "),
        ("run --mode qam16-4 --qam 4", "are for the convolutional mode, not qam16-4"),
        ("tx --sigmf air --user 20 --users 6", "past the last of this mode's 24 time slots"),
        ("run --mode qpsk-8 --profile paper", "no meaning with --profile paper"),
        ("run --users 25", "from 1 to 24 in this mode"),
        ("ber --max-frames 10", "no meaning with --profile paper"),
    ],
)
def test_options_that_make_no_sense_are_refused(command, line, message):
    result = command(*line.split())
    assert result.returncode and message in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize(
    "line", ["--ebno 8", "--ebno 8 --qam 64 --pilots 1P", "--snr 9.91 --normalize bank"]
)
def test_every_mode_of_the_coded_link_gets_the_same_noise(command, tmp_path, line):
    flat([1]).save(tmp_path / "wire.npz")
    result = command(*f"run {line} --channels wire.npz --duration 0.5 --record air".split())
    power = np.mean(abs(np.fromfile(tmp_path / "air.sigmf-data", np.complex64)) ** 2)
    signal = 0.2**2 * 116 / 128
    assert 10 * np.log10(signal / (power - signal * 2640 / 2666)) == pytest.approx(9.91, abs=0.3)
    settings = json.loads((tmp_path / "out/report.json").read_text())["settings"]
    assert ("snr" in settings) == ("--snr" in line) != ("ebno" in settings)
    assert settings["normalize"] == ("bank" if "bank" in line else "paths")
    for text in (result.stdout, (tmp_path / "out/report.html").read_text()):
        assert f"{settings['normalize']} (" in text and "channel scaling" in text
