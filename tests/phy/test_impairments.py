"""The impairments behind the real-air table, against their definitions."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import impairments
from impairments import RATE


def power(samples):
    return np.mean(abs(samples) ** 2)


def test_they_load_nothing_of_the_product():
    code = "import sys, real_air; assert 'xrpose' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], cwd=Path(impairments.__file__).parent, check=True)


def test_paths_delay_and_shift_a_pulse_as_their_sum_says():
    def pulse(n):
        return np.exp(-(((n - 100) / 20) ** 2) + 2j * n)

    gain = np.array([[1, 0.5j], [-0.3, 2]])
    delay, doppler, at = np.array([0.1e-6, 4.9e-6]), np.array([300, -120]), 5000.4
    received, n = np.zeros((2, 6000), np.complex64), np.arange(6000)
    impairments.Paths(gain, delay, doppler).add(received, pulse(np.arange(200)).astype("F"), at)
    echoes = pulse(n - at - RATE * delay[:, None]) * np.exp(
        2j * np.pi * np.outer(doppler, n) / RATE
    )
    np.testing.assert_allclose(received, gain @ echoes, atol=1e-3)


def test_a_tone_keeps_its_phase_from_any_start():
    expected = np.exp(2j * np.pi * -47e3 / RATE * np.arange(19_000_000, 19_003_000))
    np.testing.assert_allclose(impairments.tone(-47e3, 3000, 19_000_000), expected, atol=1e-5)


def test_an_interferer_has_its_level_and_its_echoes():
    rng, received = np.random.default_rng(0), np.zeros((4, 100_000), np.complex64)
    impairments.add_interferer(received, impairments.noise((100_000,), 20, rng), 100, rng)
    assert power(received) == pytest.approx(100, rel=0.05)
    impulses = np.tile(np.eye(4, dtype=np.complex64)[0], 25_000)
    impairments.add_interferer(received := 0 * received, impulses, 100, rng)
    profile = [power(received[:, tap::4]) for tap in range(4)]
    assert profile == pytest.approx([0.8, 0.15, 0.05, 0], rel=0.05)


def test_a_capture_is_moved_and_filtered_and_has_unit_power_while_it_is_on(tmp_path):
    t = np.arange(40_000) / 20e6
    tones = np.exp(2j * np.pi * -1.5e6 * t) + np.exp(2j * np.pi * 3e6 * t)
    (1e4 * tones * (t < 1e-3)).view(float).astype("<i2").tofile(tmp_path / "capture")
    samples = impairments.capture(tmp_path / "capture", 20e6, 2e6, 20_000)
    hertz, density = signal.welch(samples, RATE, return_onesided=False)
    assert density[abs(hertz - 0.5e6) < 1e5].sum() > 0.99 * density.sum()
    assert power(samples[:3840]) == pytest.approx(1, rel=0.01)
