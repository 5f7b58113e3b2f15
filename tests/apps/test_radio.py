import json
import sys
from pathlib import Path

import numpy as np
import pytest
import sigmf
from scipy import signal

from xrpose import InputError
from xrpose.body import skeleton
from xrpose.formats.recordings import RecordingReader, RecordingWriter
from xrpose.inputs.motion import load_poses
from xrpose.models import SHIPPED

XRPOSE = Path(sys.executable).with_name("xrpose")
FRAME = 64_000


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def record(name, samples, datatype="cf32_le"):
    samples = np.asarray(samples, np.complex64).reshape(len(samples), -1)
    writer = RecordingWriter(name, 3.84e6, samples.shape[1], datatype)
    writer.write(samples)
    writer.close()


def impaired(x, snr_db, offset=9e3):
    """A channel of the test's own: an echo, offsets of carrier and clock, DC and noise."""
    x = signal.lfilter([1, 0, 0, 0.5j, 0, -0.2], 1, np.r_[np.zeros(777), x, np.zeros(200_000)])
    x = signal.resample_poly(x, 50_001, 50_000) if len(x) < 5e6 else x
    noise = np.random.default_rng(0).normal(size=(len(x), 2)) @ [1, 1j] * 0.16 / 10 ** (snr_db / 20)
    return 0.3 * (x * np.exp(2j * np.pi * offset / 3.84e6 * np.arange(len(x))) + noise) + 0.02


def test_power_control_hides_the_losses_that_fading_causes(command, data, tmp_path):
    line = ["run", "--ebno", -10, "--channels", data / "channels/munich-etoile-test.npz"]
    line += ["--mode", "convolutional"]
    command(*line)
    assert 60 < report_in(tmp_path / "out")["frames_lost"] < 130
    command(*line, "--normalize", "slot")
    report = report_in(tmp_path / "out")
    assert report["frames"] == 1080 and report["frames_lost"] <= 10
    assert 0.04 < report["ber"] < 0.08 and report["link_angle_error_deg"] < 0.6


@pytest.mark.parametrize(("ebno", "least", "most"), [(-17, 20, 230), (-40, 240, 240)])
def test_lost_frames_are_flagged_and_the_timeline_is_kept(command, tmp_path, ebno, least, most):
    result = command("run", "waving", "--duration", 2, "--users", 2, "--ebno", ebno)
    report = report_in(tmp_path / "out")
    saved = [np.load(tmp_path / "out" / f"user-{user}" / "poses.npz") for user in (0, 1)]
    assert result.returncode == 0 and [len(each["poses"]) for each in saved] == [120, 120]
    assert least <= report["frames_lost"] == sum(each["lost"].sum() for each in saved) <= most
    assert ebno == -40 or report["link_angle_error_deg"] < 2


@pytest.mark.parametrize("datatype", ["cf32_le", "ci16_le"])
def test_a_recording_carries_24_users_and_opens_in_the_sigmf_package(command, tmp_path, datatype):
    command("tx", "--sigmf", "air", "--users", 24, "--duration", 0.1, "--datatype", datatype)
    recording = sigmf.fromfile(str(tmp_path / "air"))
    recording.validate()
    samples = recording.read_samples()
    assert len(samples) == 6 * 64_000 and abs(samples).max() <= 1
    np.testing.assert_allclose(
        RecordingReader(tmp_path / "air", 3.84e6).read(10**6)[:, 0], samples, atol=1e-4
    )
    record(tmp_path / "two", np.c_[impaired(samples, 8), 0 * impaired(samples, 8)], datatype)
    command("rx", "--sigmf", "two.sigmf-meta")
    report = report_in(tmp_path / "out")
    assert (report["frames"], report["frames_lost"], report["users"]) == (144, 0, list(range(24)))
    assert report["settings"]["antennas"] == 2


@pytest.mark.parametrize(
    ("options", "mode"),
    [
        ("--pilots 1P", "convolutional"),
        ("--users 2", "qpsk-14"),
        ("--mode qam16-4 --users 3", "qam16-4"),
    ],
)
def test_rx_needs_no_option_to_decode_what_run_recorded(command, tmp_path, options, mode):
    snr = 3 if mode == "qam16-4" else -4
    command(*f"run --duration 0.5 --snr {snr} --record air --out a {options}".split())
    command("rx", "--sigmf", "air", "--out", "b")
    assert {report_in(tmp_path / name)["settings"]["mode"] for name in "ab"} == {mode}
    for path in (tmp_path / "a").glob("**/poses.npz"):
        first, second = np.load(path), np.load(tmp_path / "b" / path.relative_to(tmp_path / "a"))
        for key in ("poses", "time", "lost"):
            np.testing.assert_allclose(first[key], second[key], atol=2e-3)


