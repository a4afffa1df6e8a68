"""Lost steps, checkpoints and saved modes never give another run's result, and harm no file."""
import resource
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from paraview import simple
from pytest import approx
from vtkmodules.vtkCommonDataModel import vtkDataObjectTypes

from support import (DYNAMICS, Series, arrays, blocks, decompose, is_empty, line, make_table, output,
                     reconstruct, static, table)

STEPS = np.arange(200.0)


def travelling(wavenumber, frequency, growth):
    phase = 2 * np.pi * (wavenumber * np.arange(2000) / 2000 - frequency * STEPS[:, None])
    return np.exp(growth * STEPS[:, None]) * np.cos(phase)


def noise(seed):
    return 0.01 * np.random.default_rng(seed).normal(size=(200, 2000))


FLOW = travelling(1, 0.05, 0) + 0.3 * travelling(3, 0.13, -0.01) + noise(0)
OTHER = travelling(2, 0.21, 0) + noise(1)


def assert_flow(dmd, time_step=1):
    rows = table(dmd)
    assert rows["Frequency"] * time_step == approx([0.05, 0.13], abs=1e-4)
    assert rows["GrowthRate"] * time_step == approx([0, -0.01], abs=3e-4)


def simulate(steps, first, end, **settings):
    dmd = decompose(Series(steps[first:end], STEPS[first:end]), Accumulate=True, SolveEvery=10, **settings)
    for time in STEPS[first:end]:
        dmd.UpdatePipeline(time)
    return dmd


@pytest.mark.parametrize("stride", [1, 2])
def test_missing_files_stay_lost_when_the_time_step_is_set(stride):
    kept = np.delete(np.arange(200), [40, 41, 130])
    series = Series(FLOW[kept], 50.0 * kept)
    rows = make_table(time=50.0 * kept, **{f"u{point}": FLOW[kept, point] for point in range(2000)})
    for source in (series, static(rows)):
        dmd = decompose(source, TimeStep=0.02, Stride=stride)
        assert_flow(dmd, 0.02)
        assert table(dmd, DYNAMICS)["Time"] == approx(0.02 * kept[kept % stride == 0])


def test_a_users_file_is_not_replaced_by_a_checkpoint(tmp_path, messages):
    path = tmp_path / "thesis.tex"
    path.write_text("mine")
    dmd = decompose(Series(FLOW[:40], STEPS[:40]), Accumulate=True, SolveEvery=10)
    dmd.CheckpointFile = str(path)
    for time in STEPS[:40]:
        dmd.UpdatePipeline(time)
    assert_flow(dmd)
    assert path.read_text() == "mine" and [str(path) in warning for warning in messages.warnings] == [True]


def test_a_file_beside_the_checkpoint_is_left_alone(tmp_path):
    (tmp_path / "state.new").write_text("mine")
    simulate(FLOW, 0, 20, CheckpointFile=str(tmp_path / "state"))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["state", "state.new"]
    assert (tmp_path / "state.new").read_text() == "mine"


@pytest.mark.parametrize("steps, first, settings, words", [
    (OTHER, 0, {}, "another run"), (OTHER, 25, {}, "another run"), (FLOW, 20, {"Stride": 2}, "Stride"),
    (FLOW, 20, {"Weighting": "Uniform"}, "checkpoint"),
], ids=["from the start", "from a restart", "stride", "weights"])
def test_another_runs_checkpoint_is_refused_and_kept(tmp_path, messages, steps, first, settings, words):
    path = tmp_path / "state"
    simulate(FLOW, 0, 30, CheckpointFile=str(path))
    before = path.read_bytes()
    assert is_empty(simulate(steps, first, 50, CheckpointFile=str(path), **settings), 49)
    error = messages.take_error()
    assert words in error and str(path) in error
    assert path.read_bytes() == before


@contextmanager
def files_of_at_most(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_costs_only_the_checkpoint(tmp_path, messages):
    path = tmp_path / "state"
    dmd = decompose(Series(FLOW[:50], STEPS[:50]), Accumulate=True, SolveEvery=10, CheckpointFile=str(path))
    for time in STEPS[:10]:
        dmd.UpdatePipeline(time)
    before = path.read_bytes()
    with files_of_at_most(len(before) // 2):
        for time in STEPS[10:50]:
            dmd.UpdatePipeline(time)
    assert_flow(dmd)
    assert len(table(dmd, DYNAMICS)["Time"]) == 50 and len(messages.warnings) == 1
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


@pytest.mark.parametrize("shape, container", [
    (lambda u: line(u=u), "vtkMultiBlockDataSet"),
    (lambda u: line(u=u), "vtkPartitionedDataSetCollection"),
    (lambda u: blocks(line(u=u[:900]), line(u=u[900:])), "vtkMultiBlockDataSet"),
], ids=["meshes", "meshes in a collection", "blocks"])
def test_two_results_grouped_are_not_reconstructed_with_one_model(messages, shape, container):
    results = [decompose([shape(u) for u in steps[:30]]) for steps in (FLOW, OTHER)]
    kind = vtkDataObjectTypes.GetTypeIdFromClassName(container)
    grouped = simple.GroupDatasets(Input=results, OutputType=kind)
    assert output(reconstruct(grouped)).GetNumberOfPoints() == 0
    assert "more than one decomposition" in messages.take_error()


def test_a_model_does_not_serve_the_blocks_of_another(messages):
    first, second = [decompose([blocks(line(u=u)) for u in steps[:30]]) for steps in (FLOW, OTHER)]
    mixed = blocks(output(first).GetBlock(0), output(second).GetBlock(0))
    mixed.GetFieldData().ShallowCopy(output(first).GetFieldData())
    assert output(reconstruct(static(mixed))).GetNumberOfPoints() == 0
    assert "more than one decomposition" in messages.take_error()


def test_arrays_whose_fields_would_share_a_name(messages):
    steps = [line(u=u, u_mode01=v) for u, v in zip(FLOW[:30], OTHER)]
    assert is_empty(decompose(steps, PointArrays=["u", "u_mode01"]))
    error = messages.take_error()
    assert '"u"' in error and '"u_mode01"' in error and "Rename" in error


def test_a_channel_keeps_its_name_beside_a_deviation():
    channels = dict(a=FLOW[:, 0], a_stddev=FLOW[:, 300], b=FLOW[:, 700], c=FLOW[:, 1200])
    dmd = decompose(static(make_table(**channels)), using="BayesianDMD")
    columns = arrays(output(reconstruct(dmd)).GetRowData())
    assert columns["a_stddev"] == approx(FLOW[:, 300], abs=0.05) and (columns["a_stddev_"] < 0.05).all()
