import runpy
import subprocess
import sys

import numpy as np
import pytest
from paraview import simple

import support
from support import DYNAMICS, TIMES, X, Series, decompose, eigenvalues, field_data, line, static, table, wave

EXAMPLES = support.ROOT / "examples" / "kernel"
WAVE_EIGENVALUE = np.exp(0.1 * (-0.2 + 2j * np.pi * 1.3))


def kernel_dmd(*inputs, **properties):
    return decompose(*inputs, using="KernelDMD", **properties)


def frames(proxy, times, name="u"):
    return np.array([support.point_arrays(proxy, time)[name] for time in times], float)


def test_only_the_logarithmic_kernel_reads_again():
    series = Series(0.5 * wave())
    dmd = kernel_dmd(series)
    for name, value in [("Bandwidth", 2), ("Kernel", "Polynomial"), ("Degree", 3), ("Rank", 10),
                        ("Cut", 1e-9), ("Algorithm", "Williams")]:
        setattr(dmd, name, value)
        assert abs(eigenvalues(dmd) - WAVE_EIGENVALUE).min() < 1e-3
        assert field_data(dmd)[name][0] == value
    assert len(series.reads) == len(TIMES)
    dmd.Kernel = "Logarithmic"
    assert abs(eigenvalues(dmd) - WAVE_EIGENVALUE).min() < 1e-2
    assert len(series.reads) == 2 * len(TIMES)


def test_the_recorded_choices_give_the_same_model_again():
    data = np.exp(3 * np.cos(X - 2.37 * TIMES[:, None])) / (1 + np.exp(2 - TIMES[:, None]))
    chosen = kernel_dmd(data)
    record = field_data(chosen)
    assert 0 < record["HeldOutError"][0] < 1
    fixed = kernel_dmd(data, Rank=int(record["Rank"][0]), Delays=int(record["Delays"][0]),
                       Bandwidth=record["Bandwidth"][0], Cut=record["Cut"][0])
    assert np.allclose(eigenvalues(fixed), eigenvalues(chosen), rtol=0, atol=1e-6)


@pytest.mark.parametrize("kernel", ["Gaussian", "Polynomial", "Linear"])
def test_two_inputs_are_two_runs(kernel):
    dmd = kernel_dmd(wave(), wave(phase=1), Kernel=kernel)
    assert abs(eigenvalues(dmd)[0] - WAVE_EIGENVALUE) < 1e-10
    assert abs(table(dmd)["Amplitude"][0] - 1) < 1e-8
    assert set(table(dmd, DYNAMICS)["Run"]) == {1, 2}


def test_the_logarithmic_kernel_refuses_minus_one_and_then_works(messages):
    dmd = kernel_dmd(2 * wave(), Kernel="Logarithmic")
    assert support.is_empty(dmd)
    assert "above -1" in messages.take_error()
    dmd.Kernel = "Gaussian"
    assert abs(eigenvalues(dmd)[0] - WAVE_EIGENVALUE) < 1e-10


def parabola_run(first, second, steps):
    """Two patterns whose sizes follow a quadratic map, on a large offset."""
    sizes = [(first, second)]
    for _ in range(steps - 1):
        first, second = sizes[-1]
        sizes.append((0.9 * first, 0.5 * second + 0.4 * first**2))
    return 1e5 + np.array(sizes) @ [np.sin(X), np.cos(2 * X)]


def parabola_model(kernel):
    starts = np.random.default_rng(0).uniform(-1, 1, (20, 2))
    return kernel_dmd(*(parabola_run(*start, 3) for start in starts), Kernel=kernel)


def forecast_parabola(modes):
    start = static(line(u=parabola_run(0.7, -0.4, 1)[0]))
    return frames(simple.DMDReconstruction(Input=modes, InitialCondition=start, ForecastSteps=10), TIMES[:10])


