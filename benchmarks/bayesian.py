"""Bayesian DMD against plain DMD, and against the paper's sampler in numpy.

    /usr/bin/python3 benchmarks/bayesian.py [wide] [per_point] [long]
"""
import itertools
import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import harness
from harness import compare, record, series, side, timed, verdict

Array = NDArray[Any]
FILTER = "BayesianDMD"
MODELS: dict[str, dict[str, Any]] = {"State Space": {}, "Paired, Per Mode": {"Model": "Paired"}}
HYPERPARAMETER = 1e-3


def column(decomposition: Any, port: int, name: str) -> Array:
    from vtkmodules.util.numpy_support import vtk_to_numpy

    table = decomposition.GetClientSideObject().GetOutputDataObject(port)
    return np.array(vtk_to_numpy(table.GetColumnByName(name)))


def table_source(snapshots: Array) -> Any:
    from paraview import simple
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkTable

    table = vtkTable()
    for index, values in enumerate(snapshots.T):
        array = numpy_to_vtk(values.copy(), deep=True)
        array.SetName(f"y{index}")
        table.AddColumn(array)
    source = simple.TrivialProducer()
    source.GetClientSideObject().SetOutput(table)
    return source


def time_apply(source: Any, properties: dict[str, Any]) -> None:
    from paraview import simple

    with timed():
        decomposition = getattr(simple, FILTER)(Input=source, Rank=20, **properties)
        decomposition.UpdatePipeline()
    record("modes", len(column(decomposition, 1, "ESS")))
    record("least ESS", column(decomposition, 1, "ESS").min())
    record("delays", decomposition.FieldData["Delays"].GetRange()[0])


@side
def from_files(path: str, properties: dict[str, Any]) -> None:
    time_apply(harness.open_series(path), properties)


@side
def from_table(steps: int, properties: dict[str, Any]) -> None:
    """Not from files, because ParaView reads a collection in a time that grows with its length squared."""
    time_apply(table_source(np.array(list(harness.ten_pairs(100, steps)))), properties)


def snapshots_of(case: str) -> tuple[Array, int]:
    """Snapshots x values, and the rank."""
    random = np.random.default_rng(0)
    if case == "limit cycle, 5 x 10,000":
        angles = 0.01 * np.arange(10_000)
        clean = np.column_stack(
            [
                np.cos(harmonic * angles - phase)
                for harmonic, phase in ((0, 0), (1, 0), (1, np.pi / 2), (2, 0), (2, np.pi / 2))
            ]
        )
        return clean + random.normal(scale=0.01, size=clean.shape), 5
    if case == "damping, 2 x 26":
        clean = np.array([0.9, 0.8]) ** np.arange(26)[:, None] @ np.array([[2, 2], [2, -2]])
        return clean + random.normal(scale=0.05, size=clean.shape), 2
    return np.array(list(harness.ten_pairs(20_000, 100)), dtype=float), 20