@pytest.mark.parametrize("options", [[], ["--no-silence"]])
def test_72_users_with_high_numbers_fit_in_a_frame(command, tmp_path, options):
    line = "--mode qam16-4 --user 144 --users 72 --duration 0.1"
    samples = transmitted(command, tmp_path, *line.split(), *options)
    assert len(samples) == 6 * FRAME and command("rx", "--sigmf", "part").returncode == 0
    report = report_in(tmp_path / "out")
    assert (report["frames"], report["frames_lost"]) == (432, 0)
    assert report["users"] == list(range(144, 216))


def test_a_receiver_file_serves_its_own_mode_and_says_when_it_meets_another(command, tmp_path):
    transmitted(command, tmp_path, "--mode", "qpsk-8", "--duration", 0.1)
    own, other = (SHIPPED / f"fast-{name}.onnx" for name in ("1p-4qam-8", "2p-4qam"))
    assert command("rx", "--sigmf", "part", "--receiver", own).returncode == 0
    result = command("rx", "--sigmf", "part", "--receiver", other)
    assert result.returncode == 1 and "does not fit the transmitter's mode" in result.stderr


def test_every_second_burst_may_be_lost_without_losing_a_frame(command, tmp_path):
    samples = transmitted(command, tmp_path, "jumping-jacks", "--duration", 0.5)
    samples.reshape(15, 2, FRAME)[:, 0] = 0
    record(tmp_path / "air", samples)
    command("rx", "--sigmf", "air")
    report = report_in(tmp_path / "out")
    assert (report["frames"], report["frames_lost"], report["counts"]["recovered"]) == (30, 0, 15)
    assert follows(tmp_path / "out", "jumping-jacks")


def test_the_test_pattern_gives_textbook_ber_against_measured_snr(command, tmp_path):
    command("tx", "--test-pattern", "--sigmf", "air", "--duration", 2, "--no-silence")
    x = RecordingReader(tmp_path / "air", 3.84e6).read(10**6)[:, 0]
    noise = np.random.default_rng(0).normal(size=(len(x), 2)) @ [1, 1j] / 2**0.5
    record(tmp_path / "noisy", x + 0.2 * noise * np.repeat([10**-0.2, 10**-0.4], len(x) // 2))
    command("rx", "--sigmf", "noisy")
    report = report_in(tmp_path / "out")
    ber = {row["snr_db"]: row["ber"] for row in report["test_pattern"]}
    assert ber[4] == pytest.approx(0.0565, rel=0.15) and ber[8] == pytest.approx(0.006, rel=0.2)
    assert report["counts"]["test_patterns"] == 120 and report["counts"]["failed_crc"] == 0
    assert (tmp_path / "out" / "test-pattern.png").exists()


def test_foreign_signals_and_noise_yield_no_frame(command, data, tmp_path):
    nbiot = data / "iq/nbiot/V16-beacon-NB-IoT-uplink"
    assert "0.64 MS/s, but 3.84" in command("rx", "--sigmf", nbiot).stderr
    files = nbiot.with_suffix(".sigmf-data"), data / "iq/wifi/dot11n_6.5mbps.dat"
    foreign = [np.fromfile(path, "<i2").astype(np.float32).view(np.complex64) for path in files]
    noise = np.random.default_rng(0).normal(size=(10**6, 2)) @ [1, 1j]
    record(
        tmp_path / "foreign",
        np.hstack([*foreign, signal.resample_poly(foreign[0][:300_000], 6, 1), noise]),
    )
    result = command("rx", "--sigmf", "foreign")
    assert result.returncode == 1 and "no frame decoded" in result.stderr
    assert report_in(tmp_path / "out")["frames"] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:60], "not a usable SigMF"),
        (lambda text: text.replace("cf32", "rf32"), "samples are real"),
        (lambda text: text.replace('channels": 1', 'channels": 20'), "from 1 to 16"),
    ],
)
def test_a_bad_recording_is_refused_by_cause(tmp_path, change, message):
    record(tmp_path / "air", np.zeros(400))
    (tmp_path / "air.sigmf-meta").write_text(change((tmp_path / "air.sigmf-meta").read_text()))
    with pytest.raises(InputError, match=message):
        RecordingReader(tmp_path / "air", 3.84e6)


