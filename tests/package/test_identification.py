"""Records with known modes, through plain and Bayesian DMD with nothing set."""
import warnings

import numpy as np
import pytest
from pytest import approx

import dynamicmodes
from complex_numbers import complex_normal, rates
from recursion import kicked

TURN = 2 * np.pi
PLACES = TURN * np.arange(64) / 64


@pytest.fixture(params=[0, 1])
def rng(request):
    return np.random.default_rng(request.param)


def driven(rng, eigenvalue, steps):
    kicks = np.sqrt((1 - abs(eigenvalue) ** 2) / 2) * complex_normal(rng, steps + 500)
    return kicked(eigenvalue, kicks)[500:]


def wave(number, frequency, growth, points, steps):
    step = np.arange(steps)[:, None]
    return np.exp(growth * step) * np.cos(TURN * (number * np.arange(points) / points - frequency * step))


def nearest(table, rate):
    return np.argmin(abs(rates(table) - rate))


def assert_finds(values, truths, tolerance, times=None, free=True):
    """Both filters find each rate, and the posterior is neither off it nor wider than the tolerance."""
    plain = dynamicmodes.dmd(values, times).eigenvalues
    posterior = dynamicmodes.bayesian_dmd(values, times).eigenvalues
    for truth, allowed in zip(truths, np.broadcast_to(tolerance, len(truths))):
        row, drawn = nearest(plain, truth), nearest(posterior, truth)
        error = rates(plain)[row] - truth
        assert abs(error) < allowed, (truth, rates(plain))
        assert rates(posterior)[drawn] == approx(rates(plain)[row], abs=allowed / 100)
        assert (plain["Driven"][row] < 0.5) == free
        deviation = (posterior["GrowthRateHigh"] - posterior["GrowthRateLow"])[drawn] / (2 * 1.96)
        assert abs(error.real) <= 4 * deviation + 1e-12 and deviation < allowed
    return plain


def oscillation_count(table):
    return np.sum(table["Frequency"] > 0)


def test_finely_sampled_harmonics():
    times = np.arange(10_000) / 1000
    values = np.sin(TURN * times) + 0.3 * np.sin(2 * TURN * times + 1) + 0.1 * np.sin(3 * TURN * times + 2)
    assert len(assert_finds(values, 1j * TURN * np.arange(1, 4), 1e-8, times)["Mode"]) == 3


def test_a_finely_sampled_tone_in_noise(rng):
    times = np.arange(20_000) / 2000
    values = np.sin(TURN * times) + 0.2 * rng.normal(size=len(times))
    assert oscillation_count(assert_finds(values, [1j * TURN], 4e-3, times)) == 1


def test_slow_standing_waves(rng):
    step, shape = np.arange(1000)[:, None], 5 * np.hanning(11)[1:-1]
    values = np.hstack([shape * np.sin(0.05 * step), shape * np.cos(0.02 * step), np.zeros((1000, 7))])
    found = assert_finds(values + 0.4 * rng.normal(size=values.shape), [0.05j, 0.02j], 4e-5)
    assert oscillation_count(found) == 2


def test_two_decays_in_one_channel(rng):
    times = 0.01 * np.arange(512)
    values = np.exp(-0.25 * times) * np.cos(3.2 * times) + 4 * np.exp(-0.5 * times) * np.cos(6.3 * times + 1)
    assert_finds(values + 0.1 * rng.normal(size=512), [-0.25 + 3.2j, -0.5 + 6.3j], [0.06, 0.03], times)


@pytest.mark.parametrize("noise", [0.3, 0.6])
def test_two_tones_in_strong_noise(rng, noise):
    times = np.arange(3000) / 1e4
    values = 1 + 0.7 * np.sin(TURN * 50 * times) + np.sin(TURN * 120 * times) + noise * rng.normal(size=3000)
    assert oscillation_count(assert_finds(values, [50j * TURN, 120j * TURN], 2 * noise, times)) == 2


def test_daily_dips_on_many_sensors(rng):
    step = np.arange(518 + 96)[:, None]
    clean = np.full((len(step), 104), 60.0)
    for middle in 32, 70:
        distance = (step - middle - 2 * rng.normal(size=104) + 48) % 96 - 48
        clean -= rng.uniform(5, 25, 104) * np.exp(-((distance / 4) ** 2) / 2)
    times, values = step[:, 0] / 96, (clean + 3 * rng.normal(size=clean.shape))[:518]
    assert_finds(values, 1j * TURN * np.arange(1, 7), 0.1, times[:518])
    forecast = dynamicmodes.dmd(values, times[:518]).reconstruct(times[518:])
    assert np.linalg.norm(forecast - clean[518:]) < 0.2 * np.linalg.norm(clean[518:] - clean.mean(0))


