"""Places without data, and places left out of the fit."""
import numpy as np
import pytest
from paraview import simple

import meshes
from meshes import CELL, EVEN, POINT
from support import (
    MODES,
    Series,
    decompose,
    is_empty,
    line,
    output,
    point_arrays,
    reconstruct,
    table,
    wave,
    FILTERS,
)

every_filter = pytest.mark.parametrize("using", FILTERS)
LAND = np.arange(20, 30)


def assert_wave(result, tolerance=1e-6):
    columns = table(result)
    row = np.argmin(abs(columns["Frequency"] - 1.3))
    assert (columns["Frequency"][row], columns["GrowthRate"][row]) == pytest.approx(
        (1.3, -0.2), abs=tolerance
    )


def without_data(result):
    return np.flatnonzero(np.isnan(point_arrays(result)["u_real"])).tolist()


def fit(steps, using, **properties):
    # Only the linear kernel is exact on a linear system.
    return decompose(
        steps, using=using, **properties, **({"Kernel": "Linear"} if using == "KernelDMD" else {})
    )


@every_filter
def test_land_constants_and_one_lost_value(using):
    values = wave()
    values[:, LAND] = np.nan
    values[:, 40:45] = 2.5
    complete = values.copy()
    values[17, 3] = np.nan
    result = fit(values, using)
    assert_wave(result)
    assert without_data(result) == LAND.tolist()
    rebuilt = point_arrays(reconstruct(result), time=1.7)["u"]
    np.testing.assert_allclose(rebuilt, complete[17], atol=1e-5)


@every_filter
def test_scattered_gaps_are_filled(using):
    values = wave(times=0.1 * np.arange(500))
    values[np.random.default_rng(1).random(values.shape) < 0.02] = np.nan
    result = fit(values, using)
    assert_wave(result, 1e-3)
    assert without_data(result) == []


@every_filter
@pytest.mark.parametrize("fill, dtype", [(1e20, np.float32), (-1e34, np.float32), (9.96921e36, np.float64)])
def test_common_fill_values_are_not_data(fill, dtype, using):
    values = wave().astype(dtype)
    values[:, LAND] = fill
    result = fit(values, using)
    assert_wave(result, 1e-5)
    assert without_data(result) == LAND.tolist()


def test_listed_fill_values_are_not_data():
    values = wave().astype(np.float32)
    values[:, LAND] = -999.9
    result = decompose(values, FillValues=[-999.9])
    assert_wave(result, 1e-5)
    assert without_data(result) == LAND.tolist()


@pytest.mark.parametrize(
    "name, good, bad", [("vtkValidPointMask", 1, 0), (meshes.GHOSTS, 0, meshes.HIDDEN_POINT)]
)
def test_flags_that_change_at_every_step(name, good, bad):
    values = wave()
    lost = np.random.default_rng(2).random(values.shape) < 0.02
    lost[:, LAND] = True
    values[lost] = 1234
    flags = np.where(lost, bad, good).astype(np.uint8)
    result = decompose([line(u=u, **{name: flag}) for u, flag in zip(values, flags)])
    assert_wave(result, 1e-5)
    assert without_data(result) == LAND.tolist()


def test_points_that_resampling_misses_hold_nan():
    source = Series(meshes.series(meshes.unstructured(EVEN))).source
    resampled = simple.ResampleToImage(
        Input=source,
        UseInputBounds=0,
        SamplingBounds=[0.05, 2.05, 0.4, 1.2, 0.1, 0.7],
        SamplingDimensions=[11, 4, 3],
    )
    result = decompose(resampled)
    assert_wave(result)
    outside = meshes.positions(output(result, MODES), POINT)[:, 0] > 1.2
    assert without_data(result) == np.flatnonzero(outside).tolist()


@pytest.mark.parametrize("association", [POINT, CELL])
@pytest.mark.parametrize("build", [meshes.image, meshes.structured])
def test_blanked_cells_are_not_data(build, association):
    mesh = build(EVEN)
    blanked = meshes.positions(mesh, CELL)[:, 0] > 0.8
    meshes.put(mesh, CELL, meshes.GHOSTS, (blanked * meshes.HIDDEN_CELL).astype(np.uint8))
    hidden = meshes.positions(mesh, association)[:, 0] > 0.81
    result = decompose(
        meshes.series(mesh, association, lambda at, t: np.where(hidden, 1e3 * t, meshes.wave(at, t)))
    )

    visible = (EVEN[0][:9], *EVEN[1:])
    shape = meshes.shape(meshes.positions(build(visible), association))
    assert table(result)["Amplitude"] == pytest.approx(
        [meshes.rms(shape, meshes.volumes(visible, association))]
    )
    assert (np.isnan(meshes.mode(output(result, MODES), association)) == hidden).all()


@pytest.mark.parametrize("mask_on", [POINT, CELL])
@pytest.mark.parametrize("association", [POINT, CELL])
def test_a_region_outside_the_mask_is_not_fitted_and_gets_modes(association, mask_on):
    mesh = meshes.image(EVEN)
    meshes.put(mesh, mask_on, "inside", (meshes.positions(mesh, mask_on)[:, 0] < 0.81).astype(np.float32))
    times = 0.1 * np.arange(40)

    def flow(at, time):
        other = 9 * (at[:, 0] > 0.81) * np.cos(7 * at[:, 1] - 2 * np.pi * 3 * time)
        return (meshes.shape(at) * np.exp(2j * np.pi * time)).real + other

    result = decompose(meshes.series(mesh, association, flow, times), MaskArray="inside")
    assert table(result)["Frequency"] == pytest.approx([1])
    field = table(result)["Amplitude"][0] * meshes.mode(output(result, MODES), association)
    assert abs(field) == pytest.approx(abs(meshes.shape(meshes.positions(mesh, association))), rel=1e-8)


def test_what_leaves_the_mask_for_a_while_is_a_gap():
    values, inside = wave(), np.ones((100, 64), np.int32)
    inside[30:33, 5:9] = 0
    values[inside == 0] = 1234
    assert_wave(
        decompose([line(u=u, inside=mask) for u, mask in zip(values, inside)], MaskArray="inside"), 1e-5
    )


@pytest.mark.parametrize(
    "name, cause",
    [("nowhere", '"nowhere" is absent'), ("none", "Nothing is left to fit"), ("pairs", "one number")],
)
def test_a_useless_mask_is_refused(messages, name, cause):
    result = decompose(
        [line(u=u, none=np.zeros(64), pairs=np.ones((64, 2))) for u in wave()[:5]], MaskArray=name
    )
    assert cause in messages.take_error()
    assert is_empty(result)
