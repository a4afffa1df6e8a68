"""Inputs that the sample data lacks."""

import numpy as np


def source(kind, script, information=""):
    return (f"ProgrammableSource(OutputDataSetType={kind!r}, Script={script!r}, "
            f"ScriptRequestInformation={information!r})")


def series(values):
    """A reader of 40 steps on a box of cells. `values` is Python of x, y, z in [0, 1], and of step."""
    return source("vtkUnstructuredGrid", f"""
import gc, numpy as np
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkAppendFilter
gc.freeze()
box, cells = vtkImageData(), vtkAppendFilter()
box.SetDimensions(25, 13, 13)
cells.SetInputData(box)
cells.Update()
output.ShallowCopy(cells.GetOutput())
x, y, z = (np.array(output.Points) / [24, 12, 12]).T
step = int(self.GetOutputInformation(0).Get(self.GetExecutive().UPDATE_TIME_STEP()))
output.PointData.append({values}, "U")
""", """
information, keys = self.GetOutputInformation(0), self.GetExecutive()
information.Set(keys.TIME_STEPS(), range(40), 40)
information.Set(keys.TIME_RANGE(), [0, 39], 2)
""")


CAVITY = series("np.sin(np.pi * x) * np.sin(np.pi * y) * np.sin(np.pi * z)"
                " * (2 * np.cos(12 * x - 0.5 * step) + np.cos(9 * y - 1.3 * step))")
VALVE = np.random.default_rng(0).normal(size=40).round(2)
RESPONSE = np.convolve(VALVE, (0.95 * np.exp(0.2j * np.pi)) ** np.arange(40))[:39]
FORCED = series(f"({[0, *RESPONSE.tolist()]}[step] * np.exp(6j * x)).real")