def turbulence(rng, steps=1000, side=32):
    across, along = np.meshgrid(*2 * [np.fft.fftfreq(side, 1 / side)])
    number = np.hypot(across, along)
    eigenvalues = np.exp(-0.04 * number ** (2 / 3) - 0.08j * across)
    sizes = (number / 5) ** 2 / (1 + (number / 5) ** 2) ** (5 / 3)
    states = complex_normal(rng, steps, side, side)
    for step in range(1, steps):
        states[step] = eigenvalues * states[step - 1] + np.sqrt(1 - abs(eigenvalues) ** 2) * states[step]
    field = np.fft.ifft2(sizes * states).real
    return field / field.std()


def test_a_tone_in_turbulence(rng):
    field = turbulence(rng)
    assert np.all(dynamicmodes.dmd(field).eigenvalues["Driven"] > 0.5)
    x, y = np.meshgrid(*2 * [TURN * np.arange(32) / 32])
    tone = 0.25 * np.cos(3 * x + 2 * y - TURN * 0.13 * np.arange(1000)[:, None, None])
    assert np.sum(assert_finds(field + tone, [0.13j * TURN], 2e-4)["Driven"] < 0.5) == 1


def test_a_weak_unstable_wave(rng):
    values = wave(1, 0.05, 0, 5000, 300) + 0.02 * wave(5, 0.13, 0.002, 5000, 300)
    assert_finds(values + 0.05 * rng.normal(size=values.shape), [0.002 + 0.13j * TURN], 2e-4)


@pytest.mark.parametrize("stamps", ["short last", "jittered"])
def test_slightly_uneven_stamps_keep_a_driven_mode(rng, stamps):
    rate = -0.05 + 0.08j * TURN
    values = np.outer(driven(rng, np.exp(rate), 1000), np.exp(1j * PLACES)).real
    values += 0.01 * rng.normal(size=values.shape)
    jitter = np.append(np.zeros(999), -0.4) if stamps == "short last" else rng.normal(0, 1e-3, 1000)
    times = np.arange(1000) + jitter
    even = rates(dynamicmodes.dmd(values).eigenvalues)[0]
    assert rates(assert_finds(values, [rate], 0.04, times, free=False))[0] == approx(even, abs=2e-3)
    assert rates(dynamicmodes.dmd(values, times, method="Exact").eigenvalues)[0] == approx(even, abs=2e-3)


def test_the_damping_of_a_frame_under_random_load(rng):
    stiffness = 2 * np.eye(5) - np.eye(5, k=1) - np.eye(5, k=-1)
    stiffness[-1, -1] = 1
    squares, shapes = np.linalg.eigh(stiffness)
    truths = np.sqrt(squares / squares[-1]) * TURN / 15 * (-0.02 + 1j * np.sqrt(1 - 0.02**2))
    loads = rng.normal(size=(5, 33_000))
    motions = [kicked(np.exp(rate), load / abs(rate)).imag for rate, load in zip(truths, loads)]
    values = (shapes @ motions).T[3000:]
    values += 0.1 * values.std(0) * rng.normal(size=values.shape)
    sampling_error = np.sqrt(-2 * truths.real / 30_000)
    assert oscillation_count(assert_finds(values, truths, 4 * sampling_error, free=False)) == 5


def test_many_channels_of_red_noise(rng):
    table = dynamicmodes.dmd(kicked(0.8, rng.normal(size=(2200, 50)))[200:]).eigenvalues
    assert len(table["Mode"]) >= 45 and np.all(table["Driven"] > 0.9)
    assert np.median(table["Magnitude"]) == approx(0.8, abs=0.03)


@pytest.mark.parametrize("steps", [320, 330, 600])
def test_a_pulse_round_a_ring(steps):
    distance = (np.arange(2000) - 10 * np.arange(steps)[:, None] + 1000) % 2000 - 1000
    table = dynamicmodes.dmd(np.exp(-((distance / 5) ** 2) / 2)).eigenvalues
    assert np.sort(table["Frequency"]) == approx(0.005 * np.arange(101), abs=1e-9)
    assert table["GrowthRate"] == approx(0, abs=1e-9)


def test_fifteen_damped_cosines_in_128_samples(rng):
    truths = -rng.uniform(0.005, 0.05, 15) + 1j * (0.15 + 0.19 * np.arange(15))
    values = (np.exp(np.outer(np.arange(128), truths)) @ np.exp(1j * rng.uniform(0, TURN, 15))).real
    assert len(assert_finds(values, truths, 1e-8)["Mode"]) == 15


