"""Run as a macro in the GUI: opens table.csv as File > Open does, without asking for the reader."""

import os

from paraview import simple

reader = simple.CSVReader(FileName=[os.path.join(os.environ["HOME"], "table.csv")])
view = simple.CreateView("SpreadSheetView")
simple.Show(reader, view)
simple.AssignViewToLayout(view, simple.GetLayouts().popitem()[1])
