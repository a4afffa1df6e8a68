"""The experiments of Takeishi et al. (2017), as examples/bayesian runs them, with fewer trials."""
import importlib
from pathlib import Path

import numpy as np
import pytest

from support import ROOT, public_data


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "bayesian")
    return importlib.import_module


def test_exact_is_biased_on_the_limit_cycle_and_the_others_agree(example):
    tables = example("stuart_landau").experiment()
    assert tables["Exact"]["GrowthRate"] == pytest.approx([-0.01] * 3, abs=0.002)
    for name in ("Total Least Squares", "Paired", "State Space"):
        assert tables[name]["GrowthRate"] == pytest.approx([0] * 3, abs=0.002)
        assert 2 * np.pi * tables[name]["Frequency"] == pytest.approx([0, 1, 2], abs=0.002)


def test_damped_eigenvalues_have_the_published_errors(example):
    trials = 30
    errors = example("damping_modes").experiment(trials, levels=(0.05, 0.25))
    # The paper's means and standard deviations, which it rounds to 0.01.
    published = {"Exact": ([[0.01, 0.06], [0.03, 0.38]], [[0.01, 0.02], [0.02, 0.15]]),
                 "Paired, each draw sorted": ([[0.02, 0.02], [0.04, 0.07]], [[0.01, 0.02], [0.02, 0.10]])}
    for name, (means, deviations) in published.items():
        assert np.all(abs(errors[name] - means) < 3 * np.array(deviations) / np.sqrt(trials) + 0.005)
    assert np.all(errors["Paired"][:, 1] < 0.6 * errors["Exact"][:, 1])


def test_sparse_finds_two_modes_without_tuning(example):
    figures = example("mode_count").experiment(8, pair_counts=(5, 9))
    counts, _, errors = figures.pop("Paired, Sparse")
    assert counts == pytest.approx([2, 2])
    assert np.all(figures["SP-DMD, Sparsity 0.001"][0] > 3)
    assert np.all(np.round(figures["SP-DMD, Sparsity 0.1"][0]) == 2)
    assert errors.mean() < min(rows[2].mean() for rows in figures.values())


def test_walking_and_running_separate(example):
    motion_capture = example("motion_capture")
    results = motion_capture.experiment(Path(public_data("cmu-mocap")))
    assert [name for name, (runs, _) in results.items() if runs] == ["02_03", "35_17"]
    assert motion_capture.separation(results) > 0.95


def test_state_space_denoises_better_than_any_moving_average(example):
    errors = example("lorenz_denoising").experiment()
    assert errors["State Space"] < errors["Best moving average"]
    assert errors["Paired, Rank 1"] < 0.8 * errors["Noisy"]
