"""The summary figure of a decomposition in ParaView's pipeline."""

import contextlib
import itertools
from pathlib import Path
from typing import Any, Iterator, Optional, Union

from matplotlib.figure import Figure
from paraview import servermanager, simple
from vtkmodules.util.numpy_support import vtk_to_numpy

from dynamicmodes.figure.contents import Look, Shapes, Table, choose_array
from dynamicmodes.figure.meshes import mesh_shapes, read_modes
from dynamicmodes.figure.summary import LAYOUTS, draw_summary


def listed(attributes: Any) -> dict[str, Any]:
    arrays = (attributes.GetArrayInformation(index) for index in range(attributes.GetNumberOfArrays()))
    return {each.GetName(): each for each in arrays}


<<<<<<< HEAD
def mode_arrays(array: str, modes: list[int], present: list[str]) -> list[list[str]]:
    """The names of each mode's real and imaginary part, or of its one array."""
    ends = ["_real", "_imag"] if f"{array}_mode01_imag" in present else [""]
    return [[f"{array}_mode{mode:02d}{end}" for end in ends] for mode in modes]
=======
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


def first_array(decomposition: Any) -> tuple[str, str]:
    """The array whose modes are drawn, and their real parts' suffix. Only the shown mode has a phase."""
    names = [*decomposition.PointData.keys(), *decomposition.CellData.keys(), *row_arrays(decomposition)]
    ends = (("_phase", "_real"), ("_mode01_real", "_real"), ("_mode01", ""))
    return next((name.removesuffix(end), part) for end, part in ends for name in names if name.endswith(end))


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
    array, part = first_array(decomposition)
    names = [f"{array}_mode{mode:02d}{part}" for mode in modes]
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
>>>>>>> 0df61ed (Benchmark POD, Spectral POD and Windowed DMD, and fail their allocations)


class PipelineContents:
    def __init__(self, decomposition: Any, look: Look) -> None:
        self.look = look
        self.decomposition, self.filter = decomposition, decomposition.SMProxy.GetXMLName()

    def table(self, port: str) -> Table:
        table = servermanager.Fetch(self.decomposition, idx=self.decomposition.GetOutputPortIndex(port))
        columns = (table.GetColumn(index) for index in range(table.GetNumberOfColumns()))
        return {each.GetName(): vtk_to_numpy(each).astype(float) for each in columns if each.IsNumeric()}

    def facts(self) -> dict[str, list[Any]]:
        arrays = listed(self.decomposition.GetDataInformation().GetFieldDataInformation())
        return {
            name: [each.GetStringValue(k) for k in range(each.GetNumberOfStringValues())]
            or [each.GetComponentRange(0)[0]]
            for name, each in arrays.items()
        }

    @contextlib.contextmanager
    def changed(self, name: str, value: Any) -> Iterator[None]:
        users_value = self.decomposition.GetProperty(name).GetData()
        try:
            setattr(self.decomposition, name, value)
            self.decomposition.UpdatePipeline()
            yield
        finally:
            # The next update fits again if it has to.
            setattr(self.decomposition, name, users_value)

    @contextlib.contextmanager
    def at(self, time: float) -> Iterator[None]:
        scale = self.decomposition.FieldData["TimeScale"]
        try:
            self.decomposition.UpdatePipeline(time / (scale.GetRange()[0] if scale else 1))
            yield
        finally:
            self.decomposition.UpdatePipeline(simple.GetTimeKeeper().Time)

    def shapes(self, modes: list[int]) -> Shapes:
        source, facts = self.decomposition, self.facts()
        columns = list(listed(source.GetDataInformation().GetRowDataInformation()))
        if columns:
            array = next(name[: name.rindex("_mode01")] for name in columns if "_mode01" in name)
            table = servermanager.Fetch(source)
            labels = table.GetColumnByName("Channel")
            channels = [labels.GetValue(row) for row in range(table.GetNumberOfRows())] if labels else []
            values = read_modes(table.GetRowData(), mode_arrays(array, modes, columns))
            return Shapes("", list(values[:, 0].T), self.look.part, channels=channels)
        fitted = [*facts.get("PointArrays", []), *facts.get("CellArrays", [])]
        array = choose_array([name for name in fitted if isinstance(name, str) and name], self.look)
        names = mode_arrays(array, modes, [*source.PointData.keys(), *source.CellData.keys()])
        return mesh_shapes(source, array, names, self.look)


def decomposition_or_active(decomposition: Any) -> Any:
    chosen = decomposition if decomposition is not None else simple.GetActiveSource()
    if chosen is None or chosen.SMProxy.GetXMLName() not in LAYOUTS:
        raise ValueError("Select a Dynamic Mode Decomposition, or another of its kind, first.")
    return simple.OutputPort(chosen, 0)


def summary_figure(decomposition: Any = None, modes: Union[int, list[int]] = 4, **look: Any) -> Figure:
    """A matplotlib figure of a decomposition, by default the active one.

    `modes` is how many of the strongest modes to draw, or a list of their numbers; six at most. The keywords
    `array`, `component`, `cut`, `crop` and `part` choose what is drawn of them.
    """
    return draw_summary(PipelineContents(decomposition_or_active(decomposition), Look(**look)), modes)


def save_summary(decomposition: Any, *paths: Union[str, Path], **choices: Any) -> None:
    """Writes the summary figure to each path, in the format of its suffix: .png, .pdf or .svg."""
    figure = summary_figure(decomposition, **choices)
    for path in paths:
        figure.savefig(path, dpi=150)


def show_summary(folder: Optional[Path] = None, **choices: Any) -> None:
    """Saves the active decomposition's figure as PNG and PDF under a new name, and shows it in a new tab."""
    stems = ((folder or Path.home()) / f"dmd-summary-{number}" for number in itertools.count(1))
    picture, document = next(
        pair
        for pair in ((stem.with_suffix(".png"), stem.with_suffix(".pdf")) for stem in stems)
        if not any(path.exists() for path in pair)
    )
    save_summary(None, picture, document, **choices)
    print(f"Saved {picture} and {document}")
    view = simple.CreateView("PythonView")
    view.Script = f"""
def render(view, width, height):
    import numpy
    from matplotlib.image import imread
    from paraview import python_view
    figure = python_view.matplotlib_figure(width, height)
    axes = figure.add_axes([0, 0, 1, 1])
    axes.imshow(imread({str(picture)!r}), interpolation="lanczos")
    axes.set_axis_off()
    figure.canvas.draw()
    # Not figure_to_image, which fails with numpy 2.3.
    return python_view.numpy_to_image(numpy.array(figure.canvas.buffer_rgba())[::-1].copy())
"""
    simple.AssignViewToLayout(view, simple.CreateLayout(picture.stem))
    simple.Render(view)
