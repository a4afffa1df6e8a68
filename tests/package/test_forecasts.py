"""Forecasts of made-up records, against the rules that need no model."""
import pickle

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from pytest import approx

import dynamicmodes

pytestmark = pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
PLACES = np.linspace(0, 2 * np.pi, 60, endpoint=False)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def anomalies(random, steps, memory):
    """Of unit variance, smooth in space, and red in time."""
    shapes = np.array([np.cos(k * PLACES + random.uniform(0, 7)) / np.sqrt(k) for k in range(1, 25)])
    states = random.standard_normal((steps, len(shapes)))
    for step in range(1, steps):
        states[step] = memory * states[step - 1] + np.sqrt(1 - memory**2) * states[step]
    return states @ shapes / np.sqrt((shapes**2).sum(axis=0).mean())


def seasons(times):
    return 10 + 2 * np.exp(np.cos(2 * np.pi * times[:, None] / 12 - PLACES))


@pytest.mark.parametrize(
    "name, choice",
    [("dmd", {}), ("bayesian_dmd", {}), ("dmd", {"method": "Exact"}), ("dmd", {"subtract_mean": True})],
)
def test_seasons_under_lasting_anomalies_are_forecast_as_well_as_by_any_simple_rule(name, choice):
    times, known, leads = np.arange(96.0), 84, [[0], [4, 5, 6], [9, 10, 11]]
    misses, held = [], []
    for seed in range(48):
        data = seasons(times) + anomalies(np.random.default_rng(seed), len(times), 0.8)
        result = getattr(dynamicmodes, name)(data[:known], **choice)
        climate = data[:known].reshape(-1, 12, len(PLACES)).mean(axis=0)
        forecasts = [result.reconstruct(times[known:]), climate, climate + data[known - 1] - climate[-1]]
        misses.append(forecasts - data[known:])
        held.append(abs(misses[-1][0]) < 1.96 * result.reconstruct(times[known:], part="stddev"))
    for lead in leads:
        ours, *rules = (rms(np.array(misses)[:, way, lead]) for way in range(3))
        assert ours < 1.05 * min(rules)
        assert 0.90 < np.array(held)[:, lead].mean() < 0.98


def test_a_cycle_that_a_short_record_has_by_chance_is_not_followed():
    misses = []
    for seed in range(30):
        data = anomalies(np.random.default_rng(seed), 48, 0.8)
        result = dynamicmodes.dmd(data[:40])
        if len(result.eigenvalues["Mode"]) > 0:
            misses.append([result.reconstruct([40])[0], data[39]] - data[40])
    ours, persistence = (rms(np.array(misses)[:, way]) for way in range(2))
    # The true model has 0.95.
    assert ours < 0.98 * persistence


def test_a_short_record_of_seasons_mostly_keeps_its_phase_for_ten_years():
    times, misses = np.arange(30.0), []
    for seed in range(24):
        data = seasons(times) + 0.5 * anomalies(np.random.default_rng(seed), len(times), 0.5)
        result = dynamicmodes.dmd(data[:, ::20])
        misses.append(rms(result.reconstruct(times + 150) - seasons(times + 150)[:, ::20]))
    # The anomalies' own size. A lost phase costs several times that.
    assert np.median(misses) < 0.5


