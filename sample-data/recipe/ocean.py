"""Writes a made-up record of sea temperature, whose modes are known: ocean.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import netcdf_file
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

LONGITUDES, LATITUDES = np.arange(3.75, 360, 7.5), np.arange(-71.25, 72, 7.5)
FIRST_MONTH, MONTHS = np.datetime64("1990-01"), 480
# Of the oscillation along the equator, in years.
PERIOD, DECAY_TIME = 4, 3
# Each has its middle's longitude and latitude, and its half width and height.
CONTINENTS = [(30, 5, 28, 38), (75, 48, 60, 22), (135, -27, 20, 14), (265, 45, 32, 24), (300, -18, 17, 32)]
KELVIN_PER_COUNT, LAND = 0.01, -32767


def mid_month_days() -> NDArray[np.float64]:
    starts = (FIRST_MONTH + np.arange(MONTHS + 1) - FIRST_MONTH.astype("M8[D]")).astype(float)
    return (starts[:-1] + starts[1:]) / 2


def temperature(years: NDArray[np.float64]) -> np.ma.MaskedArray:
    random = np.random.default_rng(0)
    east, north = np.meshgrid(LONGITUDES, LATITUDES)
    mean = 28 * np.cos(np.radians(north)) ** 2
    season = -4 * np.sin(np.radians(2 * north)) * np.cos(2 * np.pi * (years[:, None, None] - 0.12))

    eigenvalue = np.exp((2j * np.pi / PERIOD - 1 / DECAY_TIME) / 12)
    pushes = random.normal(size=(2 * MONTHS, 2)) @ [1, 1j] * np.sqrt(1 - abs(eigenvalue) ** 2)
    coefficient = lfilter([1], [1, -eigenvalue], pushes)[-MONTHS:]
    shape = 1.5 * np.exp(-(((east - 215) / 50) ** 2) - (north / 14) ** 2 - 1j * (east - 215) / 45)
    oscillation = (coefficient[:, None, None] * shape).real

    weather = gaussian_filter(random.normal(size=oscillation.shape), (0, 0.7, 0.7), mode="wrap")
    land = np.any([np.hypot((east - x) / width, (north - y) / height) < 1
                   for x, y, width, height in CONTINENTS], axis=0)
    total = mean + season + oscillation + 0.3 * weather / weather.std()
    return np.ma.masked_array(total, np.broadcast_to(land, total.shape))


def main(folder: str) -> None:
    days = mid_month_days()
    axes = {
        "time": (days, f"days since {FIRST_MONTH}-01 00:00:00"),
        "lat": (LATITUDES, "degrees_north"),
        "lon": (LONGITUDES, "degrees_east"),
    }
    with netcdf_file(Path(folder) / "ocean.nc", "w") as file:
        for name, (ticks, units) in axes.items():
            file.createDimension(name, len(ticks))
            axis = file.createVariable(name, "d", [name])
            axis[:], axis.units = ticks, units
        sst = file.createVariable("sst", "h", list(axes))
        sst[:] = (temperature(days / 365.25) / KELVIN_PER_COUNT).round().filled(LAND)
        sst.units, sst.scale_factor, sst._FillValue = "degC", np.float32(KELVIN_PER_COUNT), np.int16(LAND)


if __name__ == "__main__":
    main(*sys.argv[1:])
