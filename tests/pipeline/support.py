"""Series to decompose, and ways to read what a filter made of them."""
import gc
import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import paraview
import pytest
from paraview import simple
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_STRING, vtkOutputWindow, vtkStringArray
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkMultiBlockDataSet, vtkTable
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkIOXML import vtkXMLDataObjectWriter, vtkXMLMultiBlockDataWriter

MODES, EIGENVALUES, SPECTRUM, DYNAMICS, SINGULAR_VALUES, DRAWS = range(6)
FILTERS = ["DynamicModeDecomposition", "BayesianDMD", "KernelDMD"]
ROOT = Path(__file__).resolve().parents[2]

PYTHON_PLUGIN = Path(os.environ.get("PV_PLUGIN_PATH", ""), "DynamicModes.py").exists()
PARAVIEW = tuple(paraview.__version__.split(".")[:2])
needs_mpi = pytest.mark.skipif(not find_spec("vtkmodules.vtkParallelMPI"), reason="this ParaView has no MPI")

X = 2 * np.pi * np.arange(64) / 64
TIMES = 0.1 * np.arange(100)


def compiled_only(reason):
    return pytest.mark.skipif(PYTHON_PLUGIN, reason=f"only the compiled plugin {reason}")


def wave(wavenumber=1, frequency=1.3, growth=-0.2, times=TIMES, phase=0.0):
    """A travelling wave, one snapshot a row."""
    t = np.asarray(times)[:, None]
    return np.exp(growth * t) * np.cos(wavenumber * X - 2 * np.pi * frequency * t + phase)


def add_arrays(attributes, arrays):
    for name, values in arrays.items():
        values = np.asarray(values)
        if values.dtype.kind == "U":
            array = vtkStringArray()
            for value in values:
                array.InsertNextValue(str(value))
        else:
            array = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
        array.SetName(name)
        attributes.AddArray(array)


def line(**arrays):
    """An image of one row of points, with these point arrays."""
    image = vtkImageData()
    image.SetDimensions(len(next(iter(arrays.values()), X)), 1, 1)
    add_arrays(image.GetPointData(), arrays)
    return image


def blocks(*parts):
    composite = vtkMultiBlockDataSet()
    for index, part in enumerate(parts):
        composite.SetBlock(index, part)
    return composite


def make_table(**columns):
    result = vtkTable()
    add_arrays(result.GetRowData(), columns)
    return result


def static(data):
    """A source without time."""
    source = simple.TrivialProducer()
    source.GetClientSideObject().SetOutput(data)
    source.UpdatePipeline()
    return source


class Series:
    """A source with time steps. `steps` are VTK objects, or the rows of a point array "u" on a line.

    `source` is its proxy, and `reads` lists the steps that it has produced.
    """

    live = []

    def __init__(self, steps, times=None):
        self.steps = [line(u=step) if isinstance(step, np.ndarray) else step for step in steps]
        self.times = 0.1 * np.arange(len(self.steps)) if times is None else np.asarray(times, float)
        self.reads = []
        # The programmable source collects garbage at each step, which is slow with all of ParaView to scan.
        gc.freeze()
        myself = f"import sys; sys.modules['{__name__}'].Series.live[{len(Series.live)}]"
        Series.live.append(self)
        self.source = simple.ProgrammableSource(
            OutputDataSetType=self.steps[0].GetClassName().replace("MultiBlock", "Multiblock"),
            Script=myself + ".produce(self)",
            ScriptRequestInformation=myself + ".describe(self)",
        )

    def describe(self, algorithm):
        information = algorithm.GetOutputInformation(0)
        information.Set(Pipeline.TIME_STEPS(), list(self.times), len(self.times))
        information.Set(Pipeline.TIME_RANGE(), [self.times.min(), self.times.max()], 2)
        if hasattr(self.steps[0], "GetExtent"):
            information.Set(Pipeline.WHOLE_EXTENT(), self.steps[0].GetExtent(), 6)

    def produce(self, algorithm):
        information = algorithm.GetOutputInformation(0)
        step = int(np.argmin(abs(self.times - information.Get(Pipeline.UPDATE_TIME_STEP()))))
        self.reads.append(step)
        algorithm.GetOutputDataObject(0).ShallowCopy(self.steps[step])


