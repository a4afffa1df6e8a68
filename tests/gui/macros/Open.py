"""Run as a macro in the GUI: shows the reader of reader.txt as File > Open would, which asks questions."""

from pathlib import Path

from paraview import simple

reader = eval((Path.home() / "reader.txt").read_text(), vars(simple))
reader.UpdatePipeline()
if reader.GetDataInformation().DataInformation.DataSetTypeIsA("vtkTable"):
    view = simple.CreateView("SpreadSheetView")
    simple.Show(reader, view)
    simple.AssignViewToLayout(view, simple.GetLayouts().popitem()[1])
else:
    simple.Show(reader)
    simple.ResetCamera()
