"""What DMD costs inside the example solver: /usr/bin/python3 benchmarks/in_situ.py [slowdown] [streaming]

Needs scripts/build -DDMD_BUILD_CATALYST_EXAMPLE=ON. The solver times itself and Catalyst at each snapshot.
Every side but "off" pays for sampling the lattice and for Catalyst's own work.
"""
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, REPEATS, run_parts, verdict

SOLVER = BUILD / "examples/catalyst/wake_solver"
SCRIPT = Path(__file__).with_name("in_situ_pipeline.py").resolve()
DIAMETER = 32  # in cells
WARM_UP = 100  # snapshots that start ParaView and touch all the memory: the second compression is at 97
TIMED = 100  # three compressions, and the solves at 150 and 200
METHOD = '["DynamicModeDecomposition", {"Rank": 11}]'  # a filter and its properties


def simulate(side: str, ranks: int) -> tuple[float, float]:
    """Mean milliseconds a snapshot, in the solver and in Catalyst. The side "off" never starts ParaView."""
    command = [
        "mpirun",
        "--allow-run-as-root",
        "-np",
        str(ranks),
        str(SOLVER),
        "-d",
        str(DIAMETER),
        "-n",
        str(WARM_UP + TIMED),
        *([] if side == "off" else [str(SCRIPT)]),
    ]
    variables = {
        "PV_PLUGIN_PATH": str(BUILD / "bin/plugins"),
        "DMD_SIDE": side,
        "DMD_METHOD": METHOD,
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


def compare(title: str, sides: list[str], ranks: int) -> dict[str, tuple[float, float]]:
    rounds = [{side: simulate(side, ranks) for side in sides} for _ in range(REPEATS)]
    medians = {
        side: (
            statistics.median(each[side][0] for each in rounds),
            statistics.median(each[side][1] for each in rounds),
        )
        for side in sides
    }
    print(f"\n{title}: {160 * DIAMETER**2:,} cells of 2 values, {ranks} rank(s) of one thread")
    for side, (solver, catalyst) in medians.items():
        print(f"  {side:<10}  solver {solver:7.2f} ms  Catalyst {catalyst:7.2f} ms")
    return medians


def slowdown() -> None:
    """By Catalyst's share of each run, since two runs of the solver alone differ by more than the aims."""
    times = compare("The solver with DMD on", ["off", "steps", "solves"], 2)
    for side, label, aim in (("steps", "taking every step", 3), ("solves", "and a solve every 50", 5)):
        verdict(f"slowdown in %, {label}", 100 * times[side][1] / times[side][0], aim)
        print(f"    the whole, over the run without ParaView: {sum(times[side]) / sum(times['off']):.3f}")


def streaming() -> None:
    times = compare("One step, 32 directions", ["steps", "numpy"], 1)
    verdict("step over numpy's", times["steps"][1] / times["numpy"][1], 0.5)


if __name__ == "__main__":
    run_parts(slowdown, streaming)