@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_steady_wave_under_a_huge_transient(rng, noise):
    values = 1e7 * wave(1, 0.05, -0.15, 200, 200) + wave(3, 0.13, 0, 200, 200)
    values += noise * rng.normal(size=values.shape)
    assert len(assert_finds(values, [-0.15 + 0.05j * TURN, 0.13j * TURN], 1e-7 + noise / 1000)["Mode"]) == 2


def test_sixteen_steps(rng):
    steps = np.arange(16)[:, None]
    decay = 0.8**steps * rng.normal(size=64)
    pair = ((0.55 * np.exp(1j)) ** steps * complex_normal(rng, 64)).real
    values = rng.normal(size=64) + decay + pair + 1e-3 * rng.normal(size=decay.shape)
    assert len(assert_finds(values, [np.log(0.8), np.log(0.55) + 1j], 2e-3)["Mode"]) == 3


def test_a_linear_trend_leaves_the_tones_alone(rng):
    step = np.arange(400)
    values = 3 + step / 100 + np.sin(0.3 * step) + 0.2 * np.sin(0.7 * step)
    assert_finds(values + 0.05 * rng.normal(size=400), [0.3j, 0.7j], [2e-4, 1e-3])


def test_one_channel_is_reconstructed_in_its_own_shape():
    values = np.sin(0.3 * np.arange(50))
    assert dynamicmodes.dmd(values).reconstruct(np.arange(50.0)) == approx(values, abs=1e-9)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("seed", range(6))
def test_lapses_over_eight_decades_give_a_finite_fit(seed):
    rng = np.random.default_rng(seed)
    values = np.exp(-((np.linspace(-2, 3, 200)[:, None] - rng.normal(size=20)) ** 2))
    values *= np.cos(np.arange(200))[:, None]
    result = dynamicmodes.dmd(values, np.cumsum(np.exp(3 * rng.normal(size=200))))
    assert np.isfinite(rates(result.eigenvalues)).all()


def test_rounding_to_single_precision_adds_no_modes():
    values = sum(0.35**k * wave(k + 1, 0.0163 * (k + 1), 0, 500, 230) for k in range(8))
    assert len(dynamicmodes.dmd(values.astype("f4").astype(float)).eigenvalues["Mode"]) == 8


def start_up(steps=400):
    """A Stuart-Landau oscillator that grows at 0.15, and saturates about time 31."""
    times = np.linspace(0, 100, steps)
    square = 1 / (1 + 1e4 * np.exp(-0.3 * times))
    state = np.sqrt(square) * np.exp(1j * np.cumsum(0.85 + 0.175 * square) * times[1])
    return np.outer(state, np.exp(1j * PLACES)).real + 0.5 * np.outer(square, np.cos(3 * PLACES)), times


def tone_at(frequencies):
    return np.cos(PLACES - TURN * np.cumsum(frequencies)[:, None]), np.arange(len(frequencies), dtype=float)


CHANGES = {
    "start-up": (start_up(), (20, 50), "GrowthRate", 0.02),
    "chirp": (tone_at(np.linspace(0.05, 0.08, 600)), (150, 450), "Frequency", 0.005),
}


@pytest.mark.parametrize("noise", [0, 0.03])
@pytest.mark.parametrize("name", CHANGES)
def test_dynamics_that_change_are_marked_with_the_time(name, noise):
    (values, times), (earliest, latest), column, least_width = CHANGES[name]
    values = values + noise * np.random.default_rng(0).normal(size=values.shape)
    with pytest.warns(dynamicmodes.DataWarning, match="dynamics change.*Windowed DMD") as caught:
        table = dynamicmodes.bayesian_dmd(values, times).eigenvalues
    message = next(str(each.message) for each in caught if "dynamics change" in str(each.message))
    assert earliest < float(message.split("near time ")[1].split()[0]) < latest
    row = np.argmax(table["Frequency"] > 0.04)
    assert table["Drift"][row] > 4
    assert table[column + "High"][row] - table[column + "Low"][row] > least_width
    with pytest.warns(dynamicmodes.DataWarning, match="dynamics change"):
        dynamicmodes.dmd(values, times, method="Exact")


@pytest.mark.parametrize("steps", [350, 420, 450, 464, 500])
def test_the_time_of_a_clean_start_up_does_not_depend_on_its_sampling(steps):
    with pytest.warns(dynamicmodes.DataWarning, match=r"dynamics change.* near time 3\d"):
        dynamicmodes.dmd(*start_up(steps))


