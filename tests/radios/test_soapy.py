import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

from tests.radios.cell_signals import EDGE, FRAME, beacons_in, empty_cell, hear_requests
from xrpose.body import skeleton
from xrpose.inputs.motion import load_poses

# SoapySDR's modules broadcast when they look for devices, so they get no network.
ISOLATED = "unshare", "--map-root-user", "--net"
FRAMES = 24
REFUSE = """
from gnuradio import xrpose
for arguments, more in {}:
    try:
        xrpose.soapy_transmitter(*arguments, **more)
    except xrpose.InputError as error:
        print(error)
"""


@pytest.fixture(scope="module")
def isolated(tmp_path_factory):
    """Runs a program in a folder, where it finds the mock driver and no other."""
    modules, source = tmp_path_factory.mktemp("soapy"), Path(__file__).with_name("mock_soapy.cc")
    pytest.importorskip("gnuradio.soapy")
    if not Path("/usr/include/SoapySDR/Device.hpp").exists():
        pytest.skip("needs SoapySDR's headers (Debian: libsoapysdr-dev)")
    if subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a network namespace")
    build = ["c++", "-shared", "-fPIC", source, "-o", modules / "mock.so", "-lSoapySDR"]
    subprocess.run(build, check=True)
    settings = {**os.environ, "SOAPY_SDR_PLUGIN_PATH": modules, "SOAPY_SDR_ROOT": modules}

    def run(folder, program, *arguments, status=0):
        line = [*ISOLATED, Path(sys.executable).with_name(program), *map(str, arguments)]
        result = subprocess.run(
            line, cwd=folder, env=settings, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def settings_in(folder):
    lines = (folder / "settings.txt").read_text().splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


@pytest.fixture(scope="module")
def transmission(isolated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tx")
    radio = "--soapy driver=mock,like=HackRF --freq 2.45e9 --gain 7 --lo-offset 2e6"
    isolated(folder, "xrpose", "tx", "jumping-jacks", "--duration", FRAMES / 60, *radio.split())
    return np.fromfile(folder / "tx.cf32", np.complex64), settings_in(folder)


def test_a_transmitter_tuned_aside_puts_the_signal_on_the_carrier(transmission):
    samples, settings = transmission
    assert settings == {"rate": 11e6, "frequency": 2.452e9, "bandwidth": 10e6, "gain": 7}
    assert len(samples) == round((FRAMES / 60 + 0.3) * 11e6)
    frequencies, power = signal.welch(samples[:8000], 11e6, return_onesided=False)
    assert power[abs(frequencies + 2e6) < 1.92e6].sum() > 0.999 * power.sum()


@pytest.mark.parametrize(
    ("like", "overflows", "lo_offset"), [("HackRF", 1, 2e6), ("PlutoSDR", 0, 0), ("bladeRF", 1, 0)]
)
def test_dropped_samples_cost_only_their_own_frames(
    isolated, transmission, tmp_path, like, overflows, lo_offset
):
    rate, x = (11e6 if lo_offset else 4.8e6), transmission[0][: FRAMES * 11_000_000 // 60]
    if not lo_offset:
        x = x * np.tile(np.exp(2j * np.pi * 2 / 11 * np.arange(11)).astype("F"), len(x) // 11)
        x = signal.resample(x, round(FRAMES / 60 * rate))
    (x + np.complex64(3 if lo_offset else 0)).tofile(tmp_path / "rx.cf32")  # With a huge spike.
    drop = f"drop_at={round(5.5 / 60 * rate)},drop={round(4.3 / 60 * rate)}"
    radio = "--soapy", f"driver=mock,like={like},{drop}", "--freq", 2.45e9, "--lo-offset", lo_offset
    isolated(tmp_path, "xrpose", "rx", *radio, "--duration", (FRAMES - 4.4) / 60)
    assert settings_in(tmp_path).items() >= {"rate": rate, "automatic": 0, "gain": 30}.items()
    report = json.loads((tmp_path / "out/report.json").read_text())
    saved = np.load(tmp_path / "out/poses.npz")
    assert report["counts"]["overflows"] == overflows and len(saved["lost"]) == FRAMES
    assert np.flatnonzero(saved["lost"]).tolist() == [6, 7, 8]  # Frame 10 restates frame 9.
    np.testing.assert_allclose(saved["time"], np.arange(FRAMES) / 60, atol=1e-6)
    received = load_poses(tmp_path / "out/poses.npz")[:]
    errors = skeleton.angle_errors(received, load_poses("jumping-jacks")[:FRAMES]).mean(axis=1)
    assert errors[~saved["lost"]].max() < 5


def test_a_second_channel_is_received(isolated, transmission, tmp_path):
    transmission[0].tofile(tmp_path / "rx.cf32")
    radio = "--soapy driver=mock,like=HackRF,channels=2 --freq 2.45e9 --lo-offset 2e6 --antennas 2"
    isolated(tmp_path, "xrpose", "rx", *radio.split(), "--duration", 0.1)
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["frames"], report["frames_lost"]) == (6, 0)


def test_a_transmitter_that_is_unplugged_ends_the_run(isolated, tmp_path):
    radio = "--soapy driver=mock,die_at=2400000 --freq 2.45e9 --gain 7"
    error = isolated(tmp_path, "xrpose", "tx", "--duration", 2, *radio.split(), status=1)
    assert "the radio stopped taking samples after 0.5 s" in error


def test_what_a_device_cannot_do_is_refused_before_it_transmits(isolated, tmp_path):
    mock = "driver=mock,like=HackRF"
    cases = {
        "neither has a default": ((mock, 2.45e9, None), {}),
        "gain is from 0 to 60 dB": ((mock, 2.45e9, 61), {}),
        "give it in Hz": ((mock, 2450, 0), {}),
        "not offer 7.68 MS/s; try 8": ((mock, 2.45e9, 0), {"rate": 7.68e6}),
        "7.84 to 61.44 MS/s": ((mock, 2.45e9, 0), {"rate": 5e6, "lo_offset": 2e6}),
        "offset must be 0, or 1.92": ((mock, 2.45e9, 0), {"lo_offset": 1e6}),
        "module installed?": (("driver=absent", 2.45e9, 0), {}),
    }
    printed = isolated(tmp_path, "python", "-c", REFUSE.format(list(cases.values())))
    for message, line in zip(cases, printed.splitlines(), strict=True):
        assert message in line
    assert not (tmp_path / "tx.cf32").exists()


def timed_bursts(folder):
    """Each burst's first sample and its samples, at the waveform's rate."""
    nanoseconds, offsets = np.loadtxt(folder / "bursts.txt", np.int64, ndmin=2).T
    bursts = np.split(np.fromfile(folder / "tx.cf32", np.complex64), offsets)
    assert not len(bursts[0])  # Nothing is sent without a time.
    resampled = [signal.resample_poly(burst, 4, 5) for burst in bursts[1:]]
    return list(zip(nanoseconds * 3.84e-3, resampled, strict=True))


def test_a_station_keeps_its_beacons_on_time_across_a_drop_and_sends_none_late(isolated, tmp_path):
    mock = "driver=mock,like=Lime,slow=4,clock=90,drop_at=1000000,drop=123457"
    radio = "--soapy", mock, "--freq", 2.45e9, "--gain", 7, "--duration", 0.5
    assert "no headset was heard" in isolated(tmp_path, "xrpose", "station", *radio, status=1)
    frames = []
    for at, samples in timed_bursts(tmp_path):
        [beacon] = beacons_in(samples)
        assert at + EDGE == pytest.approx(beacon.frame * FRAME, abs=0.5)  # The drop is not whole.
        frames.append(beacon.frame)
    assert frames[0] >= 6 and frames[-1] > 15  # The clock has passed frame 5.
    counts = json.loads((tmp_path / "out/report.json").read_text())["counts"]
    assert counts["overflows"] == 1 and counts["late_bursts"] > 0


def test_a_headset_asks_to_join_in_the_contention_slots_across_a_drop(isolated, tmp_path):
    signal.resample_poly(empty_cell(45), 5, 4).astype("F").tofile(tmp_path / "rx.cf32")
    mock = "driver=mock,like=Lime,slow=4,drop_at=200000,drop=12345,die_at=3600000"
    radio = "--soapy", mock, "--freq", 2.45e9, "--gain", 7, "--user", 9
    assert "no longer receives" in isolated(tmp_path, "xrpose", "headset", *radio, status=1)
    assert hear_requests(timed_bursts(tmp_path)) == 9


@pytest.mark.parametrize(
    ("like", "cause"), [("HackRF", "cannot send and receive at once"), ("PlutoSDR", "has no clock")]
)
def test_a_device_that_cannot_be_in_a_cell_is_refused(isolated, tmp_path, like, cause):
    radio = "--soapy", f"driver=mock,like={like}", "--freq", 2.45e9, "--gain", 7
    [line] = isolated(tmp_path, "xrpose", "headset", *radio, status=1).splitlines()
    assert cause in line and not (tmp_path / "tx.cf32").exists()
