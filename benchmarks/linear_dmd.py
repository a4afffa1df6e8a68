"""Dynamic Mode Decomposition against numpy and PyDMD, from files to mode fields.

    /usr/bin/python3 benchmarks/linear_dmd.py [headline] [peers] [small] [unstructured] [messy] [shapes]
"""
import importlib.util
from typing import Any, Sequence

import numpy as np
from numpy.typing import NDArray

import harness
from harness import compare, series, side, timed, verdict

RANK = 20
FILTER = "DynamicModeDecomposition"


def stack(reader: Any) -> NDArray[np.float64]:
    """One row per snapshot."""
    from vtkmodules.util.numpy_support import vtk_to_numpy

    rows = np.empty(0)
    for step, data in enumerate(harness.each_step(reader)):
        values = vtk_to_numpy(data.GetPointData().GetArray("U"))
        if step == 0:
            rows = np.empty((len(reader.TimestepValues), values.size))
        rows[step] = values
    return rows


def gram_dmd(rows: NDArray[np.float64]) -> tuple[Any, Any, Any]:
    """The leading directions as weights on the snapshots, and the eigenvalues and vectors on them."""
    gram = rows @ rows.T  # numpy sees the transpose, and calls dsyrk
    squares, vectors = np.linalg.eigh(gram[:-1, :-1])
    projector = vectors[:, -RANK:] / np.sqrt(squares[-RANK:])
    eigenvalues, eigenvectors = np.linalg.eig(projector.T @ gram[:-1, 1:] @ projector)
    return projector, eigenvalues, eigenvectors


