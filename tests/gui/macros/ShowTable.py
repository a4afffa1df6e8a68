"""Run as a macro in the GUI: shows the eigenvalues in a new spreadsheet."""

from paraview import simple

view = simple.CreateView("SpreadSheetView")
simple.AssignViewToLayout(view, simple.GetLayouts().popitem()[1])
simple.Show(simple.OutputPort(simple.GetActiveSource(), 1), view)
simple.Render(view)
