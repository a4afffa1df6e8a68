"""Finding two modes among four (Takeishi et al. 2017, section 6.2): pvpython mode_count.py [TRIALS]"""
import itertools
import sys
from typing import Any, Sequence

import numpy as np
from paraview import simple

from paper_support import AS_IS, MODES, PAPER, Array, columns, print_rows, set_snapshots, table_source

TRUE_MODES = np.array([[0.0, 2, 3, 4], [-5, -4, -3, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
PAIR_COUNTS = (4, 5, 6, 7, 8, 9)
SPARSITIES = (0.001, 0.003, 0.01, 0.03, 0.1)


def clean_snapshots(pairs: int) -> Array:
    return np.array([0.9, 0.7]) ** np.arange(pairs + 1)[:, None] @ TRUE_MODES[:2]


def found_modes(decomposition: Any) -> list[Array]:
    """What each eigenvalue, conjugates too, adds to the first snapshot."""
    table, fields = columns(decomposition), columns(decomposition, MODES)
    modes = []
    for number, amplitude, imag in zip(table["Mode"], table["Amplitude"], table["Imag"]):
        name = f"Value_mode{number:02.0f}"
        mode = amplitude * (fields[f"{name}_real"] + 1j * fields[f"{name}_imag"])
        modes += [mode / 2, mode.conj() / 2] if imag > 0 else [mode]
    return modes


def mode_error(modes: list[Array]) -> float:
    """The RMS difference from the truth in the best order, with both scaled to a largest value of 1."""
    padded = np.array(modes + [np.zeros(4)] * (4 - len(modes)))
    scaled, truth = padded / abs(padded).max(), TRUE_MODES / abs(TRUE_MODES).max()
    return min(
        float(np.sqrt(np.mean(abs(scaled[list(order)] - truth) ** 2)))
        for order in itertools.permutations(range(4))
    )


def experiment(trials: int, pair_counts: Sequence[int] = PAIR_COUNTS) -> dict[str, Array]:
    """For each method, as 3 x pair counts: the mean number of modes, the share with two, the mean error."""
    source = table_source(clean_snapshots(9))
    filters = {
        f"SP-DMD, Sparsity {sparsity}"
        if sparsity
        else "Exact": simple.DynamicModeDecomposition(
            Input=source, Method="Exact", Sparsity=sparsity, Rank=4, **AS_IS
        )
        for sparsity in (0, *SPARSITIES)
    }
    filters["Paired, Sparse"] = simple.BayesianDMD(Input=source, ModePrior="Sparse", Rank=4, **PAPER)
    figures = {name: np.zeros((3, len(pair_counts))) for name in filters}
    random = np.random.default_rng(0)
    for index, pairs in enumerate(pair_counts):
        for _ in range(trials):
            set_snapshots(source, clean_snapshots(pairs) + random.normal(scale=0.01, size=(pairs + 1, 4)))
            for name, each in filters.items():
                modes = found_modes(each)
                figures[name][:, index] += np.array([len(modes), len(modes) == 2, mode_error(modes)]) / trials
    return figures


def main(trials: str = "100") -> None:
    figures = experiment(int(trials))
    titles = ("Modes found (the truth is 2)", "Share of the trials with exactly 2", "RMS error of the modes")
    for which, title in enumerate(titles):
        print(title)
        print_rows(
            [f"{pairs} pairs" for pairs in PAIR_COUNTS],
            {name: [f"{value:.3f}" for value in rows[which]] for name, rows in figures.items()},
        )
    print(
        "The paper gives plots and no numbers: both Sparse and a tuned SP-DMD find the two modes,\n"
        "and Sparse, with nothing to tune, has the smaller error."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
