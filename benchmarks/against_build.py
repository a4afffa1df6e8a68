"""This build against another, such as the last release's, on calls that both understand.

    /usr/bin/python3 benchmarks/against_build.py OTHER_BUILD_DIR
"""
import sys
from pathlib import Path
from typing import Any

import harness
from harness import compare, series, verdict

LINEAR = "DynamicModeDecomposition"
NOISE = 1.1


def apply_with(build: Path, *call: Any) -> harness.Figures:
    plugins = str(build / "bin" / "plugins")
    return harness.measure("apply_filter", *call, environment={"PV_PLUGIN_PATH": plugins})


def main() -> None:
    builds = {"this build": harness.BUILD, "the other": Path(sys.argv[1]).resolve()}
    wide = series(420_000, 230)
    calls: dict[str, tuple[str, str, dict[str, Any]]] = {
        **{title: (path, LINEAR, {}) for title, path, _ in harness.main_series()},
        "420,000 x 230, Rank 20": (wide, LINEAR, {"Rank": 20}),
        "50,000 x 1,000, Rank 20": (series(50_000, 1000), LINEAR, {"Rank": 20}),
        "1,000 x 50": (series(1000, 50), LINEAR, {}),
        "30% masked": (series(420_000, 230, masked=0.3), LINEAR, {}),
        "2% gaps": (series(420_000, 230, gaps=0.02), LINEAR, {}),
        "Cell vectors on hexahedra": (harness.hexahedra(50, 100, False), LINEAR, {}),
        "Optimized": (wide, LINEAR, {"Method": "Optimized"}),
        "State Space": (wide, "BayesianDMD", {}),
        "Paired": (wide, "BayesianDMD", {"Model": "Paired"}),
        "Kernel DMD": (wide, "KernelDMD", {}),
    }
    for title, call in calls.items():
        sides = {name: (build, *call) for name, build in builds.items()}
        this, other = compare(title, dict(sides), run=apply_with).values()
        verdict("over the other", this["seconds"] / other["seconds"], NOISE)


if __name__ == "__main__":
    harness.run(main)
