import functools
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from distributed import Client

from xrpose import InputError, Receiver, ResourceGrid
from xrpose.experiments.ber import Curve, measure
from xrpose.experiments.jobs import Jobs


def curve(errors, bits=1000):
    errors = np.array(errors)
    points = np.arange(errors.shape[1], dtype=float)
    return Curve("test", ResourceGrid(), points, errors, bits, np.ones(len(errors)))


def test_a_crossing_is_interpolated_on_the_log_scale():
    falling = curve([[100, 1]])
    assert falling.ebno_at(1e-2) == pytest.approx(0.5)
    assert falling.ebno_at(1e-4) is None


def test_errors_in_one_channel_are_less_certain_than_the_same_spread_over_all():
    spread, bunched = curve([[5]] * 100), curve([[500]] + [[0]] * 99)
    assert spread.ber == bunched.ber
    assert np.ptp(spread.interval()) < 1e-9
    assert bunched.interval()[0] == 0 and bunched.interval()[1] > 2 * bunched.ber


def test_the_interval_covers_the_truth_about_95_times_in_100():
    low, high = curve(np.random.default_rng(0).exponential(10, (200, 400))).interval()
    assert 0.9 < np.mean((low < 0.01) & (high > 0.01)) < 0.98


def square_and_log(value, log):
    with log.open("a") as file:
        print(value, file=file)
    return {"square": np.array(value**2)}


def test_finished_jobs_are_not_run_again(tmp_path):
    log, kept = tmp_path / "log", tmp_path / "kept"
    work = [functools.partial(square_and_log, value, log) for value in range(6)]
    with pytest.raises(KeyboardInterrupt), Jobs(resume=kept) as jobs:
        list(jobs.map(work[:4]))
        raise KeyboardInterrupt
    with Jobs(resume=kept) as jobs:
        assert [result["square"] for result in jobs.map(work)] == [0, 1, 4, 9, 16, 25]
    assert sorted(log.read_text().split()) == list("012345")
    assert not kept.exists()


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and its two workers' processes, all on loopback."""
    with ExitStack() as stack:

        def start(*arguments):
            common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            line = [sys.executable, "-m", "dask", *arguments, *common]
            line += ["--scheduler-file", tmp_path / "scheduler.json"]
            process = subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)]
        while not (tmp_path / "scheduler.json").exists() and workers[0].poll() is None:
            time.sleep(0.1)
        with Client(scheduler_file=tmp_path / "scheduler.json") as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address, workers


def test_a_cluster_gives_the_same_numbers_even_when_a_worker_dies(bank, cluster):
    address, workers = cluster
    receivers = [Receiver(name, ResourceGrid()) for name in ("fast", "ls")]
    sweep = functools.partial(measure, receivers, bank[:160], [-5, 0], seed=7)
    with Jobs() as jobs:
        here = sweep(jobs)
    with Jobs(address) as jobs:
        there = sweep(jobs, progress=lambda slots: workers[0].kill())
    assert workers[0].poll() is not None
    for local, remote in zip(here, there, strict=True):
        assert local.errors.any()
        np.testing.assert_array_equal(local.errors, remote.errors)


def test_an_address_that_is_none_is_refused():
    with pytest.raises(InputError, match="no Dask scheduler"):
        Jobs("smoke://127.0.0.1:1")
