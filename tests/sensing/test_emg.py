import csv
import itertools
import tracemalloc

import numpy as np
import pytest
from gnuradio import blocks, gr, xrpose
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import logm

from xrpose import InputError
from xrpose.body.hands import GRASPS
from xrpose.inputs.emg import read_emg
from xrpose.sensing.emg.features import Features, Setup, Windows
from xrpose.sensing.emg.filters import BandPass
from xrpose.sensing.emg.grasp import GraspReader
from xrpose.sensing.emg.simulated import simulated_arm

HOLDS, KINDS = zip(*itertools.islice(simulated_arm(5), 12), strict=True)
SAMPLES, TRUTH = np.vstack(HOLDS), np.repeat(KINDS, list(map(len, HOLDS)))
VALUES = np.array([[1.5, -2, 30000.25], [-4, 5.125, 29990], [7, 0.5, 30010], [2, 1, 29995.5]])
MINDROVE = "Channel1 Channel2 Channel3 FilteredChannel1 GyroX Hr label Timestamp"
LABELS = ["rest", "fist", "fist", "rest"]


def table(header="a,b,c,label", row="{},{},{},{}", end="\n"):
    rows = [
        row.format(*x, label, n=n) for n, (x, label) in enumerate(zip(VALUES, LABELS, strict=True))
    ]
    return end.join([header, *rows, ""])


def accuracy(samples):
    reader = GraspReader()
    found = (reader(samples)[1] @ reader.to_grasps()).argmax(axis=1)
    return np.mean(found == TRUTH[reader.setup.middles][: len(found)])


@pytest.mark.parametrize("rate", [200, 500, 2000])
def test_the_filter_passes_muscle_and_stops_offset_sway_and_hum(rate):
    tones = np.array([0, 2, 50, 60, 35, 80])
    filtered = BandPass(rate, 6)(np.cos(2 * np.pi * np.arange(4 * rate)[:, None] / rate * tones))
    gains = filtered[2 * rate :].std(axis=0) * 2**0.5
    assert gains[:4].max() < 0.002 and gains[4:].min() > 0.95


def test_the_first_features_are_the_matrix_logarithm():
    windows = np.random.default_rng(0).normal(size=(1, 3, 60))
    features = Features(Setup(200, "covariance", False, 1, ([0] * 3, [0] * 3), [0] * 3))(windows)
    taper = np.hanning(62)[1:-1]
    expected = logm((windows[0] * taper) @ windows[0].T / taper.sum())
    np.testing.assert_allclose(features[0, :6], expected[np.triu_indices(3)], atol=1e-3)


@given(st.lists(st.integers(0, 1500), max_size=4))
def test_grasps_are_causal_however_the_stream_is_cut_up(cuts):
    reader, (times, whole) = GraspReader(), GraspReader()(SAMPLES[:3000])
    parts = [reader(part) for part in np.split(SAMPLES[:1500], sorted(cuts))]
    at, found = (np.concatenate(column) for column in zip(*parts, strict=True))
    assert at[-1] == 3 and list(at) == list(times[: len(at)])
    np.testing.assert_allclose(found, whole[: len(found)], atol=1e-4)


def test_offsets_dead_channels_and_holes_do_not_break_it():
    dead, dying, holed = SAMPLES.copy(), SAMPLES.copy(), SAMPLES.copy()
    dead[:, [1, 4]], dying[3000:, 0], holed[700:705] = 0, 0, np.nan
    assert accuracy(SAMPLES) == accuracy(SAMPLES + 1e6) > 0.92
    assert min(map(accuracy, (dead, dying, holed))) > 0.88
    assert accuracy(0 * SAMPLES) == pytest.approx(np.mean(TRUTH == 0), abs=0.02)


