"""The numpy package against PyDMD, and the Python plugin against the compiled one.

    python3 benchmarks/front_ends.py [arrays] [plugins]

`plugins` needs a ParaView that loads plugins in Python, and the build for it in DMD_BUILD_DIR.
"""
import importlib.util
import sys
import time
from typing import Any, Callable

import numpy as np

import harness
import linear_dmd
from harness import PYTHON_DIR, compare, series, side, verdict

MESH_SIZES = ((500_000, 200), (50_000, 1000))
# The second has PyDMD's estimator, and needs no search for the modes.
OUR_SIDES: dict[str, dict[str, Any]] = {"dynamicmodes": {}, "Exact": {"method": "Exact", "delays": 1}}


def time_calls(fit: Callable[[], Any]) -> None:
    """A quick fit is repeated for half a second."""
    harness.warm_memory()
    start, processor, calls = time.perf_counter(), time.process_time(), 0
    while calls == 0 or time.perf_counter() < start + 0.5:
        modes = fit()
        calls += 1
    harness.record("seconds", (time.perf_counter() - start) / calls)
    harness.record("processor seconds", (time.process_time() - processor) / calls)
    harness.record("modes", modes)


def fit_by(tool: str) -> Callable[[Any], int]:
    """From snapshots to eigenvalues, amplitudes and complex modes. The fit returns the number of pairs."""
    if tool == "PyDMD":
        model = importlib.import_module("pydmd").DMD
        return lambda snapshots: int(
            model(svd_rank=linear_dmd.RANK, exact=True).fit(snapshots.T).modes.shape[1] // 2
        )
    dmd = importlib.import_module("dynamicmodes").dmd
    return lambda snapshots: len(dmd(snapshots, rank=linear_dmd.RANK, **OUR_SIDES[tool]).modes)


@side
def from_memory(tool: str, values: int, steps: int, order: Any) -> None:
    """From float64 that lies step by step (C) or value by value (F)."""
    snapshots = np.array(list(harness.ten_pairs(values, steps)), float, order=order)
    fit = fit_by(tool)
    fit(np.array(list(harness.ten_pairs(100, 50)), float))  # loads what a tool loads at its first call
    time_calls(lambda: fit(snapshots))


def in_python(*call: Any) -> harness.Figures:
    return harness.measure(*call, launcher=[sys.executable])


def arrays() -> None:
    tools = [*OUR_SIDES, *(["PyDMD"] if importlib.util.find_spec("pydmd") else [])]
    for (values, steps), target in zip((*MESH_SIZES, (100, 50)), (1 / 20, 1 / 20, 1)):
        for order in "CF":
            sides = {tool: ("from_memory", tool, values, steps, order) for tool in tools}
            title = f"{values:,} x {steps:,}, order {order}"
            figures = compare(title, dict(sides), min(harness.REPEATS, 2), in_python)
            for tool in OUR_SIDES if "PyDMD" in figures else ():
                verdict(f"{tool}, over PyDMD", figures[tool]["seconds"] / figures["PyDMD"]["seconds"], target)


def with_plugin(folder: str, path: str) -> harness.Figures:
    call = ("apply_filter", path, "DynamicModeDecomposition", {"Rank": linear_dmd.RANK})
    return harness.measure(*call, environment={"PV_PLUGIN_PATH": folder})


def plugins() -> None:
    folders = {"compiled": str(harness.BUILD / "bin" / "plugins"), "Python": str(PYTHON_DIR)}
    paths = {f"{values:,} x {steps:,}": series(values, steps) for values, steps in (*MESH_SIZES, (1000, 50))}
    paths["Cell vectors on 125,000 hexahedra x 100"] = harness.hexahedra(50, 100, False)
    for index, (title, path) in enumerate(paths.items()):
        sides = {name: (folder, path) for name, folder in folders.items()}
        compiled, python = compare(title, dict(sides), run=with_plugin).values()
        if index < len(MESH_SIZES):
            verdict("Python over compiled", python["seconds"] / compiled["seconds"], 1.15)


def main() -> None:
    harness.run_parts(arrays, plugins)


if __name__ == "__main__":
    sys.path.insert(0, str(PYTHON_DIR))
    harness.run(main)
