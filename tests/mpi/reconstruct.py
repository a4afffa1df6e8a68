"""Run by pvbatch: reconstructs the series in its folder, and has each rank write its part of every frame."""
import numpy as np
from paraview import simple
from vtkmodules.util.numpy_support import vtk_to_numpy

WRITE_FRAME = """
import gc, numpy
from vtkmodules.vtkParallelCore import vtkMultiProcessController
gc.freeze()
rank = vtkMultiProcessController.GetGlobalController().GetLocalProcessId()
rows = [(inputs[0].GetPoint(i)[0], inputs[0].PointData["u"][i]) for i in range(inputs[0].GetNumberOfPoints())]
numpy.save(f"{name}.{rank}.npy", numpy.reshape(rows, (-1, 2)))
"""


def write_frame(name, modes, **properties):
    result = simple.DMDReconstruction(Input=modes, **properties)
    if name.startswith("composite"):
        result = simple.MergeBlocks(Input=result, MergePoints=0)
    script = f"name = {name!r}" + WRITE_FRAME
    simple.ProgrammableFilter(Input=result, OutputDataSetType="vtkTable", Script=script).UpdatePipeline(4.25)


# In a function, because a programmable filter overwrites global names.
def main():
    for shape, suffix in [("image", "pvti"), ("unstructured", "pvtu"), ("composite", "vtm")]:
        series = simple.OpenDataFile(f"{shape}/series.pvd")
        modes = simple.DynamicModeDecomposition(Input=series, Delays=2)
        write_frame(f"{shape}-fitted", modes)
        start = simple.OpenDataFile(f"{shape}-start/series.pvd")
        write_frame(f"{shape}-started", modes, InitialCondition=start)
        simple.SaveData(f"{shape}.{suffix}", proxy=modes, DataMode="Binary")
        write_frame(f"{shape}-saved", simple.OpenDataFile(f"{shape}.{suffix}"))
        write_frame(f"{shape}-serial", simple.OpenDataFile(f"{shape}-serial.{suffix.lstrip('p')}"))

    # Only the last rank holds the bad value.
    simple.DMDReconstruction(
        Input=simple.DynamicModeDecomposition(Input=simple.OpenDataFile("image/series.pvd")),
        InitialCondition=simple.OpenDataFile("infinite/series.pvd"),
    ).UpdatePipeline()

    table = simple.OpenDataFile("table.vtt")
    modes = simple.DynamicModeDecomposition(Input=table)
    result = simple.DMDReconstruction(Input=modes, InitialCondition=table)
    result.UpdatePipeline()
    assert result.GetDataInformation().GetNumberOfRows() == 30
    rows = result.GetClientSideObject().GetOutputDataObject(0)
    np.save("table.npy", vtk_to_numpy(rows.GetColumnByName("a")))


main()
