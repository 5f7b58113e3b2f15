import json

import numpy as np
import pytest
from gnuradio import blocks, gr, xrpose
from scipy import signal

from xrpose import InputError
from xrpose.formats.raw import RawReader, RawWriter
from xrpose.formats.recordings import RecordingReader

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


def test_a_source_goes_on_after_a_lock_and_a_sink_says_that_it_cannot(tmp_path):
    np.ones(200_000, np.complex64).tofile(tmp_path / "in")
    for sink in (kept := blocks.vector_sink_c(), xrpose.raw_sink(tmp_path / "out")):
        graph, head = gr.top_block(), blocks.head(8, 1000)
        source = xrpose.raw_source(tmp_path / "in", 3.84e6, "cf32_le")
        graph.connect(source, head, sink)
        source.stop()  # As lock() does.
        if sink is kept:
            graph.run()
            assert len(kept.data()) == 1000
        else:
            sink.stop()
            with pytest.raises(InputError, match="stopped or locked"):
                graph.run()


def test_a_nan_spoils_only_its_own_sample_at_another_rate(tmp_path):
    samples = np.ones(20_000, np.complex64)
    samples[10_000] = np.nan
    samples.tofile(tmp_path / "in")
    found = RawReader(tmp_path / "in", 3.84e6, 5e6, "cf32_le").read(15_000)
    np.testing.assert_allclose(found[500:7000], 1, atol=1e-3)
    assert np.isfinite(found).all()


def test_an_input_is_never_the_output_and_a_copy_keeps_the_carrier(command, tmp_path):
    command("tx", "--sigmf", "air", "--duration", 0.1, "--freq", 2.4e9)
    command("rx", "--sigmf", "air", "--record", "copy")
    assert RecordingReader(tmp_path / "copy", 3.84e6).frequency == 2.4e9
    assert "is an input too" in command("tx", "out/motion.bvh", "--raw", "out/motion.bvh").stderr
