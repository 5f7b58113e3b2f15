import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, xrpose
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import fresnel

from xrpose import InputError
from xrpose.inputs.sweeps import read_sweeps
from xrpose.sensing.beams import limbs
from xrpose.sensing.beams.antenna import PhasedArray
from xrpose.sensing.beams.classifier import GestureClassifier
from xrpose.sensing.beams.gestures import GESTURES, perform
from xrpose.sensing.beams.measure import Schedule, SweepMeter
from xrpose.sensing.beams.people import Person
from xrpose.sensing.beams.room import Room, reflection
from xrpose.sensing.beams.simulator import NOISE_DBM, SweepSimulator, Testbed, measured
from xrpose.sensing.beams.sweeps import BANDWIDTH, LIGHT_SPEED, PAIRS, WAVELENGTH

TESTBED = Testbed()
RAY = np.array([[[[0, 0, -2.0], [0, 0, 2.0]]]])
NOBODY = np.array([[[[50, 50, 50.0], [50, 50.1, 50]]]]), np.array([1e-3])


def decibels(field):
    return 20 * np.log10(abs(field))


def collect(source, block, width):
    graph, sink = gr.top_block(), blocks.vector_sink_f(width)
    graph.connect(source, *block, sink)
    graph.run()
    return np.reshape(sink.data(), (-1, width)), sink.tags()


def test_a_perfect_array_has_the_textbook_gain_and_side_lobe():
    angles = np.radians(np.linspace(-30, 30, 1201))
    towards = np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=1)
    pattern = decibels(PhasedArray(np.zeros(3), 1, beams=3).gains(towards)[:, 1])
    assert pattern.max() == pytest.approx(8 + 10 * np.log10(64), abs=0.01)
    assert pattern[abs(angles) > np.radians(7.2)].max() - pattern.max() == pytest.approx(
        -13.4, 0.02
    )


def test_each_beam_points_where_it_says():
    array = PhasedArray(np.zeros(3), -1, 50, np.random.default_rng(0))
    angles = np.radians(array.azimuths_deg)
    towards = -np.stack([np.sin(angles), 0 * angles, np.cos(angles)], axis=1)
    assert abs(abs(array.gains(towards)).argmax(axis=1) - np.arange(50)).max() <= 1


def test_the_rooms_paths_are_its_mirror_images_and_brewster_reflects_nothing():
    room, lengths = Room(), []
    for path in room.paths():
        lengths.append(np.linalg.norm(np.diff(path.corners, axis=0), axis=1).sum())
    assert len(lengths) == 1 + 6 + 18
    for expected in (4, np.hypot(4, 2.6), np.hypot(4, 3.8), np.hypot(4, 9), np.hypot(4, 5.6)):
        assert np.isclose(lengths, expected).any()
    assert abs(reflection(4 + 0j, np.cos(np.arctan(2)), in_plane=True)) < 1e-12


def test_the_empty_rooms_best_pair_follows_friis():
    power = 10 * np.log10(TESTBED.power(*NOBODY).max())
    assert power == pytest.approx(2 * 26.06 + decibels(WAVELENGTH / (4 * np.pi * 4)), abs=1.5)


@pytest.mark.parametrize("edge", [-0.2, -0.05, 0, 0.05, 0.1, 0.2])
def test_a_wide_limbs_edge_diffracts_as_fresnels_knife_edge(edge):
    """`edge` is how far the limb reaches past the ray. Model B leaves out the lit side's ripple."""
    ends = np.array([[[[edge - 1.9, -50, 0], [edge - 1.9, 50, 0]]]])
    sine, cosine = fresnel(edge * np.sqrt(2 / WAVELENGTH))
    exact = (1 + 1j) / 2 * ((0.5 - cosine) - 1j * (0.5 - sine))
    left = limbs.blockage(RAY, ends, np.array([1.9])).item()
    assert decibels(left) == pytest.approx(decibels(exact), abs=3)


def test_a_limb_behind_the_receiver_casts_no_shadow():
    ends = np.array([[[[0, -1, 2.5], [0, 1, 2.5]]]])
    assert limbs.blockage(RAY, ends, np.array([0.2])).item() == 1


