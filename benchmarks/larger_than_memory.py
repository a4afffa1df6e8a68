"""Series that do not fit in MemoryLimit.

/usr/bin/python3 benchmarks/larger_than_memory.py [capped] [huge]
"""

import os
import resource
from typing import Any

import numpy as np

import harness
import linear_dmd
from harness import TIME_STEP, record, side, timed, verdict

MIB = 2**20


def record_eigenvalues(values: Any) -> None:
    for index, value in enumerate(sorted((value for value in values if value.imag > 0), key=np.angle)):
        record(f"real {index}", value.real)
        record(f"imag {index}", value.imag)


@side
def exact(path: str) -> None:
    record_eigenvalues(linear_dmd.gram_dmd(linear_dmd.stack(harness.open_series(path)))[1])


@side
def limited(path: str, properties: dict[str, Any], allowance: float) -> None:
    """Runs under a hard limit: the process's present memory, and `allowance` MiB more."""
    from paraview import servermanager, simple

    reader = harness.open_series(path)
    # A first small run maps the threads' stacks and OpenBLAS's buffers, which count but are mostly untouched.
    simple.DynamicModeDecomposition(Input=harness.open_series(harness.series(20_000, 50))).UpdatePipeline()
    os.environ["DMD_BENCHMARK_WARM_MIB"] = "0"
    resource.setrlimit(resource.RLIMIT_DATA, (int((harness.memory_mib("VmData") + allowance) * MIB),) * 2)
    with timed():
        decomposition = simple.DynamicModeDecomposition(Input=reader, Weighting="Uniform", **properties)
        decomposition.UpdatePipeline()
    table = servermanager.Fetch(decomposition, idx=1)
    real, imag = (
        [table.GetValueByName(row, name).ToDouble() for row in range(table.GetNumberOfRows())]
        for name in ("Real", "Imag")
    )
    record_eigenvalues(np.array(real) + 1j * np.array(imag))


def eigenvalues(figures: harness.Figures, count: int) -> Any:
    return np.array([figures[f"real {index}"] + 1j * figures[f"imag {index}"] for index in range(count)])


def capped() -> None:
    points, steps = 400_000, 1000
    path = harness.series(points, steps)
    limit = 4 * points * steps / 10 / MIB
    # Twenty mode fields, magnitude, phase and weight; then the reader's own arrays.
    outputs = (23 * 8 + 4 * 4) * points / MIB
    settings = {"Rank": linear_dmd.RANK, "Delays": 1, "MemoryLimit": limit}
    harness.series(20_000, 50)
    reading = harness.measure("reading", path)
    half = harness.measure(
        "limited", path, {**settings, "TimeWindow": [0, TIME_STEP * steps / 2]}, 64 + limit + outputs
    )
    whole = harness.measure("limited", path, settings, 64 + limit + outputs)
    print(f"\n{points:,} x {steps:,} in {limit:.0f} MiB")
    print(f"  seconds: {whole['seconds']:.3g}; reading alone: {reading['seconds']:.3g}")
    error = np.abs(eigenvalues(whole, 10) - eigenvalues(harness.measure("exact", path), 10)).max()
    verdict("largest distance from the exact eigenvalues", error, 1e-6)
    verdict(
        "peak memory, over limit and outputs",
        (whole["peak MiB"] - reading["peak MiB"]) / (limit + outputs),
        1,
    )
    verdict("time for all steps, over that for half", whole["seconds"] / half["seconds"], 2.2)


def huge() -> None:
    """More than 2^32 values: one period of a wave in ten files, listed sixty times."""
    points, steps, period, limit = 8_725_375, 600, 10, 1024
    path = harness.DATA / "huge" / "series.pvd"
    path.parent.mkdir(parents=True, exist_ok=True)
    for step in range(steps):
        file = path.parent / f"{step}.vti"
        if step < period and not file.exists():
            phases = np.linspace(0, 6 * np.pi, points) - 2 * np.pi * step / period
            harness.write_image(file, np.cos(phases).astype(np.float32), 125)
        elif not file.exists():
            file.symlink_to(f"{step % period}.vti")
    harness.write_collection(path, [TIME_STEP * step for step in range(steps)], "vti")
    harness.series(20_000, 50)
    figures = harness.measure("limited", str(path), {"MemoryLimit": limit}, 2 * limit)
    print(f"\n{points:,} x {steps} in {limit} MiB")
    print(f"  seconds: {figures['seconds']:.3g}; peak MiB: {figures['peak MiB']:.0f}")
    verdict("eigenvalue's error", abs(eigenvalues(figures, 1)[0] - np.exp(2j * np.pi / period)), 1e-6)


def main() -> None:
    harness.run_parts(capped, huge)


if __name__ == "__main__":
    harness.run(main)
