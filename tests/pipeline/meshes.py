"""One box of cells as each kind of data set, whole or in parts, and a flow to put on it."""
import numpy as np
from vtkmodules import vtkCommonDataModel as model
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkIdList, vtkPoints
from vtkmodules.vtkFiltersCore import vtkAppendFilter

POINT, CELL = model.vtkDataObject.POINT, model.vtkDataObject.CELL
GHOSTS = "vtkGhostType"
DUPLICATE, HIDDEN_POINT, REFINED, HIDDEN_CELL = 1, 2, 8, 32

EVEN = (0.1 * np.arange(13), 0.3 + 0.2 * np.arange(6), 0.25 * np.arange(4))
UNEVEN = tuple(ticks + ticks**2 for ticks in EVEN)
TIMES = 0.1 * np.arange(30)


def lattice(ticks):
    """The positions of a grid, x fastest."""
    return np.stack(np.meshgrid(*ticks[::-1], indexing="ij")[::-1], -1).reshape(-1, 3)


def vtk_points(positions):
    points = vtkPoints()
    points.SetData(numpy_to_vtk(np.array(positions, float), deep=True))
    return points


def image(ticks, kind=model.vtkImageData):
    mesh = kind()
    mesh.SetDimensions(*map(len, ticks))
    mesh.SetOrigin(*(axis[0] for axis in ticks))
    mesh.SetSpacing(*(axis[1] - axis[0] if len(axis) > 1 else 1 for axis in ticks))
    return mesh


def rectilinear(ticks):
    mesh = model.vtkRectilinearGrid()
    mesh.SetDimensions(*map(len, ticks))
    for setter, axis in zip((mesh.SetXCoordinates, mesh.SetYCoordinates, mesh.SetZCoordinates), ticks):
        setter(numpy_to_vtk(np.array(axis, float), deep=True))
    return mesh


def structured(ticks):
    mesh = model.vtkStructuredGrid()
    mesh.SetDimensions(*map(len, ticks))
    mesh.SetPoints(vtk_points(lattice(ticks)))
    return mesh


def unstructured(*parts):
    """The cells of grids with these ticks, in one mesh."""
    append = vtkAppendFilter()
    for ticks in parts:
        append.AddInputData(structured(ticks))
    append.Update()
    return append.GetOutput()


def polygons(ticks):
    mesh = model.vtkPolyData()
    mesh.SetPoints(vtk_points(lattice(ticks)))
    mesh.SetPolys(unstructured(ticks).GetCells())
    return mesh


def cloud(positions):
    mesh = model.vtkPolyData()
    mesh.SetPoints(vtk_points(positions))
    return mesh


def amr():
    """A coarse block, and a fine one over its first eight cells."""
    coarse = tuple(np.arange(count) / 4 for count in (5, 5, 3))
    fine = tuple(np.arange(5) / 8 for _ in range(3))
    grid = model.vtkOverlappingAMR()
    grid.Initialize(2, [1, 1])
    grid.SetOrigin([0, 0, 0])
    grid.SetGridDescription(8)
    for level, ticks in enumerate((coarse, fine)):
        grid.SetSpacing(level, [ticks[0][1]] * 3)
        grid.SetRefinementRatio(level, 2)
        grid.SetAMRBox(level, 0, model.vtkAMRBox([0, 0, 0], [len(axis) - 2 for axis in ticks]))
        grid.SetDataSet(level, 0, image(ticks, model.vtkUniformGrid))
    return grid


def composite(parts, kind=model.vtkMultiBlockDataSet):
    whole = kind()
    for index, part in enumerate(parts):
        if whole.IsA("vtkMultiBlockDataSet"):
            whole.SetBlock(index, part)
        elif whole.IsA("vtkPartitionedDataSet"):
            whole.SetPartition(index, part)
        else:
            whole.SetPartition(index, 0, part)
    return whole


def visit(data):
    leaf = data.NewIterator()
    leaf.InitTraversal()
    while not leaf.IsDoneWithTraversal():
        yield leaf
        leaf.GoToNextItem()


def leaves(data):
    return (
        [leaf.GetCurrentDataObject() for leaf in visit(data)] if data.IsA("vtkCompositeDataSet") else [data]
    )