@side
def numpy_dsyrk(path: str) -> None:
    reader = harness.open_series(path)
    with timed():
        rows = stack(reader)
        projector, eigenvalues, eigenvectors = gram_dmd(rows)
        weights = projector @ eigenvectors[:, eigenvalues.imag >= 0]
        modes = np.hstack([weights.real, weights.imag]).T @ rows[1:]
    harness.record("modes", len(modes) // 2)


@side
def numpy_svd(path: str) -> None:
    reader = harness.open_series(path)
    with timed():
        columns = stack(reader).T
        left, values, right = np.linalg.svd(columns[:, :-1], full_matrices=False)
        advanced = columns[:, 1:] @ (right[:RANK].T / values[:RANK])
        eigenvalues, eigenvectors = np.linalg.eig(left[:, :RANK].T @ advanced)
        modes = advanced @ eigenvectors[:, eigenvalues.imag >= 0]
    harness.record("modes", modes.shape[1])


@side
def pydmd(path: str) -> None:
    model = importlib.import_module("pydmd").DMD(svd_rank=RANK, exact=True)
    reader = harness.open_series(path)
    with timed():
        model.fit(stack(reader).T)
    harness.record("modes", np.count_nonzero(model.eigs.imag >= 0))


@side
def apply_and_change_rank(path: str, properties: dict[str, Any]) -> None:
    from paraview import simple

    reader = harness.open_series(path)
    with timed():
        decomposition = getattr(simple, FILTER)(Input=reader, **properties)
        decomposition.UpdatePipeline()
    with timed("change of Rank"):
        decomposition.Rank = RANK - 2
        decomposition.UpdatePipeline()


def ours(path: str, **properties: Any) -> tuple[Any, ...]:
    return ("apply_filter", path, FILTER, properties)


def headline() -> None:
    """With nothing set, against numpy at a set rank."""
    for title, path, size in harness.main_series():
        figures = compare(
            title,
            {
                "reading": ("reading", path),
                "DynamicModes": ours(path),
                "Bayesian DMD": ("apply_filter", path, "BayesianDMD", {}),
                "numpy, dsyrk": ("numpy_dsyrk", path),
            },
        )
        beyond = {label: each["seconds"] - figures["reading"]["seconds"] for label, each in figures.items()}
        verdict("beyond reading, over dsyrk's", beyond["DynamicModes"] / beyond["numpy, dsyrk"], 1 / 2)
        memory = figures["DynamicModes"]["peak MiB"] - figures["reading"]["peak MiB"]
        verdict("peak memory, over the series", memory * 2**20 / size, 1.4)
        seconds = {label: each["seconds"] for label, each in figures.items()}
        verdict("Bayesian, over plain", seconds["Bayesian DMD"] / seconds["DynamicModes"], 2)


def peers() -> None:
    for points, steps in ((420_000, 230), (50_000, 1000)):
        path = series(points, steps)
        sides: dict[str, Sequence[Any]] = {
            "reading": ("reading", path),
            "DynamicModes": ("apply_and_change_rank", path, {"Rank": RANK}),
            "numpy, dsyrk": ("numpy_dsyrk", path),
            "numpy, thin SVD": ("numpy_svd", path),
        }
        if importlib.util.find_spec("pydmd") is not None:
            sides["PyDMD"] = ("pydmd", path)
        figures = compare(f"{points:,} x {steps:,}, Rank {RANK}", sides, min(harness.REPEATS, 2))
        beyond = {label: each["seconds"] - figures["reading"]["seconds"] for label, each in figures.items()}
        verdict("beyond reading, over the SVD's", beyond["DynamicModes"] / beyond["numpy, thin SVD"], 1 / 12)
        change = figures["DynamicModes"]
        verdict("a change of Rank, over the first Apply", change["change of Rank"] / change["seconds"], 1 / 5)


def small() -> None:
    path = series(1000, 50)
    figures = compare(
        "1,000 x 50",
        {"reading": ("reading", path), "DynamicModes": ours(path), "numpy, dsyrk": ("numpy_dsyrk", path)},
    )
    verdict(
        "seconds beyond reading", figures["DynamicModes"]["seconds"] - figures["reading"]["seconds"], 0.05
    )


def unstructured() -> None:
    path = harness.hexahedra(50, 100, False)
    compare(
        "Cell vectors on 125,000 hexahedra x 100",
        {"reading": ("reading", path), "Volume": ours(path), "Uniform": ours(path, Weighting="Uniform")},
    )


def messy() -> None:
    size = (420_000, 230)
    clean = series(*size)
    figures = compare(
        "420,000 x 230",
        {
            "clean": ours(clean),
            "Outliers kept": ours(clean, Outliers="Keep"),
            "30% masked": ours(series(*size, masked=0.3)),
            "2% gaps": ours(series(*size, gaps=0.02)),
            "1% outliers": ours(series(*size, wild=0.01)),
        },
    )
    seconds = {label: each["seconds"] for label, each in figures.items()}
    verdict("clean, over the same without checks", seconds["clean"] / seconds["Outliers kept"], 1.05)
    for label, target in (("30% masked", 1.2), ("2% gaps", 3), ("1% outliers", 3)):
        verdict(f"{label}, over clean", seconds[label] / seconds["clean"], target)


def small_blocks(count: int, points: int, steps: int) -> str:
    from vtkmodules.util.numpy_support import numpy_to_vtk
    from vtkmodules.vtkCommonDataModel import vtkImageData, vtkMultiBlockDataSet
    from vtkmodules.vtkIOXML import vtkXMLMultiBlockDataWriter

    path = harness.DATA / f"blocks-{count}x{points}x{steps}" / "series.pvd"
    if path.exists():
        return str(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    composite, writer = vtkMultiBlockDataSet(), vtkXMLMultiBlockDataWriter()
    writer.SetInputData(composite)
    for step, values in enumerate(harness.ten_pairs(count * points, steps)):
        for index, part in enumerate(values.reshape(count, points)):
            block, array = vtkImageData(), numpy_to_vtk(part, deep=True)
            array.SetName("U")
            block.SetExtent(index * points, (index + 1) * points - 1, 0, 0, 0, 0)
            block.GetPointData().AddArray(array)
            composite.SetBlock(index, block)
        writer.SetFileName(str(path.parent / f"{step}.vtm"))
        writer.Write()
    harness.write_collection(path, [harness.TIME_STEP * step for step in range(steps)], "vtm")
    return str(path)


def shapes() -> None:
    """Sizes that nothing was tuned for, with every setting left alone or a high rank."""
    sizes = ((100, 3000), (5000, 3000), (150_000, 450), (5_000_000, 100))
    paths = {f"{points:,} x {steps:,}": series(points, steps) for points, steps in sizes}
    paths["1,000 blocks of 50 x 50"] = small_blocks(1000, 50, 50)
    for title, path in paths.items():
        compare(
            title,
            {"reading": ("reading", path), "defaults": ours(path), "Rank 200": ours(path, Rank=200)},
            repeats=1,
        )


def main() -> None:
    harness.run_parts(headline, peers, small, unstructured, messy, shapes)


if __name__ == "__main__":
    harness.run(main)
