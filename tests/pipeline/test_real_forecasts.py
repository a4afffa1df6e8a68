"""The last steps of real records, forecast from the rest."""
from pathlib import Path

import numpy as np
import pytest
from paraview import simple

from support import FILTERS, ROOT, Series, arrays, decompose, output, point_arrays, public_data

WINDS = Path("/usr/share/ferret-vis/data/monthly_navy_winds.cdf")


def sea_temperature():
    reader = simple.NetCDFReader(FileName=[public_data("sst-ostia", "ostia_monthly.nc")])
    reader.Dimensions = "(latitude, longitude)"
    return reader, "surface_temperature"


def winds():
    if not WINDS.exists():
        pytest.skip("Debian's ferret-datasets is not installed")
    return simple.NetCDFReader(FileName=[str(WINDS)]), "UWND"


def cell_values(source, name, times):
    return np.array([arrays(output(source, time=time).GetCellData())[name] for time in times])


@pytest.mark.parametrize("using", FILTERS[:2])
@pytest.mark.parametrize("record", [sea_temperature, winds])
def test_the_deviation_holds_about_95_percent_of_the_next_year(record, using):
    reader, name = record()
    times = list(reader.TimestepValues)
    modes = decompose(reader, using=using, CellArrays=[name], TimeWindow=[times[0], times[-13]])
    flow = simple.DMDReconstruction(Input=modes, ForecastSteps=13)
    forecast, deviation = (cell_values(flow, name + end, times[-12:]) for end in ("", "_stddev"))
    misses = abs(forecast - cell_values(reader, name, times[-12:]))
    sea = np.isfinite(forecast)
    assert sea.mean() > 0.5 and 0.90 < (misses[sea] < 1.96 * deviation[sea]).mean() < 0.98


@pytest.mark.parametrize("last_time, most_error", [(60, 0.4), (68, 0.15), (76, 0.05), (84, 0.03)])
def test_a_wake_that_has_saturated_is_forecast_from_its_last_part(last_time, most_error):
    reader = simple.OpenDataFile(str(ROOT / "sample-data" / "startup.pvd"))
    times = [time for time in reader.TimestepValues if time > last_time + 0.01][:30]
    flow = simple.DMDReconstruction(Input=decompose(reader, TimeWindow=[0, last_time]), ForecastSteps=30)
    truth, forecast = (
        np.array([arrays(output(source, time=time).GetPointData())["U"] for time in times])
        for source in (reader, flow)
    )
    assert np.sqrt(np.nansum((forecast - truth) ** 2) / np.nansum((truth - truth.mean(0)) ** 2)) < most_error


def test_modes_whose_misses_overflow_get_no_share_of_the_forecast():
    winds = np.genfromtxt(public_data("records", "air-profile.csv"), delimiter=",", skip_header=1)[:1200, 1:]
    winds /= winds.std(axis=0)
    modes = decompose(Series(winds, np.arange(1200.0)), Method="Optimized", Weighting="Uniform")
    flow = simple.DMDReconstruction(Input=modes, ForecastSteps=1200)
    for time in 1500, 1800, 2399:
        assert abs(point_arrays(flow, time)["u"] - winds.mean(axis=0)).max() < 3
