"""Flat pictures of the modes on a mesh in ParaView's pipeline."""

import contextlib
from typing import Any, Callable, Iterator, Optional

import numpy as np
from numpy.typing import NDArray
from paraview import servermanager, simple
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkCellCenters, vtkTriangleFilter

from dynamicmodes.figure import raster
from dynamicmodes.figure.contents import Look, Shapes, Values, choose_component

AXES = "xyz"
SURVEY_SIZE = 41
Add = Callable[..., Any]


@contextlib.contextmanager
def temporary_filters() -> Iterator[Add]:
    active = simple.GetActiveSource()
    filters: list[Any] = []

    def add(name: str, source: Any, **properties: Any) -> Any:
        filters.append(getattr(simple, name)(Input=source, **properties))
        return filters[-1]

    try:
        yield add
    finally:
        for each in reversed(filters):
            simple.Delete(each)
        simple.SetActiveSource(active)


def read_modes(attributes: Any, names: list[list[str]]) -> NDArray[np.complex128]:
    """Tuples x components x modes, from each mode's real and, if it has one, imaginary array."""
    return np.stack(
        [
            sum(
                unit * vtk_to_numpy(attributes.GetAbstractArray(name))
                for unit, name in zip((1 + 0j, 1j), parts)
            )
            for parts in names
        ],
        axis=-1,
    ).reshape(attributes.GetNumberOfTuples(), -1, len(names))


def fetch_surface(add: Add, source: Any) -> Any:
    merged = add("MergeBlocks", add("ExtractSurface", source), MergePoints=0)
    return servermanager.Fetch(add("ExtractSurface", merged))


def spanned_areas(inside: NDArray[np.bool_]) -> Values:
    """Of layers x rows x columns: the size of the box about what is inside each layer."""

    def lengths(lines: Any) -> Any:
        return lines.any(axis=1) * (lines.shape[1] - lines.argmax(axis=1) - lines[:, ::-1].argmax(axis=1))

    return np.array(lengths(inside.any(axis=1)) * lengths(inside.any(axis=2)), float)


def strongest_plane(add: Add, source: Any, names: list[list[str]], normals: str) -> tuple[str, float]:
    """Across one of these axes, the plane on which the modes vary most. The middle wins a near tie."""
    grid = servermanager.Fetch(add("ResampleToImage", source, SamplingDimensions=[SURVEY_SIZE] * 3))
    shape = grid.GetDimensions()
    fields = read_modes(grid.GetPointData(), names).reshape(*shape[::-1], -1).transpose(2, 1, 0, 3)
    inside = vtk_to_numpy(grid.GetPointData().GetArray("vtkValidPointMask")).reshape(shape[::-1]).T != 0
    fields = np.ma.masked_invalid(np.where(inside[..., None], fields, np.nan))
    planes = []
    for axis in map(AXES.index, normals):
        layers: Any = np.moveaxis(fields, axis, 0).reshape(shape[axis], -1, fields.shape[3])
        # By the area that it spans and not that which it fills, or a cut that grazes a thin wall would win.
        areas = spanned_areas(np.moveaxis(inside, axis, 0)) / grid.GetSpacing()[axis]
        variation = layers.var(axis=1).sum(axis=1).filled(0) * areas
        for layer, across in enumerate(np.linspace(-1, 1, shape[axis])):
            position = grid.GetBounds()[2 * axis] + layer * grid.GetSpacing()[axis]
            planes.append(
                ((abs(across) < 1) * variation[layer] * (1 - 0.7 * abs(across)), -abs(across), axis, position)
            )
    _, _, axis, position = max(planes)
    return AXES[axis], position


def shell_radii(boundary: Any, decomposition: Any) -> Optional[tuple[float, float]]:
    """If the mesh is layers about the origin: thin ones, or a NetCDF file's levels."""
    reader = decomposition.SMProxy
    while reader.GetProperty("Input") is not None:
        reader = reader.GetProperty("Input").GetProxy(0)
    spherical = reader.GetProperty("SphericalCoordinates")
    points = vtk_to_numpy(boundary.GetPoints().GetData())
    radii = np.linalg.norm(points, axis=1)
    low, high = radii.min(), radii.max()
    # Most of such a boundary is the inner and the outer layer.
    shells = np.mean(np.minimum(radii - low, high - radii) < 1e-5 * high) > 0.2
    layered = spherical is not None and spherical.GetElement(0)
    return (low, high) if shells and (layered or low > 0.9 * high) and high - low > 1e-5 * high else None


def fetch_cut(add: Add, source: Any, names: list[list[str]], cut: Any) -> tuple[Any, str]:
    """A slice through the cells that have a volume, and its description."""
    if cut is None or isinstance(cut, str):
        cut = strongest_plane(add, source, names, cut or AXES)
    piece = add("Slice", source)
    if cut[0] == "radius":
        piece.SetPropertyWithName("SliceType", "Sphere")
        piece.SliceType.Center, piece.SliceType.Radius = [0, 0, 0], cut[1]
    else:
        named = isinstance(cut[0], str)
        normal = np.eye(3)[AXES.index(cut[0])] if named else np.array(cut[1], float)
        piece.SliceType.Origin = list(cut[1] * normal if named else cut[0])
        piece.SliceType.Normal = list(normal)
    return fetch_surface(add, piece), f"{cut[0]} = {cut[1] + 0:.4g}" if isinstance(cut[0], str) else ""


