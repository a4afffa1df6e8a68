"""Errors of two damped eigenvalues (Takeishi et al. 2017, table 1): pvpython damping_modes.py [TRIALS]

The paper does not give the length of the series. 26 snapshots match its rows for plain DMD.
"""
import sys
from typing import Any, Sequence

import numpy as np
from paraview import simple

from paper_support import (
    AS_IS,
    DRAWS,
    PAPER,
    Array,
    columns,
    eigenvalues,
    print_rows,
    set_snapshots,
    table_source,
)

TRUTH = np.array([0.9, 0.8])
CLEAN = TRUTH ** np.arange(26)[:, None] @ np.array([[2.0, 2.0], [2.0, -2.0]])
NOISE_LEVELS = (0, 0.05, 0.1, 0.15, 0.2, 0.25)
PUBLISHED = {
    "Exact": ([0, 0.01, 0.03, 0.04, 0.05, 0.06], [0, 0.03, 0.09, 0.20, 0.27, 0.38]),
    "Total Least Squares": ([0, 0.01, 0.02, 0.03, 0.04, 0.07], [0, 0.02, 0.03, 0.05, 0.06, 0.06]),
    "Paired": ([0, 0.02, 0.02, 0.01, 0.01, 0.02], [0, 0.04, 0.04, 0.04, 0.03, 0.07]),
}
PUBLISHED["Paired, each draw sorted"] = PUBLISHED["Paired"]


def sorted_medians(decomposition: Any) -> Array:
    """Calls the larger eigenvalue of each draw the first, where the filter goes by the modes' shapes."""
    draws = columns(decomposition, DRAWS)
    by_mode = [draws["Real"][draws["Mode"] == mode] for mode in np.unique(draws["Mode"])]
    return np.median(np.sort(by_mode, axis=0), axis=1)[::-1]


def experiment(trials: int, levels: Sequence[float] = NOISE_LEVELS) -> dict[str, Array]:
    """Each method's mean absolute errors, as eigenvalues x noise levels."""
    source = table_source(CLEAN)
    filters = {
        method: simple.DynamicModeDecomposition(Input=source, Method=method, Rank=2, **AS_IS)
        for method in ("Exact", "Total Least Squares")
    }
    filters["Paired"] = simple.BayesianDMD(Input=source, ModePrior="Per Point", Rank=2, **PAPER)
    errors = {name: np.zeros((2, len(levels))) for name in PUBLISHED}
    random = np.random.default_rng(0)
    for index, level in enumerate(levels):
        for _ in range(trials):
            set_snapshots(source, CLEAN + random.normal(scale=level, size=CLEAN.shape))
            estimates = [np.sort(eigenvalues(each))[::-1] for each in filters.values()]
            for name, estimate in zip(PUBLISHED, [*estimates, sorted_medians(filters["Paired"])]):
                errors[name][:, index] += abs(estimate - TRUTH) / trials
    return errors


def main(trials: str = "100") -> None:
    errors = experiment(int(trials))
    for which, truth in enumerate(TRUTH):
        print(f"Mean absolute error of the eigenvalue {truth} over {trials} trials (and the paper's)")
        print_rows(
            [f"noise {level}" for level in NOISE_LEVELS],
            {
                name: [f"{ours:.3f} ({theirs:.2f})" for ours, theirs in zip(errors[name][which], rows[which])]
                for name, rows in PUBLISHED.items()
            },
        )
    print(
        "Paired comes near the paper's errors when each draw is sorted. With the filter's own labels\n"
        "they are larger, since the posterior gives most of the signal to one mode between the two."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