def test_a_ball_reflects_with_a_spheres_cross_section():
    radar, ends = np.array([0, 0, 100.0]), np.array([[[[0, 0, 0.0], [0, 1e-6, 0]]]])
    points, field = limbs.specular_reflections(radar, radar, ends, np.array([0.1]))
    np.testing.assert_allclose(points[0, 0], [0, 0, 0.1], atol=1e-5)
    skin = abs((1 - limbs.SKIN**0.5) / (1 + limbs.SKIN**0.5)) ** 2
    assert abs(field.item()) ** 2 == pytest.approx(np.pi * 0.1**2 * skin, rel=1e-4)


def test_power_is_the_mean_over_the_band_of_the_summed_paths():
    fields, lengths, sent, heard = TESTBED._room
    offsets = ((np.arange(2000) + 0.5) / 2000 - 0.5) * BANDWIDTH
    turns = lengths * (1 / WAVELENGTH + offsets[:, None] / LIGHT_SPEED)
    summed = np.einsum("fp,pi,pj->fij", fields * np.exp(-2j * np.pi * turns), sent, heard)
    np.testing.assert_allclose(TESTBED.power(*NOBODY)[0], np.mean(abs(summed) ** 2, 0), rtol=0.02)


def test_readings_of_nothing_scatter_about_the_noise_floor():
    readings = measured(np.zeros((200, 50, 56), np.float32), np.random.default_rng(0))
    assert readings.mean() == pytest.approx(NOISE_DBM, abs=0.05) and 0.25 < readings.std() < 0.35


@given(st.lists(st.integers(1, 11), max_size=3, unique=True))
def test_sweeps_do_not_depend_on_how_the_poses_are_cut_up(cuts):
    poses = perform("push-pull", np.arange(12) / 60)
    whole, parts = (SweepSimulator(testbed=TESTBED) for _ in range(2))
    joined = np.concatenate([parts(part) for part in np.split(poses, sorted(cuts))])
    assert len(joined) == 11 * 154 // 60 + 1
    np.testing.assert_allclose(joined, whole(poses), atol=0.01)


def test_the_shipped_model_reads_people_whom_it_never_saw():
    classify, right = GestureClassifier(), []
    for number in range(500, 504):
        person = Person.numbered(number)
        for label, name in enumerate(GESTURES):
            sweeps = SweepSimulator(person, number, TESTBED)(
                perform(name, np.arange(41) / 60, person, label)
            )
            right += list(classify(sweeps[:100].reshape(5, 20, 50, 56)).argmax(axis=1) == label)
    assert np.mean(right) > 0.9


@pytest.fixture(scope="module")
def arms_up():
    simulate = SweepSimulator(Person.numbered(601), testbed=TESTBED)
    return simulate(perform("arms-up", np.arange(41) / 60))[:100].reshape(5, 20, 50, 56)


@pytest.mark.parametrize("value", [-np.inf, np.inf, np.nan, -200, -999])
@pytest.mark.parametrize("where", [np.s_[:, 3, 7, 9], np.s_[..., 7, 9], np.s_[:, 4], np.s_[..., 5]])
def test_missing_readings_do_not_change_the_gesture(arms_up, value, where):
    holed = arms_up.copy()
    holed[where] = value
    assert (GestureClassifier()(holed).argmax(axis=1) == list(GESTURES).index("arms-up")).all()


def test_a_window_that_cannot_be_read_has_no_gesture(arms_up):
    windows = arms_up.copy()
    windows[0], windows[1, :10], windows[3] = -np.inf, np.nan, 0
    graph, block, sink = gr.top_block(), xrpose.gesture_classifier(), blocks.vector_sink_f()
    graph.connect(blocks.vector_source_f(windows.ravel(), vlen=20 * PAIRS), block)
    graph.connect(block, blocks.null_sink(32))
    graph.connect((block, 1), sink)
    graph.run()
    np.testing.assert_array_equal(sink.data(), [np.nan, np.nan, 6, np.nan, 6])