def copy(data):
    """Shares the geometry, but no block."""
    other = data.NewInstance()
    if not data.IsA("vtkCompositeDataSet"):
        other.ShallowCopy(data)
        return other
    other.CopyStructure(data)
    for leaf in visit(data):
        other.SetDataSet(leaf, copy(leaf.GetCurrentDataObject()))
    return other


def positions(block, association):
    """Of the points, or of the cells' centres."""
    points = np.array([block.GetPoint(point) for point in range(block.GetNumberOfPoints())]).reshape(-1, 3)
    if association == POINT:
        return points
    corners, centres = vtkIdList(), np.empty((block.GetNumberOfCells(), 3))
    for cell in range(len(centres)):
        block.GetCellPoints(cell, corners)
        centres[cell] = points[[corners.GetId(corner) for corner in range(corners.GetNumberOfIds())]].mean(0)
    return centres


def put(block, association, name, values):
    array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
    array.SetName(name)
    block.GetAttributes(association).AddArray(array)
    return block


def get(block, association, name):
    return vtk_to_numpy(block.GetAttributes(association).GetArray(name))


def mode(block, association, name="u", number=1):
    real, imag = (get(block, association, f"{name}_mode{number:02}_{part}") for part in ("real", "imag"))
    return real + 1j * imag


def part(build, ticks, first, last, ghosts=""):
    """The cells from x tick `first` to `last`.

    `ghosts` adds a layer of ghost cells on each side, and marks "cells", "points" or both. The point that two
    parts share belongs to the left one.
    """
    x, layer = ticks[0], int(bool(ghosts))
    mesh = build((x[max(first - layer, 0): last + layer + 1], *ticks[1:]))
    left, right = (x[first] + 1e-9 if first else -np.inf), x[last] + 1e-9
    for association, word in ((POINT, "points"), (CELL, "cells")):
        if word in ghosts:
            at = positions(mesh, association)[:, 0]
            put(mesh, association, GHOSTS, ((at < left) | (at > right)).astype(np.uint8))
    return mesh


def shape(at):
    """A mode whose magnitude varies, so that its RMS tells how the mesh is weighted."""
    x, y, z = at.T
    return (1 + x**2 + x * y + z) * np.exp(1j * (5 * x + 2 * y - z))


def wave(at, time):
    return (shape(at) * np.exp((-0.2 + 2j * np.pi * 1.3) * time)).real


def noisy_flow(at, time):
    """Two waves, and noise that depends on the place alone, not on how the mesh is split."""
    x, y, z = at.T
    # Not a matrix product, whose rounding depends on the row's place in some BLAS.
    seed = (np.round(at * 1000 + 0.1) * [12.9898, 78.233, 37.719]).sum(axis=1)
    noise = np.sin(seed * (1 + 97 * time)) * 43758.5453 % 1 - 0.5
    return wave(at, time) + 0.6 * np.cos(9 * x - 4 * y + 3 * z - 2 * np.pi * 2.1 * time) + 0.05 * noise


def series(data, association=POINT, field=wave, times=TIMES, name="u"):
    """A copy of the data at each time, with the field as an array."""
    places = [positions(block, association) for block in leaves(data)]
    steps = []
    for time in times:
        step = copy(data)
        for block, at in zip(leaves(step), places):
            put(block, association, name, field(at, time))
        steps.append(step)
    return steps


def write(folder, writer, steps):
    """The steps as a numbered series of files, whose times are 0, 1, 2 and so on."""
    paths = [str(folder / f"step{index}.{writer.GetDefaultFileExtension()}") for index in range(len(steps))]
    for path, step in zip(paths, steps):
        writer.SetFileName(path)
        writer.SetInputData(step)
        writer.SetDataModeToBinary()
        writer.Write()
    return paths


def volumes(ticks, association):
    """The weights of a grid: the cells' sizes, or the trapezoidal rule at its points."""
    widths = []
    for axis in ticks:
        width = np.diff(axis) if len(axis) > 1 else np.ones(1)
        widths.append(np.convolve(width, [0.5, 0.5]) if association == POINT and len(axis) > 1 else width)
    return lattice(widths).prod(1)


def rms(values, weights=None):
    return np.sqrt(np.average(abs(values) ** 2, weights=weights))
