"""Kernel and linear forecasts of a wake whose shedding grows and saturates: pvpython wake_startup.py

Each model is fitted with its default settings up to a time, and forecasts the steps after it. An error is the
RMS over those steps, as a share of their RMS fluctuation.
"""
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from paraview import simple
from vtkmodules.util.numpy_support import vtk_to_numpy

STARTUP = Path(__file__).resolve().parents[2] / "sample-data" / "startup.pvd"
MODELS: dict[str, tuple[str, dict[str, str]]] = {
    "Linear DMD": ("DynamicModeDecomposition", {}),
    "Gaussian": ("KernelDMD", {}),
    "Polynomial": ("KernelDMD", {"Kernel": "Polynomial"}),
    "Gaussian, Williams": ("KernelDMD", {"Algorithm": "Williams"}),
}
LAST_FITTED_TIMES = (60, 68, 76, 84)
HORIZON = 30  # steps: two periods of shedding


def velocities(source: Any, times: NDArray[np.float64]) -> NDArray[np.float64]:
    snapshots = []
    for time in times:
        source.UpdatePipeline(time)
        data = source.GetClientSideObject().GetOutputDataObject(0)
        snapshots.append(np.array(vtk_to_numpy(data.GetPointData().GetArray("U")), float))
    return np.array(snapshots)


def forecast_error(model: str, last_fitted: float) -> float:
    reader = simple.OpenDataFile(str(STARTUP))
    times = np.array(reader.TimestepValues)
    held_out = times[times > last_fitted + 0.1][:HORIZON]
    truth = velocities(reader, held_out)
    name, properties = MODELS[model]
    modes = getattr(simple, name)(
        Input=reader, PointArrays=["U"], TimeWindow=[times[0], last_fitted], **properties
    )
    forecast = velocities(simple.DMDReconstruction(Input=modes, ForecastSteps=HORIZON), held_out)
    return float(np.linalg.norm(forecast - truth) / np.linalg.norm(truth - truth.mean(axis=0)))


def main() -> None:
    print(f"{'Fitted up to time':<20}" + "".join(f"{time:>8}" for time in LAST_FITTED_TIMES))
    for model in MODELS:
        print(f"{model:<20}" + "".join(f"{forecast_error(model, time):8.1%}" for time in LAST_FITTED_TIMES))


if __name__ == "__main__":
    main()