@pytest.mark.parametrize("noise", [0, 0.03])
def test_a_jump_gives_its_time_and_both_frequencies(noise):
    values, _ = tone_at(np.where(np.arange(600) < 400, 0.05, 0.07))
    values += noise * np.random.default_rng(0).normal(size=values.shape)
    with pytest.warns(dynamicmodes.DataWarning, match="dynamics change.* near time (3[7-9]|4[0-2]). "):
        table = dynamicmodes.dmd(values).eigenvalues
    assert table["Frequency"][:2] == approx([0.05, 0.07], abs=1e-3)


@pytest.mark.parametrize("method", ["Automatic", "Exact"])
@pytest.mark.parametrize("noise", [0.01, 0.3])
def test_a_jump_in_the_mean_gives_its_time(rng, noise, method):
    values = wave(1, 0.07, 0, 20, 1000) + np.outer(np.arange(1000) >= 620, rng.normal(size=20))
    with pytest.warns(dynamicmodes.DataWarning, match="dynamics change.* near time 6(19|2[01]) "):
        dynamicmodes.dmd(values + noise * rng.normal(size=values.shape), method=method)


def test_a_random_walk_has_no_jump():
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The dynamics change")
        for rng in map(np.random.default_rng, range(20)):
            dynamicmodes.dmd(np.cumsum(rng.normal(size=(500, 2)), axis=0))


def test_beats_and_driven_modes_do_not_drift(rng):
    step = np.arange(1000)
    values = np.sin(0.3 * step) + np.sin(0.305 * step) + driven(rng, 0.97 * np.exp(1j), 1000).real
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.all(dynamicmodes.dmd(values + 0.1 * rng.normal(size=1000)).eigenvalues["Drift"] < 4.5)


def red_noise(rng, persistence, steps, channels):
    kicks = np.sqrt(1 - persistence**2) * rng.normal(size=(steps + 200, channels))
    return np.column_stack([kicked(persistence, own).real for own in kicks.T])[200:]


def test_a_driven_mode_is_parted_from_the_red_noise_in_its_shape(rng):
    truth = -0.01 + 0.5j
    mode = np.outer(driven(rng, np.exp(truth), 2000), complex_normal(rng, 40)).real
    assert_finds(0.5 * mode + red_noise(rng, 0.6, 2000, 40), [truth], 0.012, free=False)


def test_a_strong_tone_among_a_few_red_channels_runs_freely(rng):
    tone = np.outer(np.exp(1.6j * np.arange(90)), complex_normal(rng, 15)).real
    background = red_noise(rng, 0.95, 90, 15) / np.arange(2, 17) @ np.linalg.qr(rng.normal(size=(15, 15)))[0]
    assert_finds(tone + background, [1.6j], 5e-4)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("loudness", [np.linspace(0.2, 3, 400), np.exp(-np.arange(400) / 100)])
def test_noise_that_swells_or_fades_has_no_modes(rng, loudness):
    assert len(dynamicmodes.dmd(loudness[:, None] * rng.normal(size=(400, 10))).eigenvalues["Mode"]) == 0


def test_a_trend_without_noise_costs_no_digits_on_uneven_steps(rng):
    times = np.cumsum(rng.uniform(0.5, 1.5, 120))
    tone = np.outer(np.exp((0.4j - 0.005) * times), complex_normal(rng, 20)).real
    values = tone + rng.normal(size=20) + np.outer(times / 50, rng.normal(size=20))
    assert_finds(values, [0.4j - 0.005], 1e-8, times)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
def test_a_front_in_faint_noise_is_reconstructed_about_its_own_mean(rng):
    steps = np.arange(150)
    front = np.tanh((np.linspace(0, 1, 200) - 0.1 - steps[:, None] / 200) / 0.03)
    fitted = dynamicmodes.dmd(front + 1e-4 * rng.normal(size=front.shape)).reconstruct(steps)
    assert fitted.mean(axis=0) == approx(front.mean(axis=0), abs=1e-3)


def standing_wave_on_a_trend(rng, degree):
    steps = np.arange(200)
    wave = np.outer(np.exp(-0.005 * steps) * np.cos(0.025 * steps + 1), rng.normal(size=30))
    return wave + np.vander(steps / 200, degree + 1) @ rng.normal(size=(degree + 1, 30))


@pytest.mark.parametrize("degree", [1, 2])
def test_a_slow_standing_wave_beside_a_trend_without_noise_is_exact(degree):
    for seed in range(8):
        values = standing_wave_on_a_trend(np.random.default_rng(seed), degree)
        result = dynamicmodes.dmd(values)
        assert abs(rates(result.eigenvalues) - (0.025j - 0.005)).min() < 1e-9
        assert len(result.eigenvalues["Mode"]) == 1 + degree
        assert result.reconstruct(np.arange(200), coefficients="Free Run") == approx(values, abs=1e-3)


