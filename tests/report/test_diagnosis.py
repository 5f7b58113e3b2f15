import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from scipy import signal

from tests.report.air import (
    LEVEL,
    RATE,
    amplitude,
    bursts,
    clipped,
    faded,
    noise,
    noisy,
    observe,
    shifted,
    swept,
    tone,
)
from xrpose import Demodulator
from xrpose.formats.recordings import RecordingReader, RecordingWriter
from xrpose.phy.monitor import Monitor
from xrpose.report import reception, scopes
from xrpose.report.diagnosis import diagnose

RELEASED = Path(__file__).parents[1] / "released/0.2.0"
ONE, FULL = bursts(frames=3), bursts(24, frames=3)
N = len(ONE)
LONG = bursts(frames=8)
TIMES = np.arange(len(LONG)) / RATE
HOPS = np.random.default_rng(0).uniform(-1.6e6, 1.6e6, 300)[(TIMES * 1600).astype(int)]
GATE = np.arange(N) % 9000 < 2700


def complaints(survey):
    keys = "clipped", "tones", "wideband", "narrowband", "bursty", "bad_antennas", "missed_bursts"
    return [key for key in keys if survey[key]]


def nbiot(data, length):
    """With 0 dBFS while it sends."""
    x = np.fromfile(
        data / "iq/nbiot/V16-beacon-NB-IoT-uplink.sigmf-data", "<i2", length // 3 + 2 & ~1
    )
    x = signal.resample_poly(x.astype(float).view(complex), 6, 1)[:length]
    powers = abs(x) ** 2
    return x / powers[powers > powers.mean() / 2].mean() ** 0.5


def record(name, x):
    writer = RecordingWriter(name, RATE, 1, frequency=2.45e9)
    writer.write(x.astype(np.complex64)[:, None])
    writer.close()


@pytest.mark.parametrize("x", [ONE, FULL, bursts(86, 2, "qam64-3")], ids=["one", "full", "short"])
@pytest.mark.parametrize("snr", [0, 30])
def test_the_level_is_the_bursts_and_the_floor_the_noise_s(x, snr):
    survey, *_ = observe(noisy(x, LEVEL - snr) + 0.02)
    assert survey["level_dbfs"] == pytest.approx(LEVEL, abs=0.7)
    assert survey["noise_dbfs"] == pytest.approx(LEVEL - snr, abs=0.7)
    assert not complaints(survey)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ONE,
        lambda: faded(FULL, 2),
        lambda: noisy(faded(FULL, 4, seed=1), -70),
        lambda: noisy(faded(ONE, 8), LEVEL + 5),
        lambda: np.rint(noisy(ONE) * 100) / 128,
        lambda: noisy(FULL * amplitude(np.arange(N) // 2666 % 7 * -5), -75),
        lambda: RecordingReader(RELEASED / "paced", RATE).read(10**6).T,
        lambda: RecordingReader(RELEASED / "packed", RATE).read(10**6).T,
    ],
)
def test_clean_air_raises_no_alarm(make):
    survey, diagnosis, _ = observe(make())
    assert survey["level_dbfs"] and not complaints(survey) and diagnosis is None


@pytest.mark.parametrize(("gain", "rail"), [(26, 1), (30, 2047 / 32768), (36, 1), (36, 127)])
def test_clipping_is_counted_at_any_full_scale(gain, rail):
    x = noisy(ONE, -70) * amplitude(gain)
    burst = x[1212:3340]
    truth = np.mean(np.maximum(abs(burst.real), abs(burst.imag)) > 1)
    assert observe(clipped(x) * rail)[0]["clipped"] == pytest.approx(truth, abs=0.02)
    smeared = signal.resample_poly(clipped(signal.resample_poly(x, 5, 2)), 2, 5) * rail
    survey, *_ = observe(smeared, resampled=True)
    if truth < 0.1:
        assert survey["clipped"] is None
    else:
        assert survey["clipped_is_estimate"] and truth / 2 < survey["clipped"] < truth


