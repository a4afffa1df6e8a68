"""What the five experiments share: numpy arrays in and out of the filters."""
from typing import Any, Mapping

import numpy as np
from numpy.typing import NDArray
from paraview import simple
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkTable

Array = NDArray[Any]
MODES, EIGENVALUES, DYNAMICS, DRAWS = 0, 1, 3, 5

# The paper works on the values as they are, without delays, and sets every hyperparameter to 0.001.
AS_IS = {"Delays": 1, "Scaling": "Unscaled"}
PAPER = {**AS_IS, "Model": "Paired", "PriorShape": 1e-3, "PriorRate": 1e-3}


def set_snapshots(source: Any, snapshots: Array) -> None:
    """Makes the source a table with one row for each snapshot."""
    table = vtkTable()
    channels = {f"y{index}": values for index, values in enumerate(snapshots.T)}
    for name, values in {"Time": np.arange(len(snapshots), dtype=float), **channels}.items():
        column = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    source.GetClientSideObject().SetOutput(table)
    source.SMProxy.MarkModified(source.SMProxy)
    source.UpdatePipeline()


def table_source(snapshots: Array) -> Any:
    source = simple.TrivialProducer()
    set_snapshots(source, snapshots)
    return source


def columns(producer: Any, port: int = EIGENVALUES) -> dict[str, Array]:
    """The numeric columns of a port's table."""
    producer.UpdatePipeline()
    data = producer.GetClientSideObject().GetOutputDataObject(port).GetRowData()
    arrays = (data.GetArray(index) for index in range(data.GetNumberOfArrays()))
    return {array.GetName(): vtk_to_numpy(array).copy() for array in arrays if array is not None}


def eigenvalues(decomposition: Any) -> Array:
    """With the conjugates, which the table leaves out."""
    table = columns(decomposition)
    listed: Array = table["Real"] + 1j * table["Imag"]
    return np.concatenate([listed, listed[listed.imag > 0].conj()])


def print_rows(heading: list[str], rows: Mapping[str, list[str]]) -> None:
    for label, cells in {"": heading, **rows}.items():
        print(f"{label:<34}" + "".join(f"{cell:>16}" for cell in cells))
    print()
