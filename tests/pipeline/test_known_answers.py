"""Small series on which DMD programs go wrong, through the filter with its defaults."""
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

from support import (TIMES, X, Series, decompose, eigenvalues, field_data, make_table, point_arrays,
                     static, table, wave)

PAIR = np.exp(0.1 * (-0.2 + 2j * np.pi * 1.3))
STEP = np.arange(100)[:, None]


@pytest.mark.parametrize("method",
                         ["Automatic", "Exact", "Total Least Squares", "Optimal Low Rank", "Optimized"])
def test_damped_wave(method):
    dmd = decompose(wave(), Method=method)
    assert eigenvalues(dmd) == approx([PAIR], abs=1e-9)
    assert table(dmd)["Frequency"] == approx([1.3])
    assert table(dmd)["GrowthRate"] == approx([-0.2])


@pytest.mark.parametrize("start", [0, 1000.3])
def test_the_free_run_of_the_outputs_gives_the_data_back(start):
    dmd = decompose(Series(wave(), start + TIMES))
    row, fields = table(dmd), point_arrays(dmd)
    mode = fields["u_mode01_real"] + 1j * fields["u_mode01_imag"]
    assert row["Frequency"] == approx([1.3])
    assert_allclose(row["Amplitude"] * (mode * eigenvalues(dmd) ** STEP).real, wave(), atol=1e-8)
    assert_allclose(fields["u_magnitude"] * np.exp(1j * fields["u_phase"]), mode, atol=1e-9)


def test_standing_wave():
    steps = np.sin(X) * np.cos(2 * np.pi * 1.3 * TIMES[:, None])
    assert eigenvalues(decompose(steps)) == approx([np.exp(0.26j * np.pi)], abs=1e-9)
    assert eigenvalues(decompose(steps, Delays=1, Method="Exact")) == approx([0.677], abs=1e-3)


def test_negative_real_eigenvalue():
    rows = table(decompose(np.sin(X) * (-0.9) ** STEP + np.cos(X) * 0.5**STEP))
    assert rows["Real"] == approx([-0.9, 0.5])
    assert rows["Frequency"] == approx([5, 0])
    assert rows["GrowthRate"] == approx(10 * np.log([0.9, 0.5]))


def test_seven_snapshots_give_three_pairs():
    dmd = decompose(sum(wave(k, f, 0, TIMES[:7]) for k, f in [(1, 1.3), (2, 2.1), (3, 3.7)]))
    assert sorted(table(dmd)["Frequency"]) == approx([1.3, 2.1, 3.7])
    assert field_data(dmd)["Rank"] == 6


def test_a_series_that_starts_at_zero():
    rows = table(decompose(np.sin(X) * (0.9**STEP - 0.5**STEP)))
    assert sorted(rows["Real"]) == approx([0.5, 0.9])
    assert rows["Amplitude"] == approx([np.sqrt(0.5)] * 2, rel=0.01)


def test_rank_is_cut_to_what_the_data_holds():
    dmd = decompose(wave(times=0.1 * np.arange(600)) + 0.01 * np.cos(3 * X), Rank=50)
    assert field_data(dmd)["Rank"] == 3
    assert table(dmd)["Amplitude"] == approx([1, 0.01 * np.sqrt(0.5)], rel=0.01)


def test_amplitudes():
    assert table(decompose(3 * wave(1, 1.3, 0) + 0.5 * wave(2, 2.1, 0)))["Amplitude"] == approx([3, 0.5])


@pytest.mark.parametrize("steps", [5 + wave(), 1e5 + 0.01 * wave()])
def test_the_mean_is_a_mode(steps):
    assert np.sort_complex(eigenvalues(decompose(steps))) == approx([PAIR, 1], abs=1e-8)


def test_subtracting_the_mean_biases_growth():
    dmd = decompose(5 + wave(), SubtractMean=True, Delays=1, Method="Exact")
    assert table(dmd)["GrowthRate"] == approx([-0.19949], abs=1e-5)


def test_no_pair_spans_two_inputs():
    assert eigenvalues(decompose(wave(), wave(phase=2))) == approx([PAIR], abs=1e-10)


def test_no_pair_spans_two_tables():
    runs = [static(make_table(Time=TIMES, a=run[:, 0], b=run[:, 9])) for run in (wave(), wave(phase=2))]
    assert eigenvalues(decompose(*runs)) == approx([PAIR], abs=1e-10)


def test_a_table_with_time_steps_is_a_snapshot_a_step():
    dmd = decompose([make_table(u=step) for step in wave()])
    assert eigenvalues(dmd) == approx([PAIR], abs=1e-10)


def test_white_noise_has_no_modes(messages):
    dmd = decompose(np.random.default_rng(0).normal(size=(100, 64)))
    assert len(eigenvalues(dmd)) == 0
    assert ["no dynamics" in warning.lower() for warning in messages.warnings] == [True]
