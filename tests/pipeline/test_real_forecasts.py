"""The last year of real records, forecast from the rest."""
from pathlib import Path

import numpy as np
import pytest
from paraview import simple

from support import FILTERS, arrays, decompose, output, public_data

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
