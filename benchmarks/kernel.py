"""Kernel DMD against plain DMD, from files to mode fields.

    /usr/bin/python3 benchmarks/kernel.py [wide] [pairs]
"""
from typing import Any

import numpy as np

import harness
from harness import compare, series, verdict


def apply(path: str, name: str = "KernelDMD", **properties: Any) -> tuple[Any, ...]:
    return ("apply_filter", path, name, properties)


def wide() -> None:
    path = series(500_000, 200)
    for rank in (0, 20):
        figures = compare(
            f"500,000 x 200, Rank {rank}",
            {
                "plain DMD": apply(path, "DynamicModeDecomposition", Rank=rank),
                "Gaussian": apply(path, Rank=rank),
                "Polynomial": apply(path, Rank=rank, Kernel="Polynomial"),
            },
        )
        for kernel in ("Gaussian", "Polynomial"):
            ratio = figures[kernel]["seconds"] / figures["plain DMD"]["seconds"]
            verdict(f"{kernel}, over plain DMD", ratio, 1.5)


def lorenz(points: int, steps: int) -> str:
    """A field whose three patterns follow the Lorenz equations. No search for settings ends early on it."""
    path = harness.DATA / f"lorenz-{points}x{steps}" / "series.pvd"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        patterns = np.cos(np.outer(np.linspace(0, np.pi, points), [1, 2, 3]))
        x, y, z = -5.0, -8.0, 20.0
        for step in range(steps):
            for _ in range(50):
                x, y, z = x + 0.01 * (y - x), y + 0.001 * (x * (28 - z) - y), z + 0.001 * (x * y - 8 / 3 * z)
            values = (patterns @ [x, y, z]).astype(np.float32)
            harness.write_image(path.parent / f"{step}.vti", values, points)
        harness.write_collection(path, [0.05 * step for step in range(steps)], "vti")
    return str(path)


def pairs() -> None:
    for title, path in (("ten waves", series(1000, 5001)), ("Lorenz", lorenz(1000, 5001))):
        compare(
            f"1,000 values x 5,000 pairs, {title}",
            {
                "reading": ("reading", path),
                "plain DMD": apply(path, "DynamicModeDecomposition"),
                "Gaussian": apply(path),
                "Gaussian, Rank 500": apply(path, Rank=500, Delays=1, Bandwidth=2),
            },
            repeats=1,
        )


def main() -> None:
    harness.run_parts(wide, pairs)


if __name__ == "__main__":
    harness.run(main)