def test_the_band_is_not_widened_by_lines_that_go_stale_in_the_held_out_steps():
    times, misses, deviations = np.arange(412.0), [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        wander = random.standard_normal((len(times), 2)).cumsum(0).cumsum(0).cumsum(0) * 9 / 400**2.5
        data = np.cos(np.outer(times, [0.5, 0.83]) + wander).sum(1) + 0.1 * random.standard_normal(len(times))
        result = dynamicmodes.dmd(data[:400, None])
        misses.append(result.reconstruct(times[400:])[:, 0] - data[400:])
        deviations.append(result.reconstruct(times[400:], part="stddev"))
    assert 0.8 < rms(deviations) / rms(misses) < 1.25


def burst_at_the_end(times):
    """It looks like an instability in the last steps, and dies away after them."""
    size = 3 * np.exp(-0.3 * abs(times - 99))
    noise = 0.5 * anomalies(np.random.default_rng(0), len(times), 0.3)
    return seasons(times) + size[:, None] * np.cos(7 * PLACES - 1.3 * times[:, None]) + noise


def test_growth_that_only_the_last_steps_show_is_not_followed():
    times = np.arange(400.0)
    data = burst_at_the_end(times)
    result = dynamicmodes.dmd(data[:100], method="Optimized", rank=9)
    assert result.eigenvalues["GrowthRate"].max() > 0.2
    assert rms(result.reconstruct(times[100:]) - data[100:]) < 1
    assert rms(result.reconstruct(1e6) - data.mean()) < 3 * data.std()


def test_a_mode_that_overflows_in_a_few_steps_does_not_reach_the_forecast():
    times = np.arange(200.0)
    data = seasons(times) + 1e-3 * np.random.default_rng(0).standard_normal((len(times), len(PLACES)))
    last = data[:100] + np.exp(8 * (times[:100, None] - 99)) * np.cos(9 * PLACES)
    result = dynamicmodes.dmd(last, method="Optimized", rank=12, outliers="Keep")
    assert result.eigenvalues["GrowthRate"].max() > 2
    assert rms(result.reconstruct(times[:90] + 0.5) - seasons(times[:90] + 0.5)) < 2e-3
    assert rms(result.reconstruct(np.append(times[100:], 1e4 * 12 + 3))[:-1] - data[100:]) < 0.5


@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_an_instability_is_followed(noise):
    times = np.arange(200.0)[:, None]
    wave = 0.05 * np.exp(0.04 * times) * np.cos(2 * PLACES - 0.7 * times)
    data = wave + noise * np.random.default_rng(0).standard_normal(wave.shape)
    result = dynamicmodes.dmd(data[:100])
    blend, modes = (
        rms(result.reconstruct(times[100:, 0], coefficients=each) - wave[100:]) / rms(wave[100:])
        for each in ("Fitted", "Free Run")
    )
    assert modes < 1e-6 + 0.5 * noise and blend < 1e-6 + 2 * modes


@pytest.mark.parametrize("scale", [1e-200, 1e100])
def test_a_blend_depends_on_no_unit_and_is_saved(scale):
    times = np.arange(96.0) + 0.05 * np.sin(np.arange(96.0) ** 2)
    data = seasons(times) + anomalies(np.random.default_rng(0), len(times), 0.8)
    plain = dynamicmodes.dmd(data[:84], times[:84])
    scaled = pickle.loads(pickle.dumps(dynamicmodes.dmd(scale * data[:84], 5 + 30 * times[:84])))
    assert rms(plain.reconstruct(times[84:]) - plain.reconstruct(times[84:], coefficients="Free Run")) > 0.05
    for part in ("", "stddev"):
        expected = plain.reconstruct(times[84:], part=part)
        assert scaled.reconstruct(5 + 30 * times[84:], part=part) / scale == approx(expected, abs=1e-3)


@pytest.mark.parametrize("runs", [1, 7])
def test_a_long_record_has_the_held_out_error_of_its_system(runs):
    """A driven oscillation keeps |λ|^2h of its variance over h steps, and the leads double up to 63."""
    steps, eigenvalue, random = 14000, 0.97 * np.exp(0.4j), np.random.default_rng(0)
    states = random.standard_normal(steps) + 1j * random.standard_normal(steps)
    for step in range(1, steps):
        states[step] += eigenvalue * states[step - 1]
    table = {"x": states.real, "y": states.imag, "run": np.arange(steps) * runs // steps}
    lost = [np.mean(1 - abs(eigenvalue) ** (2 * np.arange(2**k, 2 ** (k + 1)))) for k in range(6)]
    for name in ("dmd", "bayesian_dmd"):
        result = getattr(dynamicmodes, name)(table, run_column="run")
        assert result.field_data["HeldOutError"] == approx(np.sqrt(np.mean(lost)), rel=0.12)


@pytest.mark.parametrize("places", [slice(None), slice(1)])
@pytest.mark.parametrize("subtract_mean, onset", [(False, 80), (False, 90), (True, 73), (True, 90)])
def test_a_record_that_has_settled_is_forecast_from_its_last_part(places, subtract_mean, onset):
    """Stuart and Landau's oscillator with a harmonic. Its frequency rises by half as it saturates."""
    times = np.arange(260.0)
    squares = 1 / (1 + np.exp(0.1 * (onset - times)))
    state = np.outer(np.sqrt(squares) * np.exp(1j * np.cumsum(0.3 + 0.15 * squares)), np.exp(1j * PLACES))
    data = (1 + state + 0.3 * state**2).real[:, places]
    data += 1e-3 * np.random.default_rng(0).standard_normal(data.shape)
    result = pickle.loads(pickle.dumps(dynamicmodes.dmd(data[:200], subtract_mean=subtract_mean)))
    misses = result.reconstruct(times[200:]) - data[200:]
    assert rms(misses) < 0.03 * data[200:].std()
    assert np.mean(abs(misses) < 1.96 * result.reconstruct(times[200:], part="stddev")) > 0.9
    assert abs(result.reconstruct([1e4])).max() < 1.2 * abs(data).max()


def test_a_finely_sampled_cycle_under_quick_anomalies_is_forecast_as_well_as_by_its_climatology():
    period, known = 400, 2000
    phases = 2 * np.pi * np.arange(known + period) / period
    harmonics = sum(np.cos(k * phases) for k in range(2, 30))
    cycle = 100 * np.cos(phases[:, None] - [0, 2]) + harmonics[:, None] / 3
    misses = []
    for seed in range(8):
        data = cycle + anomalies(np.random.default_rng(seed), len(phases), 0.95)[:, ::30]
        forecast = dynamicmodes.dmd(data[:known]).reconstruct(np.arange(known, len(data)))
        misses.append([forecast, data[:known].reshape(-1, period, 2).mean(axis=0)] - data[known:])
    ours, climatology = (rms(np.array(misses)[:, way, period // 4 :]) for way in range(2))
    assert ours < 1.02 * climatology


def test_the_band_of_a_smooth_record_is_as_narrow_as_its_next_step_is_sure():
    misses, deviations = [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        kicks = random.standard_normal((1300, 3))
        slow = np.cumsum(kicks, axis=0) / 10
        smooth = sliding_window_view(kicks + slow, 41, axis=0) @ np.exp(-np.linspace(-5, 5, 41) ** 2 / 2)
        result = dynamicmodes.dmd(smooth[:-1])
        misses.append(result.reconstruct([len(smooth) - 1]) - smooth[-1])
        deviations.append(result.reconstruct([len(smooth) - 1], part="stddev"))
    assert rms(misses) / 2 < rms(deviations) < 2 * rms(misses)


@pytest.mark.parametrize("memory", [0.8, -0.8])
def test_a_moving_average_is_reconstructed_and_forecast(memory):
    """Its mode dies within a step. The next value is `memory` times the last kick, but for a new one."""
    for seed in range(4):
        kicks = np.random.default_rng(seed).standard_normal(2001)
        kicks[-1] = 2
        data = (kicks[1:] + memory * kicks[:-1])[:, None]
        result = pickle.loads(pickle.dumps(dynamicmodes.dmd(data)))
        assert rms(result.reconstruct(np.arange(2000)) - data) < 0.1 * rms(data)
        assert result.reconstruct([2000]).item() == approx(2 * memory, abs=0.4)
        assert abs(result.reconstruct(1999 + np.linspace(0, 1, 20))).max() < 2 * abs(data).max()


def test_a_kernel_reconstructs_a_noisy_record_clearly_better_than_its_mean_does():
    times = np.arange(300.0)
    for seed in range(4):
        noise = np.where(times > 220, 2, 0.1)[:, None] * np.random.default_rng(seed).standard_normal((300, 3))
        data = 0.5 * np.cos(0.4 * times[:, None] + np.arange(3)) + noise
        fitted = dynamicmodes.kernel_dmd(data).reconstruct(times)
        assert rms(fitted - data) < 0.8 * rms(data - data.mean(axis=0))


def test_the_growing_modes_that_draw_a_chirp_do_not_reach_its_forecast():
    steps = np.arange(150)[:, None]
    chirp = np.cos(np.linspace(0, 6, 200) + 0.002 * steps**2)
    for seed in range(5):
        result = dynamicmodes.dmd(chirp + 0.02 * np.random.default_rng(seed).standard_normal(chirp.shape))
        assert abs(result.reconstruct(150 + np.arange(200))).max() < 3


def test_the_band_of_a_long_record_is_not_that_of_its_shorter_second_fit():
    """Most of these tones stand out in the whole record, but not in its last third."""
    times, errors, deviations = np.arange(4508.0), [], []
    for seed in range(8):
        random = np.random.default_rng(seed)
        rates = np.linspace(0.2, 3, 40) + random.uniform(0, 0.02, 40)
        tones = 0.17 * np.cos(np.outer(times, rates) + random.uniform(0, 7, 40)).sum(axis=1)
        clean = 3 * np.cos(0.05 * times) + tones
        result = dynamicmodes.dmd((clean + random.standard_normal(len(times)))[:4500, None])
        errors.append(np.hypot(1, result.reconstruct(times[4500:])[:, 0] - clean[4500:]))
        deviations.append(result.reconstruct(times[4500:], part="stddev"))
    assert rms(deviations) == approx(rms(errors), rel=0.1)


def test_modes_that_cancel_only_at_the_steps_do_not_swell_between_them():
    for seed in range(6):
        data = np.random.default_rng(seed).standard_normal((400, 2))
        for step in range(2, len(data)):
            data[step] += 1.6 * data[step - 1] - 0.7 * data[step - 2]
        between = dynamicmodes.dmd(data, method="Exact", rank=16, delays=8).reconstruct(np.arange(399) + 0.5)
        assert rms(between - (data[1:] + data[:-1]) / 2) < 1.5 * rms(np.diff(data, axis=0))


@pytest.mark.parametrize("frequency", [0.1, 0.4, 0.49])
def test_a_clean_standing_wave_is_exact_between_its_steps(frequency):
    times = np.arange(0, 49.5, 0.5)
    data = np.sin(2 * np.pi * frequency * times)[:, None] * np.cos(PLACES)
    assert dynamicmodes.dmd(data[::2]).reconstruct(times) == approx(data, abs=1e-8)
