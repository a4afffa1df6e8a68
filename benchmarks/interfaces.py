"""Every filter with nothing set, through every interface, at a small, a usual and a large size.

    python3 benchmarks/interfaces.py [scripts] [gui]

`scripts` needs a ParaView that loads plugins in Python, and the build for it in DMD_BUILD_DIR.
"""
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable

import numpy as np
from numpy.typing import NDArray

import harness
from harness import measure, side, timed

# The name in pvpython, that in the numpy package, and the properties.
METHODS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "DMD": ("DynamicModeDecomposition", "dmd", {}),
    "Bayesian DMD": ("BayesianDMD", "bayesian_dmd", {}),
    "Bayesian, Paired": ("BayesianDMD", "bayesian_dmd", {"Model": "Paired"}),
    "Kernel DMD": ("KernelDMD", "kernel_dmd", {}),
    "Windowed DMD": ("WindowedDMD", "windowed_dmd", {}),
    "POD": ("ProperOrthogonalDecomposition", "pod", {}),
    "Spectral POD": ("SpectralPOD", "spectral_pod", {}),
}
SIZES = ((5000, 50), (200_000, 200), (2_000_000, 200))
# The GUI takes no arguments for a script, and keeps what it prints.
GUI_SCRIPT = """
import os, sys, time
sys.path.insert(0, {folder!r})
import harness
from paraview import simple
reader = harness.open_series({path!r})
view = simple.GetActiveViewOrCreate("RenderView")
simple.Render(view)
start = time.perf_counter()
simple.Show(getattr(simple, {name!r})(Input=reader, **{properties!r}), view)
simple.Render(view)
with open({result!r}, "w") as file:
    file.write(str(time.perf_counter() - start))
os._exit(0)
"""


def snapshots_of(path: str) -> NDArray[np.float32]:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    reader = harness.open_series(path)
    steps = (vtk_to_numpy(data.GetPointData().GetArray("U")) for data in harness.each_step(reader))
    first = next(steps).copy()
    return np.fromiter(itertools.chain([first], steps), (np.float32, first.size), len(reader.TimestepValues))


@side
def from_memory(path: str, name: str, properties: dict[str, Any]) -> None:
    sys.path.insert(0, str(harness.PYTHON_DIR))
    function, snapshots = getattr(importlib.import_module("dynamicmodes"), name), snapshots_of(path)
    with timed():
        result = function(snapshots, **{key.lower(): value for key, value in properties.items()})
        harness.record("fields", len(result.fields))


@side
def in_catalyst(path: str) -> None:
    """All the steps, with a solve every 50. The method is in the environment, for in_situ_pipeline.py."""
    from paraview.catalyst import bridge
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData

    bridge.initialize()
    snapshots, grid = snapshots_of(path), vtkImageData()
    width = harness.image_width(snapshots.shape[1])
    grid.SetDimensions(width + 1, snapshots.shape[1] // width + 1, 1)
    bridge.add_pipeline(str(Path(__file__).resolve().with_name("in_situ_pipeline.py")), 2)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        with timed():
            for step, values in enumerate(snapshots, 1):
                array = numpy_to_vtk(values)
                array.SetName("U")
                grid.GetCellData().AddArray(array)
                bridge.coprocess(harness.TIME_STEP * step, step, grid, "wake", grid.GetExtent())
        if not os.listdir(folder):
            raise RuntimeError("Catalyst wrote no table.")
        bridge.finalize()


def in_the_gui(path: str, name: str, properties: dict[str, Any]) -> float:
    """Seconds from Apply to the first picture, drawn without a graphics card."""
    with tempfile.TemporaryDirectory() as home:
        script, result = Path(home, "apply.py"), Path(home, "seconds")
        folder = str(Path(__file__).resolve().parent)
        script.write_text(
            GUI_SCRIPT.format(folder=folder, path=path, name=name, properties=properties, result=str(result))
        )
        variables = {"HOME": home, "PV_PLUGIN_PATH": str(harness.BUILD / "bin" / "plugins")}
        command = ["xvfb-run", "-a", "paraview", "--dr", f"--script={script}"]
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, timeout=600)
        return float(result.read_text())


def tabulate(title: str, cell: Callable[[str, str, str, dict[str, Any]], list[float]]) -> None:
    paths = [harness.series(*size) for size in SIZES]
    for path in paths:
        measure("reading", path)  # into the page cache
    print(f"\n{title}\n| | " + " | ".join(f"{points:,} × {steps}" for points, steps in SIZES) + " |")
    for label, method in METHODS.items():
        cells = (", ".join(f"{seconds:.2f}" for seconds in cell(path, *method)) for path in paths)
        print(f"| {label} | " + " | ".join(cells) + " |", flush=True)


def by_scripts(path: str, name: str, function: str, properties: dict[str, Any]) -> list[float]:
    in_python = {"PV_PLUGIN_PATH": str(harness.PYTHON_DIR)}
    in_situ = {"DMD_SIDE": "solves", "DMD_METHOD": json.dumps([name, properties])}
    runs = (
        measure("apply_filter", path, name, properties),
        measure("apply_filter", path, name, properties, environment=in_python),
        measure("from_memory", path, function, properties),
        measure("in_catalyst", path, environment=in_situ),
    )
    return [figures["seconds"] for figures in runs]


def scripts() -> None:
    tabulate("Seconds in the compiled plugin, the Python plugin, numpy and Catalyst", by_scripts)


def gui() -> None:
    tabulate("Seconds in the GUI", lambda path, name, _, properties: [in_the_gui(path, name, properties)])


def main() -> None:
    harness.run_parts(scripts, gui)


if __name__ == "__main__":
    harness.run(main)