@pytest.mark.parametrize("noise", [0, 1e-6, 1e-4])
def test_the_modes_that_draw_a_trend_add_up_in_single_precision(noise):
    for seed in range(24):
        rng = np.random.default_rng(seed)
        values = standing_wave_on_a_trend(rng, 1)
        result = dynamicmodes.dmd((values + noise * rng.normal(size=values.shape)).astype(np.float32))
        assert result.reconstruct(np.arange(200)) == approx(values, abs=0.01)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
def test_powers_of_time_on_widening_steps_are_drawn_well_and_not_by_rounding(rng):
    times = 1.2 ** np.arange(31) / 1.2**30
    values = (times[:, None] + 0.3) ** np.array([0, 0.5, 1.5, 2.5]) @ rng.normal(size=(4, 50))
    result = dynamicmodes.dmd(values, times)
    assert np.linalg.norm(result.reconstruct(times) - values) < 0.01 * np.linalg.norm(values - values.mean(0))
    nudged = dynamicmodes.dmd(values * (1 + 1e-15 * rng.normal(size=values.shape)), times)
    assert rates(nudged.eigenvalues) == approx(rates(result.eigenvalues), abs=1e-7)


def test_a_standing_driven_mode_is_fitted_apart_from_a_crowd_of_red_channels(rng):
    rate = -0.07 + 0.35j
    values = np.outer(driven(rng, np.exp(rate), 300).real, rng.normal(size=200))
    assert_finds(values + 0.3 * red_noise(rng, 0.93, 300, 200), [rate], 0.07, free=False)


def deviations_off(values, truths, times=None):
    """In units of the error with which a travelling mode's rate can be known."""
    found = rates(dynamicmodes.dmd(values, times).eigenvalues)
    return np.array([min(abs(found - rate)) / np.sqrt(-2 * rate.real / len(values)) for rate in truths])


def test_driven_modes_are_fitted_apart_from_slow_red_channels_in_a_long_record():
    truths = [-0.013 + 0.31j, -0.036 + 0.14j, -0.014 + 0.21j, -0.004 + 0.26j]
    errors = []
    for rng in map(np.random.default_rng, range(6)):
        shapes = [complex_normal(rng, 6), rng.normal(size=6), rng.normal(size=6) / 6]
        shapes.append(complex_normal(rng, 6) / 2)
        values = 0.1 * red_noise(rng, 0.98, 6000, 55)
        for rate, shape in zip(truths, shapes):
            values[:, :6] += np.outer(driven(rng, np.exp(rate), 6000), shape).real
        errors.append(deviations_off(values, truths))
    assert np.max(np.delete(errors, 2, axis=1)) < 4
    # The third is about as strong as the background, and can be lost in it.
    assert np.median(errors, axis=0)[2] < 3


@pytest.mark.parametrize("noise", [0.01, 0.5])
def test_an_outage_does_not_pull_a_driven_mode(noise):
    rate = -0.004 + 0.7j
    errors = []
    for rng in map(np.random.default_rng, range(24)):
        times = np.arange(2000) + 300 * (np.arange(2000) > rng.integers(2000))
        values = np.outer(driven(rng, np.exp(rate), 2300)[times], complex_normal(rng, 8)).real
        errors.append(deviations_off(values + noise * rng.normal(size=values.shape), [rate], times))
    assert np.sqrt(np.mean(np.square(errors))) < 1.5


def test_a_weak_tone_beside_strong_driven_modes_on_a_large_mesh(rng):
    coefficients = np.column_stack([driven(rng, np.exp(-0.05 + 1j * turn), 260) for turn in (0.25, 0.3)])
    loud = coefficients @ complex_normal(rng, 2, 2000)
    tone = 0.2 * np.outer(np.exp(0.17j * np.arange(260)), complex_normal(rng, 2000))
    assert_finds((loud + tone).real + 0.02 * rng.normal(size=(260, 2000)), [0.17j], 1e-4)


def test_close_slow_tones_are_not_left_to_the_background(rng):
    times = np.arange(1000.0)
    values = np.exp(-0.0036 * times) + 0.36 * np.cos(0.1265 * times) + 0.19 * np.cos(0.1152 * times + 1)
    values += 0.12 * np.exp(-0.0023 * times) * np.cos(0.122 * times + 2) + 0.01 * rng.normal(size=1000)
    assert_finds(values, [0.1265j, 0.1152j], 3e-4)