def test_each_user_has_its_own_offset():
    x = shifted(ONE, 9e3) + np.roll(shifted(bursts(frames=3, first=5), -4.9e3), 20_000)
    users = observe(noisy(x), carrier=2.45e9)[0]["users"]
    assert [user["user"] for user in users] == [0, 5]
    assert [user["offset_hz"] for user in users] == pytest.approx([9e3, -4.9e3], abs=100)
    assert users[1]["offset_ppm"] == pytest.approx(-2, abs=0.05)


@pytest.mark.parametrize("x", [ONE, FULL], ids=["one", "full"])
@pytest.mark.parametrize("level", [-38, -10])
def test_tones_have_their_frequencies_and_levels(x, level):
    survey, *_ = observe(noisy(x) + tone(N, 412.3e3, level) + tone(N, -1850e3, level - 3))
    assert [x["frequency_hz"] for x in survey["tones"]] == pytest.approx([412e3, -1850e3], abs=1e3)
    assert [x["level_dbfs"] for x in survey["tones"]] == pytest.approx([level, level - 3], abs=1)
    assert complaints(survey) == ["tones"]


@pytest.mark.parametrize("x", [ONE, FULL], ids=["one", "full"])
def test_a_jammer_and_pulses_have_their_levels_and_duties(x):
    jammer = np.exp(1j * np.arange(4))[:, None] * noise(N, LEVEL - 5, seed=5)
    survey, *_ = observe(noisy(np.tile(x, (4, 1))) + jammer)
    assert survey["level_dbfs"] == pytest.approx(LEVEL, abs=0.5)
    assert complaints(survey) == ["wideband"] and survey["wideband"]["duty"] == 1
    assert survey["wideband"]["level_dbfs"] == pytest.approx(LEVEL - 5, abs=1)
    assert survey["noise_dbfs"] is None
    assert ("noise floor", "hidden by interference") in reception.table_rows(survey)
    survey, *_ = observe(noisy(x) + GATE * noise(N, LEVEL - 4, seed=5))
    assert survey["bursty"]["above_bursts_db"] == pytest.approx(-4, abs=1.5)
    assert survey["bursty"]["duty"] == pytest.approx(0.3, abs=0.07)


@pytest.mark.parametrize("x", [LONG, FULL], ids=["one", "full"])
@pytest.mark.parametrize(
    "hertz", [HOPS, 300e3 + 75e3 * np.sin(2e3 * np.pi * TIMES)], ids=["hopper", "fm"]
)
def test_a_narrow_interferer_is_neither_level_nor_noise(x, hertz):
    survey, *_ = observe(noisy(x) + swept(hertz[: len(x)], LEVEL + 20))
    assert survey["level_dbfs"] == pytest.approx(LEVEL, abs=1)
    assert survey["noise_dbfs"] == pytest.approx(LEVEL - 20, abs=2.5)
    assert complaints(survey) == ["narrowband"]
    assert survey["narrowband"]["above_bursts_db"] == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize(("duty", "kind"), [(0.3, "bursty"), (1, "wideband")])
def test_a_strong_jammer_does_not_raise_the_level(duty, kind):
    x = faded(LONG, 2)
    jammer = faded(noise(len(LONG), LEVEL + 20, seed=5), 2, seed=1)
    survey, *_ = observe(noisy(x) + jammer * (duty > TIMES / 10e-3 % 1))
    level, jamming = (10 * np.log10(np.mean(abs(y[:, 1212:3340]) ** 2)) for y in (x, jammer))
    assert survey["level_dbfs"] == pytest.approx(level, abs=2 if duty == 1 else 0.5)
    assert reception.status_parts(survey)[0].startswith("level about") == (duty == 1)
    assert survey[kind]["level_dbfs"] == pytest.approx(jamming, abs=1)


