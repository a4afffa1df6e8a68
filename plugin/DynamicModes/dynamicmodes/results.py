"""Fetches what a figure needs of a decomposition, as numpy arrays."""

import contextlib
from dataclasses import dataclass
from typing import Any, Iterator, Optional

import numpy as np
from numpy.typing import NDArray
from paraview import servermanager, simple
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkResampleToImage

FILTERS = ("DynamicModeDecomposition", "BayesianDMD", "KernelDMD")
PIXELS = 700

Values = NDArray[np.float64]
Table = dict[str, Values]


@dataclass
class Shapes:
    """The real parts of the leading modes, on one of: an image, scattered places, or named channels."""

    title: str
    values: list[Values]
    extent: Optional[tuple[float, float, float, float]] = None
    places: Optional[Values] = None
    channels: Optional[list[str]] = None


def fetch_table(decomposition: Any, port: int) -> Table:
    table = servermanager.Fetch(decomposition, idx=port)
    columns = (table.GetColumn(index) for index in range(table.GetNumberOfColumns()))
    return {column.GetName(): vtk_to_numpy(column).astype(float) for column in columns if column.IsNumeric()}


def fetch_spectra(decomposition: Any) -> tuple[Table, Table]:
    """In the discrete and the continuous plane. Neither needs a new fit."""
    plane = str(decomposition.Plane).strip("'")
    try:
        decomposition.Plane = "Discrete"
        discrete = fetch_table(decomposition, 2)
        decomposition.Plane = "Continuous"
        return discrete, fetch_table(decomposition, 2)
    finally:
        decomposition.Plane = plane
        decomposition.UpdatePipeline()


@contextlib.contextmanager
def temporary_filters() -> Iterator[list[Any]]:
    active = simple.GetActiveSource()
    filters: list[Any] = []
    try:
        yield filters
    finally:
        for each in reversed(filters):
            simple.Delete(each)
        simple.SetActiveSource(active)


def row_arrays(decomposition: Any) -> list[str]:
    rows = decomposition.GetDataInformation().GetRowDataInformation()
    return [rows.GetArrayInformation(index).GetName() for index in range(rows.GetNumberOfArrays())]


def first_array(decomposition: Any) -> str:
    """The input array whose modes are drawn. Only the shown mode has a phase."""
    names = [*decomposition.PointData.keys(), *decomposition.CellData.keys(), *row_arrays(decomposition)]
    return str(next(name for name in names if name.endswith("_phase")).removesuffix("_phase"))


def fetch_surface(decomposition: Any, names: list[str]) -> Any:
    """The arrays on the mesh, or on the middle slice across its thinnest side if it has a volume."""
    low, high = np.reshape(decomposition.GetDataInformation().GetBounds(), (3, 2)).T
    with temporary_filters() as filters:
        filters.append(
            simple.PassArrays(
                Input=decomposition,
                PointDataArrays=[name for name in names if name in decomposition.PointData.keys()],
                CellDataArrays=[name for name in names if name in decomposition.CellData.keys()],
                FieldDataArrays=[],
            )
        )
        filters.append(simple.MergeBlocks(Input=filters[0], MergePoints=0))
        if min(high - low) > 0:
            middle = simple.Slice(Input=filters[1])
            filters.append(middle)
            middle.SliceType.Origin = list((low + high) / 2)
            middle.SliceType.Normal = list(np.eye(3)[np.argmin(high - low)])
            cut = servermanager.Fetch(middle)
            if cut.GetNumberOfPolys() > 0:
                return cut
        return servermanager.Fetch(filters[1])


def strongest_component(arrays: list[Values]) -> int:
    return int(
        np.argmax(np.nansum([np.nansum(each.reshape(len(each), -1) ** 2, axis=0) for each in arrays], 0))
    )


def flatten(surface: Any) -> Values:
    """Moves the points to the plane of the two longest sides, the longer one along x, and returns them."""
    points = vtk_to_numpy(surface.GetPoints().GetData())
    sides = np.ptp(points, axis=0)
    kept = sorted(
        np.argsort(sides, kind="stable")[1:], key=lambda axis: (sides[axis] < 0.5 * sides.max(), axis)
    )
    flat = np.column_stack([points[:, kept], np.zeros(len(points))]).astype(float)
    moved = surface.GetPoints().NewInstance()
    moved.SetData(numpy_to_vtk(flat, deep=True))
    surface.SetPoints(moved)
    return flat[:, :2]


def rasterise(surface: Any, sides: Values) -> Any:
    resample = vtkResampleToImage()
    resample.SetInputDataObject(surface)
    width, height = np.maximum(PIXELS * sides / sides.max(), 60).astype(int)
    resample.SetSamplingDimensions(width, height, 1)
    resample.Update()
    return resample.GetOutput()


def fetch_shapes(decomposition: Any, modes: list[int]) -> Shapes:
    array = first_array(decomposition)
    names = [f"{array}_mode{mode:02d}_real" for mode in modes]
    if names[0] in row_arrays(decomposition):
        table = servermanager.Fetch(decomposition)
        labels = table.GetColumnByName("Channel")
        channels = [labels.GetValue(row) for row in range(table.GetNumberOfRows())] if labels else None
        values = [vtk_to_numpy(table.GetColumnByName(name)) for name in names]
        return Shapes("", [each.reshape(len(each), -1)[:, 0] for each in values], channels=channels or [])

    data = fetch_surface(decomposition, names)
    places = flatten(data)
    sides = np.ptp(places, axis=0)
    has_area = sides.min() > 0 and data.GetNumberOfCells() > 0 and data.GetCell(0).GetCellDimension() == 2
    if has_area:
        data = rasterise(data, sides)
    elif not data.GetPointData().HasArray(names[0]):
        places = np.array(
            [
                np.reshape(data.GetCell(cell).GetBounds()[:4], (2, 2)).mean(axis=1)
                for cell in range(data.GetNumberOfCells())
            ]
        )
    attributes = data.GetPointData() if data.GetPointData().HasArray(names[0]) else data.GetCellData()
    fields = [
        vtk_to_numpy(attributes.GetArray(name)).reshape(attributes.GetNumberOfTuples(), -1) for name in names
    ]
    component = strongest_component(fields)
    width = fields[0].shape[1]
    title = array if width == 1 else f"{array} {'XYZ'[component] if width <= 3 else component}"
    if not has_area:
        return Shapes(title, [field[:, component] for field in fields], places=places)
    inside = vtk_to_numpy(attributes.GetArray("vtkValidPointMask")) != 0
    images = [
        np.where(inside, field[:, component], np.nan).reshape(-1, data.GetDimensions()[0]) for field in fields
    ]
    left, right, bottom, top = data.GetBounds()[:4]
    return Shapes(title, images, extent=(left, right, bottom, top))
