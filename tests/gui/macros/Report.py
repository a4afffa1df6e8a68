"""Run as a macro in the GUI: appends what is on screen to the file that the test reads."""

import json
import os

from paraview import servermanager, simple


def describe(representation, view):
    source = representation.Input
    shown = {"view": view.GetXMLName(), "source": source.GetXMLName(), "port": source.Port}
    if view.GetXMLName() == "RenderView" and representation.LookupTable is not None:
        colors = representation.LookupTable
        shown.update(
            array=representation.ColorArrayName[1],
            colors=list(colors.RGBPoints),
            component=colors.VectorComponent,
            mode=str(colors.VectorMode).strip("'"),
        )
    if view.GetXMLName() == "XYChartView":
        shown.update(x=representation.XArrayName.GetData(), series=sorted(representation.SeriesVisibility))
        shown.update(logarithmic=bool(view.LeftAxisLogScale))
    return shown


active = simple.OutputPort(simple.GetActiveSource(), 0)
report = {
    "views": sorted(view.GetXMLName() for view in simple.GetViews()),
    "shown": [
        describe(each, view)
        for view in simple.GetViews()
        for each in view.Representations
        if each.Visibility and hasattr(each, "Input") and each.Input is not None
    ],
    "ranges": {
        name: active.PointData[name].GetRange(1)
        for name in ("U", "U_real")
        if name in active.PointData.keys()
    },
}
if active.SMProxy.GetOutputPortIndex("Spectrum") == 2:
    report["frequency"] = servermanager.Fetch(active, idx=1).GetValueByName(0, "Frequency").ToDouble()
with open(os.path.join(os.environ["HOME"], "reports.jsonl"), "a") as file:
    print(json.dumps(report), file=file)
