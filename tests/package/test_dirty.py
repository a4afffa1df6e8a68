"""Gaps and outliers as a caller meets them: the property, the warning and the intervals."""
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


def under_cloud(random, values):
    return (random.random(STEPS.shape) < 0.5) & (random.random(values.shape) < 0.7)


def where_cold(_, values):
    return values < -0.3


@pytest.mark.filterwarnings("ignore::dynamicmodes.DataWarning")
@pytest.mark.parametrize("missing", [under_cloud, where_cold])
def test_intervals_allow_for_filled_values(missing):
    deviations = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        values = two_waves(random, 0.05)
        values[missing(random, values)] = np.nan
        columns = dynamicmodes.bayesian_dmd(values).eigenvalues
        errors = columns["Frequency"][:2] - [0.05, 0.13]
        deviations.append(errors / (columns["FrequencyHigh"] - columns["FrequencyLow"])[:2] * 2 * 1.96)
    # The RMS of twenty normal values is within these bounds 999 times in a thousand.
    assert 0.5 < np.sqrt(np.mean(np.square(deviations))) < 1.55
