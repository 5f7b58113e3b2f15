import json

import numpy as np
import pytest
from scipy import signal

from xrpose import InputError
from xrpose.formats.raw import RawReader, RawWriter

OWN = 3.84e6
SAMPLES = (np.random.default_rng(0).uniform(-0.9, 0.9, (999, 2)) @ [[1], [1j]]).astype("F")


def write(path, datatype="ci8"):
    writer = RawWriter(path, OWN, OWN, datatype)
    writer.write(SAMPLES)
    writer.close()


@pytest.mark.parametrize(
    ("datatype", "code", "scale", "zero"),
    [
        ("ci8", "i1", 127, 0),
        ("cu8", "u1", 127, 128),
        ("ci16_le", "<i2", 32767, 0),
        ("cf32_le", "<f4", 1, 0),
        ("cf64_le", "<f8", 1, 0),
    ],
)
def test_each_type_has_its_bytes_and_is_read_up_to_a_cut(tmp_path, datatype, code, scale, zero):
    write(path := tmp_path / "air", datatype)
    parts = (np.fromfile(path, code).astype(float) - zero) / scale
    np.testing.assert_allclose(parts.view(complex), SAMPLES[:, 0], atol=6e-3)
    path.write_bytes(path.read_bytes()[:-1])
    read = RawReader(path, OWN, OWN, datatype).read(2000)
    np.testing.assert_allclose(read, SAMPLES[:-1], atol=0.02)


def test_only_our_own_file_gives_way_and_it_is_kept(tmp_path):
    write(path := tmp_path / "air")
    write(path, "ci16_le")
    assert (tmp_path / "earlier-1/air").stat().st_size * 2 == path.stat().st_size
    path.write_bytes(b"a capture")
    with pytest.raises(InputError, match="in the way"):
        write(path)
    assert path.read_bytes() == b"a capture"


@pytest.mark.parametrize(
    ("name", "rate", "datatype", "message"),
    [
        ("ci8", OWN, "cf32_le", "no sense as cf32_le"),
        ("ci16_le", OWN, "cf32_le", "no sense as cf32_le"),
        ("ci16_le", OWN, "cf64_le", "no sense as cf64_le"),
        ("ci8", 10, "ci8", "3.84 to 61.44 MS/s is needed"),
        ("empty", OWN, "ci8", "holds no samples"),
        ("", OWN, "ci8", "not a plain file"),
    ],
)
def test_a_bad_file_is_refused_by_cause(tmp_path, name, rate, datatype, message):
    for each in ("ci8", "ci16_le"):
        write(tmp_path / each, each)
    (tmp_path / "empty").touch()
    with pytest.raises(InputError, match=message):
        RawReader(tmp_path / name, OWN, rate, datatype)


def test_the_commands_meet_another_tool_s_file(command, tmp_path):
    command("tx", "waving", "--duration", 0.1, "--raw", "ours", "--rate", 8e6, "--datatype", "ci8")
    x = np.fromfile(tmp_path / "ours", "i1").astype(float).view(complex)
    assert len(x) == 800_000
    (signal.resample(x, 1_000_000).view(float) * 50).astype("<i2").tofile(tmp_path / "theirs")
    line = "rx", "--raw", "theirs", "--rate", 10e6, "--datatype"
    assert command(*line, "ci16_le").returncode == 0
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["frames"], report["frames_lost"]) == (6, 0)
    wrong = command(*line, "ci8")
    assert wrong.returncode == 1 and wrong.stderr.count("\n") == 1 and "--datatype" in wrong.stderr