@pytest.mark.parametrize("seed", range(10))
def test_clean_waves_in_short_uneven_runs_are_exact(seed):
    times = np.cumsum(np.random.default_rng(seed).uniform(0.04, 0.16, 45)).reshape(5, 9, 1)
    values = 3 * np.cos(PLACES - 1.3 * TURN * times) + 0.5 * np.cos(2 * PLACES - 2.1 * TURN * times)
    table = {f"x{i}": column for i, column in enumerate(values.reshape(45, -1).T)}
    table.update(time=(times - times[:, :1]).ravel(), run=np.repeat(np.arange(5.0), 9))
    found = dynamicmodes.dmd(table, time_column="time", run_column="run").eigenvalues
    assert rates(found) == approx(1j * TURN * np.array([1.3, 2.1]), abs=1e-9)


@pytest.mark.filterwarnings("ignore:No dynamics")
@pytest.mark.parametrize("mean", [1e5, 1e6])
def test_noise_just_above_the_rounding_is_no_exact_sum(rng, mean):
    values = (mean + rng.normal(size=200)).astype("f4")
    assert oscillation_count(dynamicmodes.dmd(values).eigenvalues) == 0


@pytest.mark.filterwarnings("ignore:No dynamics")
def test_short_records_of_red_noise_seldom_have_a_line():
    rng = np.random.default_rng(0)
    shapes = [(steps, channels) for steps in (20, 30, 45, 70) for channels in (3, 10, 50, 300)] * 6
    tables = [dynamicmodes.dmd(red_noise(rng, 0.95, *shape)).eigenvalues for shape in shapes]
    assert np.mean([np.any((table["Driven"] == 0) & (table["Frequency"] > 0)) for table in tables]) < 0.03


def test_a_decay_beside_a_trend_in_a_short_white_record():
    rng, step = np.random.default_rng(0), np.arange(30.0)
    courses = np.column_stack([np.exp(-0.15 * step), 10 * step / 26, np.full(30, 50)])
    records = [courses @ rng.normal(size=(3, 200)) + 0.2 * rng.normal(size=(30, 200)) for _ in range(30)]
    errors = [min(abs(rates(dynamicmodes.dmd(values).eigenvalues) + 0.15)) for values in records]
    assert np.quantile(errors, 0.8) < 0.05


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
def test_directions_that_a_limit_drops_do_not_grow_in_the_last_steps():
    values = sum(0.7**k * wave(k + 1, 0.03 + 0.037 * k, 0, 2000, 200) for k in range(12))
    table = dynamicmodes.dmd(values, directions=12, rank=12).eigenvalues
    assert rates(table) == approx(1j * TURN * (0.03 + 0.037 * np.arange(6)), abs=1e-3)


def test_the_intervals_hold_modes_that_cancel_in_transient_growth():
    rng, truths, held = np.random.default_rng(0), np.array([-0.05 + 0.4j, -0.06 + 0.41j]), []
    for _ in range(20):
        shapes = np.outer([10, -10], complex_normal(rng, 30)) + complex_normal(rng, 2, 30) * [[0], [1]]
        values = (np.exp(np.outer(np.arange(150), truths)) @ shapes).real + 0.01 * rng.normal(size=(150, 30))
        table = dynamicmodes.bayesian_dmd(values).eigenvalues
        rows = [nearest(table, truth) for truth in truths]
        low, high = table["GrowthRateLow"][rows], table["GrowthRateHigh"][rows]
        held.append((low < truths.real) & (truths.real < high))
    assert np.mean(held) >= 0.85


def gusty(rng, steps, channels):
    """A smooth field of unit size, carried past a probe at a pace that varies."""

    def smooth(times, count, width):
        angles = np.outer(times, rng.normal(size=200) / width)[..., None] + rng.uniform(0, TURN, (200, count))
        return np.cos(angles).sum(axis=1) / 10

    pace = np.exp(0.6 * smooth(np.arange(steps), 1, 15)[:, 0])
    return smooth(np.cumsum(pace), channels, 12) + 0.003 * rng.normal(size=(steps, channels))


@pytest.mark.filterwarnings("ignore:The dynamics change")
def test_a_last_gust_is_seldom_an_instability():
    rng = np.random.default_rng(0)
    tables = [dynamicmodes.dmd(gusty(rng, 600, 3)).eigenvalues for _ in range(40)]
    assert sum(np.any((table["Driven"] < 0.5) & (table["GrowthRate"] > 0.01)) for table in tables) <= 1


@pytest.mark.filterwarnings("ignore:The dynamics change")
@pytest.mark.parametrize("growth", [0.03, 0.1])
def test_an_instability_that_rises_out_of_gusts_is_found(growth):
    rng, truth = np.random.default_rng(1), growth + 0.11j * TURN
    instability = 5 * wave(1, 0.11, growth, 3, 600) / np.exp(600 * growth)
    for _ in range(10):
        table = dynamicmodes.dmd(gusty(rng, 600, 3) + instability).eigenvalues
        # Within half its own width.
        assert min(abs(rates(table)[table["Driven"] < 0.5] - truth)) < growth / 2


