"""A known forcing, POD, spectral POD and Windowed DMD under Catalyst."""
import json
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from support import FILTERS, Series, X, child_environment, compiled_only, decompose, needs_mpi, table
from test_control import EIGENVALUE, TIMES, VALVE, respond
from test_other_methods import METHODS

pytestmark = compiled_only("follows a simulation")

SCRIPT = """
import json
from paraview import catalyst
from paraview.simple import *
from support import point_arrays, table
flow = TrivialProducer(registrationName="flow")
filters = {filters}
for each in filters:
    each.UpdatePipelineInformation()
options = catalyst.Options()

def catalyst_execute(info):
    if info.timestep in (59, 119):
        found = [{{**table(each, time=info.time), **point_arrays(each, info.time)}} for each in filters]
        rank = servermanager.vtkProcessModule.GetProcessModule().GetPartitionId()
        with open(f"{{rank}}.json", "w") as file:
            json.dump(found, file, default=list)
"""

SIMULATION = """
from paraview.catalyst import bridge
bridge.initialize()
bridge.add_pipeline("script.py", 2)
from paraview.modules.vtkPVCatalyst import vtkCPDataDescription
from vtkmodules.vtkParallelCore import vtkMultiProcessController
from support import line, make_table
from test_control import TIMES, VALVE, respond
ranks = vtkMultiProcessController.GetGlobalController()
width = 64 // ranks.GetNumberOfProcesses()
first = width * ranks.GetLocalProcessId()
last = min(first + width, 63)
for step, u in enumerate(respond(VALVE)):
    flow = line(u=u[first:last + 1])
    flow.SetExtent(first, last, 0, 0, 0, 0)
    description = vtkCPDataDescription()
    description.SetTimeData(TIMES[step], step)
    for name, data in {{"flow": flow, "valve": make_table(Time=TIMES[{rows}], valve=VALVE[{rows}])}}.items():
        description.AddInput(name)
        description.GetInputDescriptionByName(name).SetGrid(data)
    description.GetInputDescriptionByName("flow").SetWholeExtent(0, 63, 0, 0, 0, 0)
    if bridge.coprocessor.RequestDataDescription(description):
        bridge.coprocessor.CoProcess(description)
bridge.finalize()
"""
CHANNEL = "TrivialProducer(registrationName='valve')"
LATEST_ROW, ALL_ROWS = "step:step + 1", ":step + 1"
TWO_RANKS = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-np", "2", "pvbatch", "--symmetric"]


def simulate(folder, filters, rows=LATEST_ROW, launcher=(sys.executable,)):
    """For each filter, the columns and fields of the first rank at the last step."""
    (folder / "script.py").write_text(SCRIPT.format(filters=f"[{', '.join(filters)}]"))
    (folder / "simulation.py").write_text(SIMULATION.format(rows=rows))
    run = subprocess.run([*launcher, "simulation.py"], cwd=folder, text=True, capture_output=True,
                         env=child_environment(), timeout=300)
    assert run.returncode == 0 and "ERR" not in run.stderr and "Traceback" not in run.stderr, run.stderr
    return json.loads((folder / "0.json").read_text())


@pytest.mark.parametrize(
    "control, rows, launcher",
    [
        ("OpenDataFile('valve.csv')", LATEST_ROW, [sys.executable]),
        (CHANNEL, ALL_ROWS, [sys.executable]),
        (CHANNEL, LATEST_ROW, [sys.executable]),
        pytest.param(CHANNEL, LATEST_ROW, TWO_RANKS, marks=needs_mpi),
    ],
    ids=["a file", "the history", "the latest row", "the same row on two ranks"],
)
def test_a_forcing(tmp_path, control, rows, launcher):
    np.savetxt(tmp_path / "valve.csv", np.c_[TIMES, VALVE], delimiter=",", header="Time,valve", comments="")
    filters = [f"{name}(Input=flow, Control={control})" for name in FILTERS[:2]]
    for found in simulate(tmp_path, filters, rows, launcher):
        assert found["Real"] + found["Imag"] == approx([EIGENVALUE.real, EIGENVALUE.imag])
        assert found["u_response01"] == approx(np.cos(X)[: len(found["u_response01"])], abs=1e-7)


def test_the_other_methods_give_what_they_give_on_files(tmp_path):
    for name, found in zip(METHODS, simulate(tmp_path, [f"{name}(Input=flow)" for name in METHODS])):
        expected = table(decompose(Series(respond(VALVE), TIMES), using=name))
        assert len(expected["Mode"]) > 1
        for column, values in expected.items():
            assert found[column] == approx(values, rel=1e-5, abs=1e-9, nan_ok=True), (name, column)
