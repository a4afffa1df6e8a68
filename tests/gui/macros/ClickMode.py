"""Run as a macro in the GUI: clicks on the fourth mode in the chart, wherever that lies."""

from paraview import servermanager, simple

rows = servermanager.Fetch(simple.GetActiveSource(), idx=1)
(view,) = simple.GetViews("XYChartView")
pixel = []
for index, (side, column) in enumerate([(1, "Real"), (0, "Imag")]):
    axis = view.GetClientSideObject().GetChart().GetAxis(side)
    value = rows.GetValueByName(3, column).ToDouble()
    share = (value - axis.GetMinimum()) / (axis.GetMaximum() - axis.GetMinimum())
    pixel.append(round((1 - share) * axis.GetPoint1()[index] + share * axis.GetPoint2()[index]))
simple.SetActiveView(view)
view.GetInteractor().SetEventInformation(*pixel)
for event in ("MouseMoveEvent", "LeftButtonPressEvent", "LeftButtonReleaseEvent"):
    view.GetInteractor().InvokeEvent(event)
