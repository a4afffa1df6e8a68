"""Dynamic Mode Decomposition against the reading alone, on files as solvers and archives write them.

    DMD_DATA_DIR=FOLDER /usr/bin/python3 benchmarks/real_inputs.py [compressed] [openfoam] [netcdf] [public]
"""
import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np

import harness
from harness import compare, side, timed, verdict

PUBLIC = (
    "cylinder-re100/cylinder.pvd",
    "cylinder-experiment/wake.pvd",
    "piv-groynes/groynes.pvd",
    "sst-ostia/ostia_monthly.nc",
    "exodus-mug/mug.e",
    "exodus-noh/noh.exo",
    "openfoam-cavity/cavity/case.foam",
)


def open_file(path: str) -> Any:
    from paraview import simple

    if path.endswith(".nc"):
        reader = simple.NetCDFReader(FileName=[path])
        reader.Dimensions = "(latitude, longitude)"
    else:
        reader = simple.OpenDataFile(path)
    if (Path(path).parent / "processor0").exists():
        reader.CaseType = "Decomposed Case"
    reader.UpdatePipelineInformation()
    return reader


@side
def read_file(path: str) -> None:
    reader = open_file(path)
    with timed():
        for _ in harness.each_step(reader):
            pass


@side
def decompose_file(path: str) -> None:
    from paraview import simple

    reader = open_file(path)
    with timed():
        decomposition = simple.DynamicModeDecomposition(Input=reader)
        decomposition.UpdatePipeline()
    harness.record("modes", decomposition.GetClientSideObject().GetOutputDataObject(1).GetNumberOfRows())


def against_reading(title: str, path: Any) -> None:
    sides = {"reading": ("read_file", str(path)), "DynamicModes": ("decompose_file", str(path))}
    reading, whole = (figures["seconds"] for figures in compare(title, dict(sides), repeats=2).values())
    verdict("seconds", whole, max(1.5 * reading, reading + 0.3))


def compressed() -> None:
    against_reading("Cell vectors on 125,000 hexahedra x 100, zlib", harness.hexahedra(50, 100, True))


def write_foam(path: Path, kind: str, body: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"FoamFile {{ version 2.0; format ascii; class {kind}; object {path.name}; }}\n{body}\n")


def foam_list(items: list[str]) -> str:
    return f"{len(items)}\n(\n" + "\n".join(items) + "\n)"


def write_duct(folder: Path, cells: int, part: int) -> None:
    """A row of cubes."""
    corners = ((0, 0), (1, 0), (1, 1), (0, 1))
    points = [f"({part * cells + x} {y} {z})" for x in range(cells + 1) for y, z in corners]
    across = [[4 * x + k for k in range(4)] for x in range(cells + 1)]
    walls = [
        [4 * x + k, 4 * x + (k + 1) % 4, 4 * x + 4 + (k + 1) % 4, 4 * x + 4 + k]
        for x in range(cells)
        for k in range(4)
    ]
    faces = [*across[1:], across[0][::-1], *walls]
    owners = [*range(cells), 0, *(face // 4 for face in range(4 * cells))]
    patch = f"walls {{ type wall; nFaces {4 * cells + 2}; startFace {cells - 1}; }}"
    for name, kind, items in (
        ("points", "vectorField", points),
        ("faces", "faceList", ["4(" + " ".join(map(str, face)) + ")" for face in faces]),
        ("owner", "labelList", [str(cell) for cell in owners]),
        ("neighbour", "labelList", [str(cell) for cell in range(1, cells)]),
        ("boundary", "polyBoundaryMesh", [patch]),
    ):
        write_foam(folder / "constant" / "polyMesh" / name, kind, foam_list(items))


def openfoam() -> None:
    parts, cells, steps = 4, 5000, 100
    case = harness.DATA / "decomposed" / "case.foam"
    if not case.exists():
        for part in range(parts):
            write_duct(case.parent / f"processor{part}", cells, part)
        for step, values in enumerate(harness.ten_pairs(3 * parts * cells, steps), 1):
            for part, vectors in enumerate(values.reshape(parts, cells, 3).tolist()):
                field = foam_list(["(%.6g %.6g %.6g)" % tuple(vector) for vector in vectors])
                write_foam(
                    case.parent / f"processor{part}" / str(step) / "U",
                    "volVectorField",
                    f"dimensions [0 1 -1 0 0 0 0];\ninternalField nonuniform List<vector> {field};\n"
                    "boundaryField { walls { type zeroGradient; } }",
                )
        (case.parent / "constant").mkdir()
        case.touch()
    against_reading("OpenFOAM, 20,000 cells in 4 parts x 100", case)


def netcdf() -> None:
    path = harness.DATA / "globe.nc"
    axes = {
        "time": (np.arange(240.0), "days since 2000-01-01"),
        "latitude": (np.arange(-89.5, 90), "degrees_north"),
        "longitude": (np.arange(360.0), "degrees_east"),
    }
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        values = np.array(list(harness.ten_pairs(180 * 360, 240))).reshape(240, 180, 360)
        values[:, 60:150, :200] = 1e20
        with importlib.import_module("scipy.io").netcdf_file(path, "w") as file:
            for name, (ticks, units) in axes.items():
                file.createDimension(name, len(ticks))
                axis = file.createVariable(name, "d", [name])
                axis[:], axis.units = ticks, units
            file.createVariable("u", "f", list(axes))[:] = values
    against_reading("NetCDF, a globe of 360 x 180 with land x 240", path)


def public() -> None:
    for name in PUBLIC if "DMD_DATA_DIR" in os.environ else ():
        against_reading(name, Path(os.environ["DMD_DATA_DIR"], name))


def main() -> None:
    harness.run_parts(compressed, openfoam, netcdf, public)


if __name__ == "__main__":
    harness.run(main)
