"""Denoising one coordinate of the Lorenz system (Takeishi et al. 2017, figure 7).

    pvpython lorenz_denoising.py

The paper does not give its sampling. Here there are 1,000 samples, 0.05 apart, with noise of variance 16.
"""
from typing import Any

import numpy as np
from paraview import simple
from scipy.integrate import solve_ivp

from paper_support import PAPER, Array, columns, print_rows, table_source

PUBLISHED = {"Noisy": "3.2", "Best moving average": "2.5", "Paired, Rank 1": "2.3", "State Space": "-"}


def lorenz_x() -> Array:
    def rates(_time: float, state: Array) -> list[float]:
        x, y, z = state
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    times = 10 + 0.05 * np.arange(1000)
    return solve_ivp(rates, (0, times[-1]), [1, 1, 1], t_eval=times, method="DOP853", rtol=1e-8).y[0]


def moving_average(values: Array, width: int) -> Array:
    window = np.ones(width)
    return np.convolve(values, window, "same") / np.convolve(np.ones_like(values), window, "same")


def denoised(source: Any, **properties: Any) -> Array:
    return columns(simple.DMDReconstruction(Input=simple.BayesianDMD(Input=source, **properties)), 0)["y0"]


def experiment(seed: int = 0) -> dict[str, float]:
    """The RMS error of each estimate."""
    truth = lorenz_x()
    noisy = truth + np.random.default_rng(seed).normal(scale=4, size=truth.shape)

    def error(estimate: Array) -> float:
        return float(np.sqrt(np.mean((estimate - truth) ** 2)))

    source = table_source(noisy[:, None])
    return {
        "Noisy": error(noisy),
        "Best moving average": min(error(moving_average(noisy, width)) for width in range(1, 41)),
        "Paired, Rank 1": error(denoised(source, ModePrior="Per Point", Rank=1, **PAPER)),
        "State Space": error(denoised(source)),
    }


def main() -> None:
    print("RMS error")
    print_rows(
        ["ours", "the paper's"],
        {name: [f"{error:.2f}", PUBLISHED[name]] for name, error in experiment().items()},
    )
    print(
        "The paper's noisy error of 3.2 does not fit its stated variance of 16.\n"
        "Paired averages only two samples, and does not beat the best moving average here."
    )


if __name__ == "__main__":
    main()
