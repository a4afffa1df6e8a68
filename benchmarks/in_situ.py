"""What DMD costs inside the example solver: /usr/bin/python3 benchmarks/in_situ.py [CELLS_PER_DIAMETER]

Needs scripts/build -DDMD_BUILD_CATALYST_EXAMPLE=ON. The solver times itself and Catalyst at each snapshot.
Every side pays for sampling the lattice and for Catalyst's own work.
"""
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import BUILD, REPEATS, verdict

SOLVER = BUILD / "examples/catalyst/wake_solver"
SCRIPT = Path(__file__).with_name("in_situ_pipeline.py").resolve()
WARM_UP = 50  # snapshots that start ParaView and fill the directions
TIMED = 100  # three compressions and two solves
PLAIN = '["DynamicModeDecomposition", {"Rank": 11}]'  # a filter and its properties


def simulate(side: str, diameter: int, ranks: int, method: str = PLAIN) -> tuple[float, float]:
    """Mean milliseconds a snapshot, in the solver and in Catalyst. The side "off" never starts ParaView."""
    command = [
        "mpirun",
        "--allow-run-as-root",
        "-np",
        str(ranks),
        str(SOLVER),
        "-d",
        str(diameter),
        "-n",
        str(WARM_UP + TIMED),
        *([] if side == "off" else [str(SCRIPT)]),
    ]
    variables = {
        "PV_PLUGIN_PATH": str(BUILD / "bin/plugins"),
        "DMD_SIDE": side,
        "DMD_METHOD": method,
        "OPENBLAS_NUM_THREADS": "1",
    }
    with tempfile.TemporaryDirectory() as folder:
        output = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | variables,
            check=True,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ).stdout
    if "ERR|" in output:
        raise RuntimeError(output)
    solver, catalyst = zip(*re.findall(r"solver (\S+) ms  Catalyst (\S+) ms", output)[WARM_UP:])
    return statistics.mean(map(float, solver)), statistics.mean(map(float, catalyst))


def compare(title: str, sides: list[str], diameter: int, ranks: int) -> dict[str, tuple[float, float]]:
    rounds = [{side: simulate(side, diameter, ranks) for side in sides} for _ in range(REPEATS)]
    medians = {
        side: (
            statistics.median(each[side][0] for each in rounds),
            statistics.median(each[side][1] for each in rounds),
        )
        for side in sides
    }
    print(f"\n{title}: {160 * diameter**2:,} cells of 2 values, {ranks} rank(s) of one thread")
    for side, (solver, catalyst) in medians.items():
        print(f"  {side:<10}  solver {solver:7.2f} ms  Catalyst {catalyst:7.2f} ms")
    return medians


def main(diameter: int) -> None:
    times = compare("One step, 32 directions", ["steps", "numpy"], diameter, 1)
    verdict("step over numpy's", times["steps"][1] / times["numpy"][1], 0.5)

    times = compare("The solver with DMD on", ["off", "steps", "solves"], diameter, 2)
    for side, label in (("steps", "taking every step"), ("solves", "and a solve at rank 11 every 50")):
        verdict(f"slowdown in %, {label}", 100 * (sum(times[side]) / sum(times["off"]) - 1), 5)
        print(f"    Catalyst, in % of that run's solver: {100 * times[side][1] / times[side][0]:.2g}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 32)
