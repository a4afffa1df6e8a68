"""One frame of DMD Reconstruction, against reading its mode arrays from memory. Run it with pvpython."""
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable

import numpy as np

import harness

FRAMES = 30


def median_seconds(work: Callable[[int], Any]) -> float:
    durations = []
    for frame in range(FRAMES):
        start = time.perf_counter()
        work(frame)
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


@harness.side
def frames(path: str) -> None:
    from paraview import simple
    from vtkmodules.util.numpy_support import vtk_to_numpy

    modes = simple.DynamicModeDecomposition(Input=harness.open_series(path), Rank=20, Delays=1)
    reconstruction = simple.DMDReconstruction(Input=modes)
    reconstruction.UpdatePipeline(0.0)
    data = modes.GetClientSideObject().GetOutputDataObject(0).GetPointData()
    names = [f"U_mode{mode:02}_{part}" for mode in range(1, 11) for part in ("real", "imag")]
    arrays = [vtk_to_numpy(data.GetArray(name)) for name in names]

    harness.record("frame", median_seconds(lambda frame: reconstruction.UpdatePipeline(0.07 * (frame + 1))))
    # A dot product on OpenBLAS's threads, and numpy's maximum on as many, read at the memory's speed.
    by_blas = median_seconds(lambda _: [array @ array for array in arrays])
    with ThreadPoolExecutor() as pool:
        by_numpy = median_seconds(lambda _: list(pool.map(np.max, arrays)))
    harness.record("reading", min(by_blas, by_numpy))


def main() -> None:
    for points in (1_000_000, 10_000):
        title = f"One frame of {points:,} values from ten pairs, seconds"
        figures = harness.compare(title, {"pvpython": ["frames", harness.series(points, 48)]})["pvpython"]
        if points == 1_000_000:
            harness.verdict("frame / reading", figures["frame"] / figures["reading"], 2)


if __name__ == "__main__":
    harness.run(main)
