"""Run by pvbatch: does the jobs listed in jobs.json, and leaves their results beside it."""
import json
from pathlib import Path

import numpy as np
from paraview import simple
from vtkmodules.util.numpy_support import vtk_to_numpy

PRELUDE = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r}); import pieces; "
TYPES = dict(image="vtkImageData", composite="vtkMultiblockDataSet", table="vtkTable", valve="vtkTable")


def source_of(shape=None, association=0, fault=None, file=None, options=None):
    if file:
        return simple.OpenDataFile(file, **(options or {}))
    return simple.ProgrammableSource(
        OutputDataSetType=TYPES.get(shape, "vtkUnstructuredGrid"),
        Script=PRELUDE + f"pieces.produce(self, {shape!r}, {association}, {fault!r})",
        ScriptRequestInformation=PRELUDE + f"pieces.describe(self, {shape!r})",
    )


for name, job in json.loads(Path("jobs.json").read_text()).items():
    result = getattr(simple, job["filter"])(Input=source_of(**job["source"]), **job["properties"])
    if job["control"]:
        result.Control = source_of(**job["control"])
    result.UpdatePipeline()
    rows = result.GetClientSideObject().GetOutputDataObject(1)
    columns = [rows.GetColumn(index) for index in range(rows.GetNumberOfColumns())]
    np.savez(f"{name}.table.npz", **{column.GetName(): vtk_to_numpy(column) for column in columns})
    record = result.GetClientSideObject().GetOutputDataObject(0).GetFieldData()
    if record.HasArray("HeldOutError"):
        np.save(f"{name}.held-out.npy", vtk_to_numpy(record.GetArray("HeldOutError")))
    script = PRELUDE + f"pieces.save_modes(self.GetInputDataObject(0, 0), {name!r})"
    simple.ProgrammableFilter(Input=result, OutputDataSetType="vtkTable", Script=script).UpdatePipeline()
