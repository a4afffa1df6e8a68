"""Every filter and method through pvpython, pvbatch, the GUI and Catalyst.

    /usr/bin/python3 benchmarks/interfaces.py [files] [catalyst]
"""
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import harness
import in_situ

LINEAR, BAYESIAN, KERNEL = "DynamicModeDecomposition", "BayesianDMD", "KernelDMD"
METHODS: dict[str, tuple[str, dict[str, Any]]] = {
    "Exact": (LINEAR, {}),
    "Total Least Squares": (LINEAR, {"Method": "Total Least Squares"}),
    "Optimal Low Rank": (LINEAR, {"Method": "Optimal Low Rank"}),
    "Optimized": (LINEAR, {"Method": "Optimized"}),
    "State Space": (BAYESIAN, {}),
    "Paired": (BAYESIAN, {"Model": "Paired"}),
    "Kernel, Optimal": (KERNEL, {}),
    "Kernel, Williams": (KERNEL, {"Algorithm": "Williams"}),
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


def files() -> None:
    two_ranks = ["mpirun", "--allow-run-as-root", "-np", "2", "pvbatch"]
    for points, steps in SIZES:
        path = harness.series(points, steps)
        print(
            f"\n{points:,} x {steps}, defaults: seconds in pvpython, in pvbatch on two ranks and in the GUI"
        )
        for label, method in METHODS.items():
            alone = harness.measure("apply_filter", path, *method)["seconds"]
            batch = harness.measure("apply_filter", path, *method, launcher=two_ranks)["seconds"]
            print(f"  {label:<22}{alone:8.2f}{batch:8.2f}{in_the_gui(path, *method):8.2f}", flush=True)


def catalyst() -> None:
    print(
        "\nThe example solver on two ranks, with a solve every 50 snapshots: mean ms a snapshot in Catalyst"
    )
    for label, method in METHODS.items():
        print(f"  {label:<22}{in_situ.simulate('solves', 16, 2, json.dumps(method))[1]:8.2f}", flush=True)


def main() -> None:
    harness.run_parts(files, catalyst)


if __name__ == "__main__":
    harness.run(main)
