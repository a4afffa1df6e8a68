"""Run as a macro in the GUI: selects the third row of the eigenvalues, as a click in a spreadsheet does."""

from paraview import servermanager, simple

row = servermanager.sources.IDSelectionSource(FieldType="ROW", IDs=[-1, 2])
joined = servermanager.filters.AppendSelections(Input=row, Expression="row", SelectionNames=["row"])
simple.GetActiveSource().SMProxy.SetSelectionInput(1, joined.SMProxy, 0)
