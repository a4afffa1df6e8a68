"""The deviation of the modes' sum, against its error about a known signal."""
import numpy as np
import pytest

import dynamicmodes
from recursion import kicked

pytestmark = pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
FITTED = 300
STEPS = np.arange(FITTED + 30.0)[:, None]
PLACES = np.linspace(0, 6, 20)
SIGNALS = {
    "a wave": np.cos(PLACES - 0.3 * STEPS),
    "a wave beside a trend": np.cos(PLACES - 0.3 * STEPS) + STEPS / 100 * np.cos(PLACES),
    "a tone on a trend": np.cos(0.3 * STEPS) + STEPS / 100,
    "close tones": np.cos(0.3 * STEPS) + np.cos(0.315 * STEPS),
}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("name", SIGNALS)
def test_it_is_of_the_size_of_the_error_of_lines(name):
    clean, errors, deviations = SIGNALS[name], [], []
    for seed in range(15):
        data = clean + 0.1 * np.random.default_rng(seed).standard_normal(clean.shape)
        result = dynamicmodes.bayesian_dmd(data[:FITTED])
        errors.append(result.reconstruct(STEPS[:, 0]) - clean)
        deviations.append(result.reconstruct(STEPS[:, 0], part="model_stddev"))
    for part in slice(0, 30), slice(135, 165), slice(FITTED, None):
        error, deviation = (np.median([rms(each[part]) for each in side]) for side in (errors, deviations))
        assert 0.5 < deviation / error < 2


def test_draws_outside_the_unit_circle_do_not_blow_it_up():
    for seed in range(6):
        random = np.random.default_rng(seed)
        kicks = random.standard_normal((60, 1)) + 1j * random.standard_normal((60, 1))
        states = kicked(0.9 * np.exp(0.5j), kicks)
        data = (states * np.exp(1j * PLACES)).real + 0.3 * random.standard_normal((60, len(PLACES)))
        result = dynamicmodes.bayesian_dmd(data)
        for choice in {}, {"modes": [1]}:
            assert rms(result.reconstruct([100, 1000], part="model_stddev", **choice)) < 2 * rms(data)


def test_a_step_ahead_it_is_one_kick_though_the_errors_of_the_modes_cancel():
    for seed in range(3):
        data = np.random.default_rng(seed).standard_normal(2300)
        for _ in range(4):
            data = np.convolve(data, 0.85 ** np.arange(120))[: len(data)]
        result = dynamicmodes.bayesian_dmd(data[300:, None])
        assert result.reconstruct([2000], part="model_stddev").item() == pytest.approx(1, rel=0.2)


def test_that_of_a_moving_average_is_of_the_size_of_the_data():
    kicks = np.random.default_rng(0).standard_normal(2001)
    data = (kicks[1:] + 0.8 * kicks[:-1])[:, None]
    deviations = dynamicmodes.bayesian_dmd(data).reconstruct(np.arange(2000, 2005), part="model_stddev")
    assert 0.5 * rms(data) < deviations.min() and deviations.max() < 2 * rms(data)


def driven(random, eigenvalue, count=1):
    """Complex coefficients of unit size that noise has driven for a long time."""
    kicks = random.standard_normal((2 * FITTED, count)) + 1j * random.standard_normal((2 * FITTED, count))
    states = kicked(eigenvalue, kicks)[FITTED:]
    return states / rms(abs(states))


BACKGROUNDS = {
    "white noise": lambda random: 0,
    "red noise": lambda random: 0.3 * driven(random, 0.85, 5).real @ np.cos(np.outer(range(2, 7), PLACES)),
    "another driven wave": lambda random: (driven(random, 0.9 * np.exp(0.9j)) * np.exp(2.3j * PLACES)).real,
}


@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize("is_driven", [False, True])
def test_that_of_a_shape_is_of_the_size_of_its_error(is_driven, background):
    shape, errors, deviations = np.exp(1j * PLACES), [], []
    for seed in range(20):
        random = np.random.default_rng(seed)
        coefficients = driven(random, 0.97 * np.exp(0.5j)) if is_driven else np.exp(0.5j * STEPS[:FITTED])
        data = (coefficients * shape).real + BACKGROUNDS[background](random)
        result = dynamicmodes.bayesian_dmd(data + 0.05 * random.standard_normal(data.shape))
        row = np.argmin(abs(result.eigenvalues["Real"] + 1j * result.eigenvalues["Imag"] - np.exp(0.5j)))
        errors.append(rms(abs(result.modes[row] - shape * np.mean(result.modes[row] / shape))))
        deviations.append(rms(result.fields[f"X_mode{row + 1:02}_stddev"]))
    assert 0.5 < rms(deviations) / rms(errors) < 2