def write_series(folder, steps, times=None):
    """Writes steps as for Series to VTK XML files, and returns the path of their .pvd file."""
    entries = []
    for index, step in enumerate(steps):
        data = line(u=step) if isinstance(step, np.ndarray) else step
        writer = vtkXMLDataObjectWriter.NewWriter(data.GetDataObjectType()) or vtkXMLMultiBlockDataWriter()
        name = f"step{index}.{writer.GetDefaultFileExtension()}"
        writer.SetFileName(str(folder / name))
        writer.SetInputData(data)
        writer.SetDataModeToBinary()  # an updated Debian 12 cannot read appended data
        writer.Write()
        time = 0.1 * index if times is None else times[index]
        entries.append(f'<DataSet timestep="{time}" file="{name}"/>')
    path = folder / "series.pvd"
    path.write_text(f'<VTKFile type="Collection"><Collection>{"".join(entries)}</Collection></VTKFile>')
    return str(path)


def as_source(item):
    if hasattr(item, "SMProxy"):
        return item
    return item.source if isinstance(item, Series) else Series(item).source


def decompose(*inputs, using="DynamicModeDecomposition", **properties):
    """An updated filter. Each input is a proxy, a Series, or the steps of one."""
    result = getattr(simple, using)(Input=[as_source(item) for item in inputs])
    for name, value in properties.items():
        setattr(result, name, value)
    result.UpdatePipeline()
    return result


def reconstruct(decomposition, **properties):
    return simple.DMDReconstruction(Input=decomposition, **properties)


def output(proxy, port=MODES, time=None):
    """The VTK object on a port, brought up to date."""
    proxy.UpdatePipeline(time)
    return proxy.GetClientSideObject().GetOutputDataObject(port)


def arrays(attributes):
    """Copies of the arrays of a vtkFieldData, by name. Text comes as a list."""
    found = {}
    for index in range(attributes.GetNumberOfArrays()):
        array = attributes.GetAbstractArray(index)
        if array.IsA("vtkStringArray"):
            found[array.GetName()] = [array.GetValue(i) for i in range(array.GetNumberOfValues())]
        else:
            found[array.GetName()] = vtk_to_numpy(array).copy()
    return found


def table(proxy, port=EIGENVALUES, time=None):
    return arrays(output(proxy, port, time).GetRowData())


def point_arrays(proxy, time=None):
    return arrays(output(proxy, MODES, time).GetPointData())


def field_data(proxy, time=None):
    return arrays(output(proxy, MODES, time).GetFieldData())


def eigenvalues(proxy, time=None):
    columns = table(proxy, EIGENVALUES, time)
    return columns["Real"] + 1j * columns["Imag"]


def is_empty(proxy, time=None):
    """Whether no port holds anything."""
    ports = [output(proxy, port, time) for port in range(proxy.SMProxy.GetNumberOfOutputPorts())]
    return not any(data.GetNumberOfElements(kind)
                   for data in ports for kind in (data.POINT, data.ROW, data.FIELD))


def leading_harmonics(frequencies):
    """The first frequency near each whole number, in order. Its sidebands may outrank the next harmonic."""
    frequencies = frequencies[frequencies > 0.5]
    return frequencies[np.sort(np.unique(np.rint(frequencies), return_index=True)[1])]


def public_data(*parts):
    """A path under DMD_DATA_DIR. Skips the test without that folder."""
    if not os.environ.get("DMD_DATA_DIR"):
        pytest.skip("DMD_DATA_DIR is not set")
    return str(Path(os.environ["DMD_DATA_DIR"], *parts))


def child_environment():
    """For a process that imports this module. MPI's variables from this process would break its own MPI."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("OMPI_", "PMIX_"))}
    return {**kept, "PYTHONPATH": str(Path(__file__).parent)}


class Messages:
    """The errors and warnings that VTK reports, until close()."""

    def __init__(self):
        self.errors, self.warnings = [], []
        self._window = vtkOutputWindow.GetInstance()
        self._tags = [self._collect("ErrorEvent", self.errors), self._collect("WarningEvent", self.warnings)]

    def _collect(self, event, into):
        def observer(_window, _event, text):
            # What comes before names the source file and the object's address.
            into.append(text.split("): ", 1)[-1].strip())

        observer.CallDataType = VTK_STRING
        return self._window.AddObserver(event, observer)

    def take_error(self):
        """The text of the only error so far, which then counts as expected."""
        assert len(self.errors) == 1, self.errors
        return self.errors.pop()

    def close(self):
        for tag in self._tags:
            self._window.RemoveObserver(tag)
