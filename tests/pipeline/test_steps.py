"""Which steps are read, and how often."""
import numpy as np
import pytest
from paraview import simple
from pytest import approx

import support
from support import (DYNAMICS, EIGENVALUES, MODES, SPECTRUM, TIMES, Series, add_arrays, blocks, decompose,
                     field_data, line, make_table, output, point_arrays, public_data, static, table, wave,
                     write_series)

TWO_WAVES = 3 * wave() + wave(2, 2.1, 0)


@pytest.mark.parametrize("step_of", [lambda u: line(u=u), lambda u: blocks(line(u=u[:20]), line(u=u[20:]))])
def test_each_step_is_read_once(step_of):
    series = Series([step_of(step) for step in TWO_WAVES])
    series.source.UpdatePipeline(0)
    dmd = decompose(series)
    assert series.reads == list(range(100))

    # As when a view shows the input at another time.
    series.source.UpdatePipeline(4.2)
    series.reads.clear()
    changes = dict(Rank=2, Method="Exact", Delays=2, Scaling="Unscaled", SubtractMean=1,
                   TimeStep=1, ShownMode=1)
    for time, (name, value) in enumerate(changes.items()):
        setattr(dmd, name, value)
        dmd.UpdatePipeline(time)
    assert series.reads == []
    assert table(dmd)["Frequency"] == approx([0.13], abs=0.01)


def test_the_time_slider_executes_nothing():
    dmd = decompose(wave())
    before = output(dmd).GetMTime()
    assert output(dmd, time=3).GetMTime() == before


def test_view_settings_keep_the_fields():
    dmd = decompose(TWO_WAVES)
    first = output(dmd).GetPointData().GetArray("u_mode01_real")
    dmd.ShownMode, dmd.Plane, dmd.ReferenceLength, dmd.ReferenceVelocity = 2, "Continuous", 3, 2
    assert output(dmd).GetPointData().GetArray("u_mode01_real") is first
    assert (point_arrays(dmd)["u_real"] == point_arrays(dmd)["u_mode02_real"]).all()
    assert table(dmd)["Strouhal"] == approx([1.5 * 1.3, 1.5 * 2.1])
    spectrum = table(dmd, SPECTRUM)
    assert np.nanmax(spectrum["X"][spectrum["Mode"] == 2]) == approx(2.1)


@support.compiled_only("can reach the copy of an output that ParaView keeps")
def test_old_fields_are_released_before_a_refit():
    dmd = decompose(TWO_WAVES)
    events, algorithm = [], dmd.GetClientSideObject()
    field = output(dmd).GetPointData().GetArray("u_mode01_real")
    field.AddObserver("DeleteEvent", lambda *_: events.append("freed"))
    del field
    algorithm.AddObserver("ProgressEvent",
                          lambda *_: 0 < algorithm.GetProgress() < 1 and events.append("working"))
    dmd.Rank = 2
    dmd.UpdatePipeline()
    assert events[:2] == ["freed", "working"]


def test_a_change_upstream_reads_again():
    calculator = simple.Calculator(Input=Series(wave()).source, Function="2 * u", ResultArrayName="v")
    dmd = decompose(calculator, PointArrays=["v"])
    assert table(dmd)["Amplitude"] == approx([2])
    calculator.Function = "5 * u"
    assert table(dmd)["Amplitude"] == approx([5])
    dmd.PointArrays = ["u"]
    assert table(dmd)["Amplitude"] == approx([1])
    dmd.Input = Series(wave(frequency=2)).source
    assert table(dmd)["Frequency"] == approx([2])


def test_window_and_stride():
    series = Series(wave(), TIMES.astype(np.float32))
    dmd = decompose(series, TimeWindow=[0.7, 3.7], Stride=3)
    assert series.reads[-11:] == list(range(7, 38, 3))
    assert table(dmd, DYNAMICS)["Time"] == approx(TIMES[7:38:3])
    assert table(dmd)["Frequency"] == approx([1.3])