def power_law(rng, steps, channels, power):
    """The start of a longer record, so that it is not periodic. Its spectrum is 1 at a cycle in the steps."""
    cycles = np.arange(1, 4 * steps + 1)[:, None] / 8
    parts = (rng.normal(size=(4 * steps, channels, 2)) @ [1, 1j]) * cycles ** (-power / 2)
    return np.fft.irfft(np.vstack([np.zeros(channels), parts]), axis=0)[:steps] * np.sqrt(4 * steps)


@pytest.mark.filterwarnings("ignore:The dynamics change", "ignore:No dynamics")
@pytest.mark.parametrize("power", [0.5, 1, 5 / 3, 2])
def test_power_law_noise_has_no_free_waves(power):
    rng, waves = np.random.default_rng(2), 0
    for steps, channels in [(100, 8), (400, 20), (1200, 30)] * 4:
        mixed = power_law(rng, steps, channels, power) @ rng.normal(size=(channels, channels))
        table = dynamicmodes.dmd(mixed).eigenvalues
        waves += np.any((table["Driven"] < 0.5) & (table["Frequency"] > 0))
    assert waves <= 1


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("channels, cycles", [(1, 6.4), (20, 6.4), (20, 3.3)])
def test_a_slow_wave_above_a_power_law_is_kept(power, channels, cycles):
    rng, steps = np.random.default_rng(3), 500
    # It has fifty times the energy of the noise in its band, and more in few channels.
    size = 2 * np.sqrt((50 + 200 / channels) * cycles**-power / steps)
    for _ in range(5):
        slow = size * np.cos(TURN * (cycles * np.arange(steps)[:, None] / steps + rng.uniform(size=channels)))
        table = dynamicmodes.dmd(power_law(rng, steps, channels, power) + slow).eigenvalues
        free = table["Frequency"][(table["Driven"] < 0.5) & (table["Frequency"] > 0)]
        assert free * steps == pytest.approx([cycles], abs=0.2)


def filtered(rng, steps, channels, taps):
    """Noise of unit size that has passed a moving average."""
    white = rng.normal(size=(steps + len(taps) - 1, channels))
    return np.stack([np.convolve(each, taps, "valid") for each in white.T], axis=1) / np.linalg.norm(taps)


LAGS = np.arange(-12, 13)
FILTERS = {"mean of five": np.ones(5), "anti-aliasing": np.sinc(0.7 * LAGS) * np.hamming(25)}


@pytest.mark.filterwarnings("ignore:The dynamics change")
@pytest.mark.parametrize("name", FILTERS)
def test_the_edge_of_a_filter_is_seldom_a_free_wave(name):
    rng, waves = np.random.default_rng(4), 0
    for steps, channels in [(120, 6), (800, 20)] * 10:
        table = dynamicmodes.dmd(filtered(rng, steps, channels, FILTERS[name])).eigenvalues
        waves += np.any((table["Driven"] < 0.5) & (table["Frequency"] > 0))
    assert waves <= 2


@pytest.mark.filterwarnings("ignore:The dynamics change")
@pytest.mark.parametrize("name", FILTERS)
def test_clear_tones_in_filtered_noise_are_free(name):
    rng, free = np.random.default_rng(5), []
    for steps, channels in [(300, 1), (600, 1), (600, 2)] * 5:
        angles = TURN * np.arange(steps)[:, None]
        tones = sum(3 * np.cos(each * angles + rng.uniform(0, TURN, channels)) for each in (0.05, 0.14))
        table = dynamicmodes.dmd(tones + filtered(rng, steps, channels, FILTERS[name])).eigenvalues
        found = table["Frequency"][table["Driven"] < 0.5]
        free += [np.any(abs(found - each) < 0.2 / steps) for each in (0.05, 0.14)]
    assert np.mean(free) >= 0.9


@pytest.mark.parametrize("magnitudes", [(0.95, 0.9), (0.99, 0.995)])
def test_two_driven_tones_that_take_turns_to_lead_are_seldom_a_change(magnitudes):
    drifts = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        values = sum(driven(rng, value, 600).real for value in magnitudes * np.exp([0.4j, 1.1j]))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            dynamicmodes.dmd(values + 0.2 * rng.normal(size=600))
        drifts.append(len(caught) > 0)
    assert np.mean(drifts) <= 0.02


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("growth", [-0.002, 0.001])
def test_a_wave_that_fades_or_grows_beside_another_in_smoothed_noise_is_no_change(growth):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        waves = np.exp(np.outer(np.arange(1500), [growth + 0.2j, 0.08j]))
        values = (waves @ complex_normal(rng, 2, 3)).real
        noise = np.transpose([np.convolve(each, np.ones(8), "valid") for each in rng.normal(size=(3, 1507))])
        table = dynamicmodes.dmd(values + 0.3 * values.std() * noise / noise.std()).eigenvalues
        assert table["Drift"][nearest(table, growth + 0.2j)] < 4


