"""A known forcing in ParaView. tests/package has its numerics."""
import numpy as np
import pytest
from paraview import simple

from support import (
    Series,
    X,
    decompose,
    eigenvalues,
    field_data,
    is_empty,
    line,
    make_table,
    point_arrays,
    static,
    table,
)

EIGENVALUE = 0.95 * np.exp(0.4j)
TIMES = 0.1 * np.arange(120)
VALVE = np.random.default_rng(0).normal(size=30).repeat(4)


def respond(forcing):
    states = [1]
    for value in forcing[:-1]:
        states.append(EIGENVALUE * states[-1] + value)
    return (np.array(states)[:, None] * np.exp(1j * X)).real


def control(values, times=TIMES):
    return static(make_table(Time=times, valve=values))


@pytest.mark.parametrize("using", ["DynamicModeDecomposition", "BayesianDMD"])
def test_a_mesh_under_a_table(using):
    series = Series(respond(VALVE))
    result = decompose(series, using=using, PointArrays=["u"], Control=control(VALVE))
    assert eigenvalues(result) == pytest.approx([EIGENVALUE])
    assert point_arrays(result)["u_response01"] == pytest.approx(np.cos(X), abs=1e-8)
    assert field_data(result)["ControlColumns"] == ["valve"]

    longer = np.sin(np.arange(150) / 3)
    flow = simple.DMDReconstruction(Input=result, Control=control(longer, 0.1 * np.arange(150)))
    assert list(flow.TimestepValues) == pytest.approx(0.1 * np.arange(150))
    assert point_arrays(flow, 14.9)["u"] == pytest.approx(respond(longer)[-1], abs=1e-6)

    result.Control = control(2 * VALVE)
    assert point_arrays(result)["u_response01"] == pytest.approx(np.cos(X) / 2, abs=1e-8)
    assert sorted(series.reads) == list(range(120))


def test_the_control_can_be_taken_away():
    result = decompose(respond(VALVE), Method="Exact", Rank=2, Delays=1, Control=control(VALVE))
    assert eigenvalues(result) == pytest.approx([EIGENVALUE])
    result.Control = None
    assert abs(eigenvalues(result)[0] - EIGENVALUE) > 0.01 and "u_response01" not in point_arrays(result)


def test_a_csv_file_with_its_own_inputs(tmp_path):
    rows = np.column_stack([TIMES, respond(VALVE)[:, [0, 9]], VALVE])
    np.savetxt(tmp_path / "rig.csv", rows, delimiter=";", header="t;a;b;valve", comments="")
    result = decompose(simple.OpenDataFile(str(tmp_path / "rig.csv")), ControlColumns=["valve"])
    assert eigenvalues(result) == pytest.approx([EIGENVALUE])
    assert table(result, 0)["Channel"] == ["a", "b"]
    flow = simple.DMDReconstruction(Input=result, Control=control(-VALVE))
    assert table(flow, 0)["b"] == pytest.approx(respond(-VALVE)[:, 9], abs=1e-6)


def test_while_accumulating():
    series = Series(respond(VALVE))
    result = simple.DynamicModeDecomposition(
        Input=series.source, Control=control(VALVE), Accumulate=1, SolveEvery=40
    )
    for time in series.times[:80]:
        result.UpdatePipeline(time)
    assert eigenvalues(result, series.times[79]) == pytest.approx([EIGENVALUE])


def test_a_control_that_starts_late_is_mended_without_reading_again(messages):
    series = Series(respond(VALVE))
    result = decompose(series, PointArrays=["u"], Control=control(VALVE, TIMES + 1))
    assert '"valve" has no value at the first step' in messages.take_error() and is_empty(result)
    result.Control = control(VALVE)
    assert eigenvalues(result) == pytest.approx([EIGENVALUE])
    assert len(series.reads) == 120


def test_other_columns_are_fitted_without_reading_again():
    series = Series(respond(VALVE))
    both = static(make_table(Time=TIMES, noise=np.cos(np.arange(120) ** 2), valve=VALVE))
    result = decompose(series, PointArrays=["u"], Control=both)
    result.ControlColumns = ["valve"]
    assert point_arrays(result)["u_response01"] == pytest.approx(np.cos(X), abs=1e-8)
    assert len(series.reads) == 120


def test_a_table_is_read_again_for_other_columns():
    a, b = respond(VALVE)[:, [0, 9]].T
    result = decompose(static(make_table(a=a, b=b, valve=VALVE)), Rank=2)
    result.ControlColumns = ["valve"]
    assert table(result, 0)["Channel"] == ["a", "b"] and eigenvalues(result) == pytest.approx([EIGENVALUE])


def test_a_mesh_is_no_control(messages):
    result = decompose(respond(VALVE), Control=static(line(u=X)))
    assert "Control must be a table" in messages.take_error() and is_empty(result)
    result.Control = control(VALVE)
    flow = simple.DMDReconstruction(Input=result, Control=static(line(u=X)))
    assert is_empty(flow) and "Control must be a table" in messages.take_error()


def test_a_file_that_has_gone_is_named(tmp_path, messages):
    np.savetxt(tmp_path / "u.csv", np.c_[TIMES, VALVE], delimiter=",", header="Time,valve", comments="")
    result = decompose(respond(VALVE), Control=simple.OpenDataFile(str(tmp_path / "u.csv")))
    (tmp_path / "u.csv").unlink()
    result.ControlColumns = ["valve"]
    assert is_empty(result) and 'u.csv" cannot be opened: No such file' in messages.take_error()
