import csv
import json
import pickle

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from tests.experiments.test_coded import flat, sweep
from xrpose import ChannelBank, InputError, Medium, Numerology, find_mode
from xrpose.channel.collisions import CollidingUsers, Collision
from xrpose.channel.interferers import Interferer
from xrpose.experiments.coded import SweepInterrupted
from xrpose.experiments.coded_batch import Disturbances

RATE, BURST, OCCUPIED, SIGNAL = 3.84e6, 2666, 2640, 0.2**2 * 116 / 128
BANK = ChannelBank.load(antennas=4)[:20]


def heard(text, count=200_000, bank=None):
    medium = Medium(bank or flat([1]))
    medium.add_interferer(text)
    return medium.receive(count)


def level(y):
    return 10 * np.log10(np.mean(abs(y) ** 2) / SIGNAL)


def test_a_tone_has_its_frequency_and_level_from_the_first_sample_on():
    [y] = heard("tone:-300e3:+20")
    np.testing.assert_allclose(abs(y), 10 * SIGNAL**0.5, rtol=1e-3)
    np.testing.assert_allclose(np.angle(y[1:] / y[:-1]), -2 * np.pi * 300e3 / RATE, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "low", "high"), [("noise:7", -2e6, 2e6), ("noise:1e6:7,bandwidth=4e5", 8e5, 12e5)]
)
def test_noise_is_gaussian_and_steady_and_fills_its_band(text, low, high):
    [y] = heard(text, 2**19)
    frequencies, density = signal.welch(y, RATE, nperseg=512, return_onesided=False, detrend=False)
    inside = density[(frequencies > low + 2e4) & (frequencies < high - 2e4)]
    assert inside.mean() * min(high - low, RATE) / SIGNAL == pytest.approx(10**0.7, rel=0.03)
    assert inside.std() < 0.05 * inside.mean() and level(y) == pytest.approx(7, abs=0.1)
    assert np.mean(abs(y) ** 4) / np.mean(abs(y) ** 2) ** 2 == pytest.approx(2, rel=0.03)
    assert np.ptp([level(part) for part in y.reshape(-1, 8, 512).swapaxes(0, 1)]) < 0.3


def test_pulses_have_their_level_while_they_are_on():
    [y] = heard("noise:0,duty=0.25,period=2e-3", 20 * 7680)
    on = (abs(y) > 1e-4).reshape(20, 7680).mean(axis=0) > 0.5
    assert on.sum() == 1920 and level(y) == pytest.approx(-6, abs=0.15)


@pytest.mark.parametrize("rate", [640e3, 3.84e6, 20e6])
def test_a_recording_is_resampled_and_looped_and_its_pauses_do_not_count(tmp_path, rate):
    times = np.arange(round(rate / 100)) / rate
    x = (np.exp(2j * np.pi * 1e5 * times) * (times < 0.004) * 1e-3).astype(np.complex64)
    x.tofile(tmp_path / "a:1.sigmf-data")
    about = {"core:datatype": "cf32_le", "core:sample_rate": rate}
    (tmp_path / "a:1.sigmf-meta").write_text(sigmf.SigMFFile(global_info=about).dumps())
    [y] = heard(f"{tmp_path}/a:1.sigmf-meta:+10", 3 * 38_400)
    on = abs(y) > abs(y).max() / 2
    assert on.mean() == pytest.approx(0.4, abs=0.01) and level(y[on]) == pytest.approx(10, abs=0.1)
    assert abs(np.fft.fft(y)).argmax() * RATE / len(y) == pytest.approx(1e5, abs=100)


def test_the_real_bursts_play_and_a_job_carries_only_its_part(data):
    wifi = f"{data}/iq/wifi/dot11n_6.5mbps.dat:0,rate=20e6,datatype=ci16_le"
    assert -10 < level(heard(wifi)) < 0.1
    nbiot = Interferer.parse(f"{data}/iq/nbiot/V16-beacon-NB-IoT-uplink.sigmf-meta:5e5:0")
    assert len(nbiot.loop) == 0.8 * RATE
    assert len(pickle.dumps(nbiot.excerpt(np.random.default_rng(0), 1000))) < 9000


def test_an_interferer_comes_from_one_direction_unless_it_moves():
    for text, still in (("tone:1e5:0", True), ("tone:1e5:0,moving", False)):
        powers = np.linalg.svd(heard(text, 400_000, BANK)[:, ::100], compute_uv=False)
        assert (powers[1] < 1e-3 * powers[0]) == still


