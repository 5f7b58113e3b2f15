import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from xrpose import InputError
from xrpose.channel import hall
from xrpose.channel.cell_air import CellAir
from xrpose.channel.places import MUNICH, Place
from xrpose.channel.routes import Rays, Route
from xrpose.channel.traced_routes import TracedRoutes
from xrpose.channel.walker import Walker, body_loss_db

C = 299_792_458
WAVELENGTH = C / 3.5e9


def db(power):
    return 10 * np.log10(power)


@pytest.fixture(scope="module")
def survey():
    """The hall's rays at random points."""
    model, rng = hall.Hall(1), np.random.default_rng(0)
    return [model.rays(point) for point in rng.uniform([1, 1, 1.5], [59, 39, 1.8], (600, 3))]


def test_the_direct_path_obeys_friis_and_the_arrays_geometry():
    model = hall.Hall(2)
    ahead = hall.STATION + np.array([30, 0, 0])
    gain_db = db(abs(model.rays(ahead).gain[0, 0]) ** 2) - model.shadowing_db(ahead)
    assert gain_db == pytest.approx(8 - 20 * np.log10(4 * np.pi * 30 / WAVELENGTH))
    aside = np.array([40, 35, 1.6])
    first, second = model.rays(aside).gain[:, 0]
    lengths = np.linalg.norm(aside - hall.STATION - [[0, 0, 0], [0, WAVELENGTH / 2, 0]], axis=1)
    expected = np.exp(-2j * np.pi * (lengths[1] - lengths[0]) / WAVELENGTH)
    assert second / first == pytest.approx(expected, abs=0.01)


def test_reflection_has_its_textbook_limits():
    root = hall.PERMITTIVITY**0.5
    head_on, grazing, brewster = hall.fresnel(np.c_[[1, 0, (1 + 5.24) ** -0.5]] * np.ones(3))
    np.testing.assert_allclose(abs(head_on), abs((1 - root) / (1 + root)))
    np.testing.assert_allclose(grazing, -1)
    assert abs(brewster[2]) < 0.03 < 0.5 < abs(brewster[0])


def test_the_hall_resembles_3gpps_indoor_factory(survey):
    """TR 38.901's InF with a line of sight, in the antenna's main lobe and without its gain."""
    excess, spreads, k_factors = [], [], []
    for rays in survey:
        power, distance = abs(rays.gain[0]) ** 2, rays.length[0]
        [antenna_db] = hall.element_gain_db((rays.point - hall.STATION)[None] / distance)
        if antenna_db > 5:
            loss = 31.84 + 21.5 * np.log10(distance) + 19 * np.log10(3.5)
            excess.append(antenna_db - db(power.sum()) - loss)
            spreads.append(np.cov(rays.length / C, aweights=power, ddof=0) ** 0.5)
            k_factors.append(db(power[0] / power[1:].sum()))
    # Each bound is two of the model's standard deviations, or less.
    assert abs(np.mean(excess)) < 6
    assert np.std(excess) == pytest.approx(4.3, abs=1.5)
    volume, surface = 60 * 40 * 10, 2 * (60 * 40 + 60 * 10 + 40 * 10)
    expected = np.log10(26 * volume / surface + 14) - 9.35
    assert np.log10(np.median(spreads)) == pytest.approx(expected, abs=0.3)
    assert np.median(k_factors) == pytest.approx(7, abs=3)


@given(st.floats(-10, 10))
def test_the_body_shadows_what_comes_from_behind(heading):
    angles = heading + np.radians([0, 90, -90, 120, 180, 180])
    towards = np.c_[np.cos(angles), np.sin(angles), [0, 0, 0, 0, 0, 5]]
    np.testing.assert_allclose(body_loss_db(towards, heading), [0, 0, 0, 10, 20, 0], atol=1e-6)


def test_between_points_the_channel_is_the_exact_one():
    model, rng = hall.Hall(4), np.random.default_rng(1)
    route = model.route(0, rng)
    walker, errors = Walker(route, 3.5e9, rng), []
    for seconds in np.arange(0, 100, 0.37):
        x, y, heading = walker.position(seconds)
        rays = model.rays(np.array([x, y, route.points[0, 2]]))
        gain = rays.gain * 10 ** (-body_loss_db(rays.source - rays.point, heading) / 20)
        lag, taps = walker.taps(seconds, 0.3, None)
        exact = gain @ np.exp(-2j * np.pi * 0.2 * (rays.length / C * 3.84e6 + 0.3))
        found = taps @ np.exp(-2j * np.pi * 0.2 * (lag + np.arange(taps.shape[1])))
        errors.append((abs(found - exact) ** 2).sum() / (abs(gain) ** 2).sum())
    assert db(np.median(errors)) < -27 and db(np.mean(errors)) < -17


