"""Modes that noise drives, on the stamps and in the shapes that make them hard to see."""
import numpy as np
import pytest

import dynamicmodes
from complex_numbers import complex_normal, rates


def coefficients(rng, rate, times):
    """Of a stationary mode, at any times."""
    factors = np.exp(rate * np.diff(times))
    series = complex_normal(rng, len(times))
    for j, factor in enumerate(factors):
        series[j + 1] = factor * series[j] + np.sqrt(1 - abs(factor) ** 2) * series[j + 1]
    return series


def record(rng, truths, shapes, times):
    return sum(np.outer(coefficients(rng, rate, times), shape).real for rate, shape in zip(truths, shapes))


def deviations_off(values, truths, times):
    """In units of the error with which a travelling mode's rate can be known."""
    found = rates(dynamicmodes.dmd(values, times).eigenvalues)
    errors = [min(abs(found - rate), default=np.inf) for rate in truths]
    return errors / np.sqrt(-2 * np.real(truths) / np.ptp(times))


def generators(count):
    return map(np.random.default_rng, range(count))


def test_lost_steps_do_not_bias_modes_that_outnumber_the_channels():
    truths = [-0.002 + 0.25j, -0.001 + 0.06j, -0.001 + 0.18j]
    errors = []
    for rng in generators(8):
        times = np.cumsum(rng.geometric(0.7, 4000)).astype(float)
        shapes = [complex_normal(rng, 3), rng.normal(size=3), complex_normal(rng, 3)]
        values = record(rng, truths, shapes, times) + 0.01 * rng.normal(size=(4000, 3))
        errors.append(deviations_off(values, truths, times))
    assert np.sqrt(np.mean(np.square(errors))) < 2


def test_a_fast_resonance_in_one_probe_on_random_stamps():
    truths = [-0.05 + 2.4j]
    for rng in generators(16):
        times = np.cumsum(rng.uniform(0.2, 1.8, 300))
        assert deviations_off(record(rng, truths, [1], times), truths, times) < 5


@pytest.mark.parametrize("steps", [800, 801])
def test_double_pulses_keep_every_mode(steps):
    truths = [-0.005 + 1.3j, -0.06 + 0.8j, -0.01 + 0.3j]
    times = np.cumsum(np.where(np.arange(steps) % 2, 0.3, 1.7))
    for rng in generators(4):
        values = record(rng, truths, complex_normal(rng, 3, 7), times) + 0.03 * rng.normal(size=(steps, 7))
        assert max(deviations_off(values, truths, times)) < 5


def test_a_standing_wave_beside_travelling_ones_is_no_real_mode():
    truths = [-0.1 + 2.5j, -0.05 + 1.4j, -0.02 + 0.1j]
    times = np.arange(400.0)
    for rng in generators(20):
        shapes = [complex_normal(rng, 5), complex_normal(rng, 5), rng.normal(size=5) / 2]
        found = rates(dynamicmodes.dmd(record(rng, truths, shapes, times)).eigenvalues)
        assert min(found.imag) == pytest.approx(0.1, abs=0.05)


def test_the_weaker_of_two_probes_tells_of_the_stronger():
    truths = [-0.4 + 1.5j]
    times = np.arange(60.0)
    records = [record(rng, truths, [[1, 0.3j]], times) for rng in generators(30)]
    errors = [deviations_off(values, truths, times) for values in records]
    assert np.sum(np.array(errors) > 4) <= 1


@pytest.mark.parametrize("runs", [1, 5])
def test_kicks_about_a_mean_with_no_other_noise_give_no_free_wave(runs):
    truths = [-0.008 + 0.08j, -0.01 + 0.02j]
    for rng in generators(8):
        times = np.cumsum(rng.uniform(0.4, 1.6, 2500 // runs))
        shapes, mean = complex_normal(rng, 2, 8), rng.normal(size=8)
        values = mean + np.vstack([record(rng, truths, shapes, times) for _ in range(runs)])
        labels = np.repeat(np.arange(runs), len(times))
        table = dynamicmodes.dmd(values, np.tile(times, runs), run_column=labels).eigenvalues
        assert np.all(table["Driven"][table["Frequency"] > 0] > 0.5)


def test_the_interval_holds_a_strong_wave_whose_phase_wanders_a_little():
    rate, times = -2e-5 + 0.6j, np.arange(300.0)
    held = []
    for rng in generators(40):
        values = record(rng, [rate], [complex_normal(rng, 6)], times) + 0.1 * rng.normal(size=(300, 6))
        table = dynamicmodes.bayesian_dmd(values).eigenvalues
        row = np.argmin(abs(rates(table) - rate))
        held.append(table["FrequencyLow"][row] < rate.imag / (2 * np.pi) < table["FrequencyHigh"][row])
    assert np.mean(held) >= 0.85


def test_a_standing_driven_mode_is_seldom_split_into_a_line_and_a_rest():
    counts = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        swing = coefficients(rng, -0.05 + 0.6j, np.arange(200)).real / np.sqrt(2)
        values = np.outer(swing, np.sin(np.arange(200) * np.pi / 100)) + 0.5 * rng.normal(size=(200, 200))
        counts.append(np.sum(dynamicmodes.dmd(values).eigenvalues["Frequency"] > 0))
    assert np.mean(np.array(counts) == 1) >= 0.97