@given(st.lists(st.integers(0, 16_000), max_size=6))
def test_interferers_and_collisions_do_not_depend_on_how_the_stream_is_cut(cuts):
    x = np.exp(1j * np.arange(6 * BURST)) * (np.arange(6 * BURST) % BURST < OCCUPIED)

    def received(cuts):
        medium, pieces = Medium(BANK, seed=3), []
        for text in ("tone:1e6:3,moving", "noise:0,bandwidth=1e6,duty=0.5"):
            medium.add_interferer(text)
        air = CollidingUsers(medium, Collision(3, None, 6), hold=0, offset_spread=12e3)
        edges = sorted({*range(0, len(x), BURST), *(cut % len(x) for cut in cuts)})
        for start, piece in zip(edges, np.split(x, edges[1:]), strict=True):
            if start % BURST == 0:
                air.start_burst(start // BURST % 3, start / RATE)
            pieces += [air(piece, 10), medium.receive(0)]
        return np.hstack(pieces)

    np.testing.assert_allclose(received(cuts), received([]), atol=2e-5)
    alone = Medium(BANK)
    alone.add_interferer("noise:0")
    pieces = [alone.receive(count) for count in np.diff(sorted([0, *cuts, 16_000]))]
    np.testing.assert_array_equal(np.hstack(pieces), heard("noise:0", 16_000, BANK))


@pytest.mark.parametrize("overlap", [0, 0.3, 1])
def test_colliding_bursts_have_their_overlap_and_levels(overlap):
    def alone(sending):
        air = CollidingUsers(Medium(flat([1])), Collision(2, overlap, 10))
        for user in (0, 1):
            air.start_burst(user, 0)
            y = air(np.r_[np.ones(OCCUPIED), np.zeros(BURST - OCCUPIED)] * (user == sending))
        return abs(y[0])

    weak, strong = alone(0), alone(1)
    assert len(weak) == 2 * BURST and np.sum(weak > 0.5) == np.sum(strong > 1.6) == OCCUPIED
    assert np.sum((weak > 0.5) & (strong > 1.6)) == pytest.approx(overlap * OCCUPIED, abs=1)
    assert strong.sum() / weak.sum() == pytest.approx(10**0.5, rel=0.01)


def test_the_overlap_is_uniform_unless_it_is_given():
    rng = np.random.default_rng(0)
    delays = np.array([Collision(4).delays(rng, Numerology()) for _ in range(2000)])
    quartiles = np.percentile(np.ptp(delays, axis=1) / OCCUPIED, [0, 25, 50, 75, 100])
    np.testing.assert_allclose(quartiles, np.linspace(0, 1, 5), atol=0.03)
    assert np.bincount(delays.argmin(axis=1)).min() > 400


def test_a_jammer_on_one_antenna_acts_as_noise():
    jammer, mode = Disturbances([Interferer.parse("noise:+0.5")]), find_mode("convolutional")
    [jammed] = sweep(["ls"], flat([1]), [40], 120, mode, disturbances=jammer)
    assert jammed.points[0].frame_lost.mean() > 0.9
    jammer = Disturbances([Interferer.parse("noise:-8")])
    [weaker] = sweep(["ls"], flat([1]), [40], 120, mode, disturbances=jammer)
    assert weaker.points[0].frames_lost == 0


def test_a_sweep_counts_every_colliding_user():
    touching = Disturbances(collision=Collision(2, 0, 25))
    [curve] = sweep(["fast"], flat([1, 1]), [-15, 10], 80, find_mode(), disturbances=touching)
    faint, clear = curve.points
    assert faint.frame_lost.tolist() == faint.burst_lost.tolist() == [True, False] * 40
    assert not (clear.burst_lost.any() or clear.missed.any()) and clear.angle_error.mean() < 0.5


def test_an_interrupted_sweep_keeps_what_it_has_measured():
    def interrupt(frames):
        raise KeyboardInterrupt

    with pytest.raises(SweepInterrupted) as caught:
        sweep(["perfect"], flat([1]), [-9, 9], 30, progress=interrupt)
    assert [(x.snr_db, x.frames_lost) for x in caught.value.curves[0].points] == [(-9, 30)]


def test_the_commands_state_what_else_was_on_the_air(command, tmp_path):
    line = (
        "--antennas 2 --snr 30 --interferer tone:1e5:-40 --collide 2 --overlap 0 --power-spread 3"
    )
    assert not command("run", "--duration", 0.5, "--users", 4, *line.split()).stderr
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["frames"], report["frames_lost"]) == (120, 0) and "ber" not in report
    expected = {"interferer": ["tone:1e5:-40"], "collide": 2, "overlap": 0, "power_spread": 3}
    assert expected.items() <= report["settings"].items()
    result = command(*f"ber --profile robust --max-frames 20 --out b {line}".split())
    for text in (result.stdout, (tmp_path / "out/report.html").read_text()):
        assert "tone:1e5:-40" in text and "overlap by 0%" in text
    with (tmp_path / "b/ber.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [list(row.values())[-4:] for row in rows] == [["tone:1e5:-40", "2", "0.0", "3.0"]] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("noise", "write it as"),
        ("tone:20", "needs a frequency and a level"),
        ("tone:2e6:0", "its frequency must be from"),
        ("noise:1e999", "its level must be within"),
        ("noise:1e5:0", "needs a bandwidth"),
        ("noise:1e6:0,bandwidth=2e6", "bandwidth must be from"),
        ("tone:0:0,bandwidth=1e5", "an option must be one of duty"),
        ("noise:0,duty", "duty must be a number"),
        ("nose:0", "no file nose.sigmf-meta"),
        ("air:0,rate=1e7", "both a rate and a datatype"),
    ],
)
def test_a_bad_interferer_is_refused_by_cause(text, message):
    with pytest.raises(InputError, match=message):
        Interferer.parse(text)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ber --overlap 0", "--overlap has no meaning with --profile paper"),
        ("run --profile paper --interferer noise:0", "--interferer has no meaning"),
        ("run --collide 2 --users 3", "3 people cannot collide in groups of 2"),
        ("run --power-spread 3", "needs two or more users"),
        ("ber --profile robust --collide 2 --receiver perfect", "a bound only without"),
    ],
)
def test_options_that_make_no_sense_are_refused(command, line, message):
    result = command(*line.split())
    assert result.returncode and message in result.stderr and result.stderr.count("\n") == 1
