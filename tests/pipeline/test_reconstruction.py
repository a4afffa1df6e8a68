import subprocess
import sys

import numpy as np
import pytest
from paraview import simple
from vtkmodules.vtkFiltersCore import vtkAppendFilter

import support
from support import TIMES, X, Series, arrays, blocks, decompose, line, make_table, output, static, wave

FILTERS = ["DynamicModeDecomposition", "BayesianDMD", "KernelDMD"]


def reconstruct(modes, **properties):
    result = simple.DMDReconstruction(Input=modes)
    for name, value in properties.items():
        setattr(result, name, value)
    result.UpdatePipelineInformation()
    return result


def frames(proxy, times, name="u"):
    return np.array([support.point_arrays(proxy, time)[name] for time in times])


def rows(proxy):
    return arrays(output(proxy).GetRowData())


def driven_pairs(steps, seed=4):
    """Two waves whose coefficients are driven by noise, without and with measurement noise."""
    random = np.random.default_rng(seed)
    eigenvalues = np.array([0.95 * np.exp(0.4j), 0.9 * np.exp(1.1j)])
    kicks = random.normal(size=(steps, 2, 2)) @ [1, 1j] * np.sqrt((1 - abs(eigenvalues) ** 2) / 2)
    for step in range(1, steps):
        kicks[step] += eigenvalues * kicks[step - 1]
    clean = (kicks @ [np.exp(1j * X), np.exp(2j * X) + np.exp(1j * X) / 2]).real
    return clean, clean + 0.02 * random.normal(size=clean.shape)


@pytest.mark.parametrize("start", [0, 1000.3])
@pytest.mark.parametrize("using", FILTERS)
def test_a_wave_comes_back_at_between_and_after_its_steps(using, start):
    series = Series(wave(), start + TIMES)
    result = reconstruct(decompose(series, using=using), ForecastSteps=10)
    assert np.allclose(result.TimestepValues, start + 0.1 * np.arange(110), rtol=0, atol=1e-9)
    times = np.array([0, 0.1, 0.25, 5.03, 9.9, 10.9])
    tolerance = 1e-9 if using == FILTERS[0] else 1e-3
    assert abs(frames(result, start + times) - wave(times=times)).max() < tolerance
    result.Coefficients = "Free Run"
    assert abs(frames(result, start + times) - wave(times=times)).max() < tolerance
    assert len(series.reads) == len(TIMES)


def test_a_series_that_starts_at_zero_is_not_reconstructed_as_zero():
    steps = np.arange(100)[:, None]
    data = np.sin(X) * (0.9**steps - 0.5**steps)
    result = reconstruct(decompose(data), Coefficients="Free Run")
    assert abs(frames(result, TIMES[:12]) - data[:12]).max() < 1e-10


def test_modes_a_band_and_one_cycle():
    strong, weak = 3 * wave(1, 1.3, 0), 0.5 * wave(2, 2.1, 0)
    result = reconstruct(decompose(strong + weak), Modes=[2])
    assert np.allclose(frames(result, TIMES[:5]), weak[:5])
    result.Modes = []
    result.FrequencyBand = [1, 2]
    assert np.allclose(frames(result, TIMES[:5]), strong[:5])
    result.Coefficients = "One Cycle"
    result.UpdatePipelineInformation()
    cycle = np.arange(48) / 48 / 1.3
    assert np.allclose(result.TimestepValues, cycle)
    assert np.allclose(frames(result, cycle[::12]), 3 * wave(1, 1.3, 0, cycle[::12]))


def test_fitted_coefficients_follow_data_that_a_free_run_loses():
    clean, data = driven_pairs(1000)
    result = reconstruct(decompose(data))
    chosen = np.arange(0, 1000, 37)
    assert np.std(frames(result, 0.1 * chosen) - clean[chosen]) < 0.01
    result.Coefficients = "Free Run"
    assert np.std(frames(result, 0.1 * chosen) - clean[chosen]) > 0.8 * np.std(clean[chosen])


