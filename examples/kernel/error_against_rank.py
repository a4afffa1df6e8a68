"""One-step error against rank on the toy model of Héas and Herzet: pvpython error_against_rank.py [PICTURE]

Half the runs stand still, and half follow x -> (x + 1)^2 - 1. The poster starts both halves from the same
normal draws. Here they start on either side of zero, so that log(1 + x) exists and a state has one successor.
"""
import sys
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from paraview import simple
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkTable

Array = NDArray[np.float64]

CHANNELS = [f"x{index}" for index in range(6)]
RANKS = (2, 4, 6, 12, 20, 40, 60)
COLOURS = {"Gaussian": "tab:blue", "Polynomial": "tab:orange", "Logarithmic": "tab:green", "Linear": "black"}
LINES = {"Optimal": "o-", "Williams": "x--"}


def toy_runs(count: int) -> Array:
    """Runs x steps x channels, from the generator of Park and Miller."""
    modulus = 2**31 - 1
    draws = [12345 * pow(16807, index + 1, modulus) % modulus for index in range(count * len(CHANNELS))]
    steps = [np.reshape(draws, (count, -1)) / modulus / 2 * (-1.0) ** np.arange(count)[:, None]]
    for _ in range(2):
        steps.append(np.where(steps[-1] < 0, (steps[-1] + 1) ** 2 - 1, steps[-1]))
    return np.stack(steps, axis=1)


def set_rows(source: Any, rows: Array, names: list[str]) -> Any:
    table = vtkTable()
    for name, values in zip(names, rows.T):
        column = numpy_to_vtk(values, deep=True)
        column.SetName(name)
        table.AddColumn(column)
    source.GetClientSideObject().SetOutput(table)
    source.SMProxy.MarkModified(source.SMProxy)
    return source


def one_step_error(forecast: Any, runs: Array) -> float:
    """|Y - forecast| / |Y|"""
    predicted = []
    for state in runs[:, :-1].reshape(-1, 1, len(CHANNELS)):
        set_rows(forecast.InitialCondition, state, CHANNELS)
        forecast.UpdatePipeline()
        table = forecast.GetClientSideObject().GetOutputDataObject(0)
        predicted.append([table.GetValueByName(1, name).ToDouble() for name in CHANNELS])
    truth = runs[:, 1:].reshape(-1, len(CHANNELS))
    return float(np.linalg.norm(truth - predicted) / np.linalg.norm(truth))


def measure(kernel: str, algorithm: str, ranks: tuple[int, ...] = RANKS) -> Array:
    """Ranks x (error on the training runs, on as many others)."""
    training, others = np.split(toy_runs(80), 2)
    snapshots = training.reshape(-1, len(CHANNELS))
    rows = np.column_stack([snapshots, np.repeat(np.arange(len(training)), 3)])
    distances = np.sqrt(np.mean((snapshots[:, None] - snapshots) ** 2, axis=2))
    table = set_rows(simple.TrivialProducer(), rows, [*CHANNELS, "run"])
    model = simple.KernelDMD(
        Input=table,
        RunColumn="run",
        Scaling="Unscaled",
        Kernel=kernel,
        Algorithm=algorithm,
        Delays=1,
        Cut=1e-10,
        Bandwidth=np.median(distances[distances > 0]) if kernel == "Gaussian" else 0,
    )
    start = set_rows(simple.TrivialProducer(), snapshots[:1], CHANNELS)
    forecast = simple.DMDReconstruction(Input=model, InitialCondition=start)
    errors = []
    for rank in ranks:
        # A linear or logarithmic model has no more eigenvalues than channels, a quadratic one 28.
        model.Rank = min(rank, {"Gaussian": rank, "Polynomial": 28}.get(kernel, len(CHANNELS)))
        errors.append([one_step_error(forecast, runs) for runs in (training, others)])
    return np.array(errors)


def main(picture: str = "error_against_rank.png") -> None:
    figure = Figure(figsize=(10, 4), layout="constrained")
    plots = figure.subplots(1, 2, sharey=True)
    print(f"{'training / held out':<22}" + "".join(f"{f'rank {rank}':>17}" for rank in RANKS))
    for kernel, colour in COLOURS.items():
        for algorithm, line in LINES.items():
            errors = measure(kernel, algorithm)
            label = f"{kernel}, {algorithm}"
            print(f"{label:<22}" + "".join(f"  {first:.4f} / {second:.4f}" for first, second in errors))
            for plot, column in zip(plots, errors.T):
                plot.plot(RANKS, column, line, color=colour, label=label, markersize=4)
    for plot, title in zip(plots, ("Training runs", "Held-out runs")):
        plot.set(title=title, xlabel="Rank", xscale="log", ylim=(0, 0.6))
        plot.set_xticks(RANKS, [str(rank) for rank in RANKS])
        plot.minorticks_off()
        plot.grid(alpha=0.3)
    plots[0].set_ylabel("Relative one-step error")
    plots[1].legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.savefig(picture, dpi=100)
    print(f"Saved {picture}")


if __name__ == "__main__":
    main(*sys.argv[1:])