def test_a_jammer_that_starts_midway_on_one_antenna_is_the_cause():
    x = noisy(LONG) + noise(len(LONG), LEVEL + 20, seed=5) * (TIMES > 0.065)
    survey, diagnosis, monitor = observe(x, sent=8)
    assert diagnosis.cause == "interference"
    assert survey["wideband"]["above_bursts_db"] == pytest.approx(20, abs=1)
    assert survey["wideband"]["duty"] == pytest.approx(0.5, abs=0.25)
    monitor.take_samples(x[None, -70_000:])  # A later second holds nothing but the jammer.
    monitor.measure(ended=True)
    for figures in survey, monitor.survey(latest=True):
        assert figures["noise_dbfs"] == pytest.approx(LEVEL - 20, abs=0.5)
        assert figures["wideband"]["level_dbfs"] == pytest.approx(LEVEL + 20, abs=0.5)


@pytest.mark.parametrize("x", [ONE, FULL], ids=["one", "full"])
@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda x: np.nan * x, "nan"),
        (lambda x: 0 * x, "silent"),
        (lambda x: 0 * x + 0.3, "silent"),
        (lambda x: noise(N, -95, seed=4), "weak"),
        (lambda x: noise(N, LEVEL - 35, seed=4), "weak"),
        (lambda x: noise(N, LEVEL - 20, seed=4), "weak"),
        (lambda x: (x + noise(N, LEVEL - 20, seed=4)) / 10, "weak"),
        (lambda x: x + noise(N, LEVEL, seed=4), "noisy"),
        (lambda x: noise(N, LEVEL + 20, seed=4), "noisy"),
    ],
)
def test_a_bad_antenna_is_named_and_left_out(x, make, fault):
    survey, *_ = observe([noisy(x), make(x)])
    assert survey["bad_antennas"] == [{"antenna": 1, "fault": fault}]
    assert survey["level_dbfs"] == pytest.approx(LEVEL, abs=0.5)
    assert survey["noise_dbfs"] == pytest.approx(LEVEL - 20, abs=0.7)


def test_antennas_are_judged_by_damaged_bursts_too_but_not_without_any():
    dead = noise(N, LEVEL - 10, seed=4)
    survey, diagnosis, _ = observe([dead, noisy(ONE, LEVEL + 5)])
    assert survey["bad_antennas"] == [{"antenna": 0, "fault": "weak"}]
    assert survey["level_dbfs"] == pytest.approx(LEVEL, abs=1) and diagnosis.cause == "too weak"
    assert not observe([dead, noise(N, LEVEL + 5)])[0]["bad_antennas"]


@pytest.mark.parametrize("gains", [[1, 1], [1, 1, 1, 1], [1, 1j, -1]])
def test_noise_that_is_the_same_on_all_antennas_is_no_jammer(gains):
    survey, *_ = observe(np.outer(gains, noisy(ONE)))
    assert not complaints(survey)
    assert [survey["level_dbfs"], survey["noise_dbfs"]] == pytest.approx([-30, -50], abs=0.5)