def test_time_step_is_the_spacing_before_the_stride():
    dmd = decompose(Series(wave(), np.arange(100)), TimeStep=0.1, Stride=2)
    assert table(dmd)["Frequency"] == approx([1.3])


def test_window_and_stride_count_the_rows_of_each_run():
    rows = np.vstack([wave(), wave(phase=1)])
    runs = make_table(Time=np.tile(TIMES, 2), trial=np.repeat([0, 1], 100), a=rows[:, 0], b=rows[:, 9])
    dmd = decompose(static(runs), RunColumn="trial", TimeWindow=[0.7, 3.7], Stride=3)
    assert table(dmd, DYNAMICS)["Time"] == approx(np.tile(TIMES[7:38:3], 2))


@pytest.mark.parametrize("rounding", [float, np.float32])
def test_times_that_a_restart_repeats_count_once(rounding):
    times = np.concatenate([TIMES[:60], TIMES[50:].astype(rounding)])
    dmd = decompose(Series(wave(times=times), times))
    assert len(table(dmd, DYNAMICS)["Time"]) == 100
    assert table(dmd)["Frequency"] == approx([1.3])


def test_two_files_with_one_time_count_once(tmp_path):
    times = np.concatenate([TIMES[:21], TIMES[20:40]])
    dmd = decompose(simple.OpenDataFile(write_series(tmp_path, wave(times=times), times)))
    assert table(dmd, DYNAMICS)["Time"] == approx(TIMES[:40])
    assert table(dmd)["Frequency"] == approx([1.3])


def test_the_default_array_is_one_that_changes():
    dmd = decompose([line(depth=np.arange(64.0), u=step) for step in wave()])
    assert field_data(dmd)["PointArrays"] == ["u"]


def test_a_leading_step_without_the_array_is_left_out(messages):
    steps = [line(p=wave()[0])] + [line(u=step, p=step) for step in wave()[1:]]
    dmd = decompose(steps, PointArrays=["u"])
    assert table(dmd, DYNAMICS)["Time"] == approx(TIMES[1:])
    assert ['"u"' in warning and "left out" in warning for warning in messages.warnings] == [True]


def test_field_data_records_the_settings_used():
    record = field_data(decompose(wave(), Stride=2))
    assert (record["PointArrays"], record["Stride"], record["Rank"], record["Delays"]) == (["u"], 2, 2, 1)
    assert record["ShownMode"] == 1 and record["DynamicModesVersion"][0] and record["DynamicModesModel"].size


def test_modes_keep_no_trace_of_one_step(tmp_path):
    steps = [line(u=step) for step in wave()[:10]]
    for step, time in zip(steps, TIMES):
        add_arrays(step.GetFieldData(), {"TimeValue": [time]})
    reader = simple.OpenDataFile(write_series(tmp_path, steps))
    reader.UpdatePipeline(0)
    dmd = decompose(reader)
    dmd.Rank = 2
    assert "TimeValue" not in field_data(dmd)
    simple.SaveData(str(tmp_path / "modes.vti"), dmd, DataMode="Binary")
    assert b"TimeValue" not in (tmp_path / "modes.vti").read_bytes()


@pytest.mark.parametrize("path", ["cylinder-re100/cylinder.pvd", "exodus-mug/mug.e",
                                  "openfoam-cavity/cavity/case.foam", "ensight-cavity/cavity.case",
                                  "xdmf-dolfinx/no_checkpoint.xdmf"])
def test_real_readers_are_not_run_again(path):
    reader = simple.OpenDataFile(public_data(path))
    dmd = decompose(reader)
    assert output(dmd, MODES).GetNumberOfElements(0) and output(dmd, EIGENVALUES).GetNumberOfRows()
    reader.UpdatePipeline(reader.TimestepValues[1])
    reads = []
    reader.GetClientSideObject().AddObserver("StartEvent", lambda *_: reads.append(1))
    dmd.Rank = 1
    dmd.UpdatePipeline(reader.TimestepValues[2])
    assert not reads