@pytest.mark.parametrize(("scale", "per_decade"), [(1, 10), (1e-3, 10), (1e7, 10), (1e4, 20)])
def test_linear_power_or_amplitude_is_refused(arms_up, scale, per_decade):
    with pytest.raises(InputError, match="in linear power, but the gesture model reads dB"):
        GestureClassifier()(scale * 10 ** (arms_up / per_decade))


@pytest.mark.parametrize("reference", [NOISE_DBM, -100, -130])
def test_decibels_may_have_any_reference(arms_up, reference):
    classify = GestureClassifier()
    np.testing.assert_allclose(classify(arms_up - reference), classify(arms_up), atol=0.02)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["rx", "tx"]), st.integers(0, 3000))
def test_the_meter_finds_each_pairs_power(seed, fastest, gap):
    random = np.random.default_rng(seed)
    levels = random.uniform(-60, 0, (2, 50, 56))
    in_turn = (levels if fastest == "rx" else levels.swapaxes(1, 2)).reshape(2, PAIRS, 1)
    dwells = 10 ** (in_turn / 20) * np.exp(2j * np.pi * random.random((2, PAIRS, 5)))
    dwells[..., 0] = 9  # While the beams switch.
    samples = np.r_[np.ones(7), np.c_[dwells.reshape(2, -1), np.ones((2, gap))].ravel()]
    meter = SweepMeter(Schedule(5, 1, gap, fastest), offset=7)
    parts = np.split(samples, np.sort(random.integers(len(samples), size=4)))
    np.testing.assert_allclose(np.concatenate(list(map(meter, parts))), levels, atol=1e-3)


def test_the_meter_block_finds_the_beams_again_after_a_drop_or_says_that_it_cannot():
    def run(*marks):
        tags = [gr.python_to_tag((at, pmt.intern(key), pmt.PMT_T, pmt.PMT_F)) for at, key in marks]
        return collect(blocks.vector_source_c(samples, tags=tags), [xrpose.ppbp_meter(2)], PAIRS)[0]

    sweep = np.repeat(np.linspace(0.1, 1, PAIRS), 2)
    samples = np.r_[sweep, sweep[:1000], sweep[600:], sweep]
    last = len(samples) - len(sweep)
    found = run((0, "rx_time"), (0, "sweep"), (len(sweep) + 1000, "rx_time"), (last, "sweep"))
    np.testing.assert_allclose(found, [decibels(sweep[::2])] * 2, atol=1e-4)
    with pytest.raises(InputError, match="dropped samples"):
        run((0, "rx_time"), (len(sweep) + 1000, "rx_time"))


@pytest.mark.parametrize("hop", [1, 7, 20, 45])
def test_a_recording_replays_into_windows_and_their_differences(tmp_path, hop):
    sweeps = np.random.default_rng(hop).normal(size=(150, 50, 56)).astype(np.float32)
    np.save(tmp_path / "a.npy", sweeps)
    stages = xrpose.sweep_windows(hop), xrpose.sweep_difference()
    found, tags = collect(xrpose.ppbp_source(tmp_path / "a.npy"), stages, 19 * PAIRS)
    starts = np.arange(0, 131, hop)
    windows = np.array([sweeps[at : at + 20] for at in starts])
    as_in_the_paper = np.diff(windows - windows.mean(axis=1, keepdims=True), axis=1)
    np.testing.assert_allclose(found, as_in_the_paper.reshape(len(starts), -1), atol=1e-5)
    np.testing.assert_allclose([pmt.to_double(tag.value) for tag in tags], (starts + 19) / 154)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("a.npy", np.zeros((3, 56, 50)), r"must hold \[n, 50, 56\]"),
        ("a.npy", np.zeros((3, 50, 56), complex), "which are real"),
        ("a.npy", np.array([print]), "not an array of sweeps"),
        ("a.f32", np.zeros(5), "cut off"),
        ("a.pth", np.zeros(5), "not one tensor"),
    ],
)
def test_a_bad_recording_is_refused(tmp_path, name, contents, cause):
    with open(tmp_path / name, "wb") as file:
        np.save(file, contents)
    with pytest.raises(InputError, match=cause):
        read_sweeps(tmp_path / name)
