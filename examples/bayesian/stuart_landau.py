"""Eigenvalues of a noisy limit cycle (Takeishi et al. 2017, figure 2): pvpython stuart_landau.py

The paper's five complex observables exp(i k theta), k = -2 to 2, span the same space as five real ones.
"""
import numpy as np
from paraview import simple

from paper_support import AS_IS, PAPER, Array, columns, print_rows, table_source

TIME_STEP = 0.01


def snapshots() -> Array:
    # On the limit cycle the radius stays 1, and the angle grows at the rate 1.
    angles = TIME_STEP * np.arange(10_000)
    waves = [np.sqrt(2) * np.cos(k * angles - phase) for k in (1, 2) for phase in (0, np.pi / 2)]
    clean = np.column_stack([np.ones_like(angles), *waves])
    return clean + np.random.default_rng(0).normal(scale=0.01, size=clean.shape)


def experiment() -> dict[str, dict[str, Array]]:
    """Each method's eigenvalue table, by rising frequency."""
    common = {"Input": table_source(snapshots()), "Rank": 5, "TimeStep": TIME_STEP}
    filters = {
        method: simple.DynamicModeDecomposition(Method=method, **common, **AS_IS)
        for method in ("Exact", "Total Least Squares")
    }
    filters["Paired"] = simple.BayesianDMD(ModePrior="Per Point", **common, **PAPER)
    filters["State Space"] = simple.BayesianDMD(**common, **AS_IS)
    tables = {name: columns(each) for name, each in filters.items()}
    return {
        name: {column: values[np.argsort(table["Frequency"])] for column, values in table.items()}
        for name, table in tables.items()
    }


def main() -> None:
    tables = experiment()
    rows = {
        name: [f"{g:+.4f}{2 * np.pi * f:+.4f}i" for g, f in zip(table["GrowthRate"], table["Frequency"])]
        for name, table in tables.items()
    }
    for name in ("Paired", "State Space"):
        widths = (tables[name]["GrowthRateHigh"] - tables[name]["GrowthRateLow"]) / 2
        rows[f"{name}, 95% of the real part"] = [f"+-{width:.1e}" for width in widths]
    print("ln(eigenvalue) / time step")
    print_rows(["truth 0", "truth 1i", "truth 2i"], rows)
    print(
        "The paper gives a plot and no numbers: Exact lies below the imaginary axis, and Total Least\n"
        "Squares and Paired coincide on it. Noise of variance 1e-4 predicts a bias of -0.01 for Exact."
    )


if __name__ == "__main__":
    main()
