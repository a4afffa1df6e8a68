"""Styles a decomposition's first views, as plugin/views does for the compiled plugin."""

import math
import re
from typing import Any

from paraview.modules.vtkRemotingServerManager import (
    vtkSMCoreUtilities,
    vtkSMProxyIterator,
    vtkSMProxyManager,
)
from paraview.modules.vtkRemotingServerManager import vtkSMPropertyHelper as Helper
from paraview.modules.vtkRemotingViews import vtkSMTransferFunctionManager

from dynamicmodes.analysis import filters
from dynamicmodes.plugin import browser
from dynamicmodes.plugin.slicing import slice_hidden_mode

# The end of the range that was last set here. A map whose range differs is the user's, and is left alone.
OWN_RANGE = "DynamicModesRange"
DIVERGING = (-1, 0.13, 0.33, 0.65, 0, 0.95, 0.95, 0.95, 1, 0.70, 0.09, 0.17)
WHEEL = (
    *(-1, 0.20, 0.09, 0.26, -0.5, 0.35, 0.52, 0.76, 0, 0.90, 0.88, 0.89),
    *(0.5, 0.76, 0.42, 0.32, 1, 0.20, 0.09, 0.26),
)


def configure(proxy: Any, **properties: Any) -> None:
    for name, values in properties.items():
        vector = proxy.GetProperty(name)
        vector.SetNumberOfElements(len(values))
        for index, value in enumerate(values):
            Helper(proxy, name).Set(index, value)


def arrays_of(source: Any) -> list[tuple[int, Any]]:
    kinds = [(kind, source.GetDataInformation(0).GetAttributeInformation(kind)) for kind in (0, 1)]
    return [
        (kind, each.GetArrayInformation(i)) for kind, each in kinds for i in range(each.GetNumberOfArrays())
    ]


def reach(array: Any, component: int) -> float:
    low, high = array.GetComponentFiniteRange(component)
    return float(max(abs(low), abs(high))) if low <= high else 0


def has_own_range(colors: Any) -> bool:
    ends = [0.0, 0.0]
    known = colors.HasAnnotation(OWN_RANGE) and colors.GetRange(ends)
    return bool(known and math.isclose(ends[1], float(colors.GetAnnotation(OWN_RANGE)), rel_tol=1e-4))


def style_color_maps(source: Any, new: Any = None) -> None:
    for _, array in arrays_of(source):
        name = array.GetName()
        if not isinstance(name, str) or not re.search(r"_(phase|real|imag|(mode|response)\d+)$", name):
            continue
        map_name = vtkSMCoreUtilities.SanitizeName(name) + ".PVLookupTable"
        colors = source.GetSessionProxyManager().GetProxy("lookup_tables", map_name)
        if colors is None or (colors is not new and not has_own_range(colors)):
            continue
        cyclic, components = name.endswith("_phase"), range(array.GetNumberOfComponents())
        if colors is new:
            # A vector's magnitude has no sign, so one component is shown.
            configure(
                colors,
                RGBPoints=[float(each) for each in (WHEEL if cyclic else DIVERGING)],
                NanColor=[0.55] * 3,
                VectorComponent=[max(components, key=lambda each: reach(array, each))],
                AutomaticRescaleRangeMode=[vtkSMTransferFunctionManager.NEVER],
                ScalarRangeInitialized=[1],
            )
            Helper(colors, "ColorSpace").Set("Lab")
            Helper(colors, "VectorMode").Set("Component")
        component = min(Helper(colors, "VectorComponent").GetAsInt(), components[-1])
        end = math.pi if cyclic else reach(array, component) or 1
        for function in (colors, Helper(colors, "ScalarOpacityFunction").GetAsProxy()):
            function.RescaleTransferFunction(-end, end, False)
        colors.SetAnnotation(OWN_RANGE, repr(end))
        colors.UpdateVTKObjects()


def style_modes(source: Any, representation: Any) -> None:
    # Only the shown mode has a phase. Modes without phases are shown by the first.
    for kind, array in arrays_of(source):
        if str(array.GetName()).endswith(("_phase", "_mode01")):
            if Helper(representation, "Representation").GetAsString() == "Outline":
                representation.SetRepresentationType("Surface")
            shown = re.sub("_phase$", "_real", array.GetName())
            Helper(representation, "ColorArrayName").SetInputArrayToProcess(kind, shown)
            style_color_maps(source)
            slice_hidden_mode(representation)
            return


def registered(manager: Any, group: str) -> list[Any]:
    iterator, found = vtkSMProxyIterator(), []
    iterator.SetSessionProxyManager(manager)
    iterator.SetModeToOneGroup()
    iterator.Begin(group)
    while not iterator.IsAtEnd():
        found.append(iterator.GetProxy())
        iterator.Next()
    return found


