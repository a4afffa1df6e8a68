"""Public series in the formats of real solvers. Skipped without DMD_DATA_DIR."""
import numpy as np
import pytest
from paraview import simple

import meshes
from meshes import CELL, POINT
from support import FILTERS, MODES, arrays, decompose, is_empty, output, public_data, reconstruct, table

every_filter = pytest.mark.parametrize("using", FILTERS)


def exodus(*path):
    reader = simple.OpenDataFile(public_data(*path))
    reader.UpdatePipeline()
    return reader


def openfoam():
    reader = simple.OpenFOAMReader(
        FileName=public_data("openfoam-cavity", "cavity", "case.foam"), SkipZeroTime=0
    )
    reader.MeshRegions = list(reader.MeshRegions.Available)
    return reader


READERS = {
    "exodus-mug": lambda: exodus("exodus-mug", "mug.e"),
    "exodus-noh": lambda: exodus("exodus-noh", "noh.exo"),
    "openfoam": openfoam,
    "ensight": lambda: simple.EnSightReader(CaseFileName=public_data("ensight-cavity", "cavity.case")),
    "xdmf": lambda: simple.OpenDataFile(public_data("xdmf-dolfinx", "no_checkpoint.xdmf")),
}


def decomposed(result):
    """The association and name of the one array that has modes."""
    block = meshes.leaves(output(result, MODES))[0]
    (found,) = [
        (association, name[: -len("_mode01_real")])
        for association in (POINT, CELL)
        for name in arrays(block.GetAttributes(association))
        if name.endswith("_mode01_real")
    ]
    return found


def values(data, association, name):
    return np.concatenate([meshes.get(block, association, name).ravel() for block in meshes.leaves(data)])


@every_filter
@pytest.mark.parametrize("folder", READERS)
def test_defaults_give_a_model_that_follows_the_data(messages, folder, using):
    reader = READERS[folder]()
    result = decompose(reader, using=using)
    if (folder, using) == ("exodus-noh", "KernelDMD"):
        assert "Method Automatic" in messages.take_error()
        return
    assert np.isfinite(table(result)["Magnitude"]).all()
    association, name = decomposed(result)
    time = reader.TimestepValues[-2]
    rebuilt = values(output(reconstruct(result), time=time), association, name)
    truth = values(output(reader, time=time), association, name)
    assert np.linalg.norm(rebuilt - truth) < 0.1 * np.linalg.norm(truth)


def test_openfoam_gives_the_velocity_and_its_patches_change_nothing():
    reader = openfoam()
    with_patches = decompose(reader)
    assert decomposed(with_patches)[1] == "U"
    assert len(meshes.leaves(output(with_patches, MODES))) > 1
    columns = table(with_patches)
    reader.MeshRegions = ["internalMesh"]
    assert table(with_patches)["Amplitude"] == pytest.approx(columns["Amplitude"], rel=1e-9)


@every_filter
def test_a_changing_point_count_is_refused(messages, using):
    reader = simple.PVDReader(FileName=public_data("pvd-dual-sphere", "dualSphereAnimation.pvd"))
    assert is_empty(decompose(reader, using=using))
    error = messages.take_error()
    assert "point count changes" in error and "step 1" in error


@every_filter
def test_two_steps_are_refused(messages, using):
    reader = simple.EnSightReader(CaseFileName=public_data("ensight-naca", "naca.bin.case"))
    assert is_empty(decompose(reader, using=using))
    assert "there are 2," in messages.take_error()


@pytest.mark.parametrize("using", [name for name in FILTERS if name != "KernelDMD"])
def test_sea_temperature_has_a_year_and_nan_on_land(using):
    reader = simple.NetCDFReader(FileName=[public_data("sst-ostia", "ostia_monthly.nc")])
    reader.Dimensions = "(latitude, longitude)"
    result = decompose(reader, using=using)
    association, name = decomposed(result)
    columns, year = table(result), 365.25 * 24
    row = np.argmin(abs(columns["Period"] - year))
    if using == "BayesianDMD":
        assert columns["FrequencyLow"][row] < 1 / year < columns["FrequencyHigh"][row]
    else:
        assert columns["Period"][row] == pytest.approx(year, rel=0.01)
    time = reader.TimestepValues[3]
    land = ~(values(output(reader, time=time), association, name) < 1e19)
    assert land.any()
    assert (np.isnan(values(output(result, MODES), association, f"{name}_real")) == land).all()
    assert (np.isnan(values(output(reconstruct(result), time=time), association, name)) == land).all()


def test_hourly_weather_has_a_day_and_its_harmonics():
    reader = simple.CSVReader(FileName=[public_data("seattle-hourly", "seattle-weather-hourly-normals.csv")])
    result = decompose(reader)
    assert table(result, MODES)["Channel"] == ["pressure", "temperature", "wind"]
    for cycles in (1, 2, 3):
        assert abs(table(result)["Frequency"] - cycles).min() < 0.01
