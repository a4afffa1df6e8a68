"""Proper orthogonal decomposition against a weighted SVD."""
import numpy as np
import pytest
from pytest import approx

import dynamicmodes


def snapshots(steps, values, seed=0):
    random = np.random.default_rng(seed)
    return 5 + random.normal(size=(steps, 40)) * 0.8 ** np.arange(40) @ random.normal(size=(40, values))


@pytest.mark.parametrize("values", [50, 3000])
@pytest.mark.parametrize("subtract_mean", [True, False])
def test_it_is_the_weighted_svd(values, subtract_mean):
    data = snapshots(120, values)
    weights = np.random.default_rng(1).uniform(0.1, 3, values)
    result = dynamicmodes.pod(
        {"u": data, "w": np.broadcast_to(weights, data.shape)},
        rank=12,
        weight_array="w",
        subtract_mean=subtract_mean,
    )
    mean = data.mean(0) * subtract_mean
    roots = np.sqrt(weights / weights.sum())
    left, sizes, right = np.linalg.svd((data - mean) * roots, full_matrices=False)
    assert result.energies["SingularValue"] == approx(sizes[:12], rel=1e-11)
    assert result.energies["Energy"] == approx(sizes[:12] ** 2 / np.sum(sizes**2), rel=1e-10)
    modes = result.modes["u"] * roots
    assert modes * np.sign(np.sum(modes * right[:12], 1))[:, None] == approx(right[:12], abs=1e-10)
    assert result.dynamics["mode03"] == approx((data - mean) * roots @ modes[2], abs=1e-9)
    assert result.reconstruct()["u"] == approx(
        mean + left[:, :12] * sizes[:12] @ right[:12] / roots, abs=1e-9
    )


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("steps", [100, 700])
def test_it_stops_at_the_noise(noise, steps):
    phase = np.linspace(0, 2 * np.pi, 900, endpoint=False) - 0.3 * np.arange(steps)[:, None]
    data = (
        3
        + np.cos(phase)
        + 0.2 * np.cos(2 * phase)
        + noise * np.random.default_rng(2).normal(size=phase.shape)
    )
    assert len(dynamicmodes.pod(data).modes) == 4


def test_a_rank_beyond_the_data_is_cut():
    with pytest.warns(dynamicmodes.DataWarning, match="cut from 9 to 1"):
        assert len(dynamicmodes.pod(np.outer(np.sin(np.arange(30)), np.arange(20)), rank=9).modes) == 1


def test_gaps_are_filled():
    random = np.random.default_rng(0)
    whole = random.normal(size=(80, 3)) * [4, 2, 1] @ random.normal(size=(3, 60))
    result = dynamicmodes.pod(np.where(random.random(whole.shape) < 0.05, np.nan, whole))
    assert result.energies["Energy"] == approx(dynamicmodes.pod(whole).energies["Energy"], abs=1e-6)
    assert result.reconstruct() == approx(whole, abs=1e-4)