def test_dynamics_are_the_eigenfunctions():
    dmd = parabola_model("Polynomial")
    mode = 1 + np.argmin(abs(eigenvalues(dmd) - 0.9))
    values = table(dmd, DYNAMICS)[f"mode{mode:02}_real"].reshape(20, 3)
    first_sizes = np.random.default_rng(0).uniform(-1, 1, (20, 2))[:, :1] * 0.9 ** np.arange(3)
    assert np.allclose(values / first_sizes, values[0, 0] / first_sizes[0, 0])


def test_a_new_state_runs_forward_nonlinearly_also_from_a_saved_file(tmp_path):
    direct = {}
    for kernel, tolerance in [("Polynomial", 1e-8), ("Gaussian", 1e-3)]:
        modes, path = parabola_model(kernel), str(tmp_path / f"{kernel}.vti")
        direct[path] = forecast_parabola(modes)
        assert abs(direct[path] - parabola_run(0.7, -0.4, 10)).max() < tolerance
        simple.SaveData(path, proxy=modes, DataMode="Binary")
    script = (
        "import sys, numpy, test_kernel as test\n"
        "for path in sys.argv[1:]: numpy.save(path, test.forecast_parabola(test.simple.OpenDataFile(path)))"
    )
    subprocess.run([sys.executable, "-c", script, *direct], env=support.child_environment(), check=True)
    for path, expected in direct.items():
        np.testing.assert_array_equal(np.load(path + ".npy"), expected)


def test_a_state_far_from_the_data_fades_to_the_mean():
    data = wave(growth=0, frequency=1.37)
    modes = kernel_dmd(data, Bandwidth=1, Weighting="Uniform")
    for distance, expected in [(0.3, data[1]), (30, data.mean(axis=0))]:
        start = static(line(u=data[0] + distance * np.cos(5 * X)))
        forecast = simple.DMDReconstruction(Input=modes, InitialCondition=start)
        assert abs(frames(forecast, [0.1]) - expected).max() < 1e-6


@pytest.mark.parametrize("algorithm", ["Optimal", "Williams"])
@pytest.mark.parametrize("kernel", ["Gaussian", "Polynomial", "Logarithmic", "Linear"])
def test_half_a_cylinder_wake_forecasts_the_other_half(kernel, algorithm):
    reader = simple.OpenDataFile(support.public_data("cylinder-re100", "cylinder.pvd"))
    times = np.array(reader.TimestepValues)
    truth = frames(reader, times[101:], "U")
    dmd = kernel_dmd(reader, Kernel=kernel, Algorithm=algorithm)
    assert abs(table(dmd)["Frequency"][0] - 0.1638) < 0.0005
    dmd.TimeWindow = [times[0], times[100]]
    forecast = frames(simple.DMDReconstruction(Input=dmd, ForecastSteps=100), times[101:], "U")
    assert np.linalg.norm(forecast - truth) < 0.01 * np.linalg.norm(truth - truth.mean(axis=0))


@pytest.mark.parametrize("kernel, algorithm, expected", [
    ("Gaussian", "Optimal", [[0.3140, 0.3770], [0.0260, 0.1140]]),
    ("Polynomial", "Williams", [[0.3406, 0.3845], [0.0590, 0.0958]]),
])
def test_the_example_of_error_against_rank(kernel, algorithm, expected):
    example = runpy.run_path(str(EXAMPLES / "error_against_rank.py"))
    assert abs(example["measure"](kernel, algorithm, (4, 20)) - expected).max() < 0.5e-4


def test_the_example_of_a_saturating_wake():
    example = runpy.run_path(str(EXAMPLES / "wake_startup.py"))
    assert example["forecast_error"]("Gaussian", 84) < 0.1


def test_a_region_outside_the_fit_keeps_its_own_offset():
    inside = X < 4
    data = wave() + 5 * ~inside
    steps = [line(u=step, region=1.0 * inside) for step in data]
    dmd = kernel_dmd(steps, PointArrays=["u"], MaskArray="region")
    assert abs(frames(simple.DMDReconstruction(Input=dmd), TIMES[::20]) - data[::20]).max() < 1e-8
