"""The fields of a large mesh, which share their products with the misfit, against plain least squares."""
import numpy as np
import pytest

import dynamicmodes


@pytest.mark.parametrize("dtype, offset, tolerance", [(np.float64, 1e6, 1e-7), (np.float32, 100, 1e-4)])
def test_fields_on_an_offset_are_the_regression_on_the_modes(dtype, offset, tolerance):
    random = np.random.default_rng(0)
    turns = np.exp(2j * np.pi * np.outer(np.arange(120), 0.031 + 0.053 * np.arange(8)))
    waves = np.hstack([turns.real, turns.imag]) @ random.normal(size=(16, 40_000))
    data = (offset + waves + random.normal(0, 0.1, waves.shape)).astype(dtype)
    result = dynamicmodes.dmd(data)

    turns = np.exp(2j * np.pi * np.outer(np.arange(120), result.eigenvalues["Frequency"]))
    turns *= np.exp(np.outer(np.arange(120), result.eigenvalues["GrowthRate"]))
    regressors = np.hstack([turns.real, turns.imag[:, result.eigenvalues["Frequency"] > 0]])
    assert regressors.shape[1] == 17
    changes = data.astype(float) - offset
    fitted = regressors @ np.linalg.lstsq(regressors, changes, rcond=None)[0]
    assert np.abs(result.reconstruct() - offset - fitted).max() < tolerance
    assert np.abs(result.fields["X_average"] - offset - changes.mean(0)).max() < tolerance
    assert np.abs(result.fields["X_last"] - data[-1]).max() < tolerance
    errors = result.fields["X_misfit"] / (changes - fitted).std(0) - 1
    assert np.sqrt(np.mean(errors**2)) < 0.01 / np.sqrt(2 * len(data))  # of its statistical error