def effective_size(draws: Array) -> float:
    """The least over the real and imaginary parts of chains x draws x eigenvalues, by Geyer's sequence."""
    parts = np.concatenate([draws.real, draws.imag], axis=2)
    chains, length, _ = parts.shape
    centred = parts - parts.mean(axis=(0, 1))
    covariances = np.fft.irfft(abs(np.fft.rfft(centred, 2 * length, axis=1)) ** 2, axis=1).sum(axis=0)
    pairs = (covariances[: length // 2 * 2] / covariances[0]).reshape(length // 2, 2, -1).sum(axis=1)
    times = 2 * np.minimum.accumulate(pairs).clip(min=0).sum(axis=0) - 1
    return float(chains * length / max(times.max(), 1))


def algorithm_2(snapshots: Array, rank: int, sweeps: int) -> tuple[Array, float]:
    """The eigenvalues of each sweep after a burn-in of a tenth, and the seconds that those sweeps took.

    Every step works on the products F, C0, C1 and G, so that none forms a residual.
    """
    random = np.random.default_rng(0)

    def normal(*shape: int) -> Array:
        return random.standard_normal((*shape, 2)).view(complex)[..., 0] * np.sqrt(0.5)

    def times_real(data: Array, factor: Array) -> Array:
        return (data @ np.ascontiguousarray(factor).view(float)).view(complex)

    snapshots = snapshots / np.sqrt(np.mean(snapshots**2))
    y0, y1 = snapshots[:-1].T, snapshots[1:].T
    (n, m), energy = y0.shape, np.sum(y0**2) + np.sum(y1**2)
    leading = np.linalg.svd(np.vstack([y0, y1]), full_matrices=False)[0][:, :rank]
    eigenvalues, vectors = np.linalg.eig(np.linalg.pinv(leading[:n]) @ leading[n:])
    w = leading[:n] @ vectors.astype(complex)
    phi = np.linalg.pinv(w) @ y0
    sizes = np.sqrt(np.mean(abs(phi) ** 2, axis=1))
    w, phi = np.asfortranarray(w * sizes), phi / sizes[:, None]
    noise = np.mean(abs(y1 - w * eigenvalues @ phi) ** 2) / 2
    draws, start = [], 0.0
    for sweep in range(-(sweeps // 10), sweeps):
        start = time.perf_counter() if sweep == 0 else start
        f = phi @ phi.conj().T
        c0, c1 = times_real(y0, phi.conj().T), times_real(y1, phi.conj().T)
        coupling = f * (1 + np.outer(eigenvalues, eigenvalues.conj()))
        own = coupling.diagonal().real
        gammas = random.standard_gamma(HYPERPARAMETER + 1, w.shape)
        precisions = own + noise * gammas / (HYPERPARAMETER + abs(w) ** 2)
        free = (c0 + c1 * eigenvalues.conj()) / precisions + np.sqrt(noise / precisions) * normal(n, rank)
        others = coupling - np.diag(own)
        for i in range(rank):
            w[:, i] = free[:, i] - w @ others[:, i] / precisions[:, i]
        g = w.conj().T @ w
        root = np.linalg.inv(np.linalg.cholesky(np.eye(rank) + g * f.T / noise))
        eigenvalues = root.conj().T @ (root @ np.sum(w.conj() * c1, axis=0) / noise + normal(rank))
        both = g * (1 + np.outer(eigenvalues.conj(), eigenvalues))
        right = (times_real(y0.T, w) + times_real(y1.T, w) * eigenvalues).conj().T
        root = np.linalg.inv(np.linalg.cholesky(np.eye(rank) + both / noise))
        phi = root.conj().T @ (root @ right / noise + normal(rank, m))
        squares = energy + np.vdot(phi, both @ phi - 2 * right).real
        noise = (HYPERPARAMETER + squares) / random.standard_gamma(HYPERPARAMETER + 2 * m * n)
        draws.append(eigenvalues)
    return np.array(draws[-sweeps:]), time.perf_counter() - start


@side
def numpy_per_point(case: str, sweeps: int) -> None:
    """Set-up and burn-in are not counted."""
    draws, seconds = algorithm_2(*snapshots_of(case), sweeps)
    size = effective_size(draws[None, :, draws[0].imag > -3 * draws.imag.std(axis=0)])
    record("seconds", seconds)
    record("ESS", size)
    record("ms per effective draw", 1000 * seconds / size)


@side
def our_per_point(case: str, draws: int) -> None:
    """A whole update is counted, with set-up and burn-in."""
    from paraview import simple

    snapshots, rank = snapshots_of(case)
    steps, points = snapshots.shape
    is_mesh = points > 100
    source = harness.open_series(series(points, steps)) if is_mesh else table_source(snapshots)
    decomposition = getattr(simple, FILTER)(
        Input=source,
        Rank=rank,
        Delays=1,
        Scaling="Unscaled",
        Weighting="Uniform",
        Model="Paired",
        ModePrior="Per Point",
        PriorRate=HYPERPARAMETER,
        Draws=draws,
    )
    start = time.perf_counter()
    decomposition.UpdatePipeline()
    seconds = time.perf_counter() - start
    mode, chain = column(decomposition, 5, "Mode"), column(decomposition, 5, "Chain")
    values = column(decomposition, 5, "Real") + 1j * column(decomposition, 5, "Imag")
    size = effective_size(
        np.array(
            [[values[(chain == c) & (mode == m)] for m in np.unique(mode)] for c in np.unique(chain)]
        ).transpose(0, 2, 1)
    )
    record("seconds", seconds)
    record("ESS", size)
    record("ms per effective draw", 1000 * seconds / size)


def wide() -> None:
    path = series(500_000, 200)
    sides = {label: ("from_files", path, model) for label, model in MODELS.items()}
    plain = ("apply_filter", path, "DynamicModeDecomposition", {"Rank": 20})
    figures = compare("500,000 x 200, Rank 20", {"plain DMD": plain, **sides})
    for label in MODELS:
        verdict(f"{label}, over plain DMD", figures[label]["seconds"] / figures["plain DMD"]["seconds"], 3)
        verdict(f"{label}, 400 over its least ESS", 400 / figures[label]["least ESS"], 1)


def per_point() -> None:
    series(20_000, 100)
    draw_counts = {"limit cycle, 5 x 10,000": 1000, "damping, 2 x 26": 20_000, "20,000 x 100": 800}
    for case, draws in draw_counts.items():
        figures = compare(
            f"Per Point: {case}",
            {"DynamicModes": ("our_per_point", case, draws), "numpy": ("numpy_per_point", case, draws)},
            repeats=1,
        )
        ours, theirs = (figures[label]["ms per effective draw"] for label in ("DynamicModes", "numpy"))
        verdict("time per effective draw, over numpy's", ours / theirs, 1 / 5)


def long() -> None:
    """The automatic choice takes more delays on a longer series, which is more work for each step."""
    for (label, settings), delays in itertools.product(MODELS.items(), (1, 0)):
        model = {**settings, "Delays": delays}
        figures = compare(
            f"{label}, Delays {delays}, 100 channels, Rank 20",
            {f"{steps:,} steps": ("from_table", steps, model) for steps in (2500, 10_000)},
        )
        verdict(
            "time per step at 10,000, over that at 2,500",
            figures["10,000 steps"]["seconds"] / figures["2,500 steps"]["seconds"] / 4,
            1.25,
        )


def main() -> None:
    harness.run_parts(wide, per_point, long)


if __name__ == "__main__":
    harness.run(main)
