"""Run as a macro in the GUI: appends what is on screen to the file that the test reads."""

import json
import os
import sys
from collections import Counter

from paraview import servermanager, simple
from vtkmodules.util.numpy_support import vtk_to_numpy


def describe(representation, view):
    source = representation.Input
    shown = {"view": view.GetXMLName(), "source": source.GetXMLName(), "port": source.Port}
    if view.GetXMLName() == "RenderView" and representation.LookupTable is not None:
        colors = representation.LookupTable
        shown.update(
            array=representation.ColorArrayName[1],
            style=str(representation.Representation).strip("'"),
            points=source.GetDataInformation().GetNumberOfPoints(),
            colors=list(colors.RGBPoints),
            component=colors.VectorComponent,
            mode=str(colors.VectorMode).strip("'"),
        )
    if view.GetXMLName() == "XYChartView":
        shown.update(x=representation.XArrayName.GetData(), series=sorted(representation.SeriesVisibility))
        shown.update(logarithmic=bool(view.LeftAxisLogScale))
        chart = view.GetClientSideObject().GetChart()
        shown["axes"] = [[axis.GetMinimum(), axis.GetMaximum()] for axis in map(chart.GetAxis, (1, 0))]
        labels = chart.GetAxis(1).GetTickLabels()
        shown["ticks"] = [labels.GetValue(index) for index in range(labels.GetNumberOfValues())]
        pixels = vtk_to_numpy(view.SMProxy.CaptureWindow(1).GetPointData().GetScalars())
        counts = Counter(map(bytes, pixels[:, :3]))
        shown["pixels"] = {color.hex(): count for color, count in counts.items() if count > 20}
    if view.GetXMLName() == "SpreadSheetView":
        sheet = view.GetClientSideObject()
        columns = filter(sheet.GetColumnVisibility, range(sheet.GetNumberOfColumns()))
        shown["columns"] = [sheet.GetColumnLabel(each).strip() for each in columns]
        shown["can_order"] = hasattr(sheet, "OrderColumnsByList")
    return shown


def captions():
    renderers = [view.GetClientSideObject().GetNonCompositedRenderer() for view in simple.GetRenderViews()]
    return [each.GetInput() for renderer in renderers for each in renderer.GetViewProps()
            if each.GetClassName().endswith("TextActor") and each.GetVisibility()]


active = simple.OutputPort(simple.GetActiveSource() or list(simple.GetSources().values())[0], 0)
report = {
    "views": sorted(view.GetXMLName() for view in simple.GetViews()),
    "active": simple.GetActiveView() and simple.GetActiveView().GetXMLName(),
    "animated": sorted(view.GetXMLName() for view in simple.GetAnimationScene().ViewModules),
    "captions": captions(),
    "sources": sorted(name for name, _ in simple.GetSources()),
    "times": list(simple.GetTimeKeeper().TimestepValues),
    "frames": getattr(sys, "frames", []),
    "shown": [
        describe(each, view)
        for view in simple.GetViews()
        for each in view.Representations
        if each.Visibility and hasattr(each, "Input") and each.Input is not None
        and each.GetXMLName() != "DMDTableEye"
    ],
    "ranges": {
        name: active.PointData[name].GetRange(min(1, active.PointData[name].GetNumberOfComponents() - 1))
        for name in ("U", "U_real")
        if name in active.PointData.keys()
    },
}
if active.SMProxy.GetOutputPortIndex("Spectrum") == 2:
    report["frequency"] = servermanager.Fetch(active, idx=1).GetValueByName(0, "Frequency").ToDouble()
    curves = servermanager.Fetch(active, idx=2)
    report["spectrum"] = {name: curves.GetColumnByName(name).GetFiniteRange()
                          for name in ("X", "UnitCircle", "Ellipses")}
if active.GetProperty("ControlColumns") is not None:
    listed = active.GetProperty("ControlColumns").FindDomain("vtkSMArrayListDomain")
    report["control_columns"] = [listed.GetString(index) for index in range(listed.GetNumberOfStrings())]
if active.GetProperty("Chosen") is not None:
    report["chosen"] = active.GetProperty("Chosen").GetData()
with open(os.path.join(os.environ["HOME"], "reports.jsonl"), "a") as file:
    print(json.dumps(report), file=file)
