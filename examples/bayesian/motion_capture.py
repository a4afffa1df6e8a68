"""Walking and running in one latent coefficient (Takeishi et al. 2017, figure 6).

    pvpython motion_capture.py FOLDER

FOLDER holds .amc files of walks and runs from mocap.cs.cmu.edu. That database was created with funding from
NSF EIA-0196217. The chains do not converge on this data, and the filter says so: many of the 32 eigenvalues
are too close to tell apart. The strongest mode's coefficient does not depend on them.
"""
import sys
from pathlib import Path

import numpy as np
from paraview import simple

from paper_support import DYNAMICS, PAPER, Array, columns, print_rows, table_source

FRAME_RATE = 120
STRIDE = 4
# In the database's lengths per second. People walk at about 20, and run at about 50.
RUNNING_SPEED = 37


def read_frames(path: Path) -> Array:
    """Frames x channels. A frame is a line with its number, then a line of values for each joint."""
    frames: list[list[float]] = []
    for words in map(str.split, path.read_text().splitlines()):
        if words and words[0].isdigit():
            frames.append([])
        elif frames:
            frames[-1] += map(float, words[1:])
    return np.array(frames)


def is_running(frames: Array) -> bool:
    """From the speed of the body's root. It labels the result, and is no input to the fit."""
    return bool(np.linalg.norm(frames[-1, :3] - frames[0, :3]) * FRAME_RATE / len(frames) > RUNNING_SPEED)


def experiment(folder: Path, seed: int = 0) -> dict[str, tuple[bool, Array]]:
    """For each recording: whether it is a run, and the strongest mode's |coefficient| at each step."""
    recordings = {path.stem: read_frames(path) for path in sorted(folder.glob("*.amc"))}
    if not recordings:
        sys.exit(f"There are no .amc files in {folder}.")
    runs = [table_source(frames[::STRIDE]) for frames in recordings.values()]
    dmd = simple.BayesianDMD(Input=runs, ModePrior="Sparse", Rank=32, Draws=400, Seed=seed, **PAPER)
    dynamics = columns(dmd, DYNAMICS)
    sizes = max(
        (
            np.hypot(dynamics[f"mode{mode:02.0f}_real"], dynamics[f"mode{mode:02.0f}_imag"])
            for mode in columns(dmd)["Mode"]
        ),
        key=np.sum,
    )
    return {
        name: (is_running(frames), sizes[dynamics["Run"] == run])
        for run, (name, frames) in enumerate(recordings.items(), 1)
    }


def separation(results: dict[str, tuple[bool, Array]]) -> float:
    """The share of the steps whose gait the best threshold on the coefficient tells rightly."""
    sizes = np.concatenate([sizes for _, sizes in results.values()])
    running = np.concatenate([np.full(len(sizes), runs) for runs, sizes in results.values()])
    shares = np.mean((sizes > sizes[:, None]) == running, axis=1)
    return float(max(shares.max(), 1 - shares.min()))


def main(folder: str) -> None:
    results = experiment(Path(folder))
    print("The size of the strongest mode's latent coefficient")
    print_rows(
        ["gait", "least", "median", "largest"],
        {
            name: ["run" if runs else "walk", *(f"{x:.1f}" for x in np.quantile(sizes, [0, 0.5, 1]))]
            for name, (runs, sizes) in results.items()
        },
    )
    print(
        f"One threshold tells the gait at {separation(results):.1%} of the steps. The paper gives a plot\n"
        "and no numbers: walking and running lie apart. It joins the recordings, which are runs here."
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