@pytest.mark.parametrize("resampled", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_pulses_and_slow_tones_are_not_clipping(seed, resampled):
    pulses = noise(N, LEVEL + 20, seed + 5) * (TIMES[:N] * 2500 % 1 < 0.1)
    slow = tone(N, 100, LEVEL + 20) * 1j ** (seed / 3)
    for x in noisy(faded(ONE, 2)) + faded(pulses, 2, seed), noisy(ONE) + slow:
        assert not observe(x, resampled=resampled)[0]["clipped"]


def test_no_cause_is_named_unless_frames_are_lost():
    survey, _, monitor = observe(noisy(ONE) + tone(N, 420e3, LEVEL + 10))
    counts = Counter(delivered=60, failed_crc=40, collisions=10, concealed=0)
    assert diagnose(survey, counts, monitor.numerology) is None
    assert diagnose(survey, counts | Counter(concealed=7), monitor.numerology)


def test_real_nb_iot_is_another_signal_and_no_collision(data):
    other = nbiot(data, len(LONG)) * amplitude(LEVEL)
    diagnosis = observe(noisy(other))[1]
    assert diagnosis.cause == "another signal" and "fills the band" not in diagnosis.evidence
    survey, diagnosis, _ = observe(noisy(LONG) + 10 * other)
    assert diagnosis.cause == "interference" and not survey["missed_bursts"]
    assert survey["level_dbfs"] == pytest.approx(LEVEL, abs=0.5)


def test_the_evidence_agrees_with_the_counts():
    survey, _, monitor = observe(noise(N, -40))
    evidence = diagnose(survey, Counter(failed_crc=5), monitor.numerology).evidence
    assert evidence == "none of 5 possible bursts decoded in noise at -40 dBFS"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: 0 * ONE, "all zeros"),
        (lambda: np.nan * ONE, "NaN samples"),
        (lambda: ONE[:100], "no samples"),
        (lambda: noise(N, -60), "no signal"),
        (lambda: signal.lfilter(signal.firwin(31, 0.8), 1, noise(N, -50)), "no signal"),
        (lambda: noisy(ONE, LEVEL + 5), "too weak"),
        (lambda: noisy(ONE, LEVEL + 20), "noise or a jammer"),
        (lambda: clipped(bursts(1, 3, "qam64-3", level=6)), "clipping"),
        (lambda: noisy(tone(N, 1e5, -20)), r"interference \(tone at \+100 kHz"),
        (lambda: noisy(shifted(ONE, -400e3)), "about (39|40|41)0 kHz below"),
        (lambda: noisy(shifted(FULL, 1e6)), "kHz above"),
        (lambda: noisy(signal.resample_poly(faded(ONE, 1)[0], 5, 4)), "1.25 times as fast"),
        (lambda: noisy(signal.resample_poly(FULL, 1, 2)), "0.5 times as fast"),
        (lambda: noisy(ONE + np.roll(bursts(frames=3, first=1), 400)), "collisions"),
        (lambda: noisy(FULL) + tone(N, 420e3, LEVEL), r"^interference \(tone"),
        (lambda: noisy(bursts(86, 3, "qam64-3"), -55) + tone(N, 420e3, -40.5), "^interference"),
    ],
)
def test_the_cause_is_named(make, words):
    assert re.search(words, str(observe(make())[1]))


@pytest.mark.parametrize(
    ("name", "up", "down"),
    [
        ("wifi/dot11n_6.5mbps.dat", 1, 1),
        ("wifi/dot11n_6.5mbps.dat", 24, 125),
        ("nbiot/V16-beacon-NB-IoT-uplink.sigmf-data", 1, 1),
        ("nbiot/V16-beacon-NB-IoT-uplink.sigmf-data", 6, 1),
    ],
)
def test_real_signals_of_other_links_are_not_taken_for_this_one(data, name, up, down):
    x = np.fromfile(data / "iq" / name, "<i2", 400_000).astype(float).view(complex) / 32768
    assert observe(signal.resample_poly(x, up, down))[1].cause == "another signal"


@given(
    st.integers(0, 3000) | st.just(70_000),
    st.lists(st.sampled_from([0, 1e-30, 1e-9, 1, 1e6, 1e30, np.nan]), min_size=1, max_size=3),
    st.sampled_from([ONE, FULL, noise(N, 0), np.ones(N), tone(N, 3e4, 0), 1.0 * GATE]),
)
def test_any_samples_give_finite_figures_and_words(length, scales, x):
    survey, diagnosis, monitor = observe(np.outer(scales, x[:length]))
    json.dumps(survey, allow_nan=False)
    points = scopes.constellation_points(monitor.constellation())
    shown = [*reception.status_parts(survey), *reception.table_rows(survey), str(diagnosis)]
    shown += [scopes.spectrum_svg(survey["spectrum"]), scopes.constellation_svg(points)]
    assert not re.search(r"\b(nan|inf)\b|-\d\d\d dBFS(?<!-1[0-3]\d dBFS)", str(shown))


def test_a_full_cell_has_its_level_under_a_jammer_20_db_stronger():
    x = noisy(faded(FULL, 4)) + noise((4, 1), 0, seed=9) * noise(N, LEVEL + 20, seed=5)
    monitor, found = Monitor(4), Demodulator(receiver="ls")(FULL[None].astype(np.complex64))
    monitor.take_bursts(found, monitor.take_samples(x))
    monitor.measure(ended=True)
    assert monitor.survey()["wideband"]["above_bursts_db"] == pytest.approx(20, abs=3)


