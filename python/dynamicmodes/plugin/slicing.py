"""Shows the mode inside a volume with walls, as plugin/views/DMDSlice does for the compiled plugin."""

from typing import Any

import numpy as np

from dynamicmodes.plugin.browser import is_in_gui


def largest(source: Any, color: Any) -> float:
    array = source.GetDataInformation().DataInformation.GetArrayInformation(
        color.GetArrayName(), ["POINTS", "CELLS"].index(color.GetAssociation())
    )
    return 0 if array is None else float(np.abs(array.GetComponentFiniteRange(-1)).max())


def slice_hidden_mode(representation: Any) -> None:
    # Not at the top, since it is paraview.simple that loads plugins.
    from paraview import servermanager, simple

    view, shown = simple.GetActiveView(), servermanager._getPyProxy(representation)
    if view is None or not view.IsA("vtkSMRenderViewProxy") or not is_in_gui(view):
        return
    modes, color = shown.Input, shown.ColorArrayName
    data, bounds = modes.GetDataInformation(), np.reshape(modes.GetDataInformation().GetBounds(), (3, 2))
    consumers = map(modes.SMProxy.GetConsumerProxy, range(modes.SMProxy.GetNumberOfConsumers()))
    has_slice = any(each is not None and each.GetXMLName() == "Cut" for each in consumers)
    if has_slice or not data.DataSetTypeIsA("vtkDataSet") or np.ptp(bounds, axis=1).min() <= 0:
        return
    outside = servermanager.filters.ExtractSurface(Input=modes)
    outside.UpdatePipeline(view.ViewTime)
    if largest(outside, color) >= largest(modes, color) / 2:
        return
    active, cut = simple.GetActiveSource(), simple.Slice(Input=modes)
    simple.SetActiveSource(active)
    facing = np.abs(np.subtract(view.CameraPosition, view.CameraFocalPoint)).argmax()
    cut.SliceType.Origin, cut.SliceType.Normal = bounds.mean(axis=1).tolist(), np.eye(3)[facing].tolist()
    drawn = simple.Show(cut, view)
    drawn.ColorArrayName = [color.GetAssociation(), color.GetArrayName()]
    drawn.LookupTable = simple.GetColorTransferFunction(color.GetArrayName())
    shown.SetRepresentationType("Outline")
