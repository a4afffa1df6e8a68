import numpy as np
import pytest
from pytest import approx

import dynamicmodes

STEPS, PLACES = np.arange(200.0)[:, None], np.linspace(0, 2 * np.pi, 24, endpoint=False)
FILTERS = [
    *(("dmd", {"method": name}) for name in ("Automatic", "Exact", "Total Least Squares", "Optimized")),
    *(("bayesian_dmd", {"model": name}) for name in ("State Space", "Paired")),
]


def record(noise):
    """A mean, a wave that grows and one that decays."""
    growing = np.exp(0.002 * STEPS) * np.cos(PLACES - 0.3 * STEPS)
    decaying = np.exp(-0.01 * STEPS) * np.cos(2 * PLACES - 1.1 * STEPS)
    return 2 + growing + decaying + noise * np.random.default_rng(0).standard_normal(growing.shape)


@pytest.mark.parametrize("name, choice", FILTERS)
def test_only_growth_is_taken_away(name, choice):
    result = getattr(dynamicmodes, name)(record(0.01), **choice)
    free = result.eigenvalues
    assert free["GrowthRate"][0] == approx(0.002, abs=1e-4)
    assert abs(result.reconstruct(1e4, coefficients="Free Run")).max() > 1e6

    held = result.update(stable=True).eigenvalues
    assert result.field_data["Stable"] == 1
    assert (held["Magnitude"] <= 1).all() and (held["GrowthRate"] <= 0).all()
    # A median may lie between a draw that moved and one that did not.
    assert held["GrowthRate"] == approx(np.minimum(free["GrowthRate"], 0), abs=1e-7)
    assert held["Frequency"] == approx(free["Frequency"], abs=1e-12)
    assert held["Amplitude"][0] == approx(np.exp(0.002 * STEPS).mean(), rel=0.01)
    assert result.reconstruct() == approx(record(0), abs=0.05)
    for coefficients in ("Fitted", "Free Run"):
        assert abs(result.reconstruct(1e6, coefficients=coefficients)).max() < abs(record(0.01)).max()
    assert np.isfinite(result.reconstruct(1e6, part="stddev")).all()
    if name == "bayesian_dmd":
        assert (result.draws["GrowthRate"] <= 0).all() and (held["GrowthRateHigh"] <= 0).all()
        assert all(np.isfinite(column).all() for key, column in held.items() if key != "Period")


def test_noise_no_longer_makes_a_steady_wave_grow():
    sizes = []
    for seed in range(8):
        data = np.cos(PLACES - 0.3 * STEPS) + 0.3 * np.random.default_rng(seed).standard_normal((200, 24))
        result = dynamicmodes.dmd(data)
        ends = [result.update(stable=on).reconstruct(1e5, coefficients="Free Run") for on in (False, True)]
        sizes.append(abs(np.array(ends)).max(axis=1))
    free, held = np.max(sizes, axis=0)
    assert free > 10 and held == approx(1, abs=0.1)
