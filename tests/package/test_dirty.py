"""Gaps and outliers as a caller meets them: the property, the warning and the intervals."""
import warnings

import numpy as np
import pytest

import dynamicmodes

STEPS = np.arange(200)[:, None]
PLACES = np.arange(300) / 300


def two_waves(random, noise):
    steady = np.cos(2 * np.pi * (PLACES - 0.05 * STEPS))
    fading = 0.3 * np.exp(-0.01 * STEPS) * np.cos(2 * np.pi * (3 * PLACES - 0.13 * STEPS))
    return steady + fading + noise * random.standard_normal(steady.shape)


def test_an_outlier_is_named_and_can_be_kept():
    values = two_waves(np.random.default_rng(0), 0.01)
    values[77, 123] = 1e6
    with pytest.warns(dynamicmodes.DataWarning, match=r"1 value .* 1e\+06, at index 123 at time 77"):
        cleaned = dynamicmodes.pod(values, rank=1)
    kept = dynamicmodes.pod(values, rank=1, outliers="Keep")
    assert np.abs(cleaned.reconstruct([77])).max() < 2
    assert np.abs(kept.reconstruct([77])).max() == pytest.approx(1e6, rel=0.01)


def filtered(values, factor):
    result = np.array(values, dtype=np.result_type(values, factor))
    for step in range(1, len(result)):
        result[step] += factor * result[step - 1]
    return result


def smooth(random, shape, in_time, in_space):
    values = filtered(filtered(random.standard_normal(shape), in_time).T, in_space).T
    return values / values.std()


def response(random, forcing, places):
    eigenvalues = random.uniform(0.6, 0.99, 3) * np.exp(1j * random.uniform(0, 1.5, 3))
    shapes = random.standard_normal((3, places)) + 1j * random.standard_normal((3, places))
    return (filtered(np.outer(forcing, np.ones(3)), eigenvalues) @ shapes).real


CLEAN = {
    "switched": lambda random, m, n: response(random, np.cumsum(random.random(m) < 0.1) % 2, n),
    "impacts": lambda random, m, n: response(random, (random.random(m) < 0.03) * random.normal(size=m), n),
    "intermittent": lambda random, m, n: smooth(random, (m, n), 0.5, 0.5)
    * np.exp(smooth(random, (m, n), 0.9, 0.9)),
    "bursts": lambda random, m, n: random.normal(size=(m, n))
    * (0.02 + (smooth(random, (m, n), 0.95, 0.95) > 1)),
    "rain": lambda random, m, n: np.maximum(smooth(random, (m, n), 0.5, 0.8) - 0.8, 0) ** 2,
    "showers": lambda random, m, n: (random.random((m, n)) < 0.1) * random.gamma(0.7, size=(m, n)),
    "climates": lambda random, m, n: (random.random((m, n)) < random.random(n))
    * random.gamma(0.7, size=(m, n)),
    "drizzle": lambda random, m, n: random.gamma(0.1, size=(m, n)),
    "counts": lambda random, m, n: random.poisson(0.03, (m, n)).astype(float),
    "lognormal": lambda random, m, n: np.exp(1.5 * smooth(random, (m, n), 0.3, 0)),
    "steps": lambda random, m, n: np.cumsum((random.random((m, n)) < 0.02) * random.normal(size=(m, n)), 0)
    + 0.01 * random.normal(size=(m, n)),
    "quantised": lambda random, m, n: np.round(smooth(random, (m, n), 0.98, 0.9)),
    "heavy tails": lambda random, m, n: random.standard_t(4, (m, n)),
}


def outlier_warnings(values):
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        dynamicmodes.pod(values, rank=1)
    return [str(each.message) for each in heard if "outside the fit" in str(each.message)]