def test_a_bayesian_deviation_grows_into_the_forecast_and_matches_the_error():
    clean, data = driven_pairs(300)
    result = reconstruct(decompose(data, using="BayesianDMD"))
    times = 0.1 * np.array([150, 299, 300, 303, 310, 400])
    deviations = np.sqrt(np.mean(frames(result, times, "u_model_stddev") ** 2, axis=1))
    assert np.all(np.diff(deviations[1:]) > 0)
    assert 0.6 < deviations[-1] / np.std(clean) < 1.5
    error = np.std(frames(result, 0.1 * np.arange(0, 300, 7)) - clean[::7])
    assert error < 0.01
    assert 0.3 < deviations[0] / error < 3


def test_kicks_that_cancel_between_modes_do_not_widen_the_forecast():
    shear = np.array([[0.8, 1.0], [0, 0.6]])
    states = np.random.default_rng(2).normal(size=(2000, 2))
    for step in range(1, len(states)):
        states[step] += shear @ states[step - 1]
    table = static(make_table(a=states[:, 0], b=states[:, 1]))
    modes = decompose(table, using="BayesianDMD", Rank=2, Delays=1)
    found = rows(reconstruct(modes, ForecastSteps=3))
    covariance = np.zeros((2, 2))
    for step in range(2000, 2003):
        covariance = shear @ covariance @ shear.T + np.eye(2)
        deviations = [found["a_model_stddev"][step], found["b_model_stddev"][step]]
        assert np.allclose(deviations, np.sqrt(np.diag(covariance)), rtol=0.2)


def test_each_run_is_reconstructed():
    result = reconstruct(decompose(wave(), 2 * wave(times=TIMES[:40], phase=1)), Run=2)
    assert len(result.TimestepValues) == 40
    assert np.allclose(frames(result, TIMES[38:42]), 2 * wave(times=TIMES[38:42], phase=1))


@pytest.mark.parametrize("kernel", [None, "Linear", "Polynomial", "Gaussian", "Logarithmic"])
def test_an_initial_condition_runs_forward(kernel):
    encode = np.expm1 if kernel == "Logarithmic" else np.asarray
    choice = {"using": "KernelDMD", "Kernel": kernel} if kernel else {}
    data = encode(wave(growth=0, frequency=1.37))
    expected = encode(wave(growth=0, frequency=1.37, phase=0.8))
    result = reconstruct(decompose(data, **choice), InitialCondition=static(line(u=expected[0])))
    assert abs(frames(result, TIMES[:20]) - expected[:20]).max() < (1e-3 if kernel == "Gaussian" else 1e-7)


def standing(times, phase=0.0):
    return np.sin(X) * np.cos(2 * np.pi * 1.3 * np.asarray(times)[:, None] + phase)


@pytest.mark.parametrize("stride", [1, 2])
def test_delays_need_a_series_of_that_many_steps(messages, stride):
    modes = decompose(standing(TIMES), Delays=2, Stride=stride)
    result = reconstruct(modes, InitialCondition=static(line(u=np.sin(X))))
    assert support.is_empty(result)
    assert "needs a series of 2 steps" in messages.take_error()
    times = 20 + TIMES[: stride + 1]
    result.InitialCondition = Series(standing(times, 0.7), times).source
    assert np.allclose(frames(result, [20, 21.33]), standing([20, 21.33], 0.7))