def test_an_armband_that_falls_silent_gives_no_grasp():
    graph, sink = gr.top_block(), blocks.vector_sink_f(3)
    samples = np.vstack([SAMPLES[:1000], np.zeros((1000, 8))])
    source, classifier = blocks.vector_source_f(samples.ravel(), vlen=8), xrpose.grasp_classifier()
    graph.connect(source, classifier, sink)
    graph.run()
    found = np.reshape(sink.data(), (-1, 3))
    assert np.isfinite(found[:35]).all() and np.isnan(found[40:]).all()


def envelope(*holds, noise=0.001):
    """Two channels at 100 Hz. Each hold is (seconds, level), and ripples by 5% of its level."""
    seconds, levels = np.transpose(holds)
    level = np.repeat(levels, (100 * seconds).astype(int))[:, None]
    draws = np.random.default_rng(0).normal(size=(2, len(level), 2))
    return level * (1 + 0.05 * draws[0]) + noise * draws[1]


def last_level(samples):
    setup = Setup(100, "covariance", True, 1, ([0, 0], [3, 3]), [0, 0])
    return Windows(setup)(samples)[0][-20:].mean()


@pytest.mark.parametrize("noise", [0.001, 0.02])
@pytest.mark.parametrize(("rest", "offset"), [(0, 0), (5, 0), (5, 0.7), (5, 50), (5, -50)])
def test_an_envelope_keeps_a_grip_for_ten_minutes_whatever_its_offset(rest, offset, noise):
    before = [(rest, 0), (3, 2), (rest, 0)] if rest else []
    samples = envelope(*before, (600, 2), noise=noise) + offset
    assert last_level(samples) == pytest.approx(2, abs=0.05)


def test_an_envelopes_zero_follows_drift_and_a_step_but_not_a_missing_sample():
    rest = envelope((120, 0))
    assert last_level(rest + np.linspace(0, 0.3, len(rest))[:, None]) < 0.06
    assert last_level(np.vstack([rest, rest[:2500] + 1])) < 0.01
    holed = envelope((5, 0), (5, 2)) + 50
    holed[300, 0], holed[600, 1] = np.nan, -np.inf
    assert last_level(holed) == pytest.approx(2, abs=0.05)


