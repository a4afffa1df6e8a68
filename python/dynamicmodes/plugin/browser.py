"""Names the shown mode, and follows the slider, the chart and the table, as plugin/views/DMDBrowser does."""

import re
from typing import Any, Callable, Optional

import numpy as np
from paraview.modules.vtkRemotingServerManager import vtkSMPropertyHelper as Helper
from paraview.modules.vtkRemotingServerManager import vtkSMUncheckedPropertyHelper
from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionProxy
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkRenderingCore import vtkTextActor

CLICK_REACH = 10  # pixels


def input_of(proxy: Any) -> Any:
    link = proxy.GetProperty("Input") if proxy is not None else None
    return link.GetProxy(0) if link is not None and link.GetNumberOfProxies() > 0 else None


def shown_in(view: Any) -> list[Any]:
    listed = view.GetProperty("Representations")
    drawn = filter(input_of, map(listed.GetProxy, range(listed.GetNumberOfProxies())))
    return [each for each in drawn if Helper(each, "Visibility").GetAsInt()]


def caption_of(representation: Any) -> str:
    """Of the shown mode that colours it, straight or through other filters."""
    if representation.GetProperty("ColorArrayName") is None:
        return ""
    array = str(Helper(representation, "ColorArrayName").GetInputArrayNameToProcess())
    shown = re.search(r"_(real|imag|magnitude|phase|stddev)$", array) and not re.search(r"_mode\d+_", array)
    source = input_of(representation)
    while source is not None and source.GetProperty("ModeRange") is None:
        if source.GetXMLName() == "DMDReconstruction":
            shown = source.HasAnnotation("DynamicModesFilm")
        source = input_of(source)
    # The compiled plugin's filters, whose classes have no module, write their own.
    if not shown or source is None or "." not in source.GetVTKClassName():
        return ""
    source.UpdatePropertyInformation()
    return str(Helper(source, "Caption").GetAsString()).replace("; ", "\n")


def annotate(view: Any, text: Any) -> None:
    """The caption comes and goes with the colour legend, and takes its colour."""
    text.SetVisibility(False)
    for each in shown_in(view):
        caption = caption_of(each)
        if not caption:
            continue
        colors = Helper(each, "LookupTable").GetAsProxy()
        legend = colors and vtkSMTransferFunctionProxy.FindScalarBarRepresentation(colors, view)
        if legend and Helper(legend, "Visibility").GetAsInt():
            color = [Helper(legend, "TitleColor").GetAsDouble(index) for index in range(3)]
            text.GetTextProperty().SetColor(color)
            text.GetTextProperty().SetBackgroundColor([1 - part for part in color])
            text.GetTextProperty().SetFontSize(Helper(legend, "TitleFontSize").GetAsInt())
            text.SetInput(caption)
            text.SetVisibility(True)


def add_caption(view: Any) -> None:
    text = vtkTextActor()
    text.GetPositionCoordinate().SetCoordinateSystemToNormalizedViewport()
    text.SetPosition(0.02, 0.98)
    text.GetTextProperty().SetVerticalJustificationToTop()
    text.GetTextProperty().SetLineSpacing(1.2)
    text.GetTextProperty().SetBackgroundOpacity(0.5)
    view.GetClientSideObject().GetNonCompositedRenderer().AddViewProp(text)
    # A render updates the data after it has started, and only if that is due.
    for event in ("StartEvent", "UpdateEvent"):
        view.AddObserver(event, lambda rendered, _: annotate(rendered, text))


def show(source: Any, mode: int, views: list[Any]) -> None:
    source.UpdatePropertyInformation()
    count = Helper(source, "ModeRange").GetAsInt(1)
    if count > 0 and 0 <= mode <= count and mode != Helper(source, "ShownMode").GetAsInt():
        Helper(source, "ShownMode").Set(mode)
        source.UpdateVTKObjects()
        for view in [each for each in views if each.GetNeedsUpdate()]:
            view.StillRender()