def test_bursts_may_come_late_and_in_any_order():
    x = noisy(bursts(3, frames=6))[None].astype(np.complex64)
    waiting, monitor = Demodulator(receiver="ls")(x)[::-1], Monitor()
    for at in range(0, x.shape[1], 7000):
        taken = monitor.take_samples(x[:, at : at + 7000])
        monitor.take_bursts([b for b in waiting if b.sample + 23_000 < taken], taken)
        waiting = [b for b in waiting if b.sample + 23_000 >= taken]
        monitor.measure()
    assert len(monitor.readings) >= 3 and not complaints(monitor.survey())


@pytest.mark.parametrize("antennas", [1, 8])
def test_a_short_transmission_in_a_long_stream_is_measured_with_few_copies(antennas):
    quiet = noise((antennas, N), -60).astype(np.complex64)
    loud = quiet + ONE.astype(np.complex64)
    found, monitor = Demodulator(antennas=antennas, receiver="ls")(loud), Monitor(antennas)
    for piece in range(400):
        heard = found if piece in (173, 174) else []
        taken = monitor.take_samples(loud if heard else quiet)
        monitor.take_bursts([replace(b, sample=b.sample + piece * N) for b in heard], taken)
    monitor.measure(ended=True)
    survey = monitor.survey()
    assert survey["snapshots"] <= 7 and survey["level_dbfs"] == pytest.approx(LEVEL, abs=0.5)


def test_the_constellation_is_equalised():
    points = observe(noisy(faded(bursts(1, 3, "qam16-5"), 2), -70))[2].constellation()
    steps = points.view(float) * 10**0.5
    assert len(points) > 400 and np.std(steps - (2 * np.floor(steps / 2) + 1)) < 0.1


def test_a_failed_reception_explains_itself_and_leaves_earlier_results(command, tmp_path):
    command("tx", "waving", "--sigmf", "clean", "--duration", 0.1)
    x = RecordingReader(tmp_path / "clean", RATE).read(10**7)[:, 0]
    record(tmp_path / "hot", clipped(noisy(shifted(4 * x, 4.9e3))))
    record(tmp_path / "off", noisy(shifted(x, 400e3)))
    line = command("rx", "--sigmf", "hot").stdout.splitlines()[-1]
    assert re.search(r"level -\d dBFS, noise -50 dBFS, 1\d% clipped, .*\(\+2.0 ppm\)", line)
    assert "cause" not in line
    result, out = command("rx", "--sigmf", "off"), tmp_path / "out"
    assert result.returncode == 1 and "raise --freq" in result.stderr
    assert (out / "poses.npz").exists() and not list(out.glob("earlier-*"))
    assert 'aria-label="constellation"' in (out / "report.html").read_text()
    assert 'aria-label="spectrum"' in (out / "nothing-received/report.html").read_text()
    report = json.loads((out / "nothing-received/report.json").read_text())
    assert report["diagnosis"]["cause"] == "off the carrier"


def test_the_live_page_shows_the_spectrum_and_the_cause(page, tmp_path):
    record(tmp_path / "air", noisy(bursts(1, 2, "qam64-3"), LEVEL - 5))
    with (tmp_path / "air.sigmf-data").open("r+b") as file:
        file.truncate(120 * 8 * round(RATE))  # Zeros that take no room keep the page open.
    line = [Path(sys.executable).with_name("xrpose"), "rx", "--sigmf", "air", "--view"]
    line += ["--view-at", ":0"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        try:
            page.goto(re.search(r"http://127\.0\.0\.1:\d+", run.stderr.readline())[0])
            expect(page.get_by_text("all zeros (")).to_be_visible(timeout=120_000)
        finally:
            run.terminate()
        expect(page.get_by_text("too weak (")).to_be_visible(timeout=120_000)
        for name in "spectrum", "constellation":
            expect(page.get_by_role("img", name=name)).to_be_visible(timeout=120_000)