def test_blocks_vectors_cells_and_masks_keep_their_places():
    def step(values):
        first, bare = line(v=np.stack([values, -values, 0 * values], axis=1)), line(other=X)
        first.GetPointData().GetArray("v").SetComponentName(1, "north")
        support.add_arrays(first.GetCellData(), {"p": np.where(X < 1, np.nan, 1e5 * values)[:63]})
        return blocks(first, bare)

    modes = decompose([step(values) for values in wave()], PointArrays=["v"], CellArrays=["p"])
    shifted = wave(phase=2)
    result = reconstruct(modes, InitialCondition=static(step(shifted[0])))
    data = output(result, time=1.0)
    expected = step(shifted[10]).GetBlock(0)
    for attributes, name in [("GetPointData", "v"), ("GetCellData", "p")]:
        found, wanted = (arrays(getattr(block, attributes)()) for block in (data.GetBlock(0), expected))
        assert list(found) == [name, f"{name}_stddev"]
        np.testing.assert_allclose(found[name], wanted[name], rtol=0, atol=1e-9 * np.nanmax(wanted[name]))
    assert data.GetBlock(0).GetPointData().GetVectors().GetComponentName(1) == "north"
    assert np.isnan(arrays(data.GetBlock(1).GetPointData())["v"]).all()


def sensors(times, phase=0.0):
    angles = 2 * np.pi * 1.3 * times + phase
    return {"seconds": times, "left <&>": np.cos(angles), "right": 40 * np.sin(angles + 0.3) + 7}


@pytest.mark.parametrize("using", FILTERS)
def test_a_table_comes_back_with_its_columns(using):
    modes = decompose(static(make_table(**sensors(TIMES))), using=using, TimeColumn="seconds")
    result = reconstruct(modes, ForecastSteps=7)
    found = rows(result)
    for name, values in sensors(0.1 * np.arange(107)).items():
        assert abs(found[name] - values).max() < (1e-8 if using == FILTERS[0] else 1e-3) * abs(values).max()
    assert "right_stddev" in found and ("right_model_stddev" in found) == (using == "BayesianDMD")


def test_a_table_is_an_initial_condition():
    modes = decompose(static(make_table(**sensors(TIMES))), TimeColumn="seconds", Delays=3)
    initial = dict(reversed(sensors(50 + TIMES[:3], 1).items()))
    found = rows(reconstruct(modes, InitialCondition=static(make_table(**initial))))
    for name, values in sensors(50 + TIMES, 1).items():
        assert np.allclose(found[name], values, rtol=0, atol=1e-7)


def unstructured(data):
    converter = vtkAppendFilter()
    converter.SetInputData(data)
    converter.Update()
    return converter.GetOutput()


def leaf_arrays(data):
    data = data.GetBlock(0) if data.IsA("vtkMultiBlockDataSet") else data
    return arrays(data.GetRowData() if data.IsA("vtkTable") else data.GetPointData())


def reconstruct_file(path):
    result = reconstruct(simple.OpenDataFile(path), ForecastSteps=5)
    return leaf_arrays(output(result, time=4.25))


def test_saved_modes_reconstruct_the_same_in_a_new_process(tmp_path):
    data = driven_pairs(40)[1]
    data[:, 5] = np.nan
    inputs = {
        "vti": data,
        "vtu": [unstructured(line(u=step)) for step in data],
        "vtm": [blocks(line(u=step), line(u=2 * step)) for step in data],
        "vtt": static(make_table(**{"left side": data[:, 0], "b": data[:, 9], "c": data[:, 20]})),
    }
    expected = {}
    for (suffix, steps), using in zip(inputs.items(), ["KernelDMD", "BayesianDMD", *2 * FILTERS[:1]]):
        modes = decompose(steps, using=using, Rank=4)
        direct = leaf_arrays(output(reconstruct(modes, ForecastSteps=5), time=4.25))
        for form in ["Ascii", "Binary"]:
            path = str(tmp_path / f"{form}.{suffix}")
            simple.SaveData(path, proxy=modes, DataMode=form)
            expected[path] = direct
    script = (
        "import sys, numpy, test_reconstruction as test\n"
        "for path in sys.argv[1:]: numpy.savez(path + '.npz', **test.reconstruct_file(path))"
    )
    subprocess.run([sys.executable, "-c", script, *expected], env=support.child_environment(), check=True)
    for path, direct in expected.items():
        found = np.load(path + ".npz")
        assert direct and set(found) == set(direct), path
        for name, values in direct.items():
            np.testing.assert_array_equal(found[name], values, err_msg=path)