def strongest_shell(
    add: Add, source: Any, names: list[list[str]], low: float, high: float
) -> tuple[str, float]:
    def variation(radius: float) -> float:
        triangles = triangles_of(fetch_cut(add, source, names, ("radius", radius))[0], names)
        return 0 if triangles is None else float(np.ma.masked_invalid(triangles.values).var(axis=0).sum())

    # Levels crowd towards the surface of the sea, and towards the top of the air.
    return "radius", max(
        low + (high - low) * np.array([0.501, 0.003, 0.05, 0.22, 0.78, 0.997]), key=variation
    )


def view_axes(points: Values) -> tuple[Values, tuple[str, str]]:
    """Columns that take points to (across, up, towards the viewer), and the names of the first two."""
    sides = np.ptp(points, axis=0)
    spreads, directions = np.linalg.eigh(np.cov(points.T, bias=True))
    flat = int((spreads < 1e-10 * spreads[-1]).sum())
    if (sides < 1e-5 * sides.max()).sum() < flat:
        return directions[:, ::-1], ("", "")
    depth = 2 - int(np.argmin(np.round(sides / (sides.max() or 1), 3)[::-1]))
    kept = sorted({0, 1, 2} - {depth}, key=lambda axis: (sides[axis] < 0.5 * sides.max(), axis))
    return np.eye(3)[:, [*kept, depth]], (AXES[kept[0]], AXES[kept[1]])


def triangles_of(surface: Any, names: list[list[str]]) -> Optional[raster.Triangles]:
    """Those with data. The last axis of their values is components x modes."""
    cutter = vtkTriangleFilter()
    cutter.PassVertsOff()
    cutter.PassLinesOff()
    cutter.SetInputData(surface)
    cutter.Update()
    mesh = cutter.GetOutput()
    if mesh.GetNumberOfPolys() == 0:
        return None
    corners = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3)
    if mesh.GetPointData().HasArray(names[0][0]):
        values = read_modes(mesh.GetPointData(), names)[corners]
    else:
        values = read_modes(mesh.GetCellData(), names)[:, None].repeat(3, axis=1)
    triangles = raster.Triangles(vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)[corners], values)
    return triangles if np.isfinite(values).any() else None


def picture(triangles: raster.Triangles, array: str, look: Look, cut: str) -> Shapes:
    component, title = choose_component(array, np.moveaxis(triangles.values, 2, 0), look)
    triangles.values = triangles.values[:, :, component]
    points = triangles.corners.reshape(-1, 3)
    center = raster.sphere_center(triangles.corners[:: 1 + len(points) // 20011])
    if center is not None:
        # Without the land, so that a belt of sea is opened at a continent.
        (triangles, extent), labels = raster.unroll(triangles.with_data(), center), ("longitude", "latitude")
    else:
        axes, labels = view_axes(points)
        triangles.corners = triangles.corners @ axes
        extent = triangles.extent()
    extent = look.crop or extent
    image = raster.rasterise(triangles.with_data(), extent)
    return Shapes(
        ", ".join(filter(None, (title, cut))),
        list(np.moveaxis(image, 2, 0)),
        look.part,
        extent=extent,
        labels=labels,
    )


def dots(surface: Any, array: str, names: list[list[str]], look: Look) -> Shapes:
    """For lines and clouds of points."""
    if not surface.GetPointData().HasArray(names[0][0]):
        centers = vtkCellCenters()
        centers.SetInputData(surface)
        centers.Update()
        surface = centers.GetOutput()
    points, values = vtk_to_numpy(surface.GetPoints().GetData()).astype(float), read_modes(
        surface.GetPointData(), names
    )
    component, title = choose_component(array, np.moveaxis(values, 1, 0), look)
    axes, labels = view_axes(points)
    places = points @ axes
    order = np.argsort(places[:, 2], kind="stable")
    return Shapes(
        title, list(values[order, component].T), look.part, look.crop, places[order, :2], labels=labels
    )


def mesh_shapes(decomposition: Any, array: str, names: list[list[str]], look: Look) -> Shapes:
    wanted = [name for parts in names for name in parts]
    on_points = wanted[0] in decomposition.PointData.keys()
    with temporary_filters() as add:
        is_tree = decomposition.GetDataInformation().DataSetTypeIsA("vtkHyperTreeGrid")
        source = add(
            "PassArrays",
            add("HyperTreeGridToUnstructuredGrid", decomposition) if is_tree else decomposition,
            PointDataArrays=wanted * on_points,
            CellDataArrays=wanted * (not on_points),
            FieldDataArrays=[],
        )
        surface = fetch_surface(add, source)
        if np.ptp(np.reshape(source.GetDataInformation().GetBounds(), (3, 2)), axis=1).min() > 0:
            radii = shell_radii(surface, decomposition) if surface.GetNumberOfPoints() > 0 else None
            cut = look.cut or (radii and strongest_shell(add, source, names, *radii))
            piece, description = fetch_cut(add, source, names, cut)
            triangles = triangles_of(piece, names)
            if triangles is not None:
                return picture(triangles, array, look, description)
        if look.cut is not None:
            raise ValueError(f"cut is {look.cut!r}, which meets no cell that has a volume and data.")
        triangles = triangles_of(surface, names)
        if triangles is not None:
            return picture(triangles, array, look, "")
        return dots(servermanager.Fetch(add("MergeBlocks", source, MergePoints=0)), array, names, look)
