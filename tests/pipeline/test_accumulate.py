"""One snapshot an update, by hand and under Catalyst."""
import subprocess
import sys

import numpy as np
from pytest import approx

import support
from support import DYNAMICS, TIMES, Series, child_environment, decompose, eigenvalues, is_empty, table, wave

NOISY = wave() + 0.01 * np.random.default_rng(0).normal(size=(100, 64))


def play(dmd, times):
    for time in times:
        dmd.UpdatePipeline(time)
    return dmd


def test_it_equals_reading_the_series(messages):
    series = Series(NOISY)
    dmd = decompose(series, Accumulate=True, SolveEvery=25)
    assert is_empty(dmd, 0.1)
    play(dmd, np.repeat(TIMES[2:], 2))
    assert series.reads[-99:] == list(range(1, 100))
    assert eigenvalues(dmd) == approx(eigenvalues(decompose(NOISY, Directions=32)), abs=1e-9)
    assert not messages.warnings


def test_outputs_hold_the_last_solve():
    dmd = play(decompose(wave(), Accumulate=True, SolveEvery=10), TIMES[:25])
    assert len(table(dmd, DYNAMICS)["Time"]) == 20
    dmd.Rank = 2
    assert len(table(dmd, DYNAMICS)["Time"]) == 25


def test_window_and_stride():
    dmd = play(decompose(wave(), Accumulate=True, TimeWindow=[0.7, 3.7], Stride=3), TIMES[:50])
    assert table(dmd, DYNAMICS)["Time"] == approx(TIMES[7:38:3])


def test_a_sliding_window_follows_a_new_frequency():
    steps = np.vstack([wave(1, 1.3, 0)[:50], wave(1, 2.1, 0)[50:]])
    dmd = play(decompose(steps, Accumulate=True, WindowSteps=20, SolveEvery=50), TIMES)
    assert table(dmd)["Frequency"] == approx([2.1])


def test_skipped_steps_are_reported_once(messages):
    play(decompose(wave(), Accumulate=True), TIMES[:20:2])
    assert ["missing from the fit" in warning for warning in messages.warnings] == [True]


def test_a_restart_equals_an_unbroken_run(tmp_path):
    settings = dict(Accumulate=True, SolveEvery=10, Stride=2, Directions=8)
    unbroken = play(decompose(NOISY, **settings), TIMES)
    settings["CheckpointFile"] = str(tmp_path / "state")
    play(decompose(NOISY, **settings), TIMES[:47])
    restarted = play(decompose(Series(NOISY[30:], TIMES[30:]), **settings), TIMES[30:])
    assert table(restarted, DYNAMICS)["Time"] == approx(TIMES[::2])
    assert eigenvalues(restarted) == approx(eigenvalues(unbroken), abs=1e-12)


def test_a_damaged_checkpoint_is_refused_and_kept(tmp_path, messages):
    path = tmp_path / "state"
    path.write_text("not a checkpoint")
    assert is_empty(play(decompose(wave(), Accumulate=True, CheckpointFile=str(path)), TIMES[:10]))
    assert str(path) in messages.take_error()
    assert path.read_text() == "not a checkpoint"


SCRIPT = """
from paraview import catalyst
from paraview.simple import *
dmd = DynamicModeDecomposition(Input=TrivialProducer(registrationName="input"), SolveEvery=5)
dmd.GetClientSideObject().AddObserver("StartEvent", lambda *_: print("executed"))
extractor = CreateExtractor("CSV", OutputPort(dmd, 3))
extractor.Trigger.Frequency = 7
extractor.Writer.FileName = "{timestep}.csv"
modes = CreateExtractor("VTI", dmd)
modes.Trigger.Frequency = 21
modes.Writer.DataMode = "Binary"
options = catalyst.Options()
"""

SIMULATION = """
from paraview.catalyst import bridge
bridge.initialize()
bridge.add_pipeline("script.py", 2)
import support
from support import TIMES, line, wave
for step in range(1, 22):
    bridge.coprocess(TIMES[step], step, line(u=wave()[step]), wholeExtent=[0, 63, 0, 0, 0, 0])
bridge.finalize()
"""


@support.compiled_only("follows a simulation")
def test_catalyst_delivers_every_step_to_an_unchanged_script(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    run = subprocess.run([sys.executable, "-c", SIMULATION], cwd=tmp_path, text=True, capture_output=True,
                         env=child_environment(), timeout=300)
    assert run.returncode == 0 and "ERR" not in run.stderr, run.stderr
    for step in (7, 21):
        rows = np.genfromtxt(tmp_path / "datasets" / f"{step}.csv", delimiter=",", names=True)
        assert rows["Time"] == approx(TIMES[1:step + 1])
    assert run.stdout.count("executed") < 10