@pytest.mark.parametrize("name", ["kernel", "bayesian"])
def test_a_modes_file_of_format_1_still_runs(name):
    """The files hold 20 steps of this wave, saved by version 0.1. Never write them again."""
    def expected(phase):
        return wave(growth=0, frequency=1.37, times=[0.55, 3.0], phase=phase)[:, ::8]

    result = reconstruct(simple.OpenDataFile(str(support.ROOT / "tests/pipeline/saved" / f"{name}-v1.vti")))
    assert np.allclose(frames(result, [0.55, 3.0]), expected(0), rtol=0, atol=1e-6)
    result.InitialCondition = static(line(u=wave(phase=2)[0, ::8]))
    assert np.allclose(frames(result, [0.55, 3.0]), expected(2), rtol=0, atol=1e-6)


def test_a_new_fit_upstream_is_followed():
    modes = decompose(3 * wave(1, 1.3, 0) + 0.5 * wave(2, 2.1, 0))
    result = reconstruct(modes)
    assert len(result.TimestepValues) == 100
    modes.TimeWindow = [2, 4]
    result.UpdatePipelineInformation()
    assert np.allclose(result.TimestepValues, TIMES[20:41])


def test_each_step_of_an_accumulating_filter_brings_its_model(messages):
    result = reconstruct(decompose(wave(), Accumulate=1, SolveEvery=1))
    for time in TIMES[:10]:
        result.UpdatePipeline(time)
    assert np.allclose(frames(result, [1.0]), wave(times=[1.0]))


def test_faults_give_one_error_and_the_next_update_works(messages):
    modes = decompose(wave())
    result = reconstruct(modes)
    faults = [
        ("Modes", [7], [], "Modes lists 7"),
        ("FrequencyBand", [3, 4], [0, 0], "FrequencyBand"),
        ("Run", 3, 1, "Run is 3"),
        ("InitialCondition", static(line(u=X[:10])), None, "10 tuples"),
        ("InitialCondition", static(line(other=X)), None, '"u"'),
        ("InitialCondition", static(line(u=np.nan * X)), None, "no data"),
        ("Input", static(line(u=X)), modes, "no model"),
    ]
    for name, bad, good, words in faults:
        setattr(result, name, bad)
        assert support.is_empty(result)
        assert words in messages.take_error()
        setattr(result, name, good)
        assert np.allclose(frames(result, [0.5]), wave(times=[0.5]))


def test_a_damaged_model_or_a_lost_array_is_named(messages):
    original = output(decompose(wave()))
    damaged, stripped = original.NewInstance(), original.NewInstance()
    damaged.DeepCopy(original)
    damaged.GetFieldData().GetArray("DynamicModesModel").SetValue(40, 99)
    stripped.ShallowCopy(original)
    stripped.GetPointData().RemoveArray("u_mode01_imag")
    for data, words in [(damaged, "damaged"), (stripped, "u_mode01_imag")]:
        assert support.is_empty(reconstruct(static(data)))
        assert words in messages.take_error()


def test_a_failed_decomposition_adds_no_second_error(messages):
    assert support.is_empty(reconstruct(decompose(np.zeros((10, 64)))))
    assert "zero" in messages.take_error()


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_mode_that_the_first_array_lacks_keeps_a_usable_scale(precision):
    first, second = wave(1, 1.3, 0).astype(precision), wave(2, 2.1, 0).astype(precision)
    steps = [line(a=a, b=b) for a, b in zip(first, second)]
    modes = decompose(steps, PointArrays=["a", "b"])
    assert np.all(support.table(modes)["Amplitude"] > 0.1)
    assert np.allclose(frames(reconstruct(modes), [3.33], "b"), wave(2, 2.1, 0, [3.33]), atol=1e-6)
