"""Bayesian DMD's default model on series with known answers."""
import os
import subprocess
import sys

import numpy as np
import pytest
from paraview import simple
from pytest import approx

from support import (DYNAMICS, ROOT, TIMES, X, Series, decompose, eigenvalues, field_data, leading_harmonics,
                     make_table, point_arrays, public_data, reconstruct, static, table, wave)

PAIR = np.exp(0.1 * (-0.2 + 2j * np.pi * 1.3))
STEP = np.arange(100)[:, None]
TWO_RATES = np.concatenate([0.1 * np.arange(50), 5 + 0.05 * np.arange(50)])
MONTHS = np.arange("2000-01", "2020-01", dtype="datetime64[M]").astype("datetime64[D]").astype(float)
DRIVEN = np.array([0.95 * np.exp(0.4j), 0.9 * np.exp(1.1j)])


def bayesian(*inputs, **properties):
    return decompose(*inputs, using="BayesianDMD", **properties)


def pair(frequency):
    return np.exp(0.2j * np.pi * frequency)


def covariance(columns, row):
    mixed = columns["CovRealImag"][row]
    return np.array([[columns["VarReal"][row], mixed], [mixed, columns["VarImag"][row]]])


def driven_coefficients(steps):
    series = np.random.default_rng(0).normal(size=(steps, 2, 2)) @ [1, 1j] / np.sqrt(2)
    for j in range(1, steps):
        series[j] = DRIVEN * series[j - 1] + np.sqrt(1 - abs(DRIVEN) ** 2) * series[j]
    return series


def driven_field(steps, x=X):
    return (driven_coefficients(steps) @ [np.exp(1j * x), np.exp(2j * x) + np.exp(1j * x) / 2]).real


def noise(shape, deviation):
    return np.random.default_rng(1).normal(scale=deviation, size=shape)


KNOWN = {
    "damped wave": (wave(), TIMES, [PAIR]),
    "late times": (wave(), 1000.3 + TIMES, [PAIR]),
    "standing wave": (np.sin(X) * np.cos(0.26 * np.pi * STEP), TIMES, [pair(1.3)]),
    "negative real": (np.sin(X) * (-0.9) ** STEP + np.cos(X) * 0.5**STEP, TIMES, [-0.9, 0.5]),
    "start at zero": (np.sin(X) * (0.9**STEP - 0.5**STEP), TIMES, [0.9, 0.5]),
    "mean": (5 + wave(), TIMES, [PAIR, 1]),
    "huge mean": (1e5 + 0.01 * wave(), TIMES, [PAIR, 1]),
}


@pytest.mark.parametrize("name", KNOWN)
def test_noise_free_data_gives_tiny_ellipses(name):
    snapshots, times, truths = KNOWN[name]
    result = bayesian(Series(snapshots, times))
    assert np.sort_complex(eigenvalues(result)) == approx(np.sort_complex(truths), abs=1e-8)
    assert np.all((table(result)["VarReal"] > 0) & (table(result)["VarReal"] < 1e-14))
    assert point_arrays(reconstruct(result), times[3])["u"] == approx(snapshots[3], abs=1e-7)


@pytest.mark.parametrize("name", KNOWN)
def test_the_same_with_noise(name):
    snapshots, times, truths = KNOWN[name]
    size = np.std(snapshots, axis=0).max()
    result = bayesian(Series(snapshots + noise(snapshots.shape, 0.01 * size), times))
    order = np.argsort(eigenvalues(result))
    deviations = np.sqrt(table(result)["VarReal"] + table(result)["VarImag"])[order]
    assert np.all(abs(eigenvalues(result)[order] - np.sort_complex(truths)) <= 4 * deviations)
    assert deviations.max() < 0.01
    assert point_arrays(reconstruct(result), times[3])["u"] == approx(snapshots[3], abs=0.03 * size)


def test_seven_snapshots_give_three_pairs():
    result = bayesian(sum(wave(k, f, 0, TIMES[:7]) for k, f in [(1, 1.3), (2, 2.1), (3, 3.7)]))
    assert sorted(table(result)["Frequency"]) == approx([1.3, 2.1, 3.7])


def test_a_rank_that_the_data_lacks_is_cut(messages):
    result = bayesian(wave(times=0.1 * np.arange(600)) + 0.01 * np.cos(3 * X), Rank=50)
    assert field_data(result)["Rank"] == 3
    assert np.isfinite(table(result)["Amplitude"]).all()
    assert len(messages.warnings) == 1 and "Rank was cut" in messages.warnings[0]


@pytest.mark.parametrize("deviation", [0, 0.01])
def test_amplitudes(deviation):
    result = bayesian(3 * wave(1, 1.3, 0) + 0.5 * wave(2, 2.1, 0) + noise((100, 64), deviation))
    assert table(result)["Amplitude"] == approx([3, 0.5], abs=1e-8 + deviation / 10)


