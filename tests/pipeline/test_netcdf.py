"""What a NetCDF file declares: fill values, a globe and the unit of time."""
import numpy as np
import pytest
from paraview import simple
from scipy.io import netcdf_file

from support import DYNAMICS, MODES, arrays, decompose, field_data, output, table

STEPS = np.arange(60)[:, None, None, None]
LONGITUDES = np.arange(0, 360.0, 15)
LATITUDES = np.arange(-75, 76.0, 10)
AROUND = np.radians(LONGITUDES)


def wave(wavenumber, frequency):
    return np.cos(wavenumber * AROUND - 2 * np.pi * frequency * STEPS)


def read(folder, values, depths=None, time="time", **attributes):
    """`values` are steps x depths x latitudes x longitudes."""
    axes = {
        time: (6.0 * STEPS.ravel(), "hours since 2001-02-03 00:00:00"),
        **({} if depths is None else {"depth": (depths, "m")}),
        "lat": (LATITUDES, "degrees_north"),
        "lon": (LONGITUDES, "degrees_east"),
    }
    with netcdf_file(folder / "data.nc", "w") as file:
        for name, (ticks, units) in axes.items():
            file.createDimension(name, len(ticks))
            axis = file.createVariable(name, "d", [name])
            axis[:], axis.units = ticks, units
            if name == "depth":
                axis.positive = "down"
        variable = file.createVariable("u", values.dtype, list(axes))
        variable[:] = values[:, 0] if depths is None else values
        for name, value in attributes.items():
            setattr(variable, name, value)
    reader = simple.NetCDFReader(FileName=[str(folder / "data.nc")])
    reader.Dimensions = f"({', '.join(list(axes)[1:])})"
    return reader


@pytest.mark.parametrize("marker", ["_FillValue", "missing_value"])
@pytest.mark.parametrize("fill", [-32767, 0])
def test_declared_fill_values_are_scaled_like_the_data(tmp_path, marker, fill):
    packed = (2 * np.round(16000 * wave(1, 0.05)) + 1 + 0 * LATITUDES[:, None]).astype(np.int16)
    land = np.random.default_rng(0).random(packed.shape[1:]) < 0.1
    packed[:, land] = fill
    scaling = {"scale_factor": np.float32(0.0013), "add_offset": np.float32(281.7)}
    result = decompose(read(tmp_path, packed, **scaling, **{marker: np.int16(fill)}))
    assert table(result)["Frequency"][0] == pytest.approx(0.05 / 6, rel=1e-5)
    assert (np.isnan(arrays(output(result, MODES).GetCellData())["u_real"]) == land.ravel()).all()


def energy_ratio(result):
    columns = table(result)
    slow, fast = columns["Energy"][np.argsort(columns["Frequency"])]
    return slow / fast


@pytest.mark.parametrize("depths", [[5.0, 15, 25, 35], [1000.0, 750, 500, 250]])
def test_a_globe_is_weighed_by_thickness_and_not_by_radius(tmp_path, depths):
    first = (np.arange(4) == 0)[:, None, None] + 0 * LATITUDES[:, None]
    result = decompose(read(tmp_path, np.where(first, wave(1, 0.05), wave(2, 0.15)), depths))
    assert energy_ratio(result) == pytest.approx(1 / 3, rel=1e-6)


@pytest.mark.parametrize("depths", [None, [0.0], [5.0, 15]])
def test_a_globe_is_weighed_by_latitude(tmp_path, messages, depths):
    tropics = (abs(LATITUDES) < 30)[:, None] + np.zeros((len(depths or [0]), 1, 1), bool)
    reader = read(tmp_path, np.where(tropics, wave(1, 0.05), wave(2, 0.15)), depths)
    result = decompose(reader)
    if depths == [0]:
        assert "turn off its Spherical Coordinates" in messages.warnings[0]
        reader.SphericalCoordinates, result.Weighting = 0, "Spherical"
    edge = 75 if depths == [0] else 80  # a map has the values at its points, and a globe in cells around them
    assert energy_ratio(result) == pytest.approx(0.5 / (np.sin(np.radians(edge)) - 0.5), rel=0.02)


@pytest.mark.parametrize("name", ["time", "TIME", "valid_time"])
def test_the_unit_of_time(tmp_path, name):
    result = decompose(read(tmp_path, wave(1, 0.05) + 0 * LATITUDES[:, None], time=name), TimeUnit="Day")
    assert table(result)["Period"] == pytest.approx([5])
    assert field_data(result)["TimeUnit"] == ["Day"]
    assert table(result, DYNAMICS)["Date"][5] == "2001-02-04T06:00:00"
