"""What is known about public data sets, found with default settings."""
from pathlib import Path

import numpy as np
import pytest
from paraview import simple

from support import decompose, leading_harmonics, make_table, public_data, static, table


def spectrum(*path):
    return table(decompose(simple.OpenDataFile(public_data(*path))))


def oscillations(columns):
    """The frequencies above zero, by falling energy."""
    return columns["Frequency"][columns["Frequency"] > 0]


def test_simulated_wake_sheds_with_undamped_harmonics():
    columns = spectrum("cylinder-re100", "cylinder.pvd")
    assert columns["Frequency"][0] == pytest.approx(0.16383, abs=2e-4)
    assert columns["Frequency"][1:4] == pytest.approx(0.16383 * np.arange(2, 5), abs=2e-4)
    assert columns["GrowthRate"][:4] == pytest.approx(0, abs=1e-3)


def test_filmed_wake_sheds_with_one_harmonic():
    frequencies = oscillations(spectrum("cylinder-experiment", "wake.pvd"))
    assert frequencies[:2] == pytest.approx([0.196, 0.390], abs=3e-3)


def test_groynes_have_a_damped_pair():
    columns = spectrum("piv-groynes", "groynes.pvd")
    assert columns["Frequency"][0] == pytest.approx(0.08, abs=0.01)
    assert columns["GrowthRate"][0] < 0


def test_sea_temperature_has_an_annual_cycle():
    reader = simple.NetCDFReader(FileName=[public_data("sst-ostia", "ostia_monthly.nc")])
    reader.Dimensions = "(latitude, longitude)"
    hours_a_year = 365.25 * 24
    cycles_a_year = hours_a_year * oscillations(table(decompose(reader)))
    assert cycles_a_year[0] == pytest.approx(1, rel=0.01)
    assert min(abs(cycles_a_year - 2)) < 0.02


def test_hourly_weather_has_daily_cycles():
    frequencies = oscillations(spectrum("seattle-hourly", "seattle-weather-hourly-normals.csv"))
    assert leading_harmonics(frequencies)[:3] == pytest.approx([1, 2, 3], abs=1e-3)


@pytest.mark.parametrize("using", ["DynamicModeDecomposition", "BayesianDMD"])
@pytest.mark.parametrize("name, unit, lines", [
    ("ETTh2", "Day", [1, 2]), ("co2", "Year", [1, 2]), ("nino12", "Input", [1, 2]),
    ("grid-power", "Second", [59.97, 5 * 59.97, 7 * 59.97]),
])
def test_long_tables_have_their_known_lines(name, unit, lines, using):
    reader = simple.OpenDataFile(public_data("records", f"{name}.csv"))
    frequencies = table(decompose(reader, using=using, TimeUnit=unit))["Frequency"]
    nearest = [frequencies[np.argmin(abs(frequencies - line))] for line in lines]
    assert nearest == pytest.approx(lines, rel=2e-3)


def test_sunspots_are_driven_and_a_turbulent_probe_has_no_line():
    sunspots = spectrum("records", "sunspots.csv")
    assert 10 < sunspots["Period"][0] < 12 and sunspots["Driven"][0] > 0.5
    probe = spectrum("records", "channel-probe.csv")
    assert np.all(probe["Driven"][probe["Frequency"] > 0] > 0.5)


@pytest.mark.parametrize("using", ["DynamicModeDecomposition", "BayesianDMD"])
def test_sea_temperature_keeps_its_harmonic_and_no_growing_mode(using):
    reader = simple.NetCDFReader(FileName=[public_data("sst-ostia", "ostia_monthly.nc")])
    reader.Dimensions = "(latitude, longitude)"
    columns = table(decompose(reader, using=using, TimeUnit="Year"))
    assert min(abs(columns["Frequency"] - 2)) < 0.02
    # A tenth in a year is the error of a steady cycle's own estimate in so short a record.
    assert np.all(columns["GrowthRate"] < 0.1)


def joint_angles(path):
    """The frames of an .amc file, one a row."""
    frames = []
    for name, *values in map(str.split, Path(path).read_text().splitlines()):
        if name.isdigit():
            frames.append([])
        elif frames:
            frames[-1].extend(map(float, values))
    return np.array(frames)


@pytest.mark.parametrize("trial, slowest, fastest", [
    ("02_01", 0.8, 1.0), ("16_15", 0.8, 1.0), ("35_01", 0.8, 1.0),
    ("02_02", 0.97, 1.08),  # Its pose comes nearest to itself after 117 frames.
    ("35_17", 1.2, 1.4), ("02_03", 1.2, 1.4),
])
def test_the_leading_oscillation_of_a_gait_is_its_stride(trial, slowest, fastest, messages):
    frames = joint_angles(public_data("cmu-mocap", f"{trial}.amc"))
    channels = static(make_table(**{f"channel{i}": values for i, values in enumerate(frames.T)}))
    assert slowest < oscillations(table(decompose(channels, TimeStep=1 / 120)))[0] < fastest
    assert not [warning for warning in messages.warnings if "outlier" in warning]


@pytest.mark.parametrize(
    "path", [("cylinder-experiment", "wake.pvd"), ("seattle-hourly", "seattle-weather-hourly-normals.csv")]
)
def test_edges_of_dye_and_daily_spikes_are_no_outliers(path, messages):
    spectrum(*path)
    assert not [warning for warning in messages.warnings if "outlier" in warning]