def selected_mode(source: Any) -> int:
    """That of the one selected row of the eigenvalues, or -1."""
    selection = source.GetSelectionInput(1) if source.GetProperty("Plane") is not None else None
    # ParaView wraps it in a filter that joins selections.
    selection = input_of(selection) or selection
    if selection is None or selection.GetXMLName() != "IDSelectionSource":
        return -1
    process_and_row = selection.GetProperty("IDs")
    return int(process_and_row.GetElement(1)) + 1 if process_and_row.GetNumberOfElements() == 2 else -1


def is_in_gui(view: Any) -> bool:
    return bool(view.GetInteractor() is not None and view.GetInteractor().IsA("QVTKInteractor"))


def follow(source: Any, views: Callable[[], list[Any]]) -> None:
    def on_slider(setting: Any, _: str) -> None:
        # The panel sets the unchecked value, and Apply would make it the checked one.
        owner = setting.GetParent()
        show(owner, vtkSMUncheckedPropertyHelper(owner, "ShownMode").GetAsInt(), views())

    def on_selection(owner: Any, _: str) -> None:
        if any(map(is_in_gui, views())):
            show(owner, selected_mode(owner), views())

    source.GetProperty("ShownMode").AddObserver("UncheckedPropertyModifiedEvent", on_slider)
    source.AddObserver("SelectionChangedEvent", on_selection)


def activate_mesh(source: Any, views: list[Any]) -> None:
    """The GUI makes a new or clicked chart the active view, where whatever is shown next would land."""
    meshes = (each for each in views if each.IsA("vtkSMRenderViewProxy") and is_in_gui(each))
    if mesh := next((each for each in meshes if each.FindRepresentation(source, 0)), None):
        selection = mesh.GetSessionProxyManager().GetSelectionModel("ActiveView")
        selection.SetCurrentProxy(mesh, selection.CLEAR_AND_SELECT)


def at_first_render(view: Any, action: Callable[[Any], None]) -> None:
    def on_render(rendered: Any, _: str) -> None:
        rendered.RemoveObserver(tag)
        action(rendered)

    tag = view.AddObserver("StartEvent", on_render)


def mode_at(representation: Any, pixel: tuple[int, int]) -> Optional[int]:
    """That of the eigenvalue which a chart of the Spectrum port draws there."""
    drawn = representation.GetClientSideObject()
    chart = drawn.GetChart()
    tables = (chart.GetPlot(index).GetInput() for index in range(chart.GetNumberOfPlots()))
    table = next((each for each in tables if each and each.GetColumnByName("UnitCircle")), None)
    if table is None:
        return None
    squares = 0
    for index, (axis, name) in enumerate([(chart.GetAxis(1), "X"), (chart.GetAxis(0), "Eigenvalues")]):
        low, high = axis.GetMinimum(), axis.GetMaximum()
        share = (vtk_to_numpy(table.GetColumnByName(name)) - low) / (high - low)
        places = (1 - share) * axis.GetPoint1()[index] + share * axis.GetPoint2()[index]
        squares += (places - pixel[index]) ** 2
    # Of points that coincide, the stronger.
    distances = np.nan_to_num(np.sqrt(squares).round(), nan=np.inf)
    row = int(distances.argmin())
    return int(table.GetColumnByName("Mode").GetTuple1(row)) if distances[row] < CLICK_REACH else None


def follow_clicks(chart: Any, views: Callable[[], list[Any]]) -> None:
    pressed = [None]

    def on_press(interactor: Any, _: str) -> None:
        pressed[0] = interactor.GetEventPosition()

    def on_release(interactor: Any, _: str) -> None:
        if interactor.GetEventPosition() != pressed[0]:  # the end of a drag
            return
        view = next(each for each in views() if each.GetInteractor() is interactor)
        for each in shown_in(view):
            source = input_of(each)
            ours = source.GetProperty("Plane") is not None and "." in source.GetVTKClassName()
            if ours and (mode := mode_at(each, interactor.GetEventPosition())):
                show(source, mode, views())
                activate_mesh(source, views())

    def observe(view: Any) -> None:
        # Before the chart's own observers, which keep the events to themselves.
        if is_in_gui(view):
            view.GetInteractor().AddObserver("LeftButtonPressEvent", on_press, 1)
            view.GetInteractor().AddObserver("LeftButtonReleaseEvent", on_release, 1)

    at_first_render(chart, observe)