@pytest.mark.filterwarnings("ignore:The dynamics change")
@pytest.mark.parametrize("coarse", [slice(0, 100), slice(300, None)])
def test_a_smooth_record_whose_sampling_changes_is_reconstructed(coarse):
    lapses = np.ones(400)
    lapses[coarse] = 20
    times = np.cumsum(lapses)
    for rng in map(np.random.default_rng, range(8)):
        values = 0.1 * np.cos(np.outer(times, rng.normal(0, 0.05, 200)) + rng.uniform(0, TURN, 200)).sum(1)
        result = dynamicmodes.dmd(values + 0.02 * rng.normal(size=400), times)
        assert np.std(result.reconstruct() - values) < 2 * 0.02


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("channels", [2, 8])
def test_a_front_on_times_that_grow_by_a_factor_does_not_blow_up(channels):
    for steps in range(100, 200, 14):
        times = np.geomspace(0.1, 150, steps)
        front = np.tanh(20 * (times[:, None] / 150 - np.linspace(0.3, 0.7, channels)))
        frames = dynamicmodes.dmd(10 + front, times).reconstruct(np.linspace(0.1, 150, 600)) - 10
        # The front's height, and the three times as much that modes may swing across a gap.
        assert np.linalg.norm(frames - front[0], axis=1).max() < 4 * np.linalg.norm(front[-1] - front[0])


@pytest.mark.filterwarnings("error")
def test_times_that_grow_by_a_factor_give_all_decays():
    times, decays = np.geomspace(0.01, 100, 40), [-9, -1.1, -0.07]
    for rng in map(np.random.default_rng, range(6)):
        values = np.exp(np.outer(times, decays)) @ rng.normal(size=(3, 12))
        table = dynamicmodes.dmd(values + 0.002 * rng.normal(size=values.shape), times).eigenvalues
        assert [rates(table)[nearest(table, each)] for each in decays] == approx(decays, rel=0.05)


def tones_in_one_channel(seed, steps=200):
    step = np.arange(steps)
    noise = 0.2 * np.random.default_rng(seed).normal(size=steps)
    return np.cos(0.5 * step) + 0.5 * np.cos(1.3 * step + 1) + noise


def test_a_strong_tone_in_white_noise_has_about_the_least_interval_that_there_is():
    tables = [dynamicmodes.bayesian_dmd(tones_in_one_channel(seed)).eigenvalues for seed in range(40)]
    widths = [(table["GrowthRateHigh"] - table["GrowthRateLow"])[nearest(table, 0.5j)] for table in tables]
    cramer_rao = 0.2 * np.sqrt(24 / 200**3)
    assert cramer_rao < np.median(widths) / (2 * 1.96) < 1.5 * cramer_rao


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["Exact", "Total Least Squares", "Optimal Low Rank"])
def test_the_methods_on_pairs_take_enough_delays_for_tones_in_noise(rng, method):
    table = dynamicmodes.dmd(tones_in_one_channel(rng), method=method).eigenvalues
    for rate in 0.5j, 1.3j:
        assert rates(table)[nearest(table, rate)] == approx(rate, abs=0.003)


@pytest.mark.filterwarnings("error")
def test_steady_tones_do_not_drift_under_many_delays():
    for seed in range(20):
        table = dynamicmodes.dmd(tones_in_one_channel(seed, 1000), method="Exact", delays=128).eigenvalues
        assert np.all(table["Drift"] < 4)


@pytest.mark.parametrize("places, steps", [(100, 100), (200, 400)])
def test_a_wave_that_the_quiet_places_show_is_found_beside_a_few_noisy_ones(places, steps):
    for seed in range(4):
        random = np.random.default_rng(seed)
        deviations = np.where(np.arange(places) % 7 == 0, 6, 0.3)
        wave = 4 / np.sqrt(steps) * np.cos(0.3 * np.arange(steps)[:, None] + random.uniform(0, 7, places))
        table = dynamicmodes.dmd(wave + deviations * random.standard_normal(wave.shape)).eigenvalues
        free = table["Driven"] < 0.5
        found = table["Real"][free] + 1j * table["Imag"][free]
        # A tenth of what a periodogram resolves.
        assert found == approx([np.exp(0.3j)], abs=0.1 * 2 * np.pi / steps)
