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


def mode_arrays(array: str, modes: list[int], present: list[str]) -> list[list[str]]:
    """The names of each mode's real and imaginary part, or of its one array."""
    ends = ["_real", "_imag"] if f"{array}_mode01_imag" in present else [""]
    return [[f"{array}_mode{mode:02d}{end}" for end in ends] for mode in modes]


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
    # The picture has no time, and would be drawn again at every frame of an animation.
    scene, keeper = simple.GetAnimationScene(), simple.GetTimeKeeper()
    scene.ViewModules = [each for each in scene.ViewModules if each != view]
    keeper.Views = [each for each in keeper.Views if each != view]