@pytest.mark.parametrize("kind", CLEAN)
def test_sharp_real_records_keep_every_value_and_lose_a_wild_one(kind):
    """The rule errs on about one such record in a hundred."""
    touched = 0
    for seed, places in enumerate([1, 3, 12, 60, 300] * 4):
        values = CLEAN[kind](np.random.default_rng(seed), 400, places)
        touched += bool(outlier_warnings(values))
        values[123, places // 2] += 100 * np.ptp(values)
        assert "time 123" in outlier_warnings(values)[0]
    assert touched <= 1


@pytest.mark.parametrize("count", [12, 60])
def test_a_table_keeps_its_rain_and_loses_the_wild_values_of_its_other_columns(count):
    random = np.random.default_rng(0)
    values = two_waves(random, 0.01)[:, :: 300 // count]
    values[:, 1::2] = CLEAN["showers"](random, len(values), count // 2)
    assert not outlier_warnings({f"c{k}": column for k, column in enumerate(values.T)})
    values[random.choice(np.arange(1, 200, 3), count // 2, replace=False), np.arange(0, count, 2)] += 5
    [warning] = outlier_warnings({f"c{k}": column for k, column in enumerate(values.T)})
    # A column of twenty showers tells little of its largest, which may go with them.
    assert int(warning.split()[3]) - count // 2 in (0, 1)


def test_showers_are_kept_beside_places_that_move():
    random = np.random.default_rng(0)
    values = two_waves(random, 0.05)
    values[:, 1::2] = CLEAN["showers"](random, len(values), 150)
    assert not outlier_warnings(values)


def test_wild_values_on_a_wall_are_not_taken_for_events():
    random = np.random.default_rng(0)
    clean = two_waves(random, 0.01) * (PLACES < 0.5)
    values = np.where(random.random(clean.shape) < 0.03, random.uniform(-3, 3, clean.shape), clean)
    with pytest.warns(dynamicmodes.DataWarning, match="outside the fit"):
        result = dynamicmodes.pod(values, rank=20)
    assert abs(result.reconstruct(STEPS[:, 0]) - clean).max() < 0.1


def assert_as_if_told(values, clean):
    expected = dynamicmodes.dmd(np.where(values == clean, clean, np.nan)).eigenvalues
    found = dynamicmodes.dmd(values).eigenvalues
    for name, error in (("Frequency", 2e-4), ("GrowthRate", 1e-3), ("Amplitude", 0.01)):
        assert found[name][:2] == pytest.approx(expected[name][:2], abs=error)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("components", [2, 3])
def test_the_components_of_a_wild_vector_do_not_bear_each_other_out(components):
    random = np.random.default_rng(0)
    clean = np.stack([np.roll(two_waves(random, 0.02), 75 * k, axis=1) for k in range(components)], axis=-1)
    wild = random.random((*clean.shape[:2], 1)) < 0.03
    assert_as_if_told(np.where(wild, random.uniform(-8, 8, clean.shape), clean), clean)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("stride", [1, 75])
@pytest.mark.parametrize("place", [np.s_[90:92, 1], np.s_[90, 1:4], np.s_[90:93, 2]])
def test_blatant_values_side_by_side_are_no_burst(place, stride):
    random = np.random.default_rng(0)
    clean = two_waves(random, 0.01)[:, ::stride]
    values = clean.copy()
    values[place] = random.uniform(1e4, 2e4, values[place].shape)
    assert_as_if_told(values, clean)


@pytest.mark.parametrize("markers", [(-9999, -8888), (-7777, -8888, -6666), (999.9, 888.8)])
@pytest.mark.parametrize("share", [0.02, 0.15])
def test_several_markers_do_not_hide_each_other(markers, share):
    random = np.random.default_rng(0)
    values = clean = two_waves(random, 0.01)
    for marker in markers:
        values = np.where(random.random(clean.shape) < share, marker, values)
    assert_as_if_told(values, clean)


def under_cloud(random, values):
    return (random.random(STEPS.shape) < 0.5) & (random.random(values.shape) < 0.7)


def where_cold(_, values):
    return values < -0.3


def at_random(random, values):
    return random.random(values.shape) < 0.5


TEMPERING = 1.2**0.5  # by which every posterior is wider than that of a structure known to be right


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize(
    "missing, stride", [(under_cloud, 1), (where_cold, 1), (at_random, 1), (at_random, 70), (where_cold, 25)]
)
def test_intervals_allow_for_filled_values(missing, stride):
    deviations = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        values = two_waves(random, 0.05)[:, ::stride]
        values[missing(random, values)] = np.nan
        columns = dynamicmodes.bayesian_dmd(values).eigenvalues
        for name, truth in (("Frequency", [0.05, 0.13]), ("GrowthRate", [0, -0.01])):
            widths = (columns[f"{name}High"] - columns[f"{name}Low"])[:2]
            deviations.append((columns[name][:2] - truth) / widths * 2 * 1.96 * TEMPERING)
    # The RMS of eighty normal values is within these bounds 999 times in a thousand.
    # In a few channels the intervals are somewhat wide, as the other channels tell something of each gap.
    assert (0.74 if stride == 1 else 0.6) < np.sqrt(np.mean(np.square(deviations))) < 1.27


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("missing, stride", [(under_cloud, 1), (at_random, 1), (at_random, 70)])
def test_the_band_has_the_noise_that_filled_values_lack(missing, stride):
    held = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        values = two_waves(random, 0.05)[:, ::stride]
        result = dynamicmodes.dmd(np.where(missing(random, values), np.nan, values)[:180])
        forecast, deviation = (result.reconstruct(STEPS[180:, 0], part=part) for part in ("", "stddev"))
        held.append(abs(forecast - values[180:]) < 1.96 * deviation)
    assert 0.92 < np.mean(held) < 0.98


@pytest.mark.parametrize("share", [0.02, 0.2, 0.5])
@pytest.mark.parametrize("mean", [0, 0.02])
def test_gaps_add_no_mean_and_hide_none(share, mean):
    random = np.random.default_rng(0)
    values = mean + np.hstack([two_waves(random, 0.05) for _ in range(10)])
    table = dynamicmodes.dmd(np.where(random.random(values.shape) < share, np.nan, values)).eigenvalues
    assert np.sort(table["Frequency"]) == pytest.approx([0, 0.05, 0.13][mean == 0 :], abs=1e-4)


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("gap_share, lost_steps", [(0.01, []), (0.3, []), (0.01, [50])])
def test_a_large_mesh_of_floats_is_filled_as_one_of_doubles(gap_share, lost_steps):
    random, places = np.random.default_rng(0), np.arange(40_000) / 40_000
    values = np.cos(2 * np.pi * (places - 0.05 * STEPS[:96])) + 0.05 * random.standard_normal((96, 40_000))
    values[random.random(values.shape) < 0.003] = 30
    values[random.random(values.shape) < gap_share] = np.nan
    values[:, 1000:1300] = np.nan
    values[lost_steps] *= 20
    weights = 1 + places
    doubles, floats = (dynamicmodes.dmd(values.astype(kind), weight_array=weights) for kind in ("f8", "f4"))
    for rank in (0, 2):
        assert floats.update(rank=rank).modes == pytest.approx(
            doubles.update(rank=rank).modes, abs=1e-4, nan_ok=True
        )
    assert np.nanmax(abs(floats.reconstruct([50])[0] - np.cos(2 * np.pi * (places - 2.5)))) < 0.1


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("noise", [0.002, 0.05])
def test_sensors_that_start_late_do_not_bend_a_decay(noise):
    errors = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        whole = two_waves(random, noise)[:, 7::19]
        starts = np.linspace(-60, 140, whole.shape[1])
        late = np.where(STEPS < random.permutation(starts), np.nan, whole)
        errors.append([dynamicmodes.dmd(each).eigenvalues["GrowthRate"][1] + 0.01 for each in (late, whole)])
    late_error, whole_error = np.sqrt(np.mean(np.square(errors), axis=0))
    # Half of the decaying wave's energy is seen.
    assert late_error < 2.5 * whole_error


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
def test_gaps_in_a_few_steps_before_an_outage_are_filled():
    times = np.r_[np.arange(7), 500 + np.arange(300)]
    for seed in range(6):
        random = np.random.default_rng(seed)
        clean = np.cos(0.3 * times[:, None] + [0, 1, 2]) + np.tanh((times[:, None] - [600, 650, 700]) / 30)
        values = clean + 0.02 * random.standard_normal(clean.shape)
        values[[1, 3, 5], [0, 1, 2]] = np.nan
        assert dynamicmodes.pod(values, times).reconstruct()[:7] == pytest.approx(clean[:7], abs=0.2)
