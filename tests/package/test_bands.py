"""Parts of a non-normal flow that noise drives: the linear Ginzburg-Landau equation."""
import numpy as np
import pytest
from pytest import approx

import dynamicmodes

STEP = 0.5


@pytest.fixture(scope="module")
def flow():
    x, spacing = np.linspace(-25, 25, 100, retstep=True)
    ahead, behind, here = (np.eye(len(x), k=k) for k in (1, -1, 0))
    operator = (
        -(2 + 0.4j) * (ahead - behind) / (2 * spacing)
        + (1 - 1j) * (ahead - 2 * here + behind) / spacing**2
        + np.diag(0.19 - 0.005 * x**2)
    )
    advance = np.linalg.matrix_power(here + operator * STEP / 2**16, 2**16)
    states = np.random.default_rng(0).standard_normal((2300, len(x), 2)) @ [1, 1j]
    for step in range(1, len(states)):
        states[step] += advance @ states[step - 1]
    return states[300:].real


@pytest.fixture(scope="module", params=[{}, {"method": "Exact", "rank": 30, "delays": 1}])
def result(flow, request):
    return dynamicmodes.dmd(flow, STEP * np.arange(len(flow)), **request.param)


@pytest.mark.parametrize("band", [(0.02, 0.08), (0.08, 0.1), (0.1, 0.15)])
def test_a_band_holds_what_a_band_pass_filter_gives(flow, result, band):
    frequencies = np.fft.rfftfreq(len(flow), STEP)[:, None]
    inside = (band[0] <= frequencies) & (frequencies <= band[1])
    passed = np.fft.irfft(np.fft.rfft(flow, axis=0) * inside, axis=0)
    ours = result.reconstruct(frequency_band=band)
    assert ours.var() == approx(passed.var(), rel=0.2)
    assert np.corrcoef(ours.ravel(), passed.ravel())[0, 1] > 0.85


def test_a_mode_that_cancels_against_others_says_so_and_stays_within_the_signal(flow, result):
    with pytest.warns(dynamicmodes.DataWarning, match="cancel against others"):
        assert result.reconstruct(modes=[1]).var() < flow.var()
