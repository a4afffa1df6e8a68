"""The geometry of VTK's blocks, as libdmd's dmd_mesh."""

from typing import Any

import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkIdList

from dynamicmodes import library
from dynamicmodes.data import TYPES
from dynamicmodes.plugin.blocks import blocks, places
from dynamicmodes.plugin.netcdf import is_on_globe

GRIDS = (model.vtkImageData, model.vtkRectilinearGrid, model.vtkStructuredGrid)


def lend(mesh: Any, values: Any, dtype: Any = None) -> int:
    """The address of the values, which the mesh keeps alive."""
    numbers = np.ascontiguousarray(vtk_to_numpy(values) if hasattr(values, "IsA") else values, dtype)
    mesh.lenders.append(numbers)
    return int(numbers.ctypes.data)


def ids_of(ids: Any) -> list[int]:
    return [ids.GetId(index) for index in range(ids.GetNumberOfIds())]


def cell_list(mesh: Any, cells: Any, kind: int, kinds: Any = None) -> Any:
    if cells is None or cells.GetNumberOfCells() == 0:
        return library.CellList()
    offsets = vtk_to_numpy(cells.GetOffsetsArray())
    return library.CellList(
        cells.GetNumberOfCells(),
        TYPES[offsets.dtype],
        lend(mesh, offsets),
        lend(mesh, cells.GetConnectivityArray()),
        None if kinds is None else lend(mesh, kinds, np.uint8),
        kind,
    )


def describe_cells(block: Any, mesh: Any) -> None:
    if isinstance(block, GRIDS):
        mesh.grid[:] = [int(side) + 1 for side in np.diff(block.GetExtent())[::2]]
    elif block.GetNumberOfCells() == 0:
        return
    elif isinstance(block, model.vtkPolyData):
        mesh.lists[0] = cell_list(mesh, block.GetVerts(), model.VTK_POLY_VERTEX)
        mesh.lists[1] = cell_list(mesh, block.GetLines(), model.VTK_POLY_LINE)
        mesh.lists[2] = cell_list(mesh, block.GetPolys(), model.VTK_POLYGON)
        mesh.lists[3] = cell_list(mesh, block.GetStrips(), model.VTK_TRIANGLE_STRIP)
    elif isinstance(block, model.vtkUnstructuredGrid):
        mesh.lists[0] = cell_list(mesh, block.GetCells(), model.VTK_EMPTY_CELL, block.GetCellTypesArray())
    elif isinstance(block, model.vtkExplicitStructuredGrid):
        mesh.lists[0] = cell_list(mesh, block.GetCells(), model.VTK_HEXAHEDRON)
    else:
        cells, points, numbers = model.vtkCellArray(), vtkIdList(), range(block.GetNumberOfCells())
        for cell in numbers:
            block.GetCellPoints(cell, points)
            cells.InsertNextCell(points)
        mesh.lists[0] = cell_list(
            mesh, cells, model.VTK_EMPTY_CELL, [block.GetCellType(each) for each in numbers]
        )


def describe_points(block: Any, mesh: Any) -> None:
    if isinstance(block, model.vtkImageData):
        first = np.array(block.GetExtent()[::2])
        # Readers may leave the spacing of a flat axis NaN.
        spacings = np.where((np.array(mesh.grid) > 1) | (first != 0), block.GetSpacing(), 0)
        for axis, spacing in enumerate(spacings):
            mesh.axes[axis][:] = [block.GetDirectionMatrix().GetElement(d, axis) * spacing for d in range(3)]
        mesh.origin[:] = block.GetOrigin() + first @ np.array(mesh.axes)
    elif isinstance(block, model.vtkRectilinearGrid):
        for axis, ticks in enumerate(
            (block.GetXCoordinates(), block.GetYCoordinates(), block.GetZCoordinates())
        ):
            mesh.axes[axis][axis] = 1
            mesh.ticks[axis] = lend(mesh, ticks, float)
    elif isinstance(block, model.vtkPointSet):
        points = vtk_to_numpy(block.GetPoints().GetData())
        dtype = points.dtype if points.dtype == np.float32 else np.dtype(float)
        mesh.points, mesh.point_type = lend(mesh, points, dtype), TYPES[dtype]


def describe_faces(block: Any, mesh: Any) -> None:
    if not isinstance(block, model.vtkUnstructuredGrid) or block.GetNumberOfCells() == 0:
        return
    kinds, stream, faces = vtk_to_numpy(block.GetCellTypesArray()), vtkIdList(), []
    for cell in np.flatnonzero(
        (kinds == model.VTK_POLYHEDRON) | (kinds == model.VTK_CONVEX_POINT_SET)
    ).tolist():
        if kinds[cell] == model.VTK_POLYHEDRON:
            block.GetFaceStream(cell, stream)
            faces += ids_of(stream) or [0]
            continue
        solid = block.GetCell(cell)
        count = solid.GetNumberOfFaces()  # a convex point set counts its faces only once
        faces.append(count)
        for face in range(count):
            corners = ids_of(solid.GetFace(face).GetPointIds())
            faces += [len(corners), *corners]
    mesh.faces = lend(mesh, faces, np.int64)


def describe_trees(grid: Any, mesh: Any) -> None:
    count = grid.GetNumberOfElements(grid.CELL)
    sizes, hidden = np.zeros(count), np.ones(count, np.uint8)
    cursor = model.vtkHyperTreeGridNonOrientedGeometryCursor()

    def visit() -> None:
        """A masked node hides its whole subtree, which a cursor may not enter."""
        cell = cursor.GetGlobalNodeIndex()
        hidden[cell] = cursor.IsMasked()
        if cursor.IsLeaf():
            bounds = [0.0] * 6
            cursor.GetBounds(bounds)
            sides = np.abs(np.diff(bounds)[::2])
            sizes[cell] = sides[sides != 0].prod()
        elif not cursor.IsMasked():
            for child in range(cursor.GetNumberOfChildren()):
                cursor.ToChild(child)
                visit()
                cursor.ToParent()

    for tree in range(grid.GetMaxNumberOfTrees()):
        if grid.GetTree(tree) is not None:
            grid.InitializeNonOrientedGeometryCursor(cursor, tree)
            visit()
    mesh.dimension, mesh.sizes, mesh.hidden = grid.GetDimension(), lend(mesh, sizes), lend(mesh, hidden)


def describe(block: Any, producer: Any, first: bool) -> Any:
    mesh = library.Mesh()
    mesh.lenders = []
    if isinstance(block, model.vtkHyperTreeGrid) and (first or block.HasMask()):
        describe_trees(block, mesh)
    elif isinstance(block, model.vtkDataSet) and block.GetNumberOfPoints() > 0:
        describe_cells(block, mesh)
        if first:
            describe_points(block, mesh)
            describe_faces(block, mesh)
            mesh.globe = is_on_globe(block, producer)
    return mesh


def meshes(data: Any, producer: Any, first: bool) -> list[Any]:
    """One for each block. After the first step only the cells are needed."""
    described = [describe(block, producer, first) for block in blocks(data)]
    if first and data.IsA("vtkOverlappingAMR"):
        for mesh, patch in zip(described, places(data)):
            if mesh.grid[0] > 0:
                box = [0.0] * 6
                data.GetBounds(patch.GetCurrentLevel(), patch.GetCurrentIndex(), box)
                mesh.level, mesh.box[:] = patch.GetCurrentLevel() + 1, box
    return described