@pytest.mark.parametrize("named", [False, True])
def test_headers_between_the_samples_are_not_read_as_samples(tmp_path, named):
    samples = np.arange(100, dtype=np.complex64)
    record(tmp_path / "air", samples)
    about = json.loads((tmp_path / "air.sigmf-meta").read_text())
    about["captures"] = [{"core:sample_start": at, "core:header_bytes": at + 12} for at in (0, 31)]
    about["global"] |= {
        "core:trailing_bytes": 5,
        **({"core:dataset": "air.sigmf-data"} if named else {}),
    }
    (tmp_path / "air.sigmf-meta").write_text(json.dumps(about))
    parts = b"h" * 12, samples[:31].tobytes(), b"h" * 43, samples[31:].tobytes(), b"t" * 5
    (tmp_path / "air.sigmf-data").write_bytes(b"".join(parts))
    reader = RecordingReader(tmp_path / "air", 3.84e6)
    assert np.vstack([reader.read(20) for _ in range(9)])[:, 0].tolist() == samples.tolist()


def transmitted(command, tmp_path, *options):
    assert command("tx", "--sigmf", "part", *options).returncode == 0
    return RecordingReader(tmp_path / "part", 3.84e6).read(10**9)[:, 0]


def follows(folder, routine, first=0):
    """Whether the measured poses in `folder` are those of `routine` from the frame `first` on."""
    received, lost = load_poses(folder / "poses.npz")[:], np.load(folder / "poses.npz")["lost"]
    sent = load_poses(routine)[first : first + len(received)]
    return skeleton.angle_errors(received, sent)[~lost].mean(axis=1).max() < 5


@pytest.mark.parametrize("lead", [0, 60])
def test_two_radios_with_one_number_give_two_bodies(command, tmp_path, lead):
    waving = transmitted(command, tmp_path, "waving", "--duration", 1.5)[lead * FRAME :][
        : 30 * FRAME
    ]
    walking = transmitted(command, tmp_path, "walking", "--duration", 0.5)
    record(tmp_path / "air", waving + np.roll(walking, 20_000))
    assert "kept apart" in command("rx", "--sigmf", "air").stderr
    report = report_in(tmp_path / "out")
    assert (report["frames"], report["frames_lost"], report["users"]) == (60, 0, [0])
    assert follows(tmp_path / "out/user-0", "waving", lead)
    assert follows(tmp_path / "out/user-0-2", "walking")


def test_each_user_has_its_own_time_slot_and_its_files_its_own_times(command, tmp_path):
    """User 3 is heard late and user 5 starts late. Both fade before the end."""
    early = transmitted(command, tmp_path, "waving", "--duration", 1.5, "--user", 3)
    late = transmitted(command, tmp_path, "walking", "--duration", 1, "--user", 5)
    early[: 21 * FRAME] = 0  # Its first packet restates frame 20.
    early[30 * FRAME :] += late
    early[60 * FRAME :] = 0
    record(tmp_path / "air", early)
    assert "from 1.0 s on" in command("rx", "--sigmf", "air").stdout
    for user, routine, frames, first in (
        (3, "waving", range(90), 20),
        (5, "walking", range(30, 90), 30),
    ):
        folder = tmp_path / "out" / f"user-{user}"
        saved, table = (
            np.load(folder / "poses.npz"),
            np.loadtxt(folder / "frames.csv", delimiter=",", skiprows=1),
        )
        np.testing.assert_allclose(saved["time"], np.array(frames) / 60, atol=1e-6)
        assert saved["lost"].tolist() == [not first <= number < 60 for number in frames]
        np.testing.assert_allclose(table[:, 1:], np.c_[saved["time"], saved["lost"]], atol=1e-4)
        assert follows(folder, routine)


def test_a_real_clip_crosses_the_simulated_usrp(usrp, data, tmp_path):
    clip, radio = data / "mocap/samples/13_29.bvh", ["--usrp", "$USRP_ARGS", "--freq", 2.45e9]
    result, _ = usrp([], XRPOSE, "tx", clip, *radio)
    assert result.returncode == 1 and "neither has a default" in result.stderr
    result, sent = usrp([], XRPOSE, "tx", clip, *radio, "--gain", 10, "--duration", 1.2)
    assert result.returncode == 0, result.stderr
    result, _ = usrp(
        impaired(sent, 12), XRPOSE, "rx", *radio, "--duration", 1.22, "--record", "kept"
    )
    report = report_in(tmp_path / "out")
    assert (report["frames"], report["frames_lost"]) == (72, 0), result.stderr
    assert "offset +9." in result.stdout or "offset +8." in result.stdout
    received = load_poses(tmp_path / "out" / "motion.bvh")[:]
    assert skeleton.angle_errors(received, load_poses(clip)[:72]).mean() < 4
    assert RecordingReader(tmp_path / "kept", 3.84e6).samples == round(1.22 * 3.84e6)
