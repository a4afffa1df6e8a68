"""A fault gives one error that names its cause, and empty outputs; then the filter works again."""
import subprocess
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from support import (TIMES, Series, child_environment, compiled_only, decompose, is_empty, line, needs_mpi,
                     static, table, wave, write_series)


def replaced(step, data):
    return [data if index == step else row for index, row in enumerate(wave())]


@pytest.mark.parametrize("steps, words", [
    (np.zeros((20, 64)), ["zero"]),
    (np.tile(wave()[0], (20, 1)), ["constant"]),
    (wave()[:1], ["too few", "is 1"]),
    (wave()[:2], ["too few", "are 2"]),
    (replaced(7, line(p=wave()[7])), ['"u"', "step 7"]),
    (replaced(7, line(u=wave()[7, :60])), ["60", "64", "step 7"]),
    (replaced(7, line(u=np.r_[np.inf, wave()[7, 1:]])), ["inf", "step 7"]),
])
def test_bad_series(messages, steps, words):
    assert is_empty(decompose(steps))
    error = messages.take_error().lower()
    assert all(word in error for word in words), error


def test_no_time(messages):
    assert is_empty(decompose(static(line(u=wave()[0]))))
    assert "no time steps" in messages.take_error()


@pytest.mark.parametrize("name, bad, good", [
    ("Rank", -1, 0), ("Rank", 10**9, 0), ("Delays", 10**9, 0), ("Stride", 0, 1), ("TimeStep", -1, 0),
    ("TimeWindow", [20, 30], [0, 0]), ("TimeWindow", [3, 2], [0, 0]), ("MemoryLimit", -1, 0),
    ("Directions", 10**9, 0), ("ShownMode", 2, 0), ("ShownMode", -1, 0),
])
def test_bad_setting_after_a_good_result(messages, name, bad, good):
    dmd = decompose(wave(times=TIMES[:20]))
    setattr(dmd, name, bad)
    assert is_empty(dmd)
    assert name in messages.take_error()
    setattr(dmd, name, good)
    assert table(dmd)["Frequency"] == approx([1.3])


def test_an_unknown_array(messages):
    assert is_empty(decompose(wave()[:10], PointArrays=["speed"]))
    assert "speed" in messages.take_error()
    assert not messages.warnings


def test_a_failed_read_is_not_repeated_for_each_port(messages):
    series = Series(replaced(7, line(p=wave()[7])))
    dmd = decompose(series)
    dmd.UpdatePipeline(2)
    messages.take_error()
    assert series.reads.count(5) == 1


@pytest.mark.parametrize("progress", [0.2, 0.59, 0.89])
def test_abort(messages, progress):
    series = Series(wave())
    dmd = decompose(series, Stride=2)
    algorithm = dmd.GetClientSideObject()
    tag = algorithm.AddObserver(
        "ProgressEvent", lambda *_: progress < algorithm.GetProgress() < 1 and algorithm.SetAbortExecute(1))
    dmd.Stride = 1
    assert is_empty(dmd)
    assert "abort" in messages.take_error().lower()
    algorithm.RemoveObserver(tag)
    dmd.Rank = 2
    assert table(dmd)["Frequency"] == approx([1.3])


@needs_mpi
@compiled_only("works on several ranks")
def test_an_abort_on_one_rank_stops_both(tmp_path):
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "mpi_yield_when_idle", "1"]
    script = [Path(__file__).with_name("abort_one_rank.py"), write_series(tmp_path, wave()[:10])]
    run = subprocess.run([*launcher, "-np", "2", "pvbatch", "--symmetric", *script], env=child_environment(),
                         text=True, capture_output=True, timeout=300)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("recovered") == 6 and run.stderr.count("ERR|") == 3


def test_progress_rises_in_few_events():
    dmd = decompose(wave(times=0.01 * np.arange(400)), Stride=50)
    algorithm, seen = dmd.GetClientSideObject(), []
    algorithm.AddObserver("ProgressEvent", lambda *_: seen.append(algorithm.GetProgress()))
    dmd.Stride = 1
    dmd.UpdatePipeline()
    assert seen == sorted(seen) and 10 < len(set(seen)) and len(seen) < 200