def test_the_blocks_agree_with_python():
    graph, grasps, filtered = gr.top_block(), blocks.vector_sink_f(3), blocks.vector_sink_f(8)
    source, stages = (
        xrpose.emg_source(seed=5, seconds=6),
        (xrpose.grasp_classifier(), xrpose.emg_filter()),
    )
    graph.connect(source, stages[0], grasps)
    graph.connect(source, stages[1], filtered)
    graph.run()
    expected = (reader := GraspReader())(SAMPLES[:3000])[1] @ reader.to_grasps()
    np.testing.assert_allclose(grasps.data(), expected.ravel(), atol=1e-4)
    np.testing.assert_allclose(filtered.data(), BandPass(500, 8)(SAMPLES[:3000]).ravel(), atol=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(end="\r\n\r\n"),
        "\ufeff" + table(" A , B , C , LABEL ", "{} , {} , {} , {} "),
        table("Right arm, Tuesday\nrate,500\n\na,b,c,label"),
        table("Right arm,,,\n,,,\na,b,c,label"),
        table("a;b;c;label", "{};{};{};{}").replace(".", ","),
        table('"a","b","c","label"', '"{}","{}","{}","{}"'),
        table("a b c label", "{} {} {} {}"),
        table("0,1,2,label"),
        table(",a,b,c,label", "{n},{},{},{},{}"),
        table("Time (s),a,b,c,label,", "0.00{n},{},{},{},{},"),
        table("tick,a,b,c,label", "1{n},{},{},{},{}"),
        table("label,a,b,c", "{3},{0},{1},{2}"),
        table(MINDROVE, "{} {} {} 3 4 5 {} 1700000000.00{n}").replace(" ", "\t"),
        table().replace("fist", "Fist").replace("Fist", "fist", 1),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    recording = read_emg(tmp_path / "a.csv")
    assert recording.samples.tolist() == VALUES.tolist() and list(recording.labels) == LABELS


def test_spellings_of_one_label_are_one_label(tmp_path):
    cells = ["ferme\u0301", "FERM\u00c9", "ferme", "ferm\u00e9"]
    rows = [f"{value},{label}" for value, label in zip(VALUES[:, 0], cells, strict=True)]
    (tmp_path / "a.csv").write_text("\n".join(["emg,label", *rows]), encoding="utf-8")
    closed = "ferm\u00e9"
    assert list(read_emg(tmp_path / "a.csv").labels) == [closed, closed, "ferme", closed]


@pytest.mark.parametrize(
    ("labels", "fist"),
    [
        (["ferme", "ferm\u00e9", "x"], "FERME\u0301"),
        (["ferme", "ferme\u0301", "x"], "ferm\u00e9"),
        (["\u270b", "\u270a", "\u270c"], "\u270a"),
        (["-1", "1", "0"], "1.0"),
        (["rest", "Power Grip", "x"], "power_grip"),
    ],
)
def test_the_fist_is_the_one_label_that_was_named(labels, fist):
    reader = GraspReader()
    reader.labels = labels
    assert reader.to_grasps(fist=fist).argmax(axis=1).tolist() == [0, 2, 0]


@pytest.mark.parametrize("cell", ["{}", '"{}"'])
def test_decimal_commas_take_no_more_memory_than_points(tmp_path, cell):
    def read(text):
        (tmp_path / "a.csv").write_text(text)
        tracemalloc.start()
        samples, peak = read_emg(tmp_path / "a.csv").samples, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return samples, peak

    text = "\n".join(";".join(cell.format(f"{x:.2f}") for x in row) for row in SAMPLES[:5000])
    (points, usual), (commas, peak) = read(text.replace('"', "")), read(text.replace(".", ","))
    assert (commas == points).all() and peak < 1.25 * usual


def test_a_table_needs_no_header_and_its_columns_can_be_chosen(tmp_path):
    (path := tmp_path / "a.csv").write_text(table("", "{},{},{}"))
    assert read_emg(path).samples.tolist() == VALUES.tolist()
    assert read_emg(path, "2-3").samples.tolist() == VALUES[:, 1:].tolist()
    path.write_text(table())
    assert read_emg(path, prefer=["c", "a"]).samples.tolist() == VALUES[:, [2, 0]].tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        ("a,b\n", "no rows of numbers"),
        (table().replace("5.125", ""), "line 3 lacks a sample"),
        (table().replace("5.125", "five"), "line 3: 'five' is not a number"),
        (table().replace("1.5,-2.0,30000.25", "x,x,x"), "line 2: 'x' is not a number"),
        (table()[:-20], "line 5 is cut off"),
        (table("a,label"), "names 2 columns"),
        ("time,label\n0,rest\n1,rest\n", "no column of sEMG"),
    ],
)
def test_a_bad_table_is_refused_by_its_cause(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_emg(tmp_path / "a.csv")


def test_the_command_labels_a_recording_and_refuses_what_does_not_fit(command, tmp_path):
    np.savetxt(tmp_path / "arm.csv", SAMPLES, delimiter=",")
    line = ["grasp", "arm.csv", "--model", "simulated"]
    assert command(*line, "--rate", 500, "--out", "hand.csv").returncode == 0
    with open(tmp_path / "hand.csv") as file:
        rows = list(csv.DictReader(file))
    assert np.mean([GRASPS[TRUTH[int(float(x["time"]) * 500)]] == x["label"] for x in rows]) > 0.92
    for options, cause in (
        (["--rate", 200, "--out", "x.csv"], "calibrated at 500 Hz"),
        (["--rate", 500, "--out", "x.csv", "--select", "1-4"], "on 8 channels, not 4"),
        (["--rate", 500, "--out", "arm.csv"], "is an input too"),
    ):
        result = command(*line, *options)
        assert result.returncode == 1 and cause in result.stderr