@pytest.mark.parametrize("deviation", [0, 0.1])
@pytest.mark.parametrize(
    "times, frequency", [(TWO_RATES, 1.3), (MONTHS, 1 / 365.25)], ids=["rates", "months"]
)
def test_uneven_steps(times, frequency, deviation):
    snapshots = wave(1, frequency, 0, times) + noise((len(times), 64), deviation)
    columns = table(bayesian(Series(snapshots, times)))
    assert columns["Frequency"] == approx([frequency], rel=1e-8 + deviation / 100)
    assert columns["Magnitude"] == approx([1], abs=1e-8 + deviation / 100)


def test_noise_driven_pairs_are_followed():
    snapshots = driven_field(1000) + noise((1000, 64), 0.02)
    result = bayesian(snapshots)
    assert (field_data(result)["Rank"], field_data(result)["Delays"]) == (4, 1)
    assert np.sort_complex(eigenvalues(result)) == approx(np.sort_complex(DRIVEN), abs=0.04)
    assert table(result)["Energy"].sum() > 0.99
    assert point_arrays(reconstruct(result), 50.0)["u"] == approx(snapshots[500], abs=0.1)


@pytest.mark.parametrize("using", ["BayesianDMD", "DynamicModeDecomposition"])
@pytest.mark.parametrize("steps, directions", [(500, 0), (150, 32), (150, 8)])
def test_the_noise_that_a_compression_keeps_gives_no_modes(using, steps, directions):
    clean = driven_field(steps, 2 * np.pi * np.arange(3000) / 3000)
    result = decompose(clean + noise(clean.shape, 0.3), using=using, Directions=directions)
    assert (field_data(result)["Rank"], field_data(result)["Delays"]) == (4, 1)


@pytest.mark.parametrize("seed", range(3))
def test_sixty_runs_of_two_or_three_steps(seed):
    rng = np.random.default_rng(seed)
    truths = np.array([0.55 * np.exp(1j), 0.8, 1])
    shapes = rng.normal(size=(3, 64, 2)) @ [1, 1j]
    runs = []
    for steps in rng.integers(2, 4, 60):
        starts = [rng.normal() + 1j * rng.normal(), rng.normal(), 1]
        runs.append(((starts * truths ** STEP[:steps]) @ shapes).real + 1e-3 * rng.normal(size=(steps, 64)))
    result = bayesian(*runs)
    assert np.sort_complex(eigenvalues(result)) == approx(truths, abs=2e-4)
    assert np.sqrt(table(result)["VarReal"]).max() < 2e-4


def test_white_noise_has_no_modes(messages):
    assert len(table(bayesian(noise((100, 64), 1)))["Mode"]) == 0
    assert "No dynamics" in messages.warnings[0]


def test_the_split_of_the_noise_is_reported():
    clean = driven_field(2000)
    summary = field_data(bayesian(clean + noise(clean.shape, 1.5)))
    process = (1 - abs(DRIVEN) ** 2) @ [1, 1.25] / 2
    in_span = 1.5**2 * 4 / 64
    assert summary["ProcessVariance"] == approx(process, rel=0.2)
    assert summary["MeasurementVariance"] == approx(1.5**2, rel=0.03)
    assert summary["ProcessShare"] == approx(process / (process + in_span), abs=0.08)
    assert field_data(bayesian(wave() + noise((100, 64), 0.3)))["ProcessShare"] < 0.01


def test_the_coefficients_are_denoised_and_the_forecast_widens():
    clean = driven_field(400)
    result = bayesian(clean + noise(clean.shape, 1.5))
    frames = reconstruct(result, ForecastSteps=20)
    fitted = [point_arrays(frames, time) for time in 0.1 * np.arange(0, 400, 10)]
    error = np.sqrt(np.mean((np.array([frame["u"] for frame in fitted]) - clean[::10]) ** 2))
    assert error == approx(np.sqrt(np.mean([frame["u_model_stddev"] ** 2 for frame in fitted])), rel=0.25)
    # Projecting on the true modes would leave this much.
    assert error < 1.5 * np.sqrt(4 / 64)
    widths = [point_arrays(frames, time)["u_model_stddev"].mean() for time in (39.9, 40.2, 41.9)]
    assert widths[0] < widths[1] < widths[2] == approx(clean.std(), rel=0.25)
    assert len(table(result, DYNAMICS)["mode02_stddev"]) == 400


@pytest.mark.parametrize("points, unit", [(640, 1), (64, 1e6)], ids=["finer mesh", "other unit"])
def test_the_ellipses_belong_to_the_field(points, unit):
    def ellipses(points, unit):
        x = 2 * np.pi * np.arange(points) / points
        smooth = noise((101, 30), 0.2) @ [part(k * x) for k in range(1, 16) for part in (np.cos, np.sin)]
        columns = table(bayesian(unit * (driven_field(101, x) + smooth)))
        return np.sqrt([np.linalg.eigvalsh(covariance(columns, row)) for row in (0, 1)])

    assert ellipses(points, unit) == approx(ellipses(64, 1), rel=0.1)