def draw(chart: Any, style: Any, columns: Any) -> None:
    curves = [style.GetNestedElement(index) for index in range(style.GetNumberOfNestedElements())]
    drawn = [curve.GetAttribute("column") for curve in curves]
    names = [columns.GetArrayInformation(index).GetName() for index in range(columns.GetNumberOfArrays())]

    def by_curve(attribute: str, default: str) -> list[str]:
        values = [curve.GetAttributeOrDefault(attribute, default) for curve in curves]
        return [
            word
            for name, value in zip(drawn, values)
            for word in (name, *(value.split() if attribute == "color" else [value]))
        ]

    configure(
        chart,
        UseIndexForXAxis=[0],
        XArrayName=[style.GetAttribute("x")],
        SeriesVisibility=[word for name in {*names, *drawn} for word in (name, str(int(name in drawn)))],
        SeriesLabel=by_curve("label", ""),
        SeriesColor=by_curve("color", ""),
        SeriesLineThickness=by_curve("thickness", "2"),
        SeriesLineStyle=by_curve("line", "1"),
        SeriesMarkerStyle=by_curve("marker", "0"),
        SeriesMarkerSize=by_curve("size", "8"),
    )


def new_chart(manager: Any) -> Any:
    """A new representation is not in its view yet. One that was made for it is the newest, and is empty."""
    view = max(registered(manager, "views"), key=lambda each: each.GetGlobalID(), default=None)
    is_chart = view is not None and view.GetProperty("LeftAxisLogScale") is not None
    return view if is_chart and Helper(view, "Representations").GetNumberOfElements() == 0 else None


def style_chart(source: Any, port: int, chart: Any) -> None:
    manager, name = source.GetSessionProxyManager(), source.GetOutputPortName(port)
    if not manager.HasDefinition("dmd_charts", name):
        return
    style = manager.GetProxyHints("dmd_charts", name).FindNestedElementByName("Chart")
    draw(chart, style, source.GetDataInformation(port).GetRowDataInformation())
    view = new_chart(manager)
    if view is None:
        return
    browser.at_first_render(view, lambda _: browser.activate_mesh(source, registered(manager, "views")))
    if style.GetAttribute("title"):
        configure(
            view,
            BottomAxisTitle=[style.GetAttribute("x")],
            LeftAxisTitle=[style.GetAttribute("title")],
            LeftAxisLogScale=[int(style.GetAttribute("logarithmic") is not None)],
        )
        view.UpdateVTKObjects()


def order_columns(representation: Any) -> None:
    """In every spreadsheet, since a new representation is not in its view yet."""
    order = representation.GetHints().FindNestedElementByName("Columns").GetAttribute("order")
    for view in registered(representation.GetSessionProxyManager(), "views"):
        sheet = view.GetClientSideObject()
        if hasattr(sheet, "OrderColumnsByList"):
            sheet.SetOrderedColumnList(order.split())
            sheet.OrderColumnsByList(True)


def is_decomposition(source: Any) -> bool:
    """Of this plugin, whose classes are named after their module."""
    ours = source is not None and source.GetXMLName() in filters() and "." in source.GetVTKClassName()
    return bool(ours and source.GetNumberOfOutputPorts() > 1)


def is_restoring(manager: Any) -> bool:
    """Whether a state file, Undo or Redo is putting the session back as it was."""
    builder = vtkSMProxyManager.GetProxyManager().GetUndoStackBuilder()
    stack = builder and builder.GetUndoStack()
    return bool(manager.GetInLoadXMLState() or (stack and (stack.GetInUndo() or stack.GetInRedo())))


class Watcher:
    """Python is not told which proxy has been registered, so this looks for those that it has not seen."""

    def __init__(self) -> None:
        self.seen: dict[str, set[int]] = {}
        self.observed: set[int] = set()

    def news(self, manager: Any, group: str, also_loaded: bool = False) -> list[Any]:
        now = {proxy.GetGlobalID(): proxy for proxy in registered(manager, group)}
        earlier, self.seen[group] = self.seen.get(group, set()), set(now)
        ignored = is_restoring(manager) and not also_loaded
        return [] if ignored else [now[each] for each in now.keys() - earlier]

    def on_registration(self, managers: Any, _: str) -> None:
        manager = managers.GetActiveSessionProxyManager()
        if manager is None:
            return
        for colors in self.news(manager, "lookup_tables"):
            for source in registered(manager, "sources"):
                if is_decomposition(source) and source.GetNumberOfConsumers() > 0:
                    style_color_maps(source, colors)
        for view in self.news(manager, "views", also_loaded=True):
            if view.GetXMLName() == "RenderView":
                browser.add_caption(view)
            elif view.GetXMLName() == "XYChartView":
                browser.follow_clicks(view, lambda: registered(manager, "views"))
        for source in self.news(manager, "sources", also_loaded=True):
            if is_decomposition(source) and source.GetProperty("ShownMode") is not None:
                browser.follow(source, lambda: registered(manager, "views"))
        for representation in self.news(manager, "representations"):
            if representation.GetProperty("Input") is not None:
                self.style(representation, Helper(representation, "Input"))

    def style(self, representation: Any, link: Any) -> None:
        source = link.GetAsProxy() if link.GetNumberOfElements() > 0 else None
        if not is_decomposition(source):
            return
        if representation.GetXMLName() == "DMDTableRepresentation":
            order_columns(representation)
        elif representation.GetProperty("SeriesLineStyle") is not None:
            style_chart(source, link.GetOutputPort(), representation)
        elif representation.GetProperty("ColorArrayName") is not None:
            if source.GetGlobalID() not in self.observed:
                self.observed.add(source.GetGlobalID())
                source.AddObserver("UpdateDataEvent", lambda updated, _: style_color_maps(updated))
            style_modes(source, representation)


def watch() -> None:
    vtkSMProxyManager.GetProxyManager().AddObserver("RegisterEvent", Watcher().on_registration)
