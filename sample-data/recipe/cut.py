"""Cuts the two sample series out of a finished OpenFOAM run: cut.py RUN_FOLDER OUTPUT_FOLDER."""

import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkBox, vtkImageData
from vtkmodules.vtkFiltersCore import vtkProbeFilter, vtkStaticCleanPolyData
from vtkmodules.vtkFiltersExtraction import vtkExtractPolyDataGeometry
from vtkmodules.vtkFiltersGeometry import vtkGeometryFilter
from vtkmodules.vtkIOGeometry import vtkOpenFOAMReader
from vtkmodules.vtkIOXML import vtkXMLDataSetWriter

TIME_STEP = 0.4
# Rounding to these steps, far below the discretisation error, lets the files compress.
QUANTA = {"U": 2.0**-15, "p": 2.0**-13, "points": 2.0**-11}


def rounded(values: Any, quantum: float) -> Any:
    return (np.round(values / quantum) * quantum + 0.0).astype(np.float32)


def near_wake(volume: Any) -> Any:
    """The mesh's own faces round the cylinder, laid in the plane z = 0."""
    surface = vtkGeometryFilter()
    surface.SetInputData(volume)
    box = vtkBox()
    box.SetBounds(-2.2, 13.0, -3.2, 3.2, 0.4, 0.6)
    crop = vtkExtractPolyDataGeometry()
    crop.SetImplicitFunction(box)
    crop.SetInputConnection(surface.GetOutputPort())
    used_points = vtkStaticCleanPolyData()
    used_points.SetInputConnection(crop.GetOutputPort())
    used_points.Update()
    mesh = used_points.GetOutput()
    points = vtk_to_numpy(mesh.GetPoints().GetData())
    points[:] = rounded(points * [1, 1, 0], QUANTA["points"])
    return mesh


def coarse_grid(volume: Any) -> Any:
    """A regular grid behind the cylinder."""
    grid = vtkImageData()
    grid.SetDimensions(48, 19, 1)
    grid.SetOrigin(0.75, -2.25, 0)
    grid.SetSpacing(0.25, 0.25, 1)
    probe = vtkProbeFilter()
    probe.SetInputData(grid)
    probe.SetSourceData(volume)
    probe.Update()
    return probe.GetOutput()


def keep_rounded_fields(mesh: Any) -> None:
    fields = {name: vtk_to_numpy(mesh.GetPointData().GetArray(name)).copy() for name in ("U", "p")}
    for attributes in (mesh.GetPointData(), mesh.GetCellData(), mesh.GetFieldData()):
        attributes.Initialize()
    for name, values in fields.items():
        array = numpy_to_vtk(rounded(values, QUANTA[name]), deep=True)
        array.SetName(name)
        mesh.GetPointData().AddArray(array)
    mesh.GetPointData().SetActiveVectors("U")


def write_mesh(mesh: Any, path: Path) -> None:
    writer = vtkXMLDataSetWriter()
    writer.SetInputData(mesh)
    writer.SetFileName(str(path))
    writer.SetCompressorTypeToLZMA()
    writer.SetBlockSize(1 << 20)
    # ParaView 5.11 cannot read appended data with Debian 12's updated Expat.
    writer.SetDataModeToBinary()
    writer.SetCompressionLevel(9)
    writer.SetIdTypeToInt32()
    writer.Write()


def write_collection(path: Path, files: dict[float, str]) -> None:
    path.write_text(
        '<?xml version="1.0"?>\n<VTKFile type="Collection" version="0.1">\n  <Collection>\n'
        + "".join(f'    <DataSet timestep="{time}" file="{name}"/>\n' for time, name in files.items())
        + "  </Collection>\n</VTKFile>\n"
    )


def write_series(reader: Any, cut: Callable[[Any], Any], steps: range, folder: Path, suffix: str) -> None:
    folder.mkdir(exist_ok=True)
    files = {}
    for index, step in enumerate(steps):
        time = round(step * TIME_STEP, 6)
        reader.UpdateTimeStep(time)
        mesh = cut(reader.GetOutput().GetBlock(0))
        keep_rounded_fields(mesh)
        files[time] = f"{folder.name}/{index:03}.{suffix}"
        write_mesh(mesh, folder.parent / files[time])
    write_collection(folder.with_suffix(".pvd"), files)


def main(run: Path, output: Path) -> None:
    marker = run / "case.foam"
    marker.touch()
    reader = vtkOpenFOAMReader()
    reader.SetFileName(str(marker))
    reader.CreateCellToPointOn()
    reader.UpdateInformation()
    write_series(reader, near_wake, range(378, 426), output / "wake", "vtp")
    write_series(reader, coarse_grid, range(40, 241), output / "startup", "vti")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