@pytest.mark.parametrize("every_fourth", [False, True])
def test_one_channel_with_many_lost_steps(every_fourth, messages):
    kept = np.arange(120) % 4 < 3 if every_fourth else np.random.default_rng(2).random(120) > 0.15
    steps = np.flatnonzero(kept).astype(float)
    angles = np.array([0.3, 0.9, 1.5])
    source = static(
        make_table(time=steps, tones=np.cos(np.outer(steps, angles)).sum(1) + noise(len(steps), 0.01))
    )
    assert np.sort(table(bayesian(source))["Frequency"]) == approx(angles / (2 * np.pi), abs=1e-4)
    paired = decompose(source, Method="Exact")
    if every_fourth:
        assert "Lost steps" in messages.take_error()
    else:
        assert np.sort(table(paired)["Frequency"]) == approx(angles / (2 * np.pi), abs=2e-3)
    decompose(source, using="KernelDMD")
    assert not every_fourth or "Lost steps" in messages.take_error()


def test_a_long_table_of_one_channel():
    steps = np.arange(20000)
    tone = np.sin(2 * np.pi * steps / 2000) + noise(len(steps), 0.3)
    columns = table(bayesian(static(make_table(tone=tone))))
    assert columns["Period"] == approx([2000], rel=2e-3)
    assert columns["ESS"] >= 400


def test_a_few_data_sets_of_each_kind_are_calibrated():
    systems = ["white", "smooth", "dynamics", "both", "close", "standing", "real-driven", "ten-driven"]
    build = os.environ.get("DMD_BUILD_DIR", ROOT / "build")
    script = ROOT / "benchmarks" / "trial" / "calibrate.py"
    run = subprocess.run(
        [sys.executable, script, "--sets", "20", "--build", build, *systems],
        text=True,
        capture_output=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_halves_of_a_filmed_wake_shed_at_their_own_frequencies():
    reader = simple.OpenDataFile(public_data("cylinder-experiment", "wake.pvd"))
    times = np.array(reader.TimestepValues)
    frames = np.array([point_arrays(reader, time)["intensity"] for time in times], float)
    # The phase of the leading pair of directions, which needs no model.
    pair = np.linalg.svd(frames - frames.mean(0), full_matrices=False)[0][:, :2] @ [1, 1j]
    phase = np.unwrap(np.angle(pair))
    for half in slice(0, 50), slice(50, 100):
        columns = table(bayesian(reader, TimeWindow=times[half][[0, -1]]))
        frequency = abs(np.polyfit(times[half], phase[half], 1)[0]) / (2 * np.pi)
        assert columns["Frequency"][0] == approx(frequency, rel=0.01)


def test_the_halves_of_a_record_agree():
    reader = simple.OpenDataFile(public_data("piv-groynes", "groynes.pvd"))
    times = list(reader.TimestepValues)
    centers, covariances = [], []
    for window in (times[0], times[49]), (times[50], times[-1]):
        columns = table(bayesian(reader, TimeWindow=window))
        row = np.flatnonzero(columns["Period"] < window[1] - window[0])[0]
        centers.append([columns["Real"][row], columns["Imag"][row]])
        covariances.append(covariance(columns, row))
    # The ellipses overlap if they do so in every direction.
    angles = np.linspace(0, np.pi, 180)
    directions = np.array([np.cos(angles), np.sin(angles)])
    reach = sum(
        np.sqrt(-2 * np.log(0.05) * np.sum(directions * (each @ directions), 0)) for each in covariances
    )
    assert np.all(abs(np.subtract(*centers) @ directions) < reach), (centers, covariances)


def test_the_simulated_wake_sheds_at_its_known_frequency():
    columns = table(bayesian(simple.OpenDataFile(public_data("cylinder-re100", "cylinder.pvd"))))
    assert columns["Frequency"][:4] == approx(0.16383 * np.arange(1, 5), abs=2e-4)


def test_the_interval_of_the_annual_cycle_holds_one_year():
    reader = simple.NetCDFReader(FileName=[public_data("sst-ostia", "ostia_monthly.nc")])
    reader.Dimensions = "(latitude, longitude)"
    columns = table(bayesian(reader))
    low, high = (365.25 * 24 * columns[name][0] for name in ("FrequencyLow", "FrequencyHigh"))
    assert 0.9 < low < 1 < high < 1.1


def test_hourly_weather_has_daily_cycles():
    reader = simple.OpenDataFile(public_data("seattle-hourly", "seattle-weather-hourly-normals.csv"))
    frequencies = table(bayesian(reader))["Frequency"]
    assert leading_harmonics(frequencies)[:3] == approx([1, 2, 3], abs=1e-3)