def test_walking_towards_a_source_raises_the_frequency():
    points, source = np.array([[0.0, 0, 0], [0.5, 0, 0]]), np.array([[100.0, 0, 0]])

    def rays(index):
        length = source[:, 0] - points[index, 0]
        return Rays(points[index], np.exp(-2j * np.pi * length / WAVELENGTH)[None], length, source)

    walker = Walker(Route(points, rays), 3.5e9, np.random.default_rng(0))
    moved = walker.position(1e-3)[0] - walker.position(0)[0]
    turn = walker.taps(1e-3, 0, 1)[1].sum() / walker.taps(0, 0, 1)[1].sum()
    assert np.angle(turn) == pytest.approx(2 * np.pi * moved / WAVELENGTH, rel=1e-3)


@pytest.mark.parametrize("name", ["hall", "munich"])
def test_a_whole_lap_has_no_jump(name):
    place, rng = Place.load(name, 1), np.random.default_rng(0)
    route = place.route(0, rng)
    walker = Walker(route, place.carrier, rng)
    steps = np.linalg.norm(np.roll(route.points, -1, axis=0) - route.points, axis=1)
    for seconds in (steps.cumsum() - walker._start) / walker.pace:
        before, after = (walker.taps(seconds + side, 0, 1)[1] for side in (-1e-7, 1e-7))
        assert abs(before.sum() - after.sum()) < 0.03 * np.linalg.norm(before)


@pytest.mark.parametrize("name", ["hall", "munich"])
def test_people_walk_their_own_ways_inside_the_outline_for_ever(name):
    place = Place.load(name)
    air = CellAir(place, 128)
    for seconds in (0, 50, 1e7):
        now, later = (
            np.array([air.position(person, seconds + step) for person in range(128)])
            for step in (0, 0.01)
        )
        assert len(np.unique(now.round(2), axis=0)) == 128
        assert (now[:, :2] > place.outline.min(0)).all() and (
            now[:, :2] < place.outline.max(0)
        ).all()
        velocity = (later - now) @ [1, 1j, 0] / 0.01
        assert np.percentile(abs(velocity), 5) > 0.79 and abs(velocity).max() < 1.51
        assert np.median(abs(np.angle(velocity * np.exp(-1j * now[:, 2])))) < 0.02


def test_the_halls_default_powers_make_adaptation_matter():
    air = CellAir(Place.load(), 64)
    moments = [(person, t) for person in range(64) for t in np.arange(0, 100, 4.1)]
    up, down = np.array([(air.snr_db(*at), air.downlink_snr_db(*at)) for at in moments]).T
    assert -7 < np.percentile(up, 1) < -3 and np.percentile(up, 99) > 21
    assert down.min() > 0


@pytest.fixture(scope="module")
def arrays():
    """The first ten points of the shipped file."""
    whole = dict(np.load(MUNICH))
    cut = {name: whole[name][:10] for name in ("points", "gain", "length", "direction")}
    return {**whole, **cut, "counts": np.array([4, 6])}


def test_saving_keeps_the_gains(tmp_path):
    routes = TracedRoutes.load(MUNICH, 2)
    routes = replace(routes, gain=routes.gain * np.exp(1j))
    routes.save(tmp_path / "place.npz")
    np.testing.assert_allclose(
        TracedRoutes.load(tmp_path / "place.npz", 2).gain, routes.gain, 2**-8
    )


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("place_version", lambda x: x + 1, "version 1"),
        ("place_version", None, "not a place"),
        ("length", None, "no array named length"),
        ("carrier", lambda x: x / 1e9, "carrier must be from"),
        ("gain", lambda x: x * np.nan, "gain must be from"),
        ("gain", lambda x: x * 0, "no path reaches route 1"),
        ("gain", lambda x: x[:, :2], "antennas must be from 1 to 2"),
        ("gain", lambda x: x.astype(object), "not an .npz file of arrays"),
        ("length", lambda x: x * 1e3, "length must be from"),
        ("direction", lambda x: x / 2, "unit vectors"),
        ("counts", lambda x: x + 1, "add up to 12"),
        ("counts", lambda x: x[:0], "counts must be"),
        ("points", lambda x: x * 10, "steps of at most 2 m"),
        ("points", lambda x: x * 0, "route 1 must move"),
        ("station", lambda x: x.astype(str), "station must be numbers"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, arrays, name, change, message):
    changed = {key: value for key, value in arrays.items() if key != name}
    np.savez(tmp_path / "place.npz", **changed, **({name: change(arrays[name])} if change else {}))
    with pytest.raises(InputError, match=message):
        Place.load(tmp_path / "place.npz")


@settings(max_examples=60, deadline=None)
@given(data=st.data())
def test_any_value_in_a_file_is_refused_or_works(tmp_path_factory, arrays, data):
    name = data.draw(st.sampled_from(sorted(arrays)))
    values = arrays[name].astype(complex if name == "gain" else float)
    values.flat[data.draw(st.integers(0, values.size - 1))] = data.draw(st.floats())
    path = tmp_path_factory.getbasetemp() / "fuzzed.npz"
    np.savez(path, **{**arrays, name: values})
    try:
        air = CellAir(Place.load(path), 2)
    except InputError:
        return
    assert all(math.isfinite(air.snr_db(person, t)) for person in (0, 1) for t in range(5))


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="hall, munich or a file"):
        Place.load("paris")
    with pytest.raises(InputError, match="antennas"):
        Place.load("hall", 17)
